// On the kinds that the API server reads itself, only a CA that Go can use counts.
import { MINUTE, SECOND, sleep } from '../../base/clock.ts';
import type { Problem } from '../../base/problem.ts';
import { quote } from '../../base/text.ts';
import { readKubernetesMinor } from '../../kube/version.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Get, Watch } from './source.ts';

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
        const minor = await readKubernetesMinor(client, signal);
        if (minor) emit({ is: 'found', value: minor });
        else if (!known) emit({ is: 'missing' });
        known ||= minor !== undefined;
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
  const refusedFrom = ({ refusedByNewer }: Certificate): number => refusedByNewer?.fromMinor ?? Infinity;
  const best = usable.reduce<Certificate | undefined>(
    (a, b) => (a && refusedFrom(a) >= refusedFrom(b) ? a : b),
    undefined,
  );
  if (!best) {
    const [first] = unexpired;
    return first && { inject: false, problem: invalid(what, first, first.unparsable ?? first.unusableKey ?? '') };
  }
  if (!best.refusedByNewer) return undefined;
  // Older API servers accept it, as they do a negative serial number. One whose version is not known counts as new.
  const minor = get(SERVER_MINOR);
  if (minor.is === 'pending') return 'pending';
  if (minor.is === 'found' && minor.value < refusedFrom(best)) return { inject: true };
  return { inject: true, problem: invalid(what, best, best.refusedByNewer.why) };
}
