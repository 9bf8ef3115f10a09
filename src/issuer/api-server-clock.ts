import { type Clock, SECOND } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import type { Log } from '../base/log.ts';
import type { Client } from '../kube/client/client.ts';

/** A `Date` header has whole seconds, and takes a moment to be read. Less than this may be no skew at all. */
const TOLERANCE = 5 * SECOND;
const WARN_FROM = 30 * SECOND;

/**
 * The clock for issuing. The API server verifies what we sign, so when our time is off from the `Date` of its last
 * response, its time counts. A node that boots with a wrong clock then neither renews early nor dates anything ahead.
 */
export function apiServerClock(clock: Clock, client: Pick<Client, 'serverTime'>, log: Log): Clock {
  let offset = 0;
  return {
    monotonic: () => clock.monotonic(),
    after: (delay, callback) => clock.after(delay, callback),
    now() {
      const ours = clock.now();
      const skew = (client.serverTime() ?? ours) - ours;
      if (Math.abs(skew) >= WARN_FROM && Math.abs(offset) < WARN_FROM - TOLERANCE) {
        const amount = formatDuration(Math.round(Math.abs(skew) / SECOND) * SECOND);
        const message = `The clock here is ${amount} ${skew < 0 ? 'ahead of' : 'behind'} the API server's, so certificates are dated by that one. Set it right.`;
        log.warn(message, { reason: 'ClockSkew' });
      }
      // The offset is held, so that time does not jump with each response.
      if (Math.abs(skew - offset) > TOLERANCE) offset = Math.abs(skew) > TOLERANCE ? skew : 0;
      return ours + offset;
    },
  };
}
