// `check -f`. The program runs with no kubeconfig, so a look at any cluster would fail.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  ALLOW_INJECTION,
  apiService,
  caSecret,
  certificate,
  configMap,
  crd,
  fromCertificate,
  fromSecret,
  INJECT_APISERVER_CA,
  INJECT_FROM_SECRET,
  makeCa,
  Program,
  ref,
  ROOT,
  runOk,
  secret,
  TARGET_KINDS,
  tempDir,
  toolOrSkip,
  validatingWebhook,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { findingsOf, verdictsOf } from './verdicts.ts';

const ca = await makeCa();
const run = (input: string | Buffer, ...args: string[]) => new Program(['check', '-f', '-', ...args], { input }).exited;
const yaml = (objects: KubeObject[]) => objects.map((object) => stringify(object)).join('---\n');
const check = async (objects: KubeObject[], ...args: string[]) =>
  findingsOf(await run(yaml(objects), '-ojson', ...args));
const verdicts = async (...objects: KubeObject[]) => verdictsOf(await check(objects));
const elsewhere = { [INJECT_FROM_SECRET]: 'shop/tls' };
const HOST = 'absent.default.svc';

const PLACEHOLDER = `# Source: chart/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  namespace: ignored
  annotations:
    cert-manager.io/inject-ca-from: shop/tls
webhooks:
  - name: a.example.com
    clientConfig:
      service: { namespace: shop, name: webhook }
      caBundle: Cg==
`;

test('names the file and the line of each finding, through a directory', async () => {
  const cwd = tempDir();
  mkdirSync(join(cwd, 'out/templates'), { recursive: true });
  writeFileSync(join(cwd, 'out/templates/webhook.yml'), `---\n---\n${PLACEHOLDER}`);
  writeFileSync(join(cwd, 'out/values.yaml'), 'replicas: 2\n');
  writeFileSync(join(cwd, 'out/NOTES.txt'), '{{ broken');
  const { code, stdout } = await new Program(['check', '-f', 'out'], { cwd }).exited;
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^out\/templates\/webhook.yml:15: error {2}Placeholder {2}ValidatingWebhookConfiguration\/shop\n/,
  );
});

test('reads what people pipe in', async () => {
  const object = validatingWebhook({ name: 'shop', annotations: elsewhere, caBundle: '\n' });
  const json = (value: unknown) => JSON.stringify(value, null, '\t');
  const other = { apiVersion: 'example.com/v1', kind: 'ValidatingWebhookConfiguration', metadata: 7 };
  const forms = {
    'a BOM and CRLF': `\ufeff${PLACEHOLDER.replaceAll('\n', '\r\n')}`,
    'UTF-16': Buffer.from(`\ufeff${PLACEHOLDER}`, 'utf16le'),
    'empty, plain and unknown documents': `---\n# nothing\n---\ntext\n---\n${yaml([other])}---\n${PLACEHOLDER}...\n`,
    'a repeated key': PLACEHOLDER.replace('  name: shop', '  name: first\n  name: shop'),
    'a List in a List': stringify({ kind: 'List', items: [null, { kind: 'List', items: [other, object] }] }),
    'a List that holds itself': `&all\nkind: List\nitems: [*all, ${JSON.stringify(object)}]`,
    'JSON objects in a row': `${json(other)}\n${json(object)}\n`,
    'a JSON array': json([other, object]),
  };
  for (const [form, input] of Object.entries(forms)) {
    const [{ message, ...finding }, ...more] = findingsOf(await run(input, '-ojson'));
    const line = Number(/^stdin:(\d+): /.exec(message)?.[1]);
    expect([finding, ...more], form).toMatchObject([{ code: 'Placeholder', name: 'shop' }]);
    expect(input.toString(form === 'UTF-16' ? 'utf16le' : 'utf8').split('\n')[line - 1], form).toContain('caBundle');
  }
});

