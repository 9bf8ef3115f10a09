import type { Clock } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { changeFor, type IssuerEvent, RECREATED } from './change.ts';
import type { Proof, TrustView } from '../lifecycle/gate.ts';
import { renewalOf } from './lifetime.ts';
import { type Idle, nextStep, type ScheduleStep } from './schedule.ts';
import type { IssuePolicy, Serving, CaState } from './state.ts';
import { checkClaim, type Claim, decodeState, encodeAuthority, encodeServing, holdsAll } from '../stores/format.ts';
import { PermanentError, type StoreSnapshot, type Store } from '../stores/store.ts';
import { Writer } from '../stores/writer.ts';

export interface RotatorSettings {
  owner: string;
  leaf: Store;
  ca: Store;
  /** Gets what `leaf` holds. */
  copy?: { store: Store; owner: string };
  /** Asked after each read, since a request such as "rotate now" depends on what is stored. */
  policy(state: CaState): IssuePolicy;
  /** What the targets hold. Asked only while a CA is pending. */
  targets?: (signal: AbortSignal) => TrustView | Promise<TrustView>;
  /** A larger certificate file or key is refused unread. */
  maxFileBytes?: number;
  clock: Clock;
  report(event: IssuerEvent): void;
}

/** Far more than the longest run of steps, with every race lost once. */
const MAX_ROUNDS = 40;
const PARSED_FILES = ['tls.crt', 'tls.key', 'next.crt', 'next.key', 'ca.crt', 'cross.crt'];

/**
 * A warning if the leaf is not valid yet. With no API server to say which clock is right, replacing it would start a
 * fight with the replica that issued it.
 */
export function clockWarning({ notBefore }: CertificateAndKey, now: number): string | undefined {
  if (notBefore <= now) return undefined;
  return (
    `The certificate is not valid before ${timestamp(notBefore)}, and the time here is ${timestamp(now)}. ` +
    'Set the clocks right. If the one that issued it was wrong, run "cainjector issue --rotate-ca --ca-overlap=0" on it.'
  );
}

/** Keeps one serving certificate and its CA: reads the stores, takes the schedule's next step, and reads again. */
export class Rotator {
  /** Those of the leaf that was last read, for when `ensure` fails. */
  dates: { expiry?: number; renewal?: number } = {};
  /** What the copy should hold, from the last time that nothing was left to do. */
  #toCopy?: Serving;
  #proof?: Proof;
  #hasSeenCa = false;
  #idleUntil = Infinity;
  #writer: Writer;

  constructor(private readonly settings: RotatorSettings) {
    this.#writer = new Writer(settings.clock);
  }

  watch(changed: () => void, signal: AbortSignal): void {
    const { leaf, ca, copy } = this.settings;
    for (const store of [leaf, ca, copy?.store]) store?.watch(changed, signal);
  }

  /** The next step, which is not taken. The pause after a proof counts as over. */
  async preview(signal: AbortSignal): Promise<{ step: ScheduleStep; state: CaState }> {
    const { state, view } = await this.#read(signal);
    const { next } = state.authority;
    const proof = next && { ca: next.sha256, at: -Infinity };
    return { step: nextStep(state, this.settings.policy(state), this.settings.clock.now(), { view, proof }), state };
  }

  /** Takes steps until there is nothing to do. */
  async ensure(signal: AbortSignal): Promise<Idle> {
    // The write limit is for fights over repairs. Scheduled writes get a fresh allowance, however short the lifetimes.
    if (this.settings.clock.now() >= this.#idleUntil) {
      this.#writer = new Writer(this.settings.clock);
      this.#idleUntil = Infinity;
    }
    // At the start, an unusable directory is refused before anything is written. Later it must not hold up a renewal.
    if (!this.#toCopy) await this.#readCopy(signal);
    try {
      return await this.#takeSteps(signal);
    } finally {
      // Also after a failure: files that were deleted come back while the API server is away.
      if (this.#toCopy && !signal.aborted) await this.#copy(this.#toCopy, signal);
    }
  }

  async #readClaimed(store: Store, claim: Claim, signal: AbortSignal): Promise<StoreSnapshot> {
    const { maxFileBytes = Infinity } = this.settings;
    const snapshot = await store.read(signal);
    const { contents } = snapshot;
    if (contents) checkClaim(store.name, contents, claim);
    const tooLarge = PARSED_FILES.find((name) => (contents?.files[name]?.length ?? 0) > maxFileBytes);
    if (!tooLarge) return snapshot;
    throw new PermanentError(
      'LimitExceeded',
      `${store.name} has more than ${maxFileBytes / 1024} KiB under ${tooLarge}, and is left alone. ` +
        'Take out the certificates that are not in use.',
    );
  }

  async #read(
    signal: AbortSignal,
  ): Promise<{ leaf: StoreSnapshot; ca: StoreSnapshot; state: CaState; view?: TrustView }> {
    const { owner, targets } = this.settings;
    // In this order the CA is never older than the leaf, so another replica's new leaf always has a CA that we know.
    const leaf = await this.#readClaimed(this.settings.leaf, { owner, role: 'leaf' }, signal);
    const ca = await this.#readClaimed(this.settings.ca, { owner, role: 'ca' }, signal);
    const state = decodeState(ca.contents, leaf.contents, owner);
    const served = state.serving.leaf;
    this.dates = served ? { expiry: served.notAfter, renewal: renewalOf(served) } : {};
    return { leaf, ca, state, view: state.authority.next && (await targets?.(signal)) };
  }

  async #takeSteps(signal: AbortSignal): Promise<Idle> {
    const { settings } = this;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const { leaf, ca, state, view } = await this.#read(signal);
      const [policy, now] = [settings.policy(state), settings.clock.now()];
      const step = nextStep(state, policy, now, { view, proof: this.#proof });
      this.#hasSeenCa ||= state.authority.signer !== undefined;
      if (step.is === 'idle') {
        this.#toCopy = settings.copy && state.serving;
        this.#proof = step.pending?.proof;
        this.#idleUntil = step.until;
        return step;
      }
      const copy = this.#toCopy ? undefined : settings.copy?.store;
      for (const store of [copy, settings.leaf, settings.ca]) await store?.prepare?.();
      const change = changeFor(step, state, policy, now);
      const isEmpty = step.is === 'create CA' && step.trusted.length === 0 && !state.authority.signer;
      if (isEmpty && this.#hasSeenCa) change.events.push(RECREATED);
      const written = await ('authority' in change
        ? this.#writer.replace(ca, encodeAuthority(change.authority, settings.owner), signal)
        : this.#writer.replace(leaf, encodeServing(change.serving, settings.owner), signal));
      if (written) for (const event of change.events) settings.report(event);
    }
    throw new Error(`${settings.leaf.name} or its CA keeps being changed by another writer. Stop that one.`);
  }

  #readCopy(signal: AbortSignal): Promise<StoreSnapshot> | undefined {
    const { copy } = this.settings;
    return copy && this.#readClaimed(copy.store, { owner: copy.owner, role: 'leaf' }, signal);
  }

  async #copy({ leaf, cross, published }: Serving, signal: AbortSignal): Promise<void> {
    const { copy } = this.settings;
    if (!copy) return;
    const wanted = encodeServing({ leaf, cross, published }, copy.owner);
    for (;;) {
      const snapshot = await this.#readCopy(signal);
      if (!snapshot || holdsAll(snapshot.contents, wanted)) return;
      if (await this.#writer.replace(snapshot, wanted, signal)) return;
    }
  }
}
