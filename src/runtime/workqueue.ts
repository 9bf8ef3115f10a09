import PQueue from 'p-queue';
import { backoff } from '../base/backoff.ts';
import { type Clock, HOUR, SECOND } from '../base/clock.ts';

export type Outcome =
  | { is: 'done' }
  /** Nothing can be done until something changes. */
  | { is: 'wait' }
  /** A fault of the cluster: tried again with backoff, and no sooner than `notBefore` milliseconds. */
  | { is: 'retry'; notBefore?: number }
  | { is: 'again'; after: number }
  /** What is left can wait until `resume`, or for a bounded time if that does not come. */
  | { is: 'yield' };

export interface Turn {
  /** The retries in a row so far. */
  failures: number;
  /** The key has yielded or failed, and waited for this turn. */
  waited: boolean;
}

/** It must not reject. */
export type Work = (key: string, turn: Turn) => Promise<Outcome>;

interface Item {
  state: 'queued' | 'running' | 'running, and added again' | 'resting';
  failures: number;
  cancelTimer?: () => void;
}

/** Timers run on the monotonic clock, while what they wait for is a date. This bounds the error after a jump. */
const MAX_REST = HOUR;
const MAX_YIELD = 30 * SECOND;

/** A queue of keys. Each key waits in it once, and is never in two workers. */
export class Workqueue {
  readonly #items = new Map<string, Item>();
  readonly #yielded = new Set<string>();
  readonly #workers: PQueue;
  #cancelYield?: () => void;
  #stopped = false;

  constructor(
    private readonly work: Work,
    private readonly clock: Clock,
    concurrency: number,
    idle: () => void = () => {},
  ) {
    this.#workers = new PQueue({ concurrency }).on('idle', idle);
  }

  get depth(): number {
    return this.#workers.size;
  }

  get working(): boolean {
    return this.#workers.size + this.#workers.pending > 0;
  }

  /** It is working, or has keys that have yielded. */
  get busy(): boolean {
    return this.working || this.#yielded.size > 0;
  }

  add(key: string, resumed = false): void {
    if (this.#stopped) return;
    const item = this.#items.get(key) ?? { state: 'resting', failures: 0 };
    this.#items.set(key, item);
    if (item.state === 'running') item.state = 'running, and added again';
    if (item.state !== 'resting') return;
    item.cancelTimer?.();
    item.state = 'queued';
    this.#yielded.delete(key);
    const waited = resumed || item.failures > 0;
    // Keys that keep failing must not take the workers from the others.
    void this.#workers.add(() => this.#run(key, item, waited), { priority: waited ? -1 : 0 });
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
    this.#workers.clear();
    this.#yielded.clear();
    this.#cancelYield?.();
    for (const item of this.#items.values()) item.cancelTimer?.();
    return this.#workers.onIdle();
  }

  async #run(key: string, item: Item, waited: boolean): Promise<void> {
    // p-queue starts a task inside `add`. The caller may be halfway through a batch of changes.
    await Promise.resolve();
    item.state = 'running';
    const outcome = await this.work(key, { failures: item.failures, waited });
    const addedAgain = item.state !== 'running';
    item.state = 'resting';
    item.failures = outcome.is === 'retry' ? item.failures + 1 : 0;
    if (addedAgain) return this.add(key);
    switch (outcome.is) {
      case 'done':
      case 'wait':
        return void this.#items.delete(key);
      case 'retry':
        return this.#rest(key, item, Math.max(outcome.notBefore ?? 0, backoff(item.failures)));
      case 'yield':
        return this.#yield(key);
      case 'again':
        return this.#rest(key, item, outcome.after);
    }
  }

  #yield(key: string): void {
    if (this.#stopped) return;
    this.#yielded.add(key);
    this.#cancelYield ??= this.clock.after(MAX_YIELD, () => this.resume());
  }

  #rest(key: string, item: Item, delay: number): void {
    if (!this.#stopped) item.cancelTimer = this.clock.after(Math.min(delay, MAX_REST), () => this.add(key));
  }
}
