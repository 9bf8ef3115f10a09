// One copy of a Bundle: the object to apply, and what its metadata tells of it. Pure.
import { hash } from 'node:crypto';
import type { V1OwnerReference } from '@kubernetes/client-node';
import { BUNDLE_LABEL, BUNDLES, HASH_ANNOTATION } from '../api/bundle.ts';
import { at, isRecord } from '../base/json.ts';
import { apiVersionOf, type KubeObject } from '../kube/resource.ts';

export const COPY_KINDS = ['ConfigMap', 'Secret', 'ClusterTrustBundle'] as const;
export type CopyKind = (typeof COPY_KINDS)[number];

/**
 * Copies are applied under trust-manager's name. Under two names, each program would keep the other from removing a key
 * after a move, and that key would go on holding old CAs.
 */
export const COPY_MANAGER = 'trust-manager';

const CONTENT_MAPS = [['data'], ['binaryData'], ['spec']];
const MAPS = [...CONTENT_MAPS, ['metadata', 'labels'], ['metadata', 'annotations']];

/** All that is kept of an object that has a copy's name. */
export interface SeenCopy {
  /** Of its hash annotation and the fields that we still own. Whoever edits or removes a field takes it from us. */
  signature: string;
  /** Its controller. `another` is anything but a Bundle of this name. */
  owner: 'this' | 'earlier' | 'another' | 'none';
  /** It has the Bundle's label. */
  labelled: boolean;
  /** We have applied something to it. */
  applied: boolean;
  /** Someone else keeps keys of their own in it. */
  shared: boolean;
  deleting: boolean;
}

export function ownerReferenceTo({ metadata: { name, uid = '' } }: KubeObject): V1OwnerReference {
  return { apiVersion: apiVersionOf(BUNDLES), kind: 'Bundle', name, uid, controller: true, blockOwnerDeletion: true };
}

/** Such as `data/ca.crt`. A tree of `managedFields` has the prefix `f:` on each name. */
function fieldsIn(tree: unknown, maps: string[][], prefix = ''): string[] {
  return maps.flatMap((path) => {
    const map = at(tree, ...path.map((step) => prefix + step));
    const keys = isRecord(map) ? Object.keys(map).filter((key) => key.startsWith(prefix)) : [];
    return keys.map((key) => `${path.join('.')}/${key.slice(prefix.length)}`);
  });
}

/** The fields of a whole object that hold its content, each with whether it is blank. */
export function contentFields(object: KubeObject): Map<string, { blank: boolean }> {
  return new Map(
    fieldsIn(object, CONTENT_MAPS).map((field) => [field, { blank: at(object, ...field.split('/')) === '' }]),
  );
}

function signatureOf({ metadata }: KubeObject, fields: string[]): string {
  return hash('sha256', JSON.stringify([metadata.annotations?.[HASH_ANNOTATION], fields.sort()]), 'base64');
}

/** The signature that a copy has once this object is applied. */
export function signatureAfter(applied: KubeObject): string {
  return signatureOf(applied, fieldsIn(applied, MAPS));
}

export function controllerOf({ metadata }: KubeObject): V1OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

function ownerOf(object: KubeObject, bundle: V1OwnerReference): SeenCopy['owner'] {
  const owner = controllerOf(object);
  if (!owner) return 'none';
  if (owner.uid === bundle.uid) return 'this';
  return (['apiVersion', 'kind', 'name'] as const).every((key) => owner[key] === bundle[key]) ? 'earlier' : 'another';
}

export function toSeenCopy(object: KubeObject, bundle: V1OwnerReference): SeenCopy {
  const { managedFields = [], labels, deletionTimestamp } = object.metadata;
  const ours = managedFields.find(({ manager, operation }) => manager === COPY_MANAGER && operation === 'Apply');
  const fields = fieldsIn(ours?.fieldsV1, MAPS, 'f:');
  const owned = managedFields.flatMap(({ fieldsV1 }) => fieldsIn(fieldsV1, CONTENT_MAPS, 'f:'));
  return {
    signature: signatureOf(object, fields),
    owner: ownerOf(object, bundle),
    labelled: labels?.[BUNDLE_LABEL] === bundle.name,
    applied: ours !== undefined,
    shared: owned.some((field) => !fields.includes(field)),
    deleting: deletionTimestamp !== undefined,
  };
}

/** An object that others keep keys in needs no owner, since it must outlive the Bundle. */
export function isCurrent(seen: SeenCopy | undefined, signature: string): boolean {
  return seen?.signature === signature && (seen.owner === 'this' || (seen.owner === 'none' && seen.shared));
}

/** Whether the Bundle has something there to remove. A tenant's own duplicate of a copy names the Bundle as its owner too. */
export function isWritten(seen: SeenCopy | undefined): boolean {
  if (seen?.owner === 'this') return seen.applied || !seen.shared;
  return seen?.owner === 'none' && seen.labelled && seen.applied;
}
