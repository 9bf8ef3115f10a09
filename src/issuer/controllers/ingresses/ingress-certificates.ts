// `--enable-ingress-certificates`: makes the Certificates that Ingresses, Gateways and ListenerSets ask for.
import { CERTIFICATES, isExternal, readCertificate } from '../../../api/certificate.ts';
import { INGRESS_KINDS, INGRESS_RESOURCES, type IngressKind, referenceOf } from '../../../api/ingress.ts';
import { messageOf } from '../../../base/text.ts';
import { hasStatus, retryAfterOf } from '../../../kube/errors.ts';
import { keyOf } from '../../../kube/names.ts';
import { type Attempt, Controller, type Wake } from '../../../runtime/controller.ts';
import type { Component, Manager } from '../../../runtime/manager.ts';
import { type Notice, Reporter } from '../../../runtime/reporter.ts';
import { Watches } from '../../../runtime/watches.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { WriteLimiter } from '../../../runtime/write-limiter.ts';
import type { CertificateIssuer } from '../certificates/certificate-issuer.ts';
import { idOf, IngressInventory, MAX_PER_NAMESPACE, type Owner } from './inventory.ts';
import {
  type CertificateWrite,
  certificateWatchId,
  type IngressContext,
  type OwnerHistory,
  readOwner,
  withGateway,
  writesFor,
} from './reconcile.ts';

interface OwnerState {
  owner: Owner;
  limiter: WriteLimiter;
  history: OwnerHistory;
  /** Why it does not get what it asks for. */
  problem?: Notice;
  /** The generations of the Certificates that its last writes gave, by key. */
  written?: Map<string, number>;
}

const WORKERS = 8;
const EVENTS = { create: 'CreateCertificate', update: 'UpdateCertificate', delete: 'DeleteCertificate' };
const OVER_LIMIT: Notice = {
  reason: 'LimitExceeded',
  message: `The namespace's Ingresses and Gateways ask for more than ${MAX_PER_NAMESPACE} Certificates. Remove some.`,
};

export class IngressCertificates implements Component {
  readonly #controllers: Record<IngressKind, Controller<Owner, OwnerState>>;
  readonly #watches: Watches<Wake>;
  readonly #inventory: IngressInventory;
  readonly #reporter: Reporter;

