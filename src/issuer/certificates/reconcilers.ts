// What Certificates and issuers each make of a reconcile: a status, a problem, and when to look again.
import { messageOf, quote } from '../../base/text.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { certificateStatus, readyCondition } from './certificate-status.ts';
import { endOf } from './chain.ts';
import type { Context } from './context.ts';
import type { KeyGenerator } from './key-generator.ts';
import { CertificateError, type Problem, problemOf } from './problem.ts';
import { type Findings, type Memory, Reconcile } from './reconcile.ts';
import type { CertificateItem, IssuerItem } from './resources.ts';
import { signerOf } from './signer.ts';
import { readCertificateSpec } from './spec.ts';
import type { Condition, Status } from './status.ts';

/** What is kept of a reconcile, for the metrics, `--once` and `--dry-run`. Dates are milliseconds. */
export interface Summary extends Pick<Findings, 'problem' | 'renewal' | 'waitingFor' | 'would' | 'recheckAt'> {
  ready: Condition;
  notBefore?: number;
  notAfter?: number;
}

export interface Result {
  summary: Summary;
  status?: Status;
  /** A fault of the cluster, to be tried again. */
  fault?: unknown;
}

function explain(error: unknown): { problem: Problem; fault?: unknown } {
  if (error instanceof CertificateError) return { problem: problemOf(error) };
  const message = `${messageOf(error).replace(/\.$/, '')}. It will be tried again.`;
  return { problem: { reason: 'WriteFailed', message }, fault: error };
}

export async function reconcileCertificate(
  context: Context & { keys: KeyGenerator },
  item: CertificateItem,
  object: KubeObject,
  memory: Memory,
): Promise<Result> {
  const findings: Findings = {};
  let fault: unknown;
  try {
    context.inventory.checkQuota(item, (dependency) => context.depend(dependency));
    const { value: spec, problem } = readCertificateSpec(object.spec);
    if (spec) await new Reconcile(context, item, object, spec, memory, findings).run();
    else findings.problem = problem;
  } catch (error) {
    ({ problem: findings.problem, fault } = explain(error));
  }
  const fight = memory.limiter.fight(context.clock.monotonic());
  if (fight) {
    const other = fight.otherManager ? `The field manager ${quote(fight.otherManager)}` : 'Another writer';
    const message = `${other} keeps changing the Secret. Stop it, or choose another spec.secretName.`;
    findings.problem ??= { reason: 'Contested', message };
    findings.recheckAt = Math.min(findings.recheckAt ?? Infinity, context.clock.now() + fight.endsIn);
  }
  const { served, problem, renewal, waitingFor, would, recheckAt } = findings;
  const { notBefore, notAfter } = served?.leaf ?? {};
  const summary = {
    ready: readyCondition(findings),
    problem,
    notBefore,
    notAfter,
    renewal,
    waitingFor,
    would,
    recheckAt,
  };
  // A Secret that could not be read says nothing new of the certificate in it.
  const unread = fault !== undefined && findings.ready === undefined && object.status !== undefined;
  return { summary, fault, status: unread ? undefined : certificateStatus(object, findings) };
}

export async function reconcileIssuer(context: Context, item: IssuerItem): Promise<Result> {
  try {
    context.inventory.checkQuota(item, (dependency) => context.depend(dependency));
    const signer = await signerOf(context, item);
    const summary =
      signer.is === 'ca'
        ? {
            ready: { status: true, reason: 'KeyPairVerified', message: 'Signing CA verified' },
            recheckAt: endOf(signer.ca),
          }
        : { ready: { status: true, reason: 'IsReady', message: '' } };
    return { summary, status: { conditions: { Ready: summary.ready } } };
  } catch (error) {
    const { problem, fault } = explain(error);
    const ready = { status: false, reason: problem.reason, message: problem.message };
    return { summary: { ready, problem }, fault, status: { conditions: { Ready: ready } } };
  }
}
