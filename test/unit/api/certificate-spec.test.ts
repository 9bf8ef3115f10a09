import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCertificateSpec } from '../../../src/api/certificate-spec.ts';
import { readIssuerSpec } from '../../../src/issuer/signers/types.ts';

const BASE = { secretName: 'tls', issuerRef: { name: 'self' }, dnsNames: ['a'] };
const pkcs12 = (fields: object) => ({ keystores: { pkcs12: { create: true, ...fields } } });
const constrained = (permitted: object) => ({ isCA: true, nameConstraints: { permitted } });
const WINDOW = { cron: '0 2 * * *', windowDuration: '1h' };
const window = (fields: object) => ({ renewal: { policy: 'RenewBefore', windows: [{ ...WINDOW, ...fields }] } });

test.each([
  [{ secretName: 'A/b' }, 'spec.secretName'],
  [{ issuerRef: {} }, 'spec.issuerRef.name is missing'],
  [{ issuerRef: { name: 'a', kind: 'issuer' } }, 'one of Issuer, ClusterIssuer'],
  [{ issuerRef: { name: 'a', group: 'cert-manager.io/v1' } }, 'with no version'],
  [{ dnsNames: [] }, 'has no name'],
  [{ dnsNames: ['bücher.example'] }, 'Punycode'],
  [{ dnsNames: [null] }, 'spec.dnsNames[0]'],
  [{ commonName: 'ü'.repeat(33) }, 'longer than 64 bytes'],
  [{ commonName: '\ud800' }, 'spec.commonName'],
  [{ ipAddresses: ['10.0.0.256'] }, 'spec.ipAddresses[0]'],
  [{ uris: ['https://a..b/'] }, 'spec.uris[0]'],
  [{ emailAddresses: ['A <a@example.com>'] }, 'spec.emailAddresses[0]'],
  [{ duration: '59m' }, 'at least 1h'],
  [{ duration: '90d' }, '2160h'],
  [{ duration: 3600 }, 'must be a string'],
  [{ renewBefore: '4m' }, 'at least 5m'],
  [{ renewBefore: '2160h' }, 'shorter than spec.duration'],
  [{ renewBefore: '1h', renewBeforePercentage: 5 }, 'both set'],
  [{ renewBeforePercentage: 100 }, 'from 1 to 99'],
  [{ privateKey: { size: 1024 } }, '2048 to 8192'],
  [{ privateKey: { size: 2049 } }, 'multiple of 8'],
  [{ privateKey: { algorithm: 'ECDSA', size: 2048 } }, '256, 384 or 521'],
  [{ privateKey: { algorithm: 'rsa' } }, 'one of RSA, ECDSA, Ed25519'],
  [{ signatureAlgorithm: 'ECDSAWithSHA256' }, 'SHA256WithRSA'],
  [{ isCA: 'true' }, 'without quotes'],
  [{ usages: ['constructor'] }, 'spec.usages[0]'],
  [{ secretTemplate: { labels: { a: 'b c' } } }, 'not a valid label'],
  [{ secretTemplate: { annotations: { 'cert-manager.io/certificate-name': 'a' } } }, "the controller's to write"],
  [{ secretTemplate: { annotations: { 'cainjector/owner': 'a' } } }, "the controller's to write"],
  [{ additionalOutputFormats: [{ type: 'PEM' }] }, 'DER, CombinedPEM'],
  [pkcs12({}), 'either password or passwordSecretRef'],
  [pkcs12({ passwordSecretRef: { name: 'a' } }), 'passwordSecretRef.key is missing'],
  [pkcs12({ passwordSecretRef: { name: 'tls', key: 'truststore.p12' } }), 'which is rewritten'],
  [pkcs12({ password: 'a'.repeat(1025) }), 'longer than 1024 bytes'],
  [{ keystores: { jks: { create: true } } }, 'spec.keystores.jks needs either password'],
  [{ keystores: { jks: { create: true, password: 'p', alias: 'a'.repeat(1025) } } }, 'spec.keystores.jks.alias'],
  [{ literalSubject: 'CN=a', commonName: 'a' }, 'spec.literalSubject and spec.commonName'],
  [{ literalSubject: 'CN=a', subject: { countries: ['NL'] } }, 'spec.literalSubject and spec.subject'],
  [{ literalSubject: 'O=Shop, Inc.' }, 'put a backslash before ","'],
  [{ literalSubject: 'CN=a,' }, 'not TYPE=VALUE'],
  [{ literalSubject: 'cn=a' }, 'Use one of CN, O'],
  [{ literalSubject: 'emailAddress=a@b' }, '1.2.840.113549.1.9.1'],
  [{ literalSubject: '3.1=a' }, 'no type of attribute'],
  [{ literalSubject: 'CN=a\\b' }, 'escapes nothing'],
  [{ literalSubject: 'CN=\\ff' }, 'not UTF-8'],
  [{ literalSubject: 'CN=#1' }, 'hexadecimal'],
  [{ literalSubject: 'CN=#0c05' }, 'hexadecimal'],
  [{ literalSubject: `CN=${'a'.repeat(65)}` }, 'CN of spec.literalSubject is longer'],
  [{ literalSubject: 'O=a', dnsNames: [] }, 'a CN in literalSubject'],
  [{ otherNames: [{ oid: 'upn', utf8Value: 'a' }] }, 'spec.otherNames[0].oid'],
  [{ otherNames: [{ oid: '1.2.3' }] }, 'spec.otherNames[0].utf8Value is missing'],
  [{ ...constrained({ dnsDomains: ['a'] }), isCA: false }, 'only for a CA'],
  [{ isCA: true, nameConstraints: { critical: true } }, 'neither permitted nor excluded'],
  [constrained({ dnsDomains: ['a.'] }), 'permitted.dnsDomains[0]'],
  [constrained({ ipRanges: ['10.0.0.0'] }), 'permitted.ipRanges[0]'],
  [constrained({ ipRanges: ['10.0.0.0/33'] }), 'permitted.ipRanges[0]'],
  [constrained({ emailAddresses: ['@a'] }), 'permitted.emailAddresses[0]'],
  [constrained({ uriDomains: ['10.0.0.1'] }), 'permitted.uriDomains[0]'],
  [{ renewal: { windows: [WINDOW] } }, 'spec.renewal.policy is missing'],
  [{ renewal: { policy: 'Disabled', windows: [WINDOW] } }, 'the policy is Disabled'],
  [window({ cron: '0 0 2 * * *' }), 'windows[0].cron needs five fields'],
  [window({ cron: '0 2 * * 7' }), 'day of the week, which goes from 0 to 6'],
  [window({ cron: '*/0 2 * * *' }), 'for the minute'],
  [window({ timezone: 'Europe/Atlantis' }), 'windows[0].timezone'],
  [window({ timezone: '+01:00' }), 'windows[0].timezone'],
  [window({ windowDuration: '0s' }), 'windows[0].windowDuration'],
  [window({ windowDuration: null }), 'windows[0].windowDuration is missing'],
])('%j is invalid', (fields, message) => {
  expect(readCertificateSpec({ ...BASE, ...fields }).problem).toEqual({
    reason: 'InvalidSpec',
    message: expect.stringContaining(message),
  });
});

