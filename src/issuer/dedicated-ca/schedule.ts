// The rotation schedule. Each step is one write, chosen from what is stored, what the targets hold and the time, so any
// replica can take the next one after a crash or a lost race.
import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import { SECOND } from '../../base/clock.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import {
  lastChance,
  type Proof,
  trustGate,
  type TrustProblem,
  type TrustView,
  type TrustWarning,
  type GateVerdict,
} from '../lifecycle/gate.ts';
import { alive, issuedAt, leafDue, renewalOf } from './lifetime.ts';
import { needsNewCa, requestFor } from '../stores/rotation-request.ts';
import type { Authority, IssuePolicy, Serving, CaState } from './state.ts';

export type ScheduleStep =
  /** Makes a CA that signs at once: there is no working leaf to protect. */
  | { is: 'create CA'; trusted: Certificate[] }
  /** Makes the next CA, in place of any that is pending. `request` is the id of the request that it answers. */
  | { is: 'create next CA'; trusted: Certificate[]; overlap: number; because: string; request?: string }
  /** Lets the next CA sign, and erases the old one's key. */
  | { is: 'promote'; warning?: TrustWarning }
  /** Changes which CAs are trusted. */
  | { is: 'trust'; trusted: Certificate[] }
  | { is: 'issue'; signer: CertificateAndKey; because: string }
  /** Brings `ca.crt` up to date, and keeps the leaf. */
  | { is: 'publish' }
  /** Records when the next CA was read back from `ca.crt`. The time of the write would not do: a write can be slow. */
  | { is: 'record publication'; seen: NonNullable<Serving['seen']> }
  | Idle;

/** Nothing is to be written before `until`, unless a store or a target changes. */
export interface Idle {
  is: 'idle';
  until: number;
  leaf: CertificateAndKey;
  /** When the leaf is expected to be replaced. */
  renewal: number;
  pending?: PendingCa;
}

/** A CA that is published, and does not sign yet. */
export interface PendingCa {
  /** The earliest time at which it signs. */
  signsAt: number;
  /** Only the gate's short pauses are left, so a command that is about to exit should wait for it. */
  imminent: boolean;
  proof?: Proof;
  problem?: TrustProblem;
}

/** What the trust gate goes by. Without a view, only time holds a scheduled rotation back. */
export interface GateFacts {
  view?: TrustView;
  proof?: Proof;
}

const NO_VIEW: TrustView = { targets: [], blindSpot: 'no --trusted-by' };

function overlapFor({ overlap, caDuration }: IssuePolicy): number {
  return overlap ?? Math.round(caDuration / 6);
}

function sameHosts(one: readonly string[], other: readonly string[]): boolean {
  return one.toSorted().join() === other.toSorted().join();
}

/** When the overlap of a CA that was published at `since` ends. `lost` is the leaf, if no key is left to renew it. */
function overlapEnd(since: number, overlap: number, end: number, lost: CertificateAndKey | undefined): number {
  const left = end - since;
  if (overlap < left) return Math.min(since + overlap, lastChance(since, end));
  // The leaf would expire sooner. Half the time that is left goes to the injection, and half to the servers' reload.
  return Math.max(since + left / 2, lost ? renewalOf(lost) : -Infinity);
}

function whyRotate({ signer, next }: Authority, policy: IssuePolicy, now: number): string | undefined {
  if (alive(next, now)) return undefined;
  if (!signer) return "the CA's key is lost";
  if (signer.sha256 === policy.retire) return 'a rotation was asked for';
  if (next) return 'the previous one expired before it signed';
  return now >= renewalOf(signer) ? 'the CA is two thirds through its life' : undefined;
}

function whyIssue(
  leaf: Serving['leaf'],
  signer: CertificateAndKey,
  policy: IssuePolicy,
  now: number,
): string | undefined {
  if (!leaf) return 'there was no usable one';
  if (!alive(leaf, now)) return 'the old one had expired';
  if (leaf.signedBy !== signer.sha256) return 'another CA signs now';
  if (!sameHosts(leaf.hosts, policy.hosts)) return 'the names changed';
  return now >= leafDue(leaf, signer) ? 'the old one was two thirds through its life' : undefined;
}

/** The unexpired CAs. `ca.crt` counts only when all keys are lost, since it is then the only record of them. */
function knownCas({ authority: { signer, next, trusted }, serving }: CaState, now: number): Certificate[] {
  const own = [signer, next].flatMap((ca) => ca ?? []);
  return distinct([...trusted, ...(own.length > 0 ? own : serving.published)]).filter((ca) => alive(ca, now));
}

/** The state without what a wrong clock has dated ahead, if we know that ours is right. */
export function usableState(state: CaState, { exactTime }: IssuePolicy, now: number): CaState {
  if (!exactTime) return state;
  const started = <T extends CertificateAndKey>(each: T | undefined): T | undefined =>
    each && each.notBefore <= now ? each : undefined;
  const { authority, serving } = state;
  const signer = started(authority.signer);
  const unverifiable = authority.signer && !signer && serving.leaf?.signedBy === authority.signer.sha256;
  return {
    authority: { ...authority, signer, next: started(authority.next) },
    serving: { ...serving, leaf: unverifiable ? undefined : started(serving.leaf) },
  };
}

