import { describe, expect, test } from 'vitest';
import { about, anyCall, holdBack, targetWrite } from '../../../harness/faults/index.ts';
import { ref, rule, UPSTREAM_PERMISSIONS, useCluster } from '../../../harness/vitest.ts';
import { stage } from './scene.ts';

const LEASE_RULES = { default: [rule('coordination.k8s.io', ['leases'], ['create', 'get', 'update'])] };
const cluster = useCluster({ permissions: { rules: UPSTREAM_PERMISSIONS.rules, namespaceRules: LEASE_RULES } });

/** Seconds. */
const BRISK = { 'lease-duration': 9, 'renew-deadline': 6, 'retry-period': 1 };
/** No Lease expires while a test runs. */
const PATIENT = { 'lease-duration': 600, 'renew-deadline': 400, 'retry-period': 2 };

const leaseOf = (scene) => ref('Lease', scene.labels.scene, 'default');
const holderOf = async (scene) => (await cluster.api.get(leaseOf(scene))).spec.holderIdentity;
const isClaim = (call) => about('leases')(call) && call.method !== 'GET';
const claimant = (call) => JSON.parse(call.body).spec.holderIdentity;

/** Starts a replica behind a proxy of its own, which records what it sends. */
async function replica(scene, timing = BRISK, { plant = (proxy) => void proxy, ...options } = {}) {
  const proxy = await scene.httpProxy();
  plant(proxy);
  const settings = { ...timing, namespace: 'default', id: scene.labels.scene };
  const flags = Object.entries(settings).map(
    ([name, value]) => `--leader-election-${name}=${value}${+value ? 's' : ''}`,
  );
  const controller = await scene.launch(proxy, { args: ['--leader-elect', ...flags], ...options });
  const gauge = async () =>
    (await controller.metrics()).value('leader_election_master_status', { name: scene.labels.scene });
  return {
    proxy,
    controller,
    leads: () => controller.waitForPass(async () => expect(await gauge()).toBe(1), { timeout: 60_000 }),
    standsBy: () => controller.waitForPass(async () => expect(await gauge()).toBe(0), { timeout: 60_000 }),
    writes: () => proxy.calls.filter((call) => call.method !== 'GET' && !isClaim(call)),
    claims: () => proxy.calls.filter((call) => isClaim(call) && call.status < 300 && claimant(call)),
  };
}

async function pair(scene, timing?) {
  const leader = await replica(scene, timing);
  await leader.leads();
  const standby = await replica(scene, timing);
  await standby.standsBy();
  await scene.rotate();
  await scene.arrived();
  return [leader, standby];
}

/** Every write, an Event too, came from the replica whose claim was the last before it. Each has one identity. */
function expectOneWriterAtATime(replicas) {
  const claims = replicas
    .flatMap((by) => by.claims().map(({ time }) => ({ by, time })))
    .sort((a, b) => a.time - b.time);
  for (const writer of replicas) {
    const intruding = writer
      .writes()
      .filter(({ time }) => claims.findLast((claim) => claim.time <= time)?.by !== writer);
    expect(intruding.map(({ path }) => path)).toEqual([]);
    expect(writer.writes()).not.toHaveLength(0);
    expect(new Set(writer.claims().map(claimant)).size).toBe(1);
  }
  expect(new Set(replicas.map((by) => claimant(by.claims()[0]))).size).toBe(replicas.length);
}

