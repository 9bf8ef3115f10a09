import { Waiters } from '../base/abort.ts';
import type { Leadership } from '../kube/leadership.ts';
import type { Resource } from '../kube/resource.ts';
import { assess, type Assessment } from './assess.ts';
import { followExtra, followKind, type KindContext } from './targets/watch.ts';
import { Neighbours } from './neighbours.ts';
import type { Outcome, Turn } from '../runtime/workqueue.ts';
import { type Observer, Reconcile, type ReconcileContext } from './reconcile.ts';
import { SourceCache } from './sources/cache.ts';
import { statusOf, type TargetStatus } from './status.ts';
import { TargetSet } from './target-set.ts';
import type { Tracked } from './tracked.ts';

export interface InjectorContext extends KindContext {
  leadership: Leadership;
  observer: Observer;
}

/** A target resource that has not been listed, and why not, unless the answer is still to come. */
export interface Unlisted {
  resource: Resource;
  error?: Error;
}

/**
 * Follows the targets and their sources, and reconciles them until the signal aborts. Without a term as leader it does
 * all but write: that is a standby with warm watches, a dry run, and `status`.
 */
export class Injector {
  readonly #sets: TargetSet[] = [];
  readonly #sources: SourceCache;
  readonly #neighbours = new Neighbours<Tracked>();
  readonly #forgotten = new WeakSet<Tracked>();
  readonly #progress = new Waiters();
  readonly #reconcileContext: ReconcileContext;

  constructor(
    private readonly context: InjectorContext,
    signal: AbortSignal,
  ) {
    const { settings, leadership } = context;
    this.#sources = new SourceCache(context, signal);
    this.#reconcileContext = {
      ...context,
      fieldManager: settings.fieldManager,
      signal,
      assess: (tracked) => this.#assess(tracked),
    };
    for (const kind of settings.kinds)
      followKind(kind, this.#addSet(kind.resource, kind.kind).listener, context, signal);
    for (const extra of settings.extraTargets)
      void followExtra(extra, this.#addSet(extra.resource).listener, context, signal);
    leadership.onElected(() => {
      for (const tracked of this.#all()) tracked.wake();
    });
  }

  get busy(): boolean {
    return this.#sets.some(({ queue }) => queue.busy);
  }

  /** Whether every list has been answered, one way or the other, and every target has a verdict. */
  get settled(): boolean {
    return (
      !this.busy &&
      this.#sets.every(({ listing }) => listing !== 'pending') &&
      this.#all().every(({ status }) => status)
    );
  }

  /** All our targets. One with no verdict yet is `Pending`. */
  statuses(): TargetStatus[] {
    return this.#all().flatMap(({ status, target }) =>
      status === 'foreign' ? [] : [status ?? statusOf(target, undefined)],
    );
  }

  unlisted(): Unlisted[] {
    return this.#sets.flatMap(({ resource, listing }) =>
      listing === 'listed' ? [] : [{ resource, error: listing === 'pending' ? undefined : listing }],
    );
  }

  queueDepths(): { kind: string; depth: number }[] {
    return this.#sets.flatMap(({ kind, queue }) => (kind ? [{ kind, depth: queue.depth }] : []));
  }

  /** Resolves with true once the condition holds, or with false when the signal aborts first. */
  async until(condition: () => boolean, signal: AbortSignal): Promise<boolean> {
    while (!condition()) {
      if (signal.aborted) return false;
      await this.#progress.wait(signal);
    }
    return true;
  }

  /** Starts no more reconciles, and resolves when those under way have ended. */
  async drain(): Promise<void> {
    await Promise.all(this.#sets.map(({ queue }) => queue.stop()));
  }

  #all(): Tracked[] {
    return this.#sets.flatMap(({ targets }) => [...targets.values()]);
  }

  #addSet(resource: Resource, kind?: string): TargetSet {
    const set = new TargetSet(resource, kind, {
      clock: this.context.clock,
      neighbours: this.#neighbours,
      reconcile: (tracked, turn) => this.#reconcile(tracked, turn),
      forgotten: (tracked) => {
        this.#forgotten.add(tracked);
        this.#sources.release(tracked.wake);
      },
      progressed: () => {
        if (!this.#sets.some(({ queue }) => queue.working)) for (const { queue } of this.#sets) queue.resume();
        this.#progress.release();
      },
    });
    this.#sets.push(set);
    return set;
  }

  #assess(tracked: Tracked): Assessment {
    // A reconcile that outlives its target must not write, nor subscribe to the sources again.
    if (this.#forgotten.has(tracked)) return { is: 'foreign' };
    const { settings, clock } = this.context;
    const around = this.#neighbours.around(tracked);
    return this.#sources.track(
      tracked.wake,
      (look) => assess(tracked.target, look, settings, clock.now(), around),
      // The target has only changed, and most likely needs the same sources once it is fetched.
      (assessment) => assessment.is === 'needs body',
    );
  }

  async #reconcile(tracked: Tracked, turn: Turn): Promise<Outcome> {
    const { clock, observer } = this.context;
    const startedAt = clock.monotonic();
    const outcome = await new Reconcile(tracked, turn, this.#reconcileContext).run();
    observer.reconciled?.(tracked, outcome, clock.monotonic() - startedAt);
    return outcome;
  }
}
