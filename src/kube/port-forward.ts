import type { IncomingMessage } from 'node:http';
import { Duplex } from 'node:stream';
import type WebSocket from 'ws';
import { onAbort, unlessAborted } from '../base/abort.ts';
import { messageOf } from '../base/text.ts';
import type { Client } from './client/client.ts';
import { fromIncomingMessage, readApiError } from './client/message.ts';
import { ConnectionError } from './errors.ts';
import type { NamespacedName } from './names.ts';
import { pathOf, PODS } from './resource.ts';

/** Each message starts with its channel's number. The first message of each channel holds only the port. */
const PROTOCOL = 'v4.channel.k8s.io';
const DATA_CHANNEL = 0;
const MAX_MESSAGE = 1024 * 1024;
const MAX_CAUSE = 600;

/** The kubelet could not connect to the port, or lost the connection. */
export class PortForwardError extends Error {
  /** Nothing listens on the Pod's loopback address. The server may still listen on the Pod's own address. */
  get refused(): boolean {
    return /connection refused/i.test(this.message);
  }
}

/**
 * A connection to a port on a Pod's loopback address, through the API server. It needs `get` on pods/portforward, and
 * from Kubernetes 1.35 `create` too. Rejects with an ApiError if the API server refuses.
 *
 * The kubelet dials only after it has accepted the request, so a closed port is a PortForwardError on the stream, and
 * on a TLS socket over it. The signal also ends the open stream.
 */
export async function portForward(
  client: Client,
  pod: NamespacedName,
  port: number,
  signal: AbortSignal,
): Promise<Duplex> {
  const { default: WebSocket } = await import('ws');
  const path = pathOf({ resource: PODS, ...pod, subresource: 'portforward' });
  return client.upgrade({ method: 'GET', path, query: { ports: String(port) }, signal }, (socket, request) => {
    const { host } = client.config.server;
    // The socket already has TLS where the server does.
    const webSocket = new WebSocket(`ws://${host}${request.path}`, PROTOCOL, {
      createConnection: () => socket,
      // The kubelet answers 406 to a request for JSON.
      headers: { ...request.headers, host, accept: '*/*' },
      maxPayload: MAX_MESSAGE,
    });
    const opened = new Promise<Duplex>((resolve, reject) => {
      webSocket.on('error', (error) => reject(new ConnectionError(messageOf(error))));
      webSocket.on('unexpected-response', (_, response: IncomingMessage) => {
        readApiError(fromIncomingMessage(response), request.signal).then(reject, reject);
      });
      webSocket.on('open', () => resolve(dataChannel(webSocket, signal)));
    });
    return unlessAborted(opened, request.signal);
  });
}

function dataChannel(webSocket: WebSocket, signal: AbortSignal): Duplex {
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => webSocket.resume(),
    // A failed write is followed by the close, or by the kubelet's message that gives the cause.
    write: (chunk: Buffer, _, done) => webSocket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), () => done()),
    destroy(error, done) {
      webSocket.terminate();
      done(error);
    },
  });
  // An error may come before the caller listens. It stays in `stream.errored`.
  stream.on('error', () => {});
  const started = new Set<number | undefined>();
  webSocket.on('message', (message: Buffer) => {
    const payload = message.subarray(started.has(message[0]) ? 1 : 3);
    started.add(message[0]);
    if (payload.length === 0) return;
    if (message[0] !== DATA_CHANNEL) stream.destroy(new PortForwardError(payload.toString('utf8', 0, MAX_CAUSE)));
    else if (!stream.push(payload)) webSocket.pause();
  });
  webSocket.on('error', (error) => stream.destroy(new ConnectionError(messageOf(error))));
  webSocket.on('close', () => stream.push(null));
  const stopListening = onAbort(signal, () => stream.destroy(signal.reason as Error));
  return stream.once('close', stopListening);
}
