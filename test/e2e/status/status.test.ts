import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  apiService,
  caSecret,
  certificate as certificateObject,
  certificateCrd,
  certificateSecret,
  configMap,
  conversionCrd,
  eventuallyPasses,
  fromSecret,
  INJECT_FROM_SECRET,
  installCrd,
  makeCa,
  mutatingWebhook,
  nameOf,
  namespace,
  ref,
  ROOT,
  rule,
  runOk,
  tempDir,
  toolOrSkip,
  uniqueName,
  useCluster,
  validatingWebhook,
  type KubeObject,
  type TestCertificate,
} from '../../../harness/vitest.ts';

const cluster = useCluster();
const WEBHOOKS = ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'];
const listWebhooks = rule('admissionregistration.k8s.io', WEBHOOKS, ['list']);
let ca: TestCertificate;
let source: KubeObject;

beforeAll(async () => {
  ca = await makeCa({ name: 'shop CA', notAfter: 100.5 * 86_400 });
  source = await cluster.api.create(caSecret(ca.cert));
});

/** Labels of a test's own, and `status` limited to them. */
function group() {
  const labels = { test: uniqueName() };
  const args = (...more: string[]) => ['status', '-l', `test=${labels.test}`, ...more];
  const status = (...more: string[]) => cluster.run(args(...more));
  const items = async (...more: string[]) => JSON.parse((await status('-o', 'json', ...more)).stdout).items;
  const ready = { labels, annotations: fromSecret(source), caBundle: ca.cert };
  return { labels, args, status, items, ready };
}

test('lists each annotated target with its source, state, reason and expiry, in aligned columns', async () => {
  const { labels, status, ready } = group();
  await cluster.api.create(validatingWebhook({ ...ready, name: 'table-ready' }));
  await cluster.api.create(mutatingWebhook({ ...ready, name: 'table-lags', caBundle: undefined }));
  await cluster.api.create(conversionCrd({ labels, name: 'table', annotations: { [INJECT_FROM_SECRET]: 'a/b' } }));
  await cluster.api.create(validatingWebhook({ labels }));
  const from = `secret:${nameOf(source)}`;
  expect(await status()).toMatchObject({
    code: 0,
    stderr: '',
    stdout: [
      'KIND                NAME                        SOURCE                         STATE      REASON           CA-EXPIRES',
      'CRD                 widgets.table.example.com   secret:a/b                     NotReady   SourceNotFound   -',
      `MutatingWebhook     table-lags                  ${from}   NotReady   Pending          100d`,
      `ValidatingWebhook   table-ready                 ${from}   Ready      -                100d\n`,
    ].join('\n'),
  });
  const wide = await status('--not-ready', '-owide', '--no-headers');
  expect(wide.stdout).toMatch(/^CustomResourceDefinition .* Secret a\/b does not exist.*\nMutating.* CN=shop CA .*\n$/);
});

test('JSON and YAML hold the same items, in the documented shape', async () => {
  const { status, items, ready } = group();
  const target = await cluster.api.create(validatingWebhook(ready));
  const certificate = {
    subject: 'CN=shop CA',
    notAfter: ca.notAfter.toISOString().replace('.000', ''),
    sha256: ca.x509.fingerprint256.replaceAll(':', '').toLowerCase(),
  };
  const item = { kind: target.kind, namespace: '', name: target.metadata.name, sources: [`secret:${nameOf(source)}`] };
  const expected = [
    {
      ...item,
      ready: true,
      reason: '',
      message: '',
      certificates: [certificate],
      trusted: [{ ...certificate, leftover: false }],
    },
  ];
  expect(await items()).toEqual(expected);
  expect(parse((await status('-o', 'yaml')).stdout)).toEqual({ items: expected });
  expect(await items('--not-ready')).toEqual([]);
});

test('selects by kind and name as kubectl spells them, and sorts', async () => {
  const { items, status, ready } = group();
  const sooner = await cluster.api.create(caSecret((await makeCa({ notAfter: 3600 })).cert));
  await cluster.api.create(validatingWebhook({ ...ready, name: 'sort-a' }));
  await cluster.api.create(mutatingWebhook({ ...ready, name: 'sort-b' }));
  await cluster.api.create(validatingWebhook({ ...ready, name: 'sort-c', annotations: fromSecret(sooner) }));
  const names = async (...args: string[]) => (await items(...args)).map(({ name }: KubeObject) => name.at(-1)).join('');
  expect(await names('-A')).toBe('bac');
  expect(await names('webhooks', '--sort-by=name')).toBe('abc');
  expect(await names('vwc,mwc', '--sort-by', 'expiry')).toBe('cba');
  expect(await names('ValidatingWebhookConfiguration/sort-c')).toBe('c');
  expect(await names('mutatingwebhookconfigurations.admissionregistration.k8s.io', 'sort-b')).toBe('b');
  expect(await status('vwc/sort-b')).toMatchObject({ code: 1, stderr: expect.stringContaining('"sort-b"') });
  expect(await status('validatng')).toMatchObject({ code: 2, stderr: expect.stringContaining('mean validating?') });
  expect(await status('cm')).toMatchObject({ code: 2, stderr: expect.stringContaining('--enable-configmaps') });
});

