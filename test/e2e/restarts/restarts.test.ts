import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { PodNetwork } from '../../../harness/pod-network.ts';
import {
  admissionCall,
  certificate,
  type Controller,
  conversionCrd,
  eventually,
  eventuallyPasses,
  fromSecret,
  type KubeObject,
  makeCa,
  readCertificates,
  ref,
  rule,
  tempDir,
  toolOrSkip,
  UPSTREAM_PERMISSIONS,
  useCluster,
  waitForBundle,
} from '../../../harness/vitest.ts';
import { helm } from '../deploy/clients.ts';
import { textOf } from '../issuer/stored.ts';
import { ISSUER, sha256Of } from '../rotation/scene.ts';
import { RESTARTED_AT, Shop } from './scene.ts';

/** What the chart adds for the monitor, and for restarts. */
const MONITOR = [
  ...UPSTREAM_PERMISSIONS.rules,
  rule('', ['services', 'endpoints', 'pods', 'namespaces'], ['list']),
  rule('discovery.k8s.io', ['endpointslices'], ['list']),
  rule('networking.k8s.io', ['networkpolicies'], ['list']),
];
const RESTARTS = [
  rule('apps', ['deployments', 'statefulsets', 'daemonsets'], ['get', 'list', 'patch']),
  rule('cert-manager.io', ['certificates'], ['patch']),
];

const network = await new PodNetwork().start();
const permissions = { ...UPSTREAM_PERMISSIONS, rules: [...MONITOR, ...RESTARTS] };
const cluster = useCluster({ apiServerArgs: network.apiServerArgs, permissions });
beforeAll(() => installCertificateCrds(cluster.api));
afterAll(() => network.stop());
const [ca, newCa] = await Promise.all([makeCa(), makeCa()]);

const MONITORING = ['--enable-monitor', '--monitor-interval=500ms'];
const RESTARTING = [...MONITORING, '--enable-restarts', '--restart-delay=1s'];
const start = (shop: Shop, args = RESTARTING, options = {}) =>
  cluster.startController([`--namespace=${shop.namespace}`, ...args], { env: network.env(), ...options });

async function open() {
  const shop = await new Shop(cluster).open(network);
  return { shop, first: await shop.renew(ca) };
}

/** Waits until the monitor has been running for this many more seconds. */
async function monitorRuns(controller: Controller, seconds: number) {
  const until = Date.now() / 1000 + seconds;
  const lastRun = async () => (await controller.metrics()).value('cainjector_monitor_last_run_timestamp_seconds')!;
  await controller.waitFor(async () => (await lastRun()) > until, { what: 'the monitor', interval: 200 });
}

const notRestarted = async (controller: Controller) =>
  (await controller.metrics())
    .all('cainjector_finding', { code: 'NotRestarted' })
    .map(({ labels }) => labels.name)
    .sort();

test('stale workloads are restarted one at a time and once, across a crash, and the rest say why not', async () => {
  const { shop, first } = await open();
  const [a, b] = [await shop.deploy('a'), await shop.deploy('b')];
  const [reloads, paused] = [await shop.deploy('reloads'), await shop.deploy('paused', { paused: true })];
  const optedOut = await shop.deploy('opted-out');
  await cluster.api.annotate(optedOut, { 'cainjector/restart': 'false' });
  const target = await shop.webhook({ caBundle: ca.cert });
  await shop.renew(ca);

  const dry = await cluster.run(['--once', '--dry-run', `--namespace=${shop.namespace}`, ...RESTARTING], {
    env: network.env(),
  });
  expect(dry.stdout).toContain(`Deployment ${shop.namespace}/a: would be restarted, unless it reloads within 1s: Pod `);
  expect(dry.stdout).toMatch(/paused: would not be restarted, though .*: it is paused/);
  expect(await shop.restartsOf(a)).toBe(0);

  await shop.load(shop.podOf(reloads));
  const crashing = await start(shop);
  await shop.restarted(a, 1);
  expect((await cluster.api.get(a)).spec.template.metadata.annotations).toHaveProperty([RESTARTED_AT]);
  await shop.says(a, `Restarted: Restarted Deployment ${shop.namespace}/a, since Pod `);
  expect(
    (await crashing.metrics()).value('cainjector_restarts_total', { kind: 'Deployment', cause: 'StaleServer' }),
  ).toBe(1);
  await crashing.kill();

  const controller = await start(shop);
  await monitorRuns(controller, 3);
  expect([await shop.restartsOf(a), await shop.restartsOf(b)]).toEqual([1, 0]);
  await shop.rollOut(a);
  await shop.restarted(b, 1);
  await shop.rollOut(b, first);
  await shop.says(b, 'is not restarted: it was restarted for this certificate at');
  await shop.says(paused, 'is not restarted: it is paused');
  expect(await notRestarted(controller)).toEqual(['b', 'paused']);
  expect(await Promise.all([a, b, reloads, paused, optedOut].map((each) => shop.restartsOf(each)))).toEqual([
    1, 1, 0, 0, 0,
  ]);
  await admissionCall(cluster.api, target);

  for (const each of [b, paused]) await shop.load(shop.podOf(each));
  await eventuallyPasses(async () => expect(await notRestarted(controller)).toEqual([]));
});

