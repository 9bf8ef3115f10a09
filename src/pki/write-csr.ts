// Makes certificate signing requests (PKCS#10), with the extensions that cert-manager puts into its own.
import { createPublicKey, sign } from 'node:crypto';
import { encodePem } from './certificate.ts';
import * as der from './der.ts';
import { EXTENSION_REQUEST } from './parse/csr.ts';
import { privateKeyOf } from './private-key.ts';
import { algorithmFor, EXTENSIONS, extensionsOf, nameOf, type Profile } from './sign.ts';

/** In PEM, for `key`, a private key in PEM. Whether it is a CA is said beside the request, so it is left out. */
export function writeCsr(profile: Profile, key: string): string {
  const signingKey = privateKeyOf(key);
  const { hash, id } = algorithmFor(signingKey, profile.hash);
  const leftOut = der.encode(der.oid(EXTENSIONS.basicConstraints));
  const extensions = extensionsOf(profile, {}).filter((extension) => {
    const [oid] = der.itemsOf(extension);
    return oid && !der.encode(oid).equals(leftOut);
  });
  const attribute = der.sequence(der.oid(EXTENSION_REQUEST), der.set(der.sequence(...extensions)));
  const body = der.sequence(
    der.integer(Buffer.of(0)),
    nameOf(profile),
    der.decode(createPublicKey(signingKey).export({ type: 'spki', format: 'der' })),
    der.taggedSequence(0, ...(extensions.length > 0 ? [attribute] : [])),
  );
  const request = der.sequence(body, id, der.bits(sign(hash, der.encode(body), signingKey)));
  return encodePem('CERTIFICATE REQUEST', der.encode(request));
}
