import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { afterAll, afterEach, describe, expect, onTestFinished, test, type TestContext } from 'vitest';
import { listen } from '../../../harness/faults/listen.ts';
import { PodNetwork, type TestApp } from '../../../harness/pod-network.ts';
import {
  admissionCall,
  apiService,
  caSecret,
  type Controller,
  conversionCrd,
  crd,
  eventsOf,
  eventually,
  eventuallyPasses,
  fromSecret,
  installCrd,
  type KubeObject,
  makeCa,
  mutatingWebhook,
  rule,
  startUrlWebhook,
  toolOrSkip,
  uniqueName,
  UPSTREAM_PERMISSIONS,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
} from '../../../harness/vitest.ts';
import { criticalAlerts } from './alerts.ts';

const DAY = 86_400;
const LAST_RUN = 'cainjector_monitor_last_run_timestamp_seconds';
/** What the chart adds with `monitor.enabled`. */
const MONITOR_RULES = [
  rule('', ['services', 'pods', 'namespaces'], ['get', 'list']),
  rule('discovery.k8s.io', ['endpointslices'], ['list']),
  rule('networking.k8s.io', ['networkpolicies'], ['list']),
];
const LEASES = rule('coordination.k8s.io', ['leases'], ['get', 'create', 'update', 'patch']);
const permissions = { rules: [...UPSTREAM_PERMISSIONS.rules, ...MONITOR_RULES, LEASES] };

const network = await new PodNetwork().start();
const cluster = useCluster({ apiServerArgs: network.apiServerArgs, permissions });
afterAll(() => network.stop());
const [ca, otherCa] = await Promise.all([makeCa({ notAfter: 3650 * DAY }), makeCa()]);

const created: KubeObject[] = [];
afterEach(() => Promise.all(created.splice(0).map((object) => cluster.api.delete(object))));

async function create(object: KubeObject) {
  created.push(object);
  return object.kind === 'CustomResourceDefinition' ? installCrd(cluster.api, object) : cluster.api.create(object);
}

const deploy = (replicas = 1) => network.deploy(cluster.api, { ca, replicas });
const calling = ({ clientConfig }) => ({ clientConfig, caBundle: ca.cert, intercept: true });
const start = (args: string[] = [], options = {}) =>
  cluster.startController(['--enable-monitor', '--monitor-interval=1s', ...args], { env: network.env(), ...options });

/** Waits for one run that begins after now. */
async function afterRun(controller: Controller) {
  const now = Date.now() / 1000;
  const done = async () => (await controller.metrics()).value(LAST_RUN)! > now;
  await controller.waitFor(done, { what: 'a run of the monitor', timeout: 60_000, interval: 200 });
}

/** The servers of an object that are not 0, and its findings. */
async function reportOn(controller: Controller, { kind, metadata: { name } }: KubeObject) {
  const metrics = await controller.metrics();
  const servers = metrics.all('cainjector_servers', { kind, name }).filter(({ value }) => value > 0);
  const findings = metrics.all('cainjector_finding', { kind, name });
  return {
    ...Object.fromEntries(servers.map(({ labels, value }) => [labels.state, value])),
    findings: findings.map(({ labels }) => `${labels.severity} ${labels.code}`),
  };
}

const reports = (controller: Controller, object: KubeObject, expected: object) =>
  eventuallyPasses(async () => expect(await reportOn(controller, object)).toEqual(expected), { interval: 200 });
const callWorks = (object: KubeObject) => eventuallyPasses(() => admissionCall(cluster.api, object));
const callFails = (object: KubeObject) =>
  eventuallyPasses(() => expect(admissionCall(cluster.api, object)).rejects.toThrow('failed calling webhook'));
const pagesFor = async (controller: Controller, context: TestContext) =>
  criticalAlerts(await toolOrSkip('promtool', context), await controller.metrics());

