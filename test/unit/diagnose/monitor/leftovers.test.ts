import { expect, test } from 'vitest';
import { MINUTE } from '../../../../src/base/clock.ts';
import { LeftoverTimes } from '../../../../src/diagnose/monitor/leftovers.ts';

/** The minutes at which a CA is released, under an overlap of three. A negative minute is a run in which it was needed. */
function released(minutes: number[], overlap?: number): number[] {
  const times = new LeftoverTimes(MINUTE);
  return minutes.filter((minute) => {
    const unneeded = [{ server: 'a:443', fields: ['/a'], sha256s: minute < 0 ? ['other'] : ['ca'], overlap }];
    return times
      .due(unneeded, 3 * MINUTE, Math.abs(minute) * MINUTE)
      .get('/a')
      ?.has('ca');
  });
}

test('a leftover is released after an unbroken overlap of proof', () => {
  expect(released([1, 2, 3, 4, 5])).toEqual([4, 5]);
  expect(released([1, 2, -3, 4, 5, 6, 7])).toEqual([7]);
  expect(released([1, 2, 10, 11, 12, 13])).toEqual([13]);
  expect(released([1, 2, 3], MINUTE)).toEqual([2, 3]);
});
