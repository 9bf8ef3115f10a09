// On the kinds that the API server reads itself, only a CA that Go can use counts.
import { MINUTE, SECOND, sleep } from '../../base/clock.ts';
import type { Problem } from '../../base/problem.ts';
import { quote } from '../../base/text.ts';
import { readKubernetesMinor } from '../../kube/version.ts';
import { type Certificate, whyRefused } from '../../pki/certificate.ts';
import { GO_1_27 } from '../../pki/parse/releases.ts';
import type { Get, Watch } from '../../runtime/watches.ts';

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

/** For an API server of this minor version, which is Infinity if it is not known. */
function judge(what: string, unexpired: readonly Certificate[], minor: number): GoVerdict | undefined {
  const usable = unexpired.filter((certificate) => !whyRefused(certificate, minor));
  const [first] = usable.length > 0 ? usable : unexpired;
  if (!first) return undefined;
  if (usable.length === 0) return { inject: false, problem: invalid(what, first, whyRefused(first, minor) ?? '') };
  // What a CA replaces may leave the bundle only if every build of this version takes that CA.
  const isSure = ({ refusedByNewer }: Certificate): boolean =>
    refusedByNewer ? minor < (refusedByNewer.maybeFromMinor ?? 0) : minor >= GO_1_27 && minor < Infinity;
  if (usable.some(isSure)) return undefined;
  // Older API servers accept it, as they do a negative serial number. One whose version is not known counts as new.
  if (usable.some(({ refusedByNewer }) => !refusedByNewer || minor < refusedByNewer.fromMinor)) return { inject: true };
  return { inject: true, problem: invalid(what, first, first.refusedByNewer?.why ?? '') };
}

/** Undefined when one of a source's unexpired certificates is sure to work on this API server. */
export function applyGoRules(
  what: string,
  unexpired: readonly Certificate[],
  get: Get,
): GoVerdict | 'pending' | undefined {
  const isUsable = ({ unparsable, unusableKey }: Certificate): boolean => !unparsable && !unusableKey;
  if (unexpired.some((each) => isUsable(each) && !each.refusedByNewer)) return undefined;
  if (!unexpired.some((each) => isUsable(each) || each.needsNewerGo)) return judge(what, unexpired, Infinity);
  const minor = get(SERVER_MINOR);
  return minor.is === 'pending' ? 'pending' : judge(what, unexpired, minor.is === 'found' ? minor.value : Infinity);
}
