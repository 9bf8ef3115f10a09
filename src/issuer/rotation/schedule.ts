// The rotation schedule. Each step is one write, chosen from what is stored and the time alone, so any replica can take
// the next one after a crash or a lost race.
import { MINUTE, SECOND } from '../../base/clock.ts';
import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { alive, issuedAt, leafDue, renewalOf } from './lifetime.ts';
import type { Authority, IssuePolicy, Serving, State } from './state.ts';

export type Step =
  /** Makes a CA that signs at once: there is no working leaf to protect. */
  | { is: 'found'; trusted: Certificate[] }
  /** Makes the next CA. */
  | { is: 'prepare'; trusted: Certificate[]; overlap: number; because: string }
  /** Lets the next CA sign, and forgets the old one's key. */
  | { is: 'promote' }
  /** Changes which CAs are trusted. */
  | { is: 'trust'; trusted: Certificate[] }
  | { is: 'issue'; signer: CertificateAndKey; because: string }
  /** Brings `ca.crt` up to date, and keeps the leaf. */
  | { is: 'publish' }
  /** Notes that the next CA is in `ca.crt`. Only a read shows that, however long the write took, or a crash before it. */
  | { is: 'note'; seen: NonNullable<Serving['seen']> }
  /** `renewal` is when the leaf is expected to be replaced, and `switchAt` when a pending CA will sign. */
  | { is: 'rest'; until: number; leaf: CertificateAndKey; renewal: number; switchAt?: number };

/** Enough for a kubelet to bring a new leaf to its Pod. */
const MAX_HANDOVER = 10 * MINUTE;

function overlapFor({ overlap, caDuration }: IssuePolicy): number {
  return overlap ?? Math.round(caDuration / 6);
}

function sameHosts(one: readonly string[], other: readonly string[]): boolean {
  return one.toSorted().join() === other.toSorted().join();
}

/** When a CA that has been published since `since` starts to sign. `lost` is the leaf, if no key is left to renew it. */
function switchTime(since: number, overlap: number, end: number, lost: CertificateAndKey | undefined): number {
  const left = end - since;
  if (overlap < left) return Math.min(since + overlap, end - Math.min(left / 20, MAX_HANDOVER));
  // The leaf would expire sooner. The new CA and the new leaf must both travel, so they share the time that is left.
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

/** The unexpired CAs. With all keys lost, `ca.crt` is the only record of them; otherwise it has no say. */
function knownCas({ authority: { signer, next, trusted }, serving }: State, now: number): Certificate[] {
  const own = [signer, next].flatMap((ca) => ca ?? []);
  return distinct([...trusted, ...(own.length > 0 ? own : serving.published)]).filter((ca) => alive(ca, now));
}

/** What to do next. */
export function nextStep(state: State, policy: IssuePolicy, now: number): Step {
  const { authority, serving } = state;
  const signer = alive(authority.signer, now);
  const next = alive(authority.next, now);
  const known = knownCas(state, now);
  const leaf = known.some(({ sha256 }) => sha256 === serving.leaf?.signedBy) ? alive(serving.leaf, now) : undefined;
  const inUse = [signer?.sha256, next?.sha256, leaf?.signedBy];
  const trusted = known.filter(({ sha256 }) => !policy.dropOld || inUse.includes(sha256));

  if (!signer && !leaf) return next ? { is: 'promote' } : { is: 'found', trusted };
  const rotation = whyRotate(authority, policy, now);
  if (rotation) return { is: 'prepare', trusted, overlap: overlapFor(policy), because: rotation };
  if (toBundle(trusted) !== toBundle(authority.trusted)) return { is: 'trust', trusted };

  const since = next && serving.seen?.sha256 === next.sha256 ? serving.seen.at : undefined;
  let switchAt = Infinity;
  if (next && leaf && since !== undefined) {
    const overlap = Math.min(next.overlap ?? overlapFor(policy), policy.overlap ?? Infinity);
    switchAt = switchTime(since, overlap, (signer ?? leaf).notAfter, signer ? undefined : leaf);
    // With the old key lost, only the next CA can sign for new names.
    if (now >= switchAt || (!signer && !sameHosts(leaf.hosts, policy.hosts))) return { is: 'promote' };
  }

  const because = signer && whyIssue(serving.leaf, signer, policy, now);
  if (signer && because) return { is: 'issue', signer, because };
  if (!leaf || !serving.intact || toBundle(serving.published) !== toBundle(trusted)) return { is: 'publish' };
  // A clock that is behind must not date the publication before the CA was made: that would shorten the overlap.
  if (next && since === undefined)
    return { is: 'note', seen: { sha256: next.sha256, at: Math.max(now, issuedAt(next) - SECOND) } };

  const rotateAt = signer && !next ? renewalOf(signer) : Infinity;
  const expectedSwitch = signer && !next ? Math.min(rotateAt + overlapFor(policy), signer.notAfter) : switchAt;
  const due = leafDue(leaf, signer);
  const until = Math.min(due, rotateAt, switchAt, ...trusted.map(({ notAfter }) => notAfter));
  return { is: 'rest', until, leaf, renewal: Math.min(due, expectedSwitch), switchAt: next && switchAt };
}
