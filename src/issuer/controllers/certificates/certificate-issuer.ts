// `--enable-certificate-issuer`: fulfils cert-manager.io Certificates whose issuer is selfSigned or ca.
import type { Pause } from '../../../api/cert-manager.ts';
import { isExternal } from '../../../api/certificate.ts';
import { type CertManagerKind, RESOURCES } from '../../../api/issuer.ts';
import { nextStatus, patchStatus } from '../../../api/status.ts';
import { onAbort, sharedController } from '../../../base/abort.ts';
import { count, messageOf } from '../../../base/text.ts';
import { excludedBy, isLimited, type Scope } from '../../../injector/sources/scope.ts';
import { hasStatus, retryAfterOf } from '../../../kube/errors.ts';
import { keyOf, parseNamespacedName } from '../../../kube/names.ts';
import { type KubeObject, nameOf } from '../../../kube/resource.ts';
import type { Query } from '../../../kube/watch/list.ts';
import { Controller } from '../../../runtime/controller.ts';
import type { Component, Manager } from '../../../runtime/manager.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { WriteLimiter } from '../../../runtime/write-limiter.ts';
import { KeyGenerator } from '../../lifecycle/key-generator.ts';
import type { IssuerContext, IssuerSettings } from './context.ts';
import { Dependencies } from './dependencies.ts';
import { BUNDLES, Inventory } from './inventory.ts';
import {
  certificateItem,
  type CertificateItem,
  describe,
  generationOf,
  issuerItem,
  type IssuerItem,
  type Item,
  referenceTo,
} from './items.ts';
import { KindWatch } from './kind-watch.ts';
import { Memory } from './memory.ts';
import { reconcileCertificate, reconcileIssuer, type Result, type Summary } from './reconcile-issuer.ts';
import { isFault, Standby } from './standby.ts';
import { TrustedCas } from './trusted-cas.ts';

export type Report = { item: CertificateItem } & Partial<Summary>;

interface State<T extends Item> {
  item: T;
  /** Queues it. */
  wake: () => void;
  memory: Memory;
  statusLimiter: WriteLimiter;
  /** The resource version that our last status write made, which needs no reconcile. */
  ownVersion?: string;
  /** Absent until it has been reconciled. */
  summary?: Summary;
}

type Reconciler<T extends Item> = (context: IssuerContext, state: State<T>, object: KubeObject) => Promise<Result>;

const WORKERS = 16;

/** Under `--only-sources`, RBAC may allow no more than the named Certificates, and the Issuers beside them. */
function queriesFor(kind: CertManagerKind, scope: Scope): Query[] {
  const resource = RESOURCES[kind];
  if (kind === 'ClusterIssuer') return [{ resource }];
  if (scope.onlySources.length === 0)
    return [{ resource, namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces }];
  const named = [...new Set(scope.onlySources)]
    .flatMap((key) => parseNamespacedName(key) ?? [])
    .filter((name) => !excludedBy(scope, name));
  if (kind === 'Certificate') return named.map((name) => ({ resource, ...name }));
  return [...new Set(named.map(({ namespace }) => namespace))].map((namespace) => ({ resource, namespace }));
}

/** A standby keeps the list of Certificates and issuers, and reads no Secret. */
export class CertificateIssuer implements Component {
  readonly #dependencies: Dependencies;
  readonly #inventory: Inventory;
  readonly #reporter: Reporter;
  readonly #keys: KeyGenerator;
  readonly #standby: Standby;
  readonly #trustedCas: TrustedCas;
  readonly #certificates: Controller<CertificateItem, State<CertificateItem>>;
  readonly #issuers: Controller<IssuerItem, State<IssuerItem>>;
  /** Nothing is reconciled until these are listed, since any object may have a claim on a Secret. */
  readonly #watches: KindWatch<Item>[];
  #clusterIssuers?: KindWatch<IssuerItem>;
  /** Aborts when cert-manager starts. */
  #turn = sharedController();

