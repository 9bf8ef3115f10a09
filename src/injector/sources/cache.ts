import { isDeepStrictEqual } from 'node:util';
import { onAbort } from '../../base/abort.ts';
import type { Clock } from '../../base/clock.ts';
import type { ListerWatcher } from '../../kube/watch/lister-watcher.ts';
import type { Watch, Get, Observed } from './source.ts';

interface Running {
  id: string;
  observed: Observed<unknown>;
  /** Who looked at it the last time that they ran. */
  users: Set<() => void>;
  stop: AbortController;
}

/** Which target needs which source. A feed runs from when a target first looks at it until the last one lets go. */
export class SourceCache {
  readonly #feeds = new Map<string, Running>();
  readonly #used = new Map<() => void, Running[]>();

  constructor(
    private readonly world: { listerWatcher: ListerWatcher; clock: Clock },
    signal: AbortSignal,
  ) {
    onAbort(signal, () => this.#feeds.forEach(({ stop }) => stop.abort()));
  }

  /**
   * Runs `use`. From now on `wake` is called when anything that it looked at changes. What it looked at before and
   * not now is let go, unless the result is `unfinished`.
   */
  track<T>(wake: () => void, use: (look: Get) => T, unfinished?: (result: T) => boolean): T {
    const used = new Set<Running>();
    const result = use(<Value>(feed: Watch<Value>) => {
      const running = this.#feeds.get(feed.id) ?? this.#start(feed);
      running.users.add(wake);
      used.add(running);
      return running.observed as Observed<Value>;
    });
    for (const running of this.#used.get(wake) ?? []) {
      if (unfinished?.(result)) used.add(running);
      if (used.has(running)) continue;
      running.users.delete(wake);
      if (running.users.size > 0) continue;
      running.stop.abort();
      this.#feeds.delete(running.id);
    }
    if (used.size > 0) this.#used.set(wake, [...used]);
    else this.#used.delete(wake);
    return result;
  }

  release(wake: () => void): void {
    this.track(wake, () => {});
  }

  #start(feed: Watch<unknown>): Running {
    const running: Running = {
      id: feed.id,
      observed: { is: 'pending' },
      users: new Set(),
      stop: new AbortController(),
    };
    this.#feeds.set(feed.id, running);
    const emit = (observed: Observed<unknown>): void => {
      if (isDeepStrictEqual(observed, running.observed)) return;
      running.observed = observed;
      for (const wake of running.users) wake();
    };
    feed.start(emit, this.world, running.stop.signal);
    return running;
  }
}
