import { cpSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { about, holdBack, nextPage, targetWrite } from '../../../harness/faults/index.ts';
import {
  caSecret,
  conversionCrd,
  fromSecret,
  installCrd,
  makeCa,
  UPSTREAM_PERMISSIONS,
  useCluster,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { silentLog } from '../../../src/base/log.ts';
import { Client } from '../../../src/kube/client/client.ts';
import { loadRestConfig } from '../../../src/kube/client/kubeconfig.ts';
import { SECRETS } from '../../../src/kube/resource.ts';
import { complaints, inBatches, restarts, stage, watching } from './scene.ts';

const cluster = useCluster();

/** Has etcd forget all its history. */
async function compact() {
  const ask = async (path, body) => {
    const response = await fetch(`${cluster.etcd.url}/v3/kv/${path}`, { method: 'POST', body: JSON.stringify(body) });
    expect(response.status).toBe(200);
    return response.json();
  };
  const { header } = await ask('range', { key: btoa('any') });
  await ask('compaction', { revision: header.revision, physical: true });
}

async function openClient(context) {
  const stop = new AbortController();
  context.onTestFinished(() => stop.abort());
  const config = await loadRestConfig({ kubeconfig: cluster.admin.kubeconfig }, {});
  return Client.open(config, { clock: systemClock, log: silentLog, stop: stop.signal });
}

/** With no watch cache, what etcd forgets is gone at once. Restarts are slow, so one set of flags serves several tests. */
const HARSH = ['--watch-cache=false', '--goaway-chance=0.02'];

async function useHarshServer() {
  if (cluster.apiServer.process.commandLine.includes(HARSH[0])) return;
  await cluster.apiServer.kill();
  await cluster.apiServer.start(HARSH);
}

test('an API server that is down at start, and later killed, is waited for and logged once each time', async (context) => {
  const scene = await stage(cluster, context, 150);
  await cluster.apiServer.kill();
  const controller = await scene.launch(cluster.controller, { ready: false });
  await controller.waitForLog('cannot reach the API server');
  expect((await controller.probe('/readyz')).status).toBe(503);
  expect((await controller.probe('/healthz')).status).toBe(200);
  await cluster.apiServer.start();
  await scene.arrived();
  await controller.waitUntilReady();

  await cluster.apiServer.kill();
  await controller.waitFor(() => controller.lines('cannot reach the API server').length === 2);
  await cluster.apiServer.start();
  await scene.rotate();
  await scene.arrived();
  expect(complaints(controller)).toHaveLength(2);
});

test('a cut connection costs one request a source, spread out, and no line in the log', async (context) => {
  const count = Number(process.env.CAINJECTOR_RECONNECT_SOURCES ?? 200);
  const scene = await stage(cluster, context, count);
  const proxy = await scene.tcpProxy();
  const { token, requests } = await cluster.identity(UPSTREAM_PERMISSIONS);
  const kubeconfig = cluster.writeKubeconfig({ user: { token }, cluster: { server: proxy.url } });
  const controller = await scene.start({ kubeconfig });
  // A watch that is cut within its first second counts as failing, and that is logged.
  const settled = ({ open, time }) => open && Date.now() - time > 3000;
  await controller.waitFor(async () => (await requests()).filter(settled).length === count + 4, { interval: 250 });
  const mark = cluster.audit.mark();
  proxy.cut();
  await scene.rotate();
  await scene.arrived();
  const sent = await requests(mark);
  const reads = sent.filter(({ verb }) => ['get', 'list', 'watch'].includes(verb));
  const times = reads.filter(({ resource }) => resource === 'secrets').map(({ time }) => time);
  expect(times).toHaveLength(count);
  expect(Math.max(...times) - Math.min(...times)).toBeGreaterThan((count - 50) * 2);
  // A list and a watch for each target kind, and a probe or two. A write that meets a conflict is followed by one get.
  const conflicts = sent.filter(({ status }) => status === 409 || status === 422);
  expect(reads.length - count - conflicts.length).toBeLessThanOrEqual(12);
  expect(complaints(controller)).toEqual([]);
});

test('requests that the API server rejects for their size do not use up the connection', async (context) => {
  const client = await openClient(context);
  const address = { resource: SECRETS, ...(await cluster.api.create(caSecret(''))).metadata };
  const patch = (value) => client.patch(address, [{ op: 'add', path: '/metadata/labels', value: { a: value } }]);
  const large = 'x'.repeat(12 * 1024 * 1024);
  for (let round = 0; round < 30; round++) await expect(patch(large)).rejects.toMatchObject({ status: 413 });
  expect((await patch('b')).metadata.labels).toEqual({ a: 'b' });
});

test("the error for a CRD's bundle that the API server rejects gives the cause", async (context) => {
  const client = await openClient(context);
  const crd = conversionCrd({ caBundle: (await makeCa()).cert });
  await installCrd(cluster.api, crd);
  const resource = { group: 'apiextensions.k8s.io', version: 'v1', plural: 'customresourcedefinitions' };
  const path = '/spec/conversion/webhook/clientConfig/caBundle';
  const minor = await cluster.api.minorVersion();
  const patching = client.patch({ resource, name: crd.metadata.name }, [
    { op: 'add', path, value: btoa('no PEM '.repeat(100_000)) },
  ]);
  // Older API servers store any bundle in a CRD.
  if (minor < 31) await expect(patching).resolves.toBeDefined();
  else await expect(patching).rejects.toThrow(/caBundle: Invalid value: .{3,10}: unable to load root certificates/);
});

test('a write that is under way when etcd is killed is made once etcd is back', async (context) => {
  const scene = await stage(cluster, context);
  const proxy = await scene.httpProxy();
  const controller = await scene.start(proxy);
  const fault = proxy.plant(targetWrite, holdBack);
  await scene.rotate();
  await controller.waitFor(() => fault.hits.length > 0);
  await cluster.etcd.stop();
  fault.lift();
  await cluster.etcd.start();
  await scene.arrived();
  await cluster.apiServer.waitUntilReady();
  await scene.rotate();
  await scene.arrived();
});

test('what was deleted while the controller was away is noticed', async (context) => {
  const scene = await stage(cluster, context);
  const source = await cluster.api.create(caSecret(scene.ca.cert));
  const [orphan, gone] = await Promise.all([1, 2].map(() => scene.addTarget(fromSecret(source))));
  const proxy = await scene.tcpProxy();
  const controller = await scene.start(proxy);
  await waitForBundle(cluster.api, orphan, [scene.ca]);
  await waitForBundle(cluster.api, gone, [scene.ca]);
  proxy.refuse();
  await cluster.api.delete(source);
  await cluster.api.delete(gone);
  proxy.restore();
  await waitForEvent(cluster.api, orphan, 'SourceNotFound');
  await waitForBundle(cluster.api, orphan, [scene.ca]);
  await controller.waitForPass(async () => {
    const names = (await controller.metrics()).all('cainjector_target_ready').map(({ labels }) => labels.name);
    expect(names.sort()).toEqual([scene.targets[0].metadata.name, orphan.metadata.name].sort());
  });
});

test('after etcd is restored from a backup, changes with versions from the past arrive', async (context) => {
  const scene = await stage(cluster, context);
  const { dataDir } = cluster.etcd;
  await cluster.etcd.stop();
  cpSync(dataDir, `${dataDir}.backup`, { recursive: true });
  await cluster.etcd.start();
  await cluster.apiServer.waitUntilReady();
  const controller = await scene.start();
  await inBatches(Array(200).fill(), (_, index) => cluster.api.annotate(scene.sources[0], { count: String(index) }));
  await scene.rotate();
  await scene.arrived();
  const versionOfSource = async () => Number((await cluster.api.get(scene.sources[0])).metadata.resourceVersion);
  const lost = await versionOfSource();

  await Promise.all([cluster.apiServer.kill(), cluster.etcd.kill()]);
  rmSync(dataDir, { recursive: true });
  renameSync(`${dataDir}.backup`, dataDir);
  await cluster.etcd.start();
  await cluster.apiServer.start(HARSH);

  await controller.waitForLog('answers again');
  for (let round = 0; round < 2; round++) {
    await scene.rotate();
    await scene.arrived();
  }
  expect(await versionOfSource()).toBeLessThan(lost);
});

test('a watch from a version that was compacted away gives way to a list', async (context) => {
  await useHarshServer();
  const scene = await stage(cluster, context);
  const proxy = await scene.httpProxy();
  const controller = await scene.launch(proxy);
  await scene.arrived();
  await watching(controller, proxy, scene);
  // A watch that has heard something resumes; a quiet one would list anyway.
  await scene.rotate();
  await scene.arrived();
  const fault = proxy.plant(about('secrets'), holdBack);
  proxy.endWatches(about('secrets'));
  await controller.waitFor(() => fault.hits.length > 0);
  expect(fault.hits[0].watch).toBe(true);
  await scene.rotate();
  await scene.rotate();
  await compact();
  fault.lift();
  await scene.arrived();
  expect(await restarts(controller, 'expired')).toBe(1);
  expect(complaints(controller)).toEqual([]);
});

test('a list whose continue token has expired starts again, and forgets no target meanwhile', async (context) => {
  await useHarshServer();
  const scene = await stage(cluster, context);
  const proxy = await scene.httpProxy({ pageSize: 1 });
  const annotations = fromSecret(scene.sources[0]);
  scene.targets.push(await scene.addTarget(annotations), await scene.addTarget(annotations));
  const controller = await scene.start(proxy);
  await watching(controller, proxy, scene);
  const fault = proxy.plant((call) => nextPage(call) && about('validatingwebhookconfigurations')(call), holdBack);
  proxy.cut();
  await controller.waitFor(() => fault.hits.length > 0);
  await scene.rotate();
  await scene.arrived();
  scene.targets.push(await scene.addTarget(annotations));
  await compact();
  fault.lift();
  await scene.arrived();
  expect(fault.hits[0].status).toBe(410);
});

test("the API server's own GOAWAYs fail no write and restart no watch, with 300 sources", async (context) => {
  await useHarshServer();
  const scene = await stage(cluster, context, 300);
  const proxy = await scene.tcpProxy();
  const controller = await scene.start(proxy);
  // Its 304 watches fit on 4 connections. Each request has a chance of 2% to cost another.
  do {
    await scene.rotate();
    await scene.arrived();
  } while (proxy.attempts.length < 8);
  expect(await restarts(controller)).toBe(0);
  expect((await controller.metrics()).sum('cainjector_writes_total', { result: 'error' })).toBe(0);
  expect(complaints(controller)).toEqual([]);
});
