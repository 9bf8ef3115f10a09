import { count } from '../base/text.ts';
import { keyOf } from '../kube/names.ts';
import type { Resource } from '../kube/resource.ts';
import { type Attempt, Controller, whyUnlisted } from '../runtime/controller.ts';
import type { Component, Manager } from '../runtime/manager.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { assess, type Assessment } from './assess.ts';
import { TargetAdmission } from './limits/admission.ts';
import { Budget } from '../runtime/budget.ts';
import { NamespacedTargets } from './limits/namespaced-targets.ts';
import type { Released } from './plan.ts';
import { TargetReconcile, type ReconcileContext } from './reconcile.ts';
import type { Observer } from './report.ts';
import { Watches } from '../runtime/watches.ts';
import { type TargetCondition, conditionOf, statusOf } from './status.ts';
import { TargetIndex } from './target-index.ts';
import { TargetState } from './target-state.ts';
import { CALLED_KINDS } from './targets/kinds.ts';
import { describe, type Target } from './targets/target.ts';
import { type KindContext, type TargetHandler, watchExtra, watchKind } from './targets/watch.ts';

export interface InjectorContext extends KindContext {
  observer: Observer;
}

const WORKERS = 16;
const GRANT = 'Grant get, list, watch and patch on them, or switch the kind off.';

/**
 * Watches the targets and their sources, and once started keeps the bundles right. A standby and a dry run do all of
 * that but write. Each resource has a controller of its own, so a kind whose writes hang does not hold up the others.
 */
export class Injector implements Component {
  readonly #controllers = new Map<Resource, Controller<Target, TargetState>>();
  readonly #namespaced = new NamespacedTargets<TargetState>();
  readonly #admission: TargetAdmission;
  readonly #sources: Watches<TargetState>;
  readonly #reconcileContext: ReconcileContext;
  #index: TargetIndex | undefined;
  #started = false;

