import { invalid, readSpec, type ReadSpec, unsupported } from '../../api/fields.ts';
import { ca } from './ca.ts';
import { selfSigned } from './self-signed.ts';
import type { OpenSigner, SignerType } from './signer.ts';

/** By their key in an issuer's spec. */
export const SIGNER_TYPES: Record<string, SignerType> = { selfSigned, ca };

const UPSTREAM_TYPES = ['acme', 'vault', 'venafi'];

/** For an Issuer or a ClusterIssuer. */
export function readIssuerSpec(value: unknown): ReadSpec<OpenSigner> {
  return readSpec(value, (spec) => {
    for (const type of UPSTREAM_TYPES)
      if (spec.has(type) && !SIGNER_TYPES[type]) unsupported(`An issuer of the type ${type}`);
    spec.only(Object.keys(SIGNER_TYPES));
    const [found, another] = Object.entries(SIGNER_TYPES).filter(([type]) => spec.has(type));
    if (!found || another)
      return invalid('The spec must have exactly one of "selfSigned: {}" and "ca: {secretName: NAME}".');
    const [type, read] = found;
    return read(spec.object(type));
  });
}
