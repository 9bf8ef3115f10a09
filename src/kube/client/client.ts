import type { Socket } from 'node:net';
import { onAbort, unlessAborted } from '../../base/abort.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import type { Log } from '../../base/log.ts';
import { VERSION } from '../../base/version.ts';
import { CredentialProvider, type Credentials } from './credentials.ts';
import { ApiError, ConnectionError, DeadlineError, hasStatus, MalformedError, RefusedError } from '../errors.ts';
import {
  discard,
  type HttpResponse,
  type HttpRequest,
  MAX_OBJECT,
  readApiError,
  readBody,
  tooLarge,
} from './message.ts';
import type { RestConfig } from './rest-config.ts';
import { Reachability } from './reachability.ts';
import { type Address, asObject, type KubeObject, pathOf, type Resource } from '../resource.ts';
import { Transport } from './transport.ts';

export interface CallOptions {
  signal?: AbortSignal;
  /** For the whole call; 30 s unless given. */
  deadline?: number;
  /** Asks for the object's metadata alone. */
  metadataOnly?: boolean;
}

export interface Request extends Omit<CallOptions, 'metadataOnly'> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  /** Sent as JSON. A Buffer holds JSON already, so that many requests can share one. */
  body?: unknown;
  /** For a response that stays open: once its headers are in, this takes the place of the deadline. */
  lifetime?: number;
}

export type Opened = (cancel: (error: Error) => void) => void;

export type PatchOperation =
  | { op: 'add' | 'replace'; path: string; value: unknown }
  | { op: 'remove'; path: string }
  | { op: 'copy'; from: string; path: string };

export interface ClientContext {
  clock: Clock;
  log: Log;
  /** Closes every connection. */
  stop: AbortSignal;
  fieldManager?: string;
  /** Waits and sends again after every 429, until the call's deadline. For a command, whose writes need no Lease. */
  waitsWhenThrottled?: boolean;
  /** Hears of each request; the status is undefined when no response came. */
  answered?(method: string, status: number | undefined): void;
}

const DEADLINE = 30 * SECOND;
const GATEWAY_ERRORS = [502, 503, 504];
const RESENDS = 3;
const USER_AGENT = `cainjector/${VERSION}`;

function deadlineError(deadline: number): DeadlineError {
  return new DeadlineError(`the API server did not answer within ${formatDuration(deadline)}`);
}

