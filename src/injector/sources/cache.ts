import { isDeepStrictEqual } from 'node:util';
import { onAbort } from '../../base/abort.ts';
import type { Budget } from '../limits/budget.ts';
import type { Get, Observed, Watch, WatchContext } from './source.ts';

interface Running<User> {
  watch: Watch<unknown>;
  observed: Observed<unknown>;
  users: Set<User>;
  stop: AbortController;
}

export interface SourceLimits<User> {
  budget: Budget;
  /** A source that such a user needs is read even when its namespace is over the budget. */
  isExempt(user: User): boolean;
}

/** The watches on sources. Each runs from when a target first asks for it until no target needs it. */
export class SourceCache<User> {
  readonly #running = new Map<string, Running<User>>();
  readonly #used = new Map<User, Running<User>[]>();
  readonly #pending = new Set<Running<User>>();

  constructor(
    private readonly context: WatchContext,
    /** Hears that something that this user asked for has changed. */
    private readonly changed: (user: User) => void,
    signal: AbortSignal,
    private readonly limits?: SourceLimits<User>,
  ) {
    onAbort(signal, () => this.#running.forEach(({ stop }) => stop.abort()));
  }

  /** A source has not answered yet. Its users will hear when it does. */
  get loading(): boolean {
    return this.#pending.size > 0;
  }

  /**
   * Runs `use`, and subscribes the user to all that it gets. The user's other subscriptions end, unless the result is
   * `unfinished`.
   */
  track<T>(user: User, use: (get: Get) => T, unfinished?: (result: T) => boolean): T {
    const used = new Set<Running<User>>();
    const result = use(<Value>(watch: Watch<Value>) => {
      const running = this.#running.get(watch.id) ?? this.#add(watch);
      running.users.add(user);
      if (running.observed.is === 'over limit' && this.limits?.isExempt(user)) this.#restart(running);
      used.add(running);
      return running.observed as Observed<Value>;
    });
    for (const running of this.#used.get(user) ?? []) {
      if (unfinished?.(result)) used.add(running);
      if (used.has(running)) continue;
      running.users.delete(user);
      if (running.users.size > 0) continue;
      running.stop.abort();
      const { id, cost } = running.watch;
      this.#running.delete(id);
      this.#pending.delete(running);
      if (cost) this.limits?.budget.release(cost.namespace, id);
    }
    if (used.size > 0) this.#used.set(user, [...used]);
    else this.#used.delete(user);
    return result;
  }

  release(user: User): void {
    this.track(user, () => {});
  }

  #add(watch: Watch<unknown>): Running<User> {
    const running: Running<User> = {
      watch,
      observed: { is: 'pending' },
      users: new Set(),
      stop: new AbortController(),
    };
    this.#running.set(watch.id, running);
    this.#start(running);
    return running;
  }

  #start(running: Running<User>): void {
    const { signal } = running.stop;
    const emit = (value: Observed<unknown>): void => {
      if (signal.aborted) return;
      const observed: Observed<unknown> = this.#fits(running, value) ? value : { is: 'over limit' };
      if (isDeepStrictEqual(observed, running.observed)) return;
      running.observed = observed;
      this.#pending.delete(running);
      for (const user of running.users) this.changed(user);
    };
    this.#pending.add(running);
    running.watch.start(emit, this.context, signal);
  }

  /** Reads a source again whose content was dropped. */
  #restart(running: Running<User>): void {
    if (running.stop.signal.aborted || running.observed.is !== 'over limit') return;
    running.stop.abort();
    running.stop = new AbortController();
    running.observed = { is: 'pending' };
    this.#start(running);
  }

  #fits(running: Running<User>, observed: Observed<unknown>): boolean {
    const { limits } = this;
    const { id, cost } = running.watch;
    if (!limits || !cost) return true;
    const usage = observed.is === 'found' ? cost.of(observed.value) : { bundles: [], bytes: 0 };
    const exempt = [...running.users].some((user) => limits.isExempt(user));
    return limits.budget.charge(cost.namespace, id, usage, exempt ? undefined : () => this.#restart(running));
  }
}
