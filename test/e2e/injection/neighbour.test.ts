import { randomBytes } from 'node:crypto';
import { afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { holdBack, startHttpProxy, startTcpProxy, targetWrite } from '../../../harness/faults/index.ts';
import {
  base64,
  bundlesOf,
  caSecret,
  conversionCrd,
  crd,
  eventually,
  eventuallyPasses,
  fromSecret,
  INJECT_APISERVER_CA,
  isWrite,
  makeCa,
  TARGET_KINDS,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { expectProblem, expectReady } from './reports.ts';

const cluster = useCluster();
const ca = await makeCa();
const UPSTREAM = 'cert-manager-cainjector';

// Each test starts a controller and counts its requests, so no test may leave targets behind.
const created: KubeObject[] = [];
afterEach(async () => {
  for (const object of created.splice(0)) {
    await cluster.api.delete(object);
    await eventually(async () => (await cluster.api.find(object)) === undefined);
  }
});

/** Applies a manifest as Helm 4 and Flux do: server-side, and without taking fields from others. */
function deploy(manifest: KubeObject) {
  created.push(manifest);
  return cluster.api.apply(manifest, { fieldManager: 'helm', force: false });
}

async function newSource() {
  const source = await cluster.api.create(caSecret(ca.cert));
  return { source, annotations: fromSecret(source) };
}

const managersOf = async (target: KubeObject): Promise<string[]> =>
  (await cluster.api.get(target)).metadata.managedFields.map((entry: KubeObject) => entry.manager);

const writesSince = async (mark: number) => (await cluster.controller.requests(mark)).filter(isWrite);

describe('writes', () => {
  test.for(Object.entries(TARGET_KINDS))('nothing but caBundle changes on a %s', async ([, build]) => {
    const { annotations } = await newSource();
    const manifest = build({ annotations: { ...annotations, note: 'ours' }, labels: { app: 'ours' }, webhooks: 2 });
    const before = await deploy(manifest);
    await cluster.startController();
    const after = await waitForBundle(cluster.api, manifest, [ca]);

    const mayChange = ['caBundle', 'resourceVersion', 'generation', 'managedFields', 'status'];
    const rest = (object: KubeObject) =>
      JSON.parse(JSON.stringify(object, (key, value) => (mayChange.includes(key) ? undefined : value)));
    expect(rest(after)).toEqual(rest(before));
    expect(bundlesOf(await deploy(manifest))).toEqual(bundlesOf(after));
  });

  test('an injection is one patch, and a restart on a settled cluster writes nothing', async () => {
    const { annotations } = await newSource();
    const webhook = await deploy(validatingWebhook({ annotations, webhooks: 3 }));
    const others = await Promise.all(Object.values(TARGET_KINDS).map((build) => deploy(build({ annotations }))));
    const started = cluster.audit.mark();
    const first = await cluster.startController();
    for (const target of [webhook, ...others]) {
      await waitForEvent(cluster.api, target, 'Injected');
      await expectReady(first, target);
    }
    expect(await first.stop()).toMatchObject({ code: 0 });
    const writes = await writesSince(started);
    expect(writes.filter(({ name }) => name === webhook.metadata.name)).toMatchObject([{ verb: 'patch', status: 200 }]);

    const restarted = cluster.audit.mark();
    const second = await cluster.startController();
    for (const target of [webhook, ...others]) await expectReady(second, target);
    await second.stop();
    const verbs = (await cluster.controller.requests(restarted)).map(({ verb }) => verb);
    expect(verbs).toContain('list');
    expect(verbs.filter((verb) => !['get', 'list', 'watch'].includes(verb))).toEqual([]);
  });

  test.for([
    ['reordered', { op: 'move', from: '/webhooks/1', path: '/webhooks/0' }, [1, 0]],
    ['shortened', { op: 'remove', path: '/webhooks/0' }, [1]],
  ] as const)('webhooks that are %s while a patch is under way each keep their own CA', async ([, edit, order]) => {
    const own = [await makeCa(), await makeCa()];
    const manifest = validatingWebhook({ annotations: (await newSource()).annotations, webhooks: 2 });
    own.forEach(({ cert }, index) => (manifest.webhooks[index].clientConfig.caBundle = base64(cert)));
    await deploy(manifest);
    const proxy = await startHttpProxy(cluster);
    onTestFinished(() => proxy.stop());
    const delay = proxy.plant(targetWrite, holdBack);
    const controller = await cluster.startController([], { kubeconfig: proxy.kubeconfig });
    await eventually(() => delay.hits.length > 0);

    await cluster.api.patch(manifest, [edit]);
    delay.lift();
    await expectReady(controller, manifest);
    expect(bundlesOf(await cluster.api.get(manifest))).toEqual(order.map((index) => own[index].cert + ca.cert));
    expect(controller.lines(/NotInjectable|WriteFailed/)).toEqual([]);
  });
});

describe('under server-side apply', () => {
  /** Writes the bundle as upstream does, by an Apply that holds only the path to it. */
  async function injectAsUpstream({ apiVersion, kind, metadata, webhooks }: KubeObject) {
    const clientConfig = { caBundle: base64(ca.cert) };
    const fields = webhooks
      ? { webhooks: webhooks.map(({ name }: KubeObject) => ({ name, clientConfig })) }
      : { spec: { conversion: { webhook: { clientConfig } } } };
    const object = { apiVersion, kind, metadata: { name: metadata.name }, ...fields };
    await cluster.api.apply(object, { fieldManager: UPSTREAM });
  }

  const withoutLastWebhook = (manifest: KubeObject) => ({ ...manifest, webhooks: manifest.webhooks.slice(0, -1) });
  const withoutConversion = (manifest: KubeObject) => ({
    ...manifest,
    spec: { ...manifest.spec, conversion: undefined },
  });

  test('a chart can remove a webhook', async () => {
    const manifest = validatingWebhook({ annotations: (await newSource()).annotations, webhooks: 2 });
    await deploy(manifest);
    await cluster.startController();
    await waitForBundle(cluster.api, manifest, [ca]);
    expect(await managersOf(manifest)).toContain('cainjector');
    expect(bundlesOf(await deploy(withoutLastWebhook(manifest)))).toEqual([ca.cert]);
  });

  test("a chart can remove a CRD's conversion, also after a change of CA", async () => {
    const { source, annotations } = await newSource();
    const manifest = conversionCrd({ annotations });
    await deploy(manifest);
    await cluster.startController();
    await waitForBundle(cluster.api, manifest, [ca]);
    const next = await makeCa();
    await cluster.api.apply(withCa(source, next.cert));
    await waitForBundle(cluster.api, manifest, [ca, next]);

    await eventuallyPasses(async () => expect(await managersOf(manifest)).not.toContain('cainjector'));
    expect((await deploy(withoutConversion(manifest))).spec.conversion).toEqual({ strategy: 'None' });
  });

  test.for([
    ['a webhook', validatingWebhook, withoutLastWebhook, [ca.cert]],
    ["a CRD's conversion", conversionCrd, withoutConversion, ['']],
  ] as const)('a chart can remove %s that upstream injected before us', async ([, build, shrink, left]) => {
    const manifest = build({ annotations: (await newSource()).annotations, webhooks: 2 });
    await deploy(manifest);
    await injectAsUpstream(manifest);
    await expect(deploy(shrink(manifest))).rejects.toMatchObject({ status: 422 });

    await cluster.startController();
    await eventuallyPasses(async () => expect(await managersOf(manifest)).not.toContain(UPSTREAM));
    await waitForBundle(cluster.api, manifest, [ca]);
    expect(await managersOf(manifest)).toContain('helm');
    expect(bundlesOf(await deploy(shrink(manifest)))).toEqual(left);
  });

  test('an upstream that still runs is not fought over its entry', async () => {
    const { annotations } = await newSource();
    const manifest = validatingWebhook({ annotations });
    await deploy(manifest);
    await injectAsUpstream(manifest);
    await cluster.startController();
    await eventuallyPasses(async () => expect(await managersOf(manifest)).not.toContain(UPSTREAM));

    await injectAsUpstream(manifest);
    await waitForEvent(cluster.api, await deploy(validatingWebhook({ annotations })), 'Injected');
    expect(await managersOf(manifest)).toContain(UPSTREAM);
  });
});

describe('a fight', () => {
  /** Waits until a fight is past its burst, and checks that it has kept to 10 writes and then one a second. */
  async function expectDamped({ metadata }: KubeObject, since: number, startedAt: number) {
    const writes = await eventually(async () => {
      const landed = (await writesSince(since)).filter(({ name, status }) => name === metadata.name && status === 200);
      return landed.length >= 14 && landed;
    });
    const seconds = (writes.at(-1)!.time - startedAt) / 1000;
    expect(writes.length).toBeLessThanOrEqual(10 + seconds);
  }

  test('with a writer that keeps undoing the bundle is damped and reported, and ends well', async () => {
    const { annotations } = await newSource();
    const manifest = validatingWebhook({ annotations, caBundle: '\n' });
    await deploy(manifest);
    const since = cluster.audit.mark();
    const truce = new AbortController();
    onTestFinished(() => truce.abort());
    const changes = await cluster.api.watch(manifest, { signal: truce.signal });
    const rival = (async () => {
      for await (const { object } of changes) {
        if (object.metadata.name !== manifest.metadata.name || bundlesOf(object)[0] === '\n') continue;
        await cluster.api.apply(manifest, { fieldManager: 'stubborn-operator' });
      }
    })();

    const startedAt = Date.now();
    const controller = await cluster.startController();
    expect(await expectProblem(cluster.api, controller, manifest, 'Contested')).toContain('stubborn-operator');
    await waitForBundle(cluster.api, await deploy(validatingWebhook({ annotations })), [ca]);
    await expectDamped(manifest, since, startedAt);

    truce.abort();
    await rival;
    await waitForBundle(cluster.api, manifest, [ca]);
  });

  test('between two controllers that want different bundles is damped, and Contested', async () => {
    const annotations = { [INJECT_APISERVER_CA]: 'true' };
    const target = await deploy(validatingWebhook({ annotations }));
    const since = cluster.audit.mark();
    const trustingMore = cluster.writeKubeconfig({
      user: { token: cluster.admin.token },
      cluster: { 'certificate-authority-data': base64(cluster.ca.cert + ca.cert) },
    });
    await cluster.startController(['--rotation=replace', '--field-manager=other-injector'], {
      kubeconfig: trustingMore,
    });
    const startedAt = Date.now();
    const controller = await cluster.startController(['--rotation=replace']);
    await expectProblem(cluster.api, controller, target, 'Contested');
    expect(controller.lines('Contested').join('\n')).toContain('other-injector');
    await expectDamped(target, since, startedAt);
  });
});

describe('load on the API server', () => {
  test('a Secret is watched by name, once, and only while a target names it', async () => {
    const { source, annotations } = await newSource();
    const since = cluster.audit.mark();
    await cluster.startController();
    const secretRequests = async () =>
      (await cluster.controller.requests(since)).filter(({ resource }) => resource === 'secrets');
    const openWatches = async () => (await secretRequests()).filter(({ open }) => open);
    expect(await secretRequests()).toEqual([]);

    const targets = [await deploy(validatingWebhook({ annotations })), await deploy(conversionCrd({ annotations }))];
    for (const target of targets) await waitForBundle(cluster.api, target, [ca]);
    await eventuallyPasses(async () => expect(await openWatches()).toHaveLength(1));
    const { name, namespace } = source.metadata;
    for (const request of await secretRequests()) expect(request).toMatchObject({ name, namespace });

    for (const target of targets) await cluster.api.delete(target);
    await eventuallyPasses(async () => expect(await openWatches()).toEqual([]));
  });

  test('CRDs are read as metadata, and only annotated ones are fetched', async () => {
    const SIZE = 300_000;
    const deployLargeCrd = () => {
      const manifest = crd();
      // Random, so that compression cannot hide it.
      manifest.spec.versions[0].schema.openAPIV3Schema.description = randomBytes(SIZE).toString('base64');
      return deploy(manifest);
    };
    const proxy = await startTcpProxy(cluster);
    onTestFinished(() => proxy.stop());
    let readThatMuch = false;
    void proxy.cutAfter(SIZE).then(() => (readThatMuch = true));

    await deployLargeCrd();
    const since = cluster.audit.mark();
    await cluster.startController([], { kubeconfig: proxy.kubeconfig });
    await deployLargeCrd();
    const target = await deploy(conversionCrd({ annotations: (await newSource()).annotations }));
    await waitForBundle(cluster.api, target, [ca]);

    expect(readThatMuch).toBe(false);
    const fetched = (await cluster.controller.requests(since))
      .filter(({ verb, resource }) => verb === 'get' && resource === 'customresourcedefinitions')
      .map(({ name }) => name);
    expect(new Set(fetched)).toEqual(new Set([target.metadata.name]));
  });
});
