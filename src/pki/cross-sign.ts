// A cross-certificate says, with the old root's key, what the new root says of itself. A server that sends it is accepted
// by a client that knows only the old root.
import { randomBytes, sign } from 'node:crypto';
import { type Certificate, decodePem, parseCertificate } from './certificate.ts';
import type { CertificateAndKey } from './certificate-and-key.ts';
import * as der from './der.ts';
import { privateKeyOf } from './private-key.ts';
import { algorithmFor, serialNumber } from './sign.ts';
import { parse } from './verify/paths.ts';

const AUTHORITY_KEY_ID = der.oid('2.5.29.35');
const ALT_NAMES = '2.5.29.17';
const NAME_CONSTRAINTS = '2.5.29.30';

function fieldsOf(certificate: Certificate): der.Value[] {
  return der.itemsOf(der.itemsOf(der.decode(decodePem(certificate)))[0]);
}

function extensionsOf(certificate: Certificate): der.Value[] {
  return der.itemsOf(der.itemsOf(fieldsOf(certificate).at(-1))[0]);
}

function hasId(extension: der.Value, id: string): boolean {
  return der.bytesOf(der.itemsOf(extension)[0]).equals(der.bytesOf(der.oid(id)));
}

/**
 * Under an old root with name constraints, two are left out, so that its clients accept what they did before. One is the same
 * constraints: Java ignores a root's, but holds a cross-certificate's against common names too. The other is the root's own
 * alternative names, which Go would check once they are no longer a root's.
 */
function extensionsToCopy(root: Certificate, previous: Certificate): der.Value[] {
  const constraints = extensionsOf(previous).find((each) => hasId(each, NAME_CONSTRAINTS));
  if (!constraints) return extensionsOf(root);
  const isSame = (extension: der.Value): boolean => der.encode(extension).equals(der.encode(constraints));
  return extensionsOf(root).filter((each) => !isSame(each) && !(root.subject && hasId(each, ALT_NAMES)));
}

/**
 * `root` is one that we have just made. Undefined where no client needs one, since the two have one subject and key, or
 * where none would accept it, since the old root may not sign a CA.
 *
 * It lasts as long as the new root. A server may go on sending it after the old root has expired, and some clients
 * refuse a chain with any expired certificate in it, needed or not.
 */
export function crossSign(root: Certificate, previous: CertificateAndKey): Certificate | undefined {
  const [next, old] = [parse(root), parse(previous)];
  if (!next.basicConstraints?.isCa || !old.basicConstraints?.isCa || old.basicConstraints.pathLength === 0)
    return undefined;
  if (next.subject.der.equals(old.subject.der) && next.publicKey.der.equals(old.publicKey.der)) return undefined;

  const key = privateKeyOf(previous.key);
  const { hash, id } = algorithmFor(key);
  const extensions = extensionsToCopy(root, previous);
  // Where both roots have one subject, only this tells OpenSSL that the certificate is not self-signed.
  if (old.subjectKeyId) {
    const keyId = der.sequence(der.tagged(0, old.subjectKeyId));
    extensions.push(der.sequence(AUTHORITY_KEY_ID, der.octets(der.encode(keyId))));
  }
  const body = der.sequence(
    ...fieldsOf(root)
      .with(1, der.integer(serialNumber(randomBytes(16))))
      .with(2, id)
      .with(3, der.decode(old.subject.der))
      .with(-1, der.tagged(3, der.sequence(...extensions))),
  );
  return parseCertificate(der.encode(der.sequence(body, id, der.bits(sign(hash, der.encode(body), key)))));
}
