import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { WriteLimiter } from '../../../src/runtime/write-limiter.ts';
import { Workqueue } from '../../../src/runtime/workqueue.ts';

describe('the queue', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  test('runs a key that is added while it runs once more, afterwards', async () => {
    const finish = [];
    const queue = new Workqueue(() => new Promise((resolve) => finish.push(resolve)), systemClock, 4);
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
    const times = [];
    const queue = new Workqueue(async () => (times.push(Date.now()), outcome), systemClock, 1);
    queue.add('a');
    await vi.advanceTimersByTimeAsync(duration);
    await queue.stop();
    return times.slice(1).map((time, index) => time - times[index]);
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
    expect(await gapsOf({ is: 'again', after: 1e12 }, 7_200_000)).toEqual([3_600_000, 3_600_000]);
  });

  test('stays busy with a key that has yielded, and runs it when resumed', async () => {
    const turns = [];
    const work = async (_, { waited }) => (turns.push(waited), { is: waited ? 'done' : 'yield' });
    const queue = new Workqueue(work, systemClock, 1);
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
});

describe('the damper', () => {
  test('allows a burst of 10 writes, then one a second', () => {
    const damper = new WriteLimiter();
    expect(Array.from({ length: 11 }, () => damper.take(0))).toEqual([...Array(10).fill(0), 1000]);
    expect([damper.take(1000), damper.take(1500), damper.take(2000)]).toEqual([0, 500, 0]);
  });

  test('sees a fight in five undone writes close together, until 30 s pass in peace', () => {
    const damper = new WriteLimiter();
    for (const time of [0, 1, 2, 3]) damper.undone(time, 'argocd');
    expect(damper.fight(3)).toBeUndefined();
    damper.undone(4, 'argocd');
    expect(damper.fight(4)).toEqual({ rival: 'argocd', endsIn: 30_000 });
    expect(damper.fight(30_004)).toBeUndefined();
  });

  test('sees no fight in a deploy every ten minutes', () => {
    const damper = new WriteLimiter();
    for (let time = 0; time < 6e6; time += 600_000) {
      damper.undone(time, 'helm');
      expect(damper.fight(time)).toBeUndefined();
    }
  });
});
