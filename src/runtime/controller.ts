import { onAbort } from '../base/abort.ts';
import { SECOND } from '../base/clock.ts';
import { messageOf } from '../base/text.ts';
import { hasStatus, retryAfterOf } from '../kube/errors.ts';
import { nameOf, type Resource } from '../kube/resource.ts';
import type { EventHandler } from '../kube/watch/lister-watcher.ts';
import type { Manager } from './manager.ts';
import { type Get, type Reads, type Watch, Watches } from './watches.ts';
import { type Outcome, type Turn, Workqueue } from './workqueue.ts';

export interface Attempt extends Turn {
  key: string;
  /** Aborts when the object is removed or replaced, when the manager stops, and with `leaderOnly` when the term ends. */
  signal: AbortSignal;
  /** Reads from one of `watches`. The object is reconciled again when that changes, until a reconcile no longer asks. */
  get: Get;
}

/** Queues one object. */
export type Wake = () => void;

/** `Item` is what the watch keeps of an object. `State` is what the controller keeps for it while it exists. */
export interface ControllerOptions<Item, State> {
  /** The `controller` label of its metrics. Without one it has none. */
  name?: string;
  workers: number;
  /** A standby keeps the objects, but reconciles none and has no secondary watches. */
  leaderOnly?: boolean;
  /** Its secondary watches, which controllers may share. */
  watches?: Watches<Wake>;
  /** Watches on what the object owns, such as its Secret. Each reconcile gets them, however soon it ends. */
  owns?(state: State): readonly Watch<unknown>[];
  added(item: Item, key: string): State;
  /** Only `changed` is reconciled. `replaced`, the default, removes the state and adds a new one. */
  updated?(state: State, item: Item, from: 'watch' | 'list'): 'unchanged' | 'changed' | 'replaced';
  removed?(state: State): void;
  /** What it throws is logged, and it is tried again with backoff. */
  reconcile(state: State, attempt: Attempt): Promise<Outcome>;
  /** The queue has emptied. */
  idle?(): void;
}

/** `pending` until the first list has answered. An error while the objects cannot be listed. */
export type ListState = 'pending' | 'listed' | Error;

/** Why a resource's objects are not known, if they are not. `fix` is shown when RBAC denies the list. */
export function whyUnlisted(resource: Resource, state: ListState, fix: string): string[] {
  if (state === 'listed') return [];
  if (state === 'pending') return [`${nameOf(resource)} have not been listed yet`];
  return [`${nameOf(resource)} cannot be listed: ${state.message}.${hasStatus(state, 403) ? ` ${fix}` : ''}`];
}

const NO_READS: Reads = {
  get() {
    throw new Error('this controller has no secondary watches');
  },
  end() {},
};

/** Objects by key, and a queue that reconciles each when it changes, when it asks to be, and at each election. */
export class Controller<Item, State> {
  name: string | undefined;
  listState: ListState = 'pending';
  readonly queue: Workqueue;
  readonly #states = new Map<string, State>();
  readonly #attempts = new Map<string, AbortController>();
  readonly #wakes = new Map<string, Wake>();

