import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { about, failWith, holdBack } from '../../../harness/faults/index.ts';
import { isolatedEnv } from '../../../harness/isolation.ts';
import {
  caSecret,
  conversionCrd,
  eventually,
  fromSecret,
  nameOf,
  PROGRAM,
  ref,
  useCluster,
} from '../../../harness/vitest.ts';
import { stage } from '../faults/scene.ts';
import { readiness } from './reports.ts';

const cluster = useCluster();
const LEASE = ref('Lease', 'cert-manager-cainjector-leader-election', 'kube-system');
const holder = async () => (await cluster.api.find(LEASE))?.spec.holderIdentity;

test('status leaves out a CRD that is deleted between its list and its get', async (context) => {
  const scene = await stage(cluster, context);
  const doomed = await scene.addTarget(fromSecret(scene.sources[0]), conversionCrd);
  const proxy = await scene.httpProxy();
  const get = proxy.plant(about(doomed.metadata.name), holdBack);
  const status = cluster.spawn([
    'status',
    `--kubeconfig=${proxy.kubeconfig}`,
    '-l',
    `scene=${scene.labels.scene}`,
    '-o',
    'json',
    '--timeout=1h',
  ]);
  await status.waitFor(() => get.hits.length > 0);
  await cluster.api.delete(doomed);
  await eventually(async () => !(await cluster.api.find(doomed)));
  get.lift();
  const { code, stdout } = await status.exited;
  expect([code, JSON.parse(stdout).items.map(({ name }) => name)]).toEqual([0, [scene.targets[0].metadata.name]]);
});

test('a ready target that is pointed at a source whose list is throttled is Pending', async (context) => {
  const scene = await stage(cluster, context);
  const proxy = await scene.httpProxy();
  const controller = await scene.start(proxy);
  const [target] = scene.targets;
  const source = await cluster.api.create(caSecret(scene.ca.cert));
  const throttle = proxy.plant(
    ({ query }) => query.get('fieldSelector')?.includes(source.metadata.name),
    failWith(429, 1),
  );
  await cluster.api.annotate(target, { 'cainjector/sources': `secret:${nameOf(source)}` });
  await controller.waitForPass(async () =>
    expect(await readiness(controller, target)).toEqual([{ value: 0, reason: 'Pending' }]),
  );
  throttle.lift();
  await controller.waitForPass(async () =>
    expect(await readiness(controller, target)).toEqual([{ value: 1, reason: '' }]),
  );
});

test("the metrics of upstream's dashboards are there", async (context) => {
  const controller = await (await stage(cluster, context)).start();
  const metrics = await controller.metrics();
  const labels = { controller: 'validatingwebhookconfiguration' };
  expect(metrics.value('workqueue_depth', { ...labels, name: labels.controller, priority: '0' })).toBe(0);
  for (const name of ['adds_total', 'queue_duration_seconds_count', 'work_duration_seconds_count'])
    expect(metrics.value(`workqueue_${name}`, { ...labels, name: labels.controller }), name).toBeGreaterThan(0);
  expect(metrics.value('controller_runtime_active_workers', labels)).toBe(0);
  expect(metrics.value('controller_runtime_max_concurrent_reconciles', labels)).toBe(16);
});

test('SIGHUP frees the Lease and exits', async () => {
  const controller = await cluster.startController(['--leader-elect']);
  await controller.waitFor(async () => Boolean(await holder()));
  controller.signal('SIGHUP');
  expect(await controller.exited).toMatchObject({ code: 0 });
  expect(await holder()).toBe('');
});

test('SIGTERM frees the Lease and exits while nobody reads the log', async (context) => {
  const scene = await stage(cluster, context);
  // Each request is logged with its selector, so a long one soon fills the pipe and the reader's buffer.
  const padding = Array.from({ length: 500 }, (_, index) => `!${'a'.repeat(50)}${index}`).join();
  const args = [
    `--kubeconfig=${cluster.controller.kubeconfig}`,
    '--metrics-listen-address=0',
    '--v=6',
    `--target-selector=${padding}`,
    '--enable-configmaps-injectable',
  ];
  const child = spawn(process.execPath, [PROGRAM, ...args], { env: isolatedEnv() });
  context.onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  await scene.arrived();
  await eventually(
    async () => (await cluster.controller.requests()).filter(({ uri }) => uri.length > 25_000).length >= 14,
    { interval: 500, timeout: 90_000 },
  );
  child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
  expect(await holder()).toBe('');
});
