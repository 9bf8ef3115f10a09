import type { Socket } from 'node:net';
import { onAbort, unlessAborted } from '../../base/abort.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import type { Log } from '../../base/log.ts';
import { VERSION } from '../../base/version.ts';
import { CredentialProvider, type Credentials } from './credentials.ts';
import { ConnectionError, DeadlineError, hasStatus, MalformedError, RefusedError } from '../errors.ts';
import { type HttpResponse, type HttpRequest, readApiError, readResponse } from './message.ts';
import type { RestConfig } from './kubeconfig.ts';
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
  body?: unknown;
  /** For an answer that stays open: once its headers are in, this takes the place of the deadline. */
  lifetime?: number;
}

export type PatchOperation = { op: 'add' | 'replace'; path: string; value: unknown } | { op: 'remove'; path: string };

export interface ClientContext {
  clock: Clock;
  log: Log;
  /** Closes every connection. */
  stop: AbortSignal;
  fieldManager?: string;
  /** Hears of each request; the status is undefined when no answer came. */
  answered?(method: string, status: number | undefined): void;
}

const DEADLINE = 30 * SECOND;
const GATEWAY_FAULTS = [502, 503, 504];
const RESENDS = 3;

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
    this.reachability = new Reachability(config.server.origin, (limit) => this.#probe(limit), clock, log, stop);
  }

  /** Loads the credentials, so that unusable ones fail at start. It does not need the server to be up. */
  static async open(access: RestConfig, context: ClientContext): Promise<Client> {
    const credentials = new CredentialProvider(access, context.clock);
    const transport = new Transport(access, await credentials.get(), context.clock, context.stop);
    return new Client(access, credentials, transport, context);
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
    await this.stream(request, (chunk) => (text += chunk));
    const value = parseJson(text);
    if (value === undefined) throw new MalformedError('the answer is not JSON');
    return value;
  }

  /** Hands over a successful answer's text as it arrives, and resolves at its end. `opened` hears of its headers. */
  async stream(request: Request, take: (text: string) => void, opened?: () => void): Promise<void> {
    try {
      await this.#within(request, async (signal, setDeadline) => {
        await this.reachability.check(signal);
        const answer = await this.#ask(request, signal);
        signal.throwIfAborted();
        if (request.lifetime) setDeadline(request.lifetime);
        opened?.();
        await readResponse(answer, take);
      });
    } catch (error) {
      if (error instanceof ConnectionError) this.reachability.doubt('no answer');
      if (hasStatus(error, ...GATEWAY_FAULTS)) this.reachability.doubt('gateway');
      throw error;
    }
  }

  /** Gives `handshake` a connection of its own on which to send the request. It is closed if the handshake fails. */
  upgrade<T>(request: Request, handshake: (socket: Socket, request: HttpRequest) => Promise<T>): Promise<T> {
    return this.#within(request, (signal) =>
      this.#withResends(request, signal, async (exchange, credentials) => {
        const socket = await this.transport.connect(credentials, signal);
        try {
          return await handshake(socket, exchange);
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

  #probe(deadline: number): Promise<void> {
    const request: Request = { method: 'GET', path: '/version', deadline, signal: this.context.stop };
    return this.#within(request, async (signal) => readResponse(await this.#ask(request, signal), () => {}));
  }

  /** Runs a call under its deadline and its caller's signal. */
  async #within<T>(
    request: Request,
    call: (signal: AbortSignal, setDeadline: (deadline: number) => void) => Promise<T>,
  ): Promise<T> {
    const attempt = new AbortController();
    let cancelDeadline = (): void => {};
    const setDeadline = (deadline: number): void => {
      cancelDeadline();
      cancelDeadline = this.context.clock.after(deadline, () =>
        attempt.abort(new DeadlineError(`the API server did not answer within ${formatDuration(deadline)}`)),
      );
    };
    setDeadline(request.deadline ?? DEADLINE);
    const stopListening = onAbort(request.signal, () => attempt.abort(request.signal?.reason));
    try {
      return await unlessAborted(call(attempt.signal, setDeadline), attempt.signal);
    } finally {
      cancelDeadline();
      stopListening();
    }
  }

  /** Resolves with a successful response. */
  #ask(request: Request, signal: AbortSignal): Promise<HttpResponse> {
    return this.#withResends(request, signal, (exchange, credentials) => this.#send(exchange, credentials));
  }

  /** Sends again only what the server is known not to have acted on. */
  async #withResends<T>(
    request: Request,
    signal: AbortSignal,
    send: (request: HttpRequest, credentials: Credentials) => Promise<T>,
  ): Promise<T> {
    let identity = await this.credentials.get();
    for (let resends = 0; ; resends++) {
      try {
        return await send(this.#exchange(request, identity, signal), identity);
      } catch (error) {
        if (resends === RESENDS) throw error;
        const fresh = hasStatus(error, 401) && resends === 0 ? await this.credentials.replace(identity) : undefined;
        if (fresh) identity = fresh;
        // A throttled write goes back to its caller, who must check again that it may still write.
        else if (hasStatus(error, 429) && request.method === 'GET' && error.retryAfter <= 5 * SECOND)
          await sleep(this.context.clock, error.retryAfter || SECOND, signal);
        else if (!(error instanceof RefusedError)) throw error;
      }
    }
  }

  #exchange(
    { method, path, query = {}, headers, body }: Request,
    identity: Credentials,
    signal: AbortSignal,
  ): HttpRequest {
    const search = Object.entries(query)
      .flatMap(([key, value]) => (value ? [`${key}=${encodeURIComponent(value)}`] : []))
      .join('&');
    return {
      method,
      // A gateway may serve the API under a prefix.
      path: `${this.config.server.pathname.replace(/\/$/, '')}${path}${search && `?${search}`}`,
      headers: {
        accept: 'application/json',
        'user-agent': `cainjector/${VERSION}`,
        ...(body === undefined ? {} : { 'content-type': 'application/json' }),
        ...identity.headers,
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal,
    };
  }

  async #send(exchange: HttpRequest, identity: Credentials): Promise<HttpResponse> {
    let answer: HttpResponse | undefined;
    try {
      answer = await this.transport.send(exchange, identity);
    } finally {
      if (answer || !exchange.signal.aborted) this.context.answered?.(exchange.method, answer?.status);
    }
    this.context.log.detail(6, 'request', { method: exchange.method, path: exchange.path, status: answer.status });
    this.#serverDate = answer.headers.date
      ? { text: answer.headers.date, at: this.context.clock.monotonic() }
      : this.#serverDate;
    if (answer.status >= 200 && answer.status < 300) return answer;
    throw await readApiError(answer);
  }
}
