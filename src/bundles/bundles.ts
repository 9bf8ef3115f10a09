// Fulfils Bundles. One controller decides what each should hold, and another writes the copies, a namespace at a time.
import { BUNDLES, SYNCED, trustNamespaceNote } from '../api/bundle.ts';
import { conditionOf, nextStatus, patchStatus } from '../api/status.ts';
import { count } from '../base/text.ts';
import type { Settings } from '../injector/settings.ts';
import type { TargetIndex } from '../injector/target-index.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { ObjectReference } from '../kube/events.ts';
import { type Labels, toLabels } from '../kube/labels.ts';
import { apiVersionOf, type KubeObject, NAMESPACES } from '../kube/resource.ts';
import type { Query } from '../kube/watch/list.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import { type Attempt, Controller, type ListState, type Wake, whyUnlisted } from '../runtime/controller.ts';
import type { Component, Manager } from '../runtime/manager.ts';
import { Reporter } from '../runtime/reporter.ts';
import { Watches } from '../runtime/watches.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { BundleState } from './bundle-state.ts';
import type { Copies, CopiesContext, CopyJob } from './copies.ts';
import { decide } from './reconcile.ts';
import { readDefaultCas } from './sources.ts';
import { type BundlePause, readBundlePause } from './standby.ts';
import { conditionOfCopies } from './status.ts';

export interface BundlesContext {
  client: Client;
  listerWatcher: ListerWatcher;
  settings: Settings;
  /** Undefined for a Bundle that a command is not to look into. */
  trustNamespace: (bundle: KubeObject) => string | undefined;
  secretTargets: boolean;
  /** Where the issuers' trust gate looks. */
  index?: TargetIndex;
  selection?: Pick<Query, 'name' | 'labelSelector'>;
  wrote?: CopiesContext['wrote'];
  /** Hears of each Bundle once its copies have all been looked at. */
  reviewed?(state: BundleState): void;
}

const BUNDLE_WORKERS = 4;
const COPY_WORKERS = 16;

function referenceTo({ name, object }: BundleState): ObjectReference {
  return { apiVersion: apiVersionOf(BUNDLES), kind: 'Bundle', name, uid: object.metadata.uid };
}

export class Bundles implements Component {
  pause: BundlePause | 'pending' | undefined = 'pending';
  namespacesState: ListState = 'pending';
  readonly #namespaces = new Map<string, Labels>();
  readonly #bundles: Controller<KubeObject, BundleState>;
  readonly #copies: Controller<CopyJob, CopyJob>;
  readonly #watches: Watches<Wake>;
  readonly #reporter: Reporter;
  readonly #trustChanged?: (ids?: Iterable<string>) => void;
  #wasSynced = false;

