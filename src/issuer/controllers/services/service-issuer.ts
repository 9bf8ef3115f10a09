// `--enable-issuer`: a certificate for each annotated Service.
import { sharedController } from '../../../base/abort.ts';
import { type Clock, MINUTE } from '../../../base/clock.ts';
import { count, messageOf, printable } from '../../../base/text.ts';
import type { Scope } from '../../../injector/sources/scope.ts';
import type { IssuedSecret, TargetIndex } from '../../../injector/target-index.ts';
import { retryAfterOf } from '../../../kube/errors.ts';
import type { ObjectReference } from '../../../kube/events.ts';
import { keyOf } from '../../../kube/names.ts';
import { SERVICES } from '../../../kube/resource.ts';
import { Controller, whyUnlisted } from '../../../runtime/controller.ts';
import type { Component, Manager } from '../../../runtime/manager.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { type IssuerEvent, INTENTIONS } from '../../dedicated-ca/change.ts';
import type { TrustView } from '../../lifecycle/gate.ts';
import type { Rotator } from '../../dedicated-ca/rotator.ts';
import type { ClusterAccess } from '../../stores/secret-store.ts';
import { PermanentError } from '../../stores/store.ts';
import { trustViews } from '../trust-view.ts';
import { rotatorFor, statusWhenIdle } from './rotator.ts';
import { OVER_LIMIT, overLimit, type AnnotatedService, servicesIn, type ServiceStatus, toService } from './service.ts';

export interface IssuerContext extends ClusterAccess {
  /** For dates. */
  clock: Clock;
  scope: Scope;
  index: TargetIndex;
  /** For a dry run. */
  print(text: string): void;
}

interface ServiceEntry {
  service: AnnotatedService;
  /** From the first reconcile on: its rotator, and what ends the watches on its Secrets. */
  running?: { rotator: Rotator; stop: AbortController };
  status?: ServiceStatus;
  /** The last reconcile went by what the targets hold. */
  gated?: boolean;
  /** What a dry run last printed for it. */
  printed?: string;
}

/** A namespace's annotated Services. `refused` is computed when it is first needed after a change. */
interface Namespace {
  services: Set<AnnotatedService>;
  refused?: Set<AnnotatedService>;
}

const WORKERS = 4;
const UNREAD: ServiceStatus = { problem: { reason: 'Pending', message: 'Its Secrets have not been read yet.' } };

function referenceTo({ namespace, name, uid }: AnnotatedService): ObjectReference {
  return { apiVersion: 'v1', kind: 'Service', namespace, name, uid };
}

function problemLines(service: AnnotatedService, { problem }: ServiceStatus): string[] {
  return problem ? [`Service ${keyOf(service)}: ${problem.reason}: ${problem.message}`] : [];
}

/** A standby watches the Services, and reads no Secret. */
export class ServiceIssuer implements Component {
  readonly #controller: Controller<AnnotatedService, ServiceEntry>;
  readonly #reporter: Reporter;
  readonly #viewOf: (secret: IssuedSecret) => TrustView;
  readonly #namespaces = new Map<string, Namespace>();

