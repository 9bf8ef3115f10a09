import { DAY, HOUR, MINUTE, SECOND } from './clock.ts';

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|ms|s|m|h|d)/gy;
/** The most that Go's durations hold, about 292 years. */
const MAX_DURATION = 2 ** 63 / 1e6;

/** Reads Go's duration syntax, and `d` for days, as milliseconds. Undefined for anything else, negatives included. */
export function parseDuration(written: string): number | undefined {
  // Go takes a plus sign, and both the micro sign and the Greek mu.
  const text = written.replace(/^\+/, '').replace(/[\u00b5\u03bc]/g, 'u');
  if (text === '0') return 0;
  let total = 0;
  let length = 0;
  for (const [term, amount, unit = ''] of text.matchAll(TERM)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
    length += term.length;
  }
  return length > 0 && length === text.length && total <= MAX_DURATION ? total : undefined;
}

/** Writes a duration as `parseDuration` reads it, such as `1d12h` or `1m30s`. */
export function formatDuration(duration: number): string {
  let left = Math.round(duration);
  let text = '';
  for (const unit of ['d', 'h', 'm', 's', 'ms']) {
    const size = UNITS[unit] ?? 1;
    if (left >= size) text += `${Math.floor(left / size)}${unit}`;
    left %= size;
  }
  return text || '0s';
}
