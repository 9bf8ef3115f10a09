// Who mounts a Secret. `consumersIn` is a transform for a list or a watch of Pods.
import { MINUTE } from '../base/clock.ts';
import { stringAt } from '../base/json.ts';
import type { NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { isEnding, mountsOf, ownerOfPod, type PodOwner, secretsInEnvironment } from './pod.ts';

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
}

/** One for each Secret that the Pod takes. A Pod that has ended, or is being deleted, has none. */
export function consumersIn(object: KubeObject): Consumer[] {
  if (isEnding(object)) return [];
  const { namespace = '', name, creationTimestamp = '' } = object.metadata;
  const mounts = mountsOf(object.spec);
  const frozen = new Set([
    ...mounts.flatMap(({ secret, subPath }) => (subPath ? [secret] : [])),
    ...secretsInEnvironment(object.spec),
  ]);
  const startedAt = Date.parse(stringAt(object, 'status', 'startTime') ?? creationTimestamp) || 0;
  return [...new Set([...mounts.map(({ secret }) => secret), ...frozen])].map((secret) => ({
    ...ownerOfPod(object),
    pod: { namespace, name },
    secret: { namespace, name: secret },
    startedAt,
    needsRestart: frozen.has(secret),
  }));
}
