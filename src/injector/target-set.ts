import type { Clock } from '../base/clock.ts';
import { hasStatus } from '../kube/errors.ts';
import type { Resource } from '../kube/resource.ts';
import type { Target } from './targets/target.ts';
import type { TargetListener } from './targets/watch.ts';
import type { Neighbours } from './neighbours.ts';
import { Workqueue, type Outcome, type Turn } from '../runtime/workqueue.ts';
import { Tracked } from './tracked.ts';

export interface TargetSetContext {
  clock: Clock;
  neighbours: Neighbours<Tracked>;
  reconcile(tracked: Tracked, turn: Turn): Promise<Outcome>;
  forgotten(tracked: Tracked): void;
  /** The queue has emptied, or the state of the list has changed. */
  progressed(): void;
}

const CONCURRENCY = 16;

/** The targets of one resource, with a queue of their own: a kind whose writes hang does not hold up the others. */
export class TargetSet {
  readonly targets = new Map<string, Tracked>();
  readonly queue: Workqueue;
  /** `pending` until the first list has answered. An error while the resource cannot be listed. */
  listing: 'pending' | 'listed' | Error = 'pending';

  readonly listener: TargetListener = {
    replaced: (items) => {
      for (const key of this.targets.keys()) if (!items.has(key)) this.#take(key, undefined, 'list');
      for (const [key, target] of items) this.#take(key, target, 'list');
      this.#settle();
      this.listing = 'listed';
      this.context.progressed();
    },
    changed: (key, target) => {
      this.#take(key, target, 'watch');
      this.#settle();
    },
    failed: (error) => {
      // Once listed, a fault of the cluster changes nothing. Lost permission does: someone has to act.
      if (this.listing !== 'listed' || hasStatus(error, 403)) this.listing = error;
      this.context.progressed();
    },
  };

  constructor(
    readonly resource: Resource,
    /** Its kind, once that is known. */
    public kind: string | undefined,
    private readonly context: TargetSetContext,
  ) {
    const work = (key: string, turn: Turn): Promise<Outcome> => {
      const tracked = this.targets.get(key);
      return tracked ? context.reconcile(tracked, turn) : Promise.resolve({ is: 'done' });
    };
    this.queue = new Workqueue(work, context.clock, CONCURRENCY, () => context.progressed());
  }

  #take(key: string, target: Target | undefined, from: 'watch' | 'list'): void {
    let tracked = this.targets.get(key);
    if (tracked && tracked.target.uid !== target?.uid) {
      this.targets.delete(key);
      this.context.neighbours.update(tracked, undefined);
      this.context.forgotten(tracked);
      // One more turn ends the key's timer.
      this.queue.add(key);
      tracked = undefined;
    }
    if (!target) return;
    this.kind = target.kind.kind;
    // After an outage, a target that is backing off should not wait any longer.
    const lagging = from === 'list' && typeof tracked?.status === 'object' && tracked.status.reason === 'Pending';
    const news = tracked?.saw(target, from) ?? true;
    tracked ??= this.#track(key, target);
    // Also for a version that is no news: a fetch may have brought it first, with other annotations.
    this.context.neighbours.update(tracked, tracked.target);
    if (news || lagging) tracked.wake();
  }

  #track(key: string, target: Target): Tracked {
    const tracked = new Tracked(target, () => {
      tracked.changedAt ??= this.context.clock.monotonic();
      this.queue.add(key);
    });
    this.targets.set(key, tracked);
    return tracked;
  }

  #settle(): void {
    for (const tracked of this.context.neighbours.settle()) tracked.wake();
  }
}
