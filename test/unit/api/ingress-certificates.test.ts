import { expect, test } from 'vitest';
import { readIngress } from '../../../src/api/ingress.ts';
import { certificatesFor, mistakesOf } from '../../../src/api/ingress-certificates.ts';

const SETTINGS = {
  defaultIssuer: { name: '', kind: 'Issuer', group: 'cert-manager.io' },
  autoAnnotations: [],
  extraAnnotations: [],
  extraProtocols: [],
};
const ENTRY = { hosts: ['a.example'], secretName: 'a' };

function read(given: Record<string, string>, tls: object[] = [ENTRY]) {
  const entries = Object.entries({ issuer: 'ca', ...given }).map(([key, value]) => [`cert-manager.io/${key}`, value]);
  const metadata = { namespace: 'shop', name: 'web', annotations: Object.fromEntries(entries) };
  return readIngress('Ingress', { metadata, spec: { tls } }, SETTINGS);
}

test.each([
  ['issuer', ''],
  ['cluster-issuer', 'also'],
  ['issuer-kind', 'Isuer'],
  ['common-name', 'x'.repeat(65)],
  ['alt-names', 'a.example,,b.example'],
  ['alt-names', 'bücher.example'],
  ['ip-sans', '192.0.2.1, 192.0.2.2'],
  ['email-sans', 'nobody'],
  ['subject-organizations', ''],
  ['subject-organizationalunits', 'a "b"'],
  ['subject-countries', '"CH'],
  ['subject-localities', 'a\nb'],
  ['duration', '90d'],
  ['duration', '-1h'],
  ['duration', '59m'],
  ['renew-before', '2160h'],
  ['renew-before-percentage', '100'],
  ['renew-before-percentage', '33%'],
  ['usages', 'serverAuth'],
  ['usages', ''],
  ['revision-history-limit', '0'],
  ['private-key-algorithm', 'rsa'],
  ['private-key-algorithm', ''],
  ['private-key-encoding', 'PEM'],
  ['private-key-size', '256'],
  ['private-key-rotation-policy', 'Sometimes'],
  ['secret-template', 'labels: {}'],
  ['secret-template', '{"label": {}}'],
  ['secret-template', '{"labels": {"a": 1}}'],
  ['secret-template', '{"annotations": {"cert-manager.io/x": "y"}}'],
])('the problem names the annotation %s: %j', (key, value) => {
  expect(certificatesFor(read({ [key]: value }), SETTINGS).problem?.message).toContain(`cert-manager.io/${key}`);
});

test.each([
  ['a,b\r\n', ['a', 'b']],
  [',a,', ['', 'a', '']],
  ['"a\nb",""""', ['a\nb', '"']],
])("a subject is read as Go's CSV: %j", (text, organizations) => {
  const { value } = certificatesFor(read({ 'subject-organizations': text }), SETTINGS);
  expect(value?.[0].spec).toMatchObject({ subject: { organizations } });
});

test('an external issuer may have any kind', () => {
  const { value } = certificatesFor(read({ 'issuer-kind': 'Vault', 'issuer-group': 'example.com' }), SETTINGS);
  expect(value?.[0].spec).toMatchObject({ issuerRef: { name: 'ca', kind: 'Vault', group: 'example.com' } });
});

test('mistakes in spec.tls are named', () => {
  const many = Array.from({ length: 257 }, (_, index) => ({ ...ENTRY, secretName: `a${index}` }));
  expect(certificatesFor(read({}, many), SETTINGS).problem?.message).toContain('the limit is 256');
  expect(certificatesFor(read({}, [ENTRY, ENTRY]), SETTINGS).problem?.message).toContain('Two entries');
  expect(mistakesOf(read({}, []))).toEqual([expect.stringContaining('no spec.tls')]);
  expect(mistakesOf(read({ 'alt-names': 'a, b' }))).toEqual([expect.stringContaining('has a space')]);
});

test('an annotation that would be silently of no use is named', () => {
  expect(mistakesOf(read({ renewbefore: '24h' }))).toEqual([
    expect.stringContaining('to cert-manager.io/renew-before.'),
  ]);
  expect(mistakesOf(read({ 'issuer-group': 'cert-manager.io/v1' }))).toEqual([expect.stringContaining('no API group')]);
  expect(mistakesOf(read({ 'issuer-group': 'example.com', 'issuer-name': 'a', 'renew-before': '24h' }))).toEqual([]);
});
