import { sharedController } from '../base/abort.ts';
import { type Clock, SECOND, sleep } from '../base/clock.ts';
import { at, isRecord, stringAt } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import type { CallOptions, Client } from './client/client.ts';
import { ApiError, ConnectionError, hasStatus, retryAfterOf } from './errors.ts';
import type { Leadership } from './leadership.ts';
import { keyOf, type NamespacedName } from './names.ts';
import { type KubeObject, LEASES } from './resource.ts';

export interface ElectionSettings extends NamespacedName {
  leaseDuration: number;
  renewDeadline: number;
  retryPeriod: number;
}

interface Term {
  controller: AbortController;
  /** On the monotonic clock. */
  endsAt: number;
  cancelTimer: () => void;
}

const RELEASE_DEADLINE = 3 * SECOND;
/** After a failure the next attempt comes sooner than a long retry period, so that a blip does not end a term. */
const AFTER_FAILURE = 2 * SECOND;

const FAILED_WEBHOOK = /^Internal error occurred: failed calling webhook "([^"]+)"/;

/** A Lease's times need six fractional digits. */
function microTime(time: number): string {
  return new Date(time).toISOString().replace('Z', '000Z');
}

/**
 * Leader election on a Lease, compatible with client-go's. A Lease's age is measured on our own monotonic clock from
 * when we saw it change, so clocks need not agree. A leader that cannot renew stands by again.
 */
export class LeaderElector implements Leadership {
  /** Why the Lease cannot be used, if it cannot. */
  problem: string | undefined;
  lockedOutBy: string | undefined;
  #term?: Term;
  /** The Lease as we last wrote it, which saves a read before each renewal. */
  #held?: KubeObject;
  /** Whether the Lease may name us. A claim that got no answer may have been written all the same. */
  #claimed = false;
  /** Another holder's claim: the version we saw, and when it runs out. */
  #otherHolder?: { version?: string; expiresAt: number };
  readonly #listeners: ((term: AbortSignal) => void)[] = [];
  readonly #lockoutListeners: (() => void)[] = [];

  constructor(
    private readonly client: Client,
    private readonly settings: ElectionSettings,
    private readonly identity: string,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.problem = `the Lease ${keyOf(settings)} has not been read yet`;
  }

