import { MINUTE, SECOND } from '../base/clock.ts';

const BURST = 10;
const INTERVAL = SECOND;
/** This many undone writes within the window are a fight with another controller. An occasional deploy is not. */
const UNDOS = 5;
const WINDOW = 5 * MINUTE;
/** A fight is over when our bundle has stood for this long. */
const QUIET = 30 * SECOND;

/** Limits the writes to one object, and notices a fight over it. Times are monotonic. */
export class WriteLimiter {
  /** When the bucket of writes is full again. */
  #fullAt = -Infinity;
  #heldUntil = -Infinity;
  #undos: number[] = [];
  #otherManager: string | undefined;

  /** Takes a turn to write and returns 0, or returns how long to wait for one. */
  take(now: number): number {
    const wait = Math.max(this.#fullAt - (BURST - 1) * INTERVAL, this.#heldUntil) - now;
    if (wait > 0) return wait;
    this.#fullAt = Math.max(this.#fullAt, now) + INTERVAL;
    return 0;
  }

  /** Holds writes back for a `Retry-After`, even if the object is queued again sooner. */
  hold(until: number): void {
    this.#heldUntil = until;
  }

  /** Notes that someone undid our write, and that we have redone it. */
  undone(now: number, otherManager: string | undefined): void {
    this.#undos = [...this.#undos.filter((time) => now - time < WINDOW), now].slice(-UNDOS);
    this.#otherManager = otherManager ?? this.#otherManager;
  }

  /** The fight that is going on, if any, and in how long it ends unless another write is undone. */
  fight(now: number): { otherManager: string | undefined; endsIn: number } | undefined {
    const endsIn = (this.#undos.at(-1) ?? -Infinity) + QUIET - now;
    return this.#undos.length === UNDOS && endsIn > 0 ? { otherManager: this.#otherManager, endsIn } : undefined;
  }
}
