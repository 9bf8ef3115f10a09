// Reaches servers for a TLS handshake: directly or by port-forward, a few at a time, and each within its time.
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import type { Duplex } from 'node:stream';
import PQueue from 'p-queue';
import { onAbort, unlessAborted } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import { messageOf } from '../base/text.ts';
import type { Client } from '../kube/client/client.ts';
import { hostOf } from '../kube/client/proxy.ts';
import { hasStatus } from '../kube/errors.ts';
import type { NamespacedName } from '../kube/names.ts';
import { portForward, PortForwardError } from '../kube/port-forward.ts';
import { memoize } from './memoize.ts';
import { negotiate, type WithConnection } from './tls/negotiate.ts';
import type { Offer } from './tls/offer.ts';
import type { Failure, Handshake } from './tls/outcome.ts';

export interface Destination {
  address: string;
  port: number;
  /** The name to ask for by SNI. */
  host: string;
  /** The Pod that has the address, if one does. */
  pod?: NamespacedName;
}

/** Never rejects. */
export type Dial = (destination: Destination, offer: Offer) => Promise<Handshake>;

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

export async function connectDirectly({ address, port }: Destination, signal: AbortSignal): Promise<Duplex> {
  const socket = connectTcp({ host: address, port, signal }).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

function failed(error: unknown, connected: boolean): Handshake {
  const as = (failure: Failure, cause = messageOf(error)): Handshake => ({ is: 'failed', failure, cause });
  if (hasStatus(error, 403)) return as('forbidden', 'you may not port-forward to it');
  if (error instanceof PortForwardError)
    return error.refused ? as('forward refused', 'the port-forward was refused') : as('unreachable');
  if (connected) return as('no handshake');
  return as((error as { code?: string }).code === 'ECONNREFUSED' ? 'refused' : 'unreachable');
}

async function handshake(
  connect: Connect,
  destination: Destination,
  offer: Offer,
  options: DialOptions,
): Promise<Handshake> {
  const { timeout, clock, signal } = options;
  const attempt = new AbortController();
  const late = (): void => attempt.abort(new Error(`no answer within ${formatDuration(timeout)}`));
  const cleanups = [clock.after(timeout, late), onAbort(signal, () => attempt.abort(signal.reason))];
  let hasConnected = false;
  const connected: WithConnection = async (use) => {
    attempt.signal.throwIfAborted();
    const socket = await unlessAborted(connect(destination, attempt.signal), attempt.signal);
    hasConnected = true;
    try {
      if (socket.errored) throw socket.errored;
      return await unlessAborted(use(socket), attempt.signal);
    } finally {
      socket.destroy();
    }
  };
  try {
    return await negotiate(connected, destination.host, offer, clock);
  } catch (error) {
    return failed(attempt.signal.aborted ? attempt.signal.reason : error, hasConnected);
  } finally {
    for (const cleanup of cleanups) cleanup();
  }
}

/** Dials each destination at most once with each offer, so make a new one for each run. */
export function dialWith(connect: Connect, options: DialOptions): Dial {
  const queue = new PQueue({ concurrency: options.concurrency ?? 64 });
  const dial = memoize(
    ([{ address, port, host, pod }, { protocols }]: Parameters<Dial>) =>
      `${address} ${port} ${host} ${pod?.name} ${protocols.join()}`,
    ([destination, offer]) => queue.add(() => handshake(connect, destination, offer, options)),
  );
  return (...call) => dial(call);
}

/** Whether the server itself was heard, so that no other way to it could tell more. */
export function answered(result: Handshake): boolean {
  return result.is === 'done' || ['not TLS', 'malformed', 'mismatch', 'key exchange'].includes(result.failure);
}

function isSilence(result: Handshake): result is Extract<Handshake, { failure: Failure }> {
  return !answered(result);
}

function either(first: Dial, second: Dial): Dial {
  return async (destination, offer) => {
    const one = await first(destination, offer);
    // A port-forward would pass a server that listens only on loopback, which the API server cannot call.
    if (!isSilence(one) || one.failure === 'refused' || !destination.pod) return one;
    const other = await second(destination, offer);
    if (!isSilence(other)) return other;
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
  const forward: Dial = async (destination, offer) => {
    if (!destination.pod) return direct(destination, offer);
    const result = await tunnelled(destination, offer);
    return result.is === 'done' ? { ...result, forwarded: true } : result;
  };
  if (mode === 'forward') return { dial: forward, clusterIpFallback: false };
  const inside = hostOf(client.config.server) === options.env.KUBERNETES_SERVICE_HOST;
  return { dial: inside ? either(direct, forward) : either(forward, direct), clusterIpFallback: true };
}
