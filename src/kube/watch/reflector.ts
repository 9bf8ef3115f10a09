import { Waiters } from '../../base/abort.ts';
import { backoff } from '../../base/backoff.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/text.ts';
import type { Client, Opened } from '../client/client.ts';
import { discover } from '../discovery.ts';
import { ConnectionError, DeadlineError, hasStatus, MalformedError, retryAfterOf } from '../errors.ts';
import type { ListerWatcher, EventHandler } from './lister-watcher.ts';
import { list, type Query, type Transform } from './list.ts';
import { ListSlots } from './list-slots.ts';
import { keyOf } from '../names.ts';
import { nameOf, type Resource } from '../resource.ts';
import { watch, type WatchEvent } from './watch.ts';

type WatchState =
  | { is: 'listing' }
  | { is: 'watching'; version: string }
  /** A watch of one object lost its connection. The next one starts from the object's current state. */
  | { is: 'reconnecting' }
  /** The server does not serve the resource: its CRD is not installed. */
  | { is: 'absent' }
  /** A failure may have hidden a change, so the current state is always read next. */
  | { is: 'failed'; error: unknown };

export type RestartCause =
  | 'closed'
  | 'quiet'
  | 'expired'
  | 'connection'
  | 'timeout'
  | 'forbidden'
  | 'throttled'
  | 'malformed'
  | 'absent'
  | 'error';

export interface ReflectorContext {
  clock: Clock;
  log: Log;
  restarted?(resource: string, cause: RestartCause): void;
  /** Hears +1 and -1 as queries start and end. */
  counted?(resource: string, change: number): void;
}

/** One query being listed and watched. */
interface Run<T> {
  query: Query;
  handler: EventHandler<T>;
  signal: AbortSignal;
  failures: number;
  /** For a query of one object: the resourceVersion that the handler has, or NO_OBJECT. */
  known?: number;
  /** The entry of `#faults` that this run counts towards. */
  fault?: string;
}

/** What all the queries of one resource share. */
interface Shared {
  lists: ListSlots;
  absent: Waiters;
  polling: boolean;
}

const ABSENT_POLL = 2 * SECOND;
/** A watch that ends sooner than this, with no event, has failed. */
const MIN_WATCH = SECOND;
/** Named watches reconnect 250 a second, after the first 50. */
const RECONNECT_GAP = 4;
const RECONNECT_BURST = 50;
/** How long a reconnected watch may take to send an object that existed. */
const FIRST_EVENT = 5 * SECOND;
const HOLD_SLOT = 250;
const NO_OBJECT = 0;

class ClosedAtOnce extends Error {}
class NeedsList extends Error {}

function apply<T>(run: Run<T>, event: WatchEvent): void {
  if (event.type === 'bookmark') return;
  const exists = event.type === 'changed';
  run.handler.changed(keyOf(event.object.metadata), exists ? run.handler.transform(event.object) : undefined);
  if (run.query.name) run.known = exists ? Number(event.version) : NO_OBJECT;
}

/** An object older than the known one comes from a cache that lags, or from a restored etcd. Only a list tells which. */
function applyFirst<T>(run: Run<T>, event: WatchEvent): void {
  if (event.type !== 'changed' || !run.known || !(Number(event.version) >= run.known)) throw new NeedsList();
  const item = run.handler.transform(event.object);
  run.handler.replaced(new Map(item === undefined ? [] : [[keyOf(event.object.metadata), item]]));
  run.known = Number(event.version);
}

function causeOf(error: unknown): RestartCause {
  if (error instanceof ConnectionError) return 'connection';
  if (error instanceof DeadlineError) return 'timeout';
  if (error instanceof MalformedError) return 'malformed';
  if (hasStatus(error, 403)) return 'forbidden';
  if (hasStatus(error, 410)) return 'expired';
  return hasStatus(error, 429) ? 'throttled' : 'error';
}

/** Keeps handlers up to date through any fault: list, then watch, and list again whenever a change may be lost. */
export class Reflector implements ListerWatcher {
  readonly live = true;
  readonly #shared = new Map<string, Shared>();
  /** How many runs have each kind of fault, so that a fault is logged once and not once a watch. */
  readonly #faults = new Map<string, number>();
  #reconnectAt = -Infinity;

