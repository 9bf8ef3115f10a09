import { type Clock, MINUTE } from '../base/clock.ts';
import type { Problem } from '../base/problem.ts';
import { quote } from '../base/text.ts';
import type { Client, PatchOperation } from '../kube/client/client.ts';
import { ConnectionError, retryAfterOf } from '../kube/errors.ts';
import type { Leadership } from '../kube/leadership.ts';
import { holds } from '../pki/field.ts';
import { describe, type Target } from './targets/target.ts';
import type { Assessment, Planned } from './assess.ts';
import { hasUpstreamEntry, onlyTidies, patchFor } from './patch.ts';
import type { Write } from './plan.ts';
import type { Outcome, Turn } from '../runtime/workqueue.ts';
import { changeOf, type Change, statusOf, type TargetStatus } from './status.ts';
import type { Tracked } from './tracked.ts';
import { fetchTarget, write, writeFailed, type WriteResult } from './write.ts';

/** Hears what the controller does. */
export interface Observer {
  status?(tracked: Tracked, status: TargetStatus): void;
  wrote?(target: Target, result: WriteResult['is'] | 'failed'): void;
  /** `elapsed` counts from when the change was seen. */
  injected?(tracked: Tracked, status: TargetStatus, change: Change, elapsed: number): void;
  /** A patch failed that would not have changed a bundle. */
  tidyingFailed?(target: Target, problem: Problem): void;
  reconciled?(tracked: Tracked, outcome: Outcome, elapsed: number): void;
}

export interface ReconcileContext {
  client: Client;
  clock: Clock;
  leadership: Leadership;
  observer: Observer;
  fieldManager: string;
  signal: AbortSignal;
  assess(tracked: Tracked): Assessment;
}

/** A fetch, a patch, a conflict or two and a second patch fit in this. */
const MAX_STEPS = 6;
const NOT_INJECTABLE_RETRY = 10 * MINUTE;

/** Our best guess at who undid a write: whoever else owns the bundle now, or else wrote last. */
function rivalOf({ fieldManagers }: Target, self: string): string | undefined {
  const rank = ({ manager, ownsBundle, time }: Target['fieldManagers'][number]): string =>
    `${+ownsBundle}${+(manager !== self)}${time}`;
  return fieldManagers.toSorted((a, b) => rank(a).localeCompare(rank(b))).at(-1)?.manager;
}

/** Whether a field that we wrote has since been changed by someone else. */
function wasUndone({ settled }: Tracked, writes: readonly Write[]): boolean {
  const fields = new Map(settled.map(({ pointer, field }) => [pointer, field]));
  return writes.some(({ slot }) => {
    const before = fields.get(slot.pointer);
    return before && !(holds(slot.field, before.certificates) && slot.field.canonical === before.canonical);
  });
}

function contested(target: Target, rival: string | undefined): Problem {
  const who = rival ? `the field manager ${quote(rival)}` : 'another writer';
  const fix = 'Take the bundle out of its manifests, have it ignore that field, or stop the second injector.';
  return { reason: 'Contested', message: `${describe(target)} keeps having its bundle undone by ${who}. ${fix}` };
}

/** One visit to one target: steps until its plan is carried out, or cannot be for now. */
export class Reconcile {
  #planned: Planned | undefined;
  #injected = false;

  constructor(
    private readonly tracked: Tracked,
    private readonly turn: Turn,
    private readonly context: ReconcileContext,
  ) {}

  async run(): Promise<Outcome> {
    try {
      for (let steps = 0; steps < MAX_STEPS; steps++) {
        const outcome = await this.#step();
        if (outcome) return outcome;
      }
      // The object changes faster than we can write to it.
      this.#publish();
      return { is: 'retry' };
    } catch (error) {
      return this.#failed(error);
    }
  }

