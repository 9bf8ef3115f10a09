// PKCS#12 files (RFC 7292), in cert-manager's profiles. Loaded only for a Certificate or Bundle that asks for them.
// node-forge gives the ASN.1, the key derivation and RC2. Its own toPkcs12Asn1 takes only RSA, and makes no truststore.
import { createCipheriv, createDecipheriv, createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import asn1 from 'node-forge/lib/asn1.js';
import pbe from 'node-forge/lib/pbe.js';
import rc2 from 'node-forge/lib/rc2.js';
import sha1 from 'node-forge/lib/sha1.js';
import sha256 from 'node-forge/lib/sha256.js';
import util from 'node-forge/lib/util.js';
import type { Certificate } from '../../pki/certificate.ts';
import * as der from '../../pki/der.ts';
import { derOf } from '../lifecycle/chain.ts';
import type { Pkcs12Spec } from '../../api/certificate-spec.ts';

type Ciphers = Pkcs12Spec['profile'];
type Digest = 'sha1' | 'sha256';
type Direction = 'encrypt' | 'decrypt';
type MakeSalt = (size: number) => Buffer;

/** A way to encrypt under a password. Its `salts` are the OCTET STRINGs of its AlgorithmIdentifier, in order. */
interface Encryption {
  saltSizes: number[];
  algorithm(salts: Buffer[]): der.Value;
  run(direction: Direction, input: Buffer, password: string, salts: Buffer[]): Buffer;
}

/** A way to authenticate a file under a password. */
interface Mac {
  saltSize: number;
  /** Which OCTET STRING of the MacData the salt is, and which the digest. */
  places: { salt: number; digest: number };
  digest(content: Buffer, password: string, salt: Buffer): Buffer;
  macData(digest: Buffer, salt: Buffer): der.Value;
}

const OIDS = {
  data: '1.2.840.113549.1.7.1',
  encryptedData: '1.2.840.113549.1.7.6',
  shroudedKeyBag: '1.2.840.113549.1.12.10.1.2',
  certificateBag: '1.2.840.113549.1.12.10.1.3',
  x509Certificate: '1.2.840.113549.1.9.22.1',
  friendlyName: '1.2.840.113549.1.9.20',
  localKeyId: '1.2.840.113549.1.9.21',
  /** Java trusts only the certificates that have this attribute. */
  javaTrustedUsage: '2.16.840.1.113894.746875.1.1',
  anyUsage: '2.5.29.37.0',
  tripleDes: '1.2.840.113549.1.12.1.3',
  rc2: '1.2.840.113549.1.12.1.6',
  pbes2: '1.2.840.113549.1.5.13',
  pbmac1: '1.2.840.113549.1.5.14',
  pbkdf2: '1.2.840.113549.1.5.12',
  hmacSha256: '1.2.840.113549.2.9',
  aes256: '2.16.840.1.101.3.4.1.42',
  sha1: '1.3.14.3.2.26',
  sha256: '2.16.840.1.101.3.4.2.1',
};
const ITERATIONS = 2048;
const NONE: Buffer = Buffer.of();
/** What the key derivation is asked for. */
const PURPOSES = { key: 1, iv: 2, mac: 3 };

function integer(value: number): der.Value {
  return der.integer(value < 0x80 ? Buffer.of(value) : Buffer.of(value >> 8, value & 0xff));
}

function bmpString(text: string): der.Value {
  return asn1.create(asn1.Class.UNIVERSAL, asn1.Type.BMPSTRING, false, text);
}

function derive(
  password: string,
  salt: Buffer,
  purpose: keyof typeof PURPOSES,
  length: number,
  digest: Digest = 'sha1',
  iterations = ITERATIONS,
): Buffer {
  const hash = (digest === 'sha1' ? sha1 : sha256).create();
  const bytes = util.createBuffer(salt.toString('latin1'));
  return Buffer.from(
    pbe.generatePkcs12Key(password, bytes, PURPOSES[purpose], iterations, length, hash).getBytes(),
    'latin1',
  );
}

function runCipher(direction: Direction, name: string, key: Buffer, iv: Buffer, input: Buffer): Buffer {
  const cipher = direction === 'encrypt' ? createCipheriv(name, key, iv) : createDecipheriv(name, key, iv);
  return Buffer.concat([cipher.update(input), cipher.final()]);
}

/** OpenSSL 3 has RC2 only in its legacy provider. */
function runRc2(direction: Direction, key: Buffer, iv: Buffer, input: Buffer): Buffer {
  const create = direction === 'encrypt' ? 'createEncryptionCipher' : 'createDecryptionCipher';
  const cipher = rc2[create](key.toString('latin1'), key.length * 8);
  cipher.start(iv.toString('latin1'));
  cipher.update(util.createBuffer(input.toString('latin1')));
  cipher.finish();
  return Buffer.from(cipher.output.getBytes(), 'latin1');
}

function legacy(name: 'tripleDes' | 'rc2'): Encryption {
  return {
    saltSizes: [8],
    algorithm: ([salt = NONE]) =>
      der.sequence(der.oid(OIDS[name]), der.sequence(der.octets(salt), integer(ITERATIONS))),
    run(direction, input, password, [salt = NONE]) {
      const [key, iv] = [derive(password, salt, 'key', name === 'rc2' ? 5 : 24), derive(password, salt, 'iv', 8)];
      return name === 'rc2' ? runRc2(direction, key, iv, input) : runCipher(direction, 'des-ede3-cbc', key, iv, input);
    },
  };
}

const HMAC_SHA256 = der.sequence(der.oid(OIDS.hmacSha256), der.NULL);

function pbkdf2(password: string, salt: Buffer): Buffer {
  return pbkdf2Sync(password, salt, ITERATIONS, 32, 'sha256');
}

function pbkdf2Algorithm(salt: Buffer, ...keyLength: der.Value[]): der.Value {
  return der.sequence(
    der.oid(OIDS.pbkdf2),
    der.sequence(der.octets(salt), integer(ITERATIONS), ...keyLength, HMAC_SHA256),
  );
}

const AES: Encryption = {
  saltSizes: [16, 16],
  algorithm: ([salt = NONE, iv = NONE]) =>
    der.sequence(
      der.oid(OIDS.pbes2),
      der.sequence(pbkdf2Algorithm(salt), der.sequence(der.oid(OIDS.aes256), der.octets(iv))),
    ),
  run: (direction, input, password, [salt = NONE, iv = NONE]) =>
    runCipher(direction, 'aes-256-cbc', pbkdf2(password, salt), iv, input),
};

function hmac(hash: Digest, iterations: number): Mac {
  return {
    saltSize: 8,
    places: { digest: 0, salt: 1 },
    digest: (content, password, salt) =>
      createHmac(hash, derive(password, salt, 'mac', hash === 'sha1' ? 20 : 32, hash, iterations))
        .update(content)
        .digest(),
    macData: (digest, salt) =>
      der.sequence(
        der.sequence(der.sequence(der.oid(OIDS[hash]), der.NULL), der.octets(digest)),
        der.octets(salt),
        // DER leaves out a default value.
        ...(iterations === 1 ? [] : [integer(iterations)]),
      ),
  };
}

/** RFC 9579. The salt is among the algorithm's parameters, and the field for it is ignored but must be there. */
const PBMAC1: Mac = {
  saltSize: 16,
  places: { salt: 0, digest: 1 },
  digest: (content, password, salt) => createHmac('sha256', pbkdf2(password, salt)).update(content).digest(),
  macData(digest, salt) {
    const algorithm = der.sequence(der.oid(OIDS.pbmac1), der.sequence(pbkdf2Algorithm(salt, integer(32)), HMAC_SHA256));
    return der.sequence(der.sequence(algorithm, der.octets(digest)), der.octets(Buffer.from('NOT USED')));
  },
};

const PROFILES: Record<Ciphers, { key: Encryption; certificates: Encryption; mac: Mac }> = {
  LegacyRC2: { key: legacy('tripleDes'), certificates: legacy('rc2'), mac: hmac('sha1', 1) },
  LegacyDES: { key: legacy('tripleDes'), certificates: legacy('tripleDes'), mac: hmac('sha1', 1) },
  Modern2023: { key: AES, certificates: AES, mac: hmac('sha256', ITERATIONS) },
  Modern2026: { key: AES, certificates: AES, mac: PBMAC1 },
};

function encrypt(
  scheme: Encryption,
  plain: Buffer,
  password: string,
  makeSalt: MakeSalt = randomBytes,
): { algorithm: der.Value; encrypted: Buffer } {
  const salts = scheme.saltSizes.map((size) => makeSalt(size));
  return { algorithm: scheme.algorithm(salts), encrypted: scheme.run('encrypt', plain, password, salts) };
}

function attribute(name: keyof typeof OIDS, value: der.Value): der.Value {
  return der.sequence(der.oid(OIDS[name]), der.set(value));
}

function bag(type: keyof typeof OIDS, value: der.Value, attributes: der.Value[]): der.Value {
  return der.sequence(
    der.oid(OIDS[type]),
    der.tagged(0, value),
    ...(attributes.length > 0 ? [der.set(...attributes)] : []),
  );
}

function certificateBag({ pem }: Certificate, attributes: der.Value[]): der.Value {
  const value = der.sequence(der.oid(OIDS.x509Certificate), der.tagged(0, der.octets(derOf(pem))));
  return bag('certificateBag', value, attributes);
}

function plainContent(bytes: Buffer): der.Value {
  return der.sequence(der.oid(OIDS.data), der.tagged(0, der.octets(bytes)));
}

function assemble(
  certificateBags: der.Value[],
  keyBag: der.Value | undefined,
  profile: Ciphers,
  password: string,
  makeSalt: MakeSalt = randomBytes,
): Buffer {
  const { certificates, mac } = PROFILES[profile];
  const { algorithm, encrypted } = encrypt(
    certificates,
    der.encode(der.sequence(...certificateBags)),
    password,
    makeSalt,
  );
  const content = der.sequence(der.oid(OIDS.data), algorithm, der.tagged(0, encrypted));
  const safe = der.encode(
    der.sequence(
      der.sequence(der.oid(OIDS.encryptedData), der.tagged(0, der.sequence(integer(0), content))),
      ...(keyBag ? [plainContent(der.encode(der.sequence(keyBag)))] : []),
    ),
  );
  const salt = makeSalt(mac.saltSize);
  return der.encode(der.sequence(integer(3), plainContent(safe), mac.macData(mac.digest(safe, password, salt), salt)));
}

/** `key` is PKCS#8 in DER. `chain` starts with its certificate. */
export function makeKeystore(key: Buffer, chain: readonly Certificate[], profile: Ciphers, password: string): Buffer {
  const keyId = attribute(
    'localKeyId',
    der.octets(
      createHash('sha1')
        .update(derOf(chain[0]?.pem ?? ''))
        .digest(),
    ),
  );
  const { algorithm, encrypted } = encrypt(PROFILES[profile].key, key, password);
  const keyBag = bag('shroudedKeyBag', der.sequence(algorithm, der.octets(encrypted)), [keyId]);
  const bags = chain.map((each, index) => certificateBag(each, index === 0 ? [keyId] : []));
  return assemble(bags, keyBag, profile, password);
}

/** Java keeps one entry for each name, and a renewed CA has the subject of the old one, so the names are digests. */
function trustedBags(roots: readonly Certificate[]): der.Value[] {
  return roots.map((root) =>
    certificateBag(root, [
      attribute('javaTrustedUsage', der.oid(OIDS.anyUsage)),
      attribute('friendlyName', bmpString(`ca-${root.sha256.slice(0, 16)}`)),
    ]),
  );
}

export function makeTruststore(roots: readonly Certificate[], profile: Ciphers, password: string): Buffer {
  return assemble(trustedBags(roots), undefined, profile, password);
}

/**
 * For a Bundle: equal input gives equal bytes. It holds nothing secret, so its salts can come from its certificates.
 * With no password it is neither encrypted nor signed, as Java's own cacerts is.
 */
export function makeStableTruststore(roots: readonly Certificate[], profile: Ciphers, password: string): Buffer {
  const bags = trustedBags(roots);
  if (password === '') {
    const safe = der.encode(der.sequence(plainContent(der.encode(der.sequence(...bags)))));
    return der.encode(der.sequence(integer(3), plainContent(safe)));
  }
  let seed = Buffer.from(roots.map((root) => root.sha256).join());
  const makeSalt: MakeSalt = (size) => (seed = createHash('sha256').update(seed).digest()).subarray(0, size);
  return assemble(bags, undefined, profile, password, makeSalt);
}

interface Pkcs12Content {
  key?: Buffer;
  /** The SHA-256 of each, and its attributes by their OIDs. */
  certificates: { sha256: string; attributes: Map<string, Buffer> }[];
}

function at(value: der.Value | undefined, ...path: number[]): der.Value | undefined {
  return path.reduce((parent, index) => der.itemsOf(parent)[index], value);
}

function octetsIn(value: der.Value | undefined): Buffer[] {
  return value?.type === asn1.Type.OCTETSTRING ? [der.bytesOf(value)] : der.itemsOf(value).flatMap(octetsIn);
}

function readBag(value: der.Value): Pkcs12Content['certificates'][number] {
  const attributes = der
    .itemsOf(at(value, 2))
    .map((each) => [asn1.derToOid(der.bytesOf(at(each, 0)).toString('latin1')), der.bytesOf(at(each, 1, 0))] as const);
  const certificate = der.bytesOf(at(value, 1, 0, 1, 0));
  return { sha256: createHash('sha256').update(certificate).digest('hex'), attributes: new Map(attributes) };
}

/**
 * Opens a file that is laid out as `assemble` and cert-manager do it, in this profile and under this password. It takes
 * only the salts from the file, so a file cannot ask for more work than the profile does.
 */
function open(file: Buffer, profile: Ciphers, password: string): Pkcs12Content | undefined {
  const { key, certificates, mac } = PROFILES[profile];
  const decrypt = (scheme: Encryption, value: der.Value | undefined, index: number): Buffer =>
    scheme.run('decrypt', der.bytesOf(at(value, index + 1)), password, octetsIn(at(value, index)));
  try {
    const whole = der.decode(file);
    const [safe, macData] = [der.bytesOf(at(whole, 1, 1, 0)), octetsIn(at(whole, 2))];
    const digest = mac.digest(safe, password, macData[mac.places.salt] ?? NONE);
    if (!digest.equals(macData[mac.places.digest] ?? NONE)) return undefined;
    const [encrypted, plain] = der.itemsOf(der.decode(safe));
    return {
      certificates: der.itemsOf(der.decode(decrypt(certificates, at(encrypted, 1, 0, 1), 1))).map(readBag),
      key: plain && decrypt(key, at(der.decode(der.bytesOf(at(plain, 1, 0))), 0, 1, 0), 0),
    };
  } catch {
    // It is no ASN.1, or another cipher's.
    return undefined;
  }
}

/** cert-manager puts a self-signed certificate in twice. */
export function isKeystoreOf(
  file: Buffer,
  key: Buffer,
  chain: readonly Certificate[],
  profile: Ciphers,
  password: string,
): boolean {
  const opened = open(file, profile, password);
  if (!opened?.key?.equals(key)) return false;
  const found = new Set(opened.certificates.map(({ sha256 }) => sha256));
  return [...found].join() === chain.map(({ sha256 }) => sha256).join();
}

/** Whether Java finds exactly these roots in it. cert-manager names each by its subject, so one can hide another. */
export function isTruststoreOf(
  file: Buffer,
  roots: readonly Certificate[],
  profile: Ciphers,
  password: string,
): boolean {
  const opened = open(file, profile, password);
  if (!opened || opened.key) return false;
  const byName = new Map(
    opened.certificates
      .filter(({ attributes }) => attributes.has(OIDS.javaTrustedUsage))
      .map(({ attributes, sha256 }) => [attributes.get(OIDS.friendlyName)?.toString('latin1').toLowerCase(), sha256]),
  );
  const digests = roots.map(({ sha256 }) => sha256);
  return opened.certificates.length === roots.length && [...byName.values()].sort().join() === digests.sort().join();
}
