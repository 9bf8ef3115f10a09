// From a Bundle to the certificates that it should hold, by the injector's own `assess`. Pure.
import { hash } from 'node:crypto';
import { BUNDLES, type BundleSpec, trustNamespaceOf } from '../api/bundle.ts';
import { DISTRUST, ORIGINS, RETAIN, RETIRED } from '../base/annotations.ts';
import { parseDuration } from '../base/duration.ts';
import type { Problem } from '../base/problem.ts';
import { assess } from '../injector/assess.ts';
import type { Settings } from '../injector/settings.ts';
import { invalidAnnotation } from '../injector/sources/parse.ts';
import { sourceId } from '../injector/sources/object.ts';
import type { SourceResult } from '../injector/sources/resolve.ts';
import type { Source } from '../injector/sources/source.ts';
import type { TargetSpec } from '../injector/spec.ts';
import type { TargetKind } from '../injector/targets/kinds.ts';
import { heldBy, type Target } from '../injector/targets/target.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { type BundleRecord, GIVERS, isValidFor, recordObject, toRecord } from './record.ts';
import type { BundleSource } from './sources.ts';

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

function digestOf(id: string): string {
  return hash('sha256', id).slice(0, 10);
}

/** The record's list of givers. An object is listed beside its key, since it may lose all its keys at once. */
function giversAfter(before: readonly string[], results: readonly SourceResult[]): string | undefined {
  const ids = results.flatMap(({ source: { kind, id, object }, certificates }) =>
    object && certificates.length > 0 ? [id, sourceId(kind, object, '*')] : [],
  );
  const kept = results.some(({ partial }) => partial) ? before : [];
  return [...new Set([...kept, ...ids.map(digestOf)])].sort().join() || undefined;
}

export interface BundleFacts {
  spec: BundleSpec;
  /** They have all answered. */
  sources: BundleSource[];
  stored: BundleRecord | undefined;
  /** Copies exist, or have not been listed yet. */
  mayHaveCopies: boolean;
}

export function assessBundle(
  bundle: KubeObject,
  { spec, sources: all, stored, mayHaveCopies }: BundleFacts,
  settings: Settings,
  now: number,
): BundlePlan {
  const { name, annotations: own = {} } = bundle.metadata;
  const record = stored && isValidFor(bundle, stored) ? stored : undefined;
  const { body, annotations: remembered } = record ?? toRecord({ metadata: { name } });
  const annotations = { [DISTRUST]: own[DISTRUST], [RETIRED]: remembered[RETIRED], [ORIGINS]: remembered[ORIGINS] };
  const target: Target = { kind: BUNDLE, resource: BUNDLES, name, annotations, fieldManagers: [], body };
  const held = heldBy(target);
  // As in trust-manager, a blank source counts as no certificates. But one that has been emptied removes nothing, and
  // if our record of copies that exist is lost, any may have been.
  const givers = remembered[GIVERS]?.split(',') ?? [];
  const isLost = !record && mayHaveCopies && trustNamespaceOf(bundle) !== undefined;
  const counted = all.filter(
    ({ id, blank }) => !blank || (isLost && blank === 'empty') || givers.includes(digestOf(id)),
  );
  const sources = counted.length > 0 ? counted : all;
  const result = assess(target, () => ({ is: 'pending' }), settings, now, { spec: specFor(sources, own[RETAIN]) });
  if (result.is !== 'planned') throw new Error(`the sources of a Bundle are ${result.is}`);

  const { plan, resolved } = result;
  const problem = plan.problem ?? (sources.length === 0 ? noCertificates(spec) : undefined);
  const found = { held, given: resolved?.certificates ?? [], problem, recheckAt: plan.recheckAt };
  // Without a record, what the missing source gave is not known, and copies that exist may hold it.
  if (!plan.writable || (held.length === 0 && resolved?.partial)) return found;
  const nextGivers = giversAfter(givers, resolved?.results ?? []);
  const isRecorded =
    plan.retired === annotations[RETIRED] && plan.origins === annotations[ORIGINS] && nextGivers === remembered[GIVERS];
  if (plan.writes.length === 0 && isRecorded) return found;
  const certificates = plan.writes[0]?.bundle ?? held;
  return { ...found, next: { certificates, record: recordObject(bundle, stored, certificates, plan, nextGivers) } };
}
