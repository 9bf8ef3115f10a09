// What `check` finds behind a Service. Each fault is set beside the API server's own call, before and after the advice.
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { listen } from '../../../harness/faults/listen.ts';
import { PodNetwork, type TestApp } from '../../../harness/pod-network.ts';
import {
  admissionCall,
  ALLOW_INJECTION,
  apiService,
  base64,
  eventually,
  eventuallyPasses,
  fromSecret,
  makeCa,
  makeLeaf,
  READ,
  ref,
  rule,
  secret,
  useCluster,
  validatingWebhook,
  type KubeObject,
  type TestCertificate,
} from '../../../harness/vitest.ts';
import { findingsOf, saying, verdictsOf } from './verdicts.ts';

const DAY = 86_400;
const network = await new PodNetwork().start();
const cluster = useCluster({ apiServerArgs: network.apiServerArgs });
afterAll(() => network.stop());
const ca = await makeCa({ name: 'the CA' });

type Side = Parameters<PodNetwork['env']>[0];
const run = (target: KubeObject, args: string[] = [], side: Side = 'outside') =>
  cluster.run(['check', `${target.kind}/${target.metadata.name}`, '--dial-timeout=30s', ...args], {
    env: network.env(side),
  });
const check = async (target: KubeObject, args: string[] = [], side?: Side) =>
  findingsOf(await run(target, ['-ojson', ...args], side));
const deploy = (options: object = {}) => network.deploy(cluster.api, { ca, ...options });
const webhook = ({ clientConfig }: TestApp, options: object = {}) =>
  cluster.api.create(validatingWebhook({ clientConfig, caBundle: ca.cert, intercept: true, ...options }));
const callFails = (target: KubeObject, text: string) =>
  eventuallyPasses(() => expect(admissionCall(cluster.api, target)).rejects.toThrow(text));
/** The API server picks an endpoint at random, so one call shows little. */
const callsWork = (target: KubeObject) =>
  eventuallyPasses(async () => {
    for (let call = 0; call < 10; call++) await admissionCall(cluster.api, target);
  });
const mounting = (secretName: string, mount: object = {}) => ({
  spec: { volumes: [{ name: 'tls', secret: { secretName } }] },
  container: { volumeMounts: [{ name: 'tls', mountPath: '/tls', ...mount }] },
});
const store = ({ namespace }: TestApp, { cert, key }: TestCertificate, issuer = ca) =>
  cluster.api.apply(
    secret(
      { 'ca.crt': issuer.cert, 'tls.crt': cert, 'tls.key': key },
      { namespace, name: 'tls', annotations: { [ALLOW_INJECTION]: 'true' } },
    ),
  );
const mayOnlyRead = [
  rule('*', ['validatingwebhookconfigurations', 'services', 'endpointslices', 'pods', 'networkpolicies'], READ),
];

test('names the one replica of two that has a foreign certificate, by port-forward and directly', async () => {
  const app = await deploy({ replicas: 2 });
  const target = await webhook(app);
  const [good, bad] = app.pods;
  expect(await run(target, ['--strict'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/verified 1 of 1 server.\nA port-forward does not show/),
  });
  expect(network.forwards).toEqual(expect.arrayContaining(app.pods.map(({ name }) => `${app.namespace}/${name}`)));
  expect(app.pods.map(({ server }) => server.calls)).toEqual([0, 0]);

  await bad.server.useCa(await makeCa());
  await callFails(target, 'unknown authority');
  const named = [saying('error', 'UnknownAuthority', `that Pod ${app.namespace}/${bad.name} presents`)];
  expect(await check(target, ['--dial=forward'])).toMatchObject(named);
  const forwards = network.forwards.length;
  const direct = await check(target, ['--dial=direct'], 'inside');
  expect(direct).toMatchObject(named);
  expect(direct[0].message).not.toContain(good.name);
  expect(network.forwards).toHaveLength(forwards);

  bad.ready = false;
  await app.publish();
  expect(await check(target), 'a Pod that is not ready gets no calls').toEqual([]);
  await callsWork(target);
});

