import { createHash } from 'node:crypto';
import { type Clock, SECOND, sleep } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { messageOf, printable } from '../base/text.ts';
import type { Client } from './client/client.ts';
import { ApiError, hasStatus, retryAfterOf } from './errors.ts';
import type { Resource } from './resource.ts';

/** The object that an Event is about. */
export interface ObjectReference {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

export interface Event {
  involvedObject: ObjectReference;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** What a program needs to know beyond the reason. The message is for people. */
  annotations?: Record<string, string>;
}

export interface EventContext {
  clock: Clock;
  log: Log;
  /** Undefined on a standby, which writes no Event. */
  term(): AbortSignal | undefined;
  /** While this is true, Events wait: they would take the API server's time from injections. */
  busy(): boolean;
}

interface Waiting extends Event {
  count: number;
  firstAt: number;
  lastAt: number;
  attempts: number;
}

export const EVENTS: Resource = { group: '', version: 'v1', plural: 'events' };
const GATHER = 500;
const MAX_WAIT = 10 * SECOND;
const MAX_WAITING = 5000;
const MIN_NAMESPACE_SHARE = 20;
const MAX_MESSAGE = 1024;
const ATTEMPTS = 5;

/** Empty for a cluster-scoped object. */
function namespaceOf({ involvedObject }: Event): string {
  return involvedObject.namespace ?? '';
}

/** The same for a repeat, also from another replica or after a restart, so that repeats fold with no memory kept. */
function eventName({ involvedObject, reason, message }: Event): string {
  const digest = createHash('sha256').update(`${involvedObject.uid} ${reason} ${message}`).digest('hex').slice(0, 16);
  const stem = involvedObject.name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 200)
    .replace(/^-|-$/g, '');
  return `${stem || 'object'}.${digest}`;
}

/** Writes Events in the background, one at a time. Recording never waits and never fails. */
export class EventRecorder {
  /** By namespace, then by name. */
  readonly #waiting = new Map<string, Map<string, Waiting>>();
  #size = 0;
  readonly #hurry = new AbortController();
  #draining?: Promise<void>;
  #warned = false;

  constructor(
    private readonly client: Client,
    private readonly context: EventContext,
  ) {}

  record(event: Event): void {
    const name = eventName(event);
    const now = this.context.clock.now();
    const repeat = this.#waiting.get(namespaceOf(event))?.get(name);
    if (repeat) Object.assign(repeat, { count: repeat.count + 1, lastAt: now });
    else this.#add(name, { ...event, count: 1, firstAt: now, lastAt: now, attempts: 0 });
    this.#draining ??= this.#drain();
  }

  /** Writes what is waiting without further pause, before an exit. */
  async flush(): Promise<void> {
    this.#hurry.abort();
    await this.#draining;
  }

  #add(name: string, event: Waiting): void {
    const namespace = namespaceOf(event);
    const events = this.#waiting.get(namespace) ?? new Map<string, Waiting>();
    // When all is full, a namespace that has little waiting still gets in.
    if (events.has(name) || (this.#size >= MAX_WAITING && events.size >= MIN_NAMESPACE_SHARE)) return;
    this.#waiting.set(namespace, events.set(name, event));
    this.#size++;
  }

  /** The next Event. Namespaces take turns. */
  #take(): [string, Waiting] | undefined {
    const [[namespace, events] = []] = this.#waiting;
    const [first] = events ?? [];
    if (namespace === undefined || !events || !first) return undefined;
    events.delete(first[0]);
    this.#size--;
    this.#waiting.delete(namespace);
    if (events.size > 0) this.#waiting.set(namespace, events);
    return first;
  }

  async #drain(): Promise<void> {
    const { clock } = this.context;
    const hurry = this.#hurry.signal;
    await sleep(clock, GATHER, hurry);
    for (let next; (next = this.#take());) {
      const [name, event] = next;
      while (this.context.busy() && !hurry.aborted && clock.now() - event.firstAt < MAX_WAIT)
        await sleep(clock, GATHER, hurry);
      await this.client.reachability.restored(hurry);
      const term = this.context.term();
      try {
        if (term) await this.#write(name, event, term);
      } catch (error) {
        const lasting = error instanceof ApiError && error.status < 500 && error.status !== 429 && error.status !== 409;
        if (lasting || ++event.attempts === ATTEMPTS) this.#logFailure(error);
        else if (!hurry.aborted) {
          this.#add(name, event);
          await sleep(clock, retryAfterOf(error) || SECOND, hurry);
        }
      }
    }
    this.#draining = undefined;
  }

  async #write(name: string, event: Waiting, signal: AbortSignal): Promise<void> {
    const namespace = event.involvedObject.namespace || 'default';
    const lastTimestamp = new Date(event.lastAt).toISOString();
    const { annotations } = event;
    const options = { signal, metadataOnly: true };
    try {
      const object = {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { namespace, name, annotations },
        involvedObject: event.involvedObject,
        type: event.type,
        reason: event.reason,
        message: printable(event.message).slice(0, MAX_MESSAGE),
        source: { component: 'cainjector' },
        reportingComponent: 'cainjector',
        count: event.count,
        firstTimestamp: new Date(event.firstAt).toISOString(),
        lastTimestamp,
      };
      await this.client.create(EVENTS, object, options);
    } catch (error) {
      const address = { resource: EVENTS, namespace, name };
      const earlier = hasStatus(error, 409) ? await this.client.get(address, { signal }) : undefined;
      if (!earlier) throw error;
      await this.client.patch(
        address,
        [
          { op: 'add', path: '/count', value: (Number(earlier.count) || 1) + event.count },
          { op: 'add', path: '/lastTimestamp', value: lastTimestamp },
          ...(annotations ? [{ op: 'add', path: '/metadata/annotations', value: annotations } as const] : []),
        ],
        options,
      );
    }
  }

  #logFailure(error: unknown): void {
    const message = `Cannot write Events, which does not affect injection: ${messageOf(error)}`;
    if (this.#warned) this.context.log.detail(2, message);
    else this.context.log.warn(message);
    this.#warned = true;
  }
}
