import { Agent, request } from 'node:http';
import type { Socket } from 'node:net';
import { onAbort } from '../../base/abort.ts';
import { SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { ConnectionError, RefusedError } from '../errors.ts';
import { fromIncomingMessage, type HttpRequest, type HttpResponse } from './message.ts';

/** HTTP/1.1, for servers that offer no h2. Each watch takes a connection of its own. */
export class Http1Pool {
  readonly #agent = new Agent({ keepAlive: true, maxFreeSockets: 16, timeout: 15 * SECOND });
  readonly #retired = new WeakSet<Socket>();

  constructor(
    private readonly host: string,
    dial: () => Promise<Socket>,
  ) {
    const keepSocketAlive = this.#agent.keepSocketAlive.bind(this.#agent);
    Object.assign(this.#agent, {
      createConnection(_: unknown, done: (error: unknown, socket?: Socket) => void): void {
        dial().then((socket) => done(null, socket), done);
      },
      keepSocketAlive: (socket: Socket) => !this.#retired.has(socket) && keepSocketAlive(socket),
    });
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const sending = request({ agent: this.#agent, method, path, headers: { ...headers, host: this.host } });
      const stopListening = onAbort(signal, () => sending.destroy(signal.reason as Error));
      sending.on('response', (message) => {
        stopListening();
        // After an early response the server may never read the rest of the body, and Node would wait for that.
        if (!sending.writableFinished) message.once('end', () => sending.writableFinished || sending.socket?.destroy());
        resolve(fromIncomingMessage(message));
      });
      sending.on('error', (error) => {
        stopListening();
        // The server may close an idle connection just as we use it again.
        reject(new (sending.reusedSocket ? RefusedError : ConnectionError)(messageOf(error)));
      });
      sending.end(body);
    });
  }

  /** Closes the idle connections, and each of the others when its request ends. */
  retire(): void {
    for (const sockets of Object.values(this.#agent.sockets)) sockets?.forEach((socket) => this.#retired.add(socket));
    for (const sockets of Object.values(this.#agent.freeSockets)) sockets?.forEach((socket) => socket.destroy());
  }

  destroy(): void {
    this.#agent.destroy();
  }
}
