// TLS handshakes that learn which certificates a server presents, and send no request.
import { once } from 'node:events';
import { connect as connectTcp, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import PQueue from 'p-queue';
import { onAbort, unlessAborted } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import { messageOf } from '../base/text.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { NamespacedName } from '../kube/names.ts';
import { portForward, PortForwardError } from '../kube/port-forward.ts';
import { type Certificate, parseCertificate } from '../pki/certificate.ts';
import type { Chain } from '../pki/verify/verify.ts';
import { memoize } from './memoize.ts';

export interface Destination {
  address: string;
  port: number;
  /** The name to ask for by SNI. */
  host: string;
  /** The Pod that has the address, if one does. */
  pod?: NamespacedName;
}

export type Failure =
  /** No connection was made. */
  | 'unreachable'
  /** The address answered that nothing listens on the port. */
  | 'refused'
  /** The same, of a Pod's loopback address. The server may still listen on the Pod's own. */
  | 'forward refused'
  /** The caller may not port-forward. */
  | 'forbidden'
  /** The server answered with something other than TLS. */
  | 'not TLS'
  /** The server sent a certificate that OpenSSL reads and Go cannot. */
  | 'malformed'
  /** The connection was made, and the handshake did not end. */
  | 'no handshake';

export type Handshake =
  { is: 'done'; chain: Chain; forwarded?: boolean } | { is: 'failed'; failure: Failure; cause: string };

/** Never rejects. */
export type Dial = (destination: Destination) => Promise<Handshake>;

export interface Dialer {
  dial: Dial;
  /** Whether to try a Service's cluster IP when none of its Pods can be reached. */
  clusterIpFallback: boolean;
}

/** Opens a connection, which must end when the signal aborts. */
export type Connect = (destination: Destination, signal: AbortSignal) => Promise<Duplex>;

export interface DialOptions {
  /** For one handshake, from when its turn comes. */
  timeout: number;
  clock: Clock;
  signal: AbortSignal;
  /** Default 64. */
  concurrency?: number;
}

/** How OpenSSL reports bytes that are no TLS record. Which of them it is depends on its version. */
const NOT_TLS = ['ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG'];

class MalformedCertificateError extends Error {}

export async function connectDirectly({ address, port }: Destination, signal: AbortSignal): Promise<Duplex> {
  const socket = connectTcp({ host: address, port, signal }).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

function failed(error: unknown, connected: boolean): Handshake {
  const as = (failure: Failure, cause = messageOf(error)): Handshake => ({ is: 'failed', failure, cause });
  const { code = '', reason } = error as { code?: string; reason?: string };
  if (hasStatus(error, 403)) return as('forbidden', 'you may not port-forward to it');
  if (error instanceof PortForwardError)
    return error.refused ? as('forward refused', 'the port-forward was refused') : as('unreachable');
  if (error instanceof MalformedCertificateError) return as('malformed');
  if (!connected) return as(code === 'ECONNREFUSED' ? 'refused' : 'unreachable');
  return as(NOT_TLS.includes(code) ? 'not TLS' : 'no handshake', reason);
}

function readChain(socket: Duplex, host: string): Promise<Chain> {
  return new Promise((resolve, reject) => {
    // `verify` judges the certificates afterwards, by Go's rules.
    const tls = connectTls({ socket, servername: isIP(host) ? undefined : host, rejectUnauthorized: false });
    tls.on('error', reject).on('close', () => reject(new Error('it closed the connection')));
    tls.on('secureConnect', () => {
      const sent: (Certificate | undefined)[] = [];
      // Despite the name, `issuerCertificate` is simply the next one that the server sent.
      for (let next = tls.getPeerX509Certificate(); next; next = next.issuerCertificate)
        sent.push(parseCertificate(next.raw));
      const [leaf, ...others] = sent.filter((certificate) => certificate !== undefined);
      if (sent.includes(undefined)) reject(new MalformedCertificateError('it presents a malformed certificate'));
      else if (leaf) resolve([leaf, ...others]);
      else reject(new Error('it presents no certificate'));
      tls.destroy();
    });
  });
}

async function handshake(connect: Connect, destination: Destination, options: DialOptions): Promise<Handshake> {
  const { timeout, clock, signal } = options;
  const attempt = new AbortController();
  const late = (): void => attempt.abort(new Error(`no answer within ${formatDuration(timeout)}`));
  const cleanups = [clock.after(timeout, late), onAbort(signal, () => attempt.abort(signal.reason))];
  let socket: Duplex | undefined;
  try {
    attempt.signal.throwIfAborted();
    socket = await unlessAborted(connect(destination, attempt.signal), attempt.signal);
    if (socket.errored) throw socket.errored;
    return { is: 'done', chain: await unlessAborted(readChain(socket, destination.host), attempt.signal) };
  } catch (error) {
    return failed(attempt.signal.aborted ? attempt.signal.reason : error, socket !== undefined);
  } finally {
    for (const cleanup of cleanups) cleanup();
    socket?.destroy();
  }
}

/** Dials each destination at most once, so make a new one for each run. */
export function dialWith(connect: Connect, options: DialOptions): Dial {
  const queue = new PQueue({ concurrency: options.concurrency ?? 64 });
  return memoize(
    ({ address, port, host, pod }: Destination) => `${address} ${port} ${host} ${pod?.name}`,
    (destination) => queue.add(() => handshake(connect, destination, options)),
  );
}

/** Whether the server itself was heard, so that no other way to it could tell more. */
export function answered(result: Handshake): boolean {
  return result.is === 'done' || result.failure === 'not TLS' || result.failure === 'malformed';
}

function either(first: Dial, second: Dial): Dial {
  return async (destination) => {
    const one = await first(destination);
    // A port-forward would pass a server that listens only on loopback, which the API server cannot call.
    if (one.is === 'done' || answered(one) || one.failure === 'refused' || !destination.pod) return one;
    const other = await second(destination);
    if (other.is === 'done' || answered(other)) return other;
    const { failure } = one.failure === 'unreachable' || other.failure === 'refused' ? other : one;
    return { is: 'failed', failure, cause: `${one.cause}; ${other.cause}` };
  };
}

export const DIAL_MODES = ['auto', 'forward', 'direct'] as const;
export type DialMode = (typeof DIAL_MODES)[number];

/** `auto` tries a Pod's address first from inside its cluster, and a port-forward first from outside. */
export function dialerFor(
  mode: DialMode,
  client: Client,
  options: DialOptions & { env: Record<string, string | undefined> },
): Dialer {
  const direct = dialWith(connectDirectly, options);
  if (mode === 'direct') return { dial: direct, clusterIpFallback: true };
  const connect: Connect = ({ pod, port }, signal) =>
    pod ? portForward(client, pod, port, signal) : Promise.reject(new Error('it is no Pod'));
  // Each one is a connection to the API server and another to a kubelet.
  const tunnelled = dialWith(connect, { ...options, concurrency: 16 });
  const forward: Dial = async (destination) => {
    if (!destination.pod) return direct(destination);
    const result = await tunnelled(destination);
    return result.is === 'done' ? { ...result, forwarded: true } : result;
  };
  if (mode === 'forward') return { dial: forward, clusterIpFallback: false };
  const inside = client.config.server.hostname.replace(/^\[|\]$/g, '') === options.env.KUBERNETES_SERVICE_HOST;
  return { dial: inside ? either(direct, forward) : either(forward, direct), clusterIpFallback: true };
}
