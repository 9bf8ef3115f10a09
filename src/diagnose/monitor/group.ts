import { SECOND } from '../../base/clock.ts';

/** A change waits this long, for the injection and for the other objects of the same deploy. */
export const SETTLE = SECOND;
/** However fast its members change, a group is not checked for that more often than this. */
export const MIN_PAUSE = 5 * SECOND;
/** The fractional parts of its multiples lie evenly between 0 and 1, however many there are. */
const GOLDEN_RATIO = 0.618033988749895;

/** The objects that call one host, and when each is due. One run checks them together. Times are monotonic. */
export class Group<Member> {
  readonly #members = new Set<Member>();
  readonly #changed = new Set<Member>();
  /** Its own moment in each interval. */
  readonly #phase: number;
  #changedAt = Infinity;
  #lastChangeAt = 0;
  #ranAt = -Infinity;
  #allDueAt: number;

  /** `serial` counts the groups made so far. */
  constructor(
    private readonly interval: number,
    serial: number,
    now: number,
  ) {
    this.#phase = Math.floor(((serial * GOLDEN_RATIO) % 1) * interval);
    this.#allDueAt = now + SETTLE;
  }

  get size(): number {
    return this.#members.size;
  }

  get dueAt(): number {
    return Math.min(this.#allDueAt, Math.max(this.#changedAt + SETTLE, this.#ranAt + MIN_PAUSE));
  }

  /** The time of the newest change that no run has taken yet. */
  get lastChangeAt(): number | undefined {
    return this.#changed.size > 0 ? this.#lastChangeAt : undefined;
  }

  has(member: Member): boolean {
    return this.#members.has(member);
  }

  /** Adds a member, or notes that it has changed. */
  put(member: Member, now: number): void {
    this.#members.add(member);
    this.#changed.add(member);
    this.#changedAt = Math.min(this.#changedAt, now);
    this.#lastChangeAt = now;
  }

  delete(member: Member): void {
    this.#members.delete(member);
    this.#changed.delete(member);
    if (this.#changed.size === 0) this.#changedAt = Infinity;
  }

  /** Starts a run: of all members once an interval, and in between of those that have changed. */
  take(now: number): { members: Member[]; all: boolean } {
    const { interval } = this;
    const all = now >= this.#allDueAt;
    const members = [...(all ? this.#members : this.#changed)];
    if (all) this.#allDueAt = this.#phase + (Math.floor((now - this.#phase) / interval) + 1) * interval;
    this.#changed.clear();
    this.#changedAt = Infinity;
    this.#ranAt = now;
    return { members, all };
  }
}
