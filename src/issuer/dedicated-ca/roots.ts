// Which CAs are in `ca.crt`, and which may sign. Each half records what it knows of the CAs that were replaced or
// distrusted, so that the other half cannot bring one back when it is restored from a backup.
import { MAX_DISTRUSTED } from '../../injector/distrust.ts';
import { type Certificate, distinct, without } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { crossChain } from '../lifecycle/cross-certificates.ts';
import { alive } from './lifetime.ts';
import { type CaState, type IssuePolicy, LEFT, type Replaced } from './state.ts';

/** Of the CAs that have left, this many are remembered. */
const MAX_LEFT = 50;

/** What both halves have recorded. Where they differ, the earlier time counts. */
function replacedIn({ authority, serving }: CaState): Replaced {
  const all = new Map(authority.replaced);
  for (const [sha256, at] of serving.replaced ?? []) all.set(sha256, Math.min(at, all.get(sha256) ?? at));
  return all;
}

export function distrustedIn({ authority, serving }: CaState): string[] {
  return [...new Set([...(serving.distrusted ?? []), ...(authority.distrusted ?? [])])].slice(0, MAX_DISTRUSTED);
}

/** When a CA has to leave `ca.crt`, if it has not expired by then. From then on it never signs. */
export function leavingTimes(state: CaState): (sha256: string) => number {
  const [replaced, distrusted] = [replacedIn(state), new Set(distrustedIn(state))];
  return (sha256) => (distrusted.has(sha256) ? LEFT : (replaced.get(sha256) ?? Infinity));
}

/** The state without what a wrong clock has dated ahead, if we know that ours is right. */
function started(state: CaState, now: number): CaState {
  const valid = <T extends CertificateAndKey>(each: T | undefined): T | undefined =>
    each && each.notBefore <= now ? each : undefined;
  const { authority, serving } = state;
  const signer = valid(authority.signer);
  const unverifiable = authority.signer && !signer && serving.leaf?.signedBy === authority.signer.sha256;
  return {
    authority: { ...authority, signer, next: valid(authority.next) },
    serving: { ...serving, leaf: unverifiable ? undefined : valid(serving.leaf) },
  };
}

/** The state with only the keys that may be used. Its `trusted` holds every unexpired CA that we know to be ours. */
export function usableState(stored: CaState, { exactTime }: IssuePolicy, now: number): CaState {
  const { authority, serving } = exactTime ? started(stored, now) : stored;
  const leavesAt = leavingTimes(stored);
  const allowed = ({ sha256 }: Certificate): boolean => now < leavesAt(sha256);
  const own = [authority.signer, authority.next].flatMap((ca) => ca ?? []);
  // `ca.crt` counts only when the private half is lost or out of date, since it is then the only record of some CAs.
  const outdated = !own.some((ca) => alive(ca, now)) || own.some(({ sha256 }) => leavesAt(sha256) < Infinity);
  const known = [...authority.trusted, ...own, ...(outdated ? serving.published.filter(allowed) : [])];
  const usable = <T extends Certificate>(ca: T | undefined): T | undefined => (ca && allowed(ca) ? ca : undefined);
  return {
    authority: {
      ...authority,
      signer: usable(authority.signer),
      next: usable(authority.next),
      trusted: distinct(known).filter((ca) => alive(ca, now)),
      distrusted: distrustedIn(stored),
    },
    serving,
  };
}

/** The record once `ca.crt` has gone from `before` to `trusted`. A CA in `inUse` has not been replaced. */
export function replacedAfter(
  state: CaState,
  { before, trusted }: { before: readonly Certificate[]; trusted: readonly Certificate[] },
  inUse: readonly (Certificate | undefined)[],
): Replaced {
  const replaced = new Map(replacedIn(state));
  for (const { sha256 } of without(before, trusted)) replaced.set(sha256, LEFT);
  for (const ca of inUse) replaced.delete(ca?.sha256 ?? '');
  const staying = new Set(trusted.map(({ sha256 }) => sha256));
  const left = [...replaced.keys()].filter((sha256) => !staying.has(sha256));
  for (const sha256 of left) replaced.set(sha256, LEFT);
  for (const sha256 of left.slice(0, -MAX_LEFT)) replaced.delete(sha256);
  return replaced;
}

/** The cross-certificates of either half that lead from this CA to its predecessors among the trusted ones. */
export function crossFor(
  sha256: string | undefined,
  { authority, serving }: CaState,
  trusted: readonly Certificate[],
  now: number,
): Certificate[] {
  const root = trusted.find((ca) => ca.sha256 === sha256);
  return root ? crossChain(root, distinct([...(authority.cross ?? []), ...(serving.cross ?? [])]), trusted, now) : [];
}

/** The distrusted CAs that a restored `ca.crt` has brought back without their annotation, so that targets may hold them. */
export function forgotten({ authority, serving }: CaState): string[] {
  return serving.published
    .map(({ sha256 }) => sha256)
    .filter((sha256) => authority.distrusted?.includes(sha256) && !serving.distrusted?.includes(sha256));
}