  /** Give this, with a `transform`, to `listAndWatch`. */
  readonly handler: Omit<EventHandler<Item>, 'transform'> = {
    replaced: (items) => {
      for (const key of this.#states.keys()) if (!items.has(key)) this.set(key, undefined);
      for (const [key, item] of items) this.set(key, item, 'list');
      this.listState = 'listed';
      this.manager.progressed();
    },
    changed: (key, item) => this.set(key, item),
    failed: (error) => {
      // After the first list, a fault of the cluster leaves us ready. A lost permission does not: someone has to act.
      if (this.listState !== 'listed' || hasStatus(error, 403)) this.listState = error;
      this.manager.progressed();
    },
  };

  constructor(
    private readonly manager: Manager,
    private readonly options: ControllerOptions<Item, State>,
  ) {
    const { clock, metrics, leadership, signal } = manager;
    this.name = options.name;
    this.queue = new Workqueue(
      {
        workers: options.workers,
        work: (key, turn) => this.#work(key, turn),
        added: () => this.name && metrics?.controllers.added(this.name),
        idle: () => {
          options.idle?.();
          manager.progressed();
        },
      },
      clock,
      signal,
    );
    manager.register(this);
    if (this.name) metrics?.controllers.declare(this.name);
    const releaseAfter = (term?: AbortSignal): void => {
      if (term && options.leaderOnly) onAbort(term, () => this.releaseWatches());
    };
    releaseAfter(leadership.term());
    leadership.onElected((term) => {
      releaseAfter(term);
      this.enqueueAll();
    });
    onAbort(signal, () => {
      for (const attempt of this.#attempts.values()) attempt.abort();
      for (const state of this.#states.values()) options.removed?.(state);
    });
  }

  get workers(): number {
    return this.options.workers;
  }

  get states(): ReadonlyMap<string, State> {
    return this.#states;
  }

  enqueue(key: string): void {
    this.queue.add(key);
  }

  enqueueAll(): void {
    for (const key of this.#states.keys()) this.queue.add(key);
  }

  /** Adds, updates or, with undefined, removes an object. A controller with fixed keys calls this itself. */
  set(key: string, item: Item | undefined, from: 'watch' | 'list' = 'watch'): void {
    const state = this.#states.get(key);
    if (state === undefined && item === undefined) return;
    const change = state !== undefined && item !== undefined ? this.options.updated?.(state, item, from) : undefined;
    if (change === 'unchanged') return;
    if (change !== 'changed') {
      this.#states.delete(key);
      this.#attempts.get(key)?.abort();
      this.#release(key);
      if (state !== undefined) this.options.removed?.(state);
      if (item !== undefined) this.#states.set(key, this.options.added(item, key));
    }
    // A removed key gets one more turn too, which cancels its timer.
    this.queue.add(key);
  }

  /** Ends what the last reconciles keep running, such as a session with Vault. The next ones start it again. */
  releaseWatches(): void {
    for (const key of this.#wakes.keys()) this.#release(key);
  }

  #release(key: string): void {
    const wake = this.#wakes.get(key);
    if (wake && this.#wakes.delete(key)) this.options.watches?.release(wake);
  }

  #beginReads(key: string): Reads {
    const { watches } = this.options;
    if (!watches) return NO_READS;
    const wake = this.#wakes.get(key) ?? ((): void => this.enqueue(key));
    this.#wakes.set(key, wake);
    const { get, end } = watches.begin(wake);
    return {
      get,
      end: (unfinished) => {
        end(unfinished);
        // The object was removed or released meanwhile.
        if (this.#wakes.get(key) !== wake) watches.release(wake);
      },
    };
  }

  async #work(key: string, turn: Turn): Promise<Outcome> {
    const { clock, log, metrics, leadership, signal } = this.manager;
    const state = this.#states.get(key);
    const term = this.options.leaderOnly ? leadership.term() : signal;
    if (state === undefined || !term) return { is: 'done' };

    // Not AbortSignal.any: in Node 20 a long-lived signal remembers each signal that was ever made from it.
    const attempt = new AbortController();
    const stopListening = onAbort(term, () => attempt.abort());
    this.#attempts.set(key, attempt);
    const startedAt = clock.monotonic();
    const reads = this.#beginReads(key);
    let outcome: Outcome | undefined;
    try {
      for (const watch of this.options.owns?.(state) ?? []) reads.get(watch);
      outcome = await this.options.reconcile(state, { key, signal: attempt.signal, get: reads.get, ...turn });
    } catch (error) {
      if (attempt.signal.aborted) return { is: 'done' };
      if (turn.failures === 0)
        log.error(`A reconcile failed, and will be tried again: ${messageOf(error)}`, { controller: this.name, key });
      outcome = { is: 'retry', notBefore: retryAfterOf(error) };
    } finally {
      // One that failed may not have asked for all that it needs.
      reads.end(!outcome || outcome.is === 'retry');
      stopListening();
      this.#attempts.delete(key);
    }
    if (this.name) {
      const result = outcome.is === 'retry' ? 'error' : outcome.is === 'again' ? 'requeue_after' : 'success';
      metrics?.controllers.reconciled(
        this.name,
        result,
        turn.queuedFor / SECOND,
        (clock.monotonic() - startedAt) / SECOND,
      );
    }
    this.manager.progressed();
    return outcome;
  }
}
