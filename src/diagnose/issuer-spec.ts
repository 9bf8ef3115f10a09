// An issuer's spec as the controller reads it with every type turned on.
import type { ReadSpec } from '../api/fields.ts';
import { readVaultSpec, type VaultSpec } from '../api/vault.ts';
import type { OpenSigner } from '../issuer/signers/signer.ts';
import { readIssuerSpecWith, SIGNER_TYPES } from '../issuer/signers/types.ts';

export function readAnyIssuerSpec(value: unknown): ReadSpec<OpenSigner | VaultSpec> {
  return readIssuerSpecWith<OpenSigner | VaultSpec>({ ...SIGNER_TYPES, vault: readVaultSpec }, value);
}
