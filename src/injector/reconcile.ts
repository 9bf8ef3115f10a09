import { type Clock, MINUTE } from '../base/clock.ts';
import type { Problem } from '../base/problem.ts';
import { quote } from '../base/text.ts';
import type { Client, PatchOperation } from '../kube/client/client.ts';
import { ConnectionError, retryAfterOf } from '../kube/errors.ts';
import type { Attempt } from '../runtime/controller.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import type { Assessment, Planned } from './assess.ts';
import { onlyTidies, patchFor } from './patch.ts';
import type { Observer } from './report.ts';
import { statusOf, type TargetStatus } from './status.ts';
import type { TargetState } from './target-state.ts';
import { describe, type Target } from './targets/target.ts';
import { fetchTarget, write, writeFailed, type WriteResult } from './write.ts';

export interface ReconcileContext {
  client: Client;
  clock: Clock;
  observer: Observer;
  fieldManager: string;
  assess(state: TargetState): Assessment;
  /** Undefined unless this process may write to the target now. Otherwise it aborts when that ends. */
  mayWrite(target: Target): AbortSignal | undefined;
  /** Takes the response to a fetch or a patch. */
  received(state: TargetState, before: Target, response: Target): void;
}

/** A fetch, a patch, a conflict or two and a second patch fit in this. */
const MAX_STEPS = 6;
const NOT_INJECTABLE_RETRY = 10 * MINUTE;

function contested(target: Target, manager: string | undefined): Problem {
  const who = manager ? `the field manager ${quote(manager)}` : 'another writer';
  const fix = 'Take the bundle out of its manifests, have it ignore that field, or stop the second injector.';
  return { reason: 'Contested', message: `${describe(target)} keeps having its bundle undone by ${who}. ${fix}` };
}

/** One reconcile of one target: it assesses and patches until the plan is carried out, or cannot be for now. */
export class TargetReconcile {
  #planned: Planned | undefined;
  #injected = false;

  constructor(
    private readonly state: TargetState,
    private readonly attempt: Attempt,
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

  /** Undefined when a response has brought a newer version of the target, which needs another step. */
  async #step(): Promise<Outcome | undefined> {
    const { state, context } = this;
    const { target } = state;
    const assessment = context.assess(state);
    switch (assessment.is) {
      case 'foreign':
        state.assessed('foreign');
        context.observer.removed(target);
        return { is: 'done' };
      case 'waiting':
        state.assessed(undefined);
        return { is: 'wait' };
      case 'needs body':
        return this.#continueWith(target, await fetchTarget(context.client, target, this.attempt.signal));
      case 'planned':
        return this.#carryOut(target, assessment);
    }
  }

  async #carryOut(target: Target, planned: Planned): Promise<Outcome | undefined> {
    const { state, context } = this;
    const { plan } = (this.#planned = planned);
    const ownership = { fieldManager: context.fieldManager, upstreamRemoved: state.upstreamRemoved };
    const term = context.mayWrite(target);
    const operations = term && patchFor(target, plan, ownership);
    if (!operations) {
      state.caughtUp();
      return this.#finish();
    }
    // A patch that only tidies managedFields costs the API server as much as one that another target is waiting for.
    if (onlyTidies(target, plan) && (this.#injected || !this.attempt.waited)) {
      state.caughtUp();
      this.#publish();
      return { is: 'yield' };
    }
    const wait = state.limiter.take(context.clock.monotonic());
    return wait > 0 ? this.#finish(wait) : this.#write(target, planned, operations, term);
  }

  async #write(
    target: Target,
    planned: Planned,
    operations: PatchOperation[],
    term: AbortSignal,
  ): Promise<Outcome | undefined> {
    const { state, context } = this;
    const { client, clock, observer } = context;
    const { writes, size } = planned.plan;
    let result: WriteResult;
    try {
      result = await write(client, target, operations, writes, term);
    } catch (error) {
      observer.wrote(target, 'failed');
      if (term.aborted) return this.#finish();
      throw error;
    }
    observer.wrote(target, result.is);
    if (result.is === 'rejected' && result.tooLarge && size?.canTrim) {
      state.refusedAsTooLarge(size.bytes);
      return undefined;
    }
    if (result.is === 'rejected') return this.#finish(NOT_INJECTABLE_RETRY, result.problem);
    if (result.is === 'written') {
      this.#injected = writes.length > 0;
      state.wrote(target, result.target, writes, context.fieldManager, clock.monotonic());
      if (this.#injected) observer.injected(state, planned);
    }
    return this.#continueWith(target, result.target);
  }

  #continueWith(before: Target, response: Target | undefined): Outcome | undefined {
    // The watch says, or has said, that it is gone or that another object has its name now.
    if (!response || response.uid !== before.uid || this.attempt.signal.aborted) return { is: 'wait' };
    this.context.received(this.state, before, response);
    return undefined;
  }

  /** Reports the status, and asks to come back after `delay` or when time changes the plan, whichever is sooner. */
  #finish(delay = Infinity, writeProblem?: Problem): Outcome {
    const { clock } = this.context;
    const { ready } = this.#publish(writeProblem);
    const after = Math.min(
      delay,
      (this.#planned?.plan.recheckAt ?? Infinity) - clock.now(),
      this.state.limiter.fight(clock.monotonic())?.endsIn ?? Infinity,
    );
    if (after === Infinity) return { is: ready ? 'done' : 'wait' };
    return ready ? { is: 'done', recheckAfter: after } : { is: 'again', after };
  }

  async #failed(error: unknown): Promise<Outcome> {
    const { client, clock } = this.context;
    const { signal, failures } = this.attempt;
    if (signal.aborted) return { is: 'done' };
    const notBefore = retryAfterOf(error);
    this.state.limiter.hold(clock.monotonic() + notBefore);
    // The client logs an outage once, for all targets. A single lost connection is not reported at all.
    const quiet = error instanceof ConnectionError && (failures === 0 || (await client.reachability.isDown(signal)));
    this.#publish(quiet ? undefined : writeFailed(this.state.target, error));
    return { is: 'retry', notBefore };
  }

  #publish(writeProblem?: Problem): TargetStatus {
    const { state, context, attempt } = this;
    const { target } = state;
    // With its bundles right a target is ready, even if its managedFields or our records on it could not be written.
    const tidying = this.#planned?.plan.writes.length === 0;
    if (writeProblem && tidying && attempt.failures === 0) context.observer.tidyingFailed(writeProblem);
    const fight = state.limiter.fight(context.clock.monotonic());
    const problem = (tidying ? undefined : writeProblem) ?? (fight && contested(target, fight.otherManager));
    const status = statusOf(target, this.#planned, problem);
    state.assessed(status);
    if (!attempt.signal.aborted) context.observer.status(state, status);
    return status;
  }
}
