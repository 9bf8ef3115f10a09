// The list of roots in a Certificate's `ca.crt`: which come, in what order, and when each leaves. Pure.
import { ceilToSecond, DAY, MINUTE, SECOND } from '../../base/clock.ts';
import { type Certificate, distinct, toBundle, without } from '../../pki/certificate.ts';
import type { SecretState, Times } from '../stores/decode-certificate.ts';
import { type IssuedChain, MAX_PEM_BYTES } from './chain.ts';
import type { KeyOrigin } from './claim.ts';
import type { ReissueFacts } from './reissue.ts';

/** Earlier roots that `ca.crt` keeps. More come about only when renewals follow each other within moments. */
const MAX_OLD_ROOTS = 20;
/** How long a CA's own predecessor stays, for clients that seldom restart and servers that never reload. */
export const PREDECESSOR = 30 * DAY;
/** With no overlap, another root still stays until a kubelet has brought its Pod the new certificate. */
const HANDOVER = 10 * MINUTE;

/** A write of the Secret, as far as its roots go. */
export interface RootChange extends ReissueFacts {
  chain: IssuedChain;
  /** `new` replaces the stored certificate. One that is `unfit` stays only until its successor is trusted. */
  is: 'new' | 'fit' | 'unfit';
  next?: Certificate;
  keyOrigin?: KeyOrigin;
}

export interface RootList extends Pick<SecretState, 'added' | 'until' | 'left'> {
  roots: Certificate[];
}

/** Whether one self-signed certificate of this Certificate's own stays, or follows another. */
export function succeedsItself({ stored, chain, keyOrigin }: RootChange): boolean {
  const isRoot = ({ leaf, root }: IssuedChain): boolean => leaf.sha256 === root.sha256;
  return keyOrigin === 'own' && stored?.served !== undefined && isRoot(stored.served) && isRoot(chain);
}

/** A CA's Secret may hold a whole public bundle, which its leaves have no use for. */
function inheritedBy({ signer }: RootChange): readonly Certificate[] {
  const roots = signer?.ca?.roots ?? signer?.roots ?? [];
  return roots.length > MAX_OLD_ROOTS + 2 ? roots.slice(0, signer?.ca ? 1 : 0) : roots;
}

function rootOf(chain: IssuedChain | undefined): Certificate[] {
  return chain && !chain.rootless ? [chain.root] : [];
}

/** When a root leaves that neither signs here nor is inherited. Infinity while that cannot be said yet. */
function leavingTime(change: RootChange, { sha256, subject }: Certificate, now: number): number {
  const { stored, signer, chain, is, overlap } = change;
  const known = stored?.state?.until?.[sha256] ?? Infinity;
  // Its Pods serve under this root until they reload, whatever else is true of it.
  const wasServed = sha256 === stored?.served?.root.sha256;
  // A root that was published and then never signed is of no use to anyone.
  if (!wasServed && (sha256 === stored?.state?.next || signer?.ca?.left.includes(sha256))) return now;
  // While the Certificate is on its way to another CA, its peers may be under any root that it has.
  const hasArrived = signer?.ca ? signer.ca.roots.some((root) => root.sha256 === chain.root.sha256) : is !== 'unfit';
  if (!hasArrived) return known;
  const isPredecessor = succeedsItself(change) && (wasServed || known < Infinity || subject === chain.root.subject);
  // Those under a CA may take an overlap to follow it, and their Pods another to reload.
  const stay = isPredecessor ? Math.max(PREDECESSOR, 2 * overlap) : overlap || HANDOVER;
  return Math.min(known, ceilToSecond(now + stay));
}

/** When each root came that may yet sign. A new Secret goes by its CA's record, since its peers do. */
function arrivals({ stored, signer }: RootChange, waiting: readonly Certificate[], now: number): Times {
  const second = now - (now % SECOND);
  const times = waiting.flatMap((root) => {
    const isThere = stored?.published.some(({ sha256 }) => sha256 === root.sha256);
    const arrival = stored?.served ? second : (signer?.ca?.added[root.sha256] ?? second);
    const time = stored && isThere ? stored.state?.added?.[root.sha256] : arrival;
    return time === undefined ? [] : [[root.sha256, Math.min(time, second)] as const];
  });
  return Object.fromEntries(times);
}

/**
 * The root of `tls.crt` comes first, since cert-manager's `ca` issuer reads only that. Then come its CA's roots in their
 * order, so that the two files are equal, then those that are on their way out, and last the next one.
 */
export function rootsFor(change: RootChange, now: number): RootList {
  const { stored, chain, next, distrusted } = change;
  const isValid = ({ sha256, notAfter }: Certificate): boolean => now < notAfter && !distrusted.includes(sha256);
  const [first, last] = [rootOf(chain), next ? [next] : []];
  const ends = [...first, ...last];
  const inherited = without(inheritedBy(change), ends).filter(isValid);
  const held = distinct([...rootOf(stored?.served), ...(stored?.trusted ?? [])]);
  const leaving = without(held, [...ends, ...inherited])
    .filter(isValid)
    .map((root) => ({ root, time: leavingTime(change, root, now) }))
    .filter(({ time }) => now < time);

  const others = [...inherited, ...leaving.map(({ root }) => root)];
  const list = (): Certificate[] => [...first, ...others, ...last];
  if (without(list(), held).length > 0) {
    // The root that has signed until now is not the one to make room.
    const served = others.find(({ sha256 }) => sha256 === stored?.served?.root.sha256);
    const isFull = (): boolean =>
      others.length > Math.max(MAX_OLD_ROOTS, inherited.length + 1) || toBundle(list()).length > MAX_PEM_BYTES;
    while (others.length > 1 && isFull())
      others.splice(
        others.findLastIndex((root) => root !== served),
        1,
      );
  }
  const roots = list();
  const until = leaving.filter(({ root, time }) => time < Infinity && others.includes(root));
  const left = [...without(held, roots).map(({ sha256 }) => sha256), ...(stored?.state?.left ?? [])];
  // One that is on its way out and has never signed keeps its time of arrival, since its CA may be put back.
  const maySign = others.filter((root) => inherited.includes(root) || stored?.state?.added?.[root.sha256]);
  return {
    roots,
    added: arrivals(change, [...maySign, ...last], now),
    until: Object.fromEntries(until.map(({ root, time }) => [root.sha256, time])),
    left: [...new Set(left)].filter((sha256) => !roots.some((root) => root.sha256 === sha256)).slice(0, MAX_OLD_ROOTS),
  };
}