test('a Pod that does not mount the good Secret is not told to restart', async () => {
  const app = await deploy({ ...mounting('tls'), ca: undefined });
  await store(app, await app.pods[0].server.useCa(ca));
  const other = await app.addPod({ deployment: 'canary' });
  const target = await webhook(app);
  // One is newer than the Secret's certificate, and one older.
  for (const notBefore of [-60, -DAY]) {
    other.server.setCertificate(await (await makeCa()).issue({ hosts: app.hosts, notBefore }));
    expect(await check(target)).toMatchObject([saying('error', 'UnknownAuthority', 'mount and serve it')]);
  }
});

test('with no port-forward allowed it dials as it can, and a cluster IP does not vouch for two Pods', async () => {
  const app = await deploy();
  const target = await webhook(app);
  const caller = ['--kubeconfig', (await cluster.identity({ rules: mayOnlyRead })).kubeconfig];
  const outside = await run(target, caller);
  expect(outside.code).toBe(0);
  expect(outside.stdout).toMatch(/^warning {2}Unreachable[^]*pods\/portforward[^]*verified 0 of 1/);
  expect(await check(target, caller, 'inside')).toEqual([]);
  network.route(app.service.spec.clusterIP, app.pods[0].server.port, 443);
  expect(await run(target, [...caller, '--strict'], 'cluster IPs')).toMatchObject({ code: 0 });
  await app.addPod({ ca });
  expect((await run(target, caller, 'cluster IPs')).stdout).toMatch(/Unreachable[^]*Pods [^]*verified 0 of 1/);
});

