import type { Clock } from '../base/clock.ts';
import type { Settings } from '../injector/settings.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import type { Transform, Query } from '../kube/watch/list.ts';
import type { Dial } from './handshake.ts';
import type { Trust } from '../pki/verify.ts';

/** Where `check` looks things up: a cluster, or a set of manifests. */
export interface CheckContext {
  /** Manifests are a part of the picture: what they lack may well exist, and no bundle is injected yet. */
  is: 'cluster' | 'manifests';
  listerWatcher: ListerWatcher;
  settings: Settings;
  clock: Clock;
  signal: AbortSignal;
  /** Absent when nothing is to be dialled. */
  dial?: Dial;
  /** What is trusted for a URL with no bundle. */
  systemRoots?: () => Promise<Trust>;
}

/** Reads a query once, and gives its items or why they cannot be had. */
export function lookUp<T>(
  { listerWatcher, signal }: CheckContext,
  query: Query,
  transform: Transform<T>,
): Promise<T[] | Error> {
  return new Promise((resolve) => {
    const replaced = (items: Map<string, T>): void => resolve([...items.values()]);
    listerWatcher.listAndWatch(query, { transform, replaced, changed() {}, failed: resolve }, signal);
  });
}
