import { expect, test } from 'vitest';
import { WriteLimiter } from '../../../src/runtime/write-limiter.ts';

test('allows a burst of 10 writes, then one a second', () => {
  const limiter = new WriteLimiter();
  expect(Array.from({ length: 11 }, () => limiter.take(0))).toEqual([...Array(10).fill(0), 1000]);
  expect([limiter.take(1000), limiter.take(1500), limiter.take(2000)]).toEqual([0, 500, 0]);
});

test('sees a fight in five undone writes close together, until 30 s pass without one', () => {
  const limiter = new WriteLimiter();
  for (const time of [0, 1, 2, 3]) limiter.undone(time, 'argocd');
  expect(limiter.fight(3)).toBeUndefined();
  limiter.undone(4, 'argocd');
  expect(limiter.fight(4)).toEqual({ otherManager: 'argocd', endsIn: 30_000 });
  expect(limiter.fight(30_004)).toBeUndefined();
});

test('sees no fight in a deploy every ten minutes', () => {
  const limiter = new WriteLimiter();
  for (let time = 0; time < 6e6; time += 600_000) {
    limiter.undone(time, 'helm');
    expect(limiter.fight(time)).toBeUndefined();
  }
});
