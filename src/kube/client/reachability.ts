import { Waiters } from '../../base/abort.ts';
import { backoff } from '../../base/backoff.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/text.ts';
import { ApiError, ConnectionError, DeadlineError, retryAfterOf } from '../errors.ts';

type ReachabilityState =
  | { is: 'up' }
  /** A request failed, and the first probe will decide. Other requests wait for it if `holding`. */
  | { is: 'suspect'; holding: boolean }
  /** Left when a probe gets a response from the API server. */
  | { is: 'down'; error: ConnectionError };

/** Each asks for /version within the deadline. */
export interface Probes {
  pooled(deadline: number): Promise<void>;
  /** Without the connection pool, as after a restart. */
  afresh(deadline: number): Promise<void>;
}

const MIN_PAUSE = 400;
const MAX_PAUSE = 3000;
const MIN_DEADLINE = 10 * SECOND;
const MAX_DEADLINE = 30 * SECOND;
/** A starting API server denies everything until it has loaded RBAC. A gateway may deny the probe for good. */
const MAX_START = 10 * SECOND;
/** After so many failed probes, about half a minute, one is made without the pool. */
const AFRESH_EVERY = 10;

/**
 * Whether the API server can be reached. After a lost connection a single probe finds out, while every other request
 * waits or fails without dialling. So an outage costs one attempt at a time and one log line, however many watches run.
 */
export class Reachability {
  #state: ReachabilityState = { is: 'up' };
  #probedAt = -Infinity;
  /** What each of the latest probes without the pool found wrong with this process. */
  #ownFaults: string[] = [];
  readonly #changed = new Waiters();

  constructor(
    private readonly server: string,
    private readonly probes: Probes,
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly stop: AbortSignal,
  ) {}

  /**
   * Called when a request got no response, or a 502, 503 or 504. Those three fail that request only, and others are not
   * paused: the connection is up, and the fault may be one resource's alone.
   */
  suspect(cause: 'no response' | 'gateway'): void {
    const holding = cause === 'no response';
    if (this.#state.is === 'suspect') this.#state.holding ||= holding;
    if (this.#state.is !== 'up' || this.stop.aborted) return;
    this.#state = { is: 'suspect', holding };
    void this.#investigate();
  }

  /** Why a restart would end this outage. One finding is not enough: the server may have come back just then. */
  get wedged(): string | undefined {
    return this.#ownFaults[1];
  }

  /** Waits while a lost connection is probed, and throws during an outage. */
  async check(signal: AbortSignal): Promise<void> {
    while (this.#state.is === 'suspect' && this.#state.holding && !signal.aborted) await this.#changed.wait(signal);
    if (this.#state.is === 'down') throw this.#state.error;
  }

  /** Waits for the first probe, if one is under way. */
  async isDown(signal: AbortSignal): Promise<boolean> {
    while (this.#state.is === 'suspect' && !signal.aborted) await this.#changed.wait(signal);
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
        await this.probes.pooled(deadline);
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
      if (failures % AFRESH_EVERY === 0) {
        await sleep(this.clock, pause, this.stop);
        if (await this.#worksAfresh(deadline)) pause = 0;
      }
    }
    this.#ownFaults = [];
    if (this.#state.is === 'down') {
      this.log.info('The API server answers again.', { after: formatDuration(this.clock.monotonic() - since) });
    }
    this.#enter({ is: 'up' });
  }

  async #worksAfresh(deadline: number): Promise<boolean> {
    const last = this.#ownFaults.slice(-1);
    try {
      await this.probes.afresh(deadline);
      this.#ownFaults = [...last, `requests to ${this.server} keep failing, although a new client can reach it`];
      return true;
    } catch (error) {
      this.#ownFaults = /\bEMFILE\b/.test(messageOf(error))
        ? [...last, 'the process has run out of file descriptors']
        : [];
      return false;
    }
  }

  #enter(state: ReachabilityState): void {
    const changed = state.is !== this.#state.is;
    this.#state = state;
    if (changed) this.#changed.release();
  }
}
