// The overlap: how long a new root is in `ca.crt` before it signs. Targets give proof that they hold it. Other clients read
// a volume, minutes late, and can only be given time. Pure.
import { allowedTime } from '../../api/renewal.ts';
import { ceilToSecond } from '../../base/clock.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { readState, STATE } from '../stores/decode-certificate.ts';
import { casOf, endOf } from './chain.ts';
import { isSameIssuer, longestOverlap, type ReissueFacts } from './reissue.ts';

export interface Overlap {
  /** The root's arrival in `ca.crt`. */
  from: number;
  until: number;
}

/**
 * Whether a CA's Certificate has gone back to an earlier root, as when its Secret is restored late. Clients that hold
 * only that root fail for as long as the overlap lasts.
 */
function goesBack({ spec, stored, signer }: ReissueFacts, served: Certificate, root: Certificate): boolean {
  const hasSameIssuer = stored?.issuerRef !== undefined && isSameIssuer(stored.issuerRef, spec.issuerRef);
  const isOurs = signer?.ca?.issuedBy !== undefined;
  return hasSameIssuer && isOurs && root.subject === served.subject && root.notBefore < served.notBefore;
}

/** Undefined if `root`, which is in `ca.crt`, need not wait. One with no record has been there for longer than we know of. */
export function overlapFor(facts: ReissueFacts, root: Certificate): Overlap | undefined {
  const { spec, stored, signer, overlap } = facts;
  const { served } = stored ?? {};
  const from = stored?.state?.added?.[root.sha256];
  if (!served || from === undefined) return undefined;
  const ca = signer?.ca;
  // Its peers no longer trust what it serves, as after a restore from an old backup.
  if (ca?.left.includes(served.root.sha256)) return undefined;
  const trustedUntil = readState(ca?.rootAnnotations[STATE])?.until?.[served.root.sha256] ?? Infinity;
  const policy = signer?.makesRoots ? spec : ca?.renewedBy[casOf(ca.chain).length];
  const timeLeft = Math.min(endOf(served), trustedUntil) - from;
  // Clients get as long to load the earlier root as they had to load its stand-in.
  const standInAge = goesBack(facts, served.root, root) ? from - served.root.notBefore : Infinity;
  const length = Math.min(overlap, longestOverlap(root, policy), timeLeft / 2, standInAge);
  if (length <= 0) return undefined;
  const until = ceilToSecond(from + length);
  // A root's own renewal starts an overlap ahead of its window. One that started late still ends in a window.
  const windows = signer?.makesRoots && Array.isArray(spec.renewal) ? spec.renewal : undefined;
  return { from, until: allowedTime(windows, until, endOf(served)) };
}
