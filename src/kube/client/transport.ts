// client-node's own client is not used. Importing it costs 69 MiB, it has no HTTP/2, and its watches swallow errors.
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { onAbort, unlessAborted } from '../../base/abort.ts';
import type { Clock } from '../../base/clock.ts';
import type { Credentials } from './credentials.ts';
import { dial } from './dial.ts';
import type { HttpResponse, HttpRequest } from './message.ts';
import type { Http1Pool } from './http1.ts';
import { Http2Connection } from './http2.ts';
import type { RestConfig } from './rest-config.ts';

/** The connections to the API server: as few HTTP/2 connections as hold all streams, or else HTTP/1.1. */
export class Transport {
  readonly #connections = new Set<Http2Connection>();
  #http1?: Http1Pool;
  #opening?: Promise<void>;
  /** How many connections it has tried to open. */
  dials = 0;

  constructor(
    private readonly config: RestConfig,
    private credentials: Credentials,
    private readonly clock: Clock,
    private readonly stop: AbortSignal,
  ) {
    onAbort(stop, () => {
      for (const connection of this.#connections) connection.destroy('stopping');
      this.#http1?.destroy();
    });
  }

  async send(request: HttpRequest, credentials: Credentials): Promise<HttpResponse> {
    if (credentials.certificateId !== this.credentials.certificateId) this.retire();
    this.credentials = credentials;
    for (;;) {
      request.signal.throwIfAborted();
      if (this.#http1) return this.#http1.send(request);
      for (const connection of this.#connections) if (connection.hasRoom) return connection.send(request);
      // One attempt at a time, shared by everyone who waits.
      this.#opening ??= this.#open().finally(() => (this.#opening = undefined));
      await unlessAborted(this.#opening, request.signal);
    }
  }

  /** Later requests take new connections. Those under way finish where they are. */
  retire(): void {
    for (const connection of this.#connections) connection.retire();
    this.#http1?.retire();
  }

  /** An HTTP/1.1 connection outside the pool. The caller closes it. */
  connect(credentials: Credentials, signal: AbortSignal): Promise<Socket> {
    return dial(this.config, credentials, ['http/1.1'], this.clock, signal);
  }

  #dial(protocols: string[]): Promise<Socket> {
    this.dials++;
    return dial(this.config, this.credentials, protocols, this.clock, this.stop);
  }

  async #open(): Promise<void> {
    const { server } = this.config;
    const { certificateId } = this.credentials;
    const socket = await this.#dial(['h2', 'http/1.1']);
    if ((socket as Partial<TLSSocket>).alpnProtocol !== 'h2') {
      socket.destroy();
      const { Http1Pool } = await import('./http1.ts');
      this.#http1 = new Http1Pool(server.host, () => this.#dial(['http/1.1']));
      return;
    }
    const connection: Http2Connection = new Http2Connection(socket, server, this.clock, {
      spare: () => [...this.#connections].some((other) => other !== connection && other.hasRoom),
      closed: () => this.#connections.delete(connection),
    });
    this.#connections.add(connection);
    await connection.opened();
    if (certificateId !== this.credentials.certificateId) connection.retire();
  }
}
