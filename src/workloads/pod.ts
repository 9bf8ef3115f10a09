// What a Pod's own object says of the Secrets that it takes, and of the workload that it belongs to. Pure.
import { at, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import { isObjectName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';

export interface SecretMount {
  secret: string;
  /** The kubelet never updates such a mount. */
  subPath: boolean;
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

export function mountsOf(spec: unknown): SecretMount[] {
  const secretsIn = (volume: unknown): string[] =>
    [
      stringAt(volume, 'secret', 'secretName'),
      ...listAt(volume, 'projected', 'sources').map((source) => stringAt(source, 'secret', 'name')),
    ].filter((name) => name !== undefined);
  const volumes = new Map(listAt(spec, 'volumes').map((volume) => [at(volume, 'name'), secretsIn(volume)]));
  return containersOf(spec)
    .flatMap((container) => listAt(container, 'volumeMounts'))
    .flatMap((mount) => {
      const subPath = Boolean(at(mount, 'subPath') || at(mount, 'subPathExpr'));
      return (volumes.get(at(mount, 'name')) ?? []).map((secret) => ({ secret, subPath }));
    });
}

/** The Secrets that its containers take into their environment, which is set once. */
export function secretsInEnvironment(spec: unknown): string[] {
  return containersOf(spec)
    .flatMap((container) => [
      ...listAt(container, 'env').map((each) => stringAt(each, 'valueFrom', 'secretKeyRef', 'name')),
      ...listAt(container, 'envFrom').map((each) => stringAt(each, 'secretRef', 'name')),
    ])
    .filter((name) => name !== undefined);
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