describe.concurrent('leader election', () => {
  test('a leader that was stopped writes nothing when it continues, and can lead again', async (context) => {
    const scene = await stage(cluster, context);
    const [first, second] = await pair(scene);
    first.controller.signal('SIGSTOP');
    await scene.rotate();
    await second.leads();
    await scene.arrived();
    // So that the first wakes up to work that is still to do.
    const held = second.proxy.plant(targetWrite, holdBack);
    await scene.rotate();
    first.controller.signal('SIGCONT');
    await first.controller.waitForLog('Standing by');
    await first.standsBy();
    held.lift();
    await scene.arrived();

    await second.controller.stop();
    await first.leads();
    await scene.rotate();
    await scene.arrived();
    expectOneWriterAtATime([first, second]);
  });

  test('after SIGKILL the standby waits until the Lease has run out, then writes', async (context) => {
    const scene = await stage(cluster, context);
    const [first, second] = await pair(scene);
    await first.controller.kill();
    await scene.rotate();
    await scene.arrived();
    await second.leads();
    expect(second.claims()[0].time - first.claims().at(-1).time).toBeGreaterThan(BRISK['lease-duration'] * 1000 - 50);
    expect((await cluster.api.get(leaseOf(scene))).spec.leaseTransitions).toBe(1);
    expectOneWriterAtATime([first, second]);
  });

  test('a leader whose renewals stall stops writing before the standby starts', async (context) => {
    const scene = await stage(cluster, context);
    const [first, second] = await pair(scene);
    first.proxy.plant(about('leases'), holdBack);
    // Changes keep coming, and the first replica could still write them.
    await second.controller.waitFor(
      async () => {
        await scene.rotate();
        return second.writes().some(targetWrite);
      },
      { interval: 300, timeout: 60_000 },
    );
    await first.standsBy();
    await scene.arrived();
    expectOneWriterAtATime([first, second]);
  });

  test('when all calls stall past the renew deadline, writes stop, and the same process leads again', async (context) => {
    const scene = await stage(cluster, context);
    const only = await replica(scene);
    await scene.arrived();
    const identity = await holderOf(scene);
    const stall = only.proxy.plant(anyCall, holdBack);
    await scene.rotate();
    await only.standsBy();
    await only.controller.waitFor(() => only.writes().every(({ open }) => !open));
    expect((await only.controller.probe('/healthz')).status).toBe(200);
    const writes = only.writes().length;
    await scene.rotate();
    const attempts = stall.hits.length;
    await only.controller.waitFor(() => stall.hits.length > attempts);
    expect(only.writes()).toHaveLength(writes);
    stall.lift();
    await only.leads();
    await scene.arrived();
    expect(await holderOf(scene)).toBe(identity);
  });

  test('after SIGTERM the standby leads at its next try, and lists nothing', async (context) => {
    const scene = await stage(cluster, context, 5);
    const [first, second] = await pair(scene, PATIENT);
    await second.controller.waitFor(() => second.proxy.watches.length === 9);
    const before = second.proxy.calls.length;
    expect((await first.controller.stop()).code).toBe(0);
    const exitedAt = Date.now();
    await scene.rotate();
    await scene.arrived();
    const reads = second.proxy.calls.slice(before).filter(({ method }) => method === 'GET');
    expect(reads.filter((call) => !about('leases')(call) && !about('events')(call))).toEqual([]);
    expect(reads.filter(about('leases')).filter(({ time }) => time > exitedAt).length).toBeLessThanOrEqual(1);
    expectOneWriterAtATime([first, second]);
  });

  test('SIGTERM frees a Lease whose claim was written but not yet answered', async (context) => {
    const scene = await stage(cluster, context);
    const writeAndHang = async (call, lifted) => {
      await cluster.api.create(JSON.parse(call.body));
      await holdBack(call, lifted);
    };
    const plant = (proxy) => proxy.plant((call) => isClaim(call) && call.method === 'POST', writeAndHang);
    const { controller } = await replica(scene, PATIENT, { plant, ready: false });
    await controller.waitFor(() => holderOf(scene));
    await controller.stop();
    expect(await holderOf(scene)).toBeFalsy();
  });

  test('a deleted Lease is put back by its holder, not taken by the standby', async (context) => {
    const scene = await stage(cluster, context);
    const [, second] = await pair(scene, PATIENT);
    const identity = await holderOf(scene);
    await cluster.api.delete(leaseOf(scene));
    await scene.rotate();
    await scene.arrived();
    expect(await second.controller.waitFor(() => holderOf(scene))).toBe(identity);
    expect(second.proxy.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
  });

  test('a denied Lease means not ready, names the flag to set, and is picked up once granted', async (context) => {
    const scene = await stage(cluster, context);
    const identity = await cluster.identity({ rules: UPSTREAM_PERMISSIONS.rules });
    const args = ['--leader-elect', '--leader-election-retry-period=500ms'];
    const controller = await scene.launch(identity, { args, ready: false });
    await controller.waitForLog('--leader-election-namespace');
    const { status, body } = await controller.probe('/readyz');
    expect(status).toBe(503);
    expect(body).toMatch(/kube-system.*--leader-election-namespace/);
    await controller.waitFor(async () => (await identity.requests()).filter(({ status }) => status === 403).length > 2);
    expect(controller.lines('--leader-election-namespace')).toHaveLength(1);
    expect((await identity.requests()).filter(({ verb }) => verb === 'patch')).toEqual([]);
    await identity.setPermissions(UPSTREAM_PERMISSIONS);
    await scene.arrived();
    await controller.waitUntilReady();
  });
});

test('a frozen API server ends the term, and afterwards one replica leads', async (context) => {
  const scene = await stage(cluster, context);
  const replicas = await pair(scene);
  const held = replicas[0].proxy.plant(targetWrite, holdBack);
  await scene.rotate();
  cluster.apiServer.process.signal('SIGSTOP');
  try {
    for (const { standsBy } of replicas) await standsBy();
  } finally {
    cluster.apiServer.process.signal('SIGCONT');
  }
  held.lift();
  await scene.arrived();
  expectOneWriterAtATime(replicas.filter(({ writes }) => writes().length > 0));
});
