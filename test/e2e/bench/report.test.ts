import { describe, expect, test } from 'vitest';
import { parseOptions } from '../../../bench/options.ts';
import { isMet, renderSection } from '../../../bench/rows.ts';
import { median, quantile } from '../../../bench/statistics.ts';

describe('statistics', () => {
  test('the median goes by value, and lies between the middle two of an even number', () => {
    expect(median([100, 9, 20])).toBe(20);
    expect(median([100, 9, 20, 30])).toBe(25);
    expect(median([7])).toBe(7);
  });

  test('quantiles run from the least sample to the greatest', () => {
    const samples = Array.from({ length: 101 }, (_, index) => 100 - index);
    expect([0, 0.5, 0.99, 1].map((share) => quantile(samples, share))).toEqual([0, 50, 99, 100]);
  });

  test('no samples give no figure', () => {
    expect(() => median([])).toThrow('no samples');
  });
});

describe('a row', () => {
  const row = (ours, samples, atMost) => ({
    measure: 'time',
    unit: 'ms',
    ours,
    against: { label: 'peer', samples },
    atMost,
  });

  test('meets its target up to the very ratio, and misses it beyond', () => {
    expect(isMet(row([1, 100, 900], [300], '1/3'))).toBe(true);
    expect(isMet(row([1, 100.1, 900], [300], '1/3'))).toBe(false);
    expect(isMet(row([116], [100], '1.15'))).toBe(false);
  });

  test('has no verdict without a target, or with nothing to compare with', () => {
    expect(isMet(row([1], [2], undefined))).toBeUndefined();
    expect(isMet({ measure: 'time', ours: [1], atMost: '1' })).toBeUndefined();
  });

  test('that must be zero misses on a single round', () => {
    expect(isMet({ measure: 'writes', ours: [0, 0, 0], zero: true })).toBe(true);
    expect(isMet({ measure: 'writes', ours: [0, 1, 0], zero: true })).toBe(false);
  });

  test('shows medians, spread, ratio and verdict', () => {
    expect(renderSection({ title: 'Large', rows: [row([1200.4, 1500, 9.876], [2000], '1/2')] })).toContain(
      '| time    | 1,200 ms (9.88–1,500) | peer: 2,000 ms | 0.60  | ≤ 1/2: MISSED |',
    );
  });
});

test.each([
  ['--scenarios=huge', 'no scenario "huge"'],
  ['--scenarios=agreement', 'needs --peer'],
  ['--rounds=1.5', '--rounds needs a whole number'],
  ['--size=0', '--size needs a number above 0'],
  ['--peer=./absent', '--peer needs the path of a program'],
  ['--chart=chart.svg', '--chart needs --peer'],
])('%s is refused before anything starts', (argument, message) => {
  expect(() => parseOptions([argument])).toThrow(message);
});
