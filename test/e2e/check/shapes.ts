// Ways in which a server can set up TLS and HTTP, and a server for each.
import { constants } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import type { Socket } from 'node:net';
import { createServer, type TLSSocket, type TlsOptions } from 'node:tls';
import { answer, type TestCertificate } from '../../../harness/index.ts';

export interface Shape extends TlsOptions {
  algorithm?: 'rsa' | 'ed25519' | 'ecdsa-p384';
  /** What it does when ALPN chose nothing. Default: it serves HTTP/1.1. */
  withoutAlpn?: 'HTTP/2' | 'hangs up';
}

const tls12 = (ciphers: string, more: Shape = {}): Shape => ({
  maxVersion: 'TLSv1.2',
  ciphers: `${ciphers}:@SECLEVEL=0`,
  algorithm: ciphers.includes('ECDSA') ? undefined : 'rsa',
  ...more,
});
const signing = (sigalgs: string): Shape => tls12('ECDHE-RSA-AES128-GCM-SHA256', { sigalgs });
const mutual = (required: boolean, more: Shape = {}): Shape => ({
  requestCert: true,
  rejectUnauthorized: required,
  ...more,
});

export const SHAPES: Record<string, Shape> = {
  'HTTP/1.1': {},
  'HTTP/2 and HTTP/1.1': { ALPNProtocols: ['h2', 'http/1.1'] },
  'HTTP/2 only': { ALPNProtocols: ['h2'] },
  'HTTP/2 only, in TLS 1.2': { ALPNProtocols: ['h2'], maxVersion: 'TLSv1.2' },
  'HTTP/2 with no ALPN': { ALPNProtocols: undefined, withoutAlpn: 'HTTP/2' },
  'no ALPN': { ALPNProtocols: undefined },
  'no ALPN, in TLS 1.2': { ALPNProtocols: undefined, maxVersion: 'TLSv1.2' },
  'another protocol': { ALPNProtocols: ['acme-tls/1'] },
  'hangs up': { ALPNProtocols: undefined, withoutAlpn: 'hangs up' },

  'TLS 1.3 only': { minVersion: 'TLSv1.3' },
  'TLS 1.1 only': tls12('ECDHE-RSA-AES128-SHA', { minVersion: 'TLSv1.1', maxVersion: 'TLSv1.1' }),
  'TLS 1.0 only': tls12('ECDHE-RSA-AES128-SHA', { minVersion: 'TLSv1', maxVersion: 'TLSv1' }),
  ...Object.fromEntries(
    ['AES_128_GCM_SHA256', 'AES_256_GCM_SHA384', 'CHACHA20_POLY1305_SHA256', 'AES_128_CCM_SHA256'].map((name) => [
      `TLS_${name}`,
      { minVersion: 'TLSv1.3', ciphers: `TLS_${name}` },
    ]),
  ),
  ...Object.fromEntries(
    [
      ...['ECDHE-ECDSA-AES128-GCM-SHA256', 'ECDHE-RSA-AES256-GCM-SHA384', 'ECDHE-RSA-CHACHA20-POLY1305'],
      ...['ECDHE-RSA-AES128-SHA', 'ECDHE-ECDSA-AES256-SHA', 'ECDHE-RSA-AES128-SHA256', 'ECDHE-ECDSA-AES256-SHA384'],
      ...['ECDHE-ECDSA-AES128-CCM', 'AES128-GCM-SHA256', 'AES256-SHA'],
    ].map((name) => [name, tls12(name)]),
  ),
  'DHE-RSA-AES128-GCM-SHA256': tls12('DHE-RSA-AES128-GCM-SHA256', { dhparam: 'auto' }),

  ...Object.fromEntries(
    ['X25519', 'P-256', 'P-384', 'P-521', 'X448', 'ffdhe2048'].map((name) => [
      name,
      { minVersion: 'TLSv1.3', ecdhCurve: name },
    ]),
  ),
  'P-384 in TLS 1.2': tls12('ECDHE-RSA-AES128-GCM-SHA256', { ecdhCurve: 'P-384' }),
  'secp256k1 in TLS 1.2': tls12('ECDHE-RSA-AES128-GCM-SHA256', { ecdhCurve: 'secp256k1' }),

  'an Ed25519 key': { algorithm: 'ed25519' },
  'a P-384 key': { algorithm: 'ecdsa-p384' },
  'signs with RSA-PSS and SHA-512': { algorithm: 'rsa', sigalgs: 'rsa_pss_rsae_sha512' },
  'signs with PKCS#1': signing('RSA+SHA384'),
  'signs with SHA-224': signing('RSA+SHA224'),
  'signs with SHA-1': signing('RSA+SHA1'),

  'an optional client certificate': mutual(false),
  'an optional client certificate, in TLS 1.2': mutual(false, { maxVersion: 'TLSv1.2' }),
  'an optional client certificate, and no tickets': mutual(false, { secureOptions: constants.SSL_OP_NO_TICKET }),
  'a required client certificate': mutual(true),
  'a required client certificate, in TLS 1.2': mutual(true, { maxVersion: 'TLSv1.2' }),
};

export interface ShapedServer {
  stop(): void;
}

/** Serves admission, conversion and an aggregated API. `clientCa` signs the client certificates that it takes. */
export async function serveShape(
  { withoutAlpn, ...options }: Shape,
  { cert, key }: Pick<TestCertificate, 'cert' | 'key'>,
  { address, port, clientCa }: { address: string; port: number; clientCa?: string },
): Promise<ShapedServer> {
  const [http1, http2] = [createHttpServer(answer), createHttp2Server(answer)];
  const sockets = new Set<Socket>();
  const serve = (socket: TLSSocket): void => {
    socket.on('error', () => {});
    if (withoutAlpn === 'HTTP/2') socket.alpnProtocol = 'h2';
    if (socket.alpnProtocol === 'h2') http2.emit('connection', socket);
    else if (withoutAlpn === 'hangs up') socket.end();
    else http1.emit('connection', socket);
  };
  const server = createServer({ ALPNProtocols: ['http/1.1'], cert, key, ca: clientCa, ...options }, serve);
  server.on('connection', (socket: Socket) => sockets.add(socket));
  await once(server.listen(port, address), 'listening');
  return {
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
