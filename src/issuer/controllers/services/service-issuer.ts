// `--enable-issuer`: a certificate for each annotated Service.
import { type Clock, MINUTE } from '../../../base/clock.ts';
import { count, messageOf, printable } from '../../../base/text.ts';
import type { Scope } from '../../../injector/sources/scope.ts';
import type { TargetIndex } from '../../../injector/target-index.ts';
import { retryAfterOf } from '../../../kube/errors.ts';
import type { ObjectReference } from '../../../kube/events.ts';
import { keyOf } from '../../../kube/names.ts';
import { SERVICES } from '../../../kube/resource.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import { OWN_CA_NAME } from '../../../pki/sign.ts';
import { type Attempt, Controller, type Wake, whyUnlisted } from '../../../runtime/controller.ts';
import type { Component, Manager } from '../../../runtime/manager.ts';
import { NamespaceQuota } from '../../../runtime/quota.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import { changesOf, type Get, type Watch, Watches } from '../../../runtime/watches.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { INTENTIONS, type IssuerEvent, RECREATED } from '../../dedicated-ca/change.ts';
import type { Rotator } from '../../dedicated-ca/rotator.ts';
import { signed } from '../../lifecycle/chain.ts';
import type { ClusterAccess } from '../../stores/secret-store.ts';
import { PermanentError } from '../../stores/store.ts';
import { TrustViews } from '../trust-view.ts';
import { rotatorFor, statusWhenIdle } from './rotator.ts';
import {
  type AnnotatedService,
  MAX_SERVICES_PER_NAMESPACE,
  OVER_LIMIT,
  requestOf,
  type ServiceProblem,
  servicesIn,
  type ServiceStatus,
  toService,
} from './service.ts';

export interface ServiceContext extends ClusterAccess {
  /** For dates. */
  clock: Clock;
  scope: Scope;
  index: TargetIndex;
  /** `--ca-overlap`. */
  caOverlap: number;
  /** For a dry run. */
  print(text: string): void;
}

interface ServiceEntry {
  service: AnnotatedService;
  rotator: Rotator;
  /** Of the reconcile that is under way. */
  get?: Get;
  status?: ServiceStatus;
  /** Its CA was made from nothing, and its targets have yet to show whether there was one before. */
  mayBeLoss?: boolean;
  /** What a dry run last printed for it. */
  printed?: string;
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
  readonly #trust: TrustViews;
  readonly #quota = new NamespaceQuota<string>(MAX_SERVICES_PER_NAMESPACE);

  constructor(
    private readonly manager: Manager,
    private readonly context: ServiceContext,
  ) {
    const { listerWatcher, scope, index, clock } = context;
    this.#reporter = new Reporter(manager);
    this.#trust = new TrustViews(index, clock);
    this.#controller = new Controller(manager, {
      workers: WORKERS,
      leaderOnly: !manager.dryRun,
      watches: new Watches<Wake>(context, (wake) => wake(), manager.signal),
      owns: (entry) => (this.#refusalOf(entry) ? [] : [this.#secretsOf(entry)]),
      added: (service) => this.#added(service),
      updated: ({ service }, next) => (JSON.stringify(service) === JSON.stringify(next) ? 'unchanged' : 'replaced'),
      removed: (entry) => this.#removed(entry),
      reconcile: (entry, attempt) => this.#reconcile(entry, attempt),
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
    this.#quota.set(keyOf(service), requestOf(service));
    const rotator = rotatorFor(service, this.context, {
      clock: this.context.clock,
      defaultOverlap: this.context.caOverlap,
      targets: () => this.#trust.viewOf(service, entry.get),
      report: (event) => {
        if (event.reason === 'CACreated' || event.reason === 'CARecreated') entry.mayBeLoss = event.type === 'Normal';
        this.#report(service, event);
      },
    });
    const entry: ServiceEntry = { service, rotator };
    return entry;
  }

  #removed({ service }: ServiceEntry): void {
    this.#reporter.problems(referenceTo(service), []);
    this.#quota.delete(keyOf(service), service.namespace);
    // It may come back at once, with a changed annotation.
    queueMicrotask(() => this.#settleQuota());
  }

  #settleQuota(): void {
    for (const key of this.#quota.settle()) this.#controller.enqueue(key);
  }

  #refusalOf({ service }: ServiceEntry): ServiceProblem | undefined {
    this.#settleQuota();
    return service.problem ?? (this.#quota.refuses(keyOf(service)) ? OVER_LIMIT : undefined);
  }

  #secretsOf({ service, rotator }: ServiceEntry): Watch<number> {
    return changesOf(`secrets ${service.namespace}/${service.secret}`, (changed, signal) =>
      rotator.watch(changed, signal),
    );
  }

  async #reconcile(entry: ServiceEntry, { signal, get }: Attempt): Promise<Outcome> {
    const { clock } = this.context;
    const { service, rotator } = entry;
    const problem = this.#refusalOf(entry);
    if (problem) {
      this.#setStatus(entry, { problem });
      return { is: 'wait' };
    }

    entry.get = get;
    try {
      const step = this.manager.dryRun ? (await rotator.preview(signal)).step : await rotator.ensure(signal);
      if (step.is !== 'idle') {
        const secret = `${service.namespace}/${service.secret}`;
        this.#setStatus(entry, {}, `Service ${keyOf(service)}: would ${INTENTIONS[step.is]} in Secret ${secret}`);
        return { is: 'wait' };
      }
      if (entry.mayBeLoss) this.#reportLoss(entry, step.leaf);
      const status = statusWhenIdle(service, step, clock.now());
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
      this.#setStatus(entry, {
        ...rotator.dates,
        wait: entry.status?.wait,
        problem: { reason: 'WriteFailed', message: messageOf(error) },
      });
      return { is: 'retry', notBefore: retryAfterOf(error) };
    }
  }

  /** Warns if the Service was restored, or if a target holds another CA of our making, which no other source can have given it. */
  #reportLoss(entry: ServiceEntry, leaf: Certificate): void {
    const { service } = entry;
    // This also has it reconciled again when the targets have been read.
    if (this.#trust.viewOf(service, entry.get).unread?.length) return;
    entry.mayBeLoss = false;
    const { targets } = this.context.index.targetsOf(service);
    const held = targets.flatMap(({ trusted, hasOthers, forPods }) => (hasOthers || forPods ? [] : trusted));
    const now = this.context.clock.now();
    const isOldCaHeld = held.some((ca) => ca.subject.includes(OWN_CA_NAME) && now < ca.notAfter && !signed(ca, leaf));
    if (!isOldCaHeld && !service.isRestored) return;
    this.#report(service, RECREATED);
    // `check` goes by the latest Event, so a Warning must not stay the latest.
    this.#reporter.event(referenceTo(service), 'Normal', { reason: 'Ready', message: 'The new CA signs.' });
  }

  #report(service: AnnotatedService, { type, reason, message }: IssuerEvent): void {
    const blindSpot = reason === 'CARotationStarted' && this.#trust.viewOf(service).blindSpot;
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
