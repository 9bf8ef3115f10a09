// PKCS#12 files (RFC 7292), in cert-manager's profiles. Loaded only for a Certificate that asks for them.
// node-forge gives the ASN.1, the key derivation and RC2. Its own toPkcs12Asn1 takes only RSA, and makes no truststore.
import { createCipheriv, createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import asn1 from 'node-forge/lib/asn1.js';
import pbe from 'node-forge/lib/pbe.js';
import rc2 from 'node-forge/lib/rc2.js';
import sha1 from 'node-forge/lib/sha1.js';
import sha256 from 'node-forge/lib/sha256.js';
import util from 'node-forge/lib/util.js';
import { type Certificate, distinct } from '../../pki/certificate.ts';
import * as der from '../../pki/der.ts';
import { type IssuedChain, derOf } from '../lifecycle/chain.ts';
import type { Pkcs12Spec } from '../../api/certificate-spec.ts';

type Ciphers = Pkcs12Spec['profile'];
type Digest = 'sha1' | 'sha256';
type Encrypt = (plain: Buffer, password: string) => { algorithm: der.Value; encrypted: Buffer };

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
  pbkdf2: '1.2.840.113549.1.5.12',
  hmacSha256: '1.2.840.113549.2.9',
  aes256: '2.16.840.1.101.3.4.1.42',
  sha1: '1.3.14.3.2.26',
  sha256: '2.16.840.1.101.3.4.2.1',
};
const ITERATIONS = 2048;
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

function encipher(cipherName: string, key: Buffer, iv: Buffer, plain: Buffer): Buffer {
  const cipher = createCipheriv(cipherName, key, iv);
  return Buffer.concat([cipher.update(plain), cipher.final()]);
}

/** OpenSSL 3 has RC2 only in its legacy provider. */
function encipherRc2(key: Buffer, iv: Buffer, plain: Buffer): Buffer {
  const cipher = rc2.createEncryptionCipher(key.toString('latin1'), key.length * 8);
  cipher.start(iv.toString('latin1'));
  cipher.update(util.createBuffer(plain.toString('latin1')));
  cipher.finish();
  return Buffer.from(cipher.output.getBytes(), 'latin1');
}

function legacy(name: 'tripleDes' | 'rc2'): Encrypt {
  return (plain, password) => {
    const salt = randomBytes(8);
    const [key, iv] = [derive(password, salt, 'key', name === 'rc2' ? 5 : 24), derive(password, salt, 'iv', 8)];
    return {
      algorithm: der.sequence(der.oid(OIDS[name]), der.sequence(der.octets(salt), integer(ITERATIONS))),
      encrypted: name === 'rc2' ? encipherRc2(key, iv, plain) : encipher('des-ede3-cbc', key, iv, plain),
    };
  };
}

const aes: Encrypt = (plain, password) => {
  const [salt, iv] = [randomBytes(16), randomBytes(16)];
  const derivation = der.sequence(
    der.oid(OIDS.pbkdf2),
    der.sequence(der.octets(salt), integer(ITERATIONS), der.sequence(der.oid(OIDS.hmacSha256), der.NULL)),
  );
  const cipher = der.sequence(der.oid(OIDS.aes256), der.octets(iv));
  return {
    algorithm: der.sequence(der.oid(OIDS.pbes2), der.sequence(derivation, cipher)),
    encrypted: encipher('aes-256-cbc', pbkdf2Sync(password, salt, ITERATIONS, 32, 'sha256'), iv, plain),
  };
};

const PROFILES: Record<Ciphers, { key: Encrypt; certificates: Encrypt; mac: Digest; macIterations: number }> = {
  LegacyRC2: { key: legacy('tripleDes'), certificates: legacy('rc2'), mac: 'sha1', macIterations: 1 },
  LegacyDES: { key: legacy('tripleDes'), certificates: legacy('tripleDes'), mac: 'sha1', macIterations: 1 },
  Modern2023: { key: aes, certificates: aes, mac: 'sha256', macIterations: ITERATIONS },
};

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
): Buffer {
  const { certificates: encrypt, mac, macIterations } = PROFILES[profile];
  const { algorithm, encrypted } = encrypt(der.encode(der.sequence(...certificateBags)), password);
  const content = der.sequence(der.oid(OIDS.data), algorithm, der.tagged(0, encrypted));
  const safe = der.encode(
    der.sequence(
      der.sequence(der.oid(OIDS.encryptedData), der.tagged(0, der.sequence(integer(0), content))),
      ...(keyBag ? [plainContent(der.encode(der.sequence(keyBag)))] : []),
    ),
  );
  const salt = randomBytes(8);
  const macKey = derive(password, salt, 'mac', mac === 'sha1' ? 20 : 32, mac, macIterations);
  const macData = der.sequence(
    der.sequence(der.sequence(der.oid(OIDS[mac]), der.NULL), der.octets(createHmac(mac, macKey).update(safe).digest())),
    der.octets(salt),
    // DER leaves out a default value.
    ...(macIterations === 1 ? [] : [integer(macIterations)]),
  );
  return der.encode(der.sequence(integer(3), plainContent(safe), macData));
}

/** The key, with its certificate and the chain above it. */
export function makeKeystore({ leaf, intermediates, root }: IssuedChain, profile: Ciphers, password: string): Buffer {
  const keyId = attribute('localKeyId', der.octets(createHash('sha1').update(derOf(leaf.pem)).digest()));
  const { algorithm, encrypted } = PROFILES[profile].key(derOf(leaf.key), password);
  const keyBag = bag('shroudedKeyBag', der.sequence(algorithm, der.octets(encrypted)), [keyId]);
  const bags = distinct([leaf, ...intermediates, root]).map((each, index) =>
    certificateBag(each, index === 0 ? [keyId] : []),
  );
  return assemble(bags, keyBag, profile, password);
}

/** Java keeps one entry for each name, and a renewed CA has the subject of the old one, so the names are digests. */
export function makeTruststore(roots: readonly Certificate[], profile: Ciphers, password: string): Buffer {
  const bags = roots.map((root) =>
    certificateBag(root, [
      attribute('javaTrustedUsage', der.oid(OIDS.anyUsage)),
      attribute('friendlyName', bmpString(`ca-${root.sha256.slice(0, 16)}`)),
    ]),
  );
  return assemble(bags, undefined, profile, password);
}
