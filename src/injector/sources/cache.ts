import { isDeepStrictEqual } from 'node:util';
import { onAbort } from '../../base/abort.ts';
import type { Get, Observed, Watch, WatchContext } from './source.ts';

interface Running<User> {
  id: string;
  observed: Observed<unknown>;
  users: Set<User>;
  stop: AbortController;
}

/** The watches on sources. Each runs from when a target first asks for it until no target needs it. */
export class SourceCache<User> {
  readonly #running = new Map<string, Running<User>>();
  readonly #used = new Map<User, Running<User>[]>();

  constructor(
    private readonly context: WatchContext,
    /** Hears that something that this user asked for has changed. */
    private readonly changed: (user: User) => void,
    signal: AbortSignal,
  ) {
    onAbort(signal, () => this.#running.forEach(({ stop }) => stop.abort()));
  }

  /**
   * Runs `use`, and subscribes the user to all that it gets. The user's other subscriptions end, unless the result is
   * `unfinished`.
   */
  track<T>(user: User, use: (get: Get) => T, unfinished?: (result: T) => boolean): T {
    const used = new Set<Running<User>>();
    const result = use(<Value>(watch: Watch<Value>) => {
      const running = this.#running.get(watch.id) ?? this.#start(watch);
      running.users.add(user);
      used.add(running);
      return running.observed as Observed<Value>;
    });
    for (const running of this.#used.get(user) ?? []) {
      if (unfinished?.(result)) used.add(running);
      if (used.has(running)) continue;
      running.users.delete(user);
      if (running.users.size > 0) continue;
      running.stop.abort();
      this.#running.delete(running.id);
    }
    if (used.size > 0) this.#used.set(user, [...used]);
    else this.#used.delete(user);
    return result;
  }

  release(user: User): void {
    this.track(user, () => {});
  }

  #start(watch: Watch<unknown>): Running<User> {
    const running: Running<User> = {
      id: watch.id,
      observed: { is: 'pending' },
      users: new Set(),
      stop: new AbortController(),
    };
    this.#running.set(watch.id, running);
    const emit = (observed: Observed<unknown>): void => {
      if (isDeepStrictEqual(observed, running.observed)) return;
      running.observed = observed;
      for (const user of running.users) this.changed(user);
    };
    watch.start(emit, this.context, running.stop.signal);
    return running;
  }
}
