// `--enable-certificate-issuer`: runs the controllers for Certificates and issuers, while cert-manager is not installed.
import type { Pause } from '../../../api/cert-manager.ts';
import { RESOURCES } from '../../../api/issuer.ts';
import { nextStatus, patchStatus, type StatusChange } from '../../../api/status.ts';
import { onAbort, sharedController } from '../../../base/abort.ts';
import { count, messageOf } from '../../../base/text.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import { hasStatus, retryAfterOf } from '../../../kube/errors.ts';
import { keyOf } from '../../../kube/names.ts';
import { type KubeObject, nameOf } from '../../../kube/resource.ts';
import { Budget } from '../../../runtime/budget.ts';
import { type Attempt, Controller, type Wake } from '../../../runtime/controller.ts';
import { type Component, Manager } from '../../../runtime/manager.ts';
import { Reporter } from '../../../runtime/reporter.ts';
import { Watches } from '../../../runtime/watches.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import { WriteLimiter } from '../../../runtime/write-limiter.ts';
import { KeyGenerator } from '../../lifecycle/key-generator.ts';
import { SecretCache } from '../../stores/secret-cache.ts';
import { Writer } from '../../stores/writer.ts';
import { isIssuedHere, type IssuerContext, type IssuerSettings } from './context.ts';
import { Inventory } from './inventory.ts';
import { reconcileIssuer } from './issuers.ts';
import {
  certificateItem,
  type CertificateItem,
  describe,
  issuerItem,
  type IssuerItem,
  type Item,
  objectOf,
  referenceTo,
} from './items.ts';
import { type Memory, type Reconciled, type Rest, soonest, type Summary } from './job.ts';
import { LostSecrets } from './lost-secrets.ts';
import { reconcileCertificate } from './reconcile.ts';
import { isFault, Standby } from './standby.ts';
import { TrustedCas } from './trusted-cas.ts';

type Report<T extends Item> = { item: T } & Partial<Summary>;
export type CertificateReport = Report<CertificateItem>;
export type IssuerReport = Report<IssuerItem>;

interface ItemState<T extends Item> {
  /** The newest version, which our own status write may have given before the watch did. */
  item: T;
  memory: Memory;
  statusLimiter: WriteLimiter;
  /** Absent until it has been reconciled. */
  summary?: Summary;
}

interface ItemKind<T extends Item> {
  /** The `controller` label of its metrics. */
  name: string;
  read(object: KubeObject): T | undefined;
  reconcile(context: IssuerContext, item: T, object: KubeObject, memory: Memory): Promise<Reconciled>;
}

type Follower = Pick<Controller<unknown, unknown>, 'enqueueAll' | 'releaseWatches'>;

const WORKERS = 16;

/** A standby keeps the list of Certificates and issuers, and reads no Secret's data. */
export class CertificateIssuer implements Component {
  readonly #shared: Omit<IssuerContext, 'signal' | 'get'>;
  /** The controller of CertificateRequests shares them. */
  readonly watches: Watches<Wake>;
  readonly #standby: Standby;
  readonly #lostSecrets: LostSecrets;
  readonly #certificates: Controller<CertificateItem, ItemState<CertificateItem>>;
  readonly #issuers: Controller<IssuerItem, ItemState<IssuerItem>>;
  readonly #standbyListeners: (() => void)[] = [];
  readonly #followers: Follower[] = [];
  /** Aborts when cert-manager starts. */
  #turn = sharedController();

