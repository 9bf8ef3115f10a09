// Which cross-certificates lead from a new root to the earlier ones, for clients that know only those.
import type { Certificate } from '../../pki/certificate.ts';
import { isSameCa, signed } from './chain.ts';

/** Each adds to every handshake, and Java refuses a chain of more than ten. */
export const MAX_CROSS_CERTIFICATES = 3;
/** Anyone who can write a CA's Secret can offer candidates, and each costs signature checks. */
const MAX_CANDIDATES = 8;

/** From `root` backwards, for as long as each one's signer is among `roots`, which are the valid ones of `ca.crt`. */
export function crossChain(
  root: Certificate,
  candidates: readonly Certificate[],
  roots: readonly Certificate[],
  now: number,
): Certificate[] {
  const valid = candidates.slice(0, MAX_CANDIDATES).filter(({ notAfter }) => now < notAfter);
  const chain: Certificate[] = [];
  const reached = [root];
  for (let top: Certificate | undefined = root; top && chain.length < MAX_CROSS_CERTIFICATES;) {
    const below: Certificate = top;
    const cross = valid.find((each) => isSameCa(each, below));
    top = cross && roots.find((each) => !reached.some((seen) => isSameCa(seen, each)) && signed(each, cross));
    if (cross && top) {
      chain.push(cross);
      reached.push(top);
    }
  }
  return chain;
}
