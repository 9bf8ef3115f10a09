import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { Workqueue } from '../../../src/runtime/workqueue.ts';

const queueOf = (work, workers, signal = new AbortController().signal) =>
  new Workqueue({ work, workers }, systemClock, signal);

describe('the queue', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  test('runs a key that is added while it runs once more, afterwards', async () => {
    const finish = [];
    const queue = queueOf(() => new Promise((resolve) => finish.push(resolve)), 4);
    queue.add('a');
    queue.add('a');
    await vi.advanceTimersByTimeAsync(0);
    queue.add('a');
    queue.add('a');
    await vi.advanceTimersByTimeAsync(0);
    expect(finish).toHaveLength(1);
    finish[0]({ is: 'done' });
    await vi.advanceTimersByTimeAsync(0);
    finish[1]({ is: 'done' });
    await vi.advanceTimersByTimeAsync(0);
    expect(finish).toHaveLength(2);
    expect(queue.busy).toBe(false);
  });

  async function gapsOf(outcome, duration) {
    const gaps = [];
    let endedAt;
    const work = async () => ((endedAt = Date.now()), outcome);
    const added = () => endedAt && gaps.push(Date.now() - endedAt);
    const queue = new Workqueue({ work, added, workers: 1 }, systemClock, new AbortController().signal);
    queue.add('a');
    await vi.advanceTimersByTimeAsync(duration);
    await queue.stop();
    return gaps;
  }

  test('retries without end, backing off from under a second to 30 s', async () => {
    const gaps = await gapsOf({ is: 'retry' }, 3_600_000);
    expect(gaps[0]).toBeLessThanOrEqual(800);
    expect(gaps.length).toBeGreaterThan(120);
    expect(gaps.slice(7).every((gap) => gap > 22_000 && gap <= 30_000)).toBe(true);
  });

  test('obeys Retry-After', async () => {
    expect(await gapsOf({ is: 'retry', notBefore: 45_000 }, 100_000)).toEqual([45_000, 45_000]);
  });

  test('looks again each hour at a date that is years away, in case the wall clock jumps', async () => {
    expect(await gapsOf({ is: 'again', after: 1e12 }, 7_200_100)).toEqual([3_600_000, 3_600_000]);
  });

  test('stays busy with a key that has yielded, and runs it when resumed', async () => {
    const turns = [];
    const work = async (_, { waited }) => (turns.push(waited), { is: waited ? 'done' : 'yield' });
    const queue = queueOf(work, 1);
    queue.add('a');
    await vi.advanceTimersByTimeAsync(1000);
    expect([turns, queue.working, queue.busy]).toEqual([[false], false, true]);
    queue.resume();
    await vi.advanceTimersByTimeAsync(0);
    expect([turns, queue.busy, vi.getTimerCount()]).toEqual([[false, true], false, 0]);
  });

  test('resumes by itself after 30 s', async () => {
    expect(await gapsOf({ is: 'yield' }, 70_000)).toEqual([30_000, 30_000]);
  });

  test('leaves a key that waits for a change alone', async () => {
    expect(await gapsOf({ is: 'wait' }, 7_200_000)).toEqual([]);
  });

  test('takes namespaces in turn, however many keys one of them has', async () => {
    const order = [];
    const work = (key) => (order.push(key), new Promise((resolve) => setTimeout(resolve, 10, { is: 'done' })));
    const queue = queueOf(work, 16);
    for (const busy of 'abcdef') for (let index = 0; index < 300; index++) queue.add(`${busy}/${index}`);
    queue.add('quiet/one');
    expect(queue.depths.get(0)).toBe(1801);
    await vi.advanceTimersByTimeAsync(10_000);
    expect(order.indexOf('quiet/one')).toBeLessThanOrEqual(24);
    expect([order.length, queue.depths.get(0), queue.busy]).toEqual([1801, 0, false]);
  });

  test.each([2, 3, 16])('one namespace leaves another a worker, of %i', async (workers) => {
    const started = [];
    const queue = queueOf((key) => (started.push(key), new Promise(() => {})), workers);
    for (let index = 0; index < 20; index++) queue.add(`busy/${index}`);
    queue.add('quiet/one');
    await vi.advanceTimersByTimeAsync(10);
    expect(started).toContain('quiet/one');
  });

  test.each([{ is: 'retry' }, { is: 'again', after: 5000 }, { is: 'done', recheckAfter: 5000 }, { is: 'yield' }])(
    'an abort ends the timer of %o, and takes no more keys',
    async (outcome) => {
      const stop = new AbortController();
      const keys = [];
      const queue = queueOf(async (key) => (keys.push(key), outcome), 1, stop.signal);
      queue.add('a');
      await vi.advanceTimersByTimeAsync(0);
      expect(vi.getTimerCount()).toBe(1);
      queue.add('b');
      stop.abort();
      queue.add('c');
      await vi.advanceTimersByTimeAsync(0);
      expect([keys, vi.getTimerCount(), queue.busy]).toEqual([['a'], 0, false]);
    },
  );
});
