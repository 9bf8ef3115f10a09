import { describe, expect, test } from 'vitest';
import { parseOptions } from '../../../bench/options.ts';
import { renderSection, verdictOf, withSection } from '../../../bench/rows.ts';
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
    const memory = (...args) => ({ ...row(...args), unit: 'MiB' });
    expect(verdictOf(memory([1, 100, 900], [300], '1/3'))).toBe('met');
    expect(verdictOf(memory([1, 100.1, 900], [300], '1/3'))).toBe('MISSED');
    expect(verdictOf(row([116], [100], '1.15'))).toBe('MISSED');
  });

  test('of times misses only outside the spread, and an outlier is no excuse', () => {
    expect(verdictOf(row([90, 100, 110, 120, 130], [80, 90, 100, 110, 120], '1'))).toBe('within the spread');
    expect(verdictOf(row([10, 120, 130, 140, 150], [80, 90, 100, 110, 900], '1'))).toBe('MISSED');
  });

  test('has no verdict without a target, or with nothing to compare with', () => {
    expect(verdictOf(row([1], [2], undefined))).toBeUndefined();
    expect(verdictOf({ measure: 'time', ours: [1], atMost: '1' })).toBeUndefined();
  });

  test('with a limit misses on a single round, unless it is of times', () => {
    expect(verdictOf({ measure: 'writes', ours: [0, 0, 0], limit: 0 })).toBe('met');
    expect(verdictOf({ measure: 'writes', ours: [0, 1, 0], limit: 0 })).toBe('MISSED');
    expect(verdictOf({ unit: 'ms', ours: [5, 11, 5], limit: 10 })).toBe('within the spread');
    expect(verdictOf({ unit: 'ms', ours: [5, 11, 11], limit: 10 })).toBe('MISSED');
  });

  test('replaces its own section of a page, and nothing else', () => {
    const section = { title: 'Large', rows: [row([1], [2], '1')] };
    const [before, after] = ['# Page\n\n### Large cluster\n\nKept.\n\n', '\n## Method\n\nKept.\n'];
    expect(withSection(`${before}### Large\n\nOld.\n${after}`, section)).toBe(before + renderSection(section) + after);
    expect(withSection(after, section)).toBe(`${after}\n${renderSection(section)}`);
  });

  test('shows medians, spread, ratio and verdict', () => {
    expect(renderSection({ title: 'Large', rows: [row([1200.4, 1500, 9.876], [1000], '1/2')] })).toContain(
      '| time    | 1,200 ms (9.88–1,500) | peer: 1,000 ms | 1.20  | ≤ 1/2: MISSED |',
    );
  });
});

test.each([
  ['--scenarios=huge', 'no scenario "huge"'],
  ['--scenarios=agreement', 'needs --peer'],
  ['--rounds=1.5', '--rounds needs a whole number'],
  ['--size=0', '--size needs a number above 0'],
  ['--peer=./absent', '--peer needs the path of a program'],
  ['--cert-manager=.', 'need each other'],
  ['--update=./absent.md', '--update needs the path of a page'],
  ['--chart=chart.svg', '--chart needs --peer'],
])('%s is refused before anything starts', (argument, message) => {
  expect(() => parseOptions([argument])).toThrow(message);
});
