import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { silentLog } from '../../../src/base/log.ts';
import { ApiError, ConnectionError } from '../../../src/kube/errors.ts';
import { LeaderElector } from '../../../src/kube/leader-election.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);
const SETTINGS = { namespace: 'a', name: 'b', leaseDuration: 60_000, renewDeadline: 40_000, retryPeriod: 15_000 };

/** One Lease with conditional writes. A replica's `fault` fails its requests. */
function cluster() {
  const server = { lease: undefined, versions: 0 };
  server.start = (identity, clock = systemClock) => {
    const stop = new AbortController();
    const write = async (_, lease) => {
      if (replica.fault) throw replica.fault;
      if (lease.metadata.resourceVersion !== server.lease?.metadata.resourceVersion)
        throw new ApiError(409, 'conflict');
      return (server.lease = { ...lease, metadata: { ...lease.metadata, resourceVersion: `${++server.versions}` } });
    };
    const elector = new LeaderElector(
      { get: async () => server.lease, create: write, update: write },
      SETTINGS,
      identity,
      clock,
      silentLog,
    );
    const replica = { elector, fault: undefined, stop: () => stop.abort(), leads: () => Boolean(elector.term()) };
    void elector.run(stop.signal);
    return replica;
  };
  return server;
}

test('of two that start together one leads, for as long as it renews', async () => {
  const { start } = cluster();
  const replicas = [start('one'), start('two')];
  for (let minute = 0; minute < 30; minute++) {
    await pass(60);
    expect(replicas.map(({ leads }) => leads())).toEqual([true, false]);
  }
});

test.each([0, 86_400_000, -86_400_000])(
  'a leader that cannot renew stops before a standby starts, with clocks %i ms apart',
  async (skew) => {
    const server = cluster();
    const leader = server.start('one');
    await pass(1);
    const standby = server.start('two', { ...systemClock, now: () => Date.now() + skew });
    const term = leader.elector.term();
    leader.fault = new ConnectionError('cut off');
    await pass(38.9);
    expect(term.aborted).toBe(false);
    await pass(0.2);
    expect(term.aborted).toBe(true);
    await pass(20.8);
    expect(standby.leads()).toBe(false);
    await pass(0.2);
    expect([standby.leads(), server.lease.spec.leaseTransitions]).toEqual([true, 1]);
    leader.fault = undefined;
    await pass(300);
    expect([leader.leads(), standby.leads()]).toEqual([false, true]);
  },
);

test('a failure shorter than the renew deadline does not end the term', async () => {
  const leader = cluster().start('one');
  await pass(1);
  const term = leader.elector.term();
  leader.fault = new ApiError(500, 'down');
  await pass(35);
  leader.fault = undefined;
  await pass(120);
  expect([term.aborted, leader.elector.problem]).toEqual([false, undefined]);
});

test('a released Lease is taken within one retry period', async () => {
  const { start } = cluster();
  const [leader, standby] = [start('one'), start('two')];
  await pass(20);
  leader.stop();
  await leader.elector.release();
  expect(leader.leads()).toBe(false);
  await pass(15);
  expect(standby.leads()).toBe(true);
});

test("a deleted Lease is not taken while its holder's claim lasts", async () => {
  const server = cluster();
  const [leader, standby] = [server.start('one'), server.start('two')];
  await pass(16);
  leader.fault = new ConnectionError('cut off');
  server.lease = undefined;
  await pass(45);
  expect([leader.leads(), standby.leads()]).toEqual([false, false]);
  await pass(30);
  expect(standby.leads()).toBe(true);
});

test('only a failed call of a webhook is a lock-out, and it ends with the next write', async () => {
  const replica = cluster().start('one');
  replica.fault = new ApiError(500, 'Internal error occurred: failed calling webhook "all.example.com": x509');
  await pass(1);
  expect(replica.elector.lockedOutBy).toBe('all.example.com');
  const { fault } = replica;
  replica.fault = new ApiError(400, `admission webhook "other" denied the request: ${fault.message}`);
  await pass(2);
  expect(replica.elector.lockedOutBy).toBeUndefined();
  replica.fault = fault;
  await pass(2);
  replica.fault = undefined;
  await pass(2);
  expect([replica.elector.lockedOutBy, replica.leads()]).toEqual([undefined, true]);
});
