// The targets and their sources, read once. `status`, `check` and `rotate` then `assess` them as the controller does.
import PQueue from 'p-queue';
import { aborted, childController } from '../base/abort.ts';
import { discover } from '../kube/discovery.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import type { Query } from '../kube/watch/list.ts';
import { lookUp } from '../kube/watch/lister-watcher.ts';
import { type WatchContext, Watches } from '../runtime/watches.ts';
import { assess, type Planned } from './assess.ts';
import { NamespacedTargets } from './limits/namespaced-targets.ts';
import type { Settings } from './settings.ts';
import { extraKind, type ExtraTarget, type TargetKind } from './targets/kinds.ts';
import type { Target } from './targets/target.ts';
import { type KindContext, listedTarget, queryFor } from './targets/watch.ts';
import { fetchTarget } from './write.ts';

/** A target resource that could not be listed. */
export interface Unlisted {
  resource: Resource;
  error: Error;
}

export interface Snapshot {
  targets: Target[];
  /** Why a target has no body. */
  unfetched: Map<Target, unknown>;
  unlisted: Unlisted[];
}

const CONCURRENT_FETCHES = 16;

/** Lists each kind that the settings name, built in or extra. `overrides` changes the query of each. */
export async function listKinds<T>(
  context: KindContext & { signal: AbortSignal },
  transform: (kind: TargetKind, object: KubeObject) => T | undefined,
  overrides?: Partial<Query>,
): Promise<{ items: T[]; unlisted: Unlisted[] }> {
  const { client, settings, signal } = context;
  const listKind = (kind: TargetKind): Promise<T[] | Error> =>
    lookUp(context, { ...queryFor(kind, settings), ...overrides }, (object) => transform(kind, object));
  const listExtra = async (extra: ExtraTarget): Promise<T[] | Error> => {
    const served = await discover(client, extra.resource, signal).catch((error: Error) => error);
    const listed = served && (served instanceof Error ? served : await listKind(extraKind(extra, served)));
    // Discovery can lag behind the deletion of a CRD.
    return !listed || hasStatus(listed, 404) ? [] : listed;
  };
  const { kinds, extraTargets } = settings;
  const lists = await Promise.all([...kinds.map(listKind), ...extraTargets.map(listExtra)]);
  const unlisted = [...kinds, ...extraTargets].flatMap(({ resource }, index) => {
    const error = lists[index];
    return error instanceof Error ? [{ resource, error }] : [];
  });
  return { items: lists.flatMap((list) => (list instanceof Error ? [] : list)), unlisted };
}

/** Lists the annotated targets, each with its body. One that is deleted meanwhile is left out. */
export async function listTargets(context: KindContext, signal: AbortSignal): Promise<Snapshot> {
  const { items, unlisted } = await listKinds({ ...context, signal }, listedTarget);
  const unfetched: Snapshot['unfetched'] = new Map();
  const fetches = new PQueue({ concurrency: CONCURRENT_FETCHES });
  const withBody = async (target: Target): Promise<Target | undefined> => {
    try {
      return target.body ? target : await fetches.add(() => fetchTarget(context.client, target, signal));
    } catch (error) {
      unfetched.set(target, error);
      return target;
    }
  };
  const targets = await Promise.all(items.map(withBody));
  return { targets: targets.filter((target) => target !== undefined), unfetched, unlisted };
}

/**
 * Reads the targets' sources, each once, and plans each target. One that belongs to another injector is left out. One
 * with no body, or whose sources had not answered when the signal aborted, has no plan.
 */
export async function assessTargets(
  targets: readonly Target[],
  context: WatchContext & { settings: Settings; signal: AbortSignal },
): Promise<Map<Target, Planned | undefined>> {
  const plans = new Map<Target, Planned | undefined>(targets.map((target) => [target, undefined]));
  const waiting = new Set(targets);
  const namespaced = new NamespacedTargets<Target>();
  for (const target of targets) namespaced.update(target, target);
  namespaced.settle();

  const reading = childController(context.signal);
  const cache = new Watches<Target>(context, (target) => queueMicrotask(() => attempt(target)), reading.signal);
  function attempt(target: Target): void {
    if (!waiting.has(target) || reading.signal.aborted) return;
    const { settings, clock } = context;
    const result = cache.track(target, (get) =>
      assess(target, get, settings, clock.now(), namespaced.contextOf(target)),
    );
    if (result.is === 'waiting') return;
    if (result.is === 'planned') plans.set(target, result);
    if (result.is === 'foreign') plans.delete(target);
    waiting.delete(target);
    if (waiting.size === 0) reading.abort();
  }
  if (targets.length === 0) reading.abort();
  targets.forEach(attempt);
  await aborted(reading.signal);
  return plans;
}
