// The signs that cert-manager is installed, and so has the Certificates. Pure: the controller watches for them, and the
// commands read them once.
import { MINUTE } from '../base/clock.ts';
import { listAt, stringAt } from '../base/json.ts';
import type { KubeObject } from '../kube/resource.ts';

export const LEASE_NAME = 'cert-manager-controller';
/** How long a renewal of its Lease, or a write of its controller, counts. That covers its restarts. */
export const GRACE = 5 * MINUTE;

const WEBHOOK_NAME = 'webhook.cert-manager.io';
const STATUS_MANAGER = /^cert-manager-(certificates-[a-z-]+|issuers|clusterissuers)$/;

/** Why we write no Certificate, issuer or Secret of theirs. */
export interface Pause {
  reason: 'CertManagerRunning' | 'CertManagerInstalled' | 'LeaseUnreadable' | 'WebhooksUnreadable';
  message: string;
}

export function isOurWebhook({ metadata }: KubeObject): boolean {
  return metadata.labels?.['cainjector/admission'] === 'true';
}

/** When a Lease was last renewed; 0 if it never was. */
export function renewTimeOf(lease: KubeObject): number {
  return Date.parse(stringAt(lease, 'spec', 'renewTime') ?? stringAt(lease, 'spec', 'acquireTime') ?? '') || 0;
}

/** Ours has the same name, since `cmctl check api` goes by that, and a label. */
export function hasItsWebhook(configuration: KubeObject): boolean {
  if (isOurWebhook(configuration)) return false;
  return listAt(configuration, 'webhooks').some((webhook) => stringAt(webhook, 'name') === WEBHOOK_NAME);
}

/** When one of its controllers last wrote the object's status, by `managedFields`; 0 if none has. */
export function statusWrittenAt({ metadata: { managedFields = [] } }: KubeObject): number {
  const its = managedFields.filter(
    ({ manager = '', subresource }) => subresource === 'status' && STATUS_MANAGER.test(manager),
  );
  return its.reduce((last, { time = '' }) => Math.max(last, Date.parse(time) || 0), 0);
}

export function pauseForLease(namespace: string): Pause {
  const message =
    `cert-manager's controller renews the Lease ${namespace}/${LEASE_NAME}, so Certificates are left to it until ` +
    'five minutes after it stops. Injection goes on.';
  return { reason: 'CertManagerRunning', message };
}

/** `configuration` is `Kind NAME`. */
export function pauseForWebhook(configuration: string): Pause {
  const message =
    `cert-manager is installed (${configuration} has the webhook ${WEBHOOK_NAME}), so Certificates are left to it, ` +
    'even while its controller is down. If it was uninstalled, delete that configuration. Injection goes on.';
  return { reason: 'CertManagerInstalled', message };
}

/** Without a namespace it holds for the whole cluster. */
export function pauseForStatus(namespace?: string): Pause {
  const [where, which] = namespace
    ? [` in the namespace ${namespace}`, 'the Certificates there']
    : ['', 'Certificates'];
  const message =
    `cert-manager's controller has written a status${where}, so ${which} are left to it until five minutes after ` +
    'its last write. Injection goes on.';
  return { reason: 'CertManagerRunning', message };
}
