// No namespace can exhaust or delay the controller. The benchmark has the memory and the times at these limits.
import { beforeAll, expect, test } from 'vitest';
import { joinPem, manyCas } from '../../../harness/bulk-certificates.ts';
import { about, holdBack, startHttpProxy, targetWrite } from '../../../harness/faults/index.ts';
import {
  caSecret,
  configMap,
  fromSecret,
  makeCa,
  nameOf,
  namespace,
  readBundle,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
} from '../../../harness/vitest.ts';
import { inBatches } from '../faults/scene.ts';
import { from, WIDE_PERMISSIONS } from '../sources/scene.ts';

// This etcd takes less than the default, which the controller cannot know.
const cluster = useCluster({ permissions: WIDE_PERMISSIONS, etcdArgs: ['--max-request-bytes=1200000'] });
const ca = await makeCa();
const times = (count, make) => Array.from({ length: count }, make);
const newNamespace = async () => ({ namespace: (await cluster.api.create(namespace())).metadata.name });
const createAll = (objects) => inBatches(objects, (object) => cluster.api.create(object));

let controller;
beforeAll(async () => {
  controller = await cluster.startController(['--enable-configmaps-injectable', '--target-selector=!own']);
});

/** Waits until each of so many targets of a namespace has a reason other than Pending, and groups their names by it. */
function reasonsIn({ namespace }, count, by = controller) {
  return by.waitFor(
    async () => {
      const series = (await by.metrics()).all('cainjector_target_ready', { namespace });
      const names = {};
      for (const { labels } of series) (names[labels.reason || 'ready'] ??= []).push(labels.name);
      return series.length === count && !names.Pending && names;
    },
    { timeout: 90_000, interval: 250 },
  );
}

test("sources beyond a namespace's budget are refused, read once there is room, and never kept from a webhook", async () => {
  const here = await newNamespace();
  const sources = await createAll(times(8, () => caSecret(joinPem(manyCas(900)), here)));
  const targets = await createAll(sources.map((source) => configMap({}, { ...here, annotations: fromSecret(source) })));
  const { ready, SourceInvalid: refused } = await reasonsIn(here, 8);
  expect([ready.length, refused.length]).toEqual([5, 3]);
  const named = (name) => targets.findIndex(({ metadata }) => metadata.name === name);
  const [first, second] = refused.map(named);
  expect((await waitForEvent(cluster.api, targets[first], 'SourceInvalid')).message).toContain('limit of 8 MiB');
  const { stdout } = await cluster.run([
    'status',
    `cm/${refused[0]}`,
    '-n',
    here.namespace,
    '--enable-configmaps-injectable',
    '-o',
    'json',
  ]);
  expect(JSON.parse(stdout).items).toMatchObject([{ reason: 'SourceInvalid' }]);

  const webhook = await cluster.api.create(validatingWebhook({ annotations: fromSecret(sources[first]) }));
  await controller.waitFor(async () => (await readBundle(cluster.api, webhook)).length > 900_000);

  for (const name of ready) await cluster.api.delete(targets[named(name)]);
  await controller.waitFor(async () => (await readBundle(cluster.api, targets[second])).length > 900_000);
});

test('targets whose own fields or annotations are beyond the budget are left alone until there is room', async () => {
  const here = await newNamespace();
  const source = await cluster.api.create(caSecret(ca.cert, here));
  const annotations = fromSecret(source);
  const large = await createAll(
    times(7, () => configMap({ 'ca.crt': joinPem(manyCas(900)) }, { ...here, annotations })),
  );
  const { ready, NotInjectable: refused } = await reasonsIn(here, 7);
  expect([ready.length, refused.length]).toEqual([5, 2]);
  const padded = { ...annotations, 'cainjector/retain': `1h${' '.repeat(250_000)}` };
  await createAll(times(8, () => configMap({}, { ...here, annotations: padded })));
  expect((await reasonsIn(here, 15)).NotInjectable.length).toBeGreaterThan(2);

  for (const target of large.filter(({ metadata }) => ready.includes(metadata.name))) await cluster.api.delete(target);
  await controller.waitFor(async () => (await reasonsIn(here, 10)).ready?.length === 10);
});

test('equal content counts once: the public bundle in more ConfigMaps than the budget has room for copies', async () => {
  const here = await newNamespace();
  const source = await cluster.api.create(caSecret(joinPem(manyCas(150, 1480)), here));
  const annotations = fromSecret(source);
  await createAll(manyCas(50).map((own) => configMap({ 'ca.crt': own.cert }, { ...here, annotations })));
  expect(Object.keys(await reasonsIn(here, 50))).toEqual(['ready']);
});

test('a target whose sources together are too large gets no request', async () => {
  const here = await newNamespace();
  const sources = await createAll(times(2, () => caSecret(joinPem(manyCas(900)), here)));
  const annotations = from(sources.map((source) => `secret:${nameOf(source)}`).join());
  const target = await cluster.api.create(configMap({}, { ...here, annotations }));
  expect((await waitForEvent(cluster.api, target, 'NotInjectable')).message).toContain('room for 1024 KiB');
  const requests = await cluster.controller.requests();
  expect(requests.filter(({ verb, name }) => verb === 'patch' && name === target.metadata.name)).toEqual([]);
});

test('leftovers make room on a cluster whose etcd takes less than the default', async () => {
  const fresh = manyCas(8);
  const source = await cluster.api.create(caSecret(joinPem(fresh)));
  const target = await cluster.api.create(
    validatingWebhook({ caBundle: joinPem(manyCas(34)), annotations: fromSecret(source), webhooks: 30 }),
  );
  await waitForEvent(cluster.api, target, 'BundleTrimmed');
  expect((await readBundle(cluster.api, target)).endsWith(joinPem(fresh))).toBe(true);
});

test("a namespace whose patches hang takes a few workers, and another's change goes through", async ({
  onTestFinished,
}) => {
  const [busy, quiet] = [await newNamespace(), await newNamespace()];
  const labels = { own: 'yes' };
  const [ours, theirs] = await createAll([busy, quiet].map((where) => caSecret(ca.cert, where)));
  await createAll(times(60, () => configMap({}, { ...busy, labels, annotations: fromSecret(ours) })));
  const target = await cluster.api.create(configMap({}, { ...quiet, labels, annotations: fromSecret(theirs) }));
  const proxy = await startHttpProxy(cluster);
  onTestFinished(() => proxy.stop());
  const held = proxy.plant((call) => targetWrite(call) && about(busy.namespace)(call), holdBack);
  const own = await cluster.startController(['--enable-configmaps-injectable', '--target-selector=own'], {
    kubeconfig: proxy.kubeconfig,
  });
  await own.waitFor(() => held.hits.length >= 4);

  const next = await makeCa();
  await waitForBundle(cluster.api, target, [ca]);
  await cluster.api.update(withCa(theirs, next.cert));
  await waitForBundle(cluster.api, target, [ca, next]);
  expect(held.hits).toHaveLength(4);
  held.lift();
  expect(Object.keys(await reasonsIn(busy, 60, own))).toEqual(['ready']);
});
