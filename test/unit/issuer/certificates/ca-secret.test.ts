// A CA that a user has put into a Secret, in the forms that tools and editors leave.
import { expect, test } from 'vitest';
import { makeCa } from '../../../../harness/certificates.ts';
import { holdsCaKey } from '../../../../src/issuer/lifecycle/claim.ts';
import { readCa } from '../../../../src/issuer/signers/ca-secret.ts';

const root = await makeCa({ name: 'root' });
const middle = await makeCa({ name: 'middle', issuer: root });
const holding = (cert: string | Buffer, ca = '') => ({
  annotations: {},
  files: { 'tls.crt': Buffer.from(cert), 'tls.key': Buffer.from(middle.key), 'ca.crt': Buffer.from(ca) },
});

test.each([
  ['byte order marks', holding(`\ufeff${middle.cert}`, `\ufeff${root.cert}`)],
  ['no line end between two files', holding(middle.cert.trim() + root.cert)],
  ['DER', holding(middle.x509.raw, root.cert)],
  ['base64 twice', holding(btoa(`${middle.cert}\n${root.cert}`))],
])('a CA with %s signs under its root, and its key counts as a CA key', (_, contents) => {
  const { chain } = readCa('a/b', contents, [], Date.now());
  expect([chain.leaf.subject, chain.root.subject]).toEqual(['CN=middle', 'CN=root']);
  expect(holdsCaKey(contents)).toBe(true);
});

test('a tls.crt that cannot be read is refused with the cause', () => {
  const trusted = holding(middle.cert.replaceAll('CERTIFICATE', 'TRUSTED CERTIFICATE'));
  expect(() => readCa('a/b', trusted, [], Date.now())).toThrow('Convert it with "openssl x509"');
  expect(() => readCa('a/b', holding(middle.key), [], Date.now())).toThrow('a private key and no certificate');
});
