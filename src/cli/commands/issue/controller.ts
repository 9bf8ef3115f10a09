import { backoff } from '../../../base/backoff.ts';
import { type Clock, MINUTE, SECOND } from '../../../base/clock.ts';
import { messageOf } from '../../../base/text.ts';
import type { NamedTargets } from '../../../issuer/controllers/named-targets.ts';
import type { Idle } from '../../../issuer/dedicated-ca/schedule.ts';
import type { Rotator } from '../../../issuer/dedicated-ca/rotator.ts';
import { PermanentError } from '../../../issuer/stores/store.ts';
import { Controller } from '../../../runtime/controller.ts';
import type { Manager } from '../../../runtime/manager.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { UsageError } from '../../flags/flags.ts';

const KEY = 'certificate';
/** A Pod waits for the first certificate, so it is tried for often. */
const MAX_FIRST_DELAY = 5 * SECOND;

/** Reconciles the one certificate of `cainjector issue`, from when it is made. */
export class IssueController {
  /** The result of the last reconcile that succeeded. */
  idle?: Idle;
  /** Why the first certificate can never be issued. Once there is one, every error is retried. */
  fatal?: Error;
  lastError = 'the API server did not answer';
  readonly #controller: Controller<Rotator, Rotator>;
  readonly #reporter: Reporter;
  #firstAttempts = 0;

  constructor(
    private readonly manager: Manager,
    private readonly rotator: Rotator,
    private readonly clock: Clock,
  ) {
    this.#reporter = new Reporter(manager);
    this.#controller = new Controller(manager, {
      workers: 1,
      added: () => rotator,
      reconcile: (_, { signal }) => this.#reconcile(signal),
    });
    this.#controller.set(KEY, rotator);
  }

  /** Also reconciles when a store or a target changes. */
  watch(targets: NamedTargets | undefined): void {
    const enqueue = (): void => this.#controller.enqueue(KEY);
    this.rotator.watch(enqueue, this.manager.signal);
    targets?.watch(enqueue, this.manager.signal);
    enqueue();
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    try {
      const { until, pending } = (this.idle = await this.rotator.ensure(signal));
      this.#reporter.problems(undefined, pending?.problem ? [pending.problem] : [], 'The certificate is ready again.');
      // A target that could not be read may send no watch event when it can be again.
      return { is: 'done', recheckAfter: Math.min(until - this.clock.now(), pending?.problem ? MINUTE : Infinity) };
    } catch (error) {
      signal.throwIfAborted();
      this.lastError = messageOf(error);
      if (this.idle) {
        const reason = error instanceof PermanentError ? error.reason : 'WriteFailed';
        this.#reporter.problems(undefined, [{ reason, message: this.lastError }]);
        return { is: 'retry' };
      }
      if (error instanceof PermanentError || error instanceof UsageError) this.fatal = error;
      if (this.fatal) return { is: 'wait' };
      return { is: 'again', after: backoff(++this.#firstAttempts, SECOND / 4, MAX_FIRST_DELAY) };
    }
  }
}
