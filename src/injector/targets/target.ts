import { INJECT_API_SERVER, SOURCE_ANNOTATIONS, TARGET_ANNOTATIONS } from '../../base/annotations.ts';
import { keyOf } from '../../kube/names.ts';
import type { Address, KubeObject, Metadata } from '../../kube/resource.ts';
import { type Certificate, distinct, without } from '../../pki/certificate.ts';
import type { TargetKind } from './kinds.ts';
import { type Slot, slotsAt } from './path.ts';

/** All that is kept of an annotated object. */
export interface Target extends Address {
  kind: TargetKind;
  uid?: string;
  version?: string;
  createdAt?: string;
  /** Only those that concern injection. */
  annotations: Record<string, string | undefined>;
  /** The entries of `managedFields`, in order. */
  fieldManagers: FieldManager[];
  /** Absent while only the metadata is known. */
  body?: Body;
}

export interface FieldManager {
  manager: string;
  applied: boolean;
  time: string;
  /** Whether it owns a field with the name of a bundle's. Known only with the body. */
  ownsBundle: boolean;
}

export interface Body {
  slots: Slot[];
  /** Why the object cannot take a bundle. It completes a sentence whose subject is the object. */
  refusal?: string;
}

export function isAnnotated({ annotations = {} }: Metadata): boolean {
  return SOURCE_ANNOTATIONS.some((name) => {
    const value = annotations[name];
    return value !== undefined && (name !== INJECT_API_SERVER || value.trim() !== 'false');
  });
}

export function bodyOf(kind: TargetKind, object: KubeObject): Body {
  const found = kind.paths(object).map((path) => slotsAt(object, path));
  const misfit = found.find((each) => each.misfit !== undefined)?.misfit;
  return {
    slots: found.flatMap(({ slots }) => slots),
    refusal:
      misfit === undefined
        ? kind.refusal?.(object)
        : `has a value of another type at ${misfit}. Correct the path in --extra-target, or the object.`,
  };
}

/** Undefined for an object that is no target: it is not annotated, or is being deleted. */
export function toTarget(kind: TargetKind, object: KubeObject, form: 'whole' | 'metadata'): Target | undefined {
  const { metadata } = object;
  if (!isAnnotated(metadata) || metadata.deletionTimestamp) return undefined;
  const annotations: Target['annotations'] = {};
  for (const name of TARGET_ANNOTATIONS)
    if (metadata.annotations?.[name] !== undefined) annotations[name] = metadata.annotations[name];
  const fieldNames = form === 'whole' ? kind.paths(object).map(({ steps }) => `f:${String(steps.at(-1))}`) : [];
  return {
    kind,
    resource: kind.resource,
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    version: metadata.resourceVersion,
    createdAt: metadata.creationTimestamp,
    annotations,
    fieldManagers: (metadata.managedFields ?? []).map(({ manager = '', operation, time = '', fieldsV1 }) => ({
      manager,
      applied: operation === 'Apply',
      time,
      ownsBundle: fieldNames.some((name) => hasKey(fieldsV1, name)),
    })),
    body: form === 'whole' ? bodyOf(kind, object) : undefined,
  };
}

function hasKey(tree: unknown, key: string): boolean {
  return (
    typeof tree === 'object' &&
    tree !== null &&
    (key in tree || Object.values(tree).some((child) => hasKey(child, key)))
  );
}

/** The distinct contents of its fields. Most targets have the same in each. */
function bundlesOf({ body }: Pick<Target, 'body'>): (readonly Certificate[])[] {
  return [...new Set(body?.slots.map(({ field }) => field.certificates))];
}

/** The certificates that any of its fields holds. */
export function heldBy(target: Pick<Target, 'body'>): Certificate[] {
  return distinct(bundlesOf(target).flat());
}

/** The certificates that all of its fields hold. */
export function trustedBy(target: Pick<Target, 'body'>): Certificate[] {
  const [first = [], ...others] = bundlesOf(target);
  return others.reduce<Certificate[]>((common, bundle) => without(common, without(common, bundle)), distinct(first));
}

/** `Kind NAME` or `Kind NS/NAME`, for messages. */
export function describe(target: Pick<Target, 'kind' | 'namespace' | 'name'>): string {
  return `${target.kind.kind} ${keyOf(target)}`;
}
