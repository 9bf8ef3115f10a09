import { beforeAll, expect, test } from 'vitest';
import {
  addEndpoints,
  admissionCall,
  apiService,
  base64,
  caSecret,
  conversionCrd,
  crd,
  eventually,
  eventuallyPasses,
  fromSecret,
  INJECT,
  INJECT_FROM_CERTIFICATE,
  INJECT_FROM_SECRET,
  installCrd,
  makeCa,
  nameOf,
  READ,
  ref,
  rule,
  secret,
  TARGET_KINDS,
  TARGET_RULES,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForEvent,
  type KubeObject,
  type Permissions,
  type TestCertificate,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { findingsOf, saying, verdictsOf } from './verdicts.ts';

const cluster = useCluster();
let ca: TestCertificate;
let source: KubeObject;
let server: WebhookServer;

beforeAll(async () => {
  ca = await makeCa();
  source = await cluster.api.create(caSecret(ca.cert));
  server = await cluster.startWebhook({ ca });
});

const check = async (...args: string[]) =>
  findingsOf(await cluster.run(['check', '-ojson', '--dial-timeout=30s', ...args]));
const findings = (target: KubeObject, ...args: string[]) => check(`${target.kind}/${target.metadata.name}`, ...args);
const verdicts = async (target: KubeObject, ...args: string[]) => verdictsOf(await findings(target, ...args));
const healthy = () => ({ clientConfig: server.clientConfig, caBundle: ca.cert, annotations: fromSecret(source) });
/** A healthy webhook, but for these options. */
const webhook = (options: object = {}) => cluster.api.create(validatingWebhook({ ...healthy(), ...options }));

test('a healthy cluster has no finding, and is only read', async () => {
  for (const build of Object.values(TARGET_KINDS)) {
    await cluster.api.create(build(healthy()));
    await cluster.api.create(build({ ...healthy(), annotations: {} }));
  }
  await cluster.api.create(crd({ annotations: { [INJECT_FROM_SECRET]: 'no/matter' } }));
  const untrusted = await cluster.startWebhook({ ca: await makeCa() });
  const metricsServer = apiService({ clientConfig: untrusted.clientConfig });
  metricsServer.spec.insecureSkipTLSVerify = true;
  await cluster.api.create(metricsServer);
  const reader = await cluster.identity({ rules: [rule('*', ['*'], READ)] });
  expect(await cluster.run(['check', '--kubeconfig', reader.kubeconfig, '--dial-timeout=30s'])).toMatchObject({
    code: 0,
    output: '10 objects: 0 errors, 0 warnings. A handshake verified 8 of 8 servers.\n',
  });
  expect(new Set((await reader.requests()).map(({ verb }) => verb))).toEqual(new Set(['list', 'get']));
});

test('NoBundle: a Service-backed object of any kind with neither a bundle nor an annotation', async () => {
  const labels = { test: uniqueName() };
  const { clientConfig } = server;
  for (const build of Object.values(TARGET_KINDS)) await cluster.api.create(build({ labels, clientConfig }));
  const found = await check('-l', `test=${labels.test}`);
  expect(found).toMatchObject(
    Object.keys(TARGET_KINDS).map((kind) => ({ kind, ...saying('error', 'NoBundle', 'Annotate') })),
  );
  const indented = await webhook({ annotations: {}, caBundle: ca.cert.replace(/^/gm, '  '), intercept: true });
  expect(await findings(indented)).toMatchObject([saying('error', 'NoBundle', 'that Go can read')]);
  await eventuallyPasses(() => expect(admissionCall(cluster.api, indented)).rejects.toThrow('unable to load root'));
});

test('NoBundle: an annotation that is misspelt, of the old group, or a label', async () => {
  const mistakes: [object, string][] = [
    [
      { annotations: { 'cert-manager.io/inject-ca-form': 'a/b' } },
      `misspelt, so nothing is injected. Rename it to ${INJECT_FROM_CERTIFICATE}.`,
    ],
    [{ annotations: { 'certmanager.k8s.io/inject-ca-from': 'a/b' } }, 'old certmanager.k8s.io group'],
    [{ annotations: {}, labels: { 'cert-manager.io/inject-apiserver-ca': 'true' } }, 'as a label'],
  ];
  for (const [options, text] of mistakes)
    expect(await findings(await webhook({ ...options, caBundle: undefined }))).toMatchObject([
      saying('error', 'NoBundle', text),
    ]);
  expect(await verdicts(await webhook(mistakes[0][0])), 'it works for now').toEqual(['warning NoBundle']);
  expect(
    await verdicts(
      await webhook({ annotations: { ...fromSecret(source), 'certmanager.k8s.io/inject-ca-from': 'a/b' } }),
    ),
  ).toEqual([]);
});

test("each source's problem is an error with the controller's reason", async () => {
  const holders = {
    SourceNotAllowed: secret({ 'ca.crt': ca.cert }),
    SourceEmpty: caSecret(''),
    SourceInvalid: caSecret(ca.cert + ca.key),
    SourceExpired: caSecret((await makeCa({ notAfter: -60 })).cert),
  };
  for (const holder of Object.values(holders)) await cluster.api.create(holder);
  const names = [...Object.values(holders).map(nameOf), 'default/absent'];
  const target = await webhook({ annotations: { 'cainjector/sources': names.map((name) => `secret:${name}`).join() } });
  const found = await findings(target);
  expect(found).toMatchObject(
    [...Object.keys(holders), 'SourceNotFound'].map((code, index) => saying('error', code, names[index])),
  );
  expect(JSON.stringify(found)).not.toContain(ca.key.split('\n')[1]);
  expect(await verdicts(await webhook({ annotations: { [INJECT_FROM_SECRET]: 'tls' } }))).toEqual([
    'error InvalidAnnotation',
  ]);
});

test('NotInjectable: an annotated APIService that skips verification', async () => {
  const object = apiService({ ...healthy(), caBundle: undefined });
  object.spec.insecureSkipTLSVerify = true;
  expect(await verdicts(await cluster.api.create(object))).toEqual(['error NotInjectable']);
});

test('Pending: an error while there is no bundle, a warning while the old one still works', async () => {
  expect(await verdicts(await webhook({ caBundle: undefined }))).toEqual(['error Pending']);
  const next = await cluster.api.create(caSecret((await makeCa()).cert));
  expect(await verdicts(await webhook({ annotations: fromSecret(next) }))).toEqual(['warning Pending']);
  const wrong = await webhook({ annotations: fromSecret(next), caBundle: undefined });
  expect(await verdicts(wrong), 'the bundle to come will not do').toEqual(['error Pending', 'error UnknownAuthority']);
});

/** Runs a controller for one new webhook alone. */
async function served(permissions: Permissions) {
  const labels = { test: uniqueName() };
  const target = await webhook({ labels, caBundle: undefined });
  const { kubeconfig } = await cluster.identity(permissions);
  return {
    target,
    controller: await cluster.startController([`--target-selector=test=${labels.test}`], { kubeconfig }),
  };
}

test.for([
  ['SourceForbidden', TARGET_RULES],
  ['WriteFailed', [rule('*', ['*'], READ), rule('', ['events'], ['create'])]],
] as const)('%s, which only the controller sees, is taken from its Events', async ([reason, rules]) => {
  const { target } = await served({ rules: [...rules] });
  await waitForEvent(cluster.api, target, reason);
  expect(await findings(target)).toMatchObject([saying('error', reason, 'Grant get')]);
});

test('Contested names the writer that undoes the bundle', async () => {
  const { target, controller } = await served({ rules: [rule('*', ['*'], [...INJECT, 'create'])] });
  const wipe = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: base64('\n') }];
  const undo = () => cluster.api.patch(target, wipe, { fieldManager: 'gitops' });
  await eventually(async () => (await undo(), controller.lines('Contested').length > 0), { timeout: 90_000 });
  await waitForEvent(cluster.api, target, 'Contested');
  await controller.kill();
  await undo();
  expect(await findings(target)).toMatchObject([saying('error', 'Contested', '"gitops"')]);
});

