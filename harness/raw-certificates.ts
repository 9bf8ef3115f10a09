// Makes certificates byte by byte, for the ones that no library would agree to make. It shares no code with src/.
import { constants, createHash, createPublicKey, generateKeyPairSync, type KeyObject, sign } from 'node:crypto';

export function der(tag: number, ...parts: (Buffer | string | number[] | undefined)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from((part ?? []) as string)));
  const hex = content.length.toString(16);
  const size = Buffer.from(hex.padStart(hex.length + (hex.length % 2), '0'), 'hex');
  return Buffer.concat([Buffer.of(tag, ...(content.length < 0x80 ? [] : [0x80 + size.length])), size, content]);
}

export const sequence = (...parts: (Buffer | undefined)[]) => der(0x30, ...parts);
export const integer = (...bytes: number[]) => der(0x02, bytes);
export const TRUE = der(0x01, [0xff]);
export const NULL = der(0x05);

export function oid(dotted: string): Buffer {
  const [first, second, ...rest] = dotted.split('.').map(BigInt);
  const base128 = (n: bigint, more = 0): number[] => [
    ...(n >> 7n ? base128(n >> 7n, 0x80) : []),
    Number(n & 127n) | more,
  ];
  return der(0x06, ...[first * 40n + second, ...rest].map((part) => base128(part)));
}

/** A name that is one common name, by default in a UTF8String. */
export const commonName = (value: string | Buffer, tag = 0x0c) =>
  sequence(der(0x31, sequence(oid('2.5.4.3'), der(tag, value))));

/** A UTCTime, this many seconds from now. */
export const timeIn = (seconds: number) =>
  der(0x17, new Date(Date.now() + seconds * 1000).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ''));

const KEY_TYPES = {
  'P-224': ['ec', { namedCurve: 'P-224' }],
  'P-256': ['ec', { namedCurve: 'P-256' }],
  'P-384': ['ec', { namedCurve: 'P-384' }],
  'P-521': ['ec', { namedCurve: 'P-521' }],
  'explicit P-256': ['ec', { namedCurve: 'P-256', paramEncoding: 'explicit' }],
  secp256k1: ['ec', { namedCurve: 'secp256k1' }],
  brainpool: ['ec', { namedCurve: 'brainpoolP256r1' }],
  Ed25519: ['ed25519', {}],
  Ed448: ['ed448', {}],
  'RSA 768': ['rsa', { modulusLength: 768 }],
  'RSA 1024': ['rsa', { modulusLength: 1024 }],
  'RSA 2048': ['rsa', { modulusLength: 2048 }],
  'RSA with exponent 3': ['rsa', { modulusLength: 1536, publicExponent: 3 }],
  'RSA with a 32-bit exponent': ['rsa', { modulusLength: 1536, publicExponent: 2 ** 31 + 11 }],
  'RSA-PSS': ['rsa-pss', { modulusLength: 1536 }],
  DSA: ['dsa', { modulusLength: 1024, divisorLength: 160 }],
} as const;

export type KeyType = keyof typeof KEY_TYPES;
export const KEY_TYPE_NAMES = Object.keys(KEY_TYPES) as KeyType[];
const keys = new Map<string, { privateKey: KeyObject; spki: Buffer }>();

/** The same key for the same type and index, since some take long to make. */
export function keyOf(type: KeyType, index = 0) {
  const id = `${type} ${index}`;
  if (!keys.has(id)) {
    const { privateKey } = generateKeyPairSync(...(KEY_TYPES[type] as unknown as ['ed25519']));
    keys.set(id, { privateKey, spki: createPublicKey(privateKey).export({ type: 'spki', format: 'der' }) });
  }
  return keys.get(id)!;
}

const ML_DSA_44 = sequence(oid('2.16.840.1.101.3.4.3.17'));
const [major, minor] = process.versions.node.split('.').map(Number);
export const HAS_ML_DSA = major > 24 || (major === 24 && minor >= 6);

/** An ML-DSA-44 key. Where Node has none it is only the shape of one, and so are its signatures. */
export function mlDsaKey(): Draft['key'] {
  if (!HAS_ML_DSA) return { ...keyOf('Ed25519'), spki: sequence(ML_DSA_44, der(0x03, [0], Buffer.alloc(1312, 1))) };
  const { privateKey, publicKey } = generateKeyPairSync('ml-dsa-44' as 'ed25519');
  return { privateKey, spki: publicKey.export({ type: 'spki', format: 'der' }) };
}

export interface Extension {
  id: string;
  value: Buffer;
  /** True, or the bytes of the flag. */
  critical?: boolean | Buffer;
}

export const EXTENSIONS = {
  subjectKeyId: '2.5.29.14',
  keyUsage: '2.5.29.15',
  altNames: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  nameConstraints: '2.5.29.30',
  distributionPoints: '2.5.29.31',
  policies: '2.5.29.32',
  policyMappings: '2.5.29.33',
  authorityKeyId: '2.5.29.35',
  policyConstraints: '2.5.29.36',
  extendedKeyUsage: '2.5.29.37',
  inhibitAnyPolicy: '2.5.29.54',
  authorityInfo: '1.3.6.1.5.5.7.1.1',
};

export type Hash = 'md5' | 'sha1' | 'sha224' | 'sha256' | 'sha384' | 'sha512';

/** Everything about a certificate. Buffers are whole DER elements. */
export interface Draft {
  key: { privateKey: KeyObject; spki: Buffer };
  version: number;
  serial: Buffer;
  subject: Buffer;
  /** Default: the signer's subject. */
  issuer?: Buffer;
  notBefore: Buffer;
  notAfter: Buffer;
  extensions: Extension[];
  /** Whether to add key identifiers, where `extensions` has none. */
  keyIds: boolean;
  hash: Hash;
  /** Has an RSA key sign with PSS, and a salt of this many bytes, or as long as the hash. */
  pssSalt?: number | 'digest';
  /** The algorithm that the signed part names. Default: the true one. */
  innerAlgorithm?: Buffer;
}