test.each([
  [{ dnsName: ['a'] }, 'the nearest field is dnsNames'],
  [{ keyUsages: ['server auth'] }, 'spec.keyUsages '],
  [{ organization: ['a'] }, 'spec.organization '],
  [{ subject: { organization: ['a'] } }, 'spec.subject.organization '],
  [{ issuerRef: { name: 'self', namespace: 'a' } }, 'spec.issuerRef.namespace '],
])('%j, which cert-manager does not have either, is ignored with a warning', (fields, message) => {
  expect(readCertificateSpec({ ...BASE, ...fields })).toEqual({
    value: readCertificateSpec(BASE).value,
    warnings: [{ reason: 'UnknownField', message: expect.stringContaining(message) }],
  });
});

test('what a template leaves of an unset option counts as absent', () => {
  const empty = {
    literalSubject: '',
    otherNames: [],
    duration: null,
    usages: [],
    privateKey: { size: 0 },
    secretTemplate: { labels: { team: null } },
    keystores: { jks: { create: false } },
  };
  expect(readCertificateSpec({ ...BASE, ...empty })).toEqual(readCertificateSpec(BASE));
});

test.each([
  [{}, 'InvalidSpec'],
  [{ selfSigned: null }, 'InvalidSpec'],
  [{ selfSigned: {}, ca: { secretName: 'a' } }, 'InvalidSpec'],
  [{ vault: {} }, 'Unsupported'],
  [{ venafi: {} }, 'Unsupported'],
  [{ selfSigned: { crlDistributionPoints: 'a' } }, 'InvalidSpec'],
  [{ ca: { secretName: 'a', ocspServers: ['http://bücher.example'] } }, 'InvalidSpec'],
])('the issuer %j is %s', (spec, reason) => expect(readIssuerSpec(spec).problem?.reason).toBe(reason));

test('any JSON in any field gives a spec or a short message of one line', () => {
  const fields = fc.constantFrom(
    'subject',
    'dnsNames',
    'uris',
    'duration',
    'privateKey',
    'usages',
    'secretTemplate',
    'keystores',
    'literalSubject',
    'otherNames',
    'nameConstraints',
    'renewal',
    'issuerRef',
    'additionalOutputFormats',
  );
  fc.assert(
    fc.property(
      fc.oneof(fields, fc.string({ unit: 'binary' })),
      fc.jsonValue({ stringUnit: 'binary' }),
      (field, value) => {
        const { value: spec, problem } = readCertificateSpec({ ...BASE, [field]: value });
        if (!spec) expect(problem.message).toMatch(/^\P{Cc}{10,1500}$/u);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});
