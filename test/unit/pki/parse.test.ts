// test/e2e/pki sets these rules beside the API server. Here is what a server cannot be made to present.
import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  commonName,
  der,
  type Draft,
  draftCa,
  EXTENSIONS,
  integer,
  keyOf,
  NULL,
  oid,
  sequence,
  signDraft,
  toPem,
} from '../../../harness/raw-certificates.ts';
import { parseCertificate } from '../../../src/pki/certificate.ts';
import { readField, readFieldValue } from '../../../src/pki/field.ts';
import { readSourceData } from '../../../src/pki/source-data.ts';
import { matchesHost, verify, whyUnusable } from '../../../src/pki/verify/verify.ts';
import { FUZZ, fuzz } from '../fuzz.ts';

const make = (changes: Partial<Draft> = {}) => signDraft(draftCa('a', changes));
const withExtension = (id: string, value: Buffer) => ({ extensions: [{ id, value }] });
const withUri = (uri: string) => withExtension(EXTENSIONS.altNames, sequence(der(0x86, uri)));
const withNameValue = (value: Buffer) => ({ subject: sequence(der(0x31, sequence(oid('2.5.4.3'), value))) });
// A unique identifier follows the key.
const withUniqueId = (id: Buffer) => ({ key: { ...keyOf('P-256'), spki: Buffer.concat([keyOf('P-256').spki, id]) } });

function asOpenSslReads(pem: string) {
  const { subject = '', validFrom, validTo, fingerprint256 } = new X509Certificate(pem);
  return {
    subject: subject.replaceAll('\n', ', '),
    notBefore: Date.parse(validFrom),
    notAfter: Date.parse(validTo),
    sha256: fingerprint256.replaceAll(':', '').toLowerCase(),
  };
}

test('every public root is read as OpenSSL reads it, and is usable', () => {
  const { certificates } = readField(Buffer.from(rootCertificates.join('\n')));
  expect(certificates).toMatchObject(rootCertificates.map(asOpenSslReads));
  expect(certificates.flatMap((certificate) => whyUnusable(certificate) ?? [])).toEqual([]);
});

test('a subject is escaped as OpenSSL escapes it', FUZZ, () => {
  const text = fc.string({ unit: fc.constantFrom(...'a ,+"\\<>;#=\n\0\x7fé証'), minLength: 2 });
  const property = fc.property(text, (name) => {
    const certificate = make({ subject: commonName(name) });
    expect(parseCertificate(certificate)).toMatchObject(asOpenSslReads(toPem(certificate)));
  });
  fuzz(property, 200);
});

test('a long subject is cut, so that it cannot multiply the memory that a certificate takes', () => {
  expect(parseCertificate(make({ subject: commonName('\0'.repeat(100_000)) })).subject).toHaveLength(1003);
});

const offCurve = Buffer.from(keyOf('P-256').spki);
offCurve[offCurve.length - 1] ^= 1;

test.for<[string, Partial<Draft>]>([
  ['malformed public key', { key: { ...keyOf('P-256'), spki: offCurve } }],
  ['a name in an ASN.1 type', withNameValue(der(0x1c, [0, 0, 0, 97]))],
  ['malformed basicConstraints', withExtension(EXTENSIONS.basicConstraints, sequence(integer(0xff)))],
  ['malformed authorityInfoAccess', withExtension(EXTENSIONS.authorityInfo, sequence(NULL))],
  ['malformed certificatePolicies', withExtension(EXTENSIONS.policies, sequence(sequence(der(0x06, [0x80, 1]))))],
  ...['https://a.b./', 'https://a:b/', 'https://a/%zz', ':a', 'https://[1.2.3.4]/', 'a\nb'].map(
    (uri): [string, Partial<Draft>] => ['a URI', withUri(uri)],
  ),
])('Go cannot parse one with: %s', ([why, changes]) => {
  expect(parseCertificate(make(changes)).unparsable).toMatch(new RegExp(`${why}.*\\. Make it again`));
});

