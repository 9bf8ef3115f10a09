import { setMaxListeners } from 'node:events';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import * as https from 'node:https';
import type { Server } from 'node:net';
import { text } from 'node:stream/consumers';
import type { ControlPlane } from '../control-plane.ts';
import { anyCall, type Call, type Interference, type Match } from './call.ts';
import { listen, type Listening } from './listen.ts';

export interface HttpProxyOptions {
  /** Default `h2`. `plain` is HTTP/1.1 with no TLS that adds the controller's token, as `kubectl proxy` does. */
  protocol?: 'h2' | 'http/1.1' | 'plain';
  /** Streams on one HTTP/2 connection. Default 100, as on the API server. */
  maxStreams?: number;
  /** Replaces the `limit` of paged lists, so that a few objects make several pages. */
  pageSize?: number;
}

export interface Fault {
  /** The calls that it has hit. */
  hits: Call[];
  lift(): void;
}

/** Headers that describe one connection, and so are not passed on. */
const HOP_BY_HOP = /^(:.*|host|connection|keep-alive|transfer-encoding)$/;
const endToEnd = (headers: http.IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));

/** A gateway in front of the real API server that fails on demand. It passes tokens on, but no client certificate. */
export class HttpProxy {
  url!: string;
  port!: number;
  /** Leads through the proxy, as the controller. */
  kubeconfig!: string;
  /** Every request so far, oldest first. A long run may empty it. */
  readonly calls: Call[] = [];
  #listening!: Listening;
  #draining = false;
  #pageSize?: number;
  #earlyStatus?: number;
  #upstream!: https.RequestOptions & { agent: https.Agent; headers: Record<string, string> };
  readonly #sessions = new Set<http2.ServerHttp2Session>();
  readonly #watches = new Map<Call, { answer: http.IncomingMessage; response: http.ServerResponse }>();
  readonly #faults = new Set<Fault & { match: Match; interfere: Interference; lifted: AbortSignal }>();

