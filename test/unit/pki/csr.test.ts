import fc from 'fast-check';
import { expect, test } from 'vitest';
import { der, EXTENSIONS, keyOf, oid, sequence, signCsr } from '../../../harness/raw-certificates.ts';
import { csrFor } from '../../../harness/requests.ts';
import { readCertificateSpec } from '../../../src/api/certificate-spec.ts';
import { readRequestSpec } from '../../../src/api/request-spec.ts';
import { generateKey } from '../../../src/issuer/lifecycle/keys.ts';
import { profileAskedBy } from '../../../src/issuer/lifecycle/profile.ts';
import { encodePem } from '../../../src/pki/certificate.ts';
import { CsrError, MAX_CSR_BYTES, parseCsr } from '../../../src/pki/parse/csr.ts';
import { signPublicKey } from '../../../src/pki/sign.ts';
import { writeCsr } from '../../../src/pki/write-csr.ts';
import { FUZZ, fuzz } from '../fuzz.ts';

const parse = (pem: string) => parseCsr(Buffer.from(pem));
const specWith = (pem: string, more = {}) => readRequestSpec({ issuerRef: { name: 'a' }, request: btoa(pem), ...more });
const pemOf = (bytes: Buffer) => encodePem('CERTIFICATE REQUEST', bytes);

test.each(['RSA', 'ECDSA', 'Ed25519'])(
  'what we write for a Certificate with an %s key reads back',
  async (algorithm) => {
    const usages = ['server auth', 'digital signature'];
    const { value: spec } = readCertificateSpec({
      ...{ secretName: 'a', issuerRef: { name: 'a' }, privateKey: { algorithm }, isCA: true, usages },
      ...{ commonName: 'a', dnsNames: ['a.example'], ipAddresses: ['::1'], uris: ['spiffe://a/b'] },
      nameConstraints: { critical: true, permitted: { dnsDomains: ['example'] } },
    });
    const { value } = specWith(writeCsr(spec!.profile, await generateKey(spec!.key)), { isCA: true, usages });
    const { subject, dnsNames, ipAddresses, uris, keyUsages, extendedKeyUsages, nameConstraints } = spec!.profile;
    expect(profileAskedBy(value!)).toMatchObject({
      dnsNames,
      ipAddresses,
      uris,
      keyUsages,
      extendedKeyUsages,
      nameConstraints,
    });
    expect(profileAskedBy(value!).subject.commonName).toEqual(subject.commonName);
  },
);

test('takes what cert-manager takes', () => {
  const pem = csrFor(['a.example']);
  const others = [
    csrFor(['a.example'], { hash: 'sha1' }),
    csrFor(['a.example'], { extensions: [{ id: EXTENSIONS.policies, critical: true, value: Buffer.from('unread') }] }),
    `a comment\n${pem.replaceAll('\n', '\r\n')}`,
    pem.replaceAll('CERTIFICATE REQUEST', 'NEW CERTIFICATE REQUEST'),
  ];
  for (const each of others) expect(parse(each).altNames?.dns).toEqual(['a.example']);
  const unnamed = { id: EXTENSIONS.extendedKeyUsage, value: sequence(oid('1.2.3.4'), oid('1.3.6.1.5.5.7.3.1')) };
  const { value } = specWith(csrFor(['a.example'], { extensions: [unnamed] }), {
    usages: ['server auth'],
    duration: '-1h',
  });
  expect(value).toMatchObject({ extendedKeyUsages: ['1.3.6.1.5.5.7.3.1'], duration: -3600_000 });
});

test.each([
  ['is not PEM', 'invalid-csr'],
  [
    'is not a certificate signing request',
    keyOf('P-256').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  ],
  ['is not signed by its own key', csrFor(['a'], { key: { ...keyOf('P-256'), spki: keyOf('P-256', 1).spki } })],
  ['is signed with SHA-224', csrFor(['a'], { hash: 'sha224' })],
  ['twice', csrFor(['a'], { extensions: [{ id: EXTENSIONS.altNames, value: sequence(der(0x82, 'b')) }] })],
  ['is larger than 64 KiB', csrFor(['a'.repeat(MAX_CSR_BYTES)])],
])('refuses one that %s', (why, pem) => {
  expect(() => parse(pem)).toThrow(why);
  expect(() => parse(pem)).not.toThrow(pem.split('\n')[1] ?? 'BEGIN');
});

