// What to report when `spec.renewal` stands in the way of a renewal. Pure.
import type { IssuanceProblem, IssuanceWarning } from '../../api/problem.ts';
import { firstInWindows } from '../../api/renewal.ts';
import { timestamp } from '../../base/text.ts';
import { endOf } from './chain.ts';
import { type ReissueFacts, renewalTime, whyReissue } from './reissue.ts';

export function windowWarning({ spec, stored }: ReissueFacts): IssuanceWarning | undefined {
  const leaf = stored?.served?.leaf;
  if (!leaf || !Array.isArray(spec.renewal)) return undefined;
  const due = renewalTime({ ...spec, renewal: undefined }, leaf);
  if (firstInWindows(spec.renewal, due, leaf.notAfter) !== undefined) return undefined;
  const message =
    `None of spec.renewal.windows opens between ${timestamp(due)}, when the certificate is due, and its expiry at ` +
    `${timestamp(leaf.notAfter)}. It is renewed when it is due, outside them. Add a window, or raise spec.renewBefore.`;
  return { reason: 'WindowError', message };
}

/** Under the policy Disabled an expired certificate stays, unless something other than time calls for a new one. */
export function leftToExpire(facts: ReissueFacts, now: number): IssuanceProblem | undefined {
  const served = facts.stored?.served;
  if (facts.spec.renewal !== 'Disabled' || !served) return undefined;
  if (now < endOf(served) || whyReissue(facts, endOf(served) - 1)) return undefined;
  const message =
    `The certificate expired at ${timestamp(endOf(served))}, and spec.renewal.policy is Disabled. ` +
    'Run "cmctl renew", or set the policy to RenewBefore.';
  return { reason: 'Expired', message };
}