/** The `Accept` header for metadata. An aggregated API that cannot give it sends whole objects. */
export function acceptMetadata(kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): Record<string, string> {
  return { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json` };
}

/** Requests to the API server. Failures are the errors of `errors.ts`, or the reason of an aborted signal. */
export class Client {
  readonly reachability: Reachability;
  /** Aborts when the client is closed. */
  readonly stop: AbortSignal;
  #serverDate?: { text: string; at: number };

  private constructor(
    readonly config: RestConfig,
    private readonly credentials: CredentialProvider,
    private readonly transport: Transport,
    private readonly context: ClientContext,
  ) {
    const { clock, log, stop } = context;
    this.stop = stop;
    this.reachability = new Reachability(
      config.server.origin,
      { pooled: (deadline) => this.#probe(transport, deadline), afresh: (deadline) => this.#probeAfresh(deadline) },
      clock,
      log,
      stop,
    );
  }

  /** Loads the credentials, so that unusable ones fail at start. It does not need the server to be up. */
  static async open(config: RestConfig, context: ClientContext): Promise<Client> {
    const credentials = new CredentialProvider(config, context.clock, context.stop);
    const transport = new Transport(config, await credentials.get(), context.clock, context.stop);
    return new Client(config, credentials, transport, context);
  }

  /**
   * The API server's time now: the last `Date` header, plus the time since. It may be a second or two behind.
   * Undefined until a response has had one.
   */
  serverTime(): number | undefined {
    const date = this.#serverDate;
    return (date && Date.parse(date.text) + this.context.clock.monotonic() - date.at) || undefined;
  }

  /** Undefined when there is no such object. */
  async get(address: Address, options: CallOptions = {}): Promise<KubeObject | undefined> {
    try {
      return await this.#object({ method: 'GET', path: pathOf(address) }, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  create(resource: Resource, object: KubeObject, options: CallOptions = {}): Promise<KubeObject> {
    const path = pathOf({ resource, namespace: object.metadata.namespace });
    return this.#object({ method: 'POST', path, body: object }, options);
  }

  /** Conditional on the object's `resourceVersion`. */
  update(resource: Resource, object: KubeObject, options: CallOptions = {}): Promise<KubeObject> {
    const { namespace, name } = object.metadata;
    return this.#object({ method: 'PUT', path: pathOf({ resource, namespace, name }), body: object }, options);
  }

  patch(address: Address, operations: PatchOperation[], options: CallOptions = {}): Promise<KubeObject> {
    const headers = { 'content-type': 'application/json-patch+json' };
    return this.#object({ method: 'PATCH', path: pathOf(address), headers, body: operations }, options);
  }

  async json(request: Request): Promise<unknown> {
    let text = '';
    await this.stream(request, (chunk) => {
      if ((text += chunk).length > MAX_OBJECT) throw tooLarge('the response');
    });
    const value = parseJson(text);
    if (value === undefined) throw new MalformedError('the answer is not JSON');
    return value;
  }

  /**
   * Hands over a successful response's text as it arrives, and resolves at its end. `opened` hears of its headers,
   * and gets a function that ends the response with an error.
   */
  stream(request: Request, take: (text: string) => void, opened?: Opened): Promise<void> {
    const { clock } = this.context;
    const { deadline = DEADLINE, lifetime } = request;
    const dueAt = clock.monotonic() + deadline;
    // No `await` here: a suspended function would keep the request and its headers for as long as a watch is open.
    return this.#withDeadline(request, async (signal) => {
      await this.reachability.check(signal);
      return this.#request(this.transport, request, signal);
    }).then(
      (response) => {
        const limit = { deadline: lifetime ?? deadline, left: lifetime ?? dueAt - clock.monotonic() };
        return this.#read(response, take, request.signal, limit, opened);
      },
      (error: unknown) => {
        this.#noteFailure(error);
        throw error;
      },
    );
  }

  /** Gives `handshake` a connection of its own on which to send the request. It is closed if the handshake fails. */
  upgrade<T>(request: Request, handshake: (socket: Socket, request: HttpRequest) => Promise<T>): Promise<T> {
    return this.#withDeadline(request, (signal) =>
      this.#withResends(request, signal, async (httpRequest, credentials) => {
        const socket = await this.transport.connect(credentials, signal);
        try {
          return await handshake(socket, httpRequest);
        } catch (error) {
          socket.destroy();
          throw error;
        }
      }),
    );
  }

  async #object(request: Request, { metadataOnly, ...options }: CallOptions): Promise<KubeObject> {
    const query = request.method === 'GET' ? undefined : { fieldManager: this.context.fieldManager };
    const headers = { ...request.headers, ...(metadataOnly ? acceptMetadata('PartialObjectMetadata') : {}) };
    return asObject(await this.json({ ...request, ...options, query, headers }));
  }

  #read(
    response: HttpResponse,
    take: (text: string) => void,
    signal: AbortSignal | undefined,
    { deadline, left }: { deadline: number; left: number },
    opened?: Opened,
  ): Promise<void> {
    let settle: (error?: Error) => void;
    const fail = readBody(response, take, signal, (error) => {
      cancelDeadline();
      this.#noteFailure(error);
      settle(error);
    });
    const cancelDeadline = this.context.clock.after(left, () => fail(deadlineError(deadline)));
    opened?.(fail);
    return new Promise((resolve, reject) => (settle = (error) => (error ? reject(error) : resolve())));
  }

  #noteFailure(error: unknown): void {
    if (error instanceof ConnectionError) this.reachability.suspect('no response');
    if (hasStatus(error, ...GATEWAY_ERRORS)) this.reachability.suspect('gateway');
  }

  async #probe(transport: Transport, deadline: number, again = true): Promise<void> {
    const request: Request = { method: 'GET', path: '/version', deadline, signal: this.stop };
    const { dials } = transport;
    try {
      await this.#withDeadline(request, async (signal) => {
        const response = await this.#request(transport, request, signal);
        await this.#read(response, () => {}, signal, { deadline, left: deadline });
      });
    } catch (error) {
      // Behind a load balancer, a new connection may reach a server that works.
      if (!(error instanceof ApiError && error.status < 500)) transport.retire();
      // The probe took an old connection, which may have been cut together with the one that failed. That is no outage.
      if (again && error instanceof ConnectionError && transport.dials === dials)
        return this.#probe(transport, deadline, false);
      throw error;
    }
  }

  /** Probes as a restarted process would, with nothing of this client's connection pool. */
  async #probeAfresh(deadline: number): Promise<void> {
    const done = new AbortController();
    try {
      const credentials = await this.credentials.get();
      await this.#probe(new Transport(this.config, credentials, this.context.clock, done.signal), deadline);
    } finally {
      done.abort();
    }
  }

  /** Runs a call under the request's deadline and signal. */
  async #withDeadline<T>(
    { deadline = DEADLINE, signal }: Request,
    call: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const attempt = new AbortController();
    const cancelDeadline = this.context.clock.after(deadline, () => attempt.abort(deadlineError(deadline)));
    const stopListening = onAbort(signal, () => attempt.abort(signal?.reason));
    try {
      return await unlessAborted(call(attempt.signal), attempt.signal);
    } finally {
      cancelDeadline();
      stopListening();
    }
  }

  /** Resolves with a successful response, whose body the caller must read. */
  #request(transport: Transport, request: Request, signal: AbortSignal): Promise<HttpResponse> {
    return this.#withResends(request, signal, async (httpRequest, credentials) => {
      const { method, path } = httpRequest;
      let response: HttpResponse | undefined;
      try {
        response = await transport.send(httpRequest, credentials);
      } finally {
        if (response || !signal.aborted) this.context.answered?.(method, response?.status);
      }
      const { status, headers, body } = response;
      this.context.log.detail(6, 'request', { method, path, status });
      if (headers.date) this.#serverDate = { text: headers.date, at: this.context.clock.monotonic() };
      if (status < 200 || status >= 300) throw await readApiError(response, signal);
      // If the call is given up before this response reaches it, nobody will read the body.
      onAbort(signal, () => discard(body));
      return response;
    });
  }

  /** Sends again only what the server is known not to have acted on. */
  async #withResends<T>(
    request: Request,
    signal: AbortSignal,
    send: (request: HttpRequest, credentials: Credentials) => Promise<T>,
  ): Promise<T> {
    let credentials = await this.credentials.get();
    for (let resends = 0; ; resends++) {
      signal.throwIfAborted();
      try {
        return await send(this.#toHttp(request, credentials, signal), credentials);
      } catch (error) {
        if (this.context.waitsWhenThrottled && hasStatus(error, 429)) {
          await sleep(this.context.clock, error.retryAfter || SECOND, signal);
          resends--;
          continue;
        }
        if (resends === RESENDS) throw error;
        const fresh = hasStatus(error, 401) && resends === 0 ? await this.credentials.replace(credentials) : undefined;
        if (fresh) credentials = fresh;
        // A throttled write goes back to its caller, who must check again that it may still write.
        else if (hasStatus(error, 429) && request.method === 'GET' && error.retryAfter <= 5 * SECOND)
          await sleep(this.context.clock, error.retryAfter || SECOND, signal);
        else if (!(error instanceof RefusedError)) throw error;
      }
    }
  }

  #toHttp(
    { method, path, query = {}, headers, body }: Request,
    credentials: Credentials,
    signal: AbortSignal,
  ): HttpRequest {
    const search = Object.entries(query)
      .flatMap(([key, value]) => (value ? [`${key}=${encodeURIComponent(value)}`] : []))
      .join('&');
    return {
      method,
      // A gateway may serve the API under a prefix. Joined, so that an open stream keeps one string and not its parts.
      path: [this.config.server.pathname.replace(/\/$/, ''), path, search && '?', search].join(''),
      headers: {
        accept: 'application/json',
        'user-agent': USER_AGENT,
        ...(body === undefined ? {} : { 'content-type': 'application/json' }),
        ...credentials.headers,
        ...headers,
      },
      body: body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      signal,
    };
  }
}
