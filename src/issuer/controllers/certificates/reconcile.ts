// One Certificate: observe, plan, take a step, and again, until there is nothing to do but wait. Then say its status.
import { readCertificateSpec } from '../../../api/certificate-spec.ts';
import { attempt, type IssuanceWarning } from '../../../api/problem.ts';
import { CA_OVERLAP } from '../../../base/annotations.ts';
import type { Clock } from '../../../base/clock.ts';
import { quote } from '../../../base/text.ts';
import { keyOf } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { endOf } from '../../lifecycle/chain.ts';
import { nextStep } from '../../lifecycle/plan.ts';
import type { IssuerContext } from './context.ts';
import { type CertificateItem, overlapSetOn } from './items.ts';
import { type Job, type Memory, type Reconciled, type Rest, type Seen, soonest } from './job.ts';
import { observe } from './observe.ts';
import { certificateStatus, expectedUntil, readyCondition, renewalOf } from './status.ts';
import { takeStep } from './steps.ts';

/** Far more than the longest run of steps, with every race lost once. */
const MAX_ROUNDS = 12;

async function advance(job: Job): Promise<{ seen?: Seen; rest: Rest }> {
  let seen: Seen | undefined;
  const { value: rest, problem } = await attempt(async (): Promise<Rest> => {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const observed = await observe(job);
      seen = observed.seen;
      if (observed.problem) return { problem: observed.problem };
      const progress = await takeStep(job, observed.value, nextStep(observed.value, job.context.clock.now()));
      if (progress === 'again') continue;
      if (!seen.reissue && !job.context.dryRun) await job.context.requests?.prune(job, seen.state);
      return progress;
    }
    throw new Error(`Secret ${keyOf(job.secret)} keeps being changed by another writer`);
  });
  return { seen, rest: rest ?? { problem } };
}

/** Adds the problems that outlast one reconcile: a write that has not succeeded yet, and a fight over the Secret. */
function withHistory(rest: Rest, memory: Memory, clock: Clock): Rest {
  const failure = rest.waitingFor && rest.waitingFor !== 'trust' ? memory.failure : undefined;
  memory.failure = rest.problem?.fault ? { ...rest.problem, fault: undefined } : failure;
  const fight = memory.writer.limiter.fight(clock.monotonic());
  if (!fight) return { ...rest, problem: rest.problem ?? failure };
  const other = fight.otherManager ? `The field manager ${quote(fight.otherManager)}` : 'Another writer';
  const message = `${other}, or a mutating webhook, keeps changing the Secret. Stop it, or choose another spec.secretName.`;
  const problem = rest.problem ?? failure ?? { reason: 'Contested', message };
  return { ...rest, problem, recheckAt: soonest(rest.recheckAt, clock.now() + fight.endsIn) };
}

function overlapWarnings(item: CertificateItem): IssuanceWarning[] {
  if (item.overlap === undefined || overlapSetOn(item) !== undefined) return [];
  const message = `${CA_OVERLAP} is ${quote(item.overlap)}, and is ignored. It must be a duration, such as 24h, 10m or 0s.`;
  return [{ reason: 'InvalidAnnotation', message }];
}

export async function reconcileCertificate(
  context: IssuerContext,
  item: CertificateItem,
  object: KubeObject,
  memory: Memory,
): Promise<Reconciled> {
  const { value: spec, problem: invalid, warnings } = readCertificateSpec(object.spec);
  const refusal = context.inventory.overLimit(item, context.get) ?? invalid;
  const { seen, rest: now } =
    spec && !refusal
      ? await advance({
          context,
          item,
          object,
          spec,
          memory,
          secret: { namespace: item.namespace, name: spec.secretName },
        })
      : { rest: { problem: refusal } };
  const rest = withHistory(now, memory, context.clock);
  const time = context.clock.now();
  const summary = {
    ...rest,
    ready: readyCondition(seen, rest),
    warnings: [...warnings, ...overlapWarnings(item), ...(seen?.warnings ?? [])],
    notBefore: seen?.served?.leaf.notBefore,
    notAfter: seen?.served && endOf(seen.served),
    renewal: renewalOf(seen, rest),
    recheckAt: soonest(
      seen?.recheckAt,
      rest.recheckAt,
      rest.problem?.recheckAt,
      expectedUntil(object, seen, rest, time),
    ),
  };
  return { summary, status: certificateStatus(object, seen, rest, time) };
}