interface CaSwitch {
  signer: CertificateAndKey | undefined;
  next: NonNullable<Authority['next']>;
  leaf: CertificateAndKey;
  publishedAt: number;
}

/** Whether a published CA signs now, and the earliest time at which it may. */
function judgeRotation(
  { signer, next, leaf, publishedAt }: CaSwitch,
  { authority, serving }: CaState,
  policy: IssuePolicy,
  { view, proof }: GateFacts,
  now: number,
): { verdict: GateVerdict; signsAt: number } {
  const servedUntil = (signer ?? leaf).notAfter;
  const overlap = Math.min(next.overlap ?? overlapFor(policy), policy.overlap ?? Infinity);
  // With the old key lost, only the next CA can sign for new names.
  const urgent = !signer && !sameHosts(leaf.hosts, policy.hosts);
  const notBefore = urgent ? -Infinity : overlapEnd(publishedAt, overlap, servedUntil, signer ? undefined : leaf);
  const request = requestFor(next.sha256, serving.request, authority.response);
  if (!view && !request)
    return { verdict: now >= notBefore ? { is: 'open' } : { is: 'closed', until: notBefore }, signsAt: notBefore };
  const input = { ca: next, publishedAt, servedUntil, notBefore, view: view ?? NO_VIEW, proof, request };
  return { verdict: trustGate(input, now), signsAt: request ? now : Math.max(now, notBefore) };
}

/** What to do next. */
export function nextStep(stored: CaState, policy: IssuePolicy, now: number, trust: GateFacts = {}): ScheduleStep {
  const state = usableState(stored, policy, now);
  const { authority, serving } = state;
  const signer = alive(authority.signer, now);
  const next = alive(authority.next, now);
  const known = knownCas(state, now);
  const leaf = known.some(({ sha256 }) => sha256 === serving.leaf?.signedBy) ? alive(serving.leaf, now) : undefined;
  const inUse = [signer?.sha256, next?.sha256, leaf?.signedBy];
  const dropped = (sha256: string): boolean => policy.dropOld === true || serving.distrusted?.includes(sha256) === true;
  const trusted = known.filter(({ sha256 }) => inUse.includes(sha256) || !dropped(sha256));

  const overlap = overlapFor(policy);
  if (needsNewCa(serving.request, authority.response)) {
    // A pending CA's key was in the same Secret as the signer's, so it may have leaked too. It has signed nothing.
    const kept = trusted.filter(({ sha256 }) => sha256 !== next?.sha256);
    const because = '"cainjector rotate" asked for it';
    return { is: 'create next CA', trusted: kept, overlap, because, request: serving.request?.id };
  }
  if (!signer && !leaf) return next ? { is: 'promote' } : { is: 'create CA', trusted };
  const rotation = whyRotate(authority, policy, now);
  if (rotation) return { is: 'create next CA', trusted, overlap, because: rotation };
  if (toBundle(trusted) !== toBundle(authority.trusted)) return { is: 'trust', trusted };

  const publishedAt = next && serving.seen?.sha256 === next.sha256 ? serving.seen.at : undefined;
  let pending: PendingCa | undefined;
  let recheckAt = Infinity;
  if (next && leaf && publishedAt !== undefined) {
    const { verdict, signsAt } = judgeRotation({ signer, next, leaf, publishedAt }, state, policy, trust, now);
    if (verdict.is === 'open') return { is: 'promote', warning: verdict.warning };
    const { until, proof, problem } = verdict;
    pending = { signsAt, imminent: !problem && signsAt <= now, proof, problem };
    recheckAt = until;
  }

  const because = signer && whyIssue(serving.leaf, signer, policy, now);
  if (signer && because) return { is: 'issue', signer, because };
  const answered = JSON.stringify(serving.response) === JSON.stringify(authority.response);
  if (!leaf || !serving.intact || !answered || toBundle(serving.published) !== toBundle(trusted))
    return { is: 'publish' };
  // A clock that is behind must not date the publication before the CA was made: that would shorten the overlap.
  if (next && publishedAt === undefined)
    return { is: 'record publication', seen: { sha256: next.sha256, at: Math.max(now, issuedAt(next) - SECOND) } };

  const rotateAt = signer && !next ? renewalOf(signer) : Infinity;
  const expectedSwitch = signer && !next ? Math.min(rotateAt + overlap, signer.notAfter) : pending?.signsAt;
  const due = leafDue(leaf, signer);
  const until = Math.min(due, rotateAt, recheckAt, ...trusted.map(({ notAfter }) => notAfter));
  return { is: 'idle', until, leaf, renewal: Math.min(due, expectedSwitch ?? Infinity), pending };
}
