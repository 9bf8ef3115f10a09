// Which host is checked next. A host that hangs keeps a worker for seconds, so each kind of work has workers of its own.
import PQueue from 'p-queue';

export interface QueuePosition {
  lane: 'changed' | 'routine' | 'slow';
  /** The highest goes first, and equals in the order in which they came. */
  priority: number;
}

export interface Standing {
  /** When one of its objects last changed, if that has not been checked yet. */
  changedAt?: number;
  /** Its last run took as long as a dial that gets no answer. */
  slow: boolean;
}

/** The newest change goes first. A host that is known to hang delays only its like, however often it changes. */
export function placeOf({ changedAt, slow }: Standing): QueuePosition {
  const lane = slow ? 'slow' : changedAt === undefined ? 'routine' : 'changed';
  return { lane, priority: changedAt ?? -1 };
}

export class Lanes<Key> {
  readonly #queues: Record<QueuePosition['lane'], PQueue>;
  readonly #waiting = new Map<Key, { start: () => Promise<void>; place?: QueuePosition }>();

  constructor(workers: number) {
    const queue = (): PQueue => new PQueue({ concurrency: workers });
    this.#queues = { changed: queue(), routine: queue(), slow: queue() };
  }

  /** Does the work when its turn comes. A key has one piece of work at a time. */
  run(key: Key, place: QueuePosition, work: () => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.set(key, { start: () => work().then(resolve, reject) });
      this.move(key, place);
    });
  }

  /** Gives a key that is waiting another place. Its old one is skipped when its turn comes. */
  move(key: Key, place: QueuePosition): void {
    const waiting = this.#waiting.get(key);
    if (!waiting) return;
    waiting.place = place;
    const turn = async (): Promise<void> => {
      if (waiting.place !== place) return;
      this.#waiting.delete(key);
      await waiting.start();
    };
    void this.#queues[place.lane].add(turn, { priority: place.priority });
  }

  /** Takes a key out of its lane, and starts its work at once. That is for work that has nothing left to do. */
  release(key: Key): void {
    const waiting = this.#waiting.get(key);
    if (!waiting) return;
    waiting.place = undefined;
    this.#waiting.delete(key);
    void waiting.start();
  }
}
