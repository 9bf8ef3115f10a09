import type { Clock } from '../base/clock.ts';
import { hasStatus } from '../kube/errors.ts';
import type { Workload, WorkloadName } from '../workloads/workload.ts';
import { ROLLOUT_DEADLINE } from './decide.ts';
import { isUnderWay, readWorkload, type SurveyContext } from './survey.ts';

/** One restart at a time. Namespaces take turns, so that one with many workloads does not keep the others waiting. */
export class Line {
  /** In order of arrival. */
  readonly #waiting = new Set<string>();
  #current?: WorkloadName;
  /** When its turn ends, on the monotonic clock. Its owner can edit the time that is recorded on it. */
  #endsAt = 0;
  #hasSearched = false;

  constructor(private readonly clock: Clock) {}

  isRestarting(namespace: string): boolean {
    return this.#current?.namespace === namespace;
  }

  /** Whether this namespace's own restart is still under way, or it waits for its turn. */
  async holds(namespace: string, context: SurveyContext): Promise<boolean> {
    const isNext = this.#isNext(namespace);
    const current = this.#current;
    if (current && (isNext || current.namespace === namespace)) {
      // One that cannot be read must not hold up the rest for ever.
      const workload = await readWorkload(context, current).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        return undefined;
      });
      if (isUnderWay(workload, this.clock.now()) && this.clock.monotonic() < this.#endsAt) return true;
      if (this.#current === current) this.#current = undefined;
    }
    return this.#waiting.has(namespace) && !isNext;
  }

  /**
   * True if the workload may be restarted now. If not, its namespace has joined the line. `findOther` is asked once, for a
   * restart that an earlier leader began.
   */
  async take(workload: WorkloadName, findOther: () => Promise<Workload | undefined>): Promise<boolean> {
    this.#waiting.add(workload.namespace);
    if (!this.#isNext(workload.namespace)) return false;
    if (!this.#hasSearched) this.#begin(await findOther());
    this.#hasSearched = true;
    if (this.#current) return false;
    this.#begin(workload);
    return true;
  }

  /** The restart that was taken did not happen. */
  release(): void {
    this.#current = undefined;
  }

  leave(namespace: string): void {
    this.#waiting.delete(namespace);
  }

  #begin(workload: WorkloadName | undefined): void {
    this.#current = workload;
    this.#endsAt = this.clock.monotonic() + ROLLOUT_DEADLINE;
  }

  #isNext(namespace: string): boolean {
    return this.#waiting.values().next().value === namespace;
  }
}
