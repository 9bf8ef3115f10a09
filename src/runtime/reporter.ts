import { onAbort } from '../base/abort.ts';
import { MINUTE } from '../base/clock.ts';
import type { Fields } from '../base/log.ts';
import type { Event, ObjectReference } from '../kube/events.ts';
import { keyOf } from '../kube/names.ts';
import type { Manager } from './manager.ts';

export type Notice = Pick<Event, 'reason' | 'message' | 'annotations'>;

/** An API server keeps an Event for an hour after its last update, by default. */
export const EVENT_REFRESH = 20 * MINUTE;

function fieldsOf(object: ObjectReference | undefined): Fields {
  return { kind: object?.kind, namespace: object?.namespace, name: object?.name };
}

/** Logs each problem once, with a Warning Event that is kept alive for as long as the problem lasts. */
export class Reporter {
  readonly #lasting = new Map<string, { object?: ObjectReference; problems: readonly Notice[] }>();
  #cancelRefresh?: () => void;

  constructor(private readonly manager: Pick<Manager, 'clock' | 'log' | 'events' | 'signal'>) {
    onAbort(manager.signal, () => this.#cancelRefresh?.());
  }

  /**
   * Sets an object's problems, and reports those that are new. When the last one ends, `recovered` is logged; leave it
   * out for an object that is gone. Without an object there is no Event.
   */
  problems(object: ObjectReference | undefined, problems: readonly Notice[], recovered?: string): void {
    const key = object ? `${object.kind} ${keyOf(object)}` : '';
    const before = this.#lasting.get(key)?.problems ?? [];
    if (problems.length === 0) {
      if (this.#lasting.delete(key) && recovered) this.manager.log.info(recovered, fieldsOf(object));
      return;
    }
    this.#lasting.set(key, { object, problems });
    for (const problem of problems) {
      if (!before.some(({ reason, message }) => reason === problem.reason && message === problem.message))
        this.event(object, 'Warning', problem);
    }
    this.#scheduleRefresh();
  }

  /** Reports something that happened. A Normal one is logged from `--v=1`. */
  event(
    object: ObjectReference | undefined,
    type: 'Normal' | 'Warning',
    { reason, message, annotations }: Notice,
  ): void {
    const { log, events } = this.manager;
    const fields = { reason, ...fieldsOf(object) };
    if (type === 'Warning') log.warn(message, fields);
    else log.detail(1, message, fields);
    if (object) events?.record({ involvedObject: object, type, reason, message, annotations });
  }

  #scheduleRefresh(): void {
    const { clock, events, signal } = this.manager;
    if (!events || signal.aborted || this.#lasting.size === 0) return;
    this.#cancelRefresh ??= clock.after(EVENT_REFRESH, () => {
      this.#cancelRefresh = undefined;
      for (const { object, problems } of this.#lasting.values()) {
        for (const { reason, message, annotations } of problems)
          if (object) events.record({ involvedObject: object, type: 'Warning', reason, message, annotations });
      }
      this.#scheduleRefresh();
    });
  }
}
