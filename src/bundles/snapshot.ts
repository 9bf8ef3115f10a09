// The Bundles as `status`, `check` and `rotate` see them: the controller's own code, run once and with no write.
import { SYNCED, trustNamespaceOf } from '../api/bundle.ts';
import { type Condition, conditionOf } from '../api/status.ts';
import { childController } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import { silentLog } from '../base/log.ts';
import { listSome } from '../issuer/lifecycle/gate.ts';
import type { Certificate } from '../pki/certificate.ts';
import { Manager } from '../runtime/manager.ts';
import type { BundleState } from './bundle-state.ts';
import { Bundles, type BundlesContext } from './bundles.ts';
import type { CopyJob } from './copies.ts';
import type { CopyKind } from './copy.ts';
import type { BundlePause } from './standby.ts';
import { ALL_SYNCED, refusalsIn, notSynced } from './status.ts';

export interface BundleReport {
  name: string;
  uid?: string;
  annotations?: Record<string, string>;
  condition: Condition;
  /** Why it is left to trust-manager. */
  pause?: BundlePause;
  /** Where its sources are, if we fulfil it. */
  trustNamespace?: string;
  /** The rest is known only if we fulfil it, and the caller may read its sources and copies. */
  isRead: boolean;
  sources: string[];
  /** It has copies, or is about to write them. */
  hasCopies: boolean;
  given: readonly Certificate[];
  /** What its copies are to hold. */
  held: readonly Certificate[];
  /** The copies that do not hold that, as `Kind NAMESPACE/NAME`. */
  lagging: string[];
  /** Those of them that hold an earlier state of the Bundle. The others do not exist, or are someone else's. */
  stale: string[];
  /** The controller has tried them, and reports as many as refused. */
  refused: boolean;
  /** The name of its copies, for each kind that it writes. */
  copies: Partial<Record<CopyKind, string>>;
}

const UNCLAIMED =
  'No controller has taken up this spec yet. That takes one that leads, with --enable-bundles (chart: bundles.enabled).';

function reportOf(state: BundleState, pause: Bundles['pause']): BundleReport {
  const { name, object, content, wantedCopies, sourceIds } = state;
  const found = conditionOf(object, SYNCED);
  const installed = typeof pause === 'object' && pause.reason === 'TrustManagerInstalled' ? pause : undefined;
  const trustNamespace = installed ? undefined : trustNamespaceOf(object);
  // What trust-manager wrote before it was uninstalled does not show that anything keeps the Bundle now.
  const stored = found?.isStale || (!pause && !trustNamespace) ? undefined : found;
  const isRead =
    sourceIds !== undefined && !state.unread && wantedCopies.every(({ listState }) => listState === 'listed');
  const jobs = [...state.copies.values()].flatMap((copies) => [...copies.jobs.values()]);
  const namesOf = (some: CopyJob[]): string[] => some.map(({ copies, key }) => `${copies.kind} ${key}`).sort();
  const lagging = namesOf(jobs);
  const lag =
    lagging.length > 0 ? notSynced('Pending', `These copies are not up to date yet: ${listSome(lagging)}.`) : undefined;
  // Only the controller knows why a write failed. Only we know what has changed since it last ran.
  const condition =
    (stored?.status === false ? stored : undefined) ??
    (isRead ? (state.problem ?? lag) : undefined) ??
    (stored?.status ? ALL_SYNCED : notSynced('Pending', installed?.message ?? UNCLAIMED));
  return {
    name,
    uid: object.metadata.uid,
    annotations: object.metadata.annotations,
    condition,
    pause: installed,
    trustNamespace,
    isRead,
    sources: sourceIds ?? [],
    hasCopies: isRead && state.trust !== undefined,
    given: state.given,
    held: content?.certificates ?? [],
    lagging,
    stale: namesOf(jobs.filter(({ copies, key }) => copies.hasWritten(key))),
    refused: refusalsIn(stored) >= Math.max(1, lagging.length),
    copies: Object.fromEntries(Object.entries(content?.copies ?? {}).map(([kind, copy]) => [kind, copy.name])),
  };
}

/** An Error if Bundles cannot be listed. None if the cluster does not serve them. */
export async function readBundles(
  context: Pick<BundlesContext, 'client' | 'listerWatcher' | 'settings' | 'selection'> & {
    clock: Clock;
    signal: AbortSignal;
  },
): Promise<BundleReport[] | Error> {
  const { clock, signal } = context;
  const run = childController(signal);
  try {
    const manager = new Manager({ clock, log: silentLog, signal: run.signal, dryRun: true });
    // For a current list of metadata, the API server would decode every ConfigMap that it has.
    const settings = { ...context.settings, cachedLists: true };
    const bundles = new Bundles(manager, {
      ...context,
      settings,
      trustNamespace: trustNamespaceOf,
      secretTargets: true,
    });
    const isEmpty = (): boolean => bundles.listState !== 'pending' && bundles.states.length === 0;
    await manager.until(() => isEmpty() || bundles.settled(), run.signal);
    signal.throwIfAborted();
    if (bundles.listState instanceof Error) return bundles.listState;
    return bundles.states.map((state) => reportOf(state, bundles.pause));
  } finally {
    run.abort();
  }
}
