import type { PastRestart, Workload } from '../workloads/workload.ts';

const MAX_WORKLOADS = 1000;

/**
 * The restarts that this process has made. `kubectl rollout undo`, or a tool that replaces a workload, takes our record
 * away with the restart and leaves the old Pods running. Without this, we would restart it again at once, for ever.
 */
export class History {
  /** By uid, with the workload that was restarted last at the end. */
  readonly #restarts = new Map<string | undefined, PastRestart[]>();

  /** Takes a workload as a restart leaves it. */
  remember({ uid, restarts }: Pick<Workload, 'uid' | 'restarts'>): void {
    this.#restarts.delete(uid);
    this.#restarts.set(uid, restarts);
    if (this.#restarts.size > MAX_WORKLOADS) this.#restarts.delete(this.#restarts.keys().next().value);
  }

  /** The workload, with what has been erased from its record. */
  recall(workload: Workload): Workload {
    const erased = this.#restarts
      .get(workload.uid)
      ?.filter(({ at }) => !workload.restarts.some((each) => each.at === at));
    if (!erased?.length) return workload;
    return { ...workload, restarts: [...erased, ...workload.restarts].sort((a, b) => a.at - b.at) };
  }
}