test('Placeholder: the manifest that was applied sets the bundle', async () => {
  const applied = (caBundle?: string) => {
    const manifest = JSON.stringify(validatingWebhook({ ...healthy(), caBundle }));
    return webhook({
      annotations: { ...fromSecret(source), 'kubectl.kubernetes.io/last-applied-configuration': manifest },
    });
  };
  expect(await verdicts(await applied('\n'))).toEqual(['warning Placeholder']);
  expect(await verdicts(await applied())).toEqual([]);
  const byHelm = await cluster.api.apply(conversionCrd(healthy()), { fieldManager: 'helm' });
  expect(await findings(byHelm)).toMatchObject([saying('warning', 'Placeholder', '"helm" applies')]);
  const byUpstream = await cluster.api.apply(validatingWebhook(healthy()), { fieldManager: 'cert-manager-cainjector' });
  expect(await verdicts(byUpstream)).toEqual([]);
});

test('ServiceMissing and PortMissing, which the API server fails on too', async () => {
  const { service } = server.clientConfig;
  const routes: [object, string, string][] = [
    [{ name: 'absent' }, 'ServiceMissing', 'not found'],
    [{ namespace: '..' }, 'ServiceMissing', 'failed calling webhook'],
    [{ port: 9 }, 'PortMissing', 'no service port 9'],
  ];
  for (const [change, code, theirs] of routes) {
    const target = await webhook({ clientConfig: { service: { ...service, ...change } }, intercept: true });
    expect(await verdicts(target)).toEqual([`error ${code}`]);
    await eventuallyPasses(() => expect(admissionCall(cluster.api, target)).rejects.toThrow(theirs));
  }
});

