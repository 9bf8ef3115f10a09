import { DAY, MINUTE, SECOND } from '../../base/clock.ts';
import type { Validity } from '../../pki/sign.ts';

export const LEAF_DURATION = 365 * DAY;
export const CA_DURATION = 3650 * DAY;

/** A certificate is valid from this long before its issue, for slow clocks. Stored ones are dated by it, so it is fixed. */
const BACKDATING = 5 * MINUTE;

function wholeSeconds(time: number): number {
  return Math.ceil(time / SECOND) * SECOND;
}

/** Rounded up to X.509's seconds: even a life of one second then has its last third left at renewal. */
export function validityFrom(now: number, duration: number): Validity {
  const issued = wholeSeconds(now);
  return { notBefore: issued - BACKDATING, notAfter: issued + wholeSeconds(duration) };
}

/** The issuing clock showed this time, or up to a second less. */
export function issuedAt({ notBefore }: Validity): number {
  return notBefore + BACKDATING;
}

/** Two thirds of the way through a life. */
export function renewalOf(validity: Validity, from = issuedAt(validity)): number {
  return from + Math.ceil(((validity.notAfter - from) * 2) / 3);
}

/** When a CA should renew a leaf. One that ends with its CA would gain nothing from that. */
export function leafDue(leaf: Validity, ca: Validity | undefined): number {
  return ca && leaf.notAfter < ca.notAfter ? renewalOf(leaf) : Infinity;
}

/** Whether a certificate is still of use. One that is not valid yet is: another clock may be ahead of ours. */
export function alive<T extends { notAfter: number }>(certificate: T | undefined, now: number): T | undefined {
  return certificate && now < certificate.notAfter ? certificate : undefined;
}
