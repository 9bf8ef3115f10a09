import { type Clock, MINUTE, SECOND } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import type { Log } from '../base/log.ts';
import type { Client } from '../kube/client/client.ts';

/** Well inside the five minutes by which a certificate is dated back. */
const MAX_SKEW = 2 * MINUTE;

/**
 * The clock for issuing. The API server verifies what we sign, so when our time is far from the `Date` of its last
 * response, its time counts. A node that boots with a wrong clock then neither renews early nor dates anything ahead.
 */
export function apiServerClock(clock: Clock, client: Pick<Client, 'serverTime'>, log: Log): Clock {
  let skewed = false;
  return {
    monotonic: () => clock.monotonic(),
    after: (delay, callback) => clock.after(delay, callback),
    now() {
      const ours = clock.now();
      const theirs = client.serverTime() ?? ours;
      const skew = Math.abs(ours - theirs);
      if (skew > MAX_SKEW && !skewed) {
        const amount = `${formatDuration(Math.round(skew / SECOND) * SECOND)} ${ours > theirs ? 'ahead of' : 'behind'}`;
        log.warn(`The clock here is ${amount} the API server's, so certificates are dated by that one. Set it right.`, {
          reason: 'ClockSkew',
        });
      }
      skewed = skew > MAX_SKEW;
      return skewed ? theirs : ours;
    },
  };
}
