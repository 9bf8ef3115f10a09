import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { collectionPath, objectPath, ref, type KubeObject } from './kinds.ts';

type Query = Record<string, string | number | boolean>;

export interface RequestOptions {
  body?: unknown;
  query?: Query;
  headers?: Record<string, string>;
  /** Default: a deadline of a minute. */
  signal?: AbortSignal;
}

/** An answer of 400 or above. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/**
 * A small Kubernetes client that shares no code with the program under test.
 * An object is addressed by any value with its `apiVersion`, `kind` and `metadata`: the object itself, or a `ref()`.
 */
export class Api {
  readonly #url: string;
  readonly #token: string;
  readonly #agent: Agent;

  constructor({ url, ca, token }: { url: string; ca: string; token: string }) {
    this.#url = url;
    this.#token = token;
    this.#agent = new Agent({ ca, keepAlive: true, timeout: 30_000 });
  }

  /** Any request. Returns the parsed JSON, or the text of an answer that is not JSON. */
  async request<T = KubeObject>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const response = await this.send(method, path, options);
    const body = await text(response);
    return response.headers['content-type']?.includes('json') ? JSON.parse(body) : (body as T);
  }

  get(object: KubeObject): Promise<KubeObject> {
    return this.request('GET', objectPath(object));
  }

  /** Like `get`, but `undefined` when there is no such object. */
  find(object: KubeObject): Promise<KubeObject | undefined> {
    return this.get(object).catch(ignoreNotFound);
  }

  create(object: KubeObject, query?: Query): Promise<KubeObject> {
    return this.request('POST', collectionPath(object), { body: object, query });
  }

  /** Replaces the object (PUT). */
  update(object: KubeObject, query?: Query): Promise<KubeObject> {
    return this.request('PUT', objectPath(object), { body: object, query });
  }

  /** Server-side apply, which creates or changes. By default it takes over fields that others own. */
  apply(object: KubeObject, { fieldManager = 'harness', force = true } = {}): Promise<KubeObject> {
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    return this.request('PATCH', objectPath(object), { body: object, headers, query: { fieldManager, force } });
  }

  /** A JSON patch if `patch` is a list, else a merge patch. */
  patch(object: KubeObject, patch: object, query?: Query): Promise<KubeObject> {
    const headers = { 'content-type': `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json` };
    return this.request('PATCH', objectPath(object), { body: patch, headers, query });
  }

  /** Sets annotations; `null` removes one. */
  annotate(object: KubeObject, annotations: Record<string, string | null>): Promise<KubeObject> {
    return this.patch(object, { metadata: { annotations } });
  }

  /** Deletes the object, if it exists. */
  async delete(object: KubeObject): Promise<void> {
    await this.request('DELETE', objectPath(object)).catch(ignoreNotFound);
  }

  /** Lists a well-known kind in all namespaces, or the kind and namespace of the given object. */
  async list(collection: string | KubeObject, query?: Query): Promise<KubeObject[]> {
    const like = typeof collection === 'string' ? ref(collection) : collection;
    const { items } = await this.request('GET', collectionPath(like), { query });
    return items.map((item: KubeObject) => ({ apiVersion: like.apiVersion, kind: like.kind, ...item }));
  }

  /** Resolves once the server has accepted the watch. Its events end at `signal`, or when the loop is left. */
  async watch(
    collection: string | KubeObject,
    { query, signal = new AbortController().signal, headers }: Omit<RequestOptions, 'body'> = {},
  ): Promise<AsyncGenerator<{ type: string; object: KubeObject }>> {
    const path = collectionPath(typeof collection === 'string' ? ref(collection) : collection);
    // With no version the server waits for its cache to catch up, which on an older etcd ends in an error.
    const watching = { resourceVersion: 0, ...query, watch: true };
    const response = await this.send('GET', path, { query: watching, signal, headers });
    response.setTimeout(0);
    return (async function* () {
      try {
        if (signal.aborted) return;
        for await (const line of createInterface({ input: response })) yield JSON.parse(line);
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        response.destroy();
      }
    })();
  }

  /** Closes the open connections. A later request opens a new one. */
  close(): void {
    this.#agent.destroy();
  }

  /** Any request, with the answer unread. */
  async send(method: string, path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    const { body, query = {}, signal = AbortSignal.timeout(60_000) } = options;
    const url = new URL(path, this.#url);
    for (const [key, value] of Object.entries(query)) url.searchParams.set(key, String(value));
    const headers = {
      authorization: `Bearer ${this.#token}`,
      'content-type': 'application/json',
      'user-agent': 'harness',
      ...options.headers,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method, headers, signal, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
    if (response.statusCode! < 400) return response;
    throw new ApiError(response.statusCode!, messageOf(await text(response)));
  }

  /** 34 for Kubernetes 1.34. */
  async minorVersion(): Promise<number> {
    return parseInt((await this.request('GET', '/version')).minor);
  }
}

function messageOf(body: string): string {
  try {
    return JSON.parse(body).message ?? body;
  } catch {
    return body;
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
}
