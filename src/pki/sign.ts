// Makes certificates. Only the issuer's paths load this, and with it node-forge.
import {
  createHash,
  createPrivateKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  sign,
  X509Certificate,
} from 'node:crypto';
import { encodePem } from './certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from './certificate-and-key.ts';
import * as der from './der.ts';
import { addressBytes } from './hosts.ts';

/** In milliseconds. A certificate holds whole seconds. */
export interface Validity {
  notBefore: number;
  notAfter: number;
}

interface Signer {
  name: der.Value;
  key: KeyObject;
}

const COMMON_NAME = '2.5.4.3';
const SUBJECT_KEY_ID = '2.5.29.14';
const KEY_USAGE = '2.5.29.15';
const ALTERNATIVE_NAMES = '2.5.29.17';
const BASIC_CONSTRAINTS = '2.5.29.19';
const AUTHORITY_KEY_ID = '2.5.29.35';
const EXTENDED_KEY_USAGE = '2.5.29.37';
const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
const MAX_COMMON_NAME = 64;

const DIGITAL_SIGNATURE = der.bits(Buffer.of(0b1000_0000), 7);
const DIGITAL_AND_CERTIFICATE_SIGNATURE = der.bits(Buffer.of(0b1000_0100), 2);

/** Our own keys are ECDSA. A CA that someone left in the metrics Secret may have any kind. */
function algorithmFor(key: KeyObject): { hash: string | null; id: der.Value } {
  if (key.asymmetricKeyType === 'ed25519') return { hash: null, id: der.sequence(der.oid('1.3.101.112')) };
  if (key.asymmetricKeyType === 'rsa')
    return { hash: 'sha256', id: der.sequence(der.oid('1.2.840.113549.1.1.11'), der.NULL) };
  if (key.asymmetricKeyType !== 'ec') throw new Error(`a key of the type ${key.asymmetricKeyType} cannot sign here`);
  return key.asymmetricKeyDetails?.namedCurve === 'prime256v1'
    ? { hash: 'sha256', id: der.sequence(der.oid('1.2.840.10045.4.3.2')) }
    : { hash: 'sha384', id: der.sequence(der.oid('1.2.840.10045.4.3.3')) };
}

/** Go refuses a serial number that is negative or starts with a needless zero. A first byte of 01xxxxxx is neither. */
export function serialNumber(random: Buffer): Buffer {
  return Buffer.concat([Buffer.of(0x40 | (random.readUInt8(0) & 0x3f)), random.subarray(1)]);
}

function nameOf(commonName: string): der.Value {
  return der.sequence(der.set(der.sequence(der.oid(COMMON_NAME), der.text(commonName))));
}

function extension(id: string, value: der.Value, critical?: 'critical'): der.Value {
  return der.sequence(der.oid(id), ...(critical ? [der.TRUE] : []), der.octets(der.encode(value)));
}

/** A certificate for a new key. Without a signer it signs itself. */
function certify(
  subject: der.Value,
  curve: string,
  { notBefore, notAfter }: Validity,
  extensions: der.Value[],
  signer?: Signer,
): CertificateAndKey {
  // Exporting a generated KeyObject can deadlock with the garbage collector in Node 20, so the keys come encoded.
  const { publicKey, privateKey } = generateKeyPairSync('ec', {
    namedCurve: curve,
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const { name, key } = signer ?? { name: subject, key: createPrivateKey(privateKey) };
  const { hash, id } = algorithmFor(key);
  const keyId = createHash('sha256').update(publicKey).digest().subarray(0, 20);
  const version3 = der.tagged(0, der.integer(Buffer.of(2)));
  const body = der.sequence(
    version3,
    der.integer(serialNumber(randomBytes(16))),
    id,
    name,
    der.sequence(der.time(notBefore), der.time(notAfter)),
    subject,
    der.decode(publicKey),
    der.tagged(3, der.sequence(...extensions, extension(SUBJECT_KEY_ID, der.octets(keyId)))),
  );
  const certificate = der.encode(der.sequence(body, id, der.bits(sign(hash, der.encode(body), key))));
  const credential = readCertificateAndKey(Buffer.from(encodePem('CERTIFICATE', certificate)), Buffer.from(privateKey));
  if (!credential) throw new Error('a certificate that was just made cannot be read back');
  return credential;
}

/** A root that signs leaves alone. Each has a name of its own, since OpenSSL picks among trusted roots by name. */
export function makeCa(validity: Validity, curve: 'P-256' | 'P-384' = 'P-256'): CertificateAndKey {
  return certify(nameOf(`cainjector CA ${randomBytes(6).toString('hex')}`), curve, validity, [
    extension(BASIC_CONSTRAINTS, der.sequence(der.TRUE, der.integer(Buffer.of(0))), 'critical'),
    extension(KEY_USAGE, DIGITAL_AND_CERTIFICATE_SIGNATURE, 'critical'),
  ]);
}

/** A CA's subject and key identifier, byte for byte: its leaves must repeat them. */
function identify(ca: CertificateAndKey): { name: der.Value; keyId?: Buffer } {
  const [body] = der.itemsOf(der.decode(new X509Certificate(ca.pem).raw));
  const [, , , , , name = der.sequence(), ...rest] = der.itemsOf(body);
  const wanted = der.bytesOf(der.oid(SUBJECT_KEY_ID));
  const found = der
    .itemsOf(der.itemsOf(rest.at(-1))[0])
    .map(der.itemsOf)
    .find(([id]) => der.bytesOf(id).equals(wanted));
  return { name, keyId: found && der.bytesOf(der.decode(der.bytesOf(found.at(-1)))) };
}

/** A serving certificate for hosts as `parseHost` spells them. It never outlives its CA. */
export function makeLeaf(
  ca: CertificateAndKey,
  hosts: readonly string[],
  { notBefore, notAfter }: Validity,
): CertificateAndKey {
  const { name, keyId } = identify(ca);
  const names = hosts.map((host) => {
    const address = addressBytes(host);
    return address ? der.tagged(7, address) : der.tagged(2, Buffer.from(host));
  });
  return certify(
    nameOf(hosts.find((host) => host.length <= MAX_COMMON_NAME) ?? 'cainjector serving certificate'),
    'P-256',
    { notBefore, notAfter: Math.min(notAfter, ca.notAfter) },
    [
      extension(BASIC_CONSTRAINTS, der.sequence(), 'critical'),
      extension(KEY_USAGE, DIGITAL_SIGNATURE, 'critical'),
      extension(EXTENDED_KEY_USAGE, der.sequence(der.oid(SERVER_AUTH))),
      extension(ALTERNATIVE_NAMES, der.sequence(...names)),
      ...(keyId ? [extension(AUTHORITY_KEY_ID, der.sequence(der.tagged(0, keyId)))] : []),
    ],
    { name, key: createPrivateKey(ca.key) },
  );
}
