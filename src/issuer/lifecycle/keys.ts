// Private keys: making them off the main thread, and writing them as cert-manager does.
import { createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import type { CertificateSpec, KeySpec } from '../../api/certificate-spec.ts';
import { privateKeyOf } from '../../pki/private-key.ts';

const CURVES = new Map([
  ['prime256v1', 256],
  ['secp384r1', 384],
  ['secp521r1', 521],
]);
const MAX_KEY_BYTES = 16 * 1024;

const generate = promisify(generateKeyPair);

/** A new private key, in PKCS#8 PEM. It is made in Node's thread pool. */
export async function generateKey({ algorithm, size }: KeySpec): Promise<string> {
  // Exporting a generated KeyObject can deadlock with the garbage collector in Node 20, so the keys come encoded.
  const publicKeyEncoding = { type: 'spki', format: 'pem' } as const;
  const privateKeyEncoding = { type: 'pkcs8', format: 'pem' } as const;
  const pair =
    algorithm === 'RSA'
      ? generate('rsa', { modulusLength: size, publicKeyEncoding, privateKeyEncoding })
      : algorithm === 'ECDSA'
        ? generate('ec', { namedCurve: `P-${size}`, publicKeyEncoding, privateKeyEncoding })
        : generate('ed25519', { publicKeyEncoding, privateKeyEncoding });
  return (await pair).privateKey;
}

function parseKey(pem: string | Buffer): KeyObject | undefined {
  try {
    return pem.length > MAX_KEY_BYTES ? undefined : privateKeyOf(pem.toString());
  } catch {
    return undefined;
  }
}

/** Undefined unless it is a private key of a kind that a Certificate can have. */
export function keySpecOf(pem: string | Buffer): KeySpec | undefined {
  const { asymmetricKeyType: type, asymmetricKeyDetails: details } = parseKey(pem) ?? {};
  if (type === 'ed25519') return { algorithm: 'Ed25519', size: 0 };
  const size = details?.modulusLength ?? CURVES.get(details?.namedCurve ?? '');
  if (size === undefined) return undefined;
  return type === 'rsa' ? { algorithm: 'RSA', size } : type === 'ec' ? { algorithm: 'ECDSA', size } : undefined;
}

/** In DER, as a certificate has it. Undefined unless the file holds a private key. */
export function publicKeyOf(pem: Buffer): Buffer | undefined {
  const key = parseKey(pem);
  return key && createPublicKey(key).export({ type: 'spki', format: 'der' });
}

export function isSameKind(one: KeySpec | undefined, other: KeySpec): boolean {
  return one?.algorithm === other.algorithm && one.size === other.size;
}

/** `PKCS1` means the algorithm's own format: PKCS#1 for RSA and SEC 1 for ECDSA. Ed25519 has none. */
export function encodeKey(pem: string, encoding: CertificateSpec['keyEncoding']): string {
  const key = privateKeyOf(pem);
  const own = key.asymmetricKeyType === 'rsa' ? 'pkcs1' : key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs8';
  return key.export({ type: encoding === 'PKCS1' ? own : 'pkcs8', format: 'pem' }).toString();
}
