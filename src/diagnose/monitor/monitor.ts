import { onAbort } from '../../base/abort.ts';
import { SECOND, sleep } from '../../base/clock.ts';
import type { Injector } from '../../injector/injector.ts';
import { CALLED_KINDS, CRDS, type TargetKind } from '../../injector/targets/kinds.ts';
import { queryFor } from '../../injector/targets/watch.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { EventHandler, ListerWatcher } from '../../kube/watch/lister-watcher.ts';
import { type Attempt, Controller, type ListState } from '../../runtime/controller.ts';
import type { Component, Manager } from '../../runtime/manager.ts';
import { Reporter } from '../../runtime/reporter.ts';
import type { Outcome } from '../../runtime/workqueue.ts';
import type { Facts } from '../facts.ts';
import type { Finding } from '../finding.ts';
import type { Server } from '../server.ts';
import { type Subject, toSubject } from '../subject.ts';
import { Checker, type CheckerContext, DIAL_TIMEOUT } from './checker.ts';
import { ConversionWebhooks } from './conversion-webhooks.ts';
import { Group } from './group.ts';
import { Lanes, type QueuePosition, placeOf } from './lanes.ts';
import { LeftoverTimes } from './leftovers.ts';
import { Monitored } from './monitored.ts';

export interface MonitorContext extends CheckerContext {
  listerWatcher: ListerWatcher;
  injector: Pick<Injector, 'conditions' | 'settled' | 'release'>;
  interval: number;
  /** How long every Pod must have done without a leftover CA before it leaves. */
  overlap: number;
}

/** A feature that acts on what the monitor sees. */
export interface MonitorObserver {
  /** Gets all that each run finds out about each object. */
  seen: (facts: Facts) => void;
  /** Its own findings, about objects that the monitor does not check. */
  findings(): ({ kind: string; namespace: string; name: string } & Pick<Finding, 'code' | 'severity'>)[];
}

interface WatchedSubject {
  subject: Subject;
  version: string | undefined;
}

interface Host {
  group: Group<Monitored>;
  /** When all its objects were last checked, or else when it was first seen. On the wall clock. */
  since: number;
  checked: boolean;
  slow: boolean;
}

const WORKERS_IN_EACH_LANE = 16;
/** A little under a dial's timeout, since a timer can fire a moment early. */
const SLOW = 0.9 * DIAL_TIMEOUT;
/** An injector that never settles, as when its writes hang on a broken webhook, must not blind the monitor. */
const MAX_YIELD = 30 * SECOND;
const YIELD_POLL = 250;

/** Undefined for an object that makes the API server call nobody. */
function observe(kind: TargetKind, object: KubeObject): WatchedSubject | undefined {
  const { deletionTimestamp, resourceVersion: version } = object.metadata;
  const subject = deletionTimestamp ? undefined : toSubject(kind, object);
  return subject?.servers.length ? { subject, version } : undefined;
}

function hostOf({ subject }: Monitored): string {
  return subject.servers[0]?.host ?? '';
}

function placeOfHost({ group, slow }: Host): QueuePosition {
  return placeOf({ changedAt: group.lastChangeAt, slow });
}

/**
 * Checks every webhook, conversion webhook and aggregated API, when it changes and once an interval. It watches only
 * while it leads, and keeps nothing of Services, Pods or Secrets from one run to the next.
 */
export class Monitor implements Component {
  readonly #objects = new Map(CALLED_KINDS.map((kind) => [kind, new Map<string, Monitored>()]));
  /** Empty on a standby. */
  readonly #lists = new Map<TargetKind, ListState>();
  readonly #hosts: Controller<Host, Host>;
  readonly #lanes = new Lanes<Host>(WORKERS_IN_EACH_LANE);
  readonly #crds: ConversionWebhooks;
  readonly #checker: Checker;
  readonly #reporter: Reporter;
  #observer?: MonitorObserver;
  #groupsMade = 0;
  #hasRun = false;
  /** Since when the injector has had work whenever we looked. */
  #unsettledSince?: number;