  constructor(
    private readonly manager: Manager,
    private readonly context: InjectorContext,
  ) {
    const { settings } = context;
    const { signal, leadership, log } = manager;
    const budget = new Budget();
    this.#admission = new TargetAdmission(budget, log, (target) => this.#readmit(target));
    // A tenant must not be able to keep a webhook's CA out by filling the namespace that it is in.
    const limits = { budget, isExempt: ({ target }: TargetState) => !target.namespace };
    this.#sources = new Watches(context, (state) => this.#enqueue(state), signal, limits);
    this.#reconcileContext = {
      ...context,
      fieldManager: settings.fieldManager,
      assess: (state) => this.#assess(state),
      mayWrite: (target) => leadership.term() ?? (this.#locksUsOut(target) ? signal : undefined),
      received: (state, before, response) => {
        state.received(before, this.#admission.admit(response) ?? before);
        this.#reindex(state, state.target);
        this.#enqueueAffected();
      },
    };
    leadership.onLockedOut?.(() => {
      for (const state of this.#states()) if (this.#locksUsOut(state.target)) this.#enqueue(state);
    });
    for (const kind of settings.kinds) watchKind(kind, this.#addController(kind.resource, kind.kind), context, signal);
    for (const extra of settings.extraTargets)
      void watchExtra(extra, this.#addController(extra.resource), context, signal);
  }

  /** Built when it is first asked for, so it costs nothing without an issuer. */
  get index(): TargetIndex {
    if (this.#index) return this.#index;
    const { kinds, targetSelector } = this.context.settings;
    const allKinds = CALLED_KINDS.every((kind) => kinds.includes(kind));
    this.#index = new TargetIndex(allKinds && !targetSelector);
    for (const state of this.#states()) this.#index.update(state, state.target);
    this.#listsChanged();
    return this.#index;
  }

  get busy(): boolean {
    return [...this.#controllers.values()].some(({ queue }) => queue.busy);
  }

  start(): void {
    this.#started = true;
    for (const controller of this.#controllers.values()) controller.enqueueAll();
  }

  /** All our targets. One with no plan yet is `Pending`. */
  conditions(): [Target, TargetCondition][] {
    return this.#states().flatMap(({ target, condition }) =>
      condition === 'foreign' ? [] : [[target, condition ?? conditionOf(statusOf(target, undefined))]],
    );
  }

  /** Has leftovers dropped from a target, as long as it is still at this version. */
  release(target: Target, released: Released): void {
    const state = this.#controllers.get(target.resource)?.states.get(keyOf(target));
    if (!state) return;
    state.release(target.version, released);
    this.#enqueue(state);
  }

  notReady(): string[] {
    return [...this.#controllers].flatMap(([resource, { listState }]) => whyUnlisted(resource, listState, GRANT));
  }

  settled(): boolean {
    const listed = [...this.#controllers.values()].every(({ listState }) => listState !== 'pending');
    return listed && !this.busy && this.#states().every(({ condition }) => condition);
  }

  /** In a dry run, a target that only lacks the write is no failure. */
  failures(): string[] {
    const failing = this.conditions().filter(
      ([, { ready, reason, outdated }]) => !ready && !(this.manager.dryRun && reason === 'Pending' && outdated),
    );
    return [
      ...this.notReady(),
      ...failing.map(([target, { reason, message }]) => `${describe(target)}: ${reason}: ${message}`),
    ];
  }

  summary(): string {
    return count(this.conditions().length, 'target');
  }

  #states(): TargetState[] {
    return [...this.#controllers.values()].flatMap(({ states }) => [...states.values()]);
  }

  /** An extra target's kind is known only with its first object. */
  #addController(resource: Resource, kind?: string): TargetHandler {
    const { clock, observer } = this.context;
    const controller: Controller<Target, TargetState> = new Controller(this.manager, {
      name: kind?.toLowerCase(),
      workers: WORKERS,
      added: (target) => {
        controller.name = target.kind.kind.toLowerCase();
        const state = new TargetState(target);
        state.changed(clock.monotonic());
        this.#reindex(state, target);
        return state;
      },
      updated: (state, target, from) => {
        if (target.uid !== state.target.uid) return 'replaced';
        // After an outage, a target that is backing off should not wait any longer.
        const lagging = from === 'list' && typeof state.condition === 'object' && state.condition.reason === 'Pending';
        const changed = state.observed(target, from);
        // Also for a known version: a fetch may have brought it first, with other annotations.
        this.#reindex(state, state.target);
        if (!changed && !lagging) return 'unchanged';
        state.changed(clock.monotonic());
        return 'changed';
      },
      removed: (state) => {
        this.#reindex(state, undefined);
        this.#admission.release(state.target);
        this.#sources.release(state);
        observer.removed(state.target);
      },
      reconcile: (state, attempt) => this.#reconcile(state, attempt),
      idle: () => {
        const queues = [...this.#controllers.values()].map(({ queue }) => queue);
        // At a start the queues run empty again and again, while most targets still wait for their sources.
        if (this.#sources.loading || queues.some(({ working }) => working)) return;
        for (const queue of queues) queue.resume();
      },
    });
    this.#controllers.set(resource, controller);
    const { handler } = controller;
    return {
      admit: (target) => this.#admission.admit(target),
      replaced: (targets) => {
        handler.replaced(targets);
        this.#admission.keepOnly(resource, targets.values());
        this.#enqueueAffected();
        this.#listsChanged();
      },
      changed: (key, target) => {
        handler.changed(key, target);
        this.#enqueueAffected();
      },
      failed: (error) => {
        handler.failed(error);
        this.#listsChanged();
      },
    };
  }

  #reindex(state: TargetState, target: Target | undefined): void {
    this.#namespaced.update(state, target);
    this.#index?.update(state, target);
  }

  #listsChanged(): void {
    const kinds = this.context.settings.kinds.filter(({ readByApiServer }) => readByApiServer);
    this.#index?.setSynced(kinds.every(({ resource }) => this.#controllers.get(resource)?.listState === 'listed'));
  }

  #enqueue(state: TargetState): void {
    state.changed(this.context.clock.monotonic());
    this.#controllers.get(state.target.resource)?.enqueue(keyOf(state.target));
  }

  #readmit({ resource, uid, ...target }: Target): void {
    const state = this.#controllers.get(resource)?.states.get(keyOf(target));
    if (!state?.target.overLimit || state.target.uid !== uid) return;
    state.readmit();
    this.#enqueue(state);
  }

  /** Our Lease cannot be written because a call to one of this target's webhooks fails. */
  #locksUsOut({ body }: Target): boolean {
    const webhook = this.manager.leadership.lockedOutBy;
    return webhook !== undefined && body?.leaseWebhooks?.includes(webhook) === true;
  }

  #enqueueAffected(): void {
    for (const state of this.#namespaced.settle()) this.#enqueue(state);
  }

  #assess(state: TargetState): Assessment {
    const { settings, clock } = this.context;
    return this.#sources.track(
      state,
      (get) =>
        assess(state.target, get, settings, clock.now(), {
          ...this.#namespaced.contextOf(state),
          ...state.history,
          released: state.takeReleased(),
        }),
      // The target has only changed, and most likely needs the same sources once it is fetched.
      (assessment) => assessment.is === 'needs body',
    );
  }

  async #reconcile(state: TargetState, attempt: Attempt): Promise<Outcome> {
    if (!this.#started) return { is: 'wait' };
    const outcome = await new TargetReconcile(state, attempt, this.#reconcileContext).run();
    const { kind, namespace, name } = state.target;
    if (state.condition !== 'foreign')
      this.manager.log.detail(4, 'reconciled', { kind: kind.kind, namespace, name, outcome: outcome.is });
    return outcome;
  }
}
