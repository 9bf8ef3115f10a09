// The rotation schedule. Each step is one write, chosen from what is stored, what the targets hold and the time, so any
// replica can take the next one after a crash or a lost race.
import { type Certificate, toBundle } from '../../pki/certificate.ts';
import { DAY, SECOND } from '../../base/clock.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import type { CaWait } from '../controllers/ca-change-gauge.ts';
import { x509Of } from '../lifecycle/chain.ts';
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
import { crossFor, forgotten, leavingTimes, usableState } from './roots.ts';
import { needsNewCa, requestFor } from '../stores/rotation-request.ts';
import type { Authority, IssuePolicy, Serving, CaState } from './state.ts';

export type ScheduleStep =
  /** Makes a CA that signs at once: there is no working leaf to protect. */
  | { is: 'create CA'; trusted: Certificate[] }
  /** Makes the next CA, in place of any that is pending. `request` is the id of the request that it answers. */
  | { is: 'create next CA'; trusted: Certificate[]; overlap: number; because: string; request?: string }
  /** Lets the next CA sign. The old one's key cross-signs it, and is erased. */
  | { is: 'promote'; warning?: TrustWarning }
  /** Changes which CAs are trusted, or distrusted. */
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
  /** When the last of the CAs that were replaced leaves `ca.crt`, if one is still there. */
  oldCaLeaves?: number;
}

