import { expect, test } from 'vitest';
import { Group, MIN_PAUSE, SETTLE } from '../../../../src/diagnose/monitor/group.ts';

const INTERVAL = 60_000;

/** A group of `a` and `b` that has had its first run. Its moment is the start of each interval. */
function checked() {
  const group = new Group(INTERVAL, 0, 0);
  for (const member of ['a', 'b']) group.put(member, 0);
  expect(group.dueAt).toBe(SETTLE);
  expect(group.take(SETTLE)).toEqual({ members: ['a', 'b'], all: true });
  return group;
}

test('groups that start together spread over the interval, and each runs once in every one', () => {
  const perSecond = new Array(60).fill(0);
  for (let serial = 0; serial < 600; serial++) {
    const group = new Group(INTERVAL, serial, 0);
    group.take(SETTLE);
    const first = group.dueAt;
    expect(first - SETTLE).toBeLessThanOrEqual(INTERVAL);
    perSecond[Math.floor((first % INTERVAL) / 1000)]++;
    for (let runs = 1; runs <= 5; runs++) {
      expect(group.take(group.dueAt).all).toBe(true);
      expect(group.dueAt).toBe(first + runs * INTERVAL);
    }
  }
  expect(Math.max(...perSecond)).toBeLessThanOrEqual(12);
});

test('a change has that member alone checked, and does not put off the others', () => {
  const group = checked();
  group.put('a', 20_000);
  expect(group.dueAt).toBe(20_000 + SETTLE);
  expect(group.take(group.dueAt)).toEqual({ members: ['a'], all: false });
  expect(group.dueAt).toBe(INTERVAL);
});

test('a member that changes all the time is checked at a steady pace', () => {
  const group = checked();
  const runs = [];
  for (let now = SETTLE; now < 22_000; now += 100) {
    group.put('a', now);
    if (group.dueAt <= now) runs.push([now, ...group.take(now).members]);
  }
  expect(runs).toEqual([1, 2, 3, 4].map((count) => [SETTLE + count * MIN_PAUSE, 'a']));
});

test('a member that has left causes no run', () => {
  const group = checked();
  group.put('a', 20_000);
  group.delete('a');
  expect(group.dueAt).toBe(INTERVAL);
  expect(group.take(INTERVAL).members).toEqual(['b']);
});

test('runs that were missed are not made up for', () => {
  const group = checked();
  group.take(10.5 * INTERVAL);
  expect(group.dueAt).toBe(11 * INTERVAL);
});