test('a bad Secret restarts nothing, and after a restart Helm and server-side apply see no conflict', async (context) => {
  await toolOrSkip('helm', context);
  const { shop, first } = await open();
  const chart = tempDir();
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), JSON.stringify({ apiVersion: 'v2', name: 'shop', version: '1.0.0' }));
  const upgrade = (minReadySeconds: number) => {
    writeFileSync(join(chart, 'templates/a.yaml'), JSON.stringify(shop.manifest('helm', { minReadySeconds }), null, 1));
    return helm(cluster, ['upgrade', '--install', 'shop', chart, `--namespace=${shop.namespace}`]);
  };
  await upgrade(1);
  const released = ref('Deployment', 'helm', shop.namespace);
  await shop.rollOut(released);
  // A manifest that was exported from a cluster may well have kubectl's annotation.
  const manifest = shop.manifest('applied');
  manifest.spec.template.metadata.annotations = { [RESTARTED_AT]: '2020-01-01T00:00:00Z' };
  await shop.rollOut(await cluster.api.apply(manifest));
  await shop.webhook();
  await start(shop);

  await shop.renew(ca, { 'tls.key': first.key });
  await shop.says(released, 'holds no private key for its certificate');
  await shop.renew(newCa, { 'ca.crt': ca.cert });
  await shop.says(released, 'which leads to nothing in the caBundle');
  expect([await shop.restartsOf(released), await shop.restartsOf(manifest)]).toEqual([0, 0]);

  await shop.renew(ca);
  for (const each of [manifest, released]) {
    await shop.restarted(each, 1);
    await shop.rollOut(each);
    await shop.says(each, 'RestartFinished');
  }
  await shop.says(released, 'has finished, and its Pods verify');
  const templates = () =>
    Promise.all([manifest, released].map(async (each) => (await cluster.api.get(each)).spec.template));
  const before = await templates();
  await upgrade(2);
  await cluster.api.apply(manifest, { force: false });
  expect(await templates()).toEqual(before);
  // A rollout that is left open would hold up the next test's restarts.
  await shop.rollOut(released);
});

test('a restart that is undone is not repeated, and a target that fails either way excuses no gap', async () => {
  const { shop } = await open();
  const undone = await shop.deploy('undone');
  const single = await shop.deploy('single', { strategy: { type: 'Recreate' } });
  await shop.webhook();
  await shop.webhook({ annotations: {}, caBundle: newCa.cert });
  const controller = await start(shop);
  await shop.renew(ca);
  await shop.restarted(undone, 1);

  await shop.undo(undone);
  await shop.says(single, 'so a restart would interrupt it');
  await monitorRuns(controller, 3);
  expect([await shop.restartsOf(undone), await shop.restartsOf(single)]).toEqual([0, 0]);

  // The next certificate gets its restart, and the erased one counts towards the limits again.
  await shop.renew(ca);
  await shop.restarted(undone, 2);
  await shop.rollOut(undone);
});

