/** Since when each Pod has been seen to be stale. It is not stored: a new process gives every Pod its time anew. */
export class ReloadTimes {
  #since = new Map<string, number>();

  constructor(private readonly delay: number) {}

  /** Starts a round of handshakes. The result says when a Pod's time is up. One that a round does not ask about is forgotten. */
  round(now: number): (id: string) => number {
    const before = this.#since;
    const seen = (this.#since = new Map<string, number>());
    return (id) => {
      const since = Math.min(before.get(id) ?? now, now);
      seen.set(id, since);
      return since + this.delay;
    };
  }
}
