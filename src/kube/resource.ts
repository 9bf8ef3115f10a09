import type { V1ManagedFieldsEntry, V1OwnerReference } from '@kubernetes/client-node';
import { stringAt } from '../base/json.ts';
import { MalformedError } from './errors.ts';

/** A collection in the API. The core group is the empty string. */
export interface Resource {
  group: string;
  version: string;
  plural: string;
}

/** One object. */
export interface Address {
  resource: Resource;
  namespace?: string;
  name: string;
  subresource?: string;
}

/** Metadata as it is on the wire: client-node's own type has dates where JSON has strings. */
export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: V1OwnerReference[];
  managedFields?: (Omit<V1ManagedFieldsEntry, 'time'> & { time?: string })[];
}

export interface KubeObject {
  metadata: Metadata;
  [field: string]: unknown;
}

export const SECRETS: Resource = { group: '', version: 'v1', plural: 'secrets' };
export const CONFIG_MAPS: Resource = { group: '', version: 'v1', plural: 'configmaps' };
export const SERVICES: Resource = { group: '', version: 'v1', plural: 'services' };
export const PODS: Resource = { group: '', version: 'v1', plural: 'pods' };
export const NAMESPACES: Resource = { group: '', version: 'v1', plural: 'namespaces' };
export const ENDPOINTS: Resource = { group: '', version: 'v1', plural: 'endpoints' };
export const ENDPOINT_SLICES: Resource = { group: 'discovery.k8s.io', version: 'v1', plural: 'endpointslices' };
export const NETWORK_POLICIES: Resource = { group: 'networking.k8s.io', version: 'v1', plural: 'networkpolicies' };
export const LEASES: Resource = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases' };

export function asObject(value: unknown): KubeObject {
  if (stringAt(value, 'metadata', 'name') === undefined) throw new MalformedError('the answer is not an API object');
  return value as KubeObject;
}

export function apiVersionOf({ group, version }: Resource): string {
  return group ? `${group}/${version}` : version;
}

/** As kubectl and RBAC messages write it: `secrets`, `certificates.cert-manager.io`. */
export function nameOf({ group, plural }: Resource): string {
  return group ? `${plural}.${group}` : plural;
}

export function pathOfGroup(resource: Resource): string {
  return `${resource.group ? '/apis' : '/api'}/${apiVersionOf(resource)}`;
}

export function pathOf({ resource, namespace, name, subresource }: Partial<Address> & { resource: Resource }): string {
  const segments = [...(namespace ? ['namespaces', namespace] : []), resource.plural, name, subresource];
  return `${pathOfGroup(resource)}/${segments.flatMap((each) => (each ? encodeURIComponent(each) : [])).join('/')}`;
}
