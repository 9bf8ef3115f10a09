import {
  GRACE,
  hasItsWebhook,
  LEASE_NAME,
  type Pause,
  pauseForLease,
  pauseForStatus,
  pauseForWebhook,
  renewTimeOf,
} from '../../../api/cert-manager.ts';
import { onAbort } from '../../../base/abort.ts';
import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import { MUTATING_WEBHOOKS, type TargetKind, VALIDATING_WEBHOOKS } from '../../../injector/targets/kinds.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { LEASES, nameOf } from '../../../kube/resource.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import type { Item } from './items.ts';

interface StandbyContext {
  listerWatcher: ListerWatcher;
  clock: Clock;
  log: Log;
  /** Those that RBAC lets us list. */
  kinds: readonly TargetKind[];
  certManagerLeaseNamespace: string;
  clusterResourceNamespace: string;
}

type Sign = Pause | 'pending' | undefined;

const LEASE = 'lease';
const STATUS = 'status';

export function isFault({ reason }: Pause): boolean {
  return reason === 'LeaseUnreadable' || reason === 'WebhooksUnreadable';
}

/** Watches for cert-manager, which wins: while it is installed, we write none of its objects. */
export class Standby {
  /** For the whole cluster. `pending` until all has been read, and undefined while we may write. */
  pause: Sign = 'pending';
  /** By where each comes from. The first one is reported. */
  readonly #signs = new Map<string, Sign>();
  readonly #namespaces = new Set<string>();
  readonly #timers = new Map<string, () => void>();

  constructor(
    private readonly context: StandbyContext,
    private readonly changed: () => void,
    private readonly signal: AbortSignal,
  ) {
    this.#watchLease();
    for (const kind of [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS])
      if (context.kinds.includes(kind)) this.#watchWebhooks(kind);
    onAbort(signal, () => this.#timers.forEach((cancel) => cancel()));
  }

  /** What the gauge shows: the cluster's pause, or else that of any namespace. */
  get shown(): Pause | undefined {
    const [namespace] = this.#namespaces;
    return this.pause === 'pending' ? undefined : (this.pause ?? (namespace ? pauseForStatus(namespace) : undefined));
  }

  holds(namespace: string): boolean {
    return this.pause !== undefined || this.#namespaces.has(namespace);
  }

  /**
   * Hears of each new version of a Certificate or an issuer. Whoever may edit one can make up its `managedFields`, so
   * the status must have changed too. cert-manager's own `edit` role lets tenants write that status under any field
   * manager, and may outlive it. So a write in a tenant's namespace counts for that namespace alone.
   */
  saw(before: Item | undefined, after: Item | undefined): void {
    if (!before || !after || before.uid !== after.uid) return;
    if (after.certManagerWrote <= before.certManagerWrote || after.statusDigest === before.statusDigest) return;
    const { namespace } = after;
    if (!namespace || namespace === this.context.clusterResourceNamespace) {
      this.#after(STATUS, GRACE, () => this.#set(STATUS, undefined));
      return this.#set(STATUS, pauseForStatus());
    }
    this.#after(`namespace ${namespace}`, GRACE, () => {
      this.#namespaces.delete(namespace);
      if (!this.pause) this.changed();
    });
    const isNews = !this.holds(namespace);
    this.#namespaces.add(namespace);
    if (!isNews) return;
    this.#log(pauseForStatus(namespace));
    this.changed();
  }

  #watchLease(): void {
    const { listerWatcher, clock, certManagerLeaseNamespace: namespace } = this.context;
    let [renewedAt, lastSeen] = [0, undefined as number | undefined];
    // cert-manager lets go of its Lease at each restart, so one that is free or deleted still counts until GRACE is over.
    const saw = (renewTime: number | undefined): void => {
      // A date in the future counts from when it was first seen.
      if (renewTime !== undefined && renewTime !== lastSeen) renewedAt = Math.min(renewTime, clock.now());
      lastSeen = renewTime;
      const left = renewedAt + GRACE - clock.now();
      if (left > 0) this.#after(LEASE, left, () => saw(renewTime));
      this.#set(LEASE, left > 0 ? pauseForLease(namespace) : undefined);
    };
    const failed = (error: Error): void => {
      const grant = `leases.coordination.k8s.io in the namespace ${namespace} (resourceNames: [${LEASE_NAME}])`;
      this.#failed(LEASE, 'LeaseUnreadable', `the Lease ${namespace}/${LEASE_NAME}`, grant, error);
    };
    this.#signs.set(LEASE, 'pending');
    listerWatcher.listAndWatch(
      { resource: LEASES, namespace, name: LEASE_NAME },
      {
        transform: renewTimeOf,
        replaced: (leases) => saw([...leases.values()][0]),
        changed: (_, renewTime) => saw(renewTime),
        failed,
      },
      this.signal,
    );
  }

  #watchWebhooks({ kind, resource }: TargetKind): void {
    let names = new Set<string>();
    const update = (): void => {
      const [name] = names;
      this.#set(kind, name === undefined ? undefined : pauseForWebhook(`${kind} ${name}`));
    };
    this.#signs.set(kind, 'pending');
    this.context.listerWatcher.listAndWatch(
      { resource },
      {
        transform: (object) => hasItsWebhook(object) || undefined,
        replaced(found) {
          names = new Set(found.keys());
          update();
        },
        changed(name, found) {
          if (found) names.add(name);
          else names.delete(name);
          update();
        },
        failed: (error) => this.#failed(kind, 'WebhooksUnreadable', nameOf(resource), 'them', error),
      },
      this.signal,
    );
  }

  /** After the first answer a fault of the cluster changes nothing. A lost permission does. */
  #failed(source: string, reason: Pause['reason'], what: string, grant: string, error: Error): void {
    if (this.#signs.get(source) !== 'pending' && !hasStatus(error, 403)) return;
    this.#timers.get(source)?.();
    const fix = hasStatus(error, 403) ? ` Grant get, list and watch on ${grant}.` : '';
    const message = `No Certificate is issued, since ${what} would show whether cert-manager is installed, and cannot be read: ${error.message}.${fix}`;
    this.#set(source, { reason, message });
  }

  #after(name: string, delay: number, callback: () => void): void {
    this.#timers.get(name)?.();
    const cancel = this.context.clock.after(delay, () => {
      this.#timers.delete(name);
      callback();
    });
    this.#timers.set(name, cancel);
  }

  #set(source: string, sign: Sign): void {
    const signs = [...this.#signs.set(source, sign).values()];
    if (signs.includes('pending')) return;
    const before = this.pause;
    const pause = (this.pause = signs.find((each) => typeof each === 'object'));
    if (before !== 'pending' && before?.reason === pause?.reason) return;
    if (pause) this.#log(pause);
    else if (before !== 'pending')
      this.context.log.info('cert-manager is not installed, so Certificates are issued from here.');
    this.changed();
  }

  #log(pause: Pause): void {
    this.context.log[isFault(pause) ? 'warn' : 'info'](pause.message, { reason: pause.reason });
  }
}