test('Placeholder is for any bundle on an annotated target, and a source that is elsewhere is no error', async () => {
  const all = (options: object) =>
    Object.values(TARGET_KINDS).map((build) => build({ annotations: elsewhere, ...options }));
  for (const caBundle of ['\n', '', ca.cert])
    expect(await verdicts(...all({ caBundle }))).toEqual(Array(4).fill('error Placeholder'));
  const annotations = { 'cainjector/sources': 'apiserver, file:corp, certificate:a/b, configmap:a/b' };
  expect(await verdicts(...all({}), ...all({ annotations }), crd({ annotations: elsewhere }))).toEqual([]);
});

test('NoBundle is a warning, unless an annotation was attempted', async () => {
  expect(await verdicts(validatingWebhook(), validatingWebhook({ caBundle: '\n' }))).toEqual(
    Array(2).fill('warning NoBundle'),
  );
  expect(await verdicts(validatingWebhook({ annotations: { 'certmanager.k8s.io/inject-ca-from': 'a/b' } }))).toEqual([
    'error NoBundle',
  ]);
  const insecure = apiService();
  insecure.spec.insecureSkipTLSVerify = true;
  const byUrl = validatingWebhook({ clientConfig: { url: 'https://127.0.0.1:9/' } });
  expect(await verdicts(insecure, byUrl, validatingWebhook({ caBundle: ca.cert }))).toEqual([]);
  insecure.metadata.annotations = elsewhere;
  expect(await verdicts(insecure)).toEqual(['error NotInjectable']);
});

test('finds templates that were not filled in, and values that lack their quotes', async () => {
  const source = secret({ 'ca.crt': ca.cert }, { annotations: { [ALLOW_INJECTION]: true } });
  const annotated = [
    { [INJECT_FROM_SECRET]: '$(NAMESPACE)/$(NAME)' },
    { [INJECT_APISERVER_CA]: true },
    fromSecret(source),
  ];
  expect(await check([source, ...annotated.map((annotations) => validatingWebhook({ annotations }))])).toMatchObject([
    { code: 'InvalidAnnotation', message: expect.stringContaining('not filled in') },
    { code: 'InvalidAnnotation', message: expect.stringContaining('not quoted') },
    { code: 'SourceNotAllowed', message: expect.stringContaining('not quoted') },
  ]);
});

test('judges a source that is among the files, also as stringData and with no namespace', async () => {
  const withSource = (stringData: object) => {
    const source = { ...caSecret(''), data: undefined, stringData };
    const target = validatingWebhook({ annotations: fromSecret(source) });
    delete source.metadata.namespace;
    return verdicts(target, source);
  };
  const tls = async (issuer = ca, hosts = [HOST]) => ({
    'ca.crt': ca.cert,
    'tls.crt': (await issuer.issue({ hosts })).cert,
  });
  expect(await withSource(await tls())).toEqual([]);
  expect(await withSource(await tls(await makeCa()))).toEqual(['error UnknownAuthority']);
  expect(await withSource(await tls(ca, ['other']))).toEqual(['error NameMismatch']);
  expect(await withSource({ 'tls.crt': ca.cert })).toEqual(['error SourceEmpty']);
  expect(await withSource({ 'ca.crt': '' }), 'a stub for an operator to fill').toEqual(['warning SourceEmpty']);
});

test("holds a Certificate's names against the Service's, and notices a Secret named in its place", async () => {
  const withSpec = (spec: object, ...more: KubeObject[]) => {
    const source = certificate();
    return verdicts(
      validatingWebhook({ annotations: fromCertificate(source) }),
      { ...source, spec: { ...source.spec, ...spec } },
      ...more,
    );
  };
  expect(await withSpec({ dnsNames: [HOST] })).toEqual([]);
  expect(await withSpec({ dnsNames: [`${HOST}.cluster.local`] })).toEqual(['error NameMismatch']);
  expect(await withSpec({ isCA: true })).toEqual([]);
  expect(await withSpec({}, { ...certificate(), spec: { dnsNames: [HOST] } })).toEqual([]);
  const holder = caSecret(ca.cert);
  expect(await verdicts(holder, validatingWebhook({ annotations: fromCertificate(holder) }))).toEqual([
    'warning SourceNotFound',
  ]);
});

