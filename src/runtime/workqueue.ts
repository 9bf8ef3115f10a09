import PQueue from 'p-queue';
import { onAbort } from '../base/abort.ts';
import { backoff } from '../base/backoff.ts';
import { type Clock, HOUR, SECOND } from '../base/clock.ts';

/** How a reconcile ended. Delays are milliseconds. */
export type Outcome =
  /** All is right. With `recheckAfter`, time alone will change that, as when a certificate is due for renewal. */
  | { is: 'done'; recheckAfter?: number }
  /** Nothing can be done until something changes. */
  | { is: 'wait' }
  /** A fault of the cluster: tried again with backoff, and no sooner than `notBefore`. */
  | { is: 'retry'; notBefore?: number }
  /** It is not right yet, and the next step is due after this delay. */
  | { is: 'again'; after: number }
  /** What is left can wait until `resume`, or for 30 s if that does not come. */
  | { is: 'yield' };

export interface Turn {
  /** The retries in a row so far. */
  failures: number;
  /** The key has yielded or failed, and waited for this turn. */
  waited: boolean;
  /** How long it waited for a worker. */
  queuedFor: number;
}

export interface WorkqueueOptions {
  workers: number;
  /** It must not reject. */
  work(key: string, turn: Turn): Promise<Outcome>;
  added?(): void;
  idle?(): void;
}

interface QueueItem {
  state: 'queued' | 'running' | 'running, and added again' | 'idle';
  failures: number;
  cancelTimer?: () => void;
}

/** Timers run on the monotonic clock, but wait for a date. Waking hourly corrects for a jump of the wall clock. */
const MAX_DELAY = HOUR;
const MAX_YIELD = 30 * SECOND;
/** Keys that have failed or yielded must not take the workers from the others. The number is controller-runtime's. */
const LOW_PRIORITY = -100;

/**
 * A queue of keys, `NAME` or `NAMESPACE/NAME`. Each key waits in it once, and is never in two workers. One namespace
 * gets a quarter of the workers, so namespaces take turns. An abort stops it, timers included.
 */
export class Workqueue {
  /** How many keys wait for a worker, by priority. */
  readonly depths = new Map<number, number>([[0, 0]]);
  readonly #items = new Map<string, QueueItem>();
  readonly #yielded = new Set<string>();
  readonly #workers: PQueue;
  /** Each holds a namespace's keys back from `#workers`, for as long as it has any. */
  readonly #namespaces = new Map<string, PQueue>();
  #unfinished = 0;
  #cancelYield?: () => void;
  #stopped = false;

  constructor(
    private readonly options: WorkqueueOptions,
    private readonly clock: Clock,
    signal: AbortSignal,
  ) {
    this.#workers = new PQueue({ concurrency: options.workers });
    onAbort(signal, () => void this.stop());
  }

  get activeWorkers(): number {
    return this.#workers.pending;
  }

  /** A key is queued or running. */
  get working(): boolean {
    return this.#stopped ? this.activeWorkers > 0 : this.#unfinished > 0;
  }

  /** It is working, or has keys that have yielded. */
  get busy(): boolean {
    return this.working || this.#yielded.size > 0;
  }

  add(key: string, resumed = false): void {
    if (this.#stopped) return;
    const item = this.#items.get(key) ?? { state: 'idle', failures: 0 };
    this.#items.set(key, item);
    if (item.state === 'running') item.state = 'running, and added again';
    if (item.state !== 'idle') return;
    item.cancelTimer?.();
    item.state = 'queued';
    this.#yielded.delete(key);
    this.#enqueue(key, item, resumed || item.failures > 0);
    this.options.added?.();
  }

  /** Gives the keys that have yielded their turn. */
  resume(): void {
    this.#cancelYield?.();
    this.#cancelYield = undefined;
    for (const key of this.#yielded) this.add(key, true);
  }

  /** Starts no more work, and resolves when the work under way has ended. */
  stop(): Promise<void> {
    this.#stopped = true;
    for (const queue of [...this.#namespaces.values(), this.#workers]) queue.clear();
    this.#yielded.clear();
    this.#cancelYield?.();
    for (const item of this.#items.values()) item.cancelTimer?.();
    return this.#workers.onIdle();
  }

  #enqueue(key: string, item: QueueItem, waited: boolean): void {
    const priority = waited ? LOW_PRIORITY : 0;
    const queuedAt = this.clock.monotonic();
    const count = (change: number): void => void this.depths.set(priority, (this.depths.get(priority) ?? 0) + change);
    const run = async (): Promise<void> => {
      // p-queue starts a task inside `add`, while the caller may be halfway through a batch of changes. And a long run
      // of reconciles that make no request must not keep the event loop from /healthz and the watches.
      await new Promise((resolve) => setImmediate(resolve));
      count(-1);
      if (!this.#stopped) await this.#run(key, item, waited, this.clock.monotonic() - queuedAt);
      if (--this.#unfinished === 0) this.options.idle?.();
    };
    count(1);
    this.#unfinished++;
    const takeWorker = (): Promise<void> => this.#workers.add(run, { priority });
    const slash = key.indexOf('/');
    void (slash < 0 ? takeWorker() : this.#queueOf(key.slice(0, slash)).add(takeWorker, { priority }));
  }

  #queueOf(namespace: string): PQueue {
    let queue = this.#namespaces.get(namespace);
    if (!queue) {
      const { workers } = this.options;
      // A quarter of the workers, and never all of several.
      queue = new PQueue({ concurrency: workers <= 2 ? 1 : Math.max(2, Math.floor(workers / 4)) });
      queue.on('idle', () => this.#namespaces.delete(namespace));
      this.#namespaces.set(namespace, queue);
    }
    return queue;
  }

  async #run(key: string, item: QueueItem, waited: boolean, queuedFor: number): Promise<void> {
    item.state = 'running';
    const outcome = await this.options.work(key, { failures: item.failures, waited, queuedFor });
    const addedAgain = item.state !== 'running';
    item.state = 'idle';
    item.failures = outcome.is === 'retry' ? item.failures + 1 : 0;
    if (addedAgain) return this.add(key);
    switch (outcome.is) {
      case 'done':
        if (outcome.recheckAfter !== undefined) return this.#addAfter(key, item, outcome.recheckAfter);
        return void this.#items.delete(key);
      case 'wait':
        return void this.#items.delete(key);
      case 'retry':
        return this.#addAfter(key, item, Math.max(outcome.notBefore ?? 0, backoff(item.failures)));
      case 'yield':
        return this.#yield(key);
      case 'again':
        return this.#addAfter(key, item, outcome.after);
    }
  }

  #yield(key: string): void {
    if (this.#stopped) return;
    this.#yielded.add(key);
    this.#cancelYield ??= this.clock.after(MAX_YIELD, () => this.resume());
  }

  #addAfter(key: string, item: QueueItem, delay: number): void {
    if (!this.#stopped) item.cancelTimer = this.clock.after(Math.min(delay, MAX_DELAY), () => this.add(key));
  }
}
