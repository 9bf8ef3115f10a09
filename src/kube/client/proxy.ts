import { once } from 'node:events';
import { BlockList, isIP, type Socket } from 'node:net';
import { connect, type ConnectionOptions } from 'node:tls';

/** A URL's host as sockets take it: an IPv6 address has no brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[(.*)\]$/, '$1');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : url.protocol === 'http:' ? 80 : 1080);
}

function inRange(host: string, range: string): boolean {
  const [network = '', prefix] = range.split('/');
  const version = isIP(network);
  const width = version === 6 ? 128 : 32;
  const bits = prefix === undefined ? width : Number(prefix || NaN);
  if (version === 0 || isIP(host) !== version || !Number.isInteger(bits) || bits < 0 || bits > width) return false;
  const family = version === 6 ? 'ipv6' : 'ipv4';
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}

function exempts(rule: string, server: URL): boolean {
  const host = hostOf(server);
  if (rule === '*' || inRange(host, rule)) return true;
  const [, name = rule, port] = /^\[?(.+?)\]?:(\d+)$/.exec(rule) ?? [];
  if (port && Number(port) !== portOf(server)) return false;
  if (isIP(host)) return inRange(host, name);
  const domain = name.replace(/^\*/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

export function isLoopback(server: URL): boolean {
  return ['localhost', '127.0.0.0/8', '::1'].some((rule) => exempts(rule, server));
}

/**
 * Go's rules for `HTTPS_PROXY` and `NO_PROXY`, which upstream's chart can set. Clusters rely on its CIDR ranges, which
 * proxy-from-env ignores.
 */
export function proxyFromEnvironment(server: URL, env: Record<string, string | undefined>): string | undefined {
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const proxy = variable(server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const rules = variable('NO_PROXY').toLowerCase().split(',');
  if (!proxy || isLoopback(server) || rules.some((rule) => rule.trim() && exempts(rule.trim(), server)))
    return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** Turns a socket to the proxy into a socket to the server. */
export async function tunnel(
  socket: Socket,
  proxy: URL,
  server: URL,
  tls: ConnectionOptions,
  signal: AbortSignal,
): Promise<Socket> {
  const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const host = hostOf(proxy);
  if (proxy.protocol.startsWith('socks')) {
    const { SocksClient } = (await import('socks')).default;
    const established = await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { type: 5, host, port: portOf(proxy), userId, password },
      destination: { host: hostOf(server), port: portOf(server) },
    });
    return established.socket;
  }
  const authority = `${server.hostname}:${portOf(server)}`;
  const basic = Buffer.from(`${userId}:${password}`).toString('base64');
  const { request } = process.getBuiltinModule('node:http');
  const asking = request({
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, ...(userId ? { 'proxy-authorization': `Basic ${basic}` } : {}) },
    createConnection: () =>
      proxy.protocol === 'https:'
        ? connect({ ...tls, socket, host, servername: isIP(host) ? undefined : host })
        : socket,
  });
  // When the attempt is given up, the request reports its closed socket after `once` has stopped listening.
  asking.on('error', () => {}).end();
  const [answer, tunnelled] = (await once(asking, 'connect', { signal })) as [{ statusCode: number }, Socket];
  if (answer.statusCode !== 200) throw new Error(`the proxy ${proxy.host} answered ${answer.statusCode}`);
  return tunnelled;
}