  constructor(
    manager: Manager,
    private readonly context: MonitorContext,
  ) {
    this.#checker = new Checker(context);
    this.#reporter = new Reporter(manager);
    this.#hosts = new Controller<Host, Host>(manager, {
      // The lanes limit how many run, and decide the order.
      workers: Infinity,
      added: (host) => host,
      removed: (host) => this.#lanes.release(host),
      reconcile: (host, attempt) => this.#run(host, attempt),
    });
    this.#crds = new ConversionWebhooks(manager, {
      client: context.client,
      turn: (signal) => this.#yieldToInjector(signal),
      found: (name, crd) => {
        const observed = crd && observe(CRDS, crd);
        this.#set(CRDS, name, observed);
        return observed !== undefined;
      },
    });
    // A dry run never leads. It gets the metrics all the same, and its Events are dropped.
    const term = manager.dryRun ? manager.signal : manager.leadership.term();
    if (term) void this.#lead(term);
    manager.leadership.onElected((next) => void this.#lead(next));
  }

  /** What it cannot see is a finding. It must not take the injector out of service. */
  notReady(): string[] {
    return [];
  }

  objects(): Monitored[] {
    return [...this.#objects.values()].flatMap((byName) => [...byName.values()]);
  }

  /** The kinds of which some objects could not be read. */
  unreadKinds(): TargetKind[] {
    return CALLED_KINDS.filter((kind) => this.#lists.get(kind) instanceof Error || (kind === CRDS && this.#crds.error));
  }

  /** Every object has been checked since this time. Undefined on a standby, and until the first run has ended. */
  lastRun(): number | undefined {
    const hosts = [...this.#hosts.states.values()];
    const listed = CALLED_KINDS.every((kind) => (this.#lists.get(kind) ?? 'pending') !== 'pending');
    this.#hasRun ||= listed && !this.#crds.fetching && hosts.every(({ checked }) => checked);
    if (!this.#hasRun) return undefined;
    return hosts.reduce((oldest, { since }) => Math.min(oldest, since), this.context.clock.now());
  }

  observe(observer: MonitorObserver): void {
    this.#observer = observer;
  }

  otherFindings(): ReturnType<MonitorObserver['findings']> {
    return this.#observer?.findings() ?? [];
  }

  /**
   * Checks these objects now, and records nothing: those that call a Service in the namespace, and those with a server
   * that `matters` and was not verified last time. It rejects if one could not be checked.
   */
  async look(
    namespace: string,
    matters: (server: Server) => boolean,
    seen: (facts: Facts) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const isLocal = ({ subject }: Monitored): boolean =>
      subject.servers.some(({ service }) => service?.namespace === namespace);
    const isInDoubt = ({ subject, result }: Monitored): boolean =>
      subject.servers.some(matters) && (!result || result.servers.failing + result.servers.unverified > 0);
    const all = this.objects();
    const subjects = [...new Set([...all.filter(isLocal), ...all.filter(isInDoubt)])].map(({ subject }) => subject);
    const checked = new Set<Subject>();
    const each = (facts: Facts): void => {
      checked.add(facts.subject);
      seen(facts);
    };
    for await (const [subject] of this.#checker.check(subjects, signal, each))
      if (!checked.has(subject)) throw new Error(`${subject.kind.kind} ${subject.name} could not be checked`);
    signal.throwIfAborted();
  }

  async #lead(term: AbortSignal): Promise<void> {
    await this.#yieldToInjector(term);
    if (term.aborted) return;
    for (const kind of CALLED_KINDS) {
      if (kind === CRDS) this.#watch(kind, this.#crds.handler, term);
      else this.#watch(kind, this.#handlerFor(kind), term);
    }
  }

  #watch<T>(kind: TargetKind, handler: EventHandler<T>, term: AbortSignal): void {
    const { listerWatcher, settings } = this.context;
    const replaced = (items: Map<string, T>): void => {
      handler.replaced(items);
      this.#lists.set(kind, 'listed');
    };
    const failed = (error: Error): void => void this.#lists.set(kind, error);
    this.#lists.set(kind, 'pending');
    listerWatcher.listAndWatch(queryFor(kind, settings), { ...handler, replaced, failed }, term);
    // Forgetting the objects also ends their series, and the runs and fetches under way.
    onAbort(term, () => {
      handler.replaced(new Map());
      this.#lists.delete(kind);
      this.#hasRun = false;
    });
  }

  #handlerFor(kind: TargetKind): EventHandler<WatchedSubject> {
    return {
      transform: (object) => observe(kind, object),
      replaced: (items) => {
        for (const name of this.#objects.get(kind)?.keys() ?? [])
          if (!items.has(name)) this.#set(kind, name, undefined);
        for (const [name, observed] of items) this.#set(kind, name, observed);
      },
      changed: (name, observed) => this.#set(kind, name, observed),
      failed() {},
    };
  }

  /** An object that changes keeps its last result until it has the next, so that no alert starts over. */
  #set(kind: TargetKind, name: string, observed: WatchedSubject | undefined): void {
    const objects = this.#objects.get(kind);
    let object = objects?.get(name);
    if (object && object.subject.uid !== observed?.subject.uid) {
      this.#leave(object, hostOf(object));
      object.close();
      objects?.delete(name);
      object = undefined;
    }
    if (!observed) return;
    const before = object && { host: hostOf(object), version: object.version };
    object ??= new Monitored(observed.subject, observed.version, this.#reporter, this.context.log);
    objects?.set(name, Object.assign(object, observed));
    const moved = before !== undefined && before.host !== hostOf(object);
    if (moved) this.#leave(object, before.host);
    if (!before || moved || before.version !== object.version) this.#join(object);
  }

  #join(object: Monitored): void {
    const { clock, interval } = this.context;
    const [key, now] = [hostOf(object), clock.monotonic()];
    let host = this.#hosts.states.get(key);
    if (!host) {
      host = { group: new Group(interval, this.#groupsMade++, now), since: clock.now(), checked: false, slow: false };
      this.#hosts.set(key, host);
    }
    host.group.put(object, now);
    this.#lanes.move(host, placeOfHost(host));
    this.#hosts.enqueue(key);
  }

  #leave(object: Monitored, key: string): void {
    const group = this.#hosts.states.get(key)?.group;
    group?.delete(object);
    if (group?.size === 0) this.#hosts.set(key, undefined);
  }

  /** Resolves when the injector has nothing to do, or has had work for too long. */
  async #yieldToInjector(signal: AbortSignal): Promise<void> {
    const { clock, injector, interval } = this.context;
    while (!signal.aborted) {
      if (injector.settled()) return void (this.#unsettledSince = undefined);
      this.#unsettledSince ??= clock.monotonic();
      if (clock.monotonic() - this.#unsettledSince >= Math.min(interval, MAX_YIELD)) return;
      await sleep(clock, YIELD_POLL, signal);
    }
  }

  async #run(host: Host, { signal }: Attempt): Promise<Outcome> {
    const { clock } = this.context;
    const { group } = host;
    if (group.dueAt <= clock.monotonic())
      await this.#lanes.run(host, placeOfHost(host), () => this.#check(host, signal));
    return { is: 'done', recheckAfter: group.dueAt - clock.monotonic() };
  }

  async #check(host: Host, signal: AbortSignal): Promise<void> {
    const { clock } = this.context;
    const { group } = host;
    await this.#yieldToInjector(signal);
    if (signal.aborted) return;
    const [startedAt, from] = [clock.now(), clock.monotonic()];
    const { members, all } = group.take(from);
    const objects = new Map(members.map((object) => [object.subject, object]));
    for await (const [subject, result] of this.#checker.check([...objects.keys()], signal, this.#observer?.seen)) {
      const object = objects.get(subject);
      if (!object || !group.has(object)) continue;
      object.record(result, clock.monotonic());
      this.#releaseLeftovers(object, subject);
    }
    host.slow = clock.monotonic() - from >= SLOW;
    if (all) Object.assign(host, { since: startedAt, checked: true });
  }

  /** `subject` is the version that was checked. The injector drops nothing from any other. */
  #releaseLeftovers(object: Monitored, { target }: Subject): void {
    const { clock, injector, interval, overlap } = this.context;
    const { unneeded } = object.result ?? {};
    object.leftovers = unneeded && (object.leftovers ?? new LeftoverTimes(interval));
    const released = unneeded && object.leftovers?.due(unneeded, overlap, clock.monotonic());
    if (target && released?.size) injector.release(target, released);
  }
}
