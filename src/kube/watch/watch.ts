import { SECOND } from '../../base/clock.ts';
import { at, parseJson, stringAt } from '../../base/json.ts';
import { acceptMetadata, type Client } from '../client/client.ts';
import { ApiError, MalformedError } from '../errors.ts';
import { type Query, selectorsOf } from './list.ts';
import { asObject, type KubeObject, pathOf } from '../resource.ts';

export type WatchEvent =
  { type: 'changed' | 'deleted'; version: string; object: KubeObject } | { type: 'bookmark'; version: string };

/** Well above the largest object that etcd stores. */
const MAX_LINE = 32 * 1024 * 1024;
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

/** One watch request. Resolves when the server closes it, which it is asked to do after 5 to 10 minutes. */
export async function watch(
  client: Client,
  query: Query,
  from: string,
  listener: { opened(): void; event(event: WatchEvent): void },
  signal: AbortSignal,
): Promise<void> {
  const seconds = Math.floor(300 + Math.random() * 300);
  let partial = '';
  await client.stream(
    {
      method: 'GET',
      path: pathOf({ resource: query.resource, namespace: query.namespace }),
      query: {
        ...selectorsOf(query),
        watch: 'true',
        resourceVersion: from,
        allowWatchBookmarks: 'true',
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
      if (partial.length > MAX_LINE) throw new MalformedError('a watch sent a line that does not end');
      for (const line of lines) if (line.trim() && !signal.aborted) listener.event(parseEvent(line));
    },
    () => listener.opened(),
  );
  if (partial.trim()) throw new MalformedError('a watch ended in the middle of an event');
}
