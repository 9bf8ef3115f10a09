import type { Clock } from '../base/clock.ts';
import type { CertificateAndKey } from '../pki/certificate-and-key.ts';
import { changeFor, formatTime, type News } from './rotation/change.ts';
import { checkClaim, type Claim, decodeState, encodeAuthority, encodeServing, holdsAll } from './stores/format.ts';
import { renewalOf } from './rotation/lifetime.ts';
import { nextStep, type Step } from './rotation/schedule.ts';
import type { IssuePolicy, Serving, State } from './rotation/state.ts';
import type { Snapshot, Store } from './stores/store.ts';
import { Writer } from './stores/writer.ts';

export interface RotatorSettings {
  owner: string;
  leaf: Store;
  ca: Store;
  /** Gets what `leaf` holds. */
  copy?: { store: Store; owner: string };
  /** Asked after each read, since a request such as "rotate now" depends on what is stored. */
  policy(state: State): IssuePolicy;
  clock: Clock;
  tell(news: News): void;
}

export type Rest = Extract<Step, { is: 'rest' }>;

/** Far more than the longest run of steps, with every race lost once. */
const MAX_ROUNDS = 40;

async function readClaimed(store: Store, claim: Claim, signal: AbortSignal): Promise<Snapshot> {
  const snapshot = await store.read(signal);
  if (snapshot.contents) checkClaim(store.name, snapshot.contents, claim);
  return snapshot;
}

/** A warning if the leaf is not valid yet. Replacing it would start a fight with the replica whose clock differs. */
export function clockWarning({ notBefore }: CertificateAndKey, now: number): string | undefined {
  if (notBefore <= now) return undefined;
  return (
    `The certificate is not valid before ${formatTime(notBefore)}, and the time here is ${formatTime(now)}. ` +
    'Set the clocks right. If the one that issued it was wrong, delete the certificate and its CA.'
  );
}

/** Keeps one serving certificate and its CA: reads the stores, takes the schedule's next step, and reads again. */
export class Rotator {
  #lastLeaf?: CertificateAndKey;
  #settled?: Serving;
  #restingUntil = Infinity;
  #writer: Writer;

  constructor(private readonly settings: RotatorSettings) {
    this.#writer = new Writer(settings.clock);
  }

  follow(changed: () => void, signal: AbortSignal): void {
    const { leaf, ca, copy } = this.settings;
    for (const store of [leaf, ca, copy?.store]) store?.watch(changed, signal);
  }

  /** Those of the leaf that was last read, for when `ensure` fails. */
  dates(): { expiry?: number; renewal?: number } {
    const leaf = this.#lastLeaf;
    return leaf ? { expiry: leaf.notAfter, renewal: renewalOf(leaf) } : {};
  }

  /** The next step, which is not taken. */
  async look(signal: AbortSignal): Promise<Step> {
    const { state } = await this.#read(signal);
    return nextStep(state, this.settings.policy(state), this.settings.clock.now());
  }

  /** Takes steps until there is nothing to do. */
  async ensure(signal: AbortSignal): Promise<Rest> {
    // Only repairs can be a fight. What the schedule calls for gets a fresh allowance, however short the lifetimes.
    if (this.settings.clock.now() >= this.#restingUntil) {
      this.#writer = new Writer(this.settings.clock);
      this.#restingUntil = Infinity;
    }
    // At the start, a copy that cannot be made changes nothing. Later it must not hold up a renewal that others need.
    if (!this.#settled) await this.#readCopy(signal);
    try {
      return await this.#settle(signal);
    } finally {
      // Also after a failure: files that were deleted come back while the API server is away.
      if (this.#settled && !signal.aborted) await this.#copy(this.#settled, signal);
    }
  }

  async #read(signal: AbortSignal): Promise<{ leaf: Snapshot; ca: Snapshot; state: State }> {
    const { owner } = this.settings;
    // In this order the CA is never older than the leaf, so another replica's new leaf is never taken for a stranger's.
    const leaf = await readClaimed(this.settings.leaf, { owner, role: 'leaf' }, signal);
    const ca = await readClaimed(this.settings.ca, { owner, role: 'ca' }, signal);
    const state = decodeState(ca.contents, leaf.contents, owner);
    this.#lastLeaf = state.serving.leaf;
    return { leaf, ca, state };
  }

  async #settle(signal: AbortSignal): Promise<Rest> {
    const { settings } = this;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const { leaf, ca, state } = await this.#read(signal);
      const [policy, now] = [settings.policy(state), settings.clock.now()];
      const step = nextStep(state, policy, now);
      if (step.is === 'rest') {
        this.#settled = state.serving;
        this.#restingUntil = step.until;
        return step;
      }
      const copy = this.#settled ? undefined : settings.copy?.store;
      for (const store of [copy, settings.leaf, settings.ca]) await store?.prepare?.();
      const change = changeFor(step, state, policy, now);
      const written = await ('authority' in change
        ? this.#writer.replace(ca, encodeAuthority(change.authority, settings.owner), signal)
        : this.#writer.replace(leaf, encodeServing(change.serving, settings.owner), signal));
      if (written && change.news) settings.tell(change.news);
    }
    throw new Error(`${settings.leaf.name} or its CA keeps being changed by another writer. Stop that one.`);
  }

  #readCopy(signal: AbortSignal): Promise<Snapshot> | undefined {
    const { copy } = this.settings;
    return copy && readClaimed(copy.store, { owner: copy.owner, role: 'leaf' }, signal);
  }

  async #copy({ leaf, published }: Serving, signal: AbortSignal): Promise<void> {
    const { copy } = this.settings;
    if (!copy) return;
    const wanted = encodeServing({ leaf, published }, copy.owner);
    for (;;) {
      const snapshot = await this.#readCopy(signal);
      if (!snapshot || holdsAll(snapshot.contents, wanted)) return;
      if (await this.#writer.replace(snapshot, wanted, signal)) return;
    }
  }
}
