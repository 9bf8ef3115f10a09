import { INJECT_API_SERVER, INJECT_FROM, SOURCE_ANNOTATIONS, TARGET_ANNOTATIONS } from '../../base/annotations.ts';
import { keyOf } from '../../kube/names.ts';
import type { Address, KubeObject, Metadata } from '../../kube/resource.ts';
import { type Certificate, distinct, without } from '../../pki/certificate.ts';
import type { TargetKind } from './kinds.ts';
import { MAX_SLOTS, type Slot, slotsAt } from './path.ts';
import { roomIn } from './size.ts';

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
  /** Its namespace had no room for it, so its annotations and body were not kept. */
  overLimit?: boolean;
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
  /** How many bytes its bundles may take together. */
  room: number;
  /** Its webhooks that could keep us from taking the Lease. */
  leaseWebhooks?: string[];
  /** Why the object cannot take a bundle. It completes a sentence whose subject is the object. */
  refusal?: string;
}

/** The values that say "no source". A popular chart renders `none`. */
const SWITCHED_OFF: Record<string, string | undefined> = { [INJECT_API_SERVER]: 'false', [INJECT_FROM]: 'none' };

export function isAnnotated({ annotations = {} }: Metadata): boolean {
  return SOURCE_ANNOTATIONS.some(
    (name) => annotations[name] !== undefined && annotations[name].trim() !== SWITCHED_OFF[name],
  );
}

export function bodyOf(kind: TargetKind, object: KubeObject): Body {
  const found = kind.paths(object).map((path) => slotsAt(object, path));
  const slots = found.flatMap((each) => each.slots);
  if (slots.length > MAX_SLOTS)
    return {
      slots: [],
      room: 0,
      refusal: `has more than ${MAX_SLOTS} fields for a bundle. Split it into several objects.`,
    };
  const misfit = found.find((each) => each.misfit !== undefined)?.misfit;
  const leaseWebhooks = kind.leaseWebhooks?.(object);
  return {
    slots,
    room: slots.length > 0 ? roomIn(kind, object, slots) : 0,
    leaseWebhooks: leaseWebhooks?.length ? leaseWebhooks : undefined,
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
  if (annotations[INJECT_FROM]?.trim() === SWITCHED_OFF[INJECT_FROM]) annotations[INJECT_FROM] = undefined;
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

/** Whether one of its fields holds no certificate. */
export function isBare(target: Pick<Target, 'body'>): boolean {
  return bundlesOf(target).some(({ length }) => length === 0);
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
