import { MINUTE } from '../../base/clock.ts';
import { stringAt } from '../../base/json.ts';
import { acceptMetadata, type Client } from '../client/client.ts';
import { MalformedError } from '../errors.ts';
import { ListReader } from './list-reader.ts';
import { keyOf } from '../names.ts';
import { asObject, type KubeObject, pathOf, type Resource } from '../resource.ts';

/** Which objects to list or watch. */
export interface Query {
  resource: Resource;
  /** All namespaces when absent. */
  namespace?: string;
  /** One object. This form works under a Role with `resourceNames`, and sees the object created later. */
  name?: string;
  /** The objects of this name, in every namespace. */
  namesakes?: string;
  exceptNamespaces?: readonly string[];
  labelSelector?: string;
  metadataOnly?: boolean;
  /**
   * Lets the API server answer from its cache, in one page, which may lag by a moment. For a current answer it may
   * have to decode every whole object from etcd, even to give only their metadata. A reflector's relists are current.
   */
  cached?: boolean;
}

/** Keeps what is needed of an object; undefined drops it. */
export type Transform<T> = (object: KubeObject) => T | undefined;

export interface Listing<T> {
  /** By `keyOf`. */
  items: Map<string, T>;
  version: string;
}

const PAGE = 250;

function escapeFieldValue(value: string): string {
  return value.replace(/[\\,=]/g, '\\$&');
}

export function selectorsOf(query: Query): Record<string, string | undefined> {
  const { name = query.namesakes, exceptNamespaces = [], labelSelector } = query;
  const fields = exceptNamespaces.map((namespace) => `metadata.namespace!=${escapeFieldValue(namespace)}`);
  if (name) fields.push(`metadata.name=${escapeFieldValue(name)}`);
  return { fieldSelector: fields.join(','), labelSelector };
}

/** Reads all pages, or fails: an expired continue token is a 410, after which the caller starts again. */
export async function list<T>(
  client: Client,
  query: Query,
  transform: Transform<T>,
  signal?: AbortSignal,
): Promise<Listing<T>> {
  const items = new Map<string, T>();
  let next: string | undefined;
  for (;;) {
    const reader = new ListReader((item) => {
      const object = asObject(item);
      const kept = transform(object);
      if (kept !== undefined) items.set(keyOf(object.metadata), kept);
    });
    await client.stream(
      {
        method: 'GET',
        path: pathOf({ resource: query.resource, namespace: query.namespace }),
        query: {
          ...selectorsOf(query),
          limit: query.name ? undefined : String(PAGE),
          continue: next,
          resourceVersion: query.cached && !next ? '0' : undefined,
        },
        headers: {
          ...(client.config.cluster.disableCompression ? {} : { 'accept-encoding': 'gzip' }),
          ...(query.metadataOnly ? acceptMetadata('PartialObjectMetadataList') : {}),
        },
        deadline: query.name ? undefined : MINUTE,
        signal,
      },
      (text) => reader.push(text),
    );
    const page = reader.end();
    const version = stringAt(page, 'metadata', 'resourceVersion');
    // Without this check any JSON from a gateway would pass for an empty list, and so for a deletion of everything.
    if (version === undefined) throw new MalformedError('the answer is not a list');
    const previous = next;
    next = stringAt(page, 'metadata', 'continue');
    if (!next) return { items, version };
    if (next === previous) throw new MalformedError('a list repeats its page');
  }
}