test('an annotated Certificate restarts for what its Secret gains, also while no controller ran', async () => {
  const { shop } = await open();
  const owned = { 'cert-manager.io/certificate-name': 'client' };
  const leaf = await shop.renew(ca, {}, owned);
  const client = await shop.deploy('client');
  const asking = await cluster.api.create({
    ...certificate({ name: 'client', namespace: shop.namespace, annotations: { 'cainjector/restart': 'true' } }),
    spec: { secretName: 'tls', commonName: 'client', issuerRef: { name: 'elsewhere' } },
  });
  const roots = (pem: string, annotations = {}) =>
    shop.renew(ca, { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': pem }, { ...owned, ...annotations });
  const recorded = (count: number) =>
    eventually(
      async () =>
        JSON.parse((await cluster.api.get(asking)).metadata.annotations['cainjector/restart-state']).roots.length ===
        count,
    );
  const first = await start(shop);
  await recorded(1);
  await monitorRuns(first, 1.5);
  expect(await shop.restartsOf(client)).toBe(0);
  await first.stop();

  // This root is an hour old, so its own date does not show that the Pod lacks it.
  await roots(ca.cert + newCa.cert);
  const controller = await start(shop);
  await shop.restarted(client, 1);
  await shop.rollOut(client);
  await shop.says(client, 'RestartFinished');

  await roots(ca.cert);
  await recorded(1);
  await monitorRuns(controller, 2);
  expect(await shop.restartsOf(client)).toBe(1);
  await roots(ca.cert, { 'cainjector/distrust': sha256Of(newCa.x509.fingerprint256) });
  await shop.restarted(client, 2);
  await shop.rollOut(client);
});

test("another namespace's Secret and Pods restart nothing, and a refused restart is a finding", async () => {
  const [{ shop: victim }, { shop: tenant }] = [await open(), await open()];
  const [theirs, own] = [await victim.deploy('server'), await tenant.deploy('server')];
  // The tenant's Secret is for the victim's host, and its Service lists the victim's Pod.
  const forged = await ca.issue({ hosts: [...victim.app.hosts, ...tenant.app.hosts] });
  await tenant.renew(ca, { 'tls.crt': forged.cert, 'tls.key': forged.key });
  await tenant.webhook({ clientConfig: victim.app.clientConfig });
  tenant.app.pods.push(victim.podOf(theirs));
  await tenant.app.publish();
  await tenant.webhook();
  const { kubeconfig } = await cluster.identity({
    ...permissions,
    rules: [...MONITOR, rule('apps', ['*'], ['get', 'list'])],
  });
  const controller = await cluster.startController(RESTARTING, { env: network.env(), kubeconfig });
  await tenant.says(own, 'the API server refused that');
  await monitorRuns(controller, 1);
  const findings = (await controller.metrics()).all('cainjector_finding', { code: 'NotRestarted' });
  expect(findings.map(({ labels }) => labels.namespace)).not.toContain(victim.namespace);
});

test('rotate --drop-old-ca --restart checks its permissions first, and finishes by itself', async () => {
  const shop = await new Shop(cluster).open(network);
  await cluster.api.annotate(shop.app.service, { 'cainjector/serving-secret': 'tls' });
  await start(shop, ['--enable-issuer'], { kubeconfig: (await cluster.identity(ISSUER)).kubeconfig });
  const old = textOf(await eventually(() => cluster.api.get(shop.secret)), 'ca.crt');
  const server = await shop.deploy('server');
  const target = await shop.webhook();
  await eventuallyPasses(() => admissionCall(cluster.api, target));
  const args = [
    'rotate',
    '-n',
    shop.namespace,
    'service/webhook',
    '--drop-old-ca',
    '--restart',
    '--restart-delay=1s',
    '--dial=direct',
  ];

  const { kubeconfig } = await cluster.identity({ rules: [...MONITOR, ...ISSUER.rules] });
  const refused = await cluster.run([...args, `--kubeconfig=${kubeconfig}`], { env: network.env() });
  expect(refused.stderr).toContain(`patch deployments.apps server in the namespace ${shop.namespace}`);
  expect((await cluster.run([...args, '--force'])).code).toBe(2);

  const rotate = cluster.spawn(args, { env: network.env() });
  await rotate.waitForLog(`Deployment ${shop.namespace}/server is restarting`);
  expect((await readCertificates(cluster.api, target)).map(String)).toContain(old);
  await admissionCall(cluster.api, target);
  const leaving = { ...shop.podOf(server), name: 'leaving', ready: false, terminating: true };
  shop.app.pods.push(leaving);
  await shop.rollOut(server);
  await rotate.waitForLog(`certificate: Pod ${shop.namespace}/leaving still serves the old certificate.`);
  network.route(leaving.address, undefined);
  expect((await rotate.exited).code, rotate.output).toBe(0);
  expect((await readCertificates(cluster.api, target)).map(String)).not.toContain(old);
  expect(await shop.restartsOf(server)).toBe(1);
  await shop.says(server, 'Restarted:');
  await admissionCall(cluster.api, target);
});

test("rotate --restart restarts an annotated Certificate's client until it has started without the old CA", async () => {
  const shop = await new Shop(cluster).open(network);
  const { api } = cluster;
  const own = (kind: string, name: string, spec: object, annotations = {}) =>
    api.create({
      apiVersion: 'cert-manager.io/v1',
      kind,
      metadata: { name, namespace: shop.namespace, annotations },
      spec,
    });
  await own('Issuer', 'self', { selfSigned: {} });
  const spec = {
    secretName: 'tls',
    commonName: 'client',
    privateKey: { algorithm: 'ECDSA' },
    issuerRef: { name: 'self' },
  };
  await own('Certificate', 'client', spec, { 'cainjector/restart': 'true' });
  await start(shop, ['--enable-certificate-issuer'], { kubeconfig: cluster.admin.kubeconfig });
  const roots = async () => textOf(await api.get(shop.secret), 'ca.crt');
  const old = await eventually(roots);
  const client = await shop.deploy('client');
  let loaded = old;

  const args = [
    'rotate',
    '-n',
    shop.namespace,
    'certificate/client',
    '--drop-old-ca',
    '--restart',
    '--restart-delay=1s',
  ];
  const rotate = cluster.spawn([...args, '--dial=direct'], { env: network.env() });
  await eventually(
    async () => {
      const { metadata, status } = await api.get(client);
      if (metadata.generation > status.observedGeneration) {
        loaded = await roots();
        await shop.rollOut(client);
      }
      return !rotate.running;
    },
    { what: 'rotate to end', interval: 200 },
  );
  expect((await rotate.exited).code, rotate.output).toBe(0);
  expect(loaded).toBe(await roots());
  expect(loaded).not.toContain(old);
  expect(await shop.restartsOf(client)).toBeLessThanOrEqual(2);
});

test('a leftover CA leaves the fields whose Pods all do without it, and no others', async () => {
  const [{ shop }, { shop: lagging }] = [await open(), await open()];
  const [one, two] = [await shop.deploy('one'), await shop.deploy('two')];
  await lagging.deploy('server');
  const target = await shop.webhook({ webhooks: 4 });
  const others = [lagging.app.clientConfig, { url: `https://127.0.0.1:${shop.podOf(one).server.port}/` }];
  await cluster.api.patch(target, {
    webhooks: target.webhooks.map((each: KubeObject, index: number) => ({
      ...each,
      clientConfig: others[index - 2] ?? each.clientConfig,
    })),
  });
  const kept = [await shop.webhook(), await shop.webhook()];
  await cluster.api.annotate(kept[0], { 'cainjector/rotation': 'merge' });
  await cluster.api.annotate(kept[1], { 'cainjector/retain': '1h' });
  const { clientConfig } = shop.app;
  const converted = await cluster.api.create(conversionCrd({ clientConfig, annotations: fromSecret(shop.secret) }));
  onTestFinished(() => cluster.api.delete(converted));
  const controller = await start(shop, [...MONITORING, '--ca-overlap=1s']);
  for (const each of [target, converted, ...kept]) await waitForBundle(cluster.api, each, [ca]);
  const sizes = async (object: KubeObject) =>
    (await cluster.api.get(object)).webhooks.map(
      ({ clientConfig }) => atob(clientConfig.caBundle).split('BEGIN').length - 1,
    );

  await shop.renew(newCa);
  await waitForBundle(cluster.api, target, [ca, newCa]);
  await shop.load(shop.podOf(one));
  await monitorRuns(controller, 2);
  expect(await sizes(target)).toEqual([2, 2, 2, 2]);

  const { address, server } = shop.podOf(two);
  network.route(address, undefined);
  await shop.load(shop.podOf(two));
  await monitorRuns(controller, 2);
  expect(await sizes(target)).toEqual([2, 2, 2, 2]);

  await cluster.api.annotate(converted, { edited: 'meanwhile' });
  network.route(address, server.port);
  await waitForBundle(cluster.api, converted, [newCa]);
  await eventuallyPasses(async () => expect(await sizes(target)).toEqual([1, 1, 2, 2]));
  await monitorRuns(controller, 1);
  expect(await Promise.all([target, ...kept].map(sizes))).toEqual([[1, 1, 2, 2], [2], [2]]);
});
