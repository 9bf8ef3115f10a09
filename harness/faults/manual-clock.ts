import type { Clock } from '../../src/base/clock.ts';

/** A clock that moves only when told to. Unlike fake timers, it leaves real sockets working. */
export class ManualClock implements Clock {
  #time = 0;
  readonly #timers = new Set<{ at: number; callback(): void }>();

  now = () => this.#time;
  monotonic = () => this.#time;

  after(delay: number, callback: () => void): () => void {
    const timer = { at: this.#time + Math.max(0, delay), callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** How long each pending timer has left, soonest first. */
  get pending(): number[] {
    return [...this.#timers].map(({ at }) => at - this.#time).sort((a, b) => a - b);
  }

  /** Fires the timers that fall due, in order, with no pause for I/O between them. */
  advance(time: number): void {
    const end = this.#time + time;
    for (;;) {
      const [next] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      this.#time = next?.at ?? end;
      if (!next) return;
      this.#timers.delete(next);
      next.callback();
    }
  }
}