test('NoEndpoints: EndpointSlices decide, and Endpoints where there are none', async () => {
  const { clientConfig, service } = await cluster.startWebhook({ ca });
  const target = await webhook({ clientConfig });
  const [slice, endpoints] = ['EndpointSlice', 'Endpoints'].map((kind) => ref(kind, service.metadata.name, 'default'));
  await cluster.api.patch(slice, [{ op: 'replace', path: '/ports/0/name', value: 'metrics' }]);
  expect(await findings(target)).toMatchObject([saying('error', 'NoEndpoints', 'none with its port "https"')]);
  await cluster.api.patch(slice, [{ op: 'replace', path: '/endpoints/0/conditions/ready', value: false }]);
  expect(await findings(target)).toMatchObject([saying('error', 'NoEndpoints', '1 endpoint, and none is ready')]);
  await cluster.api.delete(slice);
  expect(await findings(target)).toEqual([]);
  await cluster.api.delete(endpoints);
  expect(await findings(target)).toMatchObject([saying('error', 'NoEndpoints', 'has no endpoints')]);
});

test('PlaintextPort: a warning for the port that is called, by its declared protocol', async () => {
  const { clientConfig, service, port } = await cluster.startWebhook({ ca });
  const target = await webhook({ clientConfig });
  const declare = (appProtocol?: string) =>
    cluster.api.patch(service, {
      spec: {
        ports: [
          { name: 'http', port: 80 },
          { name: 'https', port, appProtocol },
        ],
      },
    });
  await declare('kubernetes.io/h2c');
  expect(await findings(target)).toMatchObject([saying('warning', 'PlaintextPort', 'appProtocol "kubernetes.io/h2c"')]);
  await declare();
  expect(await findings(target)).toEqual([]);
});

test('a headless Service is neither broken nor verified', async () => {
  const name = uniqueName();
  const service = { ...ref('Service', name, 'default'), spec: { clusterIP: 'None', ports: [{ port: 443 }] } };
  await addEndpoints(cluster.api, await cluster.api.create(service));
  const target = await webhook({ clientConfig: { service: { namespace: 'default', name } } });
  expect(await findings(target, '--no-dial')).toMatchObject([saying('warning', 'Unreachable', 'headless')]);
});

test('what the caller may not read is told as not checked, and the rest is answered', async () => {
  const labels = { test: uniqueName() };
  const target = await webhook({ labels });
  const targets = rule('admissionregistration.k8s.io', ['*'], ['list']);
  const caller = await cluster.identity({ rules: [targets] });
  const asCaller = () => check('-l', `test=${labels.test}`, '--kubeconfig', caller.kubeconfig);
  const { name } = target.metadata;
  expect(await asCaller()).toMatchObject([
    { name, ...saying('info', 'NotChecked', `secret:${nameOf(source)}`) },
    { name, ...saying('info', 'NotChecked', 'you may not get services') },
    { kind: 'APIService', name: '', ...saying('info', 'NotChecked', 'you may not list apiservices') },
    { kind: 'CustomResourceDefinition', name: '', code: 'NotChecked' },
  ]);
  await caller.setPermissions({ rules: [targets, rule('', ['services'], ['get'])] });
  await cluster.api.patch(target, [
    { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: base64(cluster.ca.cert) },
  ]);
  expect((await asCaller()).slice(0, 3)).toMatchObject([
    { severity: 'error', code: 'UnknownAuthority' },
    { code: 'NotChecked' },
    saying('info', 'NotChecked', 'you may not list endpointslices'),
  ]);
  await caller.setPermissions({});
  const blind = await cluster.run(['check', '--kubeconfig', caller.kubeconfig]);
  expect(blind).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('nothing was checked') });
});

test('checks extra targets, prints no control character, and fails for a name that does not exist', async () => {
  const { spec } = await installCrd(cluster.api, crd());
  const annotations = { [INJECT_FROM_SECRET]: '\u001b]0;x\u0007\u009b' };
  const metadata = { namespace: 'default', name: 'odd', annotations };
  await cluster.api.create({ apiVersion: `${spec.group}/v1`, kind: 'Widget', metadata });
  const args = ['check', `--extra-target=${spec.group}/v1/widgets=spec.ca`];
  const { code, output } = await cluster.run([...args, 'widget/odd']);
  expect(code).toBe(1);
  expect(output).toMatch(/^error {2}InvalidAnnotation {2}Widget\/default\/odd\n[ -~\n]+$/);
  expect(await cluster.run([...args, 'widgets/even'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"even"'),
  });
});
