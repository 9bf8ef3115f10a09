import { hasStatus } from '../../../kube/errors.ts';
import type { Query, Transform } from '../../../kube/watch/list.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type ListState, whyUnlisted } from '../../../runtime/controller.ts';
import type { Item } from './items.ts';

interface WatchOptions<T> {
  listerWatcher: ListerWatcher;
  /** Of one resource. They select no object twice. */
  queries: readonly Query[];
  transform: Transform<T>;
  set(key: string, item: T | undefined): void;
  /** `state` has changed. */
  listed(): void;
}

const FIX = 'Grant get, list and watch on them, or drop --enable-certificate-issuer.';

/** The objects of one of cert-manager's kinds. While its CRD is not installed there are none. */
export class KindWatch<T extends Item> {
  readonly #states = new Map<Query, ListState>();

  constructor(options: WatchOptions<T>, signal: AbortSignal) {
    for (const query of options.queries) this.#watch(query, options, signal);
  }

  get state(): ListState {
    return [...this.#states.values()].find((state) => state !== 'listed') ?? 'listed';
  }

  notReady(): string[] {
    return [...new Set([...this.#states].flatMap(([{ resource }, state]) => whyUnlisted(resource, state, FIX)))];
  }

  #watch(query: Query, options: WatchOptions<T>, signal: AbortSignal): void {
    const keys = new Set<string>();
    const setState = (state: ListState): void => {
      const before = this.#states.get(query);
      this.#states.set(query, state);
      if (String(before) !== String(state)) options.listed();
    };
    const changed = (key: string, item: T | undefined): void => {
      if (item) keys.add(key);
      else keys.delete(key);
      options.set(key, item);
    };
    const replaced = (items: Map<string, T>): void => {
      for (const key of keys) if (!items.has(key)) changed(key, undefined);
      // The oldest come first, so that a namespace's limit turns away the same objects after a restart.
      for (const [key, item] of [...items].sort(([, one], [, other]) => one.createdAt - other.createdAt))
        changed(key, item);
      setState('listed');
    };
    const failed = (error: Error): void => {
      if (hasStatus(error, 404)) replaced(new Map());
      else if (this.#states.get(query) !== 'listed' || hasStatus(error, 403)) setState(error);
    };
    this.#states.set(query, 'pending');
    options.listerWatcher.listAndWatch(query, { transform: options.transform, replaced, changed, failed }, signal);
  }
}
