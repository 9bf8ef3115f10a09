// What Certificates and issuers each make of a reconcile: a status, a problem, and when to look again.
import { readCertificateSpec } from '../../../api/certificate-spec.ts';
import { IssuanceError, type IssuanceProblem, type IssuanceWarning, problemOf } from '../../../api/problem.ts';
import type { Condition, StatusChange } from '../../../api/status.ts';
import { MINUTE } from '../../../base/clock.ts';
import { messageOf, quote } from '../../../base/text.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { casOf, endOf } from '../../lifecycle/chain.ts';
import { caExpiry } from '../../lifecycle/expiry.ts';
import type { KeyGenerator } from '../../lifecycle/key-generator.ts';
import type { Signer } from '../../lifecycle/reissue.ts';
import { signerOf } from '../../signers/ca.ts';
import { leftOutWarning } from '../../signers/ca-secret.ts';
import type { Findings } from './assess.ts';
import type { IssuerContext } from './context.ts';
import type { CertificateItem, IssuerItem } from './items.ts';
import type { Memory } from './memory.ts';
import { Reconcile } from './reconcile.ts';
import { certificateStatus, expectedUntil, readyCondition } from './status.ts';

/** What is kept of a reconcile, for the metrics, `--once` and `--dry-run`. Dates are milliseconds. */
export interface Summary extends Pick<Findings, 'problem' | 'renewal' | 'waitingFor' | 'would' | 'recheckAt'> {
  ready: Condition;
  warnings: IssuanceWarning[];
  notBefore?: number;
  /** The chain's. */
  notAfter?: number;
}

export interface Result {
  summary: Summary;
  status?: StatusChange;
  /** A fault of the cluster, to be tried again. */
  fault?: unknown;
}

/** How long a new issuer has no status while its CA is on the way. Argo CD would read Ready=False as Degraded. */
const MAX_SILENCE = MINUTE;

function soonest(...times: (number | undefined)[]): number {
  return Math.min(...times.map((time) => time ?? Infinity));
}

function explain(error: unknown): { problem: IssuanceProblem; recheckAt?: number; fault?: unknown } {
  if (error instanceof IssuanceError) return { problem: problemOf(error), recheckAt: error.wait.recheckAt };
  const message = `${messageOf(error).replace(/\.$/, '')}. It will be tried again.`;
  return { problem: { reason: 'WriteFailed', message }, fault: error };
}

export async function reconcileCertificate(
  context: IssuerContext & { keys: KeyGenerator },
  item: CertificateItem,
  object: KubeObject,
  memory: Memory,
): Promise<Result> {
  const { clock } = context;
  const { value: spec, problem: invalid, warnings: ignored } = readCertificateSpec(object.spec);
  const findings: Findings = { problem: invalid };
  let failure: ReturnType<typeof explain> | undefined;
  try {
    context.inventory.checkQuota(item, (dependency) => context.depend(dependency));
    const secret = spec && { namespace: item.namespace, name: spec.secretName };
    if (spec && secret)
      await new Reconcile({ context, item, object, spec, secret, memory, findings }, context.keys).run();
  } catch (error) {
    failure = explain(error);
    findings.problem = failure.problem;
  }
  // A write that failed is a problem until one succeeds, or none is needed any more.
  if (findings.waitingFor === 'key' || findings.waitingFor === 'turn') findings.problem ??= memory.failure;
  memory.failure = findings.problem?.reason === 'WriteFailed' ? findings.problem : undefined;
  const fight = memory.limiter.fight(clock.monotonic());
  if (fight) {
    const other = fight.otherManager ? `The field manager ${quote(fight.otherManager)}` : 'Another writer';
    const message = `${other}, or a mutating webhook, keeps changing the Secret. Stop it, or choose another spec.secretName.`;
    findings.problem ??= { reason: 'Contested', message };
  }
  const now = clock.now();
  const { served, problem, renewal, waitingFor, would, warnings = [] } = findings;
  const summary = {
    ready: readyCondition(findings),
    problem,
    warnings: [...ignored, ...warnings],
    notBefore: served?.leaf.notBefore,
    notAfter: served && endOf(served),
    renewal,
    waitingFor,
    would,
    recheckAt: soonest(
      findings.recheckAt,
      failure?.recheckAt,
      fight && now + fight.endsIn,
      expectedUntil(object, findings, now),
    ),
  };
  const fault = failure?.fault;
  // A Secret that could not be read says nothing new of the certificate in it.
  const unread = fault !== undefined && findings.ready === undefined && object.status !== undefined;
  return { summary, fault, status: unread ? undefined : certificateStatus(object, findings, now) };
}

function issuerSummary(signer: Signer, now: number): Summary {
  if (signer.is !== 'ca') return { ready: { status: true, reason: 'IsReady', message: '' }, warnings: [] };
  const { ca, renewedBy, leftOut } = signer;
  const { warning, recheckAt } = caExpiry([ca.leaf, ...casOf(ca)].slice(renewedBy.length), 0, now);
  return {
    ready: { status: true, reason: 'KeyPairVerified', message: 'Signing CA verified' },
    warnings: [warning, leftOutWarning(ca, leftOut)].filter((each) => each !== undefined),
    recheckAt: soonest(endOf(ca), recheckAt),
  };
}

export async function reconcileIssuer(context: IssuerContext, item: IssuerItem, object: KubeObject): Promise<Result> {
  const ignored = item.spec.warnings;
  try {
    context.inventory.checkQuota(item, (dependency) => context.depend(dependency));
    const summary = issuerSummary(await signerOf(context, item), context.clock.now());
    summary.warnings.unshift(...ignored);
    return { summary, status: { conditions: { Ready: summary.ready } } };
  } catch (error) {
    const { problem, recheckAt, fault } = explain(error);
    const ready = { status: false, reason: problem.reason, message: problem.message };
    const summary = { ready, problem, warnings: ignored, recheckAt };
    const silentUntil = item.createdAt + MAX_SILENCE;
    if (object.status === undefined && problem.expected && context.clock.now() < silentUntil)
      return { summary: { ...summary, recheckAt: soonest(recheckAt, silentUntil) } };
    // A Secret that could not be read says nothing new of the CA in it.
    return { summary, fault, status: fault && object.status ? undefined : { conditions: { Ready: ready } } };
  }
}
