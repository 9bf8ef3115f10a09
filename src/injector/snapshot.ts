// The targets and their sources, read once. `status`, `check` and `rotate` then `assess` them as the controller does.
import PQueue from 'p-queue';
import { onAbort, sharedController } from '../base/abort.ts';
import type { Resource } from '../kube/resource.ts';
import { type WatchContext, Watches } from '../runtime/watches.ts';
import { assess, type Planned } from './assess.ts';
import { NamespacedTargets } from './limits/namespaced-targets.ts';
import type { Settings } from './settings.ts';
import type { Target } from './targets/target.ts';
import { type KindContext, type TargetHandler, watchExtra, watchKind } from './targets/watch.ts';
import { fetchTarget } from './write.ts';

/** A target resource that could not be listed. */
export interface Unlisted {
  resource: Resource;
  error?: Error;
}

export interface Snapshot {
  targets: Target[];
  /** Why a target has no body. */
  unfetched: Map<Target, unknown>;
  unlisted: Unlisted[];
}

const CONCURRENT_FETCHES = 16;

/** Lists the annotated targets, each with its body. One that is deleted meanwhile is left out. */
export async function listTargets(context: KindContext, signal: AbortSignal): Promise<Snapshot> {
  const { kinds, extraTargets } = context.settings;
  const snapshot: Snapshot = { targets: [], unfetched: new Map(), unlisted: [] };
  const fetches = new PQueue({ concurrency: CONCURRENT_FETCHES });
  const withBody = async (target: Target): Promise<Target | undefined> => {
    try {
      return target.body ? target : await fetches.add(() => fetchTarget(context.client, target, signal));
    } catch (error) {
      snapshot.unfetched.set(target, error);
      return target;
    }
  };
  const read = async (resource: Resource, start: (handler: TargetHandler) => unknown): Promise<Target[] | Unlisted> => {
    const listed = await new Promise<Map<string, Target> | Error | undefined>((resolve) => {
      onAbort(signal, () => resolve(undefined));
      start({ replaced: resolve, changed() {}, failed: resolve });
    });
    if (!(listed instanceof Map)) return { resource, error: listed };
    return (await Promise.all([...listed.values()].map(withBody))).flatMap((target) => target ?? []);
  };
  for (const result of await Promise.all([
    ...kinds.map((kind) => read(kind.resource, (handler) => watchKind(kind, handler, context, signal))),
    ...extraTargets.map((extra) => read(extra.resource, (handler) => watchExtra(extra, handler, context, signal))),
  ])) {
    if (Array.isArray(result)) snapshot.targets = snapshot.targets.concat(result);
    else snapshot.unlisted.push(result);
  }
  return snapshot;
}

/**
 * Reads the targets' sources, each once, and plans each target. One that belongs to another injector is left out. One
 * with no body, or whose sources had not answered when the signal aborted, has no plan.
 */
export function assessTargets(
  targets: readonly Target[],
  context: WatchContext & { settings: Settings },
  signal: AbortSignal,
): Promise<Map<Target, Planned | undefined>> {
  const plans = new Map<Target, Planned | undefined>(targets.map((target) => [target, undefined]));
  const waiting = new Set(targets);
  const namespaced = new NamespacedTargets<Target>();
  for (const target of targets) namespaced.update(target, target);
  namespaced.settle();

  const reading = sharedController();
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
  return new Promise((resolve) => {
    const stopListening = onAbort(signal, () => reading.abort());
    onAbort(reading.signal, () => {
      stopListening();
      resolve(plans);
    });
    if (targets.length === 0) reading.abort();
    targets.forEach(attempt);
  });
}