  async start(
    cluster: ControlPlane,
    { protocol = 'h2', maxStreams = 100, pageSize }: HttpProxyOptions = {},
  ): Promise<this> {
    this.#pageSize = pageSize;
    const plain = protocol === 'plain';
    const agent = new https.Agent({ ca: cluster.ca.cert, keepAlive: true, timeout: 30_000 });
    const headers: Record<string, string> = plain ? { authorization: `Bearer ${cluster.controller.token}` } : {};
    this.#upstream = { host: '127.0.0.1', port: cluster.port, agent, headers };

    const { cert, key } = await cluster.ca.issue({ hosts: ['127.0.0.1', '::1'] });
    const server: Server = {
      plain: () => http.createServer(),
      'http/1.1': () => https.createServer({ cert, key }),
      h2: () => http2.createSecureServer({ cert, key, noDelay: true, settings: { maxConcurrentStreams: maxStreams } }),
    }[protocol]();
    server.on('session', (session: http2.ServerHttp2Session) => {
      if (this.#draining) return session.close();
      this.#sessions.add(session);
      session.once('close', () => this.#sessions.delete(session));
    });
    // It fails only when the caller has gone in the middle of a request.
    server.on('request', (request, response) => this.#serve(request, response).catch(() => response.destroy()));
    this.#listening = await listen(server);
    this.port = this.#listening.port;
    this.url = `${plain ? 'http' : 'https'}://${this.#listening.authority}`;
    this.kubeconfig = cluster.writeKubeconfig({ cluster: { server: this.url }, ...(plain && { user: {} }) });
    return this;
  }

  /** When each connection came in, in milliseconds since 1970. */
  get attempts(): number[] {
    return this.#listening.attempts;
  }

  /** How many connections are open. */
  get connections(): number {
    return this.#listening.sockets.size;
  }

  /** The watches that the API server has accepted and that are still open. */
  get watches(): Call[] {
    return [...this.#watches.keys()];
  }

  /** Interferes with the matching calls until it is lifted, as in `plant(about('secrets'), failWith(429, 2))`. */
  plant(match: Match, interfere: Interference): Fault {
    const lifting = new AbortController();
    setMaxListeners(0, lifting.signal);
    const lift = () => {
      this.#faults.delete(fault);
      lifting.abort();
    };
    const fault = { hits: [], match, interfere, lifted: lifting.signal, lift };
    this.#faults.add(fault);
    return fault;
  }

  /** Until `restore`, answers each patch with this status before reading its body. It does not appear in `calls`. */
  answerEarly(status: number): void {
    this.#earlyStatus = status;
  }

  /** Lifts every fault. */
  restore(): void {
    this.#earlyStatus = undefined;
    this.#draining = false;
    for (const fault of this.#faults) fault.lift();
  }

  /** Sends GOAWAY on every HTTP/2 connection. Their open streams run on. */
  goAway(): void {
    for (const session of this.#sessions) session.close();
  }

  /** Until `restore`, greets each new HTTP/2 connection with a GOAWAY. */
  drain(): void {
    this.#draining = true;
  }

  /** Closes every connection. */
  cut(): void {
    for (const socket of this.#listening.sockets) socket.destroy();
  }

  /** Writes text into open watches, such as a malformed line. */
  writeToWatches(content: string, match = anyCall): void {
    for (const [call, { response }] of this.#watches) if (match(call)) response.write(content);
  }

  /** Ends open watches in good order, as the API server does at their timeout, after `lastWords` if there are any. */
  endWatches(match = anyCall, lastWords = ''): void {
    for (const [call, { answer, response }] of this.#watches) {
      if (!match(call)) continue;
      this.#watches.delete(call);
      answer.unpipe(response);
      response.end(lastWords);
    }
  }

  async stop(): Promise<void> {
    await this.#listening.stop();
    this.#upstream.agent.destroy();
  }

  async #serve(request: http.IncomingMessage, response: http.ServerResponse) {
    const { pathname: path, searchParams: query } = new URL(request.url!, this.url);
    const { method = 'GET', headers } = request;
    if (this.#earlyStatus && method === 'PATCH') return response.writeHead(this.#earlyStatus).end();
    const call: Call = {
      method,
      path,
      query,
      headers,
      body: '',
      watch: query.has('watch'),
      time: Date.now(),
      open: true,
    };
    response.once('close', () => {
      call.open = false;
      this.#watches.delete(call);
    });
    call.body = await text(request);
    this.calls.push(call);
    for (const fault of this.#faults) {
      if (!fault.match(call)) continue;
      fault.hits.push(call);
      const reply = await fault.interfere(call, fault.lifted);
      if (!call.open) return;
      if (reply) return response.writeHead((call.status = reply.status), reply.headers).end(reply.body);
    }
    if (this.#pageSize && query.has('limit')) query.set('limit', String(this.#pageSize));
    this.#forward(call, `${path}?${query}`, response);
  }

  #forward(call: Call, path: string, response: http.ServerResponse) {
    // Without a length, Node would send the body of a DELETE unframed, and it would be read as the next request.
    const length = call.body ? { 'content-length': Buffer.byteLength(call.body) } : {};
    const headers = { ...endToEnd(call.headers), ...length, ...this.#upstream.headers };
    const asking = https.request({ ...this.#upstream, method: call.method, path, headers }, (answer) => {
      if (!call.open) return;
      response.writeHead((call.status = answer.statusCode!), endToEnd(answer.headers));
      if (call.watch && call.status === 200) {
        response.flushHeaders?.();
        this.#watches.set(call, { answer, response });
        answer.once('end', () => this.#watches.delete(call));
      }
      answer.on('error', (error) => response.writableEnded || response.destroy(error)).pipe(response);
    });
    asking.on('error', () => {
      if (call.open && !response.headersSent) response.writeHead((call.status = 502)).end('Bad Gateway');
    });
    response.once('close', () => asking.destroy());
    asking.end(call.body || undefined);
  }
}

/** Starts an HTTP proxy in front of the API server. Call its `stop()` when done. */
export function startHttpProxy(cluster: ControlPlane, options?: HttpProxyOptions): Promise<HttpProxy> {
  return new HttpProxy().start(cluster, options);
}
