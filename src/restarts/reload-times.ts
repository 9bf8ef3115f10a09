/** A Secret that changes again and again within the delay puts a restart off by no more than this many delays. */
const MAX_DELAYS = 3;

interface Stale {
  revision: string;
  /** When it was first seen to lack this revision. */
  since: number;
  /** When the changes began that have followed each other within the delay. */
  first: number;
}

/** Since when each Pod has been seen to be stale. It is not stored: a new process gives every Pod its time anew. */
export class ReloadTimes {
  #stale = new Map<string, Stale>();

  constructor(private readonly delay: number) {}

  /** Starts a round of handshakes. The result says when a Pod's time is up. One that a round does not ask about is forgotten. */
  round(now: number): (id: string, revision: string) => number {
    const before = this.#stale;
    const seen = (this.#stale = new Map<string, Stale>());
    return (id, revision) => {
      const stale = this.#next(before.get(id), revision, now);
      seen.set(id, stale);
      return Math.min(stale.since + this.delay, stale.first + MAX_DELAYS * this.delay);
    };
  }

  #next(known: Stale | undefined, revision: string, now: number): Stale {
    if (known?.revision === revision && known.since <= now) return known;
    // A revision that had its time and brought no restart may be one that the server was right to refuse.
    const isOvertaken = known !== undefined && now - known.since <= this.delay;
    return { revision, since: now, first: isOvertaken ? known.first : now };
  }
}