  /** Undefined when the target's state has moved on, and needs another step. */
  async #step(): Promise<Outcome | undefined> {
    const { tracked, context } = this;
    const { target } = tracked;
    const assessment = context.assess(tracked);
    switch (assessment.is) {
      case 'foreign':
        tracked.status = 'foreign';
        return { is: 'done' };
      case 'waiting':
        return { is: 'wait' };
      case 'needs body':
        return this.#moveOn(target, await fetchTarget(context.client, target, context.signal));
      case 'planned':
        return this.#carryOut(target, assessment);
    }
  }

  async #carryOut(target: Target, planned: Planned): Promise<Outcome | undefined> {
    const { tracked, context } = this;
    this.#planned = planned;
    const operations = patchFor(target, planned.plan, {
      fieldManager: context.fieldManager,
      upstreamRemoved: tracked.upstreamRemoved,
    });
    const term = operations && context.leadership.term();
    if (!operations || !term) {
      tracked.changedAt = undefined;
      return this.#rest();
    }
    // A patch that only tidies managedFields costs the API server as much as one that another target is waiting for.
    if (onlyTidies(target, planned.plan) && (this.#injected || !this.turn.waited)) {
      tracked.changedAt = undefined;
      this.#publish();
      return { is: 'yield' };
    }
    const wait = tracked.damper.take(context.clock.monotonic());
    return wait > 0 ? this.#rest(wait) : this.#write(target, planned, operations, term);
  }

  async #write(
    target: Target,
    planned: Planned,
    operations: PatchOperation[],
    term: AbortSignal,
  ): Promise<Outcome | undefined> {
    const { tracked, context } = this;
    const { client, clock, observer } = context;
    const { writes } = planned.plan;
    let result: WriteResult;
    try {
      result = await write(client, target, operations, writes, term);
    } catch (error) {
      observer.wrote?.(target, 'failed');
      if (term.aborted) return this.#rest();
      throw error;
    }
    observer.wrote?.(target, result.is);
    if (result.is === 'rejected') return this.#rest(NOT_INJECTABLE_RETRY, result.problem);
    if (result.is === 'written') {
      const now = clock.monotonic();
      this.#injected = writes.length > 0;
      tracked.upstreamRemoved ||= hasUpstreamEntry(target);
      if (wasUndone(tracked, writes)) tracked.damper.undone(now, rivalOf(target, context.fieldManager));
      tracked.settled = result.target.body?.slots ?? [];
      if (writes.length > 0)
        observer.injected?.(tracked, statusOf(target, planned), changeOf(writes), now - (tracked.changedAt ?? now));
    }
    return this.#moveOn(target, result.target);
  }

  #moveOn(before: Target, answer: Target | undefined): Outcome | undefined {
    // The watch will say that it is gone, or that another object has its name now.
    if (!answer || answer.uid !== before.uid) return { is: 'wait' };
    this.tracked.learned(before, answer);
    return undefined;
  }

  /** Tells the status, and comes back after `delay` or when time changes the plan, whichever is sooner. */
  #rest(delay = Infinity, fault?: Problem): Outcome {
    const { clock } = this.context;
    const { ready } = this.#publish(fault);
    const after = Math.min(
      delay,
      (this.#planned?.plan.recheckAt ?? Infinity) - clock.now(),
      this.tracked.damper.fight(clock.monotonic())?.endsIn ?? Infinity,
    );
    return after < Infinity ? { is: 'again', after } : { is: ready ? 'done' : 'wait' };
  }

  async #failed(error: unknown): Promise<Outcome> {
    const { client, clock, signal } = this.context;
    if (signal.aborted) return { is: 'done' };
    const notBefore = retryAfterOf(error);
    this.tracked.damper.hold(clock.monotonic() + notBefore);
    // An outage is told once, not once a target. One lost connection is not worth telling at all.
    const untold =
      error instanceof ConnectionError && (this.turn.failures === 0 || (await client.reachability.isDown(signal)));
    this.#publish(untold ? undefined : writeFailed(this.tracked.target, error));
    return { is: 'retry', notBefore };
  }

  #publish(fault?: Problem): TargetStatus {
    const { tracked, context } = this;
    const { target } = tracked;
    // With its bundles right a target is ready, even if its bookkeeping could not be written.
    const tidying = this.#planned?.plan.writes.length === 0;
    if (fault && tidying && this.turn.failures === 0) context.observer.tidyingFailed?.(target, fault);
    const fight = tracked.damper.fight(context.clock.monotonic());
    const status = statusOf(
      target,
      this.#planned,
      (tidying ? undefined : fault) ?? (fight && contested(target, fight.rival)),
    );
    tracked.status = status;
    context.observer.status?.(tracked, status);
    return status;
  }
}
