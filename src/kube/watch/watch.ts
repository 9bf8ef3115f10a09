import { SECOND } from '../../base/clock.ts';
import { at, parseJson, stringAt } from '../../base/json.ts';
import { acceptMetadata, type Client, type Opened } from '../client/client.ts';
import { MAX_OBJECT, tooLarge } from '../client/message.ts';
import { ApiError, MalformedError } from '../errors.ts';
import { type Query, selectorsOf } from './list.ts';
import { asObject, type KubeObject, pathOf } from '../resource.ts';

export type WatchEvent =
  { type: 'changed' | 'deleted'; version: string; object: KubeObject } | { type: 'bookmark'; version: string };

/** Some gateways pass the headers on only with the first event, and a bookmark comes about once a minute. */
const OPENING_DEADLINE = 90 * SECOND;

function parseEvent(line: string): WatchEvent {
  const event = parseJson(line);
  const [type, object] = [stringAt(event, 'type'), at(event, 'object')];
  if (type === 'ERROR') {
    const retryAfter = Number(at(object, 'details', 'retryAfterSeconds')) || 0;
    throw new ApiError(
      Number(at(object, 'code')) || 500,
      stringAt(object, 'message') ?? 'the watch failed',
      retryAfter * SECOND,
    );
  }
  const version = stringAt(object, 'metadata', 'resourceVersion');
  if (version && type === 'BOOKMARK') return { type: 'bookmark', version };
  if (version && type === 'DELETED') return { type: 'deleted', version, object: asObject(object) };
  if (version && (type === 'ADDED' || type === 'MODIFIED'))
    return { type: 'changed', version, object: asObject(object) };
  throw new MalformedError('a watch sent a line that is not an event');
}

/**
 * One watch request. Resolves when the server closes it, which it is asked to do after 5 to 10 minutes. With no version
 * to start from, it begins with an event for each object in the API server's cache, which may lag.
 */
export function watch(
  client: Client,
  query: Query,
  from: string | undefined,
  listener: { opened: Opened; event(event: WatchEvent): void },
  signal: AbortSignal,
): Promise<void> {
  const seconds = Math.floor(300 + Math.random() * 300);
  let partial = '';
  return client
    .stream(
      {
        method: 'GET',
        path: pathOf({ resource: query.resource, namespace: query.namespace }),
        query: {
          ...selectorsOf(query),
          watch: 'true',
          resourceVersion: from ?? '0',
          // From version 0 and with bookmarks it would be a streaming list, which fails on an older etcd.
          allowWatchBookmarks: from && 'true',
          timeoutSeconds: String(seconds),
        },
        headers: query.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined,
        deadline: OPENING_DEADLINE,
        lifetime: (seconds + 30) * SECOND,
        signal,
      },
      (text) => {
        const lines = text.split('\n');
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? '';
        if (partial.length > MAX_OBJECT) throw tooLarge('a watch event');
        for (const line of lines) if (line.trim() && !signal.aborted) listener.event(parseEvent(line));
      },
      listener.opened,
    )
    .then(() => {
      if (partial.trim()) throw new MalformedError('a watch ended in the middle of an event');
    });
}
