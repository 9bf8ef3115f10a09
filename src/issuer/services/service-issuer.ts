// `--enable-issuer`: a certificate for each annotated Service.
import { onAbort, sharedController } from '../../base/abort.ts';
import { type Clock, MINUTE } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { messageOf, quote } from '../../base/text.ts';
import { Workqueue, type Outcome } from '../../runtime/workqueue.ts';
import { hasStatus, retryAfterOf } from '../../kube/errors.ts';
import type { EventRecorder } from '../../kube/events.ts';
import type { Leadership } from '../../kube/leadership.ts';
import { keyOf } from '../../kube/names.ts';
import { type KubeObject, SERVICES } from '../../kube/resource.ts';
import { excludedBy, type Scope } from '../../injector/sources/scope.ts';
import { clockWarning, Rotator } from '../rotator.ts';
import { CA_DURATION, LEAF_DURATION } from '../rotation/lifetime.ts';
import type { Step } from '../rotation/schedule.ts';
import { caSecretOf, type Cluster, isServingSecretName, secretStores } from '../stores/secret-store.ts';
import { SERVING_SECRET, serviceHosts, type ServiceStatus, type Trouble } from './service.ts';
import { PermanentError } from '../stores/store.ts';

export interface IssuerContext extends Cluster {
  clock: Clock;
  log: Log;
  events: Pick<EventRecorder, 'record'>;
  leadership: Leadership;
  scope: Scope;
  progressed(): void;
  /** Makes it a dry run, and hears what would be done. */
  preview?: (status: ServiceStatus, step?: Step) => void;
}

interface Service {
  namespace: string;
  name: string;
  uid?: string;
  /** The annotation's value, which may be no name at all. */
  secret: string;
}

interface Entry {
  service: Service;
  /** Ends the watches on its Secrets. */
  stop: AbortController;
  keeper?: Rotator;
  status?: ServiceStatus;
}

const WORKERS = 4;

/** Follows the annotated Services until the signal aborts. A standby reads no Secret. */
export class ServiceIssuer {
  readonly #entries = new Map<string, Entry>();
  readonly #queue: Workqueue;
  #listing: 'pending' | 'listed' | Error = 'pending';

