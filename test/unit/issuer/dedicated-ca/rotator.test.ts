import { expect, test } from 'vitest';
import { type Clock, MINUTE, SECOND } from '../../../../src/base/clock.ts';
import { clockWarning, Rotator } from '../../../../src/issuer/dedicated-ca/rotator.ts';
import type { IssuePolicy } from '../../../../src/issuer/dedicated-ca/state.ts';
import type { Contents, Store } from '../../../../src/issuer/stores/store.ts';
import { START } from './world.ts';

const { signal } = new AbortController();

class MemoryStore implements Store {
  readonly name = 'Secret a/b';
  contents?: Contents;
  writes = 0;
  broken = false;

  async read() {
    if (this.broken) throw new Error('it is away');
    const replace = async (contents: Contents) => {
      this.contents = contents;
      this.writes++;
      return true;
    };
    return { contents: this.contents, replace };
  }

  watch() {}
}

/** On a clock that moves only when it is set, or waited on. */
function setUp(policy: Partial<IssuePolicy> = {}) {
  const time = { now: START };
  const clock: Clock = {
    now: () => time.now,
    monotonic: () => time.now,
    after(delay, callback) {
      time.now += delay;
      queueMicrotask(callback);
      return () => {};
    },
  };
  const [leaf, ca, copy] = [new MemoryStore(), new MemoryStore(), new MemoryStore()];
  const reasons: string[] = [];
  const rotator = new Rotator({
    owner: 'command',
    leaf,
    ca,
    copy: { store: copy, owner: 'Secret/a/b' },
    policy: () => ({ hosts: ['a'], duration: 30 * MINUTE, caDuration: 600 * MINUTE, ...policy }),
    clock,
    report: ({ reason }) => reasons.push(reason),
  });
  return { reasons, rotator, time, leaf, ca, copy };
}

test('writes that the schedule calls for are never held back, however short the lifetimes', async () => {
  const { rotator, time, leaf } = setUp({ duration: SECOND, caDuration: 3 * SECOND });
  while (time.now < START + 10 * SECOND) {
    const before = time.now;
    const { until } = await rotator.ensure(signal);
    expect(time.now).toBe(before);
    time.now = until;
  }
  expect(leaf.writes).toBeGreaterThan(15);
});

test('a fight with another writer is limited to a burst, and then one write a second', async () => {
  const { rotator, time, leaf, ca, copy } = setUp();
  for (let blow = 0; blow < 15; blow++) {
    leaf.contents = undefined;
    await rotator.ensure(signal);
  }
  expect(leaf.writes).toBe(15);
  expect(leaf.writes + ca.writes + copy.writes).toBe(10 + (time.now - START) / SECOND);
});

test('a deleted copy comes back while the Secret cannot be read', async () => {
  const { rotator, leaf, copy } = setUp();
  await rotator.ensure(signal);
  leaf.broken = true;
  copy.contents = undefined;
  await expect(rotator.ensure(signal)).rejects.toThrow('it is away');
  expect(copy.contents?.files).toEqual(leaf.contents!.files);
});

test('a copy that breaks later does not hold up the renewal of the Secret', async () => {
  const { rotator, time, leaf, copy } = setUp();
  time.now = (await rotator.ensure(signal)).until;
  copy.broken = true;
  await expect(rotator.ensure(signal)).rejects.toThrow('it is away');
  expect(leaf.writes).toBe(2);
});

test('a clock that is behind the start of the leaf gives a warning', async () => {
  const { leaf } = await setUp().rotator.ensure(signal);
  expect(clockWarning(leaf, START - 5 * MINUTE)).toBeUndefined();
  expect(clockWarning(leaf, START - 6 * MINUTE)).toContain('not valid before 2029-12-31T23:55:00Z');
});

test('the loss of both stores is a Warning, and the first CA is not', async () => {
  const { rotator, leaf, ca, reasons } = setUp();
  await rotator.ensure(signal);
  expect(reasons).not.toContain('CARecreated');
  leaf.contents = ca.contents = undefined;
  await rotator.ensure(signal);
  expect(reasons.filter((reason) => reason === 'CARecreated')).toHaveLength(1);
});
