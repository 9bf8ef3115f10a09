import { aborted, childController } from '../../base/abort.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import type { Client } from '../../kube/client/client.ts';
import { discover } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { ListerWatcher, EventHandler } from '../../kube/watch/lister-watcher.ts';
import type { Query } from '../../kube/watch/list.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { namespacesOf } from '../sources/scope.ts';
import { extraKind, type ExtraTarget, type TargetKind } from './kinds.ts';
import { type Target, toTarget } from './target.ts';
import type { Settings } from '../settings.ts';

export interface TargetHandler extends Omit<EventHandler<Target>, 'transform'> {
  /** Sees each target as it is read, and may cut it down or drop it. */
  admit(target: Target): Target | undefined;
}

export interface KindContext {
  client: Client;
  listerWatcher: ListerWatcher;
  clock: Clock;
  settings: Settings;
}

const DISCOVERY_POLL = 2 * SECOND;

/** The objects of a kind that this copy looks at. */
export function queryFor(kind: TargetKind, { scope, targetSelector, targetName, cachedLists }: Settings): Query {
  return {
    resource: kind.resource,
    name: targetName,
    labelSelector: targetSelector,
    metadataOnly: kind.watchMetadata,
    cached: kind.watchMetadata && cachedLists,
    ...(kind.namespaced ? namespacesOf(scope) : {}),
  };
}

/** For an object that `queryFor` brought. */
export function listedTarget(kind: TargetKind, object: KubeObject): Target | undefined {
  return toTarget(kind, object, kind.watchMetadata ? 'metadata' : 'whole');
}

export function watchKind(kind: TargetKind, handler: TargetHandler, context: KindContext, signal: AbortSignal): void {
  const transform = (object: KubeObject): Target | undefined => {
    const target = listedTarget(kind, object);
    return target && handler.admit(target);
  };
  context.listerWatcher.listAndWatch(queryFor(kind, context.settings), { ...handler, transform }, signal);
}

/** An extra target's CRD may come and go, and come back with another kind or scope. While it is absent there are no targets. */
export async function watchExtra(
  extra: ExtraTarget,
  handler: TargetHandler,
  context: KindContext,
  signal: AbortSignal,
): Promise<void> {
  const watchWhileServed = (kind: TargetKind): Promise<void> => {
    const served = childController(signal);
    const failed = (error: Error): void => {
      if (!hasStatus(error, 404)) return handler.failed(error);
      handler.replaced(new Map());
      served.abort();
    };
    watchKind(kind, { ...handler, failed }, context, served.signal);
    return aborted(served.signal);
  };
  while (!signal.aborted) {
    try {
      const served = await discover(context.client, extra.resource, signal);
      if (served) await watchWhileServed(extraKind(extra, served));
      else handler.replaced(new Map());
    } catch (error) {
      handler.failed(error as Error);
    }
    await sleep(context.clock, DISCOVERY_POLL, signal);
  }
}
