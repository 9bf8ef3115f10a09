// When a certificate will really be replaced, and when to warn that a CA above it will not be. Pure.
import type { RenewalPolicy } from '../../api/certificate-spec.ts';
import type { IssuanceWarning } from '../../api/problem.ts';
import { DAY } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { nameIn } from '../../pki/verify/errors.ts';
import type { Lineage } from '../signers/signer.ts';
import { casOf, type IssuedChain } from './chain.ts';
import { renewalTime } from './reissue.ts';

const MAX_NOTICE = 30 * DAY;

/**
 * `above` has the policies of the Certificates that renew its CAs, from its signer upwards. It follows each of those.
 * A CA that nothing renews cuts its life short, so it is due that much sooner.
 */
export function nextRenewal(policy: RenewalPolicy, chain: IssuedChain, above: Lineage['renewedBy']): number {
  const { notBefore, notAfter } = chain.leaf;
  const ofCas = casOf(chain).map((ca, index) => {
    const ofCa = above[index];
    if (ofCa) return renewalTime(ofCa, ca);
    return ca.notAfter < notAfter ? renewalTime(policy, { notBefore, notAfter: ca.notAfter }) : Infinity;
  });
  const own = renewalTime(policy, chain.leaf);
  return Math.max(notBefore, Math.min(own, ...ofCas.filter((time) => time < notAfter)));
}

/**
 * For the first to end of the CAs that nothing renews. It is due in the last third of that CA's life, or at once if a
 * certificate is meant to last beyond it, until `neededUntil`. In either case it comes at most 30 days ahead.
 */
export function caExpiry(
  cas: readonly Certificate[],
  above: Lineage['renewedBy'],
  neededUntil: number,
  now: number,
): { warning?: IssuanceWarning; recheckAt?: number } {
  const [ca] = cas.filter((_, index) => !above[index]).sort((one, other) => one.notAfter - other.notAfter);
  if (!ca) return {};
  const from = Math.max(ca.notAfter - MAX_NOTICE, ca.notAfter < neededUntil ? -Infinity : renewalTime({}, ca));
  if (now < from) return { recheckAt: from };
  const message =
    `The CA ${nameIn(ca.subject)} expires at ${timestamp(ca.notAfter)}, and with it all that is signed under it. ` +
    "No Certificate renews it. Put its successor in the issuer's Secret before then.";
  return { warning: { reason: 'CAExpiring', message } };
}
