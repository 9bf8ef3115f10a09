import { expect, test } from 'vitest';
import { Lanes, placeOf, type Standing } from '../../../../src/diagnose/monitor/lanes.ts';

/** Lanes of one worker, whose work lasts until it is ended. */
function scene() {
  const lanes = new Lanes<string>(1);
  const started: string[] = [];
  const ends = new Map<string, () => void>();
  const add = (key: string, standing: Standing): void =>
    void lanes.run(key, placeOf(standing), () => new Promise((end) => (started.push(key), ends.set(key, end))));
  const end = async (key: string): Promise<void> => {
    ends.get(key)!();
    await new Promise((resolve) => setImmediate(resolve));
  };
  return { lanes, started, add, end };
}

test('hosts that hang delay neither a change nor the round of the others, even if they keep changing', () => {
  const { started, add } = scene();
  for (const key of ['slow 1', 'slow 2']) add(key, { slow: true, changedAt: 9 });
  add('new', { slow: false, changedAt: 1 });
  add('healthy', { slow: false });
  expect(started).toEqual(['slow 1', 'new', 'healthy']);
});

test('the newest change goes first', async () => {
  const { started, add, end } = scene();
  for (const changedAt of [1, 2, 3]) add(`at ${changedAt}`, { slow: false, changedAt });
  await end('at 1');
  await end('at 3');
  expect(started).toEqual(['at 1', 'at 3', 'at 2']);
});

test('a host that changes while it waits leaves its lane, and runs once', async () => {
  const { lanes, started, add, end } = scene();
  for (const key of ['a', 'b', 'c']) add(key, { slow: false });
  lanes.move('b', placeOf({ slow: false, changedAt: 1 }));
  expect(started).toEqual(['a', 'b']);
  await end('a');
  expect(started).toEqual(['a', 'b', 'c']);
});

test('a host that is gone does not wait for its turn', async () => {
  const { lanes, started, add, end } = scene();
  for (const key of ['a', 'gone', 'c']) add(key, { slow: true });
  lanes.release('gone');
  await end('a');
  expect(started).toEqual(['a', 'gone', 'c']);
});
