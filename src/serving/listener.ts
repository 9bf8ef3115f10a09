import { once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import type { SecureContextOptions } from 'node:tls';
import type { Registry } from 'prom-client';
import { onAbort } from '../base/abort.ts';
import { messageOf, printable } from '../base/text.ts';
import { exposition } from './exposition.ts';
import { type KeyPairSource, setKeyPair } from './key-files.ts';

export interface ListenAddress {
  /** Every interface when absent. */
  host?: string;
  port: number;
}

export interface ListenerSettings {
  address: ListenAddress;
  /** The flag that gave the address, for an error message. */
  flag: string;
  /** What keeps us from being ready; nothing when we are. */
  missing(): string[];
  /** A fault that only a restart mends, if there is one. Whatever a retry can mend must not fail `/healthz`. */
  unhealthy?(): string | undefined;
  /** Serves `/metrics` too. */
  registry?: Registry;
  tls?: { keys: KeyPairSource; options: SecureContextOptions };
}

function begin(response: ServerResponse, status: number, type: string): ServerResponse {
  return response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' });
}

function answer(response: ServerResponse, status: number, body: string): void {
  begin(response, status, 'text/plain; charset=utf-8').end(body);
}

function routes(settings: ListenerSettings): RequestListener {
  return (request, response) => {
    const [path] = (request.url ?? '').split('?');
    const { registry } = settings;
    if (path === '/healthz') {
      const fault = settings.unhealthy?.();
      return fault ? answer(response, 503, `unhealthy: ${printable(fault)}\n`) : answer(response, 200, 'ok\n');
    }
    if (path === '/readyz') {
      const missing = settings.missing().map((line) => `not ready: ${printable(line)}\n`);
      return answer(response, missing.length > 0 ? 503 : 200, missing.join('') || 'ok\n');
    }
    if (path !== '/metrics' || !registry) return answer(response, 404, 'not found\n');
    // A failure ends the connection, so that part of a scrape is never taken for the whole.
    pipeline(exposition(registry), begin(response, 200, registry.contentType), () => {});
  };
}

async function serverFor(settings: ListenerSettings, signal: AbortSignal): Promise<Server> {
  const { tls } = settings;
  if (!tls) return createServer(routes(settings));
  const server = (await import('node:https')).createServer(tls.options, routes(settings));
  await tls.keys((pair) => setKeyPair(server, pair), signal);
  return server;
}

/** Listens until the signal aborts. `flag` is the one that gave the address. */
export async function bind(
  server: Server,
  { host, port }: ListenAddress,
  flag: string,
  signal: AbortSignal,
): Promise<void> {
  try {
    // In Go, 0.0.0.0 takes IPv6 too, and a Pod in an IPv6 cluster depends on that.
    await once(server.listen({ host: host === '0.0.0.0' ? undefined : host, port }), 'listening');
  } catch (cause) {
    const why =
      (cause as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'the port is already in use' : messageOf(cause);
    throw new Error(`cannot listen on ${host ?? ''}:${port}: ${why}. Choose another address with ${flag}.`, {
      cause,
    });
  }
  onAbort(signal, () => server.close().closeAllConnections());
}

/** Serves the probes, and perhaps the metrics, until the signal aborts. Resolves with the URL. */
export async function listen(settings: ListenerSettings, signal: AbortSignal): Promise<string> {
  const server = await serverFor(settings, signal);
  await bind(server, settings.address, settings.flag, signal);
  const { address, family, port: bound } = server.address() as AddressInfo;
  return `${settings.tls ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${bound}`;
}
