import { onAbort } from '../../base/abort.ts';
import { type Clock, MINUTE } from '../../base/clock.ts';
import { stringAt } from '../../base/json.ts';
import type { Log } from '../../base/log.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { KubeObject, Resource } from '../../kube/resource.ts';
import type { ListerWatcher } from '../../kube/watch/lister-watcher.ts';

const LEASES: Resource = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases' };
const NAME = 'cert-manager-controller';
/** cert-manager lets go of its Lease at each restart, so a free Lease does not mean that it is gone. */
const GRACE = 5 * MINUTE;

export interface Pause {
  reason: 'CertManagerRunning' | 'LeaseUnreadable';
  message: string;
}

/** When it was last renewed; 0 if it never was. */
function renewTimeOf(lease: KubeObject): number {
  return Date.parse(stringAt(lease, 'spec', 'renewTime') ?? stringAt(lease, 'spec', 'acquireTime') ?? '') || 0;
}

/** Follows the Lease of cert-manager's controller, which wins: while it runs, we write none of its objects. */
export class CertManagerLease {
  /** `pending` until the Lease has been read. Undefined while we may write. */
  pause: Pause | 'pending' | undefined = 'pending';
  #renewedAt = 0;
  #lastSeen?: number;
  #cancelTimer?: () => void;

  constructor(
    private readonly namespace: string,
    private readonly context: { listerWatcher: ListerWatcher; clock: Clock; log: Log },
    private readonly changed: () => void,
    signal: AbortSignal,
  ) {
    context.listerWatcher.listAndWatch(
      { resource: LEASES, namespace, name: NAME },
      {
        transform: renewTimeOf,
        replaced: (leases) => this.#saw([...leases.values()][0]),
        changed: (_, renewTime) => this.#saw(renewTime),
        failed: (error) => this.#failed(error),
      },
      signal,
    );
    onAbort(signal, () => this.#cancelTimer?.());
  }

  /** A Lease that is deleted still counts until its five minutes are over. */
  #saw(renewTime: number | undefined): void {
    const { clock } = this.context;
    // A date in the future counts from when it was first seen.
    if (renewTime !== undefined && renewTime !== this.#lastSeen) this.#renewedAt = Math.min(renewTime, clock.now());
    this.#lastSeen = renewTime;
    this.#cancelTimer?.();
    const left = this.#renewedAt + GRACE - clock.now();
    if (left <= 0) return this.#set(undefined);
    this.#cancelTimer = clock.after(left, () => this.#saw(renewTime));
    this.#set({
      reason: 'CertManagerRunning',
      message:
        `cert-manager's controller renews the Lease ${this.namespace}/${NAME}, so Certificates are left to it until ` +
        'five minutes after it stops. Injection goes on.',
    });
  }

  #failed(error: Error): void {
    if (this.pause !== 'pending' && !hasStatus(error, 403)) return;
    this.#cancelTimer?.();
    const fix = hasStatus(error, 403)
      ? ` Grant get, list and watch on leases.coordination.k8s.io in the namespace ${this.namespace} (resourceNames: [${NAME}]).`
      : '';
    this.#set({
      reason: 'LeaseUnreadable',
      message: `No Certificate is issued, since the Lease ${this.namespace}/${NAME}, which shows whether cert-manager runs, cannot be read: ${error.message}.${fix}`,
    });
  }

  #set(pause: Pause | undefined): void {
    const { log } = this.context;
    const before = this.pause;
    if (before !== 'pending' && before?.reason === pause?.reason) return;
    this.pause = pause;
    if (pause) log[pause.reason === 'LeaseUnreadable' ? 'warn' : 'info'](pause.message, { reason: pause.reason });
    else if (before !== 'pending')
      log.info("cert-manager's controller does not run, so Certificates are issued from here.");
    this.changed();
  }
}
