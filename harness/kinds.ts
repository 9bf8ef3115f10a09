/** A Kubernetes object as plain JSON. Tests reach into any field, so it is not typed further. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type KubeObject = Record<string, any>;

const KINDS = {
  v1: ['ConfigMap', 'Endpoints', 'Event', 'Namespace', 'Pod', 'Secret', 'Service', 'ServiceAccount'],
  'admissionregistration.k8s.io/v1': [
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'apiregistration.k8s.io/v1': ['APIService'],
  'apps/v1': ['DaemonSet', 'Deployment', 'StatefulSet'],
  'authorization.k8s.io/v1': ['SubjectAccessReview'],
  'cert-manager.io/v1': ['Certificate', 'CertificateRequest', 'Issuer'],
  'coordination.k8s.io/v1': ['Lease'],
  'discovery.k8s.io/v1': ['EndpointSlice'],
  'rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
};

/**
 * The smallest object of a well-known kind: enough to get, patch or delete it, and a base to build on.
 * Without a name it stands for a collection, to list or watch.
 */
export function ref(kind: string, name?: string, namespace?: string): KubeObject {
  const apiVersion = Object.entries(KINDS).find(([, kinds]) => kinds.includes(kind))?.[0];
  if (!apiVersion) throw new Error(`Unknown kind ${kind}. Pass { apiVersion, kind, metadata } instead.`);
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** The URL path of an object's collection. The plural is guessed by the rules of English. */
export function collectionPath({ apiVersion, kind, metadata }: KubeObject): string {
  const singular = kind.toLowerCase();
  const plural = kind === 'Endpoints' ? singular : `${singular.replace(/s$/, 'se').replace(/([^aeiou])y$/, '$1ie')}s`;
  const namespace = metadata?.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespace}/${plural}`;
}

/** The URL path of an object. */
export function objectPath(object: KubeObject): string {
  if (!object.metadata?.name) throw new Error(`This ${object.kind} has no name.`);
  return `${collectionPath(object)}/${encodeURIComponent(object.metadata.name)}`;
}
