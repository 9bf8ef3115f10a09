// Secondary watches: what a reconcile reads besides its own object.
import { isDeepStrictEqual } from 'node:util';
import { onAbort } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import type { Client } from '../kube/client/client.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import type { Budget, Usage } from './budget.ts';

/** A watch on an API object, a file or an index. Watches with one id are interchangeable, and run once. */
export interface Watch<T> {
  id: string;
  /** For an API object: its namespace, and what a value costs that namespace. */
  cost?: { namespace: string; of(value: T): Usage };
  /** Absent if it has no value of its own, and `notify` is called for it from elsewhere. */
  start?(emit: (observed: Observed<T>) => void, context: WatchContext, signal: AbortSignal): void;
}

export interface WatchContext {
  listerWatcher: ListerWatcher;
  clock: Clock;
  /** Absent for manifests, which have no API server. */
  client?: Client;
}

export type Observed<T> =
  | { is: 'pending' }
  | { is: 'found'; value: T }
  | { is: 'missing'; cause?: string }
  /** The API server does not serve the resource at all. */
  | { is: 'unserved' }
  | { is: 'forbidden' }
  /** Its namespace has no room for it. */
  | { is: 'over limit' }
  | { is: 'failed'; cause: string };

/** The present state of a watch. Asking starts the watch, and has the caller reconciled when it changes. */
export type Get = <T>(watch: Watch<T>) => Observed<T>;

/** One user's reads. It is subscribed to all that it gets, and at the `end` to nothing else, unless it is `unfinished`. */
export interface Reads {
  get: Get;
  end: (unfinished?: boolean) => void;
}

interface Running<User> {
  watch: Watch<unknown>;
  observed: Observed<unknown>;
  users: Set<User>;
  stop?: AbortController;
}

export interface WatchLimits<User> {
  budget: Budget;
  /** What such a user needs is read even when its namespace is over the budget. */
  isExempt(user: User): boolean;
}

const PENDING = { is: 'pending' } as const;

/** For what only says that it has changed. Its value counts the changes. */
export function changesOf(id: string, listen: (changed: () => void, signal: AbortSignal) => void): Watch<number> {
  let changes = 0;
  return { id, start: (emit, _, signal) => listen(() => emit({ is: 'found', value: ++changes }), signal) };
}

/** One object for all who get it under this id, made for the first of them. */
export function shared<T>(get: Get, id: string, make: (changed: () => void, signal: AbortSignal) => T): T {
  const observed = get<{ object: T; changes: number }>({
    id,
    start(emit, _context, signal) {
      let changes = 0;
      const changed = (): void => emit({ is: 'found', value: { object, changes: changes++ } });
      const object = make(changed, signal);
      changed();
    },
  });
  if (observed.is !== 'found') throw new Error(`the watch ${id} has no value`);
  return observed.value.object;
}

/** Each watch runs from when a user first asks for it until no user needs it. */
export class Watches<User> {
  readonly #running = new Map<string, Running<User>>();
  readonly #used = new Map<User, Running<User>[]>();
  readonly #pending = new Set<Running<User>>();

  constructor(
    private readonly context: WatchContext,
    /** Hears that something that this user asked for has changed. */
    private readonly changed: (user: User) => void,
    signal: AbortSignal,
    private readonly limits?: WatchLimits<User>,
  ) {
    onAbort(signal, () => this.#running.forEach(({ stop }) => stop?.abort()));
  }

  /** A watch has not answered yet. Its users will hear when it does. */
  get loading(): boolean {
    return this.#pending.size > 0;
  }

  begin(user: User): Reads {
    const used = new Set<Running<User>>();
    return {
      get: <T>(watch: Watch<T>) => {
        const running = this.#running.get(watch.id) ?? this.#add(watch);
        running.users.add(user);
        if (running.observed.is === 'over limit' && this.limits?.isExempt(user)) this.#restart(running);
        used.add(running);
        return running.observed as Observed<T>;
      },
      end: (unfinished) => {
        for (const running of this.#used.get(user) ?? []) {
          if (unfinished) used.add(running);
          else if (!used.has(running)) this.#leave(running, user);
        }
        if (used.size > 0) this.#used.set(user, [...used]);
        else this.#used.delete(user);
      },
    };
  }

  /** For a reader that does not wait. */
  track<T>(user: User, use: (get: Get) => T, unfinished?: (result: T) => boolean): T {
    const reads = this.begin(user);
    const result = use(reads.get);
    reads.end(unfinished?.(result));
    return result;
  }

  release(user: User): void {
    this.begin(user).end();
  }

  notify(id: string): void {
    for (const user of this.#running.get(id)?.users ?? []) this.changed(user);
  }

  #add(watch: Watch<unknown>): Running<User> {
    const running: Running<User> = { watch, observed: PENDING, users: new Set(), stop: undefined };
    this.#running.set(watch.id, running);
    if (watch.start) this.#start(running);
    return running;
  }

  #leave(running: Running<User>, user: User): void {
    if (!running.users.delete(user) || running.users.size > 0) return;
    running.stop?.abort();
    const { id, cost } = running.watch;
    if (this.#running.get(id) === running) this.#running.delete(id);
    this.#pending.delete(running);
    if (cost) this.limits?.budget.release(cost.namespace, id);
  }

  #start(running: Running<User>): void {
    const { signal } = (running.stop = new AbortController());
    const emit = (value: Observed<unknown>): void => {
      if (signal.aborted) return;
      const observed: Observed<unknown> = this.#fits(running, value) ? value : { is: 'over limit' };
      if (isDeepStrictEqual(observed, running.observed)) return;
      running.observed = observed;
      this.#pending.delete(running);
      for (const user of running.users) this.changed(user);
    };
    this.#pending.add(running);
    running.watch.start?.(emit, this.context, signal);
  }

  /** Reads again what was dropped for want of room. */
  #restart(running: Running<User>): void {
    if (running.stop?.signal.aborted || running.observed.is !== 'over limit') return;
    running.stop?.abort();
    running.observed = PENDING;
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
