// Whether the built-in issuer stands by for cert-manager, as far as a command can tell from one look.
import {
  GRACE,
  hasItsWebhook,
  LEASE_NAME,
  type Pause,
  pauseForLease,
  pauseForStatus,
  pauseForWebhook,
  renewTimeOf,
  statusWrittenAt,
} from '../api/cert-manager.ts';
import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../injector/targets/kinds.ts';
import { type KubeObject, LEASES } from '../kube/resource.ts';
import { type CheckContext, lookUp } from './context.ts';

/** For the whole cluster. What the caller may not read shows nothing. */
export async function readPause(
  context: Pick<CheckContext, 'listerWatcher' | 'signal' | 'clock'>,
  leaseNamespace: string,
): Promise<Pause | undefined> {
  const fromLease = (lease: KubeObject): Pause | undefined =>
    context.clock.now() < renewTimeOf(lease) + GRACE ? pauseForLease(leaseNamespace) : undefined;
  const found = await Promise.all([
    lookUp(context, { resource: LEASES, namespace: leaseNamespace, name: LEASE_NAME }, fromLease),
    ...[VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS].map(({ kind, resource }) =>
      lookUp(context, { resource }, (object) =>
        hasItsWebhook(object) ? pauseForWebhook(`${kind} ${object.metadata.name}`) : undefined,
      ),
    ),
  ]);
  return found.flatMap((pauses) => (pauses instanceof Error ? [] : pauses))[0];
}

/** For the namespace of a Certificate whose status cert-manager has just written. */
export function pauseShownBy(certificate: KubeObject, now: number): Pause | undefined {
  return now < statusWrittenAt(certificate) + GRACE ? pauseForStatus(certificate.metadata.namespace) : undefined;
}
