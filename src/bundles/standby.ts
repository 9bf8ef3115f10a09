// trust-manager wins while it is installed, which its webhook shows. Only a cluster's admin can make one.
import { isTrustManagers } from '../api/bundle.ts';
import { VALIDATING_WEBHOOKS } from '../injector/targets/kinds.ts';
import { nameOf } from '../kube/resource.ts';
import { collectionOf } from '../runtime/collection.ts';
import type { Get } from '../runtime/watches.ts';

/** Why we write no Bundle and no copy. */
export interface BundlePause {
  reason: 'TrustManagerInstalled' | 'WebhooksUnreadable';
  message: string;
}

const { kind, resource } = VALIDATING_WEBHOOKS;
const ITS_WEBHOOKS = collectionOf(
  "trust-manager's webhooks",
  { resource },
  (each) => isTrustManagers(each) || undefined,
);

export function readBundlePause(get: Get): BundlePause | 'pending' | undefined {
  const found = get(ITS_WEBHOOKS);
  if (found.is === 'pending') return 'pending';
  if (found.is !== 'found') {
    const cause = found.is === 'failed' ? `${found.cause}.` : 'RBAC denies it. Grant list and watch on them.';
    const message = `No Bundle is written, since ${nameOf(resource)} would show whether trust-manager is installed, and cannot be read: ${cause}`;
    return { reason: 'WebhooksUnreadable', message };
  }
  const [name] = found.value.keys();
  if (name === undefined) return undefined;
  const message =
    `trust-manager is installed (${kind} ${name} has its webhook), so Bundles are left to it, even while it is down. ` +
    'If it was uninstalled, delete that configuration.';
  return { reason: 'TrustManagerInstalled', message };
}
