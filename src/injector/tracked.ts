import { isDeepStrictEqual } from 'node:util';
import type { Slot } from './targets/path.ts';
import type { Target } from './targets/target.ts';
import { WriteLimiter } from '../runtime/write-limiter.ts';
import type { TargetStatus } from './status.ts';

const MAX_PASSED = 16;

/** After a restore from a backup, a version can be given out a second time, to another state of the same object. */
function looksTheSame(known: Target, listed: Target): boolean {
  const traits = ({ annotations, fieldManagers, body }: Target): unknown => [
    annotations,
    fieldManagers.map(({ time }) => time),
    listed.body && body,
  ];
  return isDeepStrictEqual(traits(known), traits(listed));
}

/** One target for as long as it is annotated: its newest known state, and our history with it. */
export class Tracked {
  /** Undefined until its first plan; `foreign` when it belongs to another injector. */
  status: TargetStatus | 'foreign' | undefined;
  /** The problem that was last told in the log and an Event. */
  reported: string | undefined;
  /** When we saw the change that has not been dealt with yet, on the monotonic clock. */
  changedAt: number | undefined;
  /** The slots as our last write left them. */
  settled: readonly Slot[] = [];
  upstreamRemoved = false;
  readonly damper = new WriteLimiter();
  /** Versions that our own reads and writes have overtaken, and that the watch may still deliver. */
  #passed: (string | undefined)[] = [];

  constructor(
    public target: Target,
    /** Queues it. */
    readonly wake: () => void,
  ) {}

  /** Takes a state from the watch, or from a list. False when it is no news, like the echo of our own write. */
  saw(target: Target, from: 'watch' | 'list'): boolean {
    // A list is believed even when it looks old: after a restore from a backup, it is.
    if (from === 'watch' && this.#passed.includes(target.version) && target.version !== this.target.version)
      return false;
    this.#passed = [];
    if (target.version === this.target.version && (from === 'watch' || looksTheSame(this.target, target))) return false;
    this.target = target;
    return true;
  }

  /** Takes the answer to a request that was made when the state was `before`. */
  learned(before: Target, answer: Target): void {
    // Versions have no order. If the watch has spoken meanwhile, it will also deliver whatever is newer.
    if (this.target !== before && this.target.version !== answer.version) return;
    this.#passed = [...this.#passed, before.version].slice(-MAX_PASSED);
    this.target = answer;
  }
}