  /** `preview` hears of each reconcile of a dry run. */
  constructor(
    private readonly manager: Manager,
    private readonly settings: IssuerSettings,
    private readonly preview?: (item: Item, summary: Summary) => void,
  ) {
    const { clock, log, signal, dryRun } = manager;
    const { scope, clusterResourceNamespace } = settings;
    const watches = (this.watches = new Watches<Wake>(settings, (wake) => wake(), signal, {
      budget: new Budget(),
      isExempt: () => false,
    }));
    const notify = (id: string): void => watches.notify(id);
    this.#certificates = this.#controller({
      name: 'certificates',
      read: certificateItem,
      reconcile: reconcileCertificate,
    });
    this.#issuers = this.#controller({
      name: 'issuers',
      read: (object) => issuerItem(object, clusterResourceNamespace),
      reconcile: reconcileIssuer,
    });
    this.#lostSecrets = new LostSecrets(settings, signal);
    this.#standby = new Standby({ ...settings, log }, () => this.#pauseChanged(), signal);
    const inventory = new Inventory(
      { ...settings, notify, changed: (...change) => this.#changed(...change), listed: () => this.enqueueAll() },
      signal,
    );
    const within = { namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces };
    const isNamed = (key: string): boolean =>
      inventory.issuers.naming(key).length > 0 ||
      inventory.certificates.naming(key).some((item) => isIssuedHere(settings, item));
    this.#shared = {
      ...settings,
      dryRun,
      inventory,
      secrets: new SecretCache(
        { ...settings, within: scope.onlySources.length > 0 ? undefined : within, isNamed, changed: notify },
        signal,
      ),
      trustedCas: new TrustedCas(settings, notify, signal),
      keys: new KeyGenerator((key) => this.#certificates.enqueue(key), clock, signal),
      reporter: new Reporter(manager),
    };
  }

  get pause(): Pause | undefined {
    return this.#standby.shown;
  }

  /** Whether a namespace is left to cert-manager, or that is not known yet. */
  standsBy(namespace: string): boolean {
    return this.#standby.holds(namespace);
  }

  onStandbyChange(listener: () => void): void {
    this.#standbyListeners.push(listener);
  }

  /** For a controller that reconciles by `inTurn`. */
  addFollower(controller: Follower): void {
    this.#followers.push(controller);
  }

  /** The Certificates that are left to cert-manager, and that it has not issued or renewed in time. */
  overdue(): CertificateItem[] {
    const now = this.settings.clock.now();
    const certificates = this.pause ? [...this.#shared.inventory.certificates.byKey.values()] : [];
    return certificates.filter(
      (item) =>
        (item.dueAt < now || (item.secret && this.#lostSecrets.has(item.secret))) &&
        isIssuedHere(this.settings, item) &&
        this.#standby.holds(item.namespace),
    );
  }

  /** One for each Certificate that this replica looks after. */
  reports(): CertificateReport[] {
    return this.#reportsOf(this.#certificates);
  }

  issuerReports(): IssuerReport[] {
    return this.#reportsOf(this.#issuers);
  }

  notReady(): string[] {
    const unknown = this.#standby.pause === 'pending' ? ['whether cert-manager is installed is not known yet'] : [];
    if (this.pause && isFault(this.pause)) unknown.push(this.pause.message);
    return [...unknown, ...this.#unlisted()];
  }

  settled(): boolean {
    if (this.#standby.pause === 'pending' || this.#shared.inventory.loading) return false;
    if (this.settings.requests?.index.state === 'pending') return false;
    if (!this.#active) return true;
    if (this.#certificates.queue.working || this.#issuers.queue.working) return false;
    if (this.issuerReports().some(({ isBrief }) => isBrief)) return false;
    return this.reports().every(({ ready, waitingFor, isBrief }) => ready && waitingFor !== 'key' && !isBrief);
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

  get #controllers(): Follower[] {
    return [this.#issuers, this.#certificates, ...this.#followers];
  }

  get #active(): boolean {
    return !this.#standby.pause && this.#unlisted().length === 0;
  }

  #unlisted(): string[] {
    return [...this.#shared.inventory.notReady(), ...(this.settings.requests?.index.notReady() ?? [])];
  }

  #reportsOf<T extends Item>({ states }: Controller<T, ItemState<T>>): Report<T>[] {
    if (!(this.manager.dryRun || this.manager.leadership.term())) return [];
    return [...states.values()].flatMap(({ item, summary }) =>
      this.#standby.holds(item.namespace) ? [] : [{ item, ...summary }],
    );
  }

  #controller<T extends Item>(kind: ItemKind<T>): Controller<T, ItemState<T>> {
    return new Controller<T, ItemState<T>>(this.manager, {
      name: kind.name,
      workers: WORKERS,
      leaderOnly: !this.manager.dryRun,
      watches: this.watches,
      owns: ({ item }) =>
        item.kind === 'Certificate' && item.secret ? [this.#shared.secrets.watchOf(item.secret)] : [],
      added: (item) => ({ item, memory: this.#newMemory(), statusLimiter: new WriteLimiter(), summary: undefined }),
      updated: (state, item, from) => {
        if (item.uid !== state.item.uid) return 'replaced';
        const age = Number(state.item.resourceVersion) - Number(item.resourceVersion);
        // The echo of an earlier write of ours. A list is believed, since etcd may have been restored.
        if (age > 0 && from === 'watch') return 'unchanged';
        state.item = item;
        return age === 0 ? 'unchanged' : 'changed';
      },
      removed: (state) => this.#forget(state),
      reconcile: (state, attempt) =>
        this.inTurn(state.item.namespace, attempt, (context) => this.#reconcile(kind, state, context)),
    });
  }

  #newMemory(): Memory {
    return { writer: new Writer(this.settings.clock, this.settings) };
  }

  #changed(key: string, before: Item | undefined, after: Item | undefined, from: 'watch' | 'list'): void {
    const { inventory, scope } = this.#shared;
    this.#standby.saw(before, after);
    if ((after ?? before)?.kind === 'Certificate') {
      const item = inventory.certificates.byKey.get(key);
      return this.#certificates.set(key, item && isIssuedHere(this.settings, item) ? item : undefined, from);
    }
    const item = inventory.issuers.byKey.get(key);
    // One whose Secret is out of scope belongs to another copy.
    const isOurs =
      (item?.kind === 'Issuer' || inventory.ownsClusterIssuers) && !(item?.secret && excludedBy(scope, item.secret));
    this.#issuers.set(key, isOurs ? item : undefined, from);
  }

  #pauseChanged(): void {
    this.#turn.abort();
    this.#turn = sharedController();
    this.#lostSecrets.follow(this.pause !== undefined);
    for (const state of [...this.#certificates.states.values(), ...this.#issuers.states.values()])
      if (this.#standby.holds(state.item.namespace)) this.#forget(state);
    if (this.#standby.pause) for (const controller of this.#controllers) controller.releaseWatches();
    for (const listener of this.#standbyListeners) listener();
    this.enqueueAll();
  }

  /** After a list has answered, or the standby has changed. */
  enqueueAll(): void {
    if (this.#active) for (const controller of this.#controllers) controller.enqueueAll();
    this.manager.progressed();
  }

  #forget(state: ItemState<Item>): void {
    const { item } = state;
    this.#shared.reporter.problems(referenceTo(item), []);
    if (item.kind === 'Certificate') this.#shared.keys.forget(keyOf(item));
    Object.assign(state, { summary: undefined, memory: this.#newMemory() });
  }

  /** Runs a reconcile unless we stand by, under a signal that also aborts when cert-manager starts. */
  async inTurn(
    namespace: string,
    { signal, get }: Attempt,
    reconcile: (context: IssuerContext) => Promise<Outcome>,
  ): Promise<Outcome> {
    if (!this.#active || this.#standby.holds(namespace)) return { is: 'wait' };
    const turn = new AbortController();
    const listeners = [signal, this.#turn.signal].map((each) => onAbort(each, () => turn.abort()));
    try {
      return await reconcile({ ...this.#shared, signal: turn.signal, get });
    } catch (error) {
      if (turn.signal.aborted) return { is: 'done' };
      throw error;
    } finally {
      for (const stopListening of listeners) stopListening();
    }
  }

  async #reconcile<T extends Item>(kind: ItemKind<T>, state: ItemState<T>, context: IssuerContext): Promise<Outcome> {
    const { item, memory } = state;
    const { signal } = context;
    const object =
      objectOf(item) ?? (await context.client.get({ resource: RESOURCES[item.kind], ...item }, { signal }));
    // The watch brings the change in a moment, and all who depend on it hear of it then.
    if (!object || object.metadata.uid !== item.uid || object.metadata.generation !== item.generation)
      return { is: 'wait' };
    const { summary, status } = await kind.reconcile(context, item, object, memory);
    signal.throwIfAborted();
    const written = status && !context.dryRun ? await this.#writeStatus(context, kind, state, object, status) : {};
    signal.throwIfAborted();
    const problem = summary.problem ? { fault: written.problem?.fault, ...summary.problem } : written.problem;
    return this.#conclude(state, { ...summary, problem, recheckAt: soonest(summary.recheckAt, written.recheckAt) });
  }

  /** After a conflict, the watch brings the newer version. */
  async #writeStatus<T extends Item>(
    { client, clock, signal }: IssuerContext,
    kind: ItemKind<T>,
    state: ItemState<T>,
    object: KubeObject,
    change: StatusChange,
  ): Promise<Rest> {
    const status = nextStatus(object, change, clock.now());
    const wait = status ? state.statusLimiter.take(clock.monotonic()) : 0;
    if (!status || wait > 0) return { recheckAt: wait > 0 ? clock.now() + wait : undefined };
    const resource = RESOURCES[state.item.kind];
    try {
      const written = await patchStatus(client, resource, object, status, signal);
      const item = written && kind.read(written);
      if (item && Number(item.resourceVersion) > Number(state.item.resourceVersion)) state.item = item;
      return {};
    } catch (fault) {
      state.statusLimiter.hold(clock.monotonic() + retryAfterOf(fault));
      const fix = hasStatus(fault, 403) ? ` Grant patch on the status of ${nameOf(resource)}.` : '';
      return {
        problem: { reason: 'WriteFailed', message: `Its status cannot be written: ${messageOf(fault)}.${fix}`, fault },
      };
    }
  }

  /** Reports the problem, and says when to look again. */
  #conclude(state: ItemState<Item>, summary: Summary): Outcome {
    const { problem, warnings, waitingFor, recheckAt = Infinity } = (state.summary = summary);
    const lasting = problem && !problem.expected ? [problem] : [];
    if (this.manager.dryRun) this.preview?.(state.item, summary);
    else this.#shared.reporter.problems(referenceTo(state.item), [...lasting, ...warnings], 'The problem is over.');
    if (problem?.fault) return { is: 'retry', notBefore: retryAfterOf(problem.fault) };
    if (recheckAt === Infinity) return { is: problem ? 'wait' : 'done' };
    const wait = recheckAt - this.settings.clock.now();
    return problem || waitingFor ? { is: 'again', after: wait } : { is: 'done', recheckAfter: wait };
  }
}
