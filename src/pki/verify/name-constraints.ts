// A CA's name constraints bind every alternative name of every certificate below it, not just the name that is dialled.
import { isIP } from 'node:net';
import { type GeneralNames, isDomain, isMailbox, type NameConstraints } from '../parse/general-names.ts';
import { formatAddress, shortAddress } from './hostname.ts';

/** Undefined where Go's releases differ. */
type Match = boolean | undefined;

export interface ConstraintsResult {
  /** A name that the CA may not sign for. */
  barred?: string;
  /** Some API servers may refuse it. */
  unjudged?: boolean;
}

/** Go before 1.26 gives up there. */
const MAX_COMPARISONS = 250_000;

function inDomain(name: string, constraint: string, excluded: boolean): Match {
  const [lower, domain] = [name.toLowerCase(), constraint.toLowerCase()];
  if (domain === '' || lower === domain || lower.endsWith(domain.startsWith('.') ? domain : `.${domain}`)) return true;
  // Since a security fix, a wildcard is excluded if it could stand for an excluded name.
  const parent = (text: string): string => text.replace(/^[^.]*/, '');
  return excluded && lower.startsWith('*') && domain.endsWith(parent(lower)) ? undefined : false;
}

function inNetwork(address: Buffer, range: Buffer): Match {
  if (range.length !== 2 * address.length) return false;
  const [base, mask] = [range.subarray(0, address.length), range.subarray(address.length)];
  if (shortAddress(address) !== address || shortAddress(base) !== base) return undefined;
  return mask.every((bits, index) => ((address.readUInt8(index) ^ base.readUInt8(index)) & bits) === 0);
}

function inMailDomain(address: string, constraint: string, excluded: boolean): Match {
  if (/["\\]|@.*@/.test(address) || /["\\]|@.*@/.test(constraint)) return undefined;
  const [local, domain = ''] = address.split('@');
  if (!constraint.includes('@')) return inDomain(domain, constraint, excluded);
  return constraint.startsWith(`${local}@`) && constraint.toLowerCase() === address.toLowerCase();
}

/** Empty unless the URI has a host that is a name. */
function domainOf(uri: string): string {
  const host = /^(?:[^:/?#]+:)?\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(uri)?.[1]?.replace(/:\d*$/, '') ?? '';
  return isIP(host) || /[[:]/.test(host) || !isDomain(host) ? '' : host;
}

function countOf({ dns, emails, uris, ips }: GeneralNames): number {
  return dns.length + emails.length + uris.length + ips.length;
}

export function checkConstraints({ permitted, excluded }: NameConstraints, below: GeneralNames[]): ConstraintsResult {
  const constraints = countOf(permitted) + countOf(excluded);
  if (constraints === 0) return {};
  if (constraints * below.reduce((sum, names) => sum + countOf(names), 0) > MAX_COMPARISONS) return { unjudged: true };
  const result: ConstraintsResult = {};
  function check<T>(
    shown: string,
    valid: boolean,
    of: (names: GeneralNames) => T[],
    matches: (constraint: T, excluded: boolean) => Match,
  ): void {
    const allowed = of(permitted).map((constraint) => matches(constraint, false));
    const denied = of(excluded).map((constraint) => matches(constraint, true));
    const outside = allowed.length > 0 && allowed.every((match) => match === false);
    if (!valid || outside || denied.includes(true)) result.barred ??= shown;
    else if (allowed.includes(undefined) || denied.includes(undefined)) result.unjudged = true;
  }
  for (const { dns, emails, uris, ips } of below) {
    for (const name of dns) {
      check(name, isDomain(name), (names) => names.dns, inDomain.bind(undefined, name));
    }
    for (const email of emails) {
      check(email, isMailbox(email), (names) => names.emails, inMailDomain.bind(undefined, email));
    }
    for (const uri of uris) {
      const domain = domainOf(uri);
      // Go before 1.26 minds a URI with no domain only when there is a constraint to compare it with.
      if (domain === '' && permitted.uris.length + excluded.uris.length === 0) result.unjudged = true;
      else check(uri, domain !== '', (names) => names.uris, inDomain.bind(undefined, domain));
    }
    for (const ip of ips) {
      check(formatAddress(ip), true, (names) => names.ips, inNetwork.bind(undefined, ip));
    }
  }
  // Go 1.26 searches the ranges in sorted order, and can miss one whose address has bits outside its mask.
  const hasHostBits = (range: Buffer): boolean =>
    range.subarray(range.length / 2).some((bits, index) => (range.readUInt8(index) & ~bits) !== 0);
  if (permitted.ips.length > 1 && permitted.ips.some(hasHostBits) && below.some(({ ips }) => ips.length > 0)) {
    result.unjudged = true;
  }
  return result;
}
