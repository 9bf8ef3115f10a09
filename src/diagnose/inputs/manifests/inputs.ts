import { CERTIFICATES } from '../../../api/certificate.ts';
import { RESOURCES } from '../../../api/issuer.ts';
import { at, listAt } from '../../../base/json.ts';
import { caSecretOf } from '../../../issuer/stores/secret-store.ts';
import { isNamespaceName, keyOf, type NamespacedName, type ObjectName } from '../../../kube/names.ts';
import {
  type KubeObject,
  NAMESPACES,
  NETWORK_POLICIES,
  PODS,
  type Resource,
  SECRETS,
  SERVICES,
} from '../../../kube/resource.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type Labels, toLabels } from '../../../kube/labels.ts';
import { containersOf } from '../../../workloads/pod.ts';
import { memoize } from '../../memoize.ts';
import type { Claimant, Inputs } from '../inputs.ts';
import {
  fromPodTemplate,
  type NetworkPolicy,
  type Pod,
  toCertificate,
  toIssuer,
  toNetworkPolicy,
  toSecret,
  toService,
} from '../objects.ts';
import { type ManifestIndex, MultiMap } from './manifest-index.ts';

const NOT_AMONG_THE_FILES = new Error('it is not among the files');

const resources = (group: string, ...plurals: string[]): Resource[] =>
  plurals.map((plural) => ({ group, version: 'v1', plural }));
const WORKLOADS = [PODS, ...resources('apps', 'deployments', 'statefulsets', 'daemonsets', 'replicasets')];
const JOBS = resources('batch', 'jobs', 'cronjobs');

function templateOf(object: KubeObject): unknown {
  return at(object, 'spec', 'template') ?? at(object, 'spec', 'jobTemplate', 'spec', 'template') ?? object;
}

/** Pod templates by `NAMESPACE/KEY=VALUE`, for each of their labels. */
function indexPods(index: ManifestIndex): MultiMap<Pod> {
  const pods = new MultiMap<Pod>();
  for (const { kind, object } of WORKLOADS.flatMap((resource) => index.all(resource))) {
    const { namespace = '', name, annotations } = object.metadata;
    // A chart's test Pod has the chart's labels, and runs only for a moment.
    if (kind === 'Pod' && annotations?.['helm.sh/hook']) continue;
    const pod = fromPodTemplate(templateOf(object), name, `${kind} ${name}`);
    for (const label of pod.labels) pods.add(`${namespace} ${label.join('=')}`, pod);
  }
  return pods;
}

function selectPods(pods: MultiMap<Pod>, namespace: string, selector: Labels): Pod[] {
  return [namespace, ''].flatMap((where) => {
    const lists = [...selector].map((label) => pods.get(`${where} ${label.join('=')}`));
    const fewest = lists.reduce((a, b) => (b.length < a.length ? b : a));
    return fewest.filter(({ labels }) => [...selector].every(([key, value]) => labels.get(key) === value));
  });
}

/** The Secrets that containers are told to write: by `cainjector issue --secret`, or by kube-webhook-certgen. */
function secretsWrittenByContainers(index: ManifestIndex): Set<string> {
  const written = new Set<string>();
  for (const { object } of [...WORKLOADS, ...JOBS].flatMap((resource) => index.all(resource))) {
    for (const container of containersOf(at(templateOf(object), 'spec'))) {
      const line = ['command', 'args'].flatMap((key) => listAt(container, key)).join(' ');
      for (const [, name = ''] of line.matchAll(/--secret(?:-name)?[= ](?:\S+\/)?([-.\w]+)/g))
        written.add(name).add(caSecretOf({ namespace: '', name }).name);
    }
  }
  return written;
}

export interface ManifestInputs extends Inputs {
  /** For resolving sources as the controller does. */
  listerWatcher: ListerWatcher;
}

