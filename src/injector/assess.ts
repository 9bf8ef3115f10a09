import { DISTRUST, ORIGINS, ROTATION } from '../base/annotations.ts';
import type { Problem } from '../base/problem.ts';
import { isExpired } from '../pki/certificate.ts';
import { OVER_BUDGET } from '../runtime/budget.ts';
import type { Get } from '../runtime/watches.ts';
import { distrusted, distrustProblem, parseDistrust, stillTrusted } from './distrust.ts';
import { nextOrigins, writeOrigins } from './origins.ts';
import { heldAfter, leave, plan, type Plan, type Rules } from './plan.ts';
import type { Settings } from './settings.ts';
import { type ResolvedSources, resolveSources } from './sources/resolve.ts';
import { excludedBy, type Scope } from './sources/scope.ts';
import type { Source } from './sources/source.ts';
import { specOf, type TargetSpec } from './spec.ts';
import { describe, heldBy, type Target } from './targets/target.ts';

/** What the target's own object does not show: the other targets, and our history with it. */
export interface TargetContext {
  /** For a Bundle, which names its sources in a spec and not in annotations. */
  spec?: TargetSpec;
  /** Its namespace names too many sources. */
  overQuota?: Problem;
  /** Its own bundle comes back to it as a source. */
  feedsItself?: boolean;
  trimTo?: Rules['trimTo'];
  /** From the monitor, for this version of the target. */
  released?: Rules['released'];
}

export interface Planned {
  is: 'planned';
  sources: Source[];
  /** Absent when the sources were not read. */
  resolved?: ResolvedSources;
  plan: Plan;
}

export type Assessment =
  /** Its sources all lie outside the scope, so it belongs to another injector. */
  | { is: 'foreign' }
  | { is: 'needs body' }
  /** A source has not answered yet. */
  | { is: 'waiting' }
  | Planned;

function isOutside(scope: Scope, source: Source): boolean {
  if (source.object) return excludedBy(scope, source.object) !== undefined;
  // A copy for a few named sources leaves `inject-apiserver-ca` to the cluster's own injector.
  return source.kind === 'apiserver' && scope.onlySources.length > 0;
}

/** From a target to its plan: the one path that the controller, `--dry-run`, `status` and `check` all take. Pure. */
export function assess(
  target: Target,
  get: Get,
  settings: Settings,
  now: number,
  context: TargetContext = {},
): Assessment {
  if (target.overLimit) {
    const message = `${describe(target)} is left alone, since ${OVER_BUDGET}. Use fewer or smaller bundles there.`;
    return { is: 'planned', sources: [], plan: leave(target, { reason: 'NotInjectable', message }) };
  }
  const { sources, policy, problem = context.overQuota } = context.spec ?? specOf(target, settings.policy);
  if (sources.length > 0 && sources.every((source) => isOutside(settings.scope, source))) return { is: 'foreign' };
  const { body } = target;
  if (!body) return { is: 'needs body' };
  // Charts annotate all their CRDs, those with no conversion webhook too.
  if (body.slots.length === 0 && !body.refusal) return { is: 'planned', sources, plan: leave(target) };
  if (problem) return { is: 'planned', sources, plan: leave(target, problem) };
  const resolved = resolveSources(sources, target, get, settings, now);
  if (!resolved) return { is: 'waiting' };
  const { results } = resolved;
  const origins = results.length > 1 ? nextOrigins(target.annotations[ORIGINS], results, heldBy(target)) : undefined;
  const distrust = parseDistrust(target.annotations[DISTRUST]);
  const rules: Rules = {
    // In a loop, `replace` could swap two bundles back and forth for ever. A merge only grows, so it settles.
    ...(context.feedsItself ? { rotation: 'merge' } : policy),
    trimTo: context.trimTo,
    // A `merge` that is written on the target keeps every leftover.
    released: target.annotations[ROTATION] === undefined ? context.released : undefined,
    distrusted: distrusted(distrust, results, origins),
  };
  const result = plan(target, body, resolved, rules, now);
  if (origins || distrust || results.some((each) => each.distrust)) {
    const kept = heldAfter(body, result);
    result.origins = origins && writeOrigins(origins, kept);
    const unexpired = kept.filter((certificate) => !isExpired(certificate, now));
    const still = stillTrusted(describe(target), unexpired, { own: distrust, results, origins });
    // It comes before a source's problem, which may be its cause.
    if (still && result.problem === resolved.problem)
      result.problem = { ...still, message: `${still.message} ${resolved.problem?.message ?? ''}`.trimEnd() };
  }
  result.problem ??= distrustProblem(describe(target), distrust);
  return { is: 'planned', sources, resolved, plan: result };
}
