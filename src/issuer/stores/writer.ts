import { type Clock, sleep } from '../../base/clock.ts';
import { WriteLimiter } from '../../runtime/write-limiter.ts';
import { retryAfterOf } from '../../kube/errors.ts';
import type { Contents, StoreSnapshot } from './store.ts';

/** Paces the writes for one certificate, so that a fight with another writer cannot flood the API server. */
export class Writer {
  readonly #limiter = new WriteLimiter();

  constructor(private readonly clock: Clock) {}

  /** False when nothing was written, because the store had changed or we had to wait. Read it again then. */
  async replace(snapshot: StoreSnapshot, contents: Contents, signal: AbortSignal): Promise<boolean> {
    const wait = this.#limiter.take(this.clock.monotonic());
    await (wait > 0 && sleep(this.clock, wait, signal));
    signal.throwIfAborted();
    if (wait > 0) return false;
    try {
      return await snapshot.replace(contents, signal);
    } catch (error) {
      this.#limiter.hold(this.clock.monotonic() + retryAfterOf(error));
      throw error;
    }
  }
}