describe('an outage', () => {
  const setReady = (app: TestApp, ready: boolean) => (app.pods.forEach((pod) => (pod.ready = ready)), app.publish());
  async function serve({ pods }: TestApp, certificate) {
    for (const { server } of pods) server.setCertificate(await certificate);
  }

  test.for([
    [
      'an expired leaf',
      'ServingExpired',
      { failing: 2 },
      (app) => serve(app, ca.issue({ hosts: app.hosts, notAfter: -60 })),
    ],
    [
      'a wrong certificate',
      'NameMismatch',
      { failing: 2 },
      (app) => serve(app, ca.issue({ hosts: ['other.example.com'] })),
    ],
    [
      'one bad replica of two',
      'UnknownAuthority',
      { verified: 1, failing: 1 },
      (app) => app.pods[1].server.useCa(otherCa),
    ],
    ['no endpoints', 'NoEndpoints', { failing: 1 }, (app) => setReady(app, false)],
  ] as const)(
    'by %s pages after one run, annotated or not, until it is mended',
    async ([, code, pods, plant], context) => {
      const app = await deploy(2);
      const annotations = fromSecret(await create(caSecret(ca.cert)));
      const targets = [
        await create(validatingWebhook(calling(app))),
        await create(mutatingWebhook({ ...calling(app), caBundle: undefined, annotations })),
      ];
      const controller = await start();
      for (const target of targets) {
        await callWorks(target);
        await reports(controller, target, { verified: 2, findings: [] });
      }

      await plant(app);
      await afterRun(controller);
      expect(await pagesFor(controller, context)).toEqual(
        targets.map(({ metadata }) => `CainjectorWebhookFailing ${metadata.name}`).sort(),
      );
      for (const target of targets) {
        expect(await reportOn(controller, target)).toEqual({ ...pods, findings: [`error ${code}`] });
        await callFails(target);
        const event = await waitForEvent(cluster.api, target, code);
        expect(event).toMatchObject({ type: 'Warning', message: expect.stringContaining(app.pods[1].name) });
      }
      await afterRun(controller);
      expect(controller.lines(code)).toHaveLength(targets.length);
      expect((await controller.probe('/readyz')).status).toBe(200);

      await serve(app, ca.issue({ hosts: app.hosts }));
      await setReady(app, true);
      await afterRun(controller);
      for (const target of targets) {
        expect(await reportOn(controller, target)).toEqual({ verified: 2, findings: [] });
        await callWorks(target);
      }
      expect(await pagesFor(controller, context)).toEqual([]);
    },
  );

  test('is not seen in a target that is NotReady while its calls work', async (context) => {
    const annotations = fromSecret(caSecret(ca.cert));
    const target = await create(validatingWebhook({ ...calling(await deploy()), annotations }));
    const controller = await start();
    await reports(controller, target, { verified: 1, findings: ['error SourceNotFound'] });
    expect((await controller.metrics()).value('cainjector_target_ready', { name: target.metadata.name })).toBe(0);
    await callWorks(target);
    expect(controller.lines('SourceNotFound')).toHaveLength(1);
    expect(await pagesFor(controller, context)).toEqual([]);
  });

  test('is not seen in Pods that only the monitor cannot reach', async () => {
    const target = await create(validatingWebhook(calling(await deploy(2))));
    const controller = await start([], { env: network.env('outside') });
    await reports(controller, target, { unverified: 2, findings: ['warning Unreachable'] });
    await callWorks(target);
  });

  test('does not page once its code is ignored', async () => {
    const target = await create(validatingWebhook(calling(await deploy(0))));
    const controller = await start();
    await reports(controller, target, { failing: 1, findings: ['error NoEndpoints'] });
    await cluster.api.annotate(target, { 'cainjector/ignore-findings': 'NoEndpoints' });
    await reports(controller, target, { unverified: 1, findings: [] });
  });
});

test('every kind and a URL are checked, by handshakes alone, and their series go with them', async () => {
  const [app, aggregated] = [await deploy(2), await deploy()];
  const url = cluster.own(await startUrlWebhook({ ca }));
  const first = await ca.issue({ hosts: app.hosts, notBefore: -DAY, notAfter: 30 * DAY });
  app.pods[1].server.setCertificate(first);
  const webhook = validatingWebhook({ ...calling(app), caBundle: otherCa.cert + ca.cert });
  const others = [mutatingWebhook(calling(url)), conversionCrd(calling(app)), apiService(calling(aggregated))];
  const targets = await Promise.all([webhook, ...others].map(create));
  const controller = await start();
  for (const [index, verified] of [2, 1, 2, 1].entries())
    await reports(controller, targets[index], { verified, findings: [] });

  const metrics = await controller.metrics();
  const value = (name: string) => metrics.value(`cainjector_${name}_seconds`, { name: webhook.metadata.name });
  expect(value('served_certificate_expiry_timestamp')).toBe(Date.parse(first.x509.validTo) / 1000);
  expect(value('served_certificate_lifetime')! / DAY).toBeCloseTo(31);
  expect(value('bundle_expiry_timestamp')).toBe(Date.parse(ca.x509.validTo) / 1000);
  expect(value('bundle_lifetime')).toBe((Date.parse(ca.x509.validTo) - Date.parse(ca.x509.validFrom)) / 1000);
  expect(metrics.all('cainjector_servers')).toHaveLength(3 * targets.length);
  expect([url, ...app.pods.map(({ server }) => server)].map(({ calls }) => calls)).toEqual([0, 0, 0]);

  await Promise.all(targets.map((target) => cluster.api.delete(target)));
  await eventuallyPasses(async () =>
    expect((await controller.metrics()).text).not.toMatch(/^cainjector_(serve|bundle_(exp|life)|finding)/m),
  );
  await afterRun(controller);
});

