import PQueue from 'p-queue';
import { Waiters } from '../../base/abort.ts';
import { backoff } from '../../base/backoff.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/text.ts';
import type { Client } from '../client/client.ts';
import { discover } from '../discovery.ts';
import { ConnectionError, DeadlineError, hasStatus, MalformedError, retryAfterOf } from '../errors.ts';
import type { ListerWatcher, EventHandler } from './lister-watcher.ts';
import { list, type Query } from './list.ts';
import { keyOf } from '../names.ts';
import { nameOf, type Resource } from '../resource.ts';
import { watch } from './watch.ts';

type State =
  | { is: 'listing' }
  | { is: 'watching'; version: string }
  /** The server does not serve the resource: its CRD is not installed. */
  | { is: 'absent' }
  /** A failure may have hidden a change, so a list always follows. */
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

/** One query being followed. */
interface Run<T> {
  query: Query;
  handler: EventHandler<T>;
  signal: AbortSignal;
  failures: number;
  /** The entry of `#troubles` that this run counts towards. */
  trouble?: string;
}

/** What all the queries of one resource share. */
interface Shared {
  lists: PQueue;
  absent: Waiters;
  polling: boolean;
}

const CONCURRENT_LISTS = 16;
const ABSENT_POLL = 2 * SECOND;
/** A watch that ends sooner than this, with no event, has failed. */
const MIN_WATCH = SECOND;

class ClosedAtOnce extends Error {}

function causeOf(error: unknown): RestartCause {
  if (error instanceof ConnectionError) return 'connection';
  if (error instanceof DeadlineError) return 'timeout';
  if (error instanceof MalformedError) return 'malformed';
  if (hasStatus(error, 403)) return 'forbidden';
  if (hasStatus(error, 410)) return 'expired';
  return hasStatus(error, 429) ? 'throttled' : 'error';
}

/** Keeps subscribers up to date through any fault: list, then watch, and list again whenever a change may be lost. */
export class Reflector implements ListerWatcher {
  readonly live = true;
  readonly #shared = new Map<string, Shared>();
  /** How many runs have each kind of trouble, so that a fault is logged once and not once a watch. */
  readonly #troubles = new Map<string, number>();

  constructor(
    private readonly client: Client,
    private readonly context: ReflectorContext,
  ) {}

  listAndWatch<T>(query: Query, handler: EventHandler<T>, signal: AbortSignal): void {
    void this.#run({ query, handler, signal, failures: 0 });
  }

  async #run<T>(run: Run<T>): Promise<void> {
    const resource = nameOf(run.query.resource);
    this.context.counted?.(resource, 1);
    let state: State = { is: 'listing' };
    while (!run.signal.aborted) state = await this.#step(run, state);
    this.#note(run, undefined);
    this.context.counted?.(resource, -1);
  }

  #step<T>(run: Run<T>, state: State): Promise<State> {
    switch (state.is) {
      case 'listing':
        return this.#list(run);
      case 'watching':
        return this.#watch(run, state.version);
      case 'absent':
        return this.#awaitResource(run);
      case 'failed':
        return this.#backOff(run, state.error);
    }
  }

  async #list<T>(run: Run<T>): Promise<State> {
    const { query, handler, signal } = run;
    // Another API server's cache could be older than what we have seen by the next list.
    run.query = { ...query, cached: false };
    try {
      const { lists } = this.#sharedBy(query.resource);
      const { items, version } = await lists.add(() => list(this.client, query, handler.transform, signal));
      if (!signal.aborted) handler.replaced(items);
      return { is: 'watching', version };
    } catch (error) {
      // These say nothing about the objects, and pass by themselves.
      const passing = error instanceof ConnectionError || hasStatus(error, 410, 429);
      if (!passing && !signal.aborted) handler.failed(error as Error);
      return hasStatus(error, 404) ? { is: 'absent' } : { is: 'failed', error };
    }
  }

  async #watch<T>(run: Run<T>, from: string): Promise<State> {
    const { query, handler, signal } = run;
    let version = from;
    let heard = false;
    let lasted = false;
    let cancelTimer = (): void => {};
    const opened = (): void => {
      cancelTimer = this.context.clock.after(MIN_WATCH, () => {
        lasted = true;
        run.failures = 0;
        this.#note(run, undefined);
      });
    };
    try {
      await watch(
        this.client,
        query,
        from,
        {
          opened,
          event(event) {
            if (event.type !== 'bookmark') {
              const item = event.type === 'changed' ? handler.transform(event.object) : undefined;
              handler.changed(keyOf(event.object.metadata), item);
            }
            version = event.version;
            heard = true;
          },
        },
        signal,
      );
    } catch (error) {
      return { is: 'failed', error };
    } finally {
      cancelTimer();
    }
    if (!heard && !lasted) return { is: 'failed', error: new ClosedAtOnce('the server closed a watch at once') };
    this.context.restarted?.(nameOf(query.resource), heard ? 'closed' : 'quiet');
    // Else a server that closes each watch after one event would be asked as fast as it can answer.
    if (!lasted) await sleep(this.context.clock, MIN_WATCH, signal);
    // After etcd is restored from a backup, a watch from a version in its future stays silent and misses changes.
    return heard ? { is: 'watching', version } : { is: 'listing' };
  }

  async #backOff<T>(run: Run<T>, error: unknown): Promise<State> {
    const { reachability } = this.client;
    const resource = nameOf(run.query.resource);
    const cause = causeOf(error);
    this.context.restarted?.(resource, cause);
    run.failures++;
    // An outage is logged where it is found, once.
    if (await reachability.isDown(run.signal)) {
      await reachability.restored(run.signal);
      run.failures = 0;
      return { is: 'listing' };
    }
    // One lost connection, closed watch or expired version is routine. So is a 404, which the list will confirm.
    const routine = cause === 'connection' || error instanceof ClosedAtOnce || hasStatus(error, 404, 410);
    if (routine && run.failures === 1) return { is: 'listing' };
    if (this.#note(run, cause === 'forbidden' ? `${cause} ${resource}` : cause)) {
      this.context.log.warn(`Cannot watch ${resource}: ${messageOf(error)}. Retrying.`, { cause });
    }
    await sleep(this.context.clock, Math.max(retryAfterOf(error), backoff(run.failures)), run.signal);
    return { is: 'listing' };
  }

  async #awaitResource<T>(run: Run<T>): Promise<State> {
    const { resource } = run.query;
    const shared = this.#sharedBy(resource);
    this.context.restarted?.(nameOf(resource), 'absent');
    this.#note(run, undefined);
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

  /** Moves a run to another trouble, or to none. True when no other run has that trouble. */
  #note<T>(run: Run<T>, trouble: string | undefined): boolean {
    if (run.trouble === trouble) return false;
    if (run.trouble) this.#troubles.set(run.trouble, (this.#troubles.get(run.trouble) ?? 1) - 1);
    run.trouble = trouble;
    if (!trouble) return false;
    const others = this.#troubles.get(trouble) ?? 0;
    this.#troubles.set(trouble, others + 1);
    return others === 0;
  }

  #sharedBy(resource: Resource): Shared {
    const name = nameOf(resource);
    let shared = this.#shared.get(name);
    if (!shared) {
      shared = { lists: new PQueue({ concurrency: CONCURRENT_LISTS }), absent: new Waiters(), polling: false };
      this.#shared.set(name, shared);
    }
    return shared;
  }
}
