import { KEY, RETAIN, ROTATION } from '../base/annotations.ts';
import { parseDuration } from '../base/duration.ts';
import type { Problem } from '../base/problem.ts';
import { isDataKey } from '../kube/names.ts';
import { invalidAnnotation, parseSources } from './sources/parse.ts';
import type { Source } from './sources/source.ts';
import { CONFIG_MAP_TARGETS, targetKey } from './targets/kinds.ts';
import type { Target } from './targets/target.ts';
import type { BundlePolicy } from './settings.ts';

/** What a target's annotations ask for. With a problem, nothing is read or written. */
export interface TargetSpec {
  sources: Source[];
  policy: BundlePolicy;
  problem?: Problem;
}

export function specOf(
  { kind, annotations }: Pick<Target, 'kind' | 'annotations'>,
  defaults: BundlePolicy,
): TargetSpec {
  const sources = parseSources(annotations);
  if (!Array.isArray(sources)) return { sources: [], policy: defaults, problem: sources };
  const invalid = (annotation: string, expected: string): TargetSpec => ({
    sources,
    policy: defaults,
    problem: invalidAnnotation(annotation, annotations[annotation] ?? '', expected),
  });

  const rotation = annotations[ROTATION]?.trim() ?? defaults.rotation;
  if (rotation !== 'merge' && rotation !== 'replace') return invalid(ROTATION, '"merge" or "replace"');
  const retainText = annotations[RETAIN]?.trim();
  const retain = retainText === undefined ? defaults.retain : parseDuration(retainText);
  if (retainText !== undefined && retain === undefined) return invalid(RETAIN, 'a duration, such as 30m, 24h or 7d');
  if (kind === CONFIG_MAP_TARGETS && !isDataKey(targetKey(annotations))) {
    return invalid(KEY, 'a key of letters, digits, "-", "_" and ".", such as ca.crt');
  }
  return { sources, policy: { rotation, retain } };
}
