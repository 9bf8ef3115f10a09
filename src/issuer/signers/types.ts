import { invalid, readSpec, type ReadSpec, type SpecFields, unsupported } from '../../api/fields.ts';
import { IssuanceError } from '../../api/problem.ts';
import { ca } from './ca.ts';
import { selfSigned } from './self-signed.ts';
import type { OpenSigner, SignerType } from './signer.ts';

/** By their key in an issuer's spec. */
export const SIGNER_TYPES: Record<string, SignerType> = { selfSigned, ca };

const UPSTREAM_TYPES = ['acme', 'venafi'];

export const VAULT_IS_OFF =
  'An issuer of the type vault needs --enable-certificate-requests (chart: certificateRequests.enabled), or cert-manager.';

/** For an Issuer or a ClusterIssuer. */
export function readIssuerSpec(value: unknown): ReadSpec<OpenSigner> {
  return readIssuerSpecWith(SIGNER_TYPES, value);
}

export function readIssuerSpecWith<T>(types: Record<string, (fields: SpecFields) => T>, value: unknown): ReadSpec<T> {
  return readSpec(value, (spec) => {
    for (const type of UPSTREAM_TYPES) if (spec.has(type)) unsupported(`An issuer of the type ${type}`);
    if (spec.has('vault') && !types.vault) throw new IssuanceError('Unsupported', VAULT_IS_OFF);
    spec.only(Object.keys(types));
    const [found, another] = Object.entries(types).filter(([type]) => spec.has(type));
    if (!found || another)
      return invalid('The spec must have exactly one of "selfSigned: {}", "ca: {secretName: NAME}" and "vault".');
    const [type, read] = found;
    return read(spec.object(type));
  });
}
