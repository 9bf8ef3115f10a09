import { Waiters } from '../../base/abort.ts';
import { backoff } from '../../base/backoff.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/text.ts';
import { ApiError, ConnectionError, DeadlineError, retryAfterOf } from '../errors.ts';

type State = { is: 'up' } | { is: 'in doubt'; holding: boolean } | { is: 'down'; error: ConnectionError };

const MIN_PAUSE = 400;
const MAX_PAUSE = 3000;
const MIN_DEADLINE = 10 * SECOND;
const MAX_DEADLINE = 30 * SECOND;
/** A starting API server denies everything until it has loaded RBAC. A gateway may deny the probe for good. */
const MAX_START = 10 * SECOND;

/**
 * Whether the API server can be reached. After a lost connection a single probe finds out, while every other request
 * waits or fails without dialling. So an outage costs one attempt at a time and one log line, however many watches run.
 */
export class Reachability {
  #state: State = { is: 'up' };
  #probedAt = -Infinity;
  readonly #changed = new Waiters();

  constructor(
    private readonly server: string,
    private readonly probe: (deadline: number) => Promise<void>,
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly stop: AbortSignal,
  ) {}

  /**
   * Called when a request got no answer, or a gateway's. A gateway's holds no other request back: the connection is
   * up, and the fault may be one resource's alone.
   */
  doubt(cause: 'no answer' | 'gateway'): void {
    const holding = cause === 'no answer';
    if (this.#state.is === 'in doubt') this.#state.holding ||= holding;
    if (this.#state.is !== 'up' || this.stop.aborted) return;
    this.#state = { is: 'in doubt', holding };
    void this.#investigate();
  }

  /** Waits while a lost connection is looked into, and throws during an outage. */
  async check(signal: AbortSignal): Promise<void> {
    while (this.#state.is === 'in doubt' && this.#state.holding && !signal.aborted) await this.#changed.wait(signal);
    if (this.#state.is === 'down') throw this.#state.error;
  }

  /** Waits for a verdict if one is due. */
  async isDown(signal: AbortSignal): Promise<boolean> {
    while (this.#state.is === 'in doubt' && !signal.aborted) await this.#changed.wait(signal);
    return this.#state.is === 'down';
  }

  /** Resolves when the server can be reached, or the signal aborts. */
  async restored(signal: AbortSignal): Promise<void> {
    while (this.#state.is !== 'up' && !signal.aborted) await this.#changed.wait(signal);
  }

  async #investigate(): Promise<void> {
    const since = this.clock.monotonic();
    // Also paces a server that answers each probe and then drops the connection again.
    let pause = this.#probedAt + MIN_PAUSE - since;
    let deadline = MIN_DEADLINE;
    let deniedAt: number | undefined;
    for (let failures = 1; ; failures++) {
      if (pause > 0) await sleep(this.clock, pause, this.stop);
      this.#probedAt = this.clock.monotonic();
      try {
        await this.probe(deadline);
        break;
      } catch (cause) {
        // Any answer from the API server itself shows that it is there, a refusal too.
        if (cause instanceof ApiError && cause.status < 500) {
          deniedAt ??= this.#probedAt;
          const starting = cause.status === 403 && failures > 1 && this.#probedAt - deniedAt < MAX_START;
          if (!starting) break;
        } else deniedAt = undefined;
        const error = new ConnectionError(`cannot reach the API server at ${this.server}: ${messageOf(cause)}`);
        this.#enter({ is: 'down', error });
        if (this.stop.aborted) return;
        if (failures === 1) this.log.error(`${error.message}. Retrying until it answers; bundles stay as they are.`);
        // A server that is merely slow must not count as down for ever.
        if (cause instanceof DeadlineError) deadline = Math.min(MAX_DEADLINE, 2 * deadline);
        pause = Math.max(retryAfterOf(cause), backoff(failures, MIN_PAUSE, MAX_PAUSE));
      }
    }
    if (this.#state.is === 'down') {
      this.log.info('The API server answers again.', { after: formatDuration(this.clock.monotonic() - since) });
    }
    this.#enter({ is: 'up' });
  }

  #enter(state: State): void {
    const changed = state.is !== this.#state.is;
    this.#state = state;
    if (changed) this.#changed.release();
  }
}
