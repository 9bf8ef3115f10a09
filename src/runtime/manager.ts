import { aborted, Waiters } from '../base/abort.ts';
import { type Clock, SECOND, sleep } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { EventRecorder } from '../kube/events.ts';
import type { LeaderElector } from '../kube/leader-election.ts';
import { type Leadership, neverLeader, soleLeader } from '../kube/leadership.ts';
import type { Metrics } from '../serving/metrics.ts';
import type { Workqueue } from './workqueue.ts';

/** One feature of the process, such as the injector or an issuer. It runs from when it is made. */
export interface Component {
  /** What keeps `/readyz` from answering 200: one line each. */
  notReady(): string[];
  /** For `--once`: every list has been answered, one way or the other, and every object has been reconciled. */
  settled?(): boolean;
  /** For `--once`: one line for each thing that is not right yet. */
  failures?(): string[];
  /** For `--once`: what it looks after, such as `2 certificates`. */
  summary?(): string;
  /** Called when the process is told to stop. It ends only after this has. */
  linger?(): Promise<void>;
}

export interface ManagerOptions {
  clock: Clock;
  log: Log;
  /** Stops everything at once, timers included. */
  signal: AbortSignal;
  metrics?: Metrics;
  events?: Pick<EventRecorder, 'record' | 'flush'>;
  /** Without one, this process may always write. */
  elector?: Pick<LeaderElector, keyof Leadership | 'run' | 'release' | 'problem'>;
  /** This process may never write. */
  dryRun?: boolean;
}

interface Queued {
  name: string | undefined;
  workers: number;
  queue: Workqueue;
}

/** How long the writes under way get to finish before the Lease is released. */
const DRAIN_TIMEOUT = 2 * SECOND;

/** Runs the controllers of one process: hands out leadership, knows whether all are ready, and drains them. */
export class Manager {
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly metrics?: Metrics;
  readonly events?: ManagerOptions['events'];
  readonly leadership: Leadership;
  readonly dryRun: boolean;
  readonly #elector: ManagerOptions['elector'];
  readonly #components: Component[] = [];
  readonly #controllers: Queued[] = [];
  readonly #progress = new Waiters();

  constructor({ clock, log, signal, metrics, events, elector, dryRun = false }: ManagerOptions) {
    this.clock = clock;
    this.log = log;
    this.signal = signal;
    this.metrics = metrics;
    this.events = events;
    this.dryRun = dryRun;
    this.#elector = elector;
    this.leadership = elector ?? (dryRun ? neverLeader : soleLeader(signal));
    metrics?.controllers.observeQueues(() =>
      this.#controllers.flatMap(({ name, workers, queue: { depths, activeWorkers } }) =>
        name ? [{ name, workers, depths, activeWorkers }] : [],
      ),
    );
  }

  add<T extends Component>(component: T): T {
    this.#components.push(component);
    return component;
  }

  /** For a feature that builds on one that was added before it. */
  component<T extends Component>(type: abstract new (...args: never[]) => T): T {
    const found = this.#components.find((component) => component instanceof type);
    if (!found) throw new Error(`${type.name} has not been started`);
    return found as T;
  }

  /** A `Controller` calls this when it is made. */
  register(controller: Queued): void {
    this.#controllers.push(controller);
  }

  notReady(): string[] {
    const problem = this.#elector?.problem;
    return [...this.#components.flatMap((component) => component.notReady()), ...(problem ? [problem] : [])];
  }

  /** Has `until` check its condition again. Each reconcile and each list does. */
  progressed(): void {
    this.#progress.release();
  }

  /** Resolves with true once the condition holds, or with false when the signal aborts first. */
  async until(condition: () => boolean, signal: AbortSignal): Promise<boolean> {
    while (!condition()) {
      if (signal.aborted) return false;
      await this.#progress.wait(signal);
    }
    return true;
  }

  /** Campaigns for the Lease until `stop` aborts. Then it drains, and releases the Lease. */
  async run(stop: AbortSignal): Promise<void> {
    await (this.#elector ? this.#elector.run(stop) : aborted(stop));
    const lingering = Promise.all(this.#components.flatMap((component) => component.linger?.() ?? []));
    await this.drain(DRAIN_TIMEOUT);
    await this.#elector?.release();
    await lingering;
  }

  /** Starts no more reconciles, and waits at most this long for those under way and for their Events. */
  async drain(timeout: number): Promise<void> {
    const drained = new AbortController();
    const reconciles = Promise.all(this.#controllers.map(({ queue }) => queue.stop()));
    const work = Promise.all([this.events?.flush(), reconciles.then(() => this.events?.flush())]);
    void work.then(() => drained.abort());
    await sleep(this.clock, timeout, drained.signal);
  }
}