/** With `complete`, what the files lack and do not ask an issuer for is missing. Otherwise it is not known. */
export function manifestInputs(index: ManifestIndex, complete: boolean): ManifestInputs {
  const absent = complete ? 'missing' : NOT_AMONG_THE_FILES;
  function byName<T extends object>(resource: Resource, transform: (object: KubeObject) => T) {
    const converted = new Map<KubeObject, T>();
    return (name: ObjectName): T | undefined => {
      const object = index.find(resource, name)?.object;
      if (object && !converted.has(object)) converted.set(object, transform(object));
      return object && converted.get(object);
    };
  }
  const service = byName(SERVICES, toService);
  const certificate = byName(CERTIFICATES, toCertificate);
  const secret = byName(SECRETS, toSecret);
  const namespaceLabels = byName(NAMESPACES, ({ metadata }) => toLabels(metadata.labels));
  const [issuer, clusterIssuer] = [byName(RESOURCES.Issuer, toIssuer), byName(RESOURCES.ClusterIssuer, toIssuer)];

  const claims = new MultiMap<Omit<Claimant, 'namespace'>>();
  for (const { metadata } of index.all(SERVICES).map(({ object }) => object)) {
    const { namespace = '', name } = metadata;
    const serving = { namespace, name: service(metadata)?.servingSecret ?? '' };
    if (serving.name)
      for (const each of [serving, caSecretOf(serving)]) claims.add(keyOf(each), { kind: 'Service', name });
  }
  for (const { metadata } of index.all(CERTIFICATES).map(({ object }) => object)) {
    const { namespace, name } = metadata;
    claims.add(keyOf({ namespace, name: certificate(metadata)?.secretName ?? '' }), { kind: 'Certificate', name });
  }
  const policies = new MultiMap<NetworkPolicy>();
  for (const { object } of index.all(NETWORK_POLICIES)) {
    const policy = toNetworkPolicy(object);
    if (policy) policies.add(object.metadata.namespace ?? '', policy);
  }
  const pods = indexPods(index);
  const written = complete ? secretsWrittenByContainers(index) : undefined;
  const absentSecret = (name: ObjectName): typeof absent =>
    claims.inNamespace(name).length > 0 || written?.has(name.name) ? NOT_AMONG_THE_FILES : absent;

  const listAndWatch: ListerWatcher['listAndWatch'] = ({ resource, namespace, name = '' }, handler) => {
    const key = { namespace, name };
    const object = index.find(resource, key)?.object;
    const kept = object && handler.transform(object);
    // The root CA's ConfigMap is published into every namespace.
    const lacking =
      resource.plural === SECRETS.plural
        ? absentSecret(key)
        : name === 'kube-root-ca.crt'
          ? NOT_AMONG_THE_FILES
          : absent;
    queueMicrotask(() => {
      if (!object && lacking instanceof Error) handler.failed(lacking);
      else handler.replaced(new Map(kept === undefined ? [] : [[keyOf(key), kept]]));
    });
  };

  return {
    is: 'manifests',
    complete,
    listerWatcher: { live: false, listAndWatch },
    service: (name) =>
      Promise.resolve([name.namespace, name.name].every(isNamespaceName) ? (service(name) ?? absent) : 'missing'),
    endpoints: () => Promise.resolve(NOT_AMONG_THE_FILES),
    pods: (namespace, selector) => Promise.resolve(selectPods(pods, namespace, selector)),
    networkPolicies: memoize(String, (namespace: string) =>
      Promise.resolve([...policies.get(namespace), ...policies.get('')]),
    ),
    namespaceLabels: (name) => Promise.resolve(namespaceLabels({ name }) ?? absent),
    secret: (name) => Promise.resolve(secret(name) ?? absentSecret(name)),
    certificate: (name) => Promise.resolve(certificate(name) ?? absent),
    issuer: (name) => Promise.resolve((name.kind === 'Issuer' ? issuer : clusterIssuer)(name) ?? absent),
    claimants: memoize(keyOf, (name: NamespacedName) =>
      Promise.resolve(claims.inNamespace(name).map((claimant) => ({ ...claimant, namespace: name.namespace }))),
    ),
  };
}
