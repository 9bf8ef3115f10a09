import { once } from 'node:events';
import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants, type Settings } from 'node:http2';
import type { Socket } from 'node:net';
import { onAbort } from '../../base/abort.ts';
import { type Clock, MINUTE, SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { ConnectionError, DeadlineError, RefusedError } from '../errors.ts';
import { discard, type HttpRequest, type HttpResponse, ignoreError } from './message.ts';

const SILENCE = 15 * SECOND;
const PING_DEADLINE = 10 * SECOND;
const STREAM_WINDOW = 256 * 1024;
const CONNECTION_WINDOW = 1024 * 1024;
/** In megabytes. It counts queued request bodies, and the default of 10 refuses streams once they add up. */
const MAX_SESSION_MEMORY = 256;
/** Node counts a body that was never sent against the session's memory for good, even once it has freed it. */
const MAX_UNSENT = 64 * 1024 * 1024;
/** Requests in a row that got no response. */
const MAX_FAILURES = 3;
/** Time for the requests on a failing connection to reach their deadlines. */
const DRAIN = MINUTE;

/** One HTTP/2 connection. It closes itself when it has been dropped in silence, or keeps failing. */
export class Http2Connection {
  readonly #session: ClientHttp2Session;
  #streams = 0;
  #capacity = 0;
  #failures = 0;
  #unsent = 0;
  readonly #streamClosed = (): void => void this.#streams--;
  /** The first thing that the server sent was a GOAWAY, as a gateway does at shutdown. Resending would dial in a loop. */
  #draining = false;
  #heardAt: number;
  #cancelTimer: () => void;

  /** `spare` says whether the pool could do without this connection. */
  constructor(
    private readonly socket: Socket,
    private readonly server: URL,
    private readonly clock: Clock,
    private readonly pool: { spare(): boolean; closed(): void },
  ) {
    this.#session = connect(server.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW },
      maxSessionMemory: MAX_SESSION_MEMORY,
    });
    this.#heardAt = clock.monotonic();
    this.#cancelTimer = clock.after(PING_DEADLINE, () => this.destroy('the server sent no HTTP/2 settings'));
    // Each stream reports the error to its own caller.
    this.#session.on('error', ignoreError);
    this.#session.once('goaway', (_, lastStream) => (this.#draining = lastStream === 0));
    this.#session.on('remoteSettings', ({ maxConcurrentStreams: limit = 100 }: Settings) => {
      // The server may count a stream as open a little longer than we do.
      this.#capacity = Math.max(1, Math.floor(Math.min(limit, 1000) * 0.95));
    });
    this.#session.once('close', () => {
      this.#cancelTimer();
      pool.closed();
    });
  }

  /** Resolves once the server has said how many streams it allows. */
  async opened(): Promise<void> {
    const closed = new AbortController();
    this.#session.once('close', () => closed.abort());
    try {
      await once(this.#session, 'remoteSettings', { signal: closed.signal });
      this.#session.setLocalWindowSize(CONNECTION_WINDOW);
    } catch (error) {
      throw new ConnectionError(closed.signal.aborted ? 'the connection closed at once' : messageOf(error));
    }
    // Were this a success, the pool would dial again at once.
    if (!this.open) throw new ConnectionError('the server takes no new requests');
    this.#cancelTimer();
    this.#listen();
  }

  /** False after a GOAWAY: the streams under way finish, and new ones go elsewhere. */
  get open(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  get hasRoom(): boolean {
    return this.open && this.#streams < this.#capacity;
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    let stream: ClientHttp2Stream;
    try {
      // Node's own authority has no brackets around an IPv6 address, which gateways reject.
      const line = { ':method': method, ':authority': this.server.host, ':path': path };
      stream = this.#session.request({ ...headers, ...line }, { endStream: !body });
    } catch (error) {
      this.#countFailure();
      return Promise.reject(new RefusedError(messageOf(error)));
    }
    this.#streams++;
    stream.on('error', ignoreError).on('close', this.#streamClosed);
    if (body) this.#sendBody(stream, body);
    return this.#response(stream, signal);
  }

  /** The server may answer, or reset the stream, before it has read the body. It does so for a 401, 403, 413 or 429. */
  #sendBody(stream: ClientHttp2Stream, body: string | Buffer): void {
    const size = Buffer.byteLength(body);
    let sent = false;
    stream.once('response', () => (sent = stream.writableFinished));
    // Node would keep the stream, and wait for ever to send the rest.
    stream.once('end', () => stream.writableFinished || discard(stream));
    stream.once('close', () => {
      if (!sent && (this.#unsent += size) > MAX_UNSENT) this.retire();
    });
    stream.end(body);
  }

  /** Leaves no listener on the stream, which may be a watch that stays open for minutes. */
  #response(stream: ClientHttp2Stream, signal: AbortSignal): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const closed = (): void => {
        stopListening();
        if (!signal.aborted || signal.reason instanceof DeadlineError) this.#countFailure();
        const cause = stream.errored ? messageOf(stream.errored) : 'the connection closed';
        const refused = stream.rstCode === constants.NGHTTP2_REFUSED_STREAM && !this.#draining;
        reject(refused ? new RefusedError(cause) : new ConnectionError(cause));
      };
      const stopListening = onAbort(signal, () => discard(stream));
      stream.on('close', closed).once('response', (headers) => {
        stopListening();
        stream.off('close', closed);
        this.#failures = 0;
        this.#heardAt = this.clock.monotonic();
        resolve({ status: Number(headers[':status']), headers, body: stream });
      });
    });
  }

  /** A connection can answer pings and yet fail every request, as when a gateway has lost its backend. */
  #countFailure(): void {
    if (++this.#failures < MAX_FAILURES || !this.open) return;
    this.retire();
    // Its watches may be as dead as its requests.
    const cancel = this.clock.after(DRAIN, () => this.destroy('the connection kept failing'));
    this.#session.once('close', cancel);
  }

  /** Takes no new streams. */
  retire(): void {
    this.#session.close();
  }

  destroy(cause: string): void {
    this.#session.destroy(new Error(cause));
    // The session would first wait to flush a GOAWAY to a peer that may be gone.
    this.socket.destroy();
  }

  #listen(): void {
    const left = this.#heardAt + SILENCE - this.clock.monotonic();
    if (left > 0) this.#cancelTimer = this.clock.after(left, () => this.#listen());
    // A session that ended in good order waits for the peer to close the socket, and the peer may be gone.
    else if (this.#session.destroyed || (this.#streams === 0 && this.pool.spare())) this.destroy('idle');
    else this.#ping();
  }

  #ping(): void {
    this.#cancelTimer = this.clock.after(PING_DEADLINE, () => this.destroy('the connection went silent'));
    const answered = (error: Error | null): void => {
      if (error) return;
      this.#cancelTimer();
      this.#heardAt = this.clock.monotonic();
      this.#listen();
    };
    // After a GOAWAY Node sends no ping, yet watches run on for minutes. Settings are acknowledged just as well.
    if (this.#session.closed) this.#session.settings({}, answered);
    else this.#session.ping(answered);
  }
}