  constructor(
    private readonly context: IssuerContext,
    private readonly signal: AbortSignal,
  ) {
    const { clock, listerWatcher, leadership, scope } = context;
    this.#queue = new Workqueue({ workers: WORKERS, work: (key) => this.#reconcile(key) }, clock, signal);
    listerWatcher.listAndWatch(
      { resource: SERVICES, namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces, metadataOnly: true },
      {
        transform: (object) => this.#transform(object),
        replaced: (services) => {
          for (const key of new Set([...this.#entries.keys(), ...services.keys()])) this.#set(key, services.get(key));
          this.#listed('listed');
        },
        changed: (key, service) => this.#set(key, service),
        failed: (error) => this.#listed(error),
      },
      signal,
    );
    leadership.onElected(() => this.#entries.forEach((_, key) => this.#queue.add(key)));
    onAbort(signal, () => this.#entries.forEach(({ stop }) => stop.abort()));
  }

  /** Whether the list has been answered, one way or the other, and every Service has a verdict. */
  get settled(): boolean {
    return this.#listing !== 'pending' && [...this.#entries.values()].every(({ status }) => status);
  }

  /** Why the Services are not known, if they are not. */
  unlisted(): string[] {
    const listing = this.#listing;
    if (listing === 'listed') return [];
    if (listing === 'pending') return ['services have not been listed yet'];
    const fix = hasStatus(listing, 403) ? ' Grant get, list and watch on them, or drop --enable-issuer.' : '';
    return [`services cannot be listed: ${listing.message}.${fix}`];
  }

  /** A Service with no verdict yet is `Pending`. */
  statuses(): ServiceStatus[] {
    const trouble: Trouble = { reason: 'Pending', message: 'Its Secrets have not been read yet.' };
    return [...this.#entries.values()].map(({ service, status }) => status ?? { ...service, trouble });
  }

  #listed(listing: 'listed' | Error): void {
    this.#listing = listing;
    this.context.progressed();
  }

  #transform({ metadata }: KubeObject): Service | undefined {
    const { namespace = '', name, uid, annotations, deletionTimestamp } = metadata;
    const secret = annotations?.[SERVING_SECRET]?.trim();
    // A Service whose Secret is out of scope belongs to another copy of the controller.
    if (secret === undefined || deletionTimestamp || excludedBy(this.context.scope, { namespace, name: secret }))
      return undefined;
    return { namespace, name, uid, secret };
  }

  #set(key: string, service: Service | undefined): void {
    const entry = this.#entries.get(key);
    if (entry?.service.secret === service?.secret && entry?.service.uid === service?.uid) return;
    entry?.stop.abort();
    if (service) this.#entries.set(key, { service, stop: sharedController() });
    else this.#entries.delete(key);
    this.#queue.add(key);
    this.context.progressed();
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { clock, leadership, preview } = this.context;
    const entry = this.#entries.get(key);
    const term = preview ? this.signal : leadership.term();
    if (!entry || !term) return { is: 'done' };
    const mistake = this.#mistakeIn(entry.service);
    if (mistake) {
      this.#report(entry, { trouble: mistake });
      return { is: 'wait' };
    }

    // Not AbortSignal.any: in Node 20 a long-lived signal remembers each signal that was ever made from it.
    const attempt = new AbortController();
    const listeners = [term, entry.stop.signal].map((signal) => onAbort(signal, () => attempt.abort()));
    const keeper = (entry.keeper ??= this.#keep(entry));
    try {
      const step = await (preview ? keeper.look(attempt.signal) : keeper.ensure(attempt.signal));
      if (step.is !== 'rest') {
        this.#report(entry, {}, step);
        return { is: 'wait' };
      }
      const message = clockWarning(step.leaf, clock.now());
      const trouble: Trouble | undefined = message ? { reason: 'ClockSkew', message } : undefined;
      this.#report(entry, { trouble, expiry: step.leaf.notAfter, renewal: step.renewal });
      return { is: 'again', after: Math.min(step.until - clock.now(), trouble ? MINUTE : Infinity) };
    } catch (error) {
      if (attempt.signal.aborted) return { is: 'done' };
      if (error instanceof PermanentError) {
        this.#report(entry, { trouble: error });
        return { is: 'wait' };
      }
      // A renewal that keeps failing is just when the dates matter.
      this.#report(entry, { ...keeper.dates(), trouble: { reason: 'WriteFailed', message: messageOf(error) } });
      return { is: 'retry', notBefore: retryAfterOf(error) };
    } finally {
      for (const stopListening of listeners) stopListening();
    }
  }

  #mistakeIn({ namespace, secret }: Service): Trouble | undefined {
    if (!isServingSecretName(secret)) {
      const message =
        `${SERVING_SECRET} is ${quote(secret)}. It must be the name of a Secret in the Service's own namespace: ` +
        'at most 250 lower-case letters, digits, "-" and ".".';
      return { reason: 'InvalidAnnotation', message };
    }
    const ca = caSecretOf({ namespace, name: secret });
    const flag = excludedBy(this.context.scope, ca);
    const message = `Secret ${keyOf(ca)}, which holds the CA, is outside this controller's ${flag}. Add it there.`;
    return flag ? { reason: 'SourceNotAllowed', message } : undefined;
  }

  #keep({ service, stop }: Entry): Rotator {
    const policy = { hosts: serviceHosts(service), duration: LEAF_DURATION, caDuration: CA_DURATION };
    const keeper = new Rotator({
      ...secretStores(this.context, { namespace: service.namespace, name: service.secret }),
      owner: `Service/${service.name}`,
      policy: () => policy,
      clock: this.context.clock,
      tell: (news) => this.#tell(service, 'Normal', news),
    });
    keeper.follow(() => this.#queue.add(keyOf(service)), stop.signal);
    return keeper;
  }

  /** Each problem is told once. */
  #report(entry: Entry, verdict: Omit<ServiceStatus, keyof Service>, step?: Step): void {
    const { log, preview } = this.context;
    const { service, status: before } = entry;
    const { trouble } = verdict;
    entry.status = { ...service, ...verdict };
    this.context.progressed();
    if (preview) return preview(entry.status, step);
    if (trouble?.message === before?.trouble?.message) return;
    if (trouble) this.#tell(service, 'Warning', trouble);
    else
      log.info('The certificate is ready again.', {
        kind: 'Service',
        namespace: service.namespace,
        name: service.name,
      });
  }

  #tell(service: Service, type: 'Normal' | 'Warning', { reason, message }: { reason: string; message: string }): void {
    const { log, events } = this.context;
    const { namespace, name, uid } = service;
    const fields = { reason, kind: 'Service', namespace, name };
    if (type === 'Warning') log.warn(message, fields);
    else log.detail(1, message, fields);
    events.record({
      involvedObject: { apiVersion: 'v1', kind: 'Service', namespace, name, uid },
      type,
      reason,
      message,
    });
  }
}
