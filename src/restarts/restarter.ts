import { onAbort } from '../base/abort.ts';
import { type Clock, SECOND } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import { messageOf } from '../base/text.ts';
import type { Facts } from '../diagnose/facts.ts';
import type { Monitor } from '../diagnose/monitor/monitor.ts';
import { namespacesOf, type Scope } from '../injector/sources/scope.ts';
import type { Client } from '../kube/client/client.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import type { ObjectReference } from '../kube/events.ts';
import { keyOf } from '../kube/names.ts';
import type { Query } from '../kube/watch/list.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import { type Attempt, Controller, type ListState } from '../runtime/controller.ts';
import type { Component, Manager } from '../runtime/manager.ts';
import { Reporter } from '../runtime/reporter.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { KUBELET_DELAY } from '../workloads/consumers.ts';
import type { Workload, WorkloadName } from '../workloads/workload.ts';
import {
  certificateQueries,
  GainTracker,
  type RestartingCertificate,
  toRestartingCertificate,
} from './certificates.ts';
import { describeNeeds, explain, rolloutAdvice } from './decide.ts';
import { changedSecretNeeds } from './gains.ts';
import { History } from './history.ts';
import { Line } from './line.ts';
import type { Need } from './need.ts';
import { ReloadTimes } from './reload-times.ts';
import { type ServerSight, sightsOf } from './sight.ts';
import {
  admitsPods,
  describeWorkload,
  findUnderWay,
  isUnderWay,
  type Judged,
  readWorkload,
  referenceTo,
  restart,
  survey,
  type SurveyContext,
} from './survey.ts';

export interface RestarterContext {
  client: Client;
  listerWatcher: ListerWatcher;
  /** The API server's. */
  clock: Clock;
  scope: Scope;
  monitor: Pick<Monitor, 'observe' | 'look' | 'lastRun' | 'unreadKinds'>;
  interval: number;
  /** How long a stale Pod has to load its certificate. */
  delay: number;
  restarted(workload: Workload, cause: Need['cause']): void;
  /** For a dry run: all that there is to say now of one namespace, or of one target. */
  preview(about: string, lines: string[]): void;
}

/** A namespace that has a stale Pod, or a Certificate that asks for restarts. */
interface NamespaceState {
  namespace: string;
  hasStalePod: boolean;
  certificates: Map<string, GainTracker>;
  reloads: ReloadTimes;
  /** By `describeWorkload`: our restarts that are not verified yet, and the Secrets that each was for. */
  restarted: Map<string, { workload: WorkloadName; secrets: string[] }>;
  /** What is left as it is, for a reason that someone has to act on. */
  findings: ObjectReference[];
}

interface Left {
  reference: ObjectReference;
  message: string;
}

const WORKERS = 4;
const POLL = 2 * SECOND;
/** After a Secret changes, the injector gets this long, and a second change shares the restart. */
const SETTLE = 15 * SECOND;

/** Restarts the workloads whose Pods have not loaded their certificate. It works while the monitor does. */
export class Restarter implements Component {
  readonly #namespaces: Controller<string, NamespaceState>;
  readonly #lists = new Map<Query, ListState>();
  readonly #reporter: Reporter;
  /** The namespaces that wait for the monitor's first run. */
  readonly #early = new Set<string>();
  readonly #history = new History();
  #line: Line;

