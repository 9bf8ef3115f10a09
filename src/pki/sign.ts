// Makes certificates, encoded as Go's crypto/x509 encodes them. Only the issuers load this, and with it node-forge.
// That only encodes: it has no ECDSA or Ed25519, so `node:crypto` makes the keys and signs.
import { createHash, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes, sign } from 'node:crypto';
import asn1 from 'node-forge/lib/asn1.js';
import { type Certificate, decodePem, parseCertificate } from './certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from './certificate-and-key.ts';
import { addressBytes } from './hosts.ts';
import { type Rdn, rdnsOf, type SubjectName, type TypedValue } from './names.ts';
import type { GeneralNames } from './parse/general-names.ts';
import { parseX509 } from './parse/x509.ts';
import { privateKeyOf } from './private-key.ts';
import * as der from './der.ts';

/** In milliseconds. A certificate holds whole seconds. */
export interface Validity {
  notBefore: number;
  notAfter: number;
}

export type Hash = 'sha256' | 'sha384' | 'sha512';

/** The names that a CA may, or may not, sign for. */
export type Subtrees = Omit<GeneralNames, 'others'>;

/** Where a client finds the issuer's revocation lists, its OCSP servers and its certificate. */
export interface IssuerUrls {
  crl?: readonly string[];
  ocsp?: readonly string[];
  caIssuers?: readonly string[];
}

/** What a certificate says, apart from its key, its dates and its issuer. */
export interface Profile {
  subject: SubjectName;
  /** The whole subject, in order. Where it is given, `subject` only sums it up. */
  rdns?: readonly Rdn[];
  /** The subject and the alternative names of a signing request, in DER. They take the place of all other names. */
  encoded?: { subject: Buffer; altNames?: Buffer };
  dnsNames: readonly string[];
  /** As `parseAddress` spells them. */
  ipAddresses: readonly string[];
  uris: readonly string[];
  emailAddresses: readonly string[];
  otherNames?: readonly TypedValue[];
  isCa: boolean;
  nameConstraints?: { critical: boolean; permitted: Subtrees; excluded: Subtrees };
  /** How many CAs may stand between this one and a leaf. Any number, unless given. */
  pathLength?: number;
  /** The numbers of the bits that are set: 0 is digitalSignature. */
  keyUsages: readonly number[];
  /** OIDs. */
  extendedKeyUsages: readonly string[];
  /** Unless given, it is as strong as the signing key. Ed25519 has no choice. */
  hash?: Hash;
  /** The issuer's choice, and no part of a spec. */
  issuerUrls?: IssuerUrls;
  /** For a CA. Unless given, it is derived from the key. */
  subjectKeyId?: Buffer;
}

export const EXTENSIONS = {
  subjectKeyId: '2.5.29.14',
  keyUsage: '2.5.29.15',
  alternativeNames: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  nameConstraints: '2.5.29.30',
  crlDistributionPoints: '2.5.29.31',
  authorityKeyId: '2.5.29.35',
  extendedKeyUsage: '2.5.29.37',
  authorityInfoAccess: '1.3.6.1.5.5.7.1.1',
};

const ACCESS_METHODS = { ocsp: '1.3.6.1.5.5.7.48.1', caIssuers: '1.3.6.1.5.5.7.48.2' };

/** The tags of a GeneralName. */
const NAME_TAGS = { otherNames: 0, emailAddresses: 1, dnsNames: 2, uris: 6, ipAddresses: 7 };

export const SIGNATURES: Record<'rsa' | 'ec', Record<Hash, string>> = {
  rsa: { sha256: '1.2.840.113549.1.1.11', sha384: '1.2.840.113549.1.1.12', sha512: '1.2.840.113549.1.1.13' },
  ec: { sha256: '1.2.840.10045.4.3.2', sha384: '1.2.840.10045.4.3.3', sha512: '1.2.840.10045.4.3.4' },
};

const ED25519 = '1.3.101.112';
const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
const DIGITAL_SIGNATURE = 0;
const CERT_SIGN = 5;
const MAX_COMMON_NAME = 64;
const NO_NAMES = { dnsNames: [], ipAddresses: [], uris: [], emailAddresses: [] };

function defaultHash({ asymmetricKeyDetails: { modulusLength = 0, namedCurve } = {} }: KeyObject): Hash {
  if (modulusLength >= 4096 || namedCurve === 'secp521r1') return 'sha512';
  return modulusLength >= 3072 || namedCurve === 'secp384r1' ? 'sha384' : 'sha256';
}

export function algorithmFor(key: KeyObject, hash = defaultHash(key)): { hash: Hash | null; id: der.Value } {
  const type = key.asymmetricKeyType;
  if (type === 'ed25519') return { hash: null, id: der.sequence(der.oid(ED25519)) };
  if (type === 'rsa') return { hash, id: der.sequence(der.oid(SIGNATURES.rsa[hash]), der.NULL) };
  if (type === 'ec') return { hash, id: der.sequence(der.oid(SIGNATURES.ec[hash])) };
  throw new Error(`a key of the type ${type} cannot sign here`);
}