test('judges a Service that is among the files', async () => {
  const withPort = (port: object) =>
    verdicts(validatingWebhook({ annotations: elsewhere }), {
      ...ref('Service', 'absent', 'default'),
      spec: { ports: [port] },
    });
  expect(await withPort({ name: 'https', port: 443 })).toEqual([]);
  expect(await withPort({ name: 'http', port: 443 })).toEqual(['warning PlaintextPort']);
  expect(await withPort({ port: 9443, targetPort: 443 })).toEqual(['error PortMissing']);
  const beside = (name: string) => verdicts(validatingWebhook({ annotations: elsewhere }), ref('Service', name));
  expect(await beside('Absent.')).toEqual(['warning ServiceMissing']);
  expect(await beside('metrics')).toEqual([]);
});

test("takes the controller's flags for further kinds, and a KIND/NAME", async () => {
  const metadata = { name: 'a', annotations: elsewhere };
  const objects = [
    { apiVersion: 'example.com/v1', kind: 'Policy', metadata, spec: { ca: '' } },
    configMap({ 'ca.crt': '' }, metadata),
  ];
  const flags = ['--enable-configmaps-injectable', '--extra-target=example.com/v1/policies=spec.ca'];
  expect(await check(objects)).toEqual([]);
  expect(await check(objects, ...flags)).toMatchObject([{ kind: 'Policy' }, { kind: 'ConfigMap', name: 'default/a' }]);
  expect(await check(objects, ...flags, 'policy/a')).toMatchObject([{ kind: 'Policy', code: 'Placeholder' }]);
});

test('input that cannot be used exits 2 with the place and the cause, and never shows a key', async () => {
  const key = ca.key.split('\n')[1];
  const laughs = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`).join('\n');
  const inputs: [string | Buffer, string][] = [
    [`kind: Secret\nstringData:\n  tls.key: ${key}: "\n`, 'stdin: line 3 is not valid YAML'],
    [`a: 1\n---\ntls.key: *${key.replace(/\W/g, '')}\n`, 'line 3 is not valid YAML (an alias'],
    [`l0: &l0 [a]\n${laughs}`, 'aliases that expand without bound'],
    ['['.repeat(20_000), 'stdin: '],
    [Buffer.alloc(17 * 2 ** 20, '#'), 'larger than 16 MiB'],
    ['# helm failed, and printed nothing\n', 'no Kubernetes object'],
  ];
  for (const [input, text] of inputs) {
    const { code, stdout, stderr } = await run(input);
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(text) });
    expect(stderr).toMatch(/^cainjector: [^\n]{1,160}\n$/);
    expect(stderr).not.toContain(key.replace(/\W/g, '').slice(-20));
  }
  for (const file of ['absent.yaml', '']) expect((await new Program(['check', '-f', file]).exited).code).toBe(2);
});

test('the samples and the rendered chart pass', async (context) => {
  const chart = await runOk(await toolOrSkip('helm', context), ['template', `${ROOT}charts/cainjector`]);
  expect(
    findingsOf(await run(chart, '-f', `${ROOT}config/samples`, '--enable-configmaps-injectable', '-ojson')),
  ).toEqual([]);
});

test('--strict, --ignore and --complete decide the exit code, and a flag for a cluster is refused', async () => {
  const exit = async (object: KubeObject, ...args: string[]) => (await run(yaml([object]), ...args)).code;
  const warned = validatingWebhook();
  expect(await exit(warned, '--strict')).toBe(1);
  expect(await exit(warned, '--strict', '--ignore=Placeholder,NoBundle')).toBe(0);
  expect(await exit(validatingWebhook({ annotations: elsewhere }), '--complete')).toBe(1);
  expect(await exit(warned, '--probe')).toBe(2);
  expect(await run(yaml([warned]), '--ignore=NoBundel')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean NoBundle?'),
  });
});