  /** `preview` hears of each reconcile of a dry run. */
  constructor(
    private readonly manager: Manager,
    private readonly settings: IssuerSettings,
    private readonly preview?: (item: Item, summary: Summary) => void,
  ) {
    const { clock, log, signal } = manager;
    const { listerWatcher, scope } = settings;
    this.#dependencies = new Dependencies(signal);
    this.#inventory = new Inventory(this.#dependencies);
    this.#reporter = new Reporter(manager);
    const keys = (this.#keys = new KeyGenerator((key) => this.#certificates.enqueue(key), clock, signal));
    this.#certificates = this.#controller('certificates', (context, { item, memory }, object) =>
      reconcileCertificate({ ...context, keys }, item, object, memory),
    );
    this.#issuers = this.#controller('issuers', (context, { item }, object) => reconcileIssuer(context, item, object));
    this.#standby = new Standby({ ...settings, log }, () => this.#pauseChanged(), signal);
    this.#trustedCas = new TrustedCas(settings, () => this.#dependencies.notify(BUNDLES.id), signal);
    const certificates = new KindWatch(
      {
        listerWatcher,
        queries: queriesFor('Certificate', scope),
        transform: certificateItem,
        set: (key, item) => this.#setCertificate(key, item),
        listed: () => this.#enqueueAll(),
      },
      signal,
    );
    this.#watches = [certificates, this.#watchIssuers('Issuer')];
    if (this.#ownsClusterIssuers) this.#watches.push((this.#clusterIssuers = this.#watchIssuers('ClusterIssuer')));
  }

  get pause(): Pause | undefined {
    return this.#standby.shown;
  }

  /** The Certificates that are left to cert-manager, and that it has not issued or renewed in time. */
  overdue(): CertificateItem[] {
    const now = this.settings.clock.now();
    if (!this.pause) return [];
    return [...this.#inventory.certificates.byKey.values()].filter(
      ({ namespace, dueAt }) => dueAt < now && this.#standby.holds(namespace),
    );
  }

  /** One for each Certificate that this replica looks after. */
  reports(): Report[] {
    if (!(this.manager.dryRun || this.manager.leadership.term())) return [];
    return [...this.#certificates.states.values()].flatMap(({ item, summary }) =>
      this.#standby.holds(item.namespace) ? [] : [{ item, ...summary }],
    );
  }

  notReady(): string[] {
    const unknown = this.#standby.pause === 'pending' ? ['whether cert-manager is installed is not known yet'] : [];
    if (this.pause && isFault(this.pause)) unknown.push(this.pause.message);
    return [...unknown, ...this.#watches.flatMap((watch) => watch.notReady())];
  }

  settled(): boolean {
    const lists = [...this.#watches, this.#clusterIssuers];
    if (this.#standby.pause === 'pending' || lists.some((watch) => watch?.state === 'pending')) return false;
    if (!this.#active) return true;
    if (this.#certificates.queue.working || this.#issuers.queue.working) return false;
    return this.reports().every(({ ready, waitingFor }) => ready && waitingFor !== 'key');
  }

  failures(): string[] {
    const failed = this.reports().flatMap(({ item, ready, problem, waitingFor, would }) => {
      if (this.manager.dryRun && (problem ? problem.expected : would)) return [];
      if (problem) return [`${describe(item)}: ${problem.reason}: ${problem.message}`];
      const pending = !ready?.status || waitingFor !== undefined;
      return pending && !this.manager.dryRun ? [`${describe(item)}: Pending: It is being issued.`] : [];
    });
    return [...this.notReady(), ...failed];
  }

  summary(): string {
    return count(this.reports().length, 'Certificate');
  }

  /** A copy that is kept to some namespaces or names uses ClusterIssuers, and leaves their status to another. */
  get #ownsClusterIssuers(): boolean {
    return !isLimited({ ...this.settings.scope, ignoreNamespaces: [] });
  }

  get #active(): boolean {
    return !this.#standby.pause && this.#watches.every(({ state }) => state === 'listed');
  }

  #controller<T extends Item>(name: string, reconciler: Reconciler<T>): Controller<T, State<T>> {
    const controller: Controller<T, State<T>> = new Controller<T, State<T>>(this.manager, {
      name,
      workers: WORKERS,
      leaderOnly: !this.manager.dryRun,
      added: (item, key) => ({
        item,
        wake: () => controller.enqueue(key),
        memory: new Memory(),
        statusLimiter: new WriteLimiter(),
      }),
      updated: (state, item) => {
        if (item.uid !== state.item.uid) return 'replaced';
        const known = [state.item.resourceVersion, state.ownVersion].includes(item.resourceVersion);
        state.item = item;
        return known ? 'unchanged' : 'changed';
      },
      removed: (state) => this.#forget(state),
      reconcile: (state, { signal }) => this.#reconcile(state, reconciler, signal),
    });
    return controller;
  }

  #watchIssuers(kind: 'Issuer' | 'ClusterIssuer'): KindWatch<IssuerItem> {
    const { listerWatcher, scope, clusterResourceNamespace } = this.settings;
    const set = (key: string, item: IssuerItem | undefined): void => {
      this.#standby.saw(this.#inventory.issuers.byKey.get(key), item);
      this.#inventory.setIssuer(key, item);
      const ours = kind === 'Issuer' || this.#ownsClusterIssuers;
      // One whose Secret is out of scope belongs to another copy.
      this.#issuers.set(key, ours && !(item?.secret && excludedBy(scope, item.secret)) ? item : undefined);
    };
    const transform = (object: KubeObject): IssuerItem => issuerItem(object, clusterResourceNamespace);
    const queries = queriesFor(kind, scope);
    return new KindWatch(
      { listerWatcher, queries, transform, set, listed: () => this.#enqueueAll() },
      this.manager.signal,
    );
  }

  #setCertificate(key: string, item: CertificateItem | undefined): void {
    this.#standby.saw(this.#inventory.certificates.byKey.get(key), item);
    this.#inventory.setCertificate(key, item);
    const ours = item && !isExternal(item.issuerRef) ? item : undefined;
    if (ours?.issuerRef.kind === 'ClusterIssuer') this.#clusterIssuers ??= this.#watchIssuers('ClusterIssuer');
    this.#certificates.set(key, ours);
  }

  #pauseChanged(): void {
    this.#turn.abort();
    this.#turn = sharedController();
    for (const state of [...this.#certificates.states.values(), ...this.#issuers.states.values()])
      if (this.#standby.holds(state.item.namespace)) this.#forget(state);
    this.#enqueueAll();
  }

  #enqueueAll(): void {
    if (this.#active) for (const controller of [this.#issuers, this.#certificates]) controller.enqueueAll();
    this.manager.progressed();
  }

  #forget(state: State<Item>): void {
    const { item, wake } = state;
    this.#dependencies.release(wake);
    this.#reporter.problems(referenceTo(item), []);
    if (item.kind === 'Certificate') this.#keys.forget(keyOf(item));
    Object.assign(state, { summary: undefined, memory: new Memory() });
  }

  /** Runs a reconcile under a signal that also aborts when cert-manager starts, and keeps the watches that it used. */
  async #reconcile<T extends Item>(state: State<T>, reconciler: Reconciler<T>, signal: AbortSignal): Promise<Outcome> {
    if (!this.#active || this.#standby.holds(state.item.namespace)) return { is: 'wait' };
    const attempt = new AbortController();
    const listeners = [signal, this.#turn.signal].map((each) => onAbort(each, () => attempt.abort()));
    const used = new Set<string>();
    const context: IssuerContext = {
      ...this.settings,
      inventory: this.#inventory,
      trustedCas: this.#trustedCas,
      reporter: this.#reporter,
      dryRun: this.manager.dryRun,
      signal: attempt.signal,
      depend: (dependency) => {
        attempt.signal.throwIfAborted();
        used.add(dependency.id);
        this.#dependencies.add(state.wake, dependency);
      },
      notify: ({ id }) => this.#dependencies.notify(id, state.wake),
      clusterIssuersUnlisted: () => this.#clusterIssuers?.notReady()[0],
    };
    try {
      const { item } = state;
      const object = await context.client.get({ resource: RESOURCES[item.kind], ...item }, { signal: attempt.signal });
      // The watch brings the change in a moment, and all who depend on it hear of it then.
      if (object?.metadata.uid !== item.uid || !object || generationOf(object) !== item.generation)
        return { is: 'wait' };
      const result = await reconciler(context, state, object);
      attempt.signal.throwIfAborted();
      if (result.fault === undefined) this.#dependencies.release(state.wake, used);
      return await this.#conclude(context, state, object, result);
    } catch (error) {
      if (attempt.signal.aborted) return { is: 'done' };
      throw error;
    } finally {
      for (const stopListening of listeners) stopListening();
    }
  }

  /** Writes the status, reports the problem, and says when to look again. */
  async #conclude(context: IssuerContext, state: State<Item>, object: KubeObject, result: Result): Promise<Outcome> {
    const { clock, dryRun, signal } = context;
    const { item } = state;
    let { summary, fault } = result;
    let wait = (summary.recheckAt ?? Infinity) - clock.now();
    const status = !dryRun && result.status && nextStatus(object, result.status, clock.now());
    const turn = status ? state.statusLimiter.take(clock.monotonic()) : 0;
    try {
      if (status && turn === 0)
        state.ownVersion = (await patchStatus(context.client, RESOURCES[item.kind], object, status, signal))?.metadata
          .resourceVersion;
      if (status && (turn > 0 || !state.ownVersion)) wait = Math.min(wait, turn);
    } catch (error) {
      signal.throwIfAborted();
      const fix = hasStatus(error, 403) ? ` Grant patch on the status of ${nameOf(RESOURCES[item.kind])}.` : '';
      const message = `Its status cannot be written: ${messageOf(error)}.${fix}`;
      summary = { ...summary, problem: summary.problem ?? { reason: 'WriteFailed', message } };
      fault ??= error;
    }

    const { problem, warnings } = summary;
    const lasting = problem && !problem.expected ? [problem] : [];
    state.summary = summary;
    if (dryRun) this.preview?.(item, summary);
    else this.#reporter.problems(referenceTo(item), [...lasting, ...warnings], 'The problem is over.');
    if (fault !== undefined) {
      for (const limiter of [state.memory.limiter, state.statusLimiter])
        if (retryAfterOf(fault) > 0) limiter.hold(clock.monotonic() + retryAfterOf(fault));
      return { is: 'retry', notBefore: retryAfterOf(fault) };
    }
    if (wait === Infinity) return { is: problem ? 'wait' : 'done' };
    return problem || summary.waitingFor ? { is: 'again', after: wait } : { is: 'done', recheckAfter: wait };
  }
}
