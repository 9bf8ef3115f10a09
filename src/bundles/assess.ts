// From a Bundle to the certificates that it should hold, by the injector's own `assess`. Pure.
import { BUNDLES, type BundleSpec } from '../api/bundle.ts';
import { DISTRUST, ORIGINS, RETAIN, RETIRED } from '../base/annotations.ts';
import { parseDuration } from '../base/duration.ts';
import type { Problem } from '../base/problem.ts';
import { assess } from '../injector/assess.ts';
import type { Settings } from '../injector/settings.ts';
import { invalidAnnotation } from '../injector/sources/parse.ts';
import type { Source } from '../injector/sources/source.ts';
import type { TargetSpec } from '../injector/spec.ts';
import type { TargetKind } from '../injector/targets/kinds.ts';
import { heldBy, type Target } from '../injector/targets/target.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { type BundleRecord, isValidFor, recordObject, toRecord } from './record.ts';

/** Expired certificates stay, as they do in trust-manager. */
const BUNDLE: TargetKind = {
  kind: 'Bundle',
  resource: BUNDLES,
  namespaced: false,
  keepsExpired: true,
  paths: () => [],
};

export interface BundlePlan {
  /** By its record. None if it has no record yet. */
  held: readonly Certificate[];
  /** What it should hold, and the record of that. Absent if its record is right, or must stay as it is. */
  next?: { certificates: readonly Certificate[]; record: KubeObject };
  /** What its sources give. */
  given: readonly Certificate[];
  problem?: Problem;
  recheckAt?: number;
}

/** A Bundle is exactly its sources, whatever `--rotation` says, unless it asks to retain. */
function specFor(sources: Source[], retainText: string | undefined): TargetSpec {
  if (retainText === undefined) return { sources, policy: { rotation: 'replace' } };
  const retain = parseDuration(retainText.trim());
  const problem =
    retain === undefined ? invalidAnnotation(RETAIN, retainText, 'a duration, such as 30m, 24h or 7d') : undefined;
  return { sources, policy: { rotation: 'merge', retain }, problem };
}

function noCertificates({ sources }: BundleSpec): Problem {
  const cause = sources.length > 1 ? 'No source selects anything' : 'Its source selects nothing';
  return {
    reason: 'SourceNotFound',
    message: `${cause}. Label the objects that hold the CAs, or correct the selector.`,
  };
}

/** `sources` have all answered. */
export function assessBundle(
  bundle: KubeObject,
  { spec, sources, stored }: { spec: BundleSpec; sources: Source[]; stored: BundleRecord | undefined },
  settings: Settings,
  now: number,
): BundlePlan {
  const { name, annotations: own = {} } = bundle.metadata;
  const record = stored && isValidFor(bundle, stored) ? stored : undefined;
  const { body, annotations: remembered } = record ?? toRecord({ metadata: { name } });
  const annotations = { [DISTRUST]: own[DISTRUST], [RETIRED]: remembered[RETIRED], [ORIGINS]: remembered[ORIGINS] };
  const target: Target = { kind: BUNDLE, resource: BUNDLES, name, annotations, fieldManagers: [], body };
  const held = heldBy(target);
  const result = assess(target, () => ({ is: 'pending' }), settings, now, { spec: specFor(sources, own[RETAIN]) });
  if (result.is !== 'planned') throw new Error(`the sources of a Bundle are ${result.is}`);

  const { plan, resolved } = result;
  const problem = plan.problem ?? (sources.length === 0 ? noCertificates(spec) : undefined);
  const found = { held, given: resolved?.certificates ?? [], problem, recheckAt: plan.recheckAt };
  // Without a record, what the missing source gave is not known, and copies that exist may hold it.
  if (!plan.writable || (held.length === 0 && resolved?.partial)) return found;
  const isRecorded = plan.retired === annotations[RETIRED] && plan.origins === annotations[ORIGINS];
  if (plan.writes.length === 0 && isRecorded) return found;
  const certificates = plan.writes[0]?.bundle ?? held;
  return { ...found, next: { certificates, record: recordObject(bundle, stored, certificates, plan) } };
}