test("takes the controller's flags and config file, but not the kubeconfig that the file names", async () => {
  const { items, ready } = group();
  await cluster.api.create(validatingWebhook({ ...ready, caBundle: (await makeCa()).cert + ca.cert }));
  const config = join(tempDir(), 'config.yaml');
  const header = 'apiVersion: cainjector.config.cert-manager.io/v1alpha1\nkind: CAInjectorConfiguration';
  writeFileSync(config, `${header}\nkubeConfig: /absent\nrotation: replace\nleaderElectionConfig: {enabled: true}\n`);
  expect(await items()).toMatchObject([{ ready: true }]);
  expect(await items('--config', config)).toMatchObject([{ reason: 'Pending' }]);
  expect(await items('--config', config, '--rotation=merge')).toMatchObject([{ ready: true }]);
  expect(await items('-n', 'kube-system')).toEqual([]);
});

test("accepts the controller's other flags, and still refuses a mistyped one", async () => {
  const { items, status, ready } = group();
  await cluster.api.create(validatingWebhook(ready));
  const pasted = [
    '--v=2',
    '--enable-issuer',
    '--leader-election-namespace',
    'a',
    '--metrics-listen-address=:9402',
    '--once',
  ];
  expect(await items(...pasted)).toMatchObject([{ ready: true }]);
  expect(await status('--enable-isuer')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--enable-issuer?'),
  });
});

test('shows what each target really trusts, and --trusts finds a CA in any one of its webhooks', async () => {
  const { items, status, ready } = group();
  const [old, stranger] = await Promise.all([makeCa({ name: 'old' }), makeCa()]);
  const keeping = validatingWebhook({ ...ready, webhooks: 2 });
  keeping.webhooks[1].clientConfig.caBundle = Buffer.from(old.cert + ca.cert).toString('base64');
  await cluster.api.create(keeping);
  await cluster.api.create(mutatingWebhook(ready));
  const trusts = `--trusts=sha256 Fingerprint=${old.x509.fingerprint256}`;
  const trusted = [
    { subject: 'CN=shop CA', leftover: false },
    { subject: 'CN=old', leftover: true },
  ];
  expect(await items(trusts)).toMatchObject([{ name: keeping.metadata.name, ready: true, trusted }]);
  expect((await status(trusts, '-owide')).stdout).toContain(' 2 (1 leftover) ');
  const nobody = `--trusts=${stranger.x509.fingerprint256}`;
  expect(await status(nobody)).toMatchObject({
    code: 0,
    stdout: '',
    stderr: 'No targets or issued Secrets trust that CA.\n',
  });
  expect(await status('--trusts=abc')).toMatchObject({ code: 2, stderr: expect.stringContaining('64 hexadecimal') });

  const { kubeconfig } = await cluster.identity({ rules: [listWebhooks] });
  const unread = await items(nobody, `--kubeconfig=${kubeconfig}`);
  expect(unread.map(({ kind, reason }) => `${kind} ${reason}`)).toEqual([
    'APIService NotChecked',
    'CustomResourceDefinition NotChecked',
    'Secret NotChecked',
  ]);
});

