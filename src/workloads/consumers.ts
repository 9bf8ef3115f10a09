// Who mounts a Secret. `consumersIn` is a transform for a list or a watch of Pods.
import { MINUTE } from '../base/clock.ts';
import { stringAt } from '../base/json.ts';
import type { NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { isEnding, objectsTakenBy, ownerOfPod, type PodOwner } from './pod.ts';

/** How long a kubelet may take to bring a changed Secret to a volume: its sync period with jitter, and its cache. */
export const KUBELET_DELAY = 2 * MINUTE;

/** One Pod's use of one Secret. */
export interface Consumer extends PodOwner {
  pod: NamespacedName;
  secret: NamespacedName;
  /** It has had nothing that the Secret held only before this. In whole seconds. */
  startedAt: number;
  /** It takes the Secret by `subPath` or into its environment, so only a restart brings it a change. */
  needsRestart: boolean;
  /** The copy of a Bundle, as `Kind NAME`, through which it gets the Secret's `ca.crt`. Absent if it takes the Secret itself. */
  through?: string;
}

/** What all the uses of one Pod have in common. */
export function useOf(object: KubeObject): Omit<Consumer, 'secret' | 'needsRestart'> {
  const { namespace = '', name, creationTimestamp = '' } = object.metadata;
  const startedAt = Date.parse(stringAt(object, 'status', 'startTime') ?? creationTimestamp) || 0;
  return { ...ownerOfPod(object), pod: { namespace, name }, startedAt };
}

/** One for each Secret that the Pod takes. A Pod that has ended, or is being deleted, has none. */
export function consumersIn(object: KubeObject): Consumer[] {
  if (isEnding(object)) return [];
  const use = useOf(object);
  return objectsTakenBy(object.spec).flatMap(({ kind, name, isFrozen }) =>
    kind === 'Secret' ? { ...use, secret: { namespace: use.pod.namespace, name }, needsRestart: isFrozen } : [],
  );
}