/** A CA that Go accepts, with these changes. */
export function draftCa(name: string, changes: Partial<Draft> = {}): Draft {
  return {
    key: keyOf('P-256'),
    version: 3,
    serial: integer(1),
    subject: commonName(name),
    notBefore: timeIn(-3600),
    notAfter: timeIn(365 * 86_400),
    extensions: [{ id: EXTENSIONS.basicConstraints, critical: true, value: sequence(TRUE) }],
    keyIds: true,
    hash: 'sha256',
    ...changes,
  };
}

const HASHES = {
  md5: { bytes: 16, id: '1.2.840.113549.2.5', rsa: 4, ec: undefined },
  sha1: { bytes: 20, id: '1.3.14.3.2.26', rsa: 5, ec: '1' },
  sha224: { bytes: 28, id: '2.16.840.1.101.3.4.2.4', rsa: 14, ec: '3.1' },
  sha256: { bytes: 32, id: '2.16.840.1.101.3.4.2.1', rsa: 11, ec: '3.2' },
  sha384: { bytes: 48, id: '2.16.840.1.101.3.4.2.2', rsa: 12, ec: '3.3' },
  sha512: { bytes: 64, id: '2.16.840.1.101.3.4.2.3', rsa: 13, ec: '3.4' },
};

function signing(
  { privateKey: key, spki }: Draft['key'],
  { hash, pssSalt }: Draft,
): { algorithm: Buffer; hash: Hash | null; options?: object } {
  const type = key.asymmetricKeyType;
  const { bytes, id, rsa, ec } = HASHES[hash];
  if (spki.includes(ML_DSA_44)) return { algorithm: ML_DSA_44, hash: null };
  if (type === 'ed25519') return { algorithm: sequence(oid('1.3.101.112')), hash: null };
  if (type === 'ed448') return { algorithm: sequence(oid('1.3.101.113')), hash: null };
  if (type === 'dsa') return { algorithm: sequence(oid('2.16.840.1.101.3.4.3.2')), hash: 'sha256' };
  if (type === 'ec') return { algorithm: sequence(oid(`1.2.840.10045.4.${ec ?? '1'}`)), hash: ec ? hash : 'sha1' };
  const room = key.asymmetricKeyDetails!.modulusLength! / 8 - bytes - 2;
  if (type === 'rsa' && pssSalt === undefined)
    return { algorithm: sequence(oid(`1.2.840.113549.1.1.${rsa}`), NULL), hash };
  const saltLength = Math.min(typeof pssSalt === 'number' ? pssSalt : bytes, room);
  const hashId = sequence(oid(id), NULL);
  const parameters = sequence(
    der(0xa0, hashId),
    der(0xa1, sequence(oid('1.2.840.113549.1.1.8'), hashId)),
    der(0xa2, saltLength < 0x80 ? integer(saltLength) : integer(0, saltLength)),
  );
  const options = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength };
  return { algorithm: sequence(oid('1.2.840.113549.1.1.10'), parameters), hash, options };
}

export const keyId = ({ key }: Draft) => createHash('sha1').update(key.spki).digest();

/** The certificate's DER. */
export function signDraft(draft: Draft, signer = draft): Buffer {
  const keyIds: Extension[] = [
    { id: EXTENSIONS.subjectKeyId, value: der(0x04, keyId(draft)) },
    { id: EXTENSIONS.authorityKeyId, value: sequence(der(0x80, keyId(signer))) },
  ].filter(({ id }) => draft.keyIds && !draft.extensions.some((each) => each.id === id));
  const extensions = [...keyIds, ...draft.extensions].map(({ id, critical, value }) =>
    sequence(oid(id), critical === true ? TRUE : critical || undefined, der(0x04, value)),
  );
  const { algorithm, hash, options } = signing(signer.key, draft);
  const body = sequence(
    draft.version === 1 ? undefined : der(0xa0, integer(draft.version - 1)),
    draft.serial,
    draft.innerAlgorithm ?? algorithm,
    draft.issuer ?? signer.subject,
    sequence(draft.notBefore, draft.notAfter),
    draft.subject,
    draft.key.spki,
    extensions.length > 0 ? der(0xa3, sequence(...extensions)) : undefined,
  );
  return sequence(body, algorithm, der(0x03, [0], sign(hash, body, { key: signer.key.privateKey, ...options })));
}

export type CsrDraft = Pick<Draft, 'key' | 'subject' | 'extensions' | 'hash'> & {
  /** What follows the extensions among the values of their attribute. */
  moreValues: Buffer;
};

/** The DER of a certificate signing request, by default with an empty subject. */
export function signCsr({ moreValues, ...changes }: Partial<CsrDraft>): Buffer {
  const draft = draftCa('', { subject: sequence(), extensions: [], ...changes });
  const extensions = draft.extensions.map(({ id, critical, value }) =>
    sequence(oid(id), critical ? TRUE : undefined, der(0x04, value)),
  );
  const requested = sequence(oid('1.2.840.113549.1.9.14'), der(0x31, sequence(...extensions), moreValues));
  const body = sequence(integer(0), draft.subject, draft.key.spki, der(0xa0, requested));
  const { algorithm, hash, options } = signing(draft.key, draft);
  return sequence(body, algorithm, der(0x03, [0], sign(hash, body, { key: draft.key.privateKey, ...options })));
}

export const toPem = (certificate: Buffer) =>
  `-----BEGIN CERTIFICATE-----\n${certificate.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
