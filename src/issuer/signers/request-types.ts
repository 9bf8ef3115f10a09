// The types of issuer that come with --enable-certificate-requests. The controller loads this file only with that flag.
import type { SignerType } from './signer.ts';
import { SIGNER_TYPES } from './types.ts';
import { vault } from './vault.ts';

/** By their key in an issuer's spec. */
const REQUEST_SIGNER_TYPES: Record<string, SignerType> = { vault };

export function enableRequestSignerTypes(): void {
  Object.assign(SIGNER_TYPES, REQUEST_SIGNER_TYPES);
}
