import { onAbort } from '../../base/abort.ts';
import type { Client } from '../client/client.ts';
import { hasStatus } from '../errors.ts';
import { type Transform, list, type Query } from './list.ts';
import { keyOf } from '../names.ts';
import { pathOf, asObject } from '../resource.ts';

/** Hears of the objects that a query selects. Keys are `keyOf` each object. */
export interface EventHandler<T> {
  transform: Transform<T>;
  /** The whole state. Whatever it lacks was deleted. */
  replaced(items: Map<string, T>): void;
  /** Undefined when the object was deleted, or `transform` dropped it. */
  changed(key: string, item: T | undefined): void;
  /** The API server refused a list. A 404 means that it does not serve the resource. */
  failed(error: Error): void;
}

/** A way to learn of objects: the controller watches them, and `status` and `check` list them once. */
export interface ListerWatcher {
  /** Whether changes keep arriving. */
  readonly live: boolean;
  listAndWatch<T>(query: Query, handler: EventHandler<T>, signal: AbortSignal): void;
}

/** Reads each query once. Any failure goes to the handler, a lost connection included. */
export function listOnce(client: Client): ListerWatcher {
  async function read<T>(query: Query, transform: Transform<T>, signal: AbortSignal): Promise<Map<string, T>> {
    try {
      return (await list(client, query, transform, signal)).items;
    } catch (error) {
      if (!query.name || !hasStatus(error, 403)) throw error;
    }
    // People are often allowed to get an object but not to list its kind.
    try {
      const object = asObject(await client.json({ method: 'GET', path: pathOf(query), signal }));
      const kept = transform(object);
      return new Map(kept === undefined ? [] : [[keyOf(object.metadata), kept]]);
    } catch (error) {
      if (hasStatus(error, 404)) return new Map();
      throw error;
    }
  }
  return {
    live: false,
    listAndWatch(query, handler, signal) {
      void read(query, handler.transform, signal).then(
        (items) => signal.aborted || handler.replaced(items),
        (error: Error) => signal.aborted || handler.failed(error),
      );
    },
  };
}

/** Reads a query once, and gives its items or why they cannot be had. */
export function lookUp<T>(
  { listerWatcher, signal }: { listerWatcher: ListerWatcher; signal: AbortSignal },
  query: Query,
  transform: Transform<T>,
): Promise<T[] | Error> {
  return new Promise((resolve) => {
    const stopListening = onAbort(signal, () => resolve(new Error('interrupted')));
    const end = (result: T[] | Error): void => {
      stopListening();
      resolve(result);
    };
    const replaced = (items: Map<string, T>): void => end([...items.values()]);
    listerWatcher.listAndWatch(query, { transform, replaced, changed() {}, failed: end }, signal);
  });
}