  constructor(
    private readonly client: Client,
    private readonly context: ReflectorContext,
  ) {}

  listAndWatch<T>(query: Query, handler: EventHandler<T>, signal: AbortSignal): void {
    void this.#run({ query, handler, signal, failures: 0, known: undefined, fault: undefined });
  }

  async #run<T>(run: Run<T>): Promise<void> {
    const resource = nameOf(run.query.resource);
    this.context.counted?.(resource, 1);
    let state: WatchState = { is: 'listing' };
    while (!run.signal.aborted) state = await this.#step(run, state);
    this.#setFault(run, undefined);
    this.context.counted?.(resource, -1);
  }

  #step<T>(run: Run<T>, state: WatchState): Promise<WatchState> {
    switch (state.is) {
      case 'listing':
        return this.#list(run);
      case 'watching':
        return this.#watch(run, state.version);
      case 'reconnecting':
        return this.#reconnect(run);
      case 'absent':
        return this.#awaitResource(run);
      case 'failed':
        return this.#backOff(run, state.error);
    }
  }

  async #list<T>(run: Run<T>): Promise<WatchState> {
    const { query, handler, signal } = run;
    // Another API server's cache could be older than what we have seen by the next list.
    if (query.cached) run.query = { ...query, cached: false };
    run.known = undefined;
    let known = NO_OBJECT;
    const transform: Transform<T> = (object) => {
      known = Number(object.metadata.resourceVersion);
      return handler.transform(object);
    };
    const release = await this.#sharedBy(query.resource).lists.acquire(query.namespace);
    try {
      const { items, version } = await list(this.client, query, transform, signal);
      if (query.name) run.known = known;
      if (!signal.aborted) handler.replaced(items);
      return { is: 'watching', version };
    } catch (error) {
      // These say nothing about the objects, and pass by themselves.
      const transient = error instanceof ConnectionError || hasStatus(error, 410, 429);
      if (!transient && !signal.aborted) handler.failed(error as Error);
      return hasStatus(error, 404) ? { is: 'absent' } : { is: 'failed', error };
    } finally {
      release();
    }
  }

  /**
   * One request in place of a list and a watch. Starting from the last version would be one too, but it would miss
   * changes after etcd is restored, and fail with a 410 after the API server has restarted.
   */
  async #reconnect<T>(run: Run<T>): Promise<WatchState> {
    const { clock } = this.context;
    const now = clock.monotonic();
    this.#reconnectAt = Math.max(this.#reconnectAt, now - RECONNECT_BURST * RECONNECT_GAP) + RECONNECT_GAP;
    if (this.#reconnectAt > now) await sleep(clock, this.#reconnectAt - now, run.signal);
    if (run.known === NO_OBJECT) return this.#watch(run, undefined);
    // Until its first event it counts as a list, which bounds how many whole objects arrive at once.
    const release = await this.#sharedBy(run.query.resource).lists.acquire(run.query.namespace);
    return this.#watch(run, undefined, release);
  }

  /** With no version, the first event gives the object's state, and `release` is called when that is in. */
  async #watch<T>(run: Run<T>, from: string | undefined, release?: () => void): Promise<WatchState> {
    const { clock } = this.context;
    const { query, signal } = run;
    /** Where the next watch can start. Undefined until this one has sent something new. */
    let version: string | undefined;
    let first = from === undefined;
    let lasted = false;
    let cancelLasted: (() => void) | undefined;
    let cancelFirst: (() => void) | undefined;
    const opened: Opened = (cancel) => {
      cancelLasted = clock.after(MIN_WATCH, () => {
        cancelLasted = undefined;
        lasted = true;
        run.failures = 0;
        this.#setFault(run, undefined);
      });
      if (!release) return;
      // No event tells of an object that was deleted meanwhile. Others need not wait until that is sure.
      cancelFirst = clock.after(HOLD_SLOT, () => {
        release?.();
        cancelFirst = clock.after(FIRST_EVENT, () => cancel(new NeedsList()));
      });
    };
    const event = (event: WatchEvent): void => {
      if (!first) {
        version = event.version;
        return apply(run, event);
      }
      first = false;
      cancelFirst?.();
      release?.();
      cancelFirst = release = undefined;
      applyFirst(run, event);
    };
    try {
      await watch(this.client, query, from, { opened, event }, signal);
    } catch (error) {
      return error instanceof NeedsList ? { is: 'listing' } : { is: 'failed', error };
    } finally {
      cancelLasted?.();
      cancelFirst?.();
      release?.();
    }
    if (first && run.known !== NO_OBJECT && lasted) return { is: 'listing' };
    if (!version && !lasted) return { is: 'failed', error: new ClosedAtOnce('the server closed a watch at once') };
    this.context.restarted?.(nameOf(query.resource), version || !from ? 'closed' : 'quiet');
    // Else a server that closes each watch after one event would be asked as fast as it can answer.
    if (!lasted) await sleep(clock, MIN_WATCH, signal);
    // It had no bookmarks, so its last version may be too old to start from.
    if (!from) return { is: 'reconnecting' };
    // After etcd is restored from a backup, a watch from a version in its future stays silent and misses changes.
    return version ? { is: 'watching', version } : { is: 'listing' };
  }

  async #backOff<T>(run: Run<T>, error: unknown): Promise<WatchState> {
    const { reachability } = this.client;
    const resource = nameOf(run.query.resource);
    const cause = causeOf(error);
    this.context.restarted?.(resource, cause);
    run.failures++;
    const retry: WatchState = { is: cause === 'connection' && run.known !== undefined ? 'reconnecting' : 'listing' };
    // An outage is logged where it is found, once.
    if (await reachability.isDown(run.signal)) {
      await reachability.restored(run.signal);
      run.failures = 0;
      return retry;
    }
    // One lost connection, closed watch or expired version is routine. So is a 404, which the list will confirm.
    const routine = cause === 'connection' || error instanceof ClosedAtOnce || hasStatus(error, 404, 410);
    if (routine && run.failures === 1) return retry;
    if (this.#setFault(run, cause === 'forbidden' ? `${cause} ${resource}` : cause)) {
      this.context.log.warn(`Cannot watch ${resource}: ${messageOf(error)}. Retrying.`, { cause });
    }
    await sleep(this.context.clock, Math.max(retryAfterOf(error), backoff(run.failures)), run.signal);
    return retry;
  }

  async #awaitResource<T>(run: Run<T>): Promise<WatchState> {
    const { resource } = run.query;
    const shared = this.#sharedBy(resource);
    this.context.restarted?.(nameOf(resource), 'absent');
    this.#setFault(run, undefined);
    run.failures = 0;
    const served = shared.absent.wait(run.signal);
    if (!shared.polling) void this.#poll(resource, shared);
    await served;
    return { is: 'listing' };
  }

  /** One poll serves all the queries of a resource, for as long as any of them waits. */
  async #poll(resource: Resource, shared: Shared): Promise<void> {
    shared.polling = true;
    const { stop } = this.client;
    while (shared.absent.size > 0 && !stop.aborted) {
      await sleep(this.context.clock, ABSENT_POLL, stop);
      // If discovery itself is refused, the lists will show whether the resource is there.
      const served = await discover(this.client, resource, stop).catch((error: unknown) => hasStatus(error, 403));
      if (served) shared.absent.release();
    }
    shared.polling = false;
  }

  /** Moves a run to another fault, or to none. True when no other run has that fault. */
  #setFault<T>(run: Run<T>, fault: string | undefined): boolean {
    if (run.fault === fault) return false;
    if (run.fault) this.#faults.set(run.fault, (this.#faults.get(run.fault) ?? 1) - 1);
    run.fault = fault;
    if (!fault) return false;
    const others = this.#faults.get(fault) ?? 0;
    this.#faults.set(fault, others + 1);
    return others === 0;
  }

  #sharedBy(resource: Resource): Shared {
    const name = nameOf(resource);
    let shared = this.#shared.get(name);
    if (!shared) {
      shared = { lists: new ListSlots(), absent: new Waiters(), polling: false };
      this.#shared.set(name, shared);
    }
    return shared;
  }
}