/** A CA that is published, and does not sign yet. */
export interface PendingCa {
  /** The earliest time at which it signs. */
  signsAt: number;
  /** When it signs regardless of the targets. */
  signsBy: number;
  wait: CaWait;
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
/** For a distrusted CA's successor, which waits only until the injector has had its turn. */
const NO_TARGETS: TrustView = { targets: [] };

/** The overlap of a CA that is published when the served chain has this long `left`. */
export function overlapFor(
  { overlap, annotatedOverlap, defaultOverlap, caDuration }: IssuePolicy,
  left: number,
): number {
  const wanted = annotatedOverlap ?? defaultOverlap ?? Math.min(DAY, caDuration / 6);
  const betweenRenewals = (caDuration * 2) / 3;
  return overlap ?? Math.round(Math.min(wanted, betweenRenewals / 3, left / 2));
}

/** A CA that may sign no cross-certificate gives its clients time instead: by default, a sixth of its life. */
function renewalOverlap(signer: CertificateAndKey, policy: IssuePolicy, left: number): number {
  if (x509Of(signer).basicConstraints?.pathLength !== 0) return overlapFor(policy, left);
  return overlapFor({ ...policy, defaultOverlap: Math.max(policy.defaultOverlap ?? 0, policy.caDuration / 6) }, left);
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

interface CaSwitch {
  signer: CertificateAndKey | undefined;
  next: NonNullable<Authority['next']>;
  leaf: NonNullable<Serving['leaf']>;
  publishedAt: number;
}

function overlapOf(next: CaSwitch['next'], policy: IssuePolicy, left: number): number {
  const stored = policy.annotatedOverlap === undefined ? next.overlap : undefined;
  return Math.min(stored ?? overlapFor(policy, left), policy.overlap ?? Infinity);
}

/** Whether a published CA signs now, the earliest time at which it may, and what it waits for. */
function judgeRotation(
  { signer, next, leaf, publishedAt }: CaSwitch,
  { authority, serving }: CaState,
  policy: IssuePolicy,
  { view, proof }: GateFacts,
  now: number,
): { verdict: GateVerdict; signsAt: number; wait: CaWait } {
  const servedUntil = (signer ?? leaf).notAfter;
  const overlap = overlapOf(next, policy, servedUntil - publishedAt);
  const request = requestFor(next.sha256, serving.request, authority.response);
  const leaked = authority.distrusted?.includes(leaf.signedBy ?? '');
  // With the old key lost, only the next CA can sign for new names.
  const urgent = leaked || (!signer && !sameHosts(leaf.hosts, policy.hosts));
  const notBefore = urgent ? -Infinity : overlapEnd(publishedAt, overlap, servedUntil, signer ? undefined : leaf);
  const due = request ? publishedAt : Math.max(publishedAt, notBefore);
  const wait: CaWait = { waitingFor: !request && now < notBefore ? 'overlap' : 'targets', due };
  if (!view && !request && !leaked) {
    const verdict: GateVerdict = now >= notBefore ? { is: 'open' } : { is: 'closed', until: notBefore };
    return { verdict, signsAt: notBefore, wait };
  }
  const seen = view ?? (request ? NO_VIEW : NO_TARGETS);
  const verdict = trustGate({ ca: next, publishedAt, servedUntil, notBefore, view: seen, proof, request }, now);
  return { verdict, signsAt: request ? now : Math.max(now, notBefore), wait };
}

/** Whether the private half is stored as it should be, with these CAs trusted. */
function isRecorded(stored: Authority, { distrusted = [] }: Authority, trusted: readonly Certificate[]): boolean {
  const same = toBundle(trusted) === toBundle(stored.trusted);
  return same && distrusted.every((sha256) => stored.distrusted?.includes(sha256));
}

/** Whether the serving half says all that the private half does. */
function isPublished(state: CaState, trusted: readonly Certificate[], now: number): boolean {
  const { authority, serving } = state;
  return (
    serving.intact &&
    JSON.stringify(serving.response) === JSON.stringify(authority.response) &&
    toBundle(serving.published) === toBundle(trusted) &&
    toBundle(serving.cross ?? []) === toBundle(crossFor(serving.leaf?.signedBy, state, trusted, now)) &&
    forgotten(state).length === 0
  );
}

/** What to do next. */
export function nextStep(stored: CaState, policy: IssuePolicy, now: number, trust: GateFacts = {}): ScheduleStep {
  const state = usableState(stored, policy, now);
  const { authority, serving } = state;
  const signer = alive(authority.signer, now);
  const next = alive(authority.next, now);
  const known = authority.trusted;
  const leaf = known.some(({ sha256 }) => sha256 === serving.leaf?.signedBy) ? alive(serving.leaf, now) : undefined;
  const inUse = [signer?.sha256, next?.sha256, leaf?.signedBy];
  const leavesAt = leavingTimes(stored);
  const trusted = known.filter(({ sha256 }) => inUse.includes(sha256) || (!policy.dropOld && now < leavesAt(sha256)));

  const left = ((signer ?? leaf)?.notAfter ?? Infinity) - now;
  const overlap = signer && now >= renewalOf(signer) ? renewalOverlap(signer, policy, left) : overlapFor(policy, left);
  // The private half was restored from before this CA took over.
  if (next && leaf?.signedBy === next.sha256) return { is: 'promote' };
  const request = needsNewCa(serving.request, authority.response) ? serving.request?.id : undefined;
  if (request || (leaf && authority.distrusted?.includes(stored.authority.signer?.sha256 ?? ''))) {
    // A pending CA's key was in the same Secret as the signer's, so it may have leaked too. It goes, unless it has signed.
    const kept = trusted.filter(({ sha256 }) => sha256 !== next?.sha256 || leavesAt(sha256) < Infinity);
    const because = request ? '"cainjector rotate" asked for it' : 'the stored CA is distrusted';
    return { is: 'create next CA', trusted: kept, overlap, because, request };
  }
  if (!signer && !leaf) return next ? { is: 'promote' } : { is: 'create CA', trusted };
  const rotation = whyRotate(authority, policy, now);
  if (rotation) return { is: 'create next CA', trusted, overlap, because: rotation };
  if (!isRecorded(stored.authority, authority, trusted)) return { is: 'trust', trusted };

  const publishedAt = next && serving.seen?.sha256 === next.sha256 ? serving.seen.at : undefined;
  let pending: PendingCa | undefined;
  let recheckAt = Infinity;
  if (next && leaf && publishedAt !== undefined) {
    const { verdict, signsAt, wait } = judgeRotation({ signer, next, leaf, publishedAt }, state, policy, trust, now);
    if (verdict.is === 'open') return { is: 'promote', warning: verdict.warning };
    const { until, proof, problem } = verdict;
    const signsBy = lastChance(publishedAt, (signer ?? leaf).notAfter);
    pending = { signsAt, signsBy, wait, imminent: !problem && signsAt <= now, proof, problem };
    recheckAt = Math.min(until, wait.waitingFor === 'overlap' ? wait.due : Infinity);
  }

  const because = signer && whyIssue(serving.leaf, signer, policy, now);
  if (signer && because) return { is: 'issue', signer, because };
  if (!leaf || !isPublished(state, trusted, now)) return { is: 'publish' };
  // A clock that is behind must not date the publication before the CA was made: that would shorten the overlap.
  if (next && publishedAt === undefined)
    return { is: 'record publication', seen: { sha256: next.sha256, at: Math.max(now, issuedAt(next) - SECOND) } };

  const rotateAt = signer && !next ? renewalOf(signer) : Infinity;
  const expectedSwitch =
    signer && !next
      ? Math.min(rotateAt + renewalOverlap(signer, policy, signer.notAfter - rotateAt), signer.notAfter)
      : pending?.signsAt;
  const due = leafDue(leaf, signer);
  const leaving = trusted
    .filter(({ sha256 }) => !inUse.includes(sha256))
    .map(({ sha256, notAfter }) => Math.min(leavesAt(sha256), notAfter));
  const until = Math.min(due, rotateAt, recheckAt, ...leaving, ...trusted.map(({ notAfter }) => notAfter));
  const oldCaLeaves = leaving.length > 0 ? Math.max(...leaving) : undefined;
  return { is: 'idle', until, leaf, renewal: Math.min(due, expectedSwitch ?? Infinity), pending, oldCaLeaves };
}
