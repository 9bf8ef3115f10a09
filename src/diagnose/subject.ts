import { SOURCE_ANNOTATIONS } from '../base/annotations.ts';
import { at, isRecord, listAt, parseJson } from '../base/json.ts';
import type { KubeObject } from '../kube/resource.ts';
import { API_SERVICES, type TargetKind } from '../injector/targets/kinds.ts';
import { pointerTo } from '../injector/targets/path.ts';
import { type Body, bodyOf, type Target, toTarget } from '../injector/targets/target.ts';
import { type Condition, conditionOf } from '../api/status.ts';
import { ignoredBy } from './finding.ts';
import { type Server, serversOf } from './server.ts';
import { type Misnamed, misnamedAnnotation } from './misnamed.ts';

/** All that `check` keeps of an object of a target kind, annotated or not. */
export interface Subject {
  kind: TargetKind;
  namespace?: string;
  name: string;
  uid?: string;
  body: Body;
  /** Absent unless it is annotated. */
  target?: Target;
  misnamed?: Misnamed;
  servers: Server[];
  /** The codes in its `cainjector/ignore-findings`. */
  ignored: string[];
  /** An APIService's `Available` condition. */
  available?: Condition;
  /** How many versions a CRD has. */
  versions: number;
  /** The first bundle field that its manifest sets. */
  declared?: { pointer: string; isNull: boolean };
  /** For a manifest: the `FILE:LINE` of a part of it. */
  placeOf?: (pointer: string) => string;
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function stepsOf(pointer: string): string[] {
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function declaredIn(kind: TargetKind, manifest: KubeObject): Subject['declared'] {
  for (const { pointer } of bodyOf(kind, manifest).slots) {
    const value = stepsOf(pointer).reduce<unknown>(
      (parent, step) => (Array.isArray(parent) ? parent[Number(step)] : at(parent, step)),
      manifest,
    );
    if (value !== undefined) return { pointer, isNull: value === null };
  }
  return undefined;
}

/** The manifest that `kubectl apply` left on an object. */
function lastApplied({ metadata }: KubeObject): KubeObject | undefined {
  const manifest = parseJson(metadata.annotations?.[LAST_APPLIED] ?? '');
  return isRecord(manifest) ? { ...manifest, metadata } : undefined;
}

/** `placeOf` says that the object is a manifest. */
export function toSubject(kind: TargetKind, object: KubeObject, placeOf?: Subject['placeOf']): Subject {
  const { metadata } = object;
  const target = toTarget(kind, object, 'whole');
  const body = target?.body ?? bodyOf(kind, object);
  const manifest = target && (placeOf ? object : lastApplied(object));
  const takesBundle = body.slots.length > 0 && !body.refusal;
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    body,
    target,
    misnamed: !target && takesBundle ? misnamedAnnotation(metadata) : undefined,
    servers: serversOf(kind, object),
    ignored: ignoredBy(metadata.annotations),
    available: kind === API_SERVICES && !placeOf ? conditionOf(object, 'Available') : undefined,
    versions: listAt(object, 'spec', 'versions').length,
    declared: manifest && declaredIn(kind, manifest),
    placeOf,
  };
}

/** Most CRDs, local APIServices and ConfigMaps have nothing to do with bundles. */
export function isOfInterest({ target, misnamed, servers }: Subject): boolean {
  return Boolean(target ?? misnamed) || servers.length > 0;
}

/** A JSON pointer to the annotation that names its sources. */
export function annotationPointer({ target }: Subject): string {
  const deciding = SOURCE_ANNOTATIONS.find((name) => target?.annotations[name] !== undefined);
  return pointerTo('/metadata/annotations', deciding ?? '');
}
