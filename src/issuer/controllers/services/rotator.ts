import { clockWarning, Rotator, type RotatorSettings } from '../../dedicated-ca/rotator.ts';
import { CA_DURATION, LEAF_DURATION } from '../../dedicated-ca/lifetime.ts';
import type { Idle } from '../../dedicated-ca/schedule.ts';
import { type ClusterAccess, secretStores } from '../../stores/secret-store.ts';
import { ownerFor, type AnnotatedService, serviceHosts, type ServiceStatus } from './service.ts';

/** About 200 CAs. A tenant can write these Secrets, and each read parses them. */
const MAX_FILE_BYTES = 128 * 1024;

/** The rotator of a Service's two Secrets. */
export function rotatorFor(
  service: AnnotatedService,
  cluster: ClusterAccess,
  { defaultOverlap, ...settings }: Pick<RotatorSettings, 'clock' | 'targets' | 'report'> & { defaultOverlap?: number },
): Rotator {
  const policy = {
    hosts: serviceHosts(service),
    duration: LEAF_DURATION,
    caDuration: CA_DURATION,
    annotatedOverlap: service.overlap,
    defaultOverlap,
  };
  return new Rotator({
    ...secretStores(cluster, { namespace: service.namespace, name: service.secret }),
    ...settings,
    owner: ownerFor(service.name),
    policy: () => ({ ...policy, exactTime: cluster.client.serverTime() !== undefined }),
    maxFileBytes: MAX_FILE_BYTES,
  });
}

export function statusWhenIdle(
  service: AnnotatedService,
  { leaf, renewal, pending }: Idle,
  now: number,
): ServiceStatus {
  const message = clockWarning(leaf, now);
  const problem = message ? ({ reason: 'ClockSkew', message } as const) : (pending?.problem ?? service.overlapProblem);
  return { problem, expiry: leaf.notAfter, renewal, imminent: pending?.imminent, wait: pending?.wait };
}