  constructor(
    private readonly manager: Manager,
    private readonly context: RestarterContext,
  ) {
    this.#line = new Line(context.clock);
    this.#reporter = new Reporter(manager);
    this.#namespaces = new Controller<string, NamespaceState>(manager, {
      name: 'restarts',
      workers: WORKERS,
      leaderOnly: !manager.dryRun,
      added: (namespace) => ({
        namespace,
        hasStalePod: false,
        certificates: new Map(),
        reloads: new ReloadTimes(context.delay),
        restarted: new Map(),
        findings: [],
      }),
      removed: (state) => {
        this.#line.leave(state.namespace);
        this.#report(state, []);
      },
      reconcile: (state, attempt) => this.#reconcile(state, attempt),
    });
    context.monitor.observe({
      seen: (facts) => this.#notice(facts),
      findings: () =>
        [...this.#namespaces.states.values()].flatMap(({ namespace, findings }) =>
          findings.map(({ kind, name }) => ({ kind, namespace, name, code: 'NotRestarted', severity: 'warning' })),
        ),
    });
    const term = manager.dryRun ? manager.signal : manager.leadership.term();
    if (term) this.#lead(term);
    manager.leadership.onElected((next) => this.#lead(next));
  }

  /** Like the monitor, it must not take the injector out of service. */
  notReady(): string[] {
    return [];
  }

  settled(): boolean {
    const isListed = this.#hasLooked() && ![...this.#lists.values()].includes('pending');
    return isListed && !this.#namespaces.queue.working && this.#early.size === 0;
  }

  #notice(facts: Facts): void {
    const servers = sightsOf(facts);
    if (this.manager.dryRun && servers[0]) {
      const { target } = servers[0];
      const isBlind = servers.some(({ pods }) => pods.some(({ leaf }) => !leaf));
      const line = `${target}: some of its Pods completed no handshake, so they would not be restarted from here.`;
      this.context.preview(target, isBlind ? [line] : []);
    }
    for (const { namespace, pods } of servers) {
      if (!namespace || !pods.some(({ isStale }) => isStale)) continue;
      const state = this.#stateOf(namespace);
      if (!state.hasStalePod) this.#namespaces.enqueue(namespace);
      state.hasStalePod = true;
    }
  }

  #hasLooked(): boolean {
    return this.context.monitor.lastRun() !== undefined;
  }

  #stateOf(namespace: string): NamespaceState {
    if (!this.#namespaces.states.has(namespace)) this.#namespaces.set(namespace, namespace);
    return this.#namespaces.states.get(namespace) as NamespaceState;
  }

  #lead(term: AbortSignal): void {
    for (const query of certificateQueries(this.context.scope)) this.#watch(query, term);
    // All that a restart must remember is in the cluster, so the next term needs none of this.
    onAbort(term, () => {
      this.#namespaces.handler.replaced(new Map());
      this.#lists.clear();
      this.#early.clear();
      this.#line = new Line(this.context.clock);
    });
  }

  #watch(query: Query, term: AbortSignal): void {
    const { listerWatcher, scope } = this.context;
    const known = new Map<string, string>();
    const changed = (key: string, certificate: RestartingCertificate | undefined): void => {
      const namespace = certificate?.namespace ?? known.get(key);
      if (!namespace) return;
      const { certificates } = this.#stateOf(namespace);
      const tracker = certificates.get(key);
      if (certificate?.issuance !== tracker?.certificate.issuance) this.#namespaces.enqueue(namespace);
      if (!certificate) {
        known.delete(key);
        certificates.delete(key);
        return;
      }
      known.set(key, namespace);
      if (tracker) tracker.certificate = certificate;
      else certificates.set(key, new GainTracker(certificate));
    };
    const answered = (state: ListState): void => {
      this.#lists.set(query, state);
      this.manager.progressed();
    };
    this.#lists.set(query, 'pending');
    listerWatcher.listAndWatch(
      query,
      {
        transform: (object) => toRestartingCertificate(object, scope),
        replaced: (items) => {
          for (const key of new Set([...known.keys(), ...items.keys()])) changed(key, items.get(key));
          answered('listed');
        },
        changed,
        failed: answered,
      },
      term,
    );
  }

  async #reconcile(state: NamespaceState, { signal }: Attempt): Promise<Outcome> {
    const { namespace } = state;
    // Until then the webhooks are not known, and any of them may stand in the way of a new Pod.
    if (!this.#hasLooked()) {
      this.#early.add(namespace);
      return { is: 'again', after: POLL };
    }
    this.#early.delete(namespace);
    const context = { ...this.context, signal };
    if (await this.#line.holds(namespace, context)) return { is: 'again', after: POLL };
    let isWaiting = false;
    try {
      const { judged, left } = await this.#judge(state, context);
      if (this.manager.dryRun) this.#preview(state, judged);
      else isWaiting = await this.#restartOne(state, judged, left, context);
      signal.throwIfAborted();
      this.#report(state, left);
      if (isWaiting || this.#line.isRestarting(namespace)) return { is: 'again', after: POLL };
      return this.#next(state, judged);
    } finally {
      if (!isWaiting) this.#line.leave(namespace);
    }
  }

  #next(state: NamespaceState, judged: readonly Judged[]): Outcome {
    const { clock, interval } = this.context;
    if (!state.hasStalePod && state.certificates.size === 0 && state.restarted.size === 0) {
      this.#namespaces.set(state.namespace, undefined);
      return { is: 'done' };
    }
    const waits = judged.flatMap(({ decision }) => (decision.is === 'wait' ? [decision.until - clock.now()] : []));
    return { is: 'done', recheckAfter: Math.min(interval, ...waits) };
  }

  /** Makes the handshakes anew, so that no restart goes by a result of the last interval. */
  async #look({ namespace }: NamespaceState, signal: AbortSignal): Promise<ServerSight[]> {
    const { monitor } = this.context;
    const [unread] = monitor.unreadKinds();
    if (unread) throw new Error(`nothing is restarted while the monitor cannot read every ${unread.kind}`);
    const servers: ServerSight[] = [];
    await monitor.look(namespace, admitsPods, (facts) => servers.push(...sightsOf(facts)), signal);
    return servers;
  }

  async #judge(state: NamespaceState, context: SurveyContext): Promise<{ judged: Judged[]; left: Left[] }> {
    const { namespace, certificates, reloads } = state;
    const { clock, signal } = context;
    const unsettled = [];
    for (const tracker of certificates.values()) {
      const read = await tracker.read(context);
      if (!this.manager.dryRun) await tracker.store(context, this.manager.log);
      if (read && read.gains.gainedAt !== tracker.settledFor) unsettled.push({ tracker, ...read });
    }
    if (!state.hasStalePod && unsettled.length === 0 && state.restarted.size === 0) return { judged: [], left: [] };

    const servers = await this.#look(state, signal);
    state.hasStalePod = servers.some(
      (each) => each.namespace === namespace && each.pods.some(({ isStale }) => isStale),
    );
    const restarted = [];
    for (const [what, { workload }] of state.restarted) {
      const current = await readWorkload(context, workload);
      if (current) restarted.push(current);
      else state.restarted.delete(what);
    }
    const startedAt = clock.now();
    const judged = await survey(context, {
      namespace,
      servers,
      changed: unsettled.map(({ secret, gains }) => ({
        secret,
        needsOf: (pods) => changedSecretNeeds(secret, gains, pods, Math.min(SETTLE, this.context.delay)),
      })),
      covers: () => true,
      dueAt: reloads.round(startedAt),
      history: this.#history,
      restarted,
      isAskedFor: false,
      looksAhead: this.manager.dryRun,
    });
    const needed = new Set(judged.flatMap(({ needs }) => needs.map(({ secret }) => secret)));
    for (const { tracker, secret, gains } of unsettled)
      if (!needed.has(secret) && startedAt > gains.gainedAt + KUBELET_DELAY) tracker.settledFor = gains.gainedAt;

    const refused = judged.flatMap(({ what, reference, needs, decision }) =>
      decision.is === 'leave' && decision.reason !== 'OptedOut'
        ? [{ reference, message: explain(what, needs, decision) }]
        : [],
    );
    const unneeded = restarted.filter((workload) => !judged.some(({ what }) => what === describeWorkload(workload)));
    return { judged, left: [...refused, ...unneeded.flatMap((workload) => this.#verify(state, workload, servers))] };
  }

  /** For a workload that we restarted, and that has no Pod with a need. It gives the finding, if there is one. */
  #verify(state: NamespaceState, workload: Workload, servers: readonly ServerSight[]): Left[] {
    const [what, reference] = [describeWorkload(workload), referenceTo(workload)];
    if (isUnderWay(workload, this.context.clock.now())) return [];
    if (workload.rollout !== 'complete')
      return [{ reference, message: `The restart of ${what} has not finished. ${rolloutAdvice(workload)}` }];
    const { secrets = [] } = state.restarted.get(what) ?? {};
    const pods = servers
      .filter(({ namespace, stored }) => namespace === state.namespace && secrets.includes(stored?.secret ?? ''))
      .flatMap((server) => server.pods);
    state.restarted.delete(what);
    // A Pod that cannot be dialled proves nothing. If it turns out to be stale, the monitor brings it back here.
    const proof = pods.length > 0 && pods.every(({ leaf, fails }) => leaf && !fails) ? ', and its Pods verify' : '';
    this.#reporter.event(reference, 'Normal', {
      reason: 'RestartFinished',
      message: `The restart of ${what} has finished${proof}.`,
    });
    return [];
  }

  /** Restarts the most urgent one, if it is this namespace's turn. True while it waits for that turn. */
  async #restartOne(
    state: NamespaceState,
    judged: readonly Judged[],
    left: Left[],
    context: SurveyContext,
  ): Promise<boolean> {
    const urgentAt = ({ needs }: Judged): number => Math.min(...needs.map((need) => need.urgentAt));
    for (const each of judged.toSorted((a, b) => Math.sign(urgentAt(a) - urgentAt(b)) || 0)) {
      const { what, reference, needs, workload, decision } = each;
      if (decision.is !== 'restart' || !workload) continue;
      const findOther = (): Promise<Workload | undefined> => findUnderWay(context, namespacesOf(this.context.scope));
      if (!(await this.#line.take(workload, findOther))) {
        this.manager.log.detail(1, `${what} is restarted once the restarts before it have finished.`);
        return true;
      }
      try {
        await restart(context, each, this.#history);
      } catch (error) {
        if (hasStatus(error, 404, 409)) return true;
        // After a timeout it may have been carried out all the same.
        if (!(error instanceof ApiError) || hasStatus(error, 504)) throw error;
        this.#line.release();
        const refusal = {
          why: `the API server refused that: ${messageOf(error)}`,
          fix: 'Allow it, or restart it yourself.',
        };
        left.push({ reference, message: explain(what, needs, refusal) });
        continue;
      }
      state.restarted.set(what, { workload, secrets: needs.map(({ secret }) => secret.name) });
      this.context.restarted(workload, decision.cause);
      const message = `Restarted ${what}, since ${decision.why}.`;
      this.manager.log.info(message, {
        reason: 'Restarted',
        kind: workload.kind,
        namespace: workload.namespace,
        name: workload.name,
      });
      this.manager.events?.record({ involvedObject: reference, type: 'Normal', reason: 'Restarted', message });
      return false;
    }
    return false;
  }

  #preview({ namespace }: NamespaceState, judged: readonly Judged[]): void {
    const delay = formatDuration(this.context.delay);
    const lines = judged.flatMap(({ what, needs, decision }) => {
      if (decision.is === 'wait') return [];
      if (decision.is === 'leave')
        return [`${what}: would not be restarted, though ${describeNeeds(needs)}: ${decision.why}. ${decision.fix}`];
      const unless = decision.cause === 'StaleServer' ? `, unless it reloads within ${delay}` : '';
      return [`${what}: would be restarted${unless}: ${decision.why}.`];
    });
    this.context.preview(namespace, lines);
  }

  #report(state: NamespaceState, left: readonly Left[]): void {
    const idOf = (reference: ObjectReference): string => `${reference.kind} ${keyOf(reference)}`;
    const present = new Set(left.map(({ reference }) => idOf(reference)));
    for (const reference of state.findings) if (!present.has(idOf(reference))) this.#reporter.problems(reference, []);
    for (const { reference, message } of left)
      this.#reporter.problems(reference, [{ reason: 'NotRestarted', message }]);
    state.findings = left.map(({ reference }) => reference);
  }
}
