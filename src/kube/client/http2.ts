import { once } from 'node:events';
import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants, type Settings } from 'node:http2';
import type { Socket } from 'node:net';
import { onAbort } from '../../base/abort.ts';
import { type Clock, SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { ConnectionError, RefusedError } from '../errors.ts';
import type { HttpResponse, HttpRequest } from './message.ts';

const SILENCE = 15 * SECOND;
const PING_DEADLINE = 10 * SECOND;
const STREAM_WINDOW = 256 * 1024;
const CONNECTION_WINDOW = 1024 * 1024;

/** One HTTP/2 connection, which notices when it has been dropped in silence. */
export class Http2Connection {
  readonly #session: ClientHttp2Session;
  #streams = 0;
  #capacity = 0;
  /** Greeted with a GOAWAY, as by a gateway that is shutting down. Sending again would only dial in a loop. */
  #unwelcome = false;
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
      // In megabytes. It counts queued request bodies, and the default of 10 refuses streams once they add up.
      maxSessionMemory: 256,
    });
    this.#heardAt = clock.monotonic();
    this.#cancelTimer = clock.after(PING_DEADLINE, () => this.destroy('the server sent no HTTP/2 settings'));
    // Each stream reports the error to its own caller.
    this.#session.on('error', () => {});
    this.#session.once('goaway', (_, lastStream) => (this.#unwelcome = lastStream === 0));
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
      return Promise.reject(new RefusedError(messageOf(error)));
    }
    this.#streams++;
    if (body) stream.end(body);
    const stopListening = onAbort(signal, () => stream.close(constants.NGHTTP2_CANCEL));
    return new Promise((resolve, reject) => {
      let cause = 'the connection closed';
      let answered = false;
      stream.on('error', (error) => (cause = messageOf(error)));
      stream.on('close', () => {
        this.#streams--;
        stopListening();
        if (answered) return;
        const refused = stream.rstCode === constants.NGHTTP2_REFUSED_STREAM && !this.#unwelcome;
        reject(refused ? new RefusedError(cause) : new ConnectionError(cause));
      });
      stream.on('response', (answer) => {
        answered = true;
        this.#heardAt = this.clock.monotonic();
        resolve({ status: Number(answer[':status']), headers: answer, body: stream, complete: () => !stream.rstCode });
      });
    });
  }

  /** Takes no new streams. */
  retire(): void {
    this.#session.close();
  }

  destroy(cause: string): void {
    this.#session.destroy(new Error(cause));
    // The session would first wait to flush a goodbye to a peer that may be gone.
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
