// What the controller would make of the annotated subjects: its own `assess`, over one reading of the sources.
import type { Problem } from '../../base/problem.ts';
import type { Planned } from '../../injector/assess.ts';
import type { Settings } from '../../injector/settings.ts';
import { assessTargets } from '../../injector/snapshot.ts';
import type { Source } from '../../injector/sources/source.ts';
import { statusOf } from '../../injector/status.ts';
import type { Target } from '../../injector/targets/target.ts';
import type { WatchContext } from '../../runtime/watches.ts';
import { type ObservedStatus, observedStatusOf } from './status.ts';

export interface InjectionResult {
  status: ObservedStatus;
  /** The problem of each source that could be read. A status has only the first. */
  problems: { source: Source; problem: Problem }[];
  /** A problem that is not a source's: one of the annotations, or of the object. */
  own?: Problem;
  /** The sources gave all that they have. */
  complete: boolean;
}

function resultOf(target: Target, planned: Planned): InjectionResult {
  const { resolved, plan } = planned;
  return {
    status: observedStatusOf(statusOf(target, planned)),
    problems:
      resolved?.results.flatMap(({ source, problem, unread }) => (problem && !unread ? [{ source, problem }] : [])) ??
      [],
    own: plan.problem === resolved?.problem ? undefined : plan.problem,
    complete: resolved?.partial === false,
  };
}

/** Leaves out the subjects that are not annotated, or that belong to another injector. */
export async function assessInjection<Subject extends { target?: Target }>(
  subjects: readonly Subject[],
  context: WatchContext & { settings: Settings; signal: AbortSignal },
): Promise<Map<Subject, InjectionResult>> {
  const targets = subjects.flatMap(({ target }) => target ?? []);
  const plans = await assessTargets(targets, context);
  return new Map(
    subjects.flatMap((subject) => {
      const planned = subject.target && plans.get(subject.target);
      return subject.target && planned ? [[subject, resultOf(subject.target, planned)]] : [];
    }),
  );
}