test('an object is checked when it changes, and a CRD is fetched only when it may have to be', async () => {
  const [app, empty] = [await deploy(), await deploy(0)];
  const webhook = await create(validatingWebhook(calling(app)));
  const definition = await create(crd({ versions: ['v1', 'v2'] }));
  const mark = cluster.audit.mark();
  const controller = await start(['--monitor-interval=1000h']);
  await eventually(async () => (await controller.metrics()).value(LAST_RUN)! > 0);
  expect(await reportOn(controller, webhook)).toEqual({ verified: 1, findings: [] });
  expect(await reportOn(controller, definition)).toEqual({ findings: [] });

  await cluster.api.annotate(definition, { note: 'no new generation' });
  const path = '/webhooks/0/clientConfig/service';
  await cluster.api.patch(webhook, [{ op: 'replace', path, value: empty.clientConfig.service }]);
  await reports(controller, webhook, { failing: 1, findings: ['error NoEndpoints'] });
  const reads = (await cluster.controller.requests(mark)).filter(({ name }) => name === definition.metadata.name);
  expect(reads).toHaveLength(1);

  const { conversion } = conversionCrd({ ...calling(app), caBundle: otherCa.cert }).spec;
  await cluster.api.patch(definition, { spec: { conversion } });
  await reports(controller, definition, { failing: 1, findings: ['error UnknownAuthority'] });
  await cluster.api.annotate(definition, { 'cainjector/ignore-findings': 'UnknownAuthority' });
  await reports(controller, definition, { unverified: 1, findings: [] });
  await cluster.api.patch(definition, { spec: { conversion: { strategy: 'None', webhook: null } } });
  await reports(controller, definition, { findings: [] });
});

test('objects with one Service share its reads and handshakes, and no Pods are listed but its own', async () => {
  const app = await deploy();
  let connections = 0;
  const counter = await listen(createServer((socket) => (connections++, socket.destroy())));
  network.route(app.pods[0].address, counter.port);
  for (let made = 0; made < 20; made++) await create(validatingWebhook(calling(app)));
  const mark = cluster.audit.mark();
  const controller = await start(['--monitor-interval=1000h']);
  await eventually(async () => (await controller.metrics()).sum('cainjector_servers') === 20);
  await counter.stop();
  expect(connections).toBe(1);
  await eventuallyPasses(async () => {
    const reads = (await cluster.controller.requests(mark)).filter(({ resource = '' }) =>
      /^(services|pods|endpoint|network|secrets)/.test(resource),
    );
    expect(reads.map(({ verb, namespace, resource }) => `${verb} ${namespace} ${resource}`).sort()).toEqual(
      ['endpointslices', 'networkpolicies', 'pods', 'services'].map((each) => `list ${app.namespace} ${each}`),
    );
  });
});

test('servers that never answer are dialled a few at a time, and hold up no injection', async () => {
  const app = await deploy(10);
  let [open, most] = [0, 0];
  const silent = await listen(
    createServer((socket) => {
      most = Math.max(most, ++open);
      socket.on('end', () => open--).resume();
    }),
  );
  for (const { address } of app.pods) network.route(address, silent.port);
  const source = await create(caSecret(ca.cert));
  const target = await create(validatingWebhook({ ...calling(app), annotations: fromSecret(source) }));
  const controller = await start();
  await eventually(() => open >= 4);
  await cluster.api.apply(withCa(source, otherCa.cert));
  await waitForBundle(cluster.api, target, [ca, otherCa]);
  // The run is still under way.
  expect(await reportOn(controller, target)).toEqual({ findings: [] });
  expect(most).toBeLessThan(app.pods.length);
  await silent.stop();
  await reports(controller, target, { unverified: 10, findings: ['warning Unreachable'] });
});

