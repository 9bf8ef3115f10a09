import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../../src/base/duration.ts';
import { FUZZ, fuzz, soup } from '../fuzz.ts';

test.each([
  ['0', 0],
  ['+0', 0],
  ['+5s', 5000],
  ['1.s.5s', 1500],
  ['1h1h', 7_200_000],
  ['1000\u00b5s', 1],
  ['1000\u03bcs', 1],
  ['2562047h', 2562047 * 3_600_000],
])('%j is %d ms, as in Go', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

test.each(['', '+', '5', '00', '.s', '1e3s', '1S', ' 1s', '1s ', '1s+1s', '-1s', '2562048h'])(
  '%j is no duration',
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

test('a duration is finite and not negative, and is written as it is read', FUZZ, () => {
  const text = soup('0', '1', '90', '99999999', '.', 'ns', 'us', 'ms', 's', 'm', 'h', 'd', '+', '-', 'e');
  fuzz(
    fc.property(text, (each) => {
      const duration = parseDuration(each);
      if (duration === undefined) return;
      expect(duration).toBeGreaterThanOrEqual(0);
      expect(parseDuration(formatDuration(duration))).toBe(Math.round(duration));
    }),
  );
});
