import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { painter, renderData, renderTable } from '../../../src/cli/output/terminal.ts';
import { misnamedAnnotation } from '../../../src/diagnose/misnamed.ts';
import { isPlaintext } from '../../../src/diagnose/checks/plaintext-port.ts';

test.for([
  [{ name: 'http' }, true],
  [{ name: 'HTTP2-webhook' }, true],
  [{ name: 'grpc' }, true],
  [{ name: 'grpc-web-admin' }, true],
  [{ name: 'https-webhook' }, false],
  [{ name: 'tls' }, false],
  [{ name: 'tcp-http' }, false],
  [{ name: 'httpx' }, false],
  [{ name: '' }, false],
  [{ name: 'http', protocol: 'UDP' }, false],
  [{ name: 'http', appProtocol: 'https' }, false],
  [{ name: 'http', appProtocol: 'kubernetes.io/wss' }, false],
  [{ name: 'http', appProtocol: 'example.com/own' }, false],
  [{ name: 'https', appProtocol: 'HTTP' }, true],
  [{ name: 'https', appProtocol: 'kubernetes.io/h2c' }, true],
  [{ name: 'https', appProtocol: 'kubernetes.io/ws' }, true],
] as const)('the port %j is plaintext: %s', ([port, expected]) => {
  expect(isPlaintext({ port: 443, protocol: 'TCP', targetPort: 443, ...port })).toBe(expected);
});

test.for([
  ['cert-manager.io/inject-ca-from-secrets', 'cert-manager.io/inject-ca-from-secret'],
  ['certmanager.io/inject-ca-from', 'cert-manager.io/inject-ca-from'],
  ['cert-manager.io/Inject_CA_From', 'cert-manager.io/inject-ca-from'],
  ['inject-apiserver-ca', 'cert-manager.io/inject-apiserver-ca'],
  ['cainjector.io/sources', 'cainjector/sources'],
  ['cainjector/source', 'cainjector/sources'],
  ['cert-manager.io/inject-apiserver-ca', undefined],
  ['cainjector/retired', undefined],
  ['service.beta.openshift.io/inject-cabundle', undefined],
  ['sidecar.istio.io/inject', undefined],
  ['example.com/sources', undefined],
])('the annotation %s was meant as %s', ([key, meant]) => {
  const found = misnamedAnnotation({ name: 'a', annotations: { [key!]: 'false' } });
  expect(found?.message.match(/Rename it to (.*)\.$/)?.[1]).toBe(meant);
});

test('colour is for a terminal without NO_COLOR, and does not move the columns', () => {
  const rows = [
    [{ text: 'Ready', style: 'green' }, { text: 'a' }],
    [{ text: '\u001bNot' }, { text: 'b' }],
  ];
  const table = (isTTY: boolean, env = {}) => renderTable(rows, painter({ stdout: { isTTY }, env }));
  const plain = 'Ready       a\n\\u001bNot   b\n';
  expect([table(false), table(true, { NO_COLOR: '1' }), table(true, { TERM: 'dumb' })]).toEqual([plain, plain, plain]);
  expect(table(true)).toContain('\u001b[32mReady');
  expect(stripVTControlCharacters(table(true))).toBe(plain);
});

test('any text reads back unchanged from JSON and YAML, which hold no control character', async () => {
  const unit = fc.constantFrom(...'a :#"\\\n\r\t\0\u001b\u007f\u0085\u009b\u2028\u202eé');
  const property = fc.asyncProperty(fc.string({ unit, maxLength: 120, size: 'max' }), async (message) => {
    for (const format of ['json', 'yaml'] as const) {
      const text = await renderData({ items: [{ message }] }, format);
      expect(text).toMatch(/^[ -~é\n]+$/);
      expect((format === 'json' ? JSON.parse : parse)(text)).toEqual({ items: [{ message }] });
    }
  });
  await fc.assert(property, { seed: 7 });
});
