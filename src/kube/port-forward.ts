import type { IncomingMessage } from 'node:http';
import { Duplex, PassThrough, Writable } from 'node:stream';
import type { KubeConfig } from '@kubernetes/client-node';
import type { WebSocketInterface } from '@kubernetes/client-node/dist/web-socket-handler.js';
import type WebSocket from 'ws';
import { onAbort, unlessAborted } from '../base/abort.ts';
import { messageOf } from '../base/text.ts';
import type { Client } from './client/client.ts';
import { fromIncomingMessage, readApiError } from './client/message.ts';
import { ConnectionError } from './errors.ts';
import type { NamespacedName } from './names.ts';
import { pathOf, PODS } from './resource.ts';

const PROTOCOL = 'v4.channel.k8s.io';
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
  const [{ PortForward }, { default: WebSocket }] = await Promise.all([
    import('@kubernetes/client-node/dist/portforward.js'),
    import('ws'),
  ]);
  const sent = new PassThrough();
  let webSocket: WebSocket | undefined;
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => webSocket?.resume(),
    write: (chunk: Buffer, _, done) => sent.write(chunk, done),
    destroy(error, done) {
      webSocket?.terminate();
      done(error);
    },
  });
  // An error may come before the caller listens. It stays in `stream.errored`.
  stream.on('error', () => {});
  const received = sink((bytes) => stream.push(bytes) || webSocket?.pause());
  const errors = sink((bytes) => stream.destroy(new PortForwardError(bytes.toString('utf8', 0, MAX_CAUSE))));

  // client-node speaks the protocol. The connection is ours: it has the proxy, the credentials and the deadline.
  const path = pathOf({ resource: PODS, ...pod, subresource: 'portforward' });
  const connect: WebSocketInterface['connect'] = (_path, _onText, onMessage) =>
    client.upgrade({ method: 'GET', path, query: { ports: String(port) }, signal }, (socket, request) => {
      const { host } = client.config.server;
      // The socket already has TLS where the server does.
      const opening = new WebSocket(`ws://${host}${request.path}`, PROTOCOL, {
        createConnection: () => socket,
        // The kubelet answers 406 to a request for JSON.
        headers: { ...request.headers, host, accept: '*/*' },
        maxPayload: MAX_MESSAGE,
      });
      opening.on('message', (message: Buffer) => onMessage?.(message[0] ?? 0, message.subarray(1)));
      opening.on('open', () => {
        webSocket = opening;
        opening.on('error', (error) => stream.destroy(new ConnectionError(messageOf(error))));
        opening.on('close', () => stream.push(null));
      });
      return unlessAborted(opened(opening, request.signal), request.signal);
    });
  // With a handler of its own it needs no kubeconfig.
  const forward = new PortForward({} as KubeConfig, true, { connect });
  await forward.portForward(pod.namespace, pod.name, [port], received, errors, sent);
  const stopListening = onAbort(signal, () => stream.destroy(signal.reason as Error));
  return stream.once('close', stopListening);
}

function opened(webSocket: WebSocket, signal: AbortSignal): Promise<WebSocket> {
  return new Promise((resolve, reject) => {
    webSocket.on('error', (error) => reject(new ConnectionError(messageOf(error))));
    webSocket.on('unexpected-response', (_, response: IncomingMessage) => {
      readApiError(fromIncomingMessage(response), signal).then(reject, reject);
    });
    webSocket.on('open', () => resolve(webSocket));
  });
}

/** Each channel's first message holds only the port, so it arrives here empty. */
function sink(take: (bytes: Buffer) => unknown): Writable {
  return new Writable({
    write(bytes: Buffer, _, done) {
      if (bytes.length > 0) take(bytes);
      done();
    },
  });
}
