// The signatures and keys that Go accepts. OpenSSL does the arithmetic, but would accept many more.
import { constants, createPublicKey, verify } from 'node:crypto';
import { type Algorithm, NULL, readAlgorithm } from '../parse/algorithm.ts';
import { CONSTRUCTED, DerReader, DerError, SEQUENCE } from '../parse/der-reader.ts';
import { ML_DSA, type PublicKey } from '../parse/public-key.ts';
import { GO_1_24 } from '../parse/releases.ts';
import type { X509 } from '../parse/x509.ts';

interface Scheme {
  key: PublicKey['type'];
  hash: string | null;
  pss?: true;
}

const RSA_PSS = '1.2.840.113549.1.1.10';
const MGF1 = '1.2.840.113549.1.1.8';
const ED25519 = '1.3.101.112';
const SCHEMES = new Map<string, Scheme>([
  ['1.2.840.113549.1.1.11', { key: 'rsa', hash: 'sha256' }],
  ['1.2.840.113549.1.1.12', { key: 'rsa', hash: 'sha384' }],
  ['1.2.840.113549.1.1.13', { key: 'rsa', hash: 'sha512' }],
  ['1.2.840.10045.4.3.2', { key: 'ecdsa', hash: 'sha256' }],
  ['1.2.840.10045.4.3.3', { key: 'ecdsa', hash: 'sha384' }],
  ['1.2.840.10045.4.3.4', { key: 'ecdsa', hash: 'sha512' }],
]);
const PSS_HASH_BYTES = new Map([
  ['2.16.840.1.101.3.4.2.1', 32],
  ['2.16.840.1.101.3.4.2.2', 48],
  ['2.16.840.1.101.3.4.2.3', 64],
]);
const REFUSED = new Map([
  ['1.2.840.113549.1.1.4', 'MD5'],
  ['1.2.840.113549.1.1.5', 'SHA-1'],
  ['1.3.14.3.2.29', 'SHA-1'],
  ['1.2.840.10045.4.1', 'SHA-1'],
  ['1.2.840.113549.1.1.14', 'SHA-224'],
  ['1.2.840.10045.4.3.1', 'SHA-224'],
  ['1.3.101.113', 'Ed448'],
]);

function malformed(): never {
  throw new DerError();
}

/** Go takes RSA-PSS only with one SHA-2 hash throughout, and a salt as long as that hash. */
function pssScheme(parameters: Buffer): Scheme | undefined {
  try {
    const fields = new DerReader(parameters, malformed).read(SEQUENCE);
    const [hash, mask] = [readAlgorithm(fields.read(CONSTRUCTED)), readAlgorithm(fields.read(CONSTRUCTED + 1))];
    const maskHash = readAlgorithm(new DerReader(mask.parameters, malformed));
    const salt = fields.read(CONSTRUCTED + 2).integer();
    const trailer = fields.optional(CONSTRUCTED + 3)?.integer() ?? 1;
    fields.end();
    const plain = [hash, maskHash].every((each) => each.parameters.length === 0 || each.parameters.equals(NULL));
    const usual = plain && mask.oid === MGF1 && maskHash.oid === hash.oid && trailer === 1;
    return usual && salt === PSS_HASH_BYTES.get(hash.oid)
      ? { key: 'rsa', hash: `sha${salt * 8}`, pss: true }
      : undefined;
  } catch {
    return undefined;
  }
}

function schemeOf({ oid, parameters }: Algorithm): Scheme | undefined {
  if (ML_DSA.has(oid)) return parameters.length === 0 ? { key: 'ml-dsa', hash: null } : undefined;
  if (oid === ED25519) return parameters.length === 0 ? { key: 'ed25519', hash: null } : undefined;
  return oid === RSA_PSS ? pssScheme(parameters) : SCHEMES.get(oid);
}

/** Why Go refuses the way in which a certificate is signed, and how to sign it. */
export function refusedSignature({
  signatureAlgorithm,
}: Pick<X509, 'signatureAlgorithm'>): { why: string; how: string } | undefined {
  if (schemeOf(signatureAlgorithm)) return undefined;
  if (signatureAlgorithm.oid === RSA_PSS) {
    return {
      why: 'has an RSA-PSS signature that Go refuses: it needs SHA-256, SHA-384 or SHA-512, and a salt of that length',
      how: 'openssl: -sha256 -sigopt rsa_pss_saltlen:digest',
    };
  }
  const name = REFUSED.get(signatureAlgorithm.oid) ?? `the algorithm ${signatureAlgorithm.oid.slice(0, 60)}`;
  return { why: `is signed with ${name}, which Go refuses`, how: 'openssl: -sha256' };
}

export function rsaBits(key: PublicKey): number {
  return key.type === 'rsa' ? key.modulus.length * 8 - (Math.clz32(key.modulus.readUInt8()) - 24) : 0;
}

export function isUnusualRsa(key: PublicKey): boolean {
  if (key.type !== 'rsa') return false;
  const { exponent, modulus } = key;
  return exponent < 3 || exponent >= 2 ** 31 || exponent % 2 === 0 || (modulus.at(-1) ?? 0) % 2 === 0;
}

/** Names a key that Go verifies no signature with, such as `an Ed448 key`. */
export function refusedKey(key: PublicKey, kubernetesMinor: number): string | undefined {
  if (key.type === 'other') return key.name;
  if (key.type !== 'rsa' || kubernetesMinor < GO_1_24) return undefined;
  if (rsaBits(key) < 1024) return `an RSA key of only ${rsaBits(key)} bits`;
  return isUnusualRsa(key) ? 'an RSA key with an unusual exponent or modulus' : undefined;
}

/** Undefined for an ML-DSA signature that this Node cannot check, as none can before 24.6. */
export function checkSignature(
  { signatureAlgorithm, signature, signed }: Pick<X509, 'signatureAlgorithm' | 'signature' | 'signed'>,
  { publicKey }: Pick<X509, 'publicKey'>,
): boolean | undefined {
  const scheme = schemeOf(signatureAlgorithm);
  if (scheme?.key !== publicKey.type || signature.unused > 0) return false;
  if (publicKey.type === 'ml-dsa' && publicKey.oid !== signatureAlgorithm.oid) return false;
  // OpenSSL takes an RSA-PSS signature without its leading zeros.
  if (scheme.key === 'rsa' && signature.bytes.length !== Math.ceil(rsaBits(publicKey) / 8)) return false;
  const padding = scheme.pss && {
    padding: constants.RSA_PKCS1_PSS_PADDING,
    saltLength: constants.RSA_PSS_SALTLEN_DIGEST,
  };
  try {
    const key = createPublicKey({ key: publicKey.der, format: 'der', type: 'spki' });
    if (scheme.key === 'ml-dsa' && !key.asymmetricKeyType) return undefined;
    return verify(scheme.hash, signed, { key, ...padding }, signature.bytes);
  } catch {
    // OpenSSL cannot use the key.
    return scheme.key === 'ml-dsa' ? undefined : false;
  }
}

export function isSignedBy(child: X509, parent: X509): boolean {
  return checkSignature(child, parent) === true;
}
