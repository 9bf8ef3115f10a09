import { DEFAULT_KEY, KEY } from '../../base/annotations.ts';
import { at, listAt, stringAt } from '../../base/json.ts';
import type { ServedKind } from '../../kube/discovery.ts';
import { CONFIG_MAPS, type KubeObject, type Resource } from '../../kube/resource.ts';
import { EACH, type FieldPath } from './path.ts';

export interface TargetKind extends ServedKind {
  resource: Resource;
  /** Where an object's bundles are. None means that it has no use for one. */
  paths(object: KubeObject): readonly FieldPath[];
  /** Why the API server would reject a bundle on this object, and the fix. It completes "It". */
  refusal?(object: KubeObject): string | undefined;
  /** The API server itself verifies a server with this bundle, so Go's rules apply to it. */
  readByApiServer?: boolean;
  /** Expiry removes nothing that a source still gives. */
  keepsExpired?: boolean;
  /** etcd holds its bundles as bytes, not as base64. */
  storedAsProtobuf?: boolean;
  /** The names of its webhooks that are called for a write to a Lease. */
  leaseWebhooks?(object: KubeObject): string[];
  /** Objects may be many or large, so only metadata is watched, and annotated objects are fetched. */
  watchMetadata?: boolean;
  /** The response to a patch would be large, so only its metadata is asked for. */
  metadataResponse?: boolean;
  /** Owning even the bundle would stop a chart from dropping the webhook around it. */
  disown?: boolean;
}

/** A resource named with `--extra-target`. Its kind and scope come from discovery. */
export interface ExtraTarget {
  resource: Resource;
  paths: readonly FieldPath[];
}

function base64At(...steps: FieldPath['steps']): FieldPath[] {
  return [{ steps, encoding: 'base64' }];
}

function coversLeases(webhook: unknown): boolean {
  const hasAny = (rule: unknown, field: string, values: unknown[]): boolean =>
    listAt(rule, field).some((value) => values.includes(value));
  return listAt(webhook, 'rules').some(
    (rule) =>
      hasAny(rule, 'apiGroups', ['*', 'coordination.k8s.io']) &&
      hasAny(rule, 'resources', ['*', '*/*', 'leases', 'leases/*']),
  );
}

function webhookConfiguration(kind: string): TargetKind {
  return {
    kind,
    resource: { group: 'admissionregistration.k8s.io', version: 'v1', plural: `${kind.toLowerCase()}s` },
    namespaced: false,
    readByApiServer: true,
    paths: () => base64At('webhooks', EACH, 'clientConfig', 'caBundle'),
    storedAsProtobuf: true,
    leaseWebhooks: (object) =>
      listAt(object, 'webhooks').flatMap((webhook) => (coversLeases(webhook) && stringAt(webhook, 'name')) || []),
    // No admission webhook sees these kinds, so nothing can drop the field from a patch that was accepted.
    metadataResponse: true,
  };
}

export const VALIDATING_WEBHOOKS = webhookConfiguration('ValidatingWebhookConfiguration');
export const MUTATING_WEBHOOKS = webhookConfiguration('MutatingWebhookConfiguration');

export const API_SERVICES: TargetKind = {
  kind: 'APIService',
  resource: { group: 'apiregistration.k8s.io', version: 'v1', plural: 'apiservices' },
  namespaced: false,
  readByApiServer: true,
  paths: () => base64At('spec', 'caBundle'),
  refusal(object) {
    if (!at(object, 'spec', 'service'))
      return 'is local (it has no spec.service), so it takes no caBundle. Remove the annotation.';
    if (at(object, 'spec', 'insecureSkipTLSVerify'))
      return 'has insecureSkipTLSVerify, which rules out a caBundle. Remove that field.';
    return undefined;
  },
};

export const CRDS: TargetKind = {
  kind: 'CustomResourceDefinition',
  resource: { group: 'apiextensions.k8s.io', version: 'v1', plural: 'customresourcedefinitions' },
  namespaced: false,
  readByApiServer: true,
  paths: (object) =>
    at(object, 'spec', 'conversion', 'strategy') === 'Webhook'
      ? base64At('spec', 'conversion', 'webhook', 'clientConfig', 'caBundle')
      : [],
  watchMetadata: true,
  metadataResponse: true,
  disown: true,
};

export const CONFIG_MAP_TARGETS: TargetKind = {
  kind: 'ConfigMap',
  resource: CONFIG_MAPS,
  namespaced: true,
  paths: ({ metadata }) => [{ steps: ['data', targetKey(metadata.annotations)], encoding: 'pem' }],
  refusal: (object) => (object.immutable ? 'is immutable. Create it again without "immutable: true".' : undefined),
  watchMetadata: true,
};

export const BUILT_IN_KINDS = [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS, API_SERVICES, CRDS, CONFIG_MAP_TARGETS];
/** Those that make the API server call a server. */
export const CALLED_KINDS = BUILT_IN_KINDS.filter(({ readByApiServer }) => readByApiServer);

/** The key of a ConfigMap target that takes the bundle. */
export function targetKey(annotations: Record<string, string | undefined> = {}): string {
  return annotations[KEY]?.trim() ?? DEFAULT_KEY;
}

export function extraKind({ resource, paths }: ExtraTarget, served: ServedKind): TargetKind {
  return { ...served, resource, paths: () => paths, watchMetadata: true };
}
