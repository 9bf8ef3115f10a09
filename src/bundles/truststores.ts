// A Bundle's additional formats. Loaded only for a Bundle that asks for one.
import type { BundleSpec } from '../api/bundle.ts';
import { makeJks } from '../issuer/stores/jks.ts';
import { makeStableTruststore } from '../issuer/stores/pkcs12.ts';
import type { Certificate } from '../pki/certificate.ts';

export function truststoresOf({ jks, pkcs12 }: BundleSpec, roots: readonly Certificate[]): [key: string, Buffer][] {
  const stores: [string, Buffer][] = [];
  if (jks) stores.push([jks.key, makeJks(roots, jks.password)]);
  if (pkcs12) stores.push([pkcs12.key, makeStableTruststore(roots, pkcs12.profile, pkcs12.password)]);
  return stores;
}
