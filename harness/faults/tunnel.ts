import { createServer as createHttpServer, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer, type Socket } from 'node:net';
import { once } from 'node:events';
import type { ControlPlane } from '../control-plane.ts';
import { listen } from './listen.ts';

export interface Tunnel {
  /** For a kubeconfig's `proxy-url`, with the user name and password that the proxy demands. */
  url: string;
  /** The `HOST:PORT` that each admitted client asked for. It got the API server, whatever it asked. */
  destinations: string[];
  /** Closes every connection. */
  cut(): void;
  stop(): Promise<void>;
}

const [USER, PASSWORD] = ['tunnel', 'p@ss:word'];

/** Admits a client, and calls `join`. */
type Join = (client: Socket, destination: string, greeting: string | Buffer) => void;

function connectProxy(join: Join, server: Server) {
  return server.on('connect', ({ url, headers }, client: Socket) => {
    if (headers['proxy-authorization'] === `Basic ${btoa(`${USER}:${PASSWORD}`)}`) {
      join(client, url!, 'HTTP/1.1 200 OK\r\n\r\n');
    } else client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
  });
}

/** RFC 1928 with RFC 1929's login, for a destination given by name. Each message is small, and arrives whole. */
function socksProxy(join: Join) {
  const login = Buffer.from([1, USER.length, ...Buffer.from(USER), PASSWORD.length, ...Buffer.from(PASSWORD)]);
  async function admit(client: Socket) {
    const next = async (): Promise<Buffer> => (await once(client, 'data'))[0];
    await next();
    client.write(Buffer.from([5, 2]));
    if (!login.equals(await next())) return client.end(Buffer.from([1, 1]));
    client.write(Buffer.from([1, 0]));
    const request = await next();
    const destination = `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`;
    join(client, destination, Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
  }
  return createServer((client) => admit(client).catch(() => client.destroy()));
}

/** Starts a forward proxy that leads to the API server alone: CONNECT, with or without TLS, or SOCKS5. */
export async function startTunnel(cluster: ControlPlane, scheme: 'http' | 'https' | 'socks5'): Promise<Tunnel> {
  const destinations: string[] = [];
  const join: Join = (client, destination, greeting) => {
    destinations.push(destination);
    const server = connect({ host: '127.0.0.1', port: cluster.port }).on('error', () => client.destroy());
    client.write(greeting);
    client.once('close', () => server.destroy());
    client.pipe(server).pipe(client);
  };
  const { cert, key } = await cluster.ca.issue({ hosts: ['127.0.0.1'] });
  const web = scheme === 'https' ? createHttpsServer({ cert, key }) : createHttpServer();
  const { authority, sockets, stop } = await listen(scheme === 'socks5' ? socksProxy(join) : connectProxy(join, web));
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return { url: `${scheme}://${USER}:${encodeURIComponent(PASSWORD)}@${authority}`, destinations, cut, stop };
}