// In each, Go reads the second request, or no names. An approver would judge that, and the first would be signed.
const [hidden, shown] = [csrFor(['hidden.example']), csrFor(['shown.example'])];
test.each([
  ['another label at its end', hidden.replace('END CERTIFICATE', 'END X') + shown],
  ['text after its BEGIN line', hidden.replace('REQUEST-----', 'REQUEST----- x') + shown],
  ['text after its END line', `${hidden.trim()}${shown}${shown}`],
  ['a header in its middle', hidden.replace('\n-----END', '\na: b\n-----END') + shown],
  ['a form feed', hidden.replace('\n-----END', '\f\n-----END') + shown],
  ['a request before it on an END line', `\n-----END ${shown}${hidden}`],
  ['a damaged value after its extensions', csrFor(['hidden.example'], { moreValues: Buffer.of(0x04, 0x7f) })],
])('refuses one that Go would read differently: %s', (_, pem) => expect(() => parse(pem)).toThrow(CsrError));

test('reads the first of two', () => expect(parse(shown + hidden).altNames?.dns).toEqual(['shown.example']));

const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255), fc.constantFrom(0, 1, 2)), { minLength: 1, maxLength: 4 });

function damaged(bytes: Buffer, edits: [number, number, number][]): Buffer {
  const result = [...bytes];
  for (const [at, byte, how] of edits) result.splice(at % result.length, Number(how < 2), ...(how > 0 ? [byte] : []));
  return Buffer.from(result);
}

test('a damaged one is refused with a CsrError, or still says the same', FUZZ, () => {
  const whole = signCsr({ extensions: [{ id: EXTENSIONS.altNames, value: sequence(der(0x82, 'a.example')) }] });
  fuzz(
    fc.property(damage, (edits) => {
      try {
        expect(parse(pemOf(damaged(whole, edits))).altNames?.dns).toEqual(['a.example']);
      } catch (error) {
        if (!(error instanceof CsrError)) throw error;
      }
    }),
  );
});

test('one that is signed over damaged names is refused, or gives a certificate with exactly those names', FUZZ, () => {
  const key = keyOf('P-256').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  const parts = {
    subject: sequence(der(0x31, sequence(oid('2.5.4.3'), der(0x0c, 'web')))),
    altNames: sequence(
      der(0x82, 'a.example'),
      der(0x87, [10, 0, 0, 1]),
      der(0xa0, oid('1.2.3'), der(0xa0, der(0x0c, 'x'))),
    ),
    nameConstraints: sequence(der(0xa0, sequence(der(0x82, 'example')))),
  };
  let signed = 0;
  fuzz(
    fc.property(fc.constantFrom(...Object.keys(parts)), damage, (part, edits) => {
      const { subject, ...extensions } = { ...parts, [part]: damaged(parts[part], edits.slice(0, 2)) };
      const csr = signCsr({
        subject,
        extensions: Object.entries(extensions).map(([name, value]) => ({ id: EXTENSIONS[name], value })),
      });
      const { value: spec } = specWith(pemOf(csr));
      if (
        !spec ||
        spec.csr.badSubject ||
        spec.csr.nameConstraints?.permitted.others ||
        spec.csr.nameConstraints?.excluded.others
      )
        return;
      const profile = profileAskedBy(spec);
      const { pem } = signPublicKey(profile, { notBefore: 0, notAfter: 1000 }, spec.csr.publicKey.der, key);
      const bytes = Buffer.from(pem.replace(/-----.*-----/g, ''), 'base64');
      expect([bytes.includes(spec.csr.subject.der), bytes.includes(profile.encoded?.altNames ?? '')]).toEqual([
        true,
        true,
      ]);
      signed++;
    }),
    600,
  );
  expect(signed).toBeGreaterThan(20);
});