  constructor(
    private readonly manager: Manager,
    private readonly context: BundlesContext,
  ) {
    const { client, listerWatcher, settings } = context;
    const { clock, signal } = manager;
    this.#reporter = new Reporter(manager);
    this.#watches = new Watches<Wake>({ client, listerWatcher, clock }, (wake) => wake(), signal);
    this.#copies = new Controller(manager, {
      name: 'bundlecopy',
      workers: COPY_WORKERS,
      leaderOnly: true,
      added: (job) => job,
      updated: (job, next) => (job === next ? 'changed' : 'replaced'),
      reconcile: (job, attempt) => job.copies.work(job, attempt),
    });
    const copiesContext: CopiesContext = {
      client,
      listerWatcher,
      clock,
      namespaces: this.#namespaces,
      ignoreNamespaces: settings.scope.ignoreNamespaces,
      cachedLists: settings.cachedLists,
      schedule: (key, job) => this.#copies.set(key, job),
      wrote: (kind, result) => context.wrote?.(kind, result),
    };
    this.#bundles = new Controller(manager, {
      name: 'bundle',
      workers: BUNDLE_WORKERS,
      watches: this.#watches,
      added: (object, key) => new BundleState(object, copiesContext, () => this.#bundles.enqueue(key), signal),
      updated(state, object) {
        if (object.metadata.uid !== state.object.metadata.uid) return 'replaced';
        state.update(object);
        return 'changed';
      },
      removed: (state) => {
        state.watchCopies({});
        this.#reporter.problems(referenceTo(state), []);
        this.#tellGate(state.sourceIds);
      },
      reconcile: (state, attempt) => this.#reconcile(state, attempt),
    });
    this.#trustChanged = context.index?.includeBundles((ids) => ({
      synced: this.#synced,
      targets: this.states.flatMap((state) => (state.sourceIds?.some((id) => ids.includes(id)) && state.trust) || []),
    }));
    this.#readPause();
    this.#watchBundles();
    this.#watchNamespaces();
  }

  get states(): BundleState[] {
    return [...this.#bundles.states.values()];
  }

  get listState(): ListState {
    return this.#bundles.listState;
  }

  notReady(): string[] {
    const { pause } = this;
    return [
      ...whyUnlisted(BUNDLES, this.listState, 'Grant get, list and watch on them.'),
      ...whyUnlisted(NAMESPACES, this.namespacesState, 'Grant list and watch on them.'),
      ...(typeof pause === 'object' && pause.reason === 'WebhooksUnreadable' ? [pause.message] : []),
    ];
  }

  settled(): boolean {
    if ([this.pause, this.listState, this.namespacesState].includes('pending') || this.#watches.loading) return false;
    if (this.#bundles.queue.busy || this.#copies.queue.busy) return false;
    if (this.pause || this.namespacesState !== 'listed') return true;
    const isListed = ({ copies }: BundleState): boolean =>
      [...copies.values()].every(({ listState }) => listState !== 'pending');
    return this.states.every((state) => (this.manager.dryRun ? isListed(state) : state.condition));
  }

  failures(): string[] {
    const failing = this.states.flatMap(({ name, condition, problem }) => {
      const { status = true, reason, message } = condition ?? problem ?? {};
      return status ? [] : `Bundle ${name}: ${reason}: ${message}`;
    });
    return [...this.notReady(), ...failing];
  }

  summary(): string {
    return count(this.pause ? 0 : this.states.length, 'Bundle');
  }

  /** It is known which sources each Bundle reads. Those that are left to trust-manager hold no gate. */
  get #synced(): boolean {
    if (this.pause) return this.pause !== 'pending' && this.pause.reason === 'TrustManagerInstalled';
    return this.listState === 'listed' && this.states.every(({ sourceIds }) => sourceIds);
  }

  #tellGate(ids: Iterable<string> = []): void {
    const synced = this.#synced;
    this.#trustChanged?.(synced === this.#wasSynced ? ids : undefined);
    this.#wasSynced = synced;
  }

  readonly #readPause = (): void => {
    const before = this.pause;
    const pause = (this.pause = this.#watches.track(this.#readPause, readBundlePause));
    const { log } = this.manager;
    if (typeof pause === 'object')
      log[pause.reason === 'WebhooksUnreadable' ? 'warn' : 'info'](pause.message, { reason: pause.reason });
    else if (!pause && typeof before === 'object')
      log.info('trust-manager is not installed, so Bundles are written from here.');
    // Writes under way end at once.
    if (pause) for (const state of this.states) state.watchCopies({});
    this.#bundles.enqueueAll();
    this.#tellGate();
    this.manager.progressed();
  };

  #watchBundles(): void {
    const { handler } = this.#bundles;
    const replaced = (bundles: Map<string, KubeObject>): void => {
      handler.replaced(bundles);
      this.#tellGate();
    };
    this.context.listerWatcher.listAndWatch(
      { resource: BUNDLES, ...this.context.selection },
      {
        // The garbage collector is taking the copies of one that is being deleted.
        transform: (object) => (object.metadata.deletionTimestamp ? undefined : object),
        replaced,
        changed: (key, object) => handler.changed(key, object),
        // The CRD may come later.
        failed: (error) => (hasStatus(error, 404) ? replaced(new Map()) : handler.failed(error)),
      },
      this.manager.signal,
    );
  }

  #watchNamespaces(): void {
    const { listerWatcher, settings } = this.context;
    const namespaces = this.#namespaces;
    const allCopies = (): Copies[] => this.states.flatMap(({ copies }) => [...copies.values()]);
    listerWatcher.listAndWatch(
      { resource: NAMESPACES, metadataOnly: true },
      {
        transform: ({ metadata: { name, labels, deletionTimestamp } }) =>
          deletionTimestamp || settings.scope.ignoreNamespaces.includes(name) ? undefined : toLabels(labels),
        replaced: (items) => {
          namespaces.clear();
          for (const [name, labels] of items) namespaces.set(name, labels);
          this.namespacesState = 'listed';
          for (const copies of allCopies()) copies.reviewAll();
          this.#bundles.enqueueAll();
          this.manager.progressed();
        },
        changed: (name, labels) => {
          if (labels) namespaces.set(name, labels);
          else namespaces.delete(name);
          for (const copies of allCopies()) copies.reviewNamespace(name);
        },
        failed: (error) => {
          if (this.namespacesState !== 'listed' || hasStatus(error, 403)) this.namespacesState = error;
          this.manager.progressed();
        },
      },
      this.manager.signal,
    );
  }

  async #reconcile(state: BundleState, { get, signal }: Attempt): Promise<Outcome> {
    const { clock, leadership } = this.manager;
    const before = state.sourceIds ?? [];
    state.condition = undefined;
    if (this.pause) {
      state.sourceIds = state.problem = undefined;
      state.publish(undefined);
      this.#reporter.problems(referenceTo(state), []);
      return { is: 'wait' };
    }
    const trustNamespace = this.context.trustNamespace(state.object);
    if (this.namespacesState !== 'listed' || !trustNamespace) return { is: 'wait' };
    const decision = await decide(state, { ...this.context, clock, trustNamespace, get, term: leadership.term() });
    if (decision.is === 'decided' && !this.pause && !signal.aborted) {
      state.problem = decision.problem;
      state.publish(decision.content);
    }
    this.#tellGate(new Set([...before, ...(state.sourceIds ?? [])]));
    if (decision.is === 'waiting' || this.pause || signal.aborted) return { is: 'wait' };
    this.context.reviewed?.(state);
    return (await this.#report(state, trustNamespace)) ?? decision.outcome ?? { is: 'done' };
  }

  /** Gives an outcome only if the status has to wait. */
  async #report(state: BundleState, trustNamespace: string): Promise<Outcome | undefined> {
    const { clock, leadership } = this.manager;
    const term = leadership.term();
    const watched = [...state.copies.values()].filter(
      (each) => each.listState === 'listed' || state.wantedCopies.includes(each),
    );
    // A problem is told at once. All is well only once each copy has had its turn.
    const condition = state.problem ?? (state.tried ? conditionOfCopies(watched) : undefined);
    const reference = referenceTo(state);
    if (!term) this.#reporter.problems(reference, []);
    if (!condition || !term) return undefined;

    state.condition = condition;
    this.#reporter.problems(reference, condition.status ? [] : [condition], 'The Bundle is synced again.');
    const { object, spec } = state;
    const usesDefault = spec.value?.sources.some(({ kind }) => kind === 'useDefaultCAs');
    const fields = state.content ? { defaultCAVersion: usesDefault ? readDefaultCas().version : undefined } : {};
    const message = `${condition.message} ${trustNamespaceNote(trustNamespace)}`;
    const status = nextStatus(object, { conditions: { [SYNCED]: { ...condition, message } }, fields }, clock.now());
    if (!status) return undefined;
    const wait = state.statusLimiter.take(clock.monotonic());
    if (wait > 0) return { is: 'again', after: wait };
    const written = await patchStatus(this.context.client, BUNDLES, object, status, term);
    const stored = conditionOf(object, SYNCED);
    if (written && condition.status && (!stored?.status || stored.isStale))
      this.#reporter.event(reference, 'Normal', condition);
    if (written && state.object === object) state.update(written);
    return undefined;
  }
}