test.for(['spiffe://a/b', 'urn:a:%zz', 'https://u:p@[::1]:443/a b?%zz', '//a', ''])('Go parses the URI %j', (uri) => {
  expect(parseCertificate(make(withUri(uri)))).not.toHaveProperty('unparsable');
});

// One of these in a ConfigMap's bundle would make OpenSSL refuse all of it.
test.for<[string, Partial<Draft>]>([
  ['a name that is not UTF-8', { subject: commonName(Buffer.of(0xff)) }],
  ['a UniversalString of three bytes', withNameValue(der(0x1c, [0, 0, 97]))],
  ['a UniversalString beyond Unicode', withNameValue(der(0x1c, [0, 0x11, 0, 0]))],
  ['a name that is a malformed BIT STRING', withNameValue(der(0x03, [97]))],
  ['a padded serial number', { serial: integer(0, 1) }],
  ['February 30', { notAfter: der(0x17, '300230000000Z') }],
  ['a NULL with content', { innerAlgorithm: sequence(oid('1.2.840.113549.1.1.11'), der(0x05, [1])) }],
  ['a malformed extension in version 1', { version: 1, extensions: [{ id: '1.2.3', critical: NULL, value: NULL }] }],
  ['a malformed extension in version 4', { version: 4, extensions: [{ id: '1.2.3', critical: NULL, value: NULL }] }],
  ["an issuer's unique identifier that is empty", withUniqueId(der(0x81, []))],
  ["a subject's unique identifier with 8 unused bits", withUniqueId(der(0x82, [8, 0]))],
])('%s makes it no certificate at all', ([, changes]) => {
  expect(parseCertificate(make(changes))).toBeUndefined();
});

test('a well-formed unique identifier is ignored', () => {
  expect(whyUnusable(parseCertificate(make(withUniqueId(der(0x81, [0, 1])))))).toBeUndefined();
});

test('damaged bytes never throw, and what is still a certificate is one to OpenSSL too', FUZZ, () => {
  const drafts = [
    {},
    withUri('spiffe://a/b'),
    withUniqueId(der(0x81, [0, 1])),
    withNameValue(der(0x1c, [0, 0, 0, 97])),
  ];
  const originals = [...drafts.map(make), new X509Certificate(rootCertificates[0]).raw];
  const outcomes = new Set<string>();
  const damage = fc.noBias(fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 }));
  const property = fc.property(fc.constantFrom(...originals), damage, (original, changes) => {
    const bytes = Buffer.from(original);
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    const certificate = parseCertificate(bytes);
    outcomes.add(certificate ? (certificate.unparsable ? 'unparsable' : 'parsed') : 'damaged');
    if (!certificate) return;
    expect(() => new X509Certificate(certificate.pem)).not.toThrow();
    expect(verify([certificate], 'a', { anchors: [], what: 'it' }, 0).errors).not.toEqual([]);
  });
  fuzz(property);
  expect(outcomes.size).toBe(3);
});

test('equal content is parsed and held once', () => {
  const pem = toPem(make());
  expect(readSourceData(Buffer.from(pem))).toBe(readSourceData(Buffer.from(pem)));
  const field = readFieldValue(btoa(pem), 'base64');
  expect(readFieldValue(btoa(pem), 'base64')).toBe(field);
  expect(field.certificates[0]).toBe(readSourceData(Buffer.from(pem)).certificates[0]);
  expect(readFieldValue(btoa(pem), 'utf8').certificates).toEqual([]);
});

test('a wildcard stands for one whole first label', () => {
  const patterns = ['a.b.svc', '*.B.svc', '*.svc', 'a*.b.svc', 'a.*.svc', '*.a.b.svc', 'a.b', 'a.b.svc.'];
  expect(patterns.filter((pattern) => matchesHost(pattern, 'a.b.svc'))).toEqual(['a.b.svc', '*.B.svc']);
  expect(matchesHost('*', 'localhost')).toBe(false);
});