test('a new webhook is checked before the hosts that hang', async () => {
  const HANGING = 100;
  const dialled = new Set<string>();
  for (let index = 1; index <= HANGING; index++) {
    const address = `127.2.0.${index}`;
    const silent = createServer((socket) => (dialled.add(address), socket.on('error', () => {}).resume()));
    await once(silent.listen(0, address), 'listening');
    onTestFinished(() => void silent.close());
    const url = `https://${address}:${(silent.address() as AddressInfo).port}/`;
    await create(validatingWebhook({ clientConfig: { url }, caBundle: ca.cert }));
  }
  const expired = cluster.own(await startUrlWebhook());
  expired.setCertificate(await ca.issue({ hosts: expired.hosts, notAfter: -60 }));
  const controller = await start();
  await eventually(() => dialled.size > 0);
  const target = await create(validatingWebhook(calling(expired)));
  await reports(controller, target, { failing: 1, findings: ['error ServingExpired'] });
  expect(dialled.size).toBeLessThan(HANGING);
});

describe('what it may not read', () => {
  test('is NotChecked, until it may', async () => {
    const app = await deploy(0);
    const target = await create(validatingWebhook(calling(app)));
    const rules = UPSTREAM_PERMISSIONS.rules.filter(({ resources }) => !resources.includes('apiservices'));
    const identity = await cluster.identity({ rules });
    const controller = await start(['--enable-apiservices-injectable=false'], { kubeconfig: identity.kubeconfig });
    const kind = { kind: 'APIService', metadata: { name: '' } };
    await reports(controller, target, { unverified: 1, findings: ['info NotChecked'] });
    await reports(controller, kind, { findings: ['info NotChecked'] });
    await afterRun(controller);
    expect((await controller.probe('/readyz')).status).toBe(200);

    await identity.setPermissions(permissions);
    await reports(controller, target, { failing: 1, findings: ['error NoEndpoints'] });
    await reports(controller, kind, { findings: [] });
  });

  test('includes the Secrets outside its scope, whatever RBAC allows', async () => {
    const app = await deploy(0);
    const volumes = [{ name: 'tls', secret: { secretName: 'tls' } }];
    await app.addPod({ ca, spec: { volumes }, container: { volumeMounts: [{ name: 'tls', mountPath: '/tls' }] } });
    const target = await create(validatingWebhook(calling(app)));
    const mark = cluster.audit.mark();
    const controller = await start(['--namespace=default']);
    await reports(controller, target, { verified: 1, findings: ['info NotChecked'] });
    await afterRun(controller);
    expect((await cluster.controller.requests(mark)).filter(({ resource }) => resource === 'secrets')).toEqual([]);
  });
});

test('only the leader checks, and its series end with its term', async () => {
  const target = await create(validatingWebhook(calling(await deploy(0))));
  const failing = { failing: 1, findings: ['error NoEndpoints'] };
  const election = [
    '--leader-elect=true',
    `--leader-election-id=${uniqueName()}`,
    '--leader-election-lease-duration=8s',
    '--leader-election-renew-deadline=6s',
    '--leader-election-retry-period=500ms',
  ];
  const identity = await cluster.identity(permissions);
  const first = await start(election, { kubeconfig: identity.kubeconfig });
  await reports(first, target, failing);
  const second = await start(election);
  await afterRun(first);
  const isIdle = async (controller: Controller) => {
    await reports(controller, target, { findings: [] });
    expect((await controller.metrics()).value(LAST_RUN)).toBe(0);
  };
  await isIdle(second);

  await identity.setPermissions({ rules: permissions.rules.filter((each) => each !== LEASES) });
  await reports(second, target, failing);
  await isIdle(first);

  await identity.setPermissions(permissions);
  await second.stop();
  await reports(first, target, failing);
  await afterRun(first);
});

test('a dry run has the metrics and writes no Event, and --once does not check', async () => {
  const target = await create(validatingWebhook({ caBundle: ca.cert }));
  const mark = cluster.audit.mark();
  const args = ['--once', '--enable-monitor', `--kubeconfig=${cluster.controller.kubeconfig}`];
  expect(await cluster.run(args, { env: network.env() })).toMatchObject({ code: 0, stdout: '0 targets ready.\n' });
  expect((await cluster.controller.requests(mark)).filter(({ resource }) => resource === 'services')).toEqual([]);

  const controller = await start(['--dry-run']);
  await reports(controller, target, { failing: 1, findings: ['error ServiceMissing'] });
  // A stop writes every Event that is waiting.
  expect(await controller.stop()).toMatchObject({ code: 0 });
  expect(await eventsOf(cluster.api, target)).toEqual([]);
});