test('a refused port-forward is unverified and no error, which --strict refuses unless it is ignored', async () => {
  const app = await deploy();
  const target = await webhook(app);
  network.route(app.pods[0].address, undefined);
  expect(await check(target)).toMatchObject([saying('warning', 'Unreachable', "only a Pod's loopback address")]);
  expect(await run(target, ['--strict'])).toMatchObject({ code: 1 });
  expect(await run(target, ['--strict', '--no-dial'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('0 warnings'),
  });
  await cluster.api.annotate(target, { 'cainjector/ignore-findings': 'NotTLS, Unreachable' });
  expect(await run(target, ['--strict'])).toMatchObject({ code: 0, stdout: expect.stringContaining('0 warnings') });
});

test('NotTLS: the port answers in plain HTTP', async () => {
  const app = await deploy();
  const target = await webhook(app);
  const [pod] = app.pods;
  const plain = await listen(createServer((_, response) => response.end()));
  onTestFinished(plain.stop);
  network.route(pod.address, plain.port);
  await callFails(target, 'HTTP response to HTTPS client');
  expect(await check(target, ['--probe'])).toMatchObject([
    saying('error', 'NotTLS', `${pod.name} answers on port 9443`),
  ]);
  expect(await check(target, ['--ignore=NotTLS'])).toEqual([]);
  network.route(pod.address, pod.server.port);
  await callsWork(target);
});

test('WrongServer alone, when what answers has nothing in common with the Secret', async () => {
  const app = await deploy();
  const [{ server }] = app.pods;
  const own = await ca.issue({ hosts: app.hosts });
  const target = await webhook(app, { annotations: fromSecret(await store(app, own)) });
  const stranger = await makeCa({ name: 'another CA' });
  server.setCertificate(await stranger.issue({ hosts: ['other.shop.svc'], notBefore: -DAY }));
  await callFails(target, 'x509');
  expect(await check(target)).toMatchObject([saying('error', 'WrongServer', "Service's selector or targetPort")]);
  server.setCertificate(await stranger.issue({ hosts: app.hosts }));
  expect(verdictsOf(await check(target)), 'it has the right name').toContain('error UnknownAuthority');
  server.setCertificate(own);
  expect(await check(target)).toEqual([]);
  await callsWork(target);
});

test("WrongServer: a kubelet's certificate needs no Secret to be known", async () => {
  const server = await network.startServer();
  server.setCertificate(await makeLeaf({ name: 'worker-1@1700000000', hosts: ['worker-1'] }));
  const clientConfig = { url: `https://127.0.0.1:${server.port}` };
  const target = await cluster.api.create(validatingWebhook({ clientConfig, caBundle: ca.cert }));
  expect(await check(target)).toMatchObject([saying('error', 'WrongServer', 'A kubelet answers')]);
});

test('after Helm made a new CA, the advice is to restart the Pods', async () => {
  const app = await deploy(mounting('tls'));
  const [{ server }] = app.pods;
  server.setCertificate(await ca.issue({ hosts: app.hosts, notBefore: -DAY }));
  const next = await makeCa({ name: 'the CA' });
  const renewed = await next.issue({ hosts: app.hosts });
  const target = await webhook(app, { caBundle: next.cert });
  await callFails(target, 'unknown authority');
  const restart = `restart the Pods (kubectl -n ${app.namespace} rollout restart deployment/webhook)`;
  expect(await check(target), 'with no Secret to go by').toMatchObject([saying('error', 'UnknownAuthority', restart)]);
  await store(app, renewed, next);
  const found = await check(target);
  expect(found).toMatchObject([saying('error', 'StaleServer', restart), saying('error', 'UnknownAuthority', restart)]);
  expect(found[1].message).not.toContain('Inject');
  server.setCertificate(renewed);
  expect(await check(target)).toEqual([]);
  await callsWork(target);
});

test("judges a certgen Secret's cert, and warns of a subPath mount", async () => {
  const app = await deploy(mounting('admission', { subPath: 'cert' }));
  const { cert, key } = await ca.issue({ hosts: app.hosts, notAfter: -60 });
  await cluster.api.create(secret({ ca: ca.cert, cert, key }, { namespace: app.namespace, name: 'admission' }));
  expect(await check(await webhook(app), ['--no-dial'])).toMatchObject([
    saying('error', 'ServingExpired', `in cert of Secret ${app.namespace}/admission expired`),
    saying('warning', 'SubPathMount', 'Deployment webhook mounts'),
  ]);
});

test("SelectorTooWide: another operator's Pod takes a share of the calls", async () => {
  const app = await deploy();
  const target = await webhook(app);
  const stray = await app.addPod({ ca, deployment: 'other', container: { ports: [{ containerPort: 8080 }] } });
  expect(await check(target), 'it listens, though it does not say so').toEqual([]);
  network.route(stray.address, undefined);
  await callFails(target, 'connection refused');
  const text = 'selects Deployment webhook, and also the Pods of Deployment other';
  expect(await check(target)).toMatchObject([saying('warning', 'SelectorTooWide', text), { code: 'Unreachable' }]);
  expect(await check(target, [], 'inside')).toMatchObject([
    saying('error', 'SelectorTooWide', text),
    { code: 'Unreachable' },
  ]);

  const role = { role: 'webhook' };
  await cluster.api.patch(ref('Pod', app.pods[0].name, app.namespace), { metadata: { labels: role } });
  await cluster.api.patch(app.service, { spec: { selector: role } });
  app.pods.pop();
  await app.publish();
  expect(await check(target)).toEqual([]);
  await callsWork(target);
});

test("NetworkPolicyBlocks: a policy opens the Service's port, and not the Pod's", async () => {
  const app = await deploy();
  const target = await webhook(app);
  const open = (port: number) =>
    cluster.api.apply({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { namespace: app.namespace, name: 'ingress' },
      spec: { podSelector: { matchLabels: app.labels }, ingress: [{ ports: [{ port }] }] },
    });
  await open(443);
  expect(await check(target)).toMatchObject([saying('warning', 'NetworkPolicyBlocks', 'ports: [{port: 9443}]')]);
  await open(9443);
  expect(await check(target)).toEqual([]);
});

test('only --probe sees a firewall in front of the Pods, and only it sends a request', async () => {
  const app = await deploy();
  const target = await webhook(app);
  const [{ address, server }] = app.pods;
  network.firewall.add(address);
  await cluster.api.patch(target, [{ op: 'replace', path: '/webhooks/0/timeoutSeconds', value: 1 }]);
  await callFails(target, 'failed calling webhook');
  expect(await check(target)).toEqual([]);
  expect(await check(target, ['--probe', '--no-dial', '--dial-timeout=2s'])).toMatchObject([
    saying('error', 'APIServerCannotReach', 'open port 9443 from the control plane'),
  ]);
  expect(server.calls).toBe(0);

  network.firewall.delete(address);
  expect(await check(target, ['--probe']), 'its 404 is an answer').toEqual([]);
  expect(server.calls).toBe(1);
  await callsWork(target);
  network.route(address, undefined);
  expect(await check(target, ['--probe', '--no-dial'])).toMatchObject([
    saying('error', 'APIServerCannotReach', 'not only on localhost'),
  ]);
  const caller = await cluster.identity({ rules: mayOnlyRead });
  expect(await check(target, ['--probe', '--no-dial', '--kubeconfig', caller.kubeconfig])).toMatchObject([
    saying('info', 'NotChecked', 'you may not get services/proxy'),
  ]);
});

test('BlocksItself: a warning while it works, then an error whose advice lets its Pods and Secret back', async () => {
  const app = await deploy();
  const leaf = await app.pods[0].server.useCa(ca);
  const object = validatingWebhook({
    clientConfig: app.clientConfig,
    caBundle: ca.cert,
    annotations: fromSecret(await store(app, leaf)),
  });
  const own = { key: 'kubernetes.io/metadata.name', operator: 'In', values: [app.namespace] };
  Object.assign(object.webhooks[0], {
    rules: [{ apiGroups: [''], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: ['pods', 'secrets'] }],
    namespaceSelector: { matchExpressions: [own] },
  });
  const target = await cluster.api.create(object);
  const covers = `covers its own Pods and its own Secret ${app.namespace}/tls`;
  expect(await check(target)).toMatchObject([saying('warning', 'BlocksItself', covers)]);

  app.pods.pop();
  await app.publish();
  const createPod = () => cluster.api.create(app.podManifest(), { dryRun: 'All' });
  await eventuallyPasses(() => expect(createPod()).rejects.toThrow('failed calling webhook'));
  const found = await check(target);
  expect(found).toMatchObject([saying('error', 'BlocksItself', 'Before any other fix'), { code: 'NoEndpoints' }]);

  const value = parse(/\{key:.*\}/.exec(found[0].message)![0]);
  await cluster.api.patch(target, [{ op: 'add', path: '/webhooks/0/namespaceSelector/matchExpressions/-', value }]);
  await eventually(createPod);
  await store(app, await (await app.addPod()).server.useCa(ca));
  expect(await check(target)).toEqual([]);
});

test('APIServiceUnavailable: its TLS is good, and its server answers 401', async () => {
  const app = await deploy();
  const [pod] = app.pods;
  const { cert, key } = await ca.issue({ hosts: app.hosts });
  const refusing = await listen(createHttpsServer({ cert, key }, (_, response) => response.writeHead(401).end()));
  onTestFinished(refusing.stop);
  network.route(pod.address, refusing.port);
  const target = await cluster.api.create(apiService({ clientConfig: app.clientConfig, caBundle: ca.cert }));
  onTestFinished(() => cluster.api.delete(target));
  const condition = async () => (await cluster.api.get(target)).status.conditions?.[0] ?? {};
  await eventually(async () => (await condition()).reason === 'FailedDiscoveryCheck');
  const greetings = () => cluster.api.request('GET', `/apis/${target.spec.group}/v1/greetings`);
  await expect(greetings()).rejects.toThrow('service unavailable');
  const found = await check(target, ['--probe']);
  expect(found).toMatchObject([saying('error', 'APIServiceUnavailable', 'FailedDiscoveryCheck')]);
  expect(found[0].message).toContain('extension-apiserver-authentication-reader');

  network.route(pod.address, pod.server.port);
  await refusing.stop();
  await eventually(async () => (await condition()).status === 'True', { timeout: 90_000 });
  expect(await check(target)).toEqual([]);
  await eventually(greetings);
});

test('an ExternalName is a warning, and does fail under --enable-aggregator-routing', async () => {
  const server = await network.startServer();
  const service = { namespace: 'default', name: 'external', port: server.port };
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await cluster.api.create({ ...ref('Service', 'external', 'default'), spec });
  server.setCertificate(await ca.issue({ hosts: ['external.default.svc'] }));
  const target = await cluster.api.create(
    validatingWebhook({ clientConfig: { service }, caBundle: ca.cert, intercept: true }),
  );
  expect(await check(target)).toMatchObject([saying('warning', 'Unreachable', 'ExternalName')]);
  await callFails(target, 'failed calling webhook');
  await cluster.api.patch(target, [
    {
      op: 'replace',
      path: '/webhooks/0/clientConfig',
      value: { url: `https://127.0.0.1:${server.port}`, caBundle: base64(ca.cert) },
    },
  ]);
  server.setCertificate(await ca.issue({ hosts: ['127.0.0.1'] }));
  expect(await check(target)).toEqual([]);
  await callsWork(target);
});

test('with no ready Pod, the terminating ones that still serve get the calls', async () => {
  const app = await deploy({ replicas: 2 });
  const target = await webhook(app);
  const slice = ref('EndpointSlice', app.name, app.namespace);
  const setConditions = (...all: object[]) =>
    cluster.api.patch(
      slice,
      all.map((value, index) => ({ op: 'replace', path: `/endpoints/${index}/conditions`, value })),
    );
  const [serving, stopped] = [true, false].map((serving) => ({ ready: false, serving, terminating: true }));
  const [good, bad] = app.pods;
  await bad.server.useCa(await makeCa());

  await setConditions({ ready: true }, serving);
  expect(await check(target), 'a ready Pod gets them all').toEqual([]);
  await setConditions(serving, stopped);
  const warning = saying('warning', 'NoEndpoints', `to the terminating ones (${good.name})`);
  expect(await check(target)).toMatchObject([warning]);
  expect((await run(target)).stdout).toContain('verified 1 of 1');
  await setConditions(stopped, serving);
  expect(verdictsOf(await check(target))).toEqual(['error UnknownAuthority', 'warning NoEndpoints']);
  await setConditions(stopped, stopped);
  expect(await check(target)).toMatchObject([saying('error', 'NoEndpoints', 'has only terminating Pods')]);
  await cluster.api.patch(slice, [{ op: 'replace', path: '/endpoints', value: [] }]);
  expect(await check(target), 'Pods that have no address yet').toMatchObject([
    saying('error', 'NoEndpoints', 'have not started'),
  ]);
});

test('a Service that routes only within a node is not verified', async () => {
  const app = await deploy();
  await cluster.api.patch(app.service, { spec: { internalTrafficPolicy: 'Local' } });
  const { stdout } = await run(await webhook(app));
  expect(stdout).toMatch(/NotChecked[^]*internalTrafficPolicy[^]*verified 0 of 1/);
});

test("an owner's name that is no legal one is quoted, and in no command", async () => {
  const app = await deploy({ ...mounting('tls', { subPath: 'tls.crt' }), ca: undefined });
  const [pod] = app.pods;
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'web; echo x', uid: '1', controller: true },
  ];
  await cluster.api.patch(ref('Pod', pod.name, app.namespace), { metadata: { ownerReferences } });
  pod.server.setCertificate(await ca.issue({ hosts: app.hosts, notBefore: -DAY }));
  await store(app, await ca.issue({ hosts: app.hosts }));
  expect(await check(await webhook(app))).toMatchObject([
    saying('error', 'StaleServer', 'restart the Pods, and'),
    saying('warning', 'SubPathMount', '"StatefulSet web; echo x" mounts'),
  ]);
});
