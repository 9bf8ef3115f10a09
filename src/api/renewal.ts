// A Certificate's `spec.renewal`, and when it lets a renewal start. Pure.
import { DAY, MINUTE } from '../base/clock.ts';
import { type Cron, CronError, firstBetween, parseCron, type TimeZone, timeZoneNamed } from '../base/cron.ts';
import { quote } from '../base/text.ts';
import { invalid, type SpecFields } from './fields.ts';
import { IssuanceError } from './problem.ts';

export interface RenewalWindow {
  opens: Cron;
  zone: TimeZone;
  duration: number;
}

/** Never, or only within one of these windows. A spec that allows any time has none. */
export type Renewal = 'Disabled' | RenewalWindow[];

const MAX_WINDOWS = 50;
/** How far a window is looked for, as in cert-manager. */
const HORIZON = 5 * 366 * DAY;
/** A window that opens closer than this to the expiry leaves no time to renew in. */
const TIME_TO_RENEW = 5 * MINUTE;

function readCron(fields: SpecFields): Cron {
  const text = fields.required('cron');
  try {
    return parseCron(text);
  } catch (error) {
    if (!(error instanceof CronError)) throw error;
    return invalid(`${fields.path}.cron ${error.message}. Write it like "0 2 * * sat".`);
  }
}

function readWindow(fields: SpecFields): RenewalWindow {
  fields.only(['cron', 'timezone', 'windowDuration']);
  const zone = fields.string('timezone') ?? 'UTC';
  return {
    opens: readCron(fields),
    zone:
      timeZoneNamed(zone) ??
      invalid(`${fields.path}.timezone is ${quote(zone)}. It must be an IANA time zone, such as Europe/Paris.`),
    duration: fields.duration('windowDuration', 1000, '1s') ?? fields.missing('windowDuration'),
  };
}

export function readRenewal(spec: SpecFields): Renewal | undefined {
  if (!spec.has('renewal')) return undefined;
  const fields = spec.object('renewal').only(['policy', 'windows']);
  const policy =
    fields.oneOf('policy', ['RenewBefore', 'Disabled']) ??
    invalid(`${fields.path}.policy is missing. Set it to RenewBefore or Disabled.`);
  const windows = fields.objects('windows');
  if (windows.length === 0) return policy === 'Disabled' ? policy : undefined;
  if (policy === 'Disabled') invalid(`${fields.path}.windows is set, and the policy is Disabled. Remove one.`);
  if (windows.length > MAX_WINDOWS)
    throw new IssuanceError('LimitExceeded', `${fields.path}.windows has more than ${MAX_WINDOWS}. Merge some.`);
  return windows.map(readWindow);
}

/** `due` itself if a window is open then, or else when the next one opens. Undefined if none does before `notAfter`. */
export function firstInWindows(windows: readonly RenewalWindow[], due: number, notAfter: number): number | undefined {
  const latest = Math.max(due, Math.min(notAfter - TIME_TO_RENEW, due + HORIZON));
  const openings = windows.flatMap(
    ({ opens, zone, duration }) => firstBetween(opens, zone, due - Math.min(duration, HORIZON) + 1, latest) ?? [],
  );
  return openings.length > 0 ? Math.max(due, Math.min(...openings)) : undefined;
}

/** When a renewal that is `due` starts; Infinity for never. No window lets a certificate expire. */
export function allowedTime(renewal: Renewal | undefined, due: number, notAfter: number): number {
  if (renewal === 'Disabled') return Infinity;
  return (renewal && firstInWindows(renewal, due, notAfter)) ?? due;
}