  constructor(
    private readonly manager: Manager,
    private readonly context: IssuerContext,
  ) {
    const { listerWatcher, scope, index, clock } = context;
    this.#reporter = new Reporter(manager);
    this.#viewOf = trustViews(index, clock);
    this.#controller = new Controller(manager, {
      workers: WORKERS,
      leaderOnly: !manager.dryRun,
      added: (service) => this.#added(service),
      updated: ({ service }, next) => (JSON.stringify(service) === JSON.stringify(next) ? 'unchanged' : 'replaced'),
      removed: (entry) => this.#removed(entry),
      reconcile: (entry, { signal }) => this.#reconcile(entry, signal),
    });
    listerWatcher.listAndWatch(
      servicesIn(scope),
      { ...this.#controller.handler, transform: (object) => toService(object, scope) },
      manager.signal,
    );
  }

  notReady(): string[] {
    return whyUnlisted(
      SERVICES,
      this.#controller.listState,
      'Grant get, list and watch on them, or drop --enable-issuer.',
    );
  }

  settled(): boolean {
    return this.#controller.listState !== 'pending' && this.#entries().every(({ status }) => status);
  }

  failures(): string[] {
    const switching = this.#entries().filter(({ status }) => status?.imminent && !this.manager.dryRun);
    return [
      ...this.notReady(),
      ...this.statuses().flatMap(([service, status]) => problemLines(service, status)),
      ...switching.map(({ service }) => `Service ${keyOf(service)}: Pending: Its new CA does not sign yet.`),
    ];
  }

  summary(): string {
    return count(this.#controller.states.size, 'certificate');
  }

  statuses(): [AnnotatedService, ServiceStatus][] {
    return this.#entries().map(({ service, status = UNREAD }) => [service, status]);
  }

  #entries(): ServiceEntry[] {
    return [...this.#controller.states.values()];
  }

  #added(service: AnnotatedService): ServiceEntry {
    const services = this.#namespaces.get(service.namespace)?.services ?? new Set();
    this.#namespaces.set(service.namespace, { services: services.add(service) });
    return { service };
  }

  #removed({ service, running, status }: ServiceEntry): void {
    running?.stop.abort();
    this.#reporter.problems(referenceTo(service), []);
    const services = this.#namespaces.get(service.namespace)?.services ?? new Set<AnnotatedService>();
    const madeRoom = status?.problem !== OVER_LIMIT && this.manager.leadership.term();
    const [admitted] = madeRoom ? overLimit([...services]) : [];
    if (admitted) this.#controller.enqueue(keyOf(admitted));
    services.delete(service);
    if (services.size > 0) this.#namespaces.set(service.namespace, { services });
    else this.#namespaces.delete(service.namespace);
  }

  #isOverLimit(service: AnnotatedService): boolean {
    const namespace = this.#namespaces.get(service.namespace);
    if (!namespace) return false;
    if (namespace.refused) return namespace.refused.has(service);
    namespace.refused = new Set(overLimit([...namespace.services]));
    // An older Service that was annotated later takes the place of one that is running.
    for (const key of [...namespace.refused].map(keyOf))
      if (this.#controller.states.get(key)?.running) this.#controller.enqueue(key);
    return namespace.refused.has(service);
  }

  async #reconcile(entry: ServiceEntry, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.context;
    const { service } = entry;
    entry.gated = false;
    const problem = service.problem ?? (this.#isOverLimit(service) ? OVER_LIMIT : undefined);
    if (problem) {
      entry.running?.stop.abort();
      entry.running = undefined;
      this.#setStatus(entry, { problem });
      return { is: 'wait' };
    }

    const { rotator } = (entry.running ??= this.#start(entry));
    try {
      const step = this.manager.dryRun ? (await rotator.preview(signal)).step : await rotator.ensure(signal);
      if (step.is !== 'idle') {
        const secret = `${service.namespace}/${service.secret}`;
        this.#setStatus(entry, {}, `Service ${keyOf(service)}: would ${INTENTIONS[step.is]} in Secret ${secret}`);
        return { is: 'wait' };
      }
      const status = statusWhenIdle(step, clock.now());
      this.#setStatus(entry, status);
      const recheckAfter = Math.min(
        step.until - clock.now(),
        status.problem?.reason === 'ClockSkew' ? MINUTE : Infinity,
      );
      return { is: 'done', recheckAfter };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof PermanentError) {
        this.#setStatus(entry, { problem: { reason: error.reason, message: error.message } });
        return { is: 'wait' };
      }
      // The expiry alert matters most while a renewal keeps failing.
      this.#setStatus(entry, { ...rotator.dates, problem: { reason: 'WriteFailed', message: messageOf(error) } });
      return { is: 'retry', notBefore: retryAfterOf(error) };
    }
  }

  #start(entry: ServiceEntry): NonNullable<ServiceEntry['running']> {
    const { clock, index } = this.context;
    const { service } = entry;
    const stop = sharedController();
    const enqueue = (): void => this.#controller.enqueue(keyOf(service));
    const rotator = rotatorFor(service, this.context, {
      clock,
      targets: () => {
        entry.gated = true;
        return this.#viewOf(service);
      },
      report: (event) => this.#report(service, event),
    });
    rotator.watch(enqueue, stop.signal);
    index.watch(service, () => entry.gated && enqueue(), stop.signal);
    return { rotator, stop };
  }

  #report(service: AnnotatedService, { type, reason, message }: IssuerEvent): void {
    const blindSpot = reason === 'CARotationStarted' && this.#viewOf(service).blindSpot;
    const caveat = blindSpot
      ? ` Not all targets can be seen from here (${blindSpot}). The overlap, or "cainjector rotate", covers the others.`
      : '';
    this.#reporter.event(referenceTo(service), type, { reason, message: message + caveat });
  }

  /** A dry run prints the problem, or else the `intention`, whenever that changes. */
  #setStatus(entry: ServiceEntry, status: ServiceStatus, intention?: string): void {
    const { service } = entry;
    const recovered = entry.status?.problem && !status.problem;
    const { problem } = (entry.status = status);
    if (!this.manager.dryRun) {
      const message = 'The certificate is ready again.';
      this.#reporter.problems(referenceTo(service), problem ? [problem] : [], message);
      // `check` goes by the latest Event, so a Warning must not stay the latest.
      if (recovered)
        this.manager.events?.record({ involvedObject: referenceTo(service), type: 'Normal', reason: 'Ready', message });
      return;
    }
    const [line = intention] = problemLines(service, status);
    if (line && line !== entry.printed) this.context.print(`${printable(line)}\n`);
    entry.printed = line;
  }
}
