import { once } from 'node:events';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { onAbort, unlessAborted } from '../../base/abort.ts';
import { type Clock, SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { ConnectionError } from '../errors.ts';
import type { Credentials } from './credentials.ts';
import type { RestConfig } from './rest-config.ts';
import { hostOf, portOf, tunnel } from './proxy.ts';

const DEADLINE = 10 * SECOND;
/** HTTP/1.1 has no ping, so TCP's probes are what finds a dropped connection there. */
const KEEP_ALIVE = 15 * SECOND;

/** Opens one connection to the API server, through the proxy if there is one, offering the given protocols. */
export async function dial(
  { server, proxy, cluster }: RestConfig,
  credentials: Credentials,
  protocols: string[],
  clock: Clock,
  stop: AbortSignal,
): Promise<Socket> {
  const attempt = new AbortController();
  const { signal } = attempt;
  const cancelDeadline = clock.after(DEADLINE, () => attempt.abort());
  const stopListening = onAbort(stop, () => attempt.abort());
  const first = proxy ?? server;
  const tcp = connectTcp({ host: hostOf(first), port: portOf(first) });
  // Whoever uses the socket hears of its errors. Until then, one must not end the process.
  tcp.on('error', () => {});
  try {
    await once(tcp, 'connect', { signal });
    tcp.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE);
    const rejectUnauthorized = !cluster.skipTLSVerify;
    const proxyTls = { secureContext: credentials.proxyTls, rejectUnauthorized };
    const socket = proxy ? await unlessAborted(tunnel(tcp, proxy, server, proxyTls, signal), signal) : tcp;
    if (server.protocol === 'http:') return socket;
    const host = cluster.tlsServerName ?? hostOf(server);
    const secure = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: credentials.tls,
      rejectUnauthorized,
      ALPNProtocols: protocols,
    });
    secure.on('error', () => {});
    await once(secure, 'secureConnect', { signal });
    return secure;
  } catch (error) {
    tcp.destroy();
    throw new ConnectionError(signal.aborted ? `no connection within ${DEADLINE / SECOND}s` : messageOf(error));
  } finally {
    cancelDeadline();
    stopListening();
  }
}
