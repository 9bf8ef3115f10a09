import { ceilToSecond, DAY, MINUTE, SECOND } from '../../base/clock.ts';
import type { Validity } from '../../pki/sign.ts';
import type { IssuePolicy, CaState } from './state.ts';

export const LEAF_DURATION = 365 * DAY;
export const CA_DURATION = 3650 * DAY;

/** A certificate is valid from this long before its issue, for slow clocks. Stored ones are dated by it, so it is fixed. */
const BACKDATING = 5 * MINUTE;

/** Rounded up to X.509's seconds: even a life of one second then has its last third left at renewal. */
export function validityFrom(now: number, duration: number): Validity {
  const issued = ceilToSecond(now);
  return { notBefore: issued - BACKDATING, notAfter: issued + ceilToSecond(duration) };
}

/** When it was issued, rounded up to a second. */
export function issuedAt({ notBefore }: Validity): number {
  return notBefore + BACKDATING;
}

/** Two thirds of the way through a life. */
export function renewalOf(validity: Validity, from = issuedAt(validity)): number {
  return from + Math.ceil(((validity.notAfter - from) * 2) / 3);
}

/** When a leaf is due for renewal. Never, if it expires with its CA: a new one would last no longer. */
export function leafDue(leaf: Validity, ca: Validity | undefined): number {
  return ca && leaf.notAfter < ca.notAfter ? renewalOf(leaf) : Infinity;
}

/** The certificate, unless it has expired. One that is not valid yet counts: another clock may be ahead of ours. */
export function alive<T extends { notAfter: number }>(certificate: T | undefined, now: number): T | undefined {
  return certificate && now < certificate.notAfter ? certificate : undefined;
}

/** The names and lifetimes that the stored certificates were made with. Undefined without a leaf. */
export function policyLike({ authority: { signer }, serving: { leaf } }: CaState): IssuePolicy | undefined {
  if (!leaf) return undefined;
  const lifetimeOf = (validity: Validity): number => Math.max(SECOND, validity.notAfter - issuedAt(validity));
  // A leaf that was cut short by its CA's end does not show the duration that was asked for.
  const duration = leaf.notAfter === signer?.notAfter ? Math.max(lifetimeOf(leaf), LEAF_DURATION) : lifetimeOf(leaf);
  return { hosts: leaf.hosts, duration, caDuration: signer ? lifetimeOf(signer) : CA_DURATION };
}
