// Turns what a reconcile found into the Certificate's status.
import type { IssuanceReason } from '../../../api/problem.ts';
import {
  CA_CHANGING,
  type Condition,
  conditionOf,
  MANUALLY_TRIGGERED,
  OUR_REASONS,
  renewRequestedAt,
  revisionOf,
  type StatusChange,
} from '../../../api/status.ts';
import { MINUTE } from '../../../base/clock.ts';
import { timestamp } from '../../../base/text.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { endOf } from '../../lifecycle/chain.ts';
import { DISTRUSTING, remembering } from '../../lifecycle/distrust.ts';
import type { Rest, Seen } from './job.ts';

/** With these a Certificate is not Ready, whatever its Secret holds. */
const NEVER_READY: IssuanceReason[] = ['InvalidSpec', 'Unsupported', 'SecretConflict', 'Contested'];
/** These end by themselves when the rest of a manifest arrives. */
const MISSING_OBJECT: IssuanceReason[] = ['IssuerNotFound', 'IssuerNotReady', 'PasswordNotFound'];
export const MAX_EXPECTED_WAIT = 5 * MINUTE;

/** Ready is true for as long as what is served is right: through a renewal too, and while the issuer is broken. */
export function readyCondition(seen: Seen | undefined, { problem }: Rest): Condition {
  const { ready, reissue } = seen ?? {};
  if (ready && !(problem && NEVER_READY.includes(problem.reason)))
    return { status: true, reason: 'Ready', message: 'Certificate is up to date and has not expired' };
  if (problem) return { status: false, reason: problem.reason, message: problem.message };
  return reissue
    ? { status: false, reason: reissue.reason, message: `Issuing a certificate, because ${reissue.because}.` }
    : { status: false, reason: 'SecretMismatch', message: 'The Secret is being updated.' };
}

/** Until when a Certificate that lacks another object still counts as being issued. Undefined if it does not. */
export function expectedUntil(
  object: KubeObject,
  seen: Seen | undefined,
  { problem }: Rest,
  now: number,
): number | undefined {
  if (seen?.ready || !problem || !MISSING_OBJECT.includes(problem.reason)) return undefined;
  const before = conditionOf(object, 'Ready');
  const since = before?.status === false && Date.parse(before.since ?? '');
  const until = (since || now) + MAX_EXPECTED_WAIT;
  return now < until ? until : undefined;
}

/** True during a wait that is expected, which Argo CD reads as Progressing. False for a problem that Ready does not show. */
function issuingCondition(object: KubeObject, seen: Seen | undefined, rest: Rest, now: number): Condition | undefined {
  const { waitingFor, pending, problem } = rest;
  const ready = readyCondition(seen, rest);
  if (problem) {
    const status = problem.reason === 'AwaitingTrust' || expectedUntil(object, seen, rest, now) !== undefined;
    return status || ready.status ? { status, reason: problem.reason, message: problem.message } : undefined;
  }
  if (pending !== undefined) return { status: true, reason: 'Pending', message: pending };
  if (waitingFor !== 'trust') return ready.status ? undefined : { ...ready, status: true, reason: 'Pending' };
  const message = `Issuing a certificate, because ${seen?.reissue?.because}. Its root is in ca.crt, and signs once every target holds it.`;
  return { status: true, reason: 'AwaitingTrust', message };
}

/** What to do with the Issuing condition, which `cmctl renew` and cert-manager write too. Without the key, it stays. */
function issuingChange(
  object: KubeObject,
  seen: Seen | undefined,
  rest: Rest,
  now: number,
): StatusChange['conditions'] {
  const { state, ready } = seen ?? {};
  const { problem } = rest;
  const ours = issuingCondition(object, seen, rest, now);
  const requested = renewRequestedAt(object, state);
  if (requested) {
    // The condition is the only record of the request, until the Secret or a failed CertificateRequest has one.
    if (requested === state?.renewed || requested === state?.renewing || problem?.backoff) return { Issuing: ours };
    const message =
      problem && problem.reason !== 'Unsupported' ? `${problem.reason}: ${problem.message}` : rest.pending;
    return message ? { Issuing: { status: true, reason: MANUALLY_TRIGGERED, message } } : {};
  }
  const reason = conditionOf(object, 'Issuing')?.reason;
  if (reason === undefined || OUR_REASONS.includes(reason) || (ready && ours)) return { Issuing: ours };
  // Another controller's gives way only to what Ready cannot show, and ends only with the issuance that it announced.
  return (state?.revision ?? 0) > revisionOf(object) ? { Issuing: undefined } : {};
}

/** Not `Issuing`: Argo CD would show a day of Progressing, and cert-manager would take it for an order to reissue. */
function overlapCondition({ caWait }: Rest): Condition | undefined {
  if (caWait?.waitingFor !== 'overlap') return undefined;
  const message =
    `The new root ${caWait.root} is in ca.crt, and signs from ${timestamp(caWait.due)}, so that clients have time to load it. ` +
    'To skip the wait, run "cmctl renew".';
  return { status: true, reason: 'Overlap', message };
}

/** When the certificate will be replaced. */
export function renewalOf(seen: Seen | undefined, { caWait }: Rest): number | undefined {
  return caWait?.waitingFor === 'overlap' ? caWait.due : seen?.renewal;
}

/** Undefined if there is nothing to say yet. */
export function certificateStatus(
  object: KubeObject,
  seen: Seen | undefined,
  rest: Rest,
  now: number,
): StatusChange | undefined {
  const { problem, waitingFor } = rest;
  const ready = readyCondition(seen, rest);
  const wasReady = conditionOf(object, 'Ready')?.status;
  // While the key is being generated, write the status only if Ready turned false.
  if (waitingFor === 'key' && !problem && (ready.status || !wasReady)) return undefined;
  const conditions = { Ready: ready, ...issuingChange(object, seen, rest, now) };
  // A Secret that was not judged says nothing new of the certificate in it.
  if (!seen) return problem?.fault && object.status ? undefined : { conditions };
  const { served, state, warnings } = seen;
  const date = (time: number | undefined): string | undefined => (time === undefined ? undefined : timestamp(time));
  const revision = Math.max(revisionOf(object), state?.revision ?? 0, Number(ready.status));
  const tolerated = warnings.find(({ reason }) => reason === 'NotPermitted');
  return {
    conditions: {
      ...conditions,
      Permitted: tolerated && { status: false, ...tolerated },
      [CA_CHANGING]: overlapCondition(rest),
      [DISTRUSTING]: remembering(object, seen.distrusted),
    },
    fields: {
      notBefore: date(served?.leaf.notBefore),
      notAfter: date(served && endOf(served)),
      renewalTime: date(renewalOf(seen, rest)),
      revision: revision || undefined,
      ...((problem?.backoff ?? (seen.countsFailures && revision > revisionOf(object))) && {
        lastFailureTime: date(problem?.backoff?.failedAt),
        failedIssuanceAttempts: problem?.backoff?.attempts,
      }),
    },
  };
}
