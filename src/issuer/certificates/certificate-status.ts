// Turns what a reconcile found into the Certificate's status.
import { at } from '../../base/json.ts';
import { timestamp } from '../../base/text.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { Problem, Reason } from './problem.ts';
import type { Findings } from './reconcile.ts';
import { type Condition, conditionIn, renewRequestedAt, type Status } from './status.ts';

/** With these a Certificate is not Ready, whatever its Secret holds. */
const NEVER_READY: Reason[] = ['InvalidSpec', 'Unsupported', 'SecretConflict', 'Contested'];

/** Ready is true for as long as what is served is right: through a renewal too, and while the issuer is broken. */
export function readyCondition({ ready, reissue, problem }: Findings): Condition {
  if (ready && !(problem && NEVER_READY.includes(problem.reason)))
    return { status: true, reason: 'Ready', message: 'Certificate is up to date and has not expired' };
  if (problem) return { status: false, reason: problem.reason, message: problem.message };
  return reissue
    ? { status: false, reason: reissue.reason, message: `Issuing a certificate, because ${reissue.because}.` }
    : { status: false, reason: 'SecretMismatch', message: 'The Secret is being updated.' };
}

function issuingCondition({ reissue, waitingFor, problem }: Findings, ready: boolean): Condition | undefined {
  const showing = (status: boolean, { reason, message }: Pick<Problem, 'reason' | 'message'>): Condition => ({
    status,
    reason,
    message,
  });
  if (problem?.reason === 'AwaitingTrust') return showing(true, problem);
  if (problem) return ready ? showing(false, problem) : undefined;
  if (waitingFor !== 'trust') return undefined;
  return showing(true, {
    reason: 'AwaitingTrust',
    message: `Issuing a certificate, because ${reissue?.because}. Its root is in ca.crt, and signs once every target holds it.`,
  });
}

/** Undefined if there is nothing to say yet. */
export function certificateStatus(object: KubeObject, findings: Findings): Status | undefined {
  const { served, renewal, problem, waitingFor } = findings;
  const ready = readyCondition(findings);
  const wasReady = at(conditionIn(object, 'Ready'), 'status') === 'True';
  // The certificate follows its key in a moment. Until then, only the loss of Ready is news.
  if (waitingFor === 'key' && !problem && (ready.status || !wasReady)) return undefined;
  const requested = renewRequestedAt(object);
  // `cmctl renew` is remembered in its condition until it has been carried out.
  const issuing =
    requested && requested !== findings.renewed ? {} : { Issuing: issuingCondition(findings, ready.status) };
  const date = (time: number | undefined): string | undefined => (time === undefined ? undefined : timestamp(time));
  const revision = Math.max(
    Number(at(object, 'status', 'revision')) || 0,
    findings.revision ?? 0,
    Number(ready.status),
  );
  return {
    conditions: { Ready: ready, ...issuing },
    fields: {
      notBefore: date(served?.leaf.notBefore),
      notAfter: date(served?.leaf.notAfter),
      renewalTime: date(renewal),
      revision: revision || undefined,
      // What cert-manager may have left of an issuance that it did not finish.
      nextPrivateKeySecretName: undefined,
      lastFailureTime: undefined,
      failedIssuanceAttempts: undefined,
    },
  };
}