  /** It stands by whenever `issuer` does. `preview` hears what a dry run would do. */
  constructor(
    private readonly manager: Manager,
    private readonly settings: Omit<IngressContext, 'signal' | 'get'>,
    private readonly issuer: Pick<CertificateIssuer, 'standsBy' | 'onStandbyChange' | 'reports'>,
    private readonly preview: (owner: string, lines: string[]) => void,
  ) {
    this.#reporter = new Reporter(manager);
    this.#watches = new Watches<Wake>(settings, (wake) => wake(), manager.signal);
    this.#controllers = {
      Ingress: this.#controller('Ingress'),
      Gateway: this.#controller('Gateway'),
      ListenerSet: this.#controller('ListenerSet'),
    };
    this.#inventory = new IngressInventory(
      settings,
      {
        changed: (name, owner) => this.#controllers[name.kind].set(keyOf(name), owner),
        certificateChanged: (key) => this.#watches.notify(certificateWatchId(key)),
        listed: (resource) =>
          this.#enqueue(INGRESS_KINDS.filter((kind) => [CERTIFICATES, INGRESS_RESOURCES[kind]].includes(resource))),
      },
      manager.signal,
    );
    issuer.onStandbyChange(() => this.#enqueue(INGRESS_KINDS));
  }

  notReady(): string[] {
    return this.#inventory.notReady();
  }

  settled(): boolean {
    if (this.#inventory.loading || this.#watches.loading) return false;
    if (Object.values(this.#controllers).some(({ queue }) => queue.working)) return false;
    // The issuer has a watch of its own, and counts as settled until that brings what we have written.
    const known = new Map(this.issuer.reports().map(({ item }) => [keyOf(item), item.generation ?? 0]));
    return this.#states().every(({ written = [] }) =>
      [...written].every(([key, generation]) => (known.get(key) ?? 0) >= generation),
    );
  }

  failures(): string[] {
    const failed = this.#states().flatMap(({ owner, problem }) =>
      problem ? [`${idOf(owner)}: ${problem.reason}: ${problem.message}`] : [],
    );
    return [...this.notReady(), ...failed];
  }

  #states(): OwnerState[] {
    return Object.values(this.#controllers).flatMap(({ states }) => [...states.values()]);
  }

  #enqueue(kinds: IngressKind[]): void {
    for (const kind of kinds) this.#controllers[kind].enqueueAll();
    this.manager.progressed();
  }

  #controller(kind: IngressKind): Controller<Owner, OwnerState> {
    return new Controller<Owner, OwnerState>(this.manager, {
      name: INGRESS_RESOURCES[kind].plural,
      workers: WORKERS,
      leaderOnly: !this.manager.dryRun,
      watches: this.#watches,
      added: (owner) => ({ owner, limiter: new WriteLimiter(), history: { edited: false, wanted: [] } }),
      updated: () => 'changed',
      removed: ({ owner }) => this.#reporter.problems(referenceOf(owner), []),
      reconcile: (state, attempt) => this.#reconcile(state, attempt),
    });
  }

  #forget(state: OwnerState): Outcome {
    state.history = { edited: false, wanted: [] };
    state.problem = state.written = undefined;
    this.#reporter.problems(referenceOf(state.owner), []);
    return { is: 'wait' };
  }

  async #reconcile(state: OwnerState, { signal, get }: Attempt): Promise<Outcome> {
    const { owner } = state;
    if (this.issuer.standsBy(owner.namespace)) return this.#forget(state);
    if (!this.#inventory.knows(owner.kind)) return { is: 'wait' };
    const context = { ...this.settings, signal, get };
    const object = await readOwner(context, owner);
    if (!object) return this.#forget(state);
    const reference = referenceOf(object);
    const report = (problem: Notice | undefined, warnings: Notice[] = [], writes: CertificateWrite[] = []): void => {
      signal.throwIfAborted();
      state.problem = problem;
      const notices = problem ? [problem, ...warnings] : warnings;
      if (!this.manager.dryRun) return this.#reporter.problems(reference, notices, 'The problem is over.');
      this.preview(idOf(owner), [
        ...writes.map(({ verb, name }) => `would ${verb} the Certificate ${name}`),
        ...notices.map(({ reason, message }) => `${reason}: ${message}`),
      ]);
    };

    const { value: ingress, problem: unknown } = this.#inventory.isOverLimit(owner)
      ? { problem: OVER_LIMIT }
      : withGateway(context, object);
    if (!ingress) {
      if (unknown) report(owner.request && unknown);
      return { is: 'wait' };
    }
    const { writes, problem, warnings } = await writesFor(context, owner, ingress, state.history);
    if (writes.length === 0 || this.manager.dryRun) {
      report(problem, warnings, writes);
      return { is: problem ? 'wait' : 'done' };
    }
    // Another writer that undoes our writes is answered once a second.
    const wait = state.limiter.take(this.settings.clock.monotonic());
    if (wait > 0) return { is: 'again', after: wait };

    let failure: { problem?: Notice; fault: unknown } | undefined;
    state.written = new Map();
    for (const { verb, name, send } of writes) {
      if (this.issuer.standsBy(owner.namespace)) return this.#forget(state);
      try {
        const written = await send();
        if (written && !isExternal(readCertificate(written).issuerRef))
          state.written.set(keyOf(written.metadata), written.metadata.generation ?? 0);
        this.#reporter.event(reference, 'Normal', {
          reason: EVENTS[verb],
          message: `The Certificate ${name} was ${verb}d.`,
        });
      } catch (fault) {
        signal.throwIfAborted();
        // One Certificate that is refused holds up no other. After a conflict the next attempt reads it again.
        const message = `Cannot ${verb} the Certificate ${name}: ${messageOf(fault)}. It will be tried again.`;
        if (!failure?.problem)
          failure = { fault, problem: hasStatus(fault, 409) ? undefined : { reason: 'WriteFailed', message } };
      }
    }
    report(failure?.problem, warnings);
    return failure ? { is: 'retry', notBefore: retryAfterOf(failure.fault) } : { is: 'done' };
  }
}