test('lists issued Services and Certificates, when they are named', async () => {
  const { name: ns } = (await cluster.api.create(namespace())).metadata;
  const status = (...args: string[]) => cluster.run(['status', '-n', ns, ...args]);
  const items = async (...args: string[]) => JSON.parse((await status('-ojson', ...args)).stdout).items;
  for (const [name, value] of [
    ['web', 'tls'],
    ['wrong', 'a/b'],
  ]) {
    const metadata = { name, namespace: ns, annotations: { 'cainjector/serving-secret': value } };
    await cluster.api.create({ ...ref('Service'), metadata, spec: { clusterIP: 'None' } });
  }
  expect(await items('svc,cert')).toMatchObject([{ reason: 'Pending', notAfter: '' }, { reason: 'InvalidAnnotation' }]);
  await cluster.api.delete(ref('Service', 'wrong', ns));
  expect((await cluster.run(['--enable-issuer', '--once', `--namespace=${ns}`, '--target-selector=none'])).code).toBe(
    0,
  );

  await installCrd(cluster.api, certificateCrd());
  const waiting = { type: 'Issuing', status: 'True', reason: 'AwaitingTrust', message: 'for a target' };
  const notAfter = new Date(Date.now() + 90.5 * 86_400_000).toISOString();
  const issued = await cluster.api.create({
    ...certificateObject({ name: 'issued', namespace: ns }),
    status: { conditions: [{ type: 'Ready', status: 'True', reason: 'Ready' }, waiting], notAfter },
  });
  await cluster.api.create(certificateSecret(issued, ca.cert));
  await cluster.api.create(certificateObject({ name: 'new', namespace: ns }));
  expect((await status('services,certificates')).stdout.split('\n').map((line) => line.split(/ +/).join(' '))).toEqual([
    'KIND NAMESPACE NAME SOURCE STATE REASON CA-EXPIRES CERT-EXPIRES CA-CHANGE',
    `Certificate ${ns} issued secret:${ns}/issued-tls Ready AwaitingTrust 100d 90d targets`,
    `Certificate ${ns} new secret:${ns}/new-tls NotReady Pending - - -`,
    expect.stringMatching(`^Service ${ns} web secret:${ns}/tls Ready - (9|10)y 36[45]d -$`),
    '',
  ]);
  expect((await items()).filter(({ namespace }) => namespace === ns)).toEqual([]);
  expect(await status('service/web', '--wait')).toMatchObject({ code: 0 });
  expect(await status('service/absent')).toMatchObject({ code: 1, stderr: expect.stringContaining('"absent"') });

  const identity = await cluster.identity({ rules: [rule('', ['services'], ['list'])] });
  expect(await items('service', `--kubeconfig=${identity.kubeconfig}`)).toMatchObject([
    { name: 'web', reason: 'NotChecked' },
  ]);
  expect(await status('certificate', `--kubeconfig=${identity.kubeconfig}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nothing was checked'),
  });
});

test("a file of the controller's is not checked without a copy, unless nothing was ever injected", async () => {
  const { items, ready } = group();
  const annotations = { 'cainjector/sources': 'file:corp' };
  await cluster.api.create(mutatingWebhook({ ...ready, annotations }));
  await cluster.api.create(validatingWebhook({ ...ready, annotations, caBundle: undefined }));
  expect(await items()).toMatchObject([{ reason: 'NotChecked' }, { reason: 'SourceNotFound' }]);
  const file = join(tempDir(), 'ca.crt');
  writeFileSync(file, ca.cert);
  expect(await items(`--file-source=corp=${file}`)).toMatchObject([{ ready: true }, { reason: 'Pending' }]);
});

test('--wait tells its progress and exits 0 once all are ready, for a caller who may not watch', async () => {
  const { args, ready } = group();
  const caller = await cluster.identity({ rules: [listWebhooks, rule('', ['secrets'], ['get'])] });
  const name = uniqueName();
  const waiting = cluster.spawn(args(`vwc/${name}`, '--wait', '--timeout=3m', `--kubeconfig=${caller.kubeconfig}`));
  await waiting.waitForLog('Waiting: no annotated target');
  await cluster.api.create(validatingWebhook({ ...ready, name, caBundle: undefined }));
  await waiting.waitForLog(`Waiting: 0 of 1 target ready; not yet ValidatingWebhook/${name} (Pending)`);
  await cluster.startController([`--target-selector=test=${ready.labels.test}`]);
  expect(await waiting.exited).toMatchObject({ code: 0, stdout: expect.stringContaining(' Ready ') });
  expect(new Set((await caller.requests()).map(({ verb }) => verb))).toEqual(new Set(['get', 'list']));
});

test('--wait exits 1 at the timeout, with the reasons', async () => {
  const { labels, status } = group();
  await cluster.api.create(validatingWebhook({ labels, annotations: { [INJECT_FROM_SECRET]: 'a/b' } }));
  const { code, stderr } = await status('--wait', '--timeout=5s');
  expect(code).toBe(1);
  expect(stderr).toMatch(/Secret a\/b does not exist.*\nNot ready after 5s\.\n$/);
});

test('what the caller may not read is NotChecked, and the rest is answered', async () => {
  const { labels, items, status, ready } = group();
  const { metadata } = await cluster.api.create(namespace());
  const hidden = await cluster.api.create(caSecret(ca.cert, { namespace: metadata.name }));
  await cluster.api.create(validatingWebhook(ready));
  await cluster.api.create(mutatingWebhook({ ...ready, annotations: fromSecret(hidden) }));
  await cluster.api.create(configMap({}, { labels, annotations: fromSecret(hidden) }));
  await cluster.api.create(conversionCrd(ready));
  const { kubeconfig } = await cluster.identity({
    rules: [
      listWebhooks,
      rule('apiextensions.k8s.io', ['customresourcedefinitions'], ['list']),
      rule('', ['configmaps'], ['get', 'list']),
    ],
    namespaceRules: { default: [rule('', ['secrets'], ['get'])] },
  });
  const notChecked = (text: string) => ({ ready: false, reason: 'NotChecked', message: expect.stringContaining(text) });
  expect(await items('--kubeconfig', kubeconfig, '--enable-configmaps-injectable')).toMatchObject([
    { kind: 'APIService', name: '', ...notChecked('you may not list apiservices') },
    { kind: 'ConfigMap', ...notChecked(nameOf(hidden)) },
    { kind: 'CustomResourceDefinition', ...notChecked('you could not read it: customresourcedefinitions') },
    { kind: 'MutatingWebhookConfiguration', ...notChecked(nameOf(hidden)) },
    { kind: 'ValidatingWebhookConfiguration', ready: true },
  ]);
  const table = await status('--kubeconfig', kubeconfig);
  expect(table).toMatchObject({ code: 0, stderr: expect.stringContaining('APIService/*: This kind was not checked') });
});

test('with no answer at all it exits 1 and says why', async () => {
  const cases = [
    [(await cluster.identity()).kubeconfig, 'nothing was checked'],
    [cluster.writeKubeconfig({ user: { token: 'wrong' } }), 'does not accept your credentials'],
    [cluster.writeKubeconfig({ cluster: { 'certificate-authority-data': btoa(ca.cert) } }), 'cannot reach the API'],
  ];
  for (const [kubeconfig, text] of cases) {
    const exit = await cluster.run(['status', '--kubeconfig', kubeconfig]);
    expect(exit).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(text) });
  }
  expect((await cluster.run(['status', '--context=other'])).stderr).toContain('no context named "other"');
});

test("a lag gets the reason that the controller's Events give", async () => {
  const { items, ready } = group();
  const target = await cluster.api.create(apiService({ ...ready, caBundle: undefined }));
  const { kubeconfig } = await cluster.identity({
    rules: [rule('*', [...WEBHOOKS, 'apiservices', 'customresourcedefinitions', 'secrets'], ['get', 'list', 'watch'])],
    namespaceRules: { default: [rule('', ['events'], ['create'])] },
  });
  await cluster.startController([`--target-selector=test=${ready.labels.test}`], { kubeconfig });
  const told = { reason: 'WriteFailed', message: expect.stringContaining('Grant get and patch on apiservices') };
  await eventuallyPasses(async () => expect(await items()).toMatchObject([told]));
  await cluster.api.delete(target);
});

test('text from the cluster sends no control character to the terminal, and reads back from data unchanged', async () => {
  const { labels, status, items } = group();
  const odd = await cluster.api.create(caSecret((await makeCa({ name: 'a\u009b31m\u202eb' })).cert));
  await cluster.api.create(mutatingWebhook({ labels, annotations: fromSecret(odd) }));
  await cluster.api.create(validatingWebhook({ labels, annotations: { [INJECT_FROM_SECRET]: '\u001b[2J\u009b' } }));
  for (const format of ['wide', 'json', 'yaml']) expect((await status('-o', format)).output).toMatch(/^[ -~\n]+$/);
  const data = await items();
  expect(data[0].certificates[0].subject).toBe('CN=a\u009b31m\u202eb');
  expect(parse((await status('-o', 'yaml')).stdout).items).toEqual(data);
});

test('kubectl runs the installed package as its plugin', async (context) => {
  const executable = await toolOrSkip('kubectl', context);
  const { args, ready } = group();
  const { metadata } = await cluster.api.create(validatingWebhook(ready));
  const bin = tempDir();
  await runOk('ln', ['-s', `${ROOT}dist/kubectl-cainjector.mjs`, join(bin, 'kubectl-cainjector')]);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const kubectl = (...more: string[]) => cluster.run(['cainjector', ...more], { executable, env });
  expect(await kubectl(...args('--context=local'))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(metadata.name),
  });
  expect((await kubectl('status', '--help')).stdout).toContain('kubectl cainjector status [KIND[/NAME]]');
  expect(await kubectl()).toMatchObject({ code: 0, stdout: expect.stringContaining('Commands:') });
});
