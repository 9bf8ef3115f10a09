import { NULL, readAlgorithm } from './algorithm.ts';
import { DerReader, DerError, OID, refuseIfMalformed, SEQUENCE } from './der-reader.ts';

export type Curve = 'P-224' | 'P-256' | 'P-384' | 'P-521';

type KeyType =
  | { type: 'rsa'; modulus: Buffer; exponent: number }
  | { type: 'ecdsa'; curve: Curve }
  | { type: 'ed25519' }
  /** Go has it from 1.27. */
  | { type: 'ml-dsa'; oid: string }
  /** Go verifies nothing with it. */
  | { type: 'other'; name: string };

/** `der` is the whole SubjectPublicKeyInfo. */
export type PublicKey = KeyType & { der: Buffer };

/** How to make a key that every API server takes. */
export const NEW_KEY = 'a P-256 or RSA 2048 key (openssl req -newkey rsa:2048)';

/** Go's curves, each y² = x³ - 3x + b modulo p (FIPS 186-4). Asking OpenSSL about a point is many times slower. */
const CURVES = new Map<string, { curve: Curve; bytes: number; p: bigint; b: bigint }>([
  [
    '1.3.132.0.33',
    {
      curve: 'P-224',
      bytes: 28,
      p: 2n ** 224n - 2n ** 96n + 1n,
      b: 0xb4050a850c04b3abf54132565044b0b7d7bfd8ba270b39432355ffb4n,
    },
  ],
  [
    '1.2.840.10045.3.1.7',
    {
      curve: 'P-256',
      bytes: 32,
      p: 2n ** 256n - 2n ** 224n + 2n ** 192n + 2n ** 96n - 1n,
      b: 0x5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604bn,
    },
  ],
  [
    '1.3.132.0.34',
    {
      curve: 'P-384',
      bytes: 48,
      p: 2n ** 384n - 2n ** 128n - 2n ** 96n + 2n ** 32n - 1n,
      b: 0xb3312fa7e23ee7e4988e056be3f82d19181d9c6efe8141120314088f5013875ac656398d8a2ed19d2a85c8edd3ec2aefn,
    },
  ],
  [
    '1.3.132.0.35',
    {
      curve: 'P-521',
      bytes: 66,
      p: 2n ** 521n - 1n,
      b: 0x51953eb9618e1c9a1f929a21a0b68540eea2da725b99b315f3b8b489918ef109e156193951ec7e937b1652c0bd3bb1bf073573df883d2c34f1ef451fd46b503f00n,
    },
  ],
]);
const OTHER_KEYS = new Map([
  ['1.2.840.113549.1.1.10', 'an RSA-PSS key'],
  ['1.3.101.110', 'an X25519 key'],
  ['1.3.101.111', 'an X448 key'],
  ['1.3.101.113', 'an Ed448 key'],
]);
/** ML-DSA-44, -65 and -87, with the size of a key. A key and its signatures have the same identifier. */
export const ML_DSA = new Map([
  ['2.16.840.1.101.3.4.3.17', 1312],
  ['2.16.840.1.101.3.4.3.18', 1952],
  ['2.16.840.1.101.3.4.3.19', 2592],
]);
const UNCOMPRESSED = 4;

function positive(reader: DerReader): Buffer {
  const value = reader.bigInteger();
  if (value.readInt8() < 0 || (value.length === 1 && value[0] === 0)) throw new DerError();
  return value;
}

function readRsa(parameters: DerReader, key: DerReader): KeyType {
  const numbers = key.read(SEQUENCE);
  const [modulus, exponent] = [positive(numbers), numbers.integer()];
  if (exponent <= 0 || !parameters.rest.equals(NULL)) throw new DerError();
  return { type: 'rsa', modulus, exponent };
}

function readEcdsa(parameters: DerReader, key: DerReader): KeyType {
  const refused = (name: string): KeyType => {
    key.refuse(`has ${name}, which Go cannot parse. Make it again with ${NEW_KEY}`);
    return { type: 'other', name };
  };
  if (parameters.next !== OID) return refused('an EC key with explicit parameters in place of a named curve');
  const oid = parameters.oid();
  const known = CURVES.get(oid);
  if (!known) {
    const name = oid === '1.3.132.0.10' ? 'secp256k1' : oid.startsWith('1.3.36.3.3.2.8.') ? 'brainpool' : undefined;
    return refused(name ? `a ${name} key` : 'an EC key on a curve other than P-224, P-256, P-384 and P-521');
  }
  const { curve, bytes, p, b } = known;
  const point = key.rest;
  if (point.length === 1 + bytes) return refused('an EC key in compressed form');
  if (point[0] !== UNCOMPRESSED || point.length !== 1 + 2 * bytes) throw new DerError();
  const x = BigInt(`0x${point.toString('hex', 1, 1 + bytes)}`);
  const y = BigInt(`0x${point.toString('hex', 1 + bytes)}`);
  if (x >= p || y >= p || (x ** 3n - 3n * x + b - y * y) % p !== 0n) throw new DerError();
  return { type: 'ecdsa', curve };
}

function readEd25519(parameters: DerReader, key: DerReader): KeyType {
  parameters.end();
  if (key.rest.length !== 32) throw new DerError();
  return { type: 'ed25519' };
}

function readDsa(parameters: DerReader, key: DerReader): KeyType {
  const numbers = parameters.read(SEQUENCE);
  for (const reader of [key, numbers, numbers, numbers]) positive(reader);
  return { type: 'other', name: 'a DSA key' };
}

const READERS = new Map([
  ['1.2.840.113549.1.1.1', readRsa],
  ['1.2.840.10045.2.1', readEcdsa],
  ['1.3.101.112', readEd25519],
  ['1.2.840.10040.4.1', readDsa],
]);

export function readPublicKey(reader: DerReader): PublicKey {
  const info = reader.read(SEQUENCE);
  const { oid, parameters } = readAlgorithm(info);
  const { bytes, unused } = info.bits();
  info.end();
  if (ML_DSA.get(oid) === bytes.length && parameters.length === 0 && unused === 0)
    return { type: 'ml-dsa', oid, der: info.element };
  const read = READERS.get(oid);
  const key =
    read &&
    refuseIfMalformed(info, 'public key', () => {
      if (unused > 0) throw new DerError();
      return read(new DerReader(parameters, info.refuse), new DerReader(bytes, info.refuse));
    });
  return { ...(key ?? { type: 'other', name: OTHER_KEYS.get(oid) ?? 'a key of an unknown type' }), der: info.element };
}