/** Go refuses a serial number that is negative or starts with a needless zero. A first byte of 01xxxxxx is neither. */
export function serialNumber(random: Buffer): Buffer {
  return Buffer.concat([Buffer.of(0x40 | (random.readUInt8(0) & 0x3f)), random.subarray(1)]);
}

function directoryString(text: string): der.Value {
  const printable = /^[A-Za-z0-9 '()+,\-./:=?]*$/.test(text);
  return printable ? asn1.create(asn1.Class.UNIVERSAL, asn1.Type.PRINTABLESTRING, false, text) : der.text(text);
}

/** An RDN is a SET, which DER sorts by encoding. */
export function nameOf({ subject, rdns = rdnsOf(subject), encoded }: Profile): der.Value {
  if (encoded) return der.decode(encoded.subject);
  const sets = rdns.map((rdn) =>
    rdn
      .map(({ oid, value }) => der.encode(der.sequence(der.oid(oid), directoryString(value))))
      .sort((one, other) => one.compare(other))
      .map(der.decode),
  );
  return der.sequence(...sets.map((attributes) => der.set(...attributes)));
}

function generalName(kind: keyof typeof NAME_TAGS, name: string | Buffer): der.Value {
  return der.tagged(NAME_TAGS[kind], Buffer.from(name));
}

function alternativeNames(profile: Profile): der.Value[] {
  const plain = (['dnsNames', 'emailAddresses', 'ipAddresses', 'uris'] as const).flatMap((kind) =>
    profile[kind].map((name) => generalName(kind, (kind === 'ipAddresses' && addressBytes(name)) || name)),
  );
  const others = (profile.otherNames ?? []).map(({ oid, value }) =>
    der.taggedSequence(NAME_TAGS.otherNames, der.oid(oid), der.tagged(0, der.text(value))),
  );
  return [...plain, ...others];
}

/** Nothing if there are none. */
function subtreesOf(tag: number, { dns, ips, emails, uris }: Subtrees): der.Value[] {
  const names = [
    ...dns.map((domain) => generalName('dnsNames', domain)),
    ...ips.map((range) => generalName('ipAddresses', range)),
    ...emails.map((email) => generalName('emailAddresses', email)),
    ...uris.map((domain) => generalName('uris', domain)),
  ];
  return names.length > 0 ? [der.taggedSequence(tag, ...names.map((name) => der.sequence(name)))] : [];
}

function keyUsageBits(usages: readonly number[]): der.Value {
  const last = Math.max(...usages);
  const bytes = Buffer.alloc(2);
  bytes.writeUInt16BE(usages.reduce((bits, usage) => bits | (0x8000 >> usage), 0));
  return der.bits(bytes.subarray(0, (last >> 3) + 1), 7 - (last % 8));
}

export function extensionsOf(profile: Profile, keyIds: { subject?: Buffer; authority?: Buffer }): der.Value[] {
  const { isCa, pathLength, keyUsages, extendedKeyUsages, nameConstraints, issuerUrls = {} } = profile;
  const extensions: der.Value[] = [];
  const add = (name: keyof typeof EXTENSIONS, value: der.Value | Buffer, critical = false): void => {
    const content = der.octets(Buffer.isBuffer(value) ? value : der.encode(value));
    extensions.push(der.sequence(der.oid(EXTENSIONS[name]), ...(critical ? [der.TRUE] : []), content));
  };
  const listed = profile.encoded ? [] : alternativeNames(profile);
  const names = profile.encoded?.altNames ?? (listed.length > 0 && der.sequence(...listed));
  const access = (['ocsp', 'caIssuers'] as const).flatMap((method) =>
    (issuerUrls[method] ?? []).map((url) => der.sequence(der.oid(ACCESS_METHODS[method]), generalName('uris', url))),
  );
  const points = (issuerUrls.crl ?? []).map((url) =>
    der.sequence(der.tagged(0, der.tagged(0, generalName('uris', url)))),
  );
  const constraints = [
    ...(isCa ? [der.TRUE] : []),
    ...(pathLength === undefined ? [] : [der.integer(Buffer.of(pathLength))]),
  ];
  if (keyUsages.length > 0) add('keyUsage', keyUsageBits(keyUsages), true);
  if (extendedKeyUsages.length > 0) add('extendedKeyUsage', der.sequence(...extendedKeyUsages.map(der.oid)));
  add('basicConstraints', der.sequence(...constraints), true);
  if (keyIds.subject) add('subjectKeyId', der.octets(keyIds.subject));
  if (keyIds.authority) add('authorityKeyId', der.sequence(der.tagged(0, keyIds.authority)));
  if (access.length > 0) add('authorityInfoAccess', der.sequence(...access));
  if (points.length > 0) add('crlDistributionPoints', der.sequence(...points));
  // RFC 5280: without a subject, the alternative names are critical.
  if (names) add('alternativeNames', names, (profile.rdns ?? rdnsOf(profile.subject)).length === 0);
  if (nameConstraints) {
    const { permitted, excluded, critical } = nameConstraints;
    add('nameConstraints', der.sequence(...subtreesOf(0, permitted), ...subtreesOf(1, excluded)), critical);
  }
  return extensions;
}

/** A certificate for a SubjectPublicKeyInfo. `key` is the CA's, or without one the subject's own, in PEM. */
export function signPublicKey(
  profile: Profile,
  { notBefore, notAfter }: Validity,
  publicKey: Buffer,
  key: string,
  ca?: Certificate,
): Certificate {
  const signingKey = privateKeyOf(key);
  const { hash, id } = algorithmFor(signingKey, profile.hash);
  const subject = nameOf(profile);
  // A certificate must repeat its CA's subject and key identifier byte for byte.
  const issuer = ca && parseX509(decodePem(ca));
  // Without a key identifier of its own, OpenSSL takes a leaf with its CA's subject for self-signed.
  const namesake = issuer?.subject.der.equals(der.encode(subject));
  const keyId = profile.subjectKeyId ?? createHash('sha256').update(publicKey).digest().subarray(0, 20);
  const extensions = extensionsOf(profile, {
    subject: profile.isCa || namesake ? keyId : undefined,
    authority: issuer?.subjectKeyId,
  });
  const version3 = der.tagged(0, der.integer(Buffer.of(2)));
  const body = der.sequence(
    version3,
    der.integer(serialNumber(randomBytes(16))),
    id,
    issuer ? der.decode(issuer.subject.der) : subject,
    der.sequence(der.time(notBefore), der.time(notAfter)),
    subject,
    der.decode(publicKey),
    der.tagged(3, der.sequence(...extensions)),
  );
  const certificate = der.encode(der.sequence(body, id, der.bits(sign(hash, der.encode(body), signingKey))));
  const made = parseCertificate(certificate);
  if (!made) throw new Error('a certificate that was just made cannot be parsed');
  return made;
}

/** A certificate for `key`, a private key in PEM. Without a CA it signs itself. */
export function signCertificate(
  profile: Profile,
  validity: Validity,
  key: string,
  ca?: CertificateAndKey,
): CertificateAndKey {
  const publicKey = createPublicKey(privateKeyOf(key)).export({ type: 'spki', format: 'der' });
  const { pem } = signPublicKey(profile, validity, publicKey, ca?.key ?? key, ca);
  const made = readCertificateAndKey(Buffer.from(pem), Buffer.from(key));
  if (!made) throw new Error('a certificate that was just made cannot be read back');
  return made;
}

function ecdsaKey(namedCurve: string): string {
  // Exporting a generated KeyObject can deadlock with the garbage collector in Node 20, so the keys come encoded.
  return generateKeyPairSync('ec', {
    namedCurve,
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  }).privateKey;
}

/** The common name of each CA that `makeCa` makes starts with this. */
export const OWN_CA_NAME = 'cainjector CA';

/** A root. Each has a name of its own, since OpenSSL picks among trusted roots by name. */
export function makeCa(validity: Validity, curve: 'P-256' | 'P-384' = 'P-256', pathLength = 0): CertificateAndKey {
  const profile: Profile = {
    ...NO_NAMES,
    subject: { commonName: [`${OWN_CA_NAME} ${randomBytes(6).toString('hex')}`] },
    isCa: true,
    pathLength,
    keyUsages: [DIGITAL_SIGNATURE, CERT_SIGN],
    extendedKeyUsages: [],
  };
  return signCertificate(profile, validity, ecdsaKey(curve));
}

/** A serving certificate for hosts as `parseHost` spells them. It never outlives its CA. */
export function makeLeaf(
  ca: CertificateAndKey,
  hosts: readonly string[],
  { notBefore, notAfter }: Validity,
): CertificateAndKey {
  const profile: Profile = {
    ...NO_NAMES,
    subject: { commonName: [hosts.find((host) => host.length <= MAX_COMMON_NAME) ?? 'cainjector serving certificate'] },
    dnsNames: hosts.filter((host) => !addressBytes(host)),
    ipAddresses: hosts.filter((host) => addressBytes(host)),
    isCa: false,
    keyUsages: [DIGITAL_SIGNATURE],
    extendedKeyUsages: [SERVER_AUTH],
  };
  return signCertificate(profile, { notBefore, notAfter: Math.min(notAfter, ca.notAfter) }, ecdsaKey('P-256'), ca);
}
