// What a Pod's own object says of the objects that it takes, and of the workload that it belongs to. Pure.
import { at, listAt, stringAt } from '../base/json.ts';
import { groupBy } from '../base/lists.ts';
import { quote } from '../base/text.ts';
import { isObjectName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';

export interface SecretMount {
  secret: string;
  /** The kubelet never updates such a mount. */
  subPath: boolean;
}

export interface TakenObject {
  kind: 'Secret' | 'ConfigMap' | 'ClusterTrustBundle';
  name: string;
  /** It is taken by `subPath` or into the environment, so only a restart brings a change. */
  isFrozen: boolean;
}

export interface PodOwner {
  /** Such as `Deployment shop`, or `Pod shop` for one that has no controller. */
  workload: string;
  /** That workload for `kubectl rollout restart`, such as `deployment/shop`. It is safe in a shell. */
  restartable?: string;
}

const RESTARTABLE = ['Deployment', 'StatefulSet', 'DaemonSet'];

export function containersOf(spec: unknown): unknown[] {
  return ['containers', 'initContainers'].flatMap((key) => listAt(spec, key));
}

function named(kind: TakenObject['kind'], name: string | undefined): Omit<TakenObject, 'isFrozen'>[] {
  return name === undefined ? [] : [{ kind, name }];
}

function objectsMounted(spec: unknown): TakenObject[] {
  const objectsIn = (volume: unknown): Omit<TakenObject, 'isFrozen'>[] => [
    ...named('Secret', stringAt(volume, 'secret', 'secretName')),
    ...named('ConfigMap', stringAt(volume, 'configMap', 'name')),
    ...listAt(volume, 'projected', 'sources').flatMap((source) => [
      ...named('Secret', stringAt(source, 'secret', 'name')),
      ...named('ConfigMap', stringAt(source, 'configMap', 'name')),
      ...named('ClusterTrustBundle', stringAt(source, 'clusterTrustBundle', 'name')),
    ]),
  ];
  const volumes = new Map(listAt(spec, 'volumes').map((volume) => [at(volume, 'name'), objectsIn(volume)]));
  return containersOf(spec)
    .flatMap((container) => listAt(container, 'volumeMounts'))
    .flatMap((mount) => {
      const isFrozen = Boolean(at(mount, 'subPath') || at(mount, 'subPathExpr'));
      return (volumes.get(at(mount, 'name')) ?? []).map((object) => ({ ...object, isFrozen }));
    });
}

function objectsInEnvironment(spec: unknown): TakenObject[] {
  return containersOf(spec)
    .flatMap((container) => [
      ...listAt(container, 'env').flatMap((each) => [
        ...named('Secret', stringAt(each, 'valueFrom', 'secretKeyRef', 'name')),
        ...named('ConfigMap', stringAt(each, 'valueFrom', 'configMapKeyRef', 'name')),
      ]),
      ...listAt(container, 'envFrom').flatMap((each) => [
        ...named('Secret', stringAt(each, 'secretRef', 'name')),
        ...named('ConfigMap', stringAt(each, 'configMapRef', 'name')),
      ]),
    ])
    .map((object) => ({ ...object, isFrozen: true }));
}

/** Each object once. It is frozen if any use of it is. */
export function objectsTakenBy(spec: unknown): TakenObject[] {
  const uses = groupBy(({ kind, name }) => `${kind} ${name}`, [...objectsMounted(spec), ...objectsInEnvironment(spec)]);
  return uses.map((group) => group.find(({ isFrozen }) => isFrozen) ?? group[0]);
}

export function mountsOf(spec: unknown): SecretMount[] {
  return objectsMounted(spec).flatMap(({ kind, name, isFrozen }) =>
    kind === 'Secret' ? { secret: name, subPath: isFrozen } : [],
  );
}

/** The Secrets that its containers take into their environment, which is set once. */
export function secretsInEnvironment(spec: unknown): string[] {
  return objectsInEnvironment(spec).flatMap(({ kind, name }) => (kind === 'Secret' ? name : []));
}

/** Whether it has ended, or is being deleted. */
export function isEnding(pod: KubeObject): boolean {
  const phase = stringAt(pod, 'status', 'phase') ?? '';
  return Boolean(pod.metadata.deletionTimestamp) || ['Succeeded', 'Failed'].includes(phase);
}

export function ownerOfPod({ metadata: { name, labels, ownerReferences } }: KubeObject): PodOwner {
  const owner = ownerReferences?.find(({ controller }) => controller) ?? { kind: 'Pod', name };
  const hash = `-${labels?.['pod-template-hash']}`;
  const { kind, name: workload } =
    owner.kind === 'ReplicaSet' && owner.name.endsWith(hash)
      ? { kind: 'Deployment', name: owner.name.slice(0, -hash.length) }
      : owner;
  // The API server takes any text in an owner reference.
  const isLegal = /^[A-Za-z0-9]+$/.test(kind) && isObjectName(workload);
  return {
    workload: isLegal ? `${kind} ${workload}` : quote(`${kind} ${workload}`),
    restartable: isLegal && RESTARTABLE.includes(kind) ? `${kind.toLowerCase()}/${workload}` : undefined,
  };
}
