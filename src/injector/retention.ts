// The `cainjector/retired` annotation: {"version":1,"since":{"<sha256 of the DER>":"<time, as toISOString writes it>"}}
import { MINUTE } from '../base/clock.ts';
import { at, isRecord, parseJson } from '../base/json.ts';

/** When each certificate left the source, by its SHA-256. */
export type Retired = Map<string, number>;

const FORMAT_VERSION = 1;
/** Another replica's clock may be ahead of ours. */
const CLOCK_SKEW = 5 * MINUTE;

/** Whatever is damaged is left out. Its wait then starts again, so damage never drops a CA early. */
export function readRetired(text: string | undefined, now: number): Retired {
  const stored = text === undefined ? undefined : parseJson(text);
  const since = at(stored, 'version') === FORMAT_VERSION ? at(stored, 'since') : undefined;
  const retired: Retired = new Map();
  for (const [sha256, value] of Object.entries(isRecord(since) ? since : {})) {
    const time = typeof value === 'string' ? Date.parse(value) : NaN;
    // Date.parse also takes "1" and the like, as a date long ago.
    if (time > 0 && time <= now + CLOCK_SKEW && new Date(time).toISOString() === value) retired.set(sha256, time);
  }
  return retired;
}

/** Undefined when there is nothing to remember. Equal states give equal text. */
export function writeRetired(retired: Retired): string | undefined {
  if (retired.size === 0) return undefined;
  const since = [...retired].map(([sha256, time]) => [sha256, new Date(time).toISOString()]).sort();
  return JSON.stringify({ version: FORMAT_VERSION, since: Object.fromEntries(since) as unknown });
}
