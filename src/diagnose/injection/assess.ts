// What the controller would make of the annotated suspects: its own `assess`, over one reading of the sources.
import type { Problem } from '../../base/problem.ts';
import { assess } from '../../injector/assess.ts';
import { Neighbours } from '../../injector/neighbours.ts';
import { SourceCache } from '../../injector/sources/cache.ts';
import { statusOf } from '../../injector/status.ts';
import { resolveSources } from '../../injector/sources/resolve.ts';
import type { Get, Source } from '../../injector/sources/source.ts';
import type { Target } from '../../injector/targets/target.ts';
import { type ObservedStatus, observedStatusOf } from './status.ts';
import type { Subject } from '../subject.ts';
import type { CheckContext } from '../context.ts';

export interface InjectionResult {
  status: ObservedStatus;
  /** The problem of each source that could be read, where a status tells only the first. */
  problems: { source: Source; problem: Problem }[];
  /** A problem that is not a source's: one of the annotations, or of the object. */
  own?: Problem;
  /** The sources gave all that they have. */
  complete: boolean;
}

/** Leaves out the suspects that are not annotated, or that belong to another injector. */
export async function assessInjection(
  suspects: readonly Subject[],
  world: CheckContext,
): Promise<Map<Subject, InjectionResult>> {
  const { settings, clock, signal } = world;
  const cache = new SourceCache(world, signal);
  const neighbours = new Neighbours<Target>();
  for (const { target } of suspects) if (target) neighbours.update(target, target);
  neighbours.settle();

  function attempt(target: Target, look: Get): InjectionResult | 'waiting' | 'foreign' {
    const now = clock.now();
    const assessment = assess(target, look, settings, now, neighbours.around(target));
    if (assessment.is !== 'planned') return assessment.is === 'foreign' ? 'foreign' : 'waiting';
    const { sources, supply, plan } = assessment;
    const problems = (supply ? sources : []).flatMap((source) => {
      const alone = resolveSources([source], target.namespace, look, settings, now);
      return alone?.problem && alone.unseen.length === 0 ? [{ source, problem: alone.problem }] : [];
    });
    return {
      status: observedStatusOf(statusOf(target, assessment)),
      problems,
      own: plan.problem === supply?.problem ? undefined : plan.problem,
      complete: supply?.partial === false,
    };
  }

  const appraisals = new Map<Subject, InjectionResult>();
  const settle = (suspect: Subject, target: Target): Promise<void> =>
    new Promise((resolve) => {
      (function wake(): void {
        const result = cache.track(wake, (look) => attempt(target, look));
        if (typeof result === 'object') appraisals.set(suspect, result);
        if (result !== 'waiting') resolve();
      })();
    });
  await Promise.all(suspects.flatMap((suspect) => (suspect.target ? [settle(suspect, suspect.target)] : [])));
  return appraisals;
}
