// Whether the built-in issuer stands by for cert-manager, as far as a command can tell from one look.
import {
  GRACE,
  hasItsWebhook,
  LEASE_NAME,
  type Pause,
  pauseForLease,
  pauseForWebhook,
  renewTimeOf,
} from '../api/cert-manager.ts';
import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../injector/targets/kinds.ts';
import { type KubeObject, LEASES } from '../kube/resource.ts';
import { lookUp } from '../kube/watch/lister-watcher.ts';
import type { CheckContext } from './context.ts';

/** What the caller may not read shows nothing. Nor does `managedFields`, which whoever may edit an object can make up. */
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
