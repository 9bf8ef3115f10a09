// Schedules in the five fields of cron, as cert-manager and Kubernetes' CronJobs read them.
// croner refuses `5/15` and cron-parser `1,1-3`, which cert-manager takes. Both move a time that daylight saving skips.
import { DAY, HOUR, MINUTE, SECOND } from './clock.ts';
import { parseDuration } from './duration.ts';
import { quote } from './text.ts';

export interface Cron {
  minutes: number[];
  hours: number[];
  daysOfMonth: number[];
  months: number[];
  daysOfWeek: number[];
  /** Both kinds of day are restricted, so a day needs to be only one of the two. */
  eitherDay: boolean;
}

/** Its message completes a sentence whose subject is the schedule. */
export class CronError extends Error {}

interface CronField {
  name: string;
  min: number;
  max: number;
  /** From `min` upwards. */
  words?: string;
}

const MINUTES: CronField = { name: 'minute', min: 0, max: 59 };
const HOURS: CronField = { name: 'hour', min: 0, max: 23 };
const DAYS_OF_MONTH: CronField = { name: 'day of the month', min: 1, max: 31 };
const MONTHS: CronField = { name: 'month', min: 1, max: 12, words: 'jan feb mar apr may jun jul aug sep oct nov dec' };
const DAYS_OF_WEEK: CronField = { name: 'day of the week', min: 0, max: 6, words: 'sun mon tue wed thu fri sat' };

const SHORTHANDS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

/** One item of a list: `*`, `5`, `1-5` or `mon-fri`, and any of those with a step. */
function valuesOfRange(range: string, { name, min, max, words = '' }: CronField): number[] {
  const numberOf = (text: string): number => {
    const index = words.split(' ').indexOf(text.toLowerCase());
    return index === -1 ? Number(/^\d+$/.exec(text)?.[0]) : min + index;
  };
  const [, all, from, to, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range) ?? [];
  const first = all ? min : numberOf(from ?? '-');
  const last = to ? numberOf(to) : all || step ? max : first;
  const stride = Number(step ?? 1);
  if (!(min <= first && first <= last && last <= max && stride > 0))
    throw new CronError(`has ${quote(range)} for the ${name}, which goes from ${min} to ${max}`);
  return Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, index) => first + index * stride);
}

function valuesOf(list: string, field: CronField): number[] {
  const ranges = list.split(',').filter(Boolean);
  return [...new Set(ranges.flatMap((range) => valuesOfRange(range, field)))].sort((one, other) => one - other);
}

export function parseCron(text: string): Cron {
  // An interval has no fixed times: it counts from whenever it is asked.
  const isInterval = parseDuration(/^@every ([^d]+)$/.exec(text.trim())?.[1] ?? '') !== undefined;
  const fields = (isInterval ? '* * * * *' : (SHORTHANDS.get(text.trim()) ?? text)).trim().split(/\s+/);
  const [minutes = '', hours = '', daysOfMonth = '', months = '', daysOfWeek = ''] = fields;
  if (fields.length !== 5) throw new CronError('needs five fields: minute, hour, day, month and day of the week');
  return {
    minutes: valuesOf(minutes, MINUTES),
    hours: valuesOf(hours, HOURS),
    daysOfMonth: valuesOf(daysOfMonth, DAYS_OF_MONTH),
    months: valuesOf(months, MONTHS),
    daysOfWeek: valuesOf(daysOfWeek, DAYS_OF_WEEK),
    eitherDay: ![daysOfMonth, daysOfWeek].some((list) => /(^|,)[*?](\/1)?(,|$)/.test(list)),
  };
}

/** How far a time zone's clocks are ahead of UTC at an instant. */
export type TimeZone = (time: number) => number;

const UTC: TimeZone = () => 0;
const zones = new Map<string, TimeZone>();

/** By its IANA name; undefined if there is none. Only a zone other than UTC loads ICU's data. */
export function timeZoneNamed(name: string): TimeZone | undefined {
  if (name === 'UTC' || name === 'Local') return UTC;
  const known = zones.get(name.toLowerCase());
  // Intl also takes offsets and lower case, and Go takes neither.
  if (!/^[A-Z][^/]*(\/[A-Z][^/]*)*$/.test(name)) return undefined;
  if (known) return known;
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
  const zone: TimeZone = (time) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT(\D)(\d+):(\d+)(?::(\d+))?/.exec(format.format(time)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND);
  };
  zones.set(name.toLowerCase(), zone);
  return zone;
}

function isOnDay({ months, daysOfMonth, daysOfWeek, eitherDay }: Cron, day: Date): boolean {
  const [ofMonth, ofWeek] = [daysOfMonth.includes(day.getUTCDate()), daysOfWeek.includes(day.getUTCDay())];
  return months.includes(day.getUTCMonth() + 1) && (eitherDay ? ofMonth || ofWeek : ofMonth && ofWeek);
}

/**
 * The first instant from `from` to `to` at which the zone's clocks show a time of the schedule. So a time that daylight
 * saving skips does not come, and one that it repeats comes twice.
 */
export function firstBetween(cron: Cron, zone: TimeZone, from: number, to: number): number | undefined {
  const times = cron.hours.flatMap((hour) => cron.minutes.map((minute) => hour * HOUR + minute * MINUTE));
  if (times.length === 0) return undefined;
  // `day` is a local midnight, written as if it were UTC.
  for (let day = Math.floor((from + zone(from)) / DAY) * DAY; day < to + DAY; day += DAY) {
    if (!isOnDay(cron, new Date(day))) continue;
    const offsets = new Set([zone(day - DAY), zone(day + 2 * DAY)]);
    const first = [...offsets]
      .flatMap((offset) => times.map((time) => ({ offset, instant: day + time - offset })))
      .sort((one, other) => one.instant - other.instant)
      .find(({ offset, instant }) => instant >= from && zone(instant) === offset);
    if (first) return first.instant <= to ? first.instant : undefined;
  }
  return undefined;
}