  term(): AbortSignal | undefined {
    // The timer is not enough: a process that was stopped may run other code first when it continues.
    if (this.#term && this.clock.monotonic() >= this.#term.endsAt) this.#standBy('it could not be renewed in time');
    return this.#term?.controller.signal;
  }

  onElected(listener: (term: AbortSignal) => void): void {
    this.#listeners.push(listener);
  }

  onLockedOut(listener: () => void): void {
    this.#lockoutListeners.push(listener);
  }

  /** Campaigns and renews until the signal aborts. Call `release` afterwards. */
  async run(signal: AbortSignal): Promise<void> {
    const { retryPeriod, renewDeadline } = this.settings;
    while (!signal.aborted) {
      const startedAt = this.clock.monotonic();
      let period = retryPeriod;
      try {
        // Half the deadline leaves time for another try after a request that hangs.
        await this.#attempt({ signal, deadline: Math.max(SECOND, renewDeadline / 2) });
        this.problem = this.lockedOutBy = undefined;
      } catch (error) {
        this.lockedOutBy = error instanceof ApiError ? FAILED_WEBHOOK.exec(error.message)?.[1] : undefined;
        if (this.lockedOutBy) for (const listener of this.#lockoutListeners) listener();
        // A conflict only says that another replica was faster.
        if (!hasStatus(error, 409) && !signal.aborted) this.#report(error);
        if (!hasStatus(error, 403)) period = Math.max(retryAfterOf(error), Math.min(retryPeriod, AFTER_FAILURE));
      }
      const now = this.clock.monotonic();
      const otherExpiry =
        this.#otherHolder && this.#otherHolder.expiresAt > now ? this.#otherHolder.expiresAt : Infinity;
      await sleep(this.clock, Math.min(startedAt + period, otherExpiry) - now, signal);
    }
  }

  /** Ends the term and frees the Lease, so that a standby need not wait for it to expire. */
  async release(): Promise<void> {
    this.#endTerm();
    this.lockedOutBy = undefined;
    if (!this.#claimed) return;
    try {
      // A renewal that we gave up on may land between the read and the write.
      await this.#free().catch((error: unknown) => {
        if (hasStatus(error, 409)) return this.#free();
        throw error;
      });
    } catch (error) {
      this.log.warn(`Could not release the Lease, so a standby waits until it expires: ${messageOf(error)}`);
    }
  }

  async #free(): Promise<void> {
    const options = { deadline: RELEASE_DEADLINE };
    const lease = await this.#read(options);
    if (!lease || this.#holderOf(lease) !== this.identity) return;
    await this.client.update(LEASES, this.#withSpec(lease, { holderIdentity: '', leaseDurationSeconds: 1 }), options);
  }

  async #attempt(options: CallOptions): Promise<void> {
    const held = this.#held;
    this.#held = undefined;
    try {
      if (held) return await this.#claim(held, options);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
    const lease = await this.#read(options);
    const holder = this.#holderOf(lease);
    if (lease && holder && holder !== this.identity) {
      this.#claimed = false;
      this.#standBy(`${holder} holds it`);
      const version = lease.metadata.resourceVersion;
      if (!this.#otherHolder) this.log.info('Standing by.', { lease: keyOf(this.settings), leader: holder });
      if (this.#otherHolder?.version !== version) {
        const duration = Number(at(lease, 'spec', 'leaseDurationSeconds')) * SECOND || this.settings.leaseDuration;
        this.#otherHolder = { version, expiresAt: this.clock.monotonic() + duration };
      }
    } else if (lease) this.#otherHolder = undefined;
    // The claim stands when the Lease was deleted, too: its holder does not know yet.
    if (!this.#otherHolder || this.clock.monotonic() >= this.#otherHolder.expiresAt) await this.#claim(lease, options);
  }

  async #claim(lease: KubeObject | undefined, options: CallOptions): Promise<void> {
    const { namespace, name, leaseDuration, renewDeadline } = this.settings;
    // Counted from before the request, since another replica may see the write long before we see the answer.
    const endsAt = this.clock.monotonic() + renewDeadline;
    const time = microTime(this.clock.now());
    const transitions = lease ? (Number(at(lease, 'spec', 'leaseTransitions')) || 0) + 1 : 0;
    const claimed = this.#withSpec(lease ?? { metadata: { namespace, name } }, {
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(leaseDuration / SECOND),
      renewTime: time,
      ...(this.#holderOf(lease) === this.identity ? {} : { acquireTime: time, leaseTransitions: transitions }),
    });
    this.#claimed = true;
    this.#held = await (lease
      ? this.client.update(LEASES, claimed, options)
      : this.client.create(LEASES, claimed, options));
    this.#otherHolder = undefined;
    this.#leadUntil(endsAt);
  }

  #leadUntil(endsAt: number): void {
    const elected = !this.term();
    const left = endsAt - this.clock.monotonic();
    if (left <= 0) return;
    this.#term?.cancelTimer();
    const controller = this.#term?.controller ?? sharedController();
    const cancelTimer = this.clock.after(left, () => this.#standBy('it could not be renewed in time'));
    this.#term = { controller, endsAt, cancelTimer };
    if (!elected) return;
    this.log.info('Leading.', { lease: keyOf(this.settings), identity: this.identity });
    for (const listener of this.#listeners) listener(controller.signal);
  }

  #standBy(cause: string): void {
    if (!this.#term) return;
    this.#endTerm();
    this.log.warn(`Lost the Lease: ${cause}. Writes have stopped; standing by.`, { lease: keyOf(this.settings) });
  }

  #endTerm(): void {
    const term = this.#term;
    this.#term = undefined;
    term?.cancelTimer();
    term?.controller.abort();
  }

  #report(error: unknown): void {
    const fix = hasStatus(error, 403, 404)
      ? ' Grant create, get and update on it, or set --leader-election-namespace to a namespace where that is allowed.'
      : '';
    const problem = `cannot use the Lease ${keyOf(this.settings)}: ${messageOf(error)}.${fix}`;
    // An outage has its own log line.
    if (problem !== this.problem && !(error instanceof ConnectionError)) this.log.error(problem);
    this.problem = problem;
  }

  #read(options: CallOptions): Promise<KubeObject | undefined> {
    return this.client.get({ resource: LEASES, namespace: this.settings.namespace, name: this.settings.name }, options);
  }

  #holderOf(lease: KubeObject | undefined): string | undefined {
    return stringAt(lease, 'spec', 'holderIdentity');
  }

  #withSpec(lease: KubeObject, changes: object): KubeObject {
    const spec = { ...(isRecord(lease.spec) ? lease.spec : {}), ...changes };
    return { ...lease, apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', spec };
  }
}
