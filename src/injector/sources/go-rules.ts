// On the kinds that the API server reads itself, only a CA that Go can use counts.
import { MINUTE, SECOND, sleep } from '../../base/clock.ts';
import { stringAt } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { quote } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Get, Watch } from './source.ts';

/** Kubernetes 1.32 is the first that follows Go 1.23 in refusing a negative serial number. */
const FIRST_STRICT_MINOR = 32;
/** A cluster can be upgraded under a running controller. */
const VERSION_POLL = 10 * MINUTE;
const VERSION_RETRY = 10 * SECOND;

const SERVER_MINOR: Watch<number> = {
  id: 'server version',
  start(emit, { client, listerWatcher, clock }, signal) {
    if (!client) return emit({ is: 'missing' });
    void (async () => {
      let known = false;
      do {
        const version = await client.json({ method: 'GET', path: '/version', signal }).catch(() => undefined);
        const minor = parseInt(stringAt(version, 'minor') ?? '', 10);
        if (minor > 0) emit({ is: 'found', value: minor });
        else if (!known) emit({ is: 'missing' });
        known ||= minor > 0;
        if (listerWatcher.live) await sleep(clock, known ? VERSION_POLL : VERSION_RETRY, signal);
      } while (listerWatcher.live && !signal.aborted);
    })();
  },
};

export interface GoVerdict {
  /** Whether the certificates may be injected. If so, nothing is to be removed for them. */
  inject: boolean;
  problem?: Problem;
}

function invalid(what: string, { subject }: Certificate, why: string): Problem {
  const message = `${what} holds no certificate that the API server can use. The certificate ${quote(subject)} ${why}.`;
  return { reason: 'SourceInvalid', message };
}

/** Undefined when one of a source's unexpired certificates works on every API server. */
export function applyGoRules(
  what: string,
  unexpired: readonly Certificate[],
  get: Get,
): GoVerdict | 'pending' | undefined {
  const usable = unexpired.filter(({ unparsable, unusableKey }) => !unparsable && !unusableKey);
  if (usable.some(({ negativeSerial }) => !negativeSerial)) return undefined;
  const [negative] = usable;
  if (!negative) {
    const [first] = unexpired;
    return first && { inject: false, problem: invalid(what, first, first.unparsable ?? first.unusableKey ?? '') };
  }
  const minor = get(SERVER_MINOR);
  if (minor.is === 'pending') return 'pending';
  if (minor.is === 'found' && minor.value < FIRST_STRICT_MINOR) return { inject: true };
  const why = `has a negative serial number, which Kubernetes refuses from 1.${FIRST_STRICT_MINOR}. Make it again with a positive one`;
  return { inject: true, problem: invalid(what, negative, why) };
}
