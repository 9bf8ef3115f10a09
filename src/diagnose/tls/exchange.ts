// One TLS handshake on an open connection, and all that it showed. No request is sent.
import { isIP } from 'node:net';
import { Duplex } from 'node:stream';
import { connect, type TLSSocket } from 'node:tls';
import { type Clock, SECOND } from '../../base/clock.ts';
import { contextFor } from './context.ts';
import type { Offer } from './offer.ts';
import { readTranscript, type Transcript } from './transcript.ts';

export interface Agreed {
  version: string;
  cipher: string;
  group?: string;
  /** By ALPN. */
  protocol?: string;
}

export interface Exchange extends Transcript {
  /** Set once our side of the handshake is complete. In TLS 1.3 the server may still refuse it. */
  agreed?: Agreed;
  /** What the server did next. One that `waits` for a request has taken the handshake. */
  end: 'waits' | 'speaks HTTP/2' | 'speaks' | 'fails';
  /** Why it `fails`. Hanging up counts. */
  error?: Error & { code?: string; reason?: string };
}

/** More than Go takes in a handshake. */
const MAX_BYTES = 512 * 1024;
/** How long a server has to speak or hang up unprompted, and then to answer our close_notify. */
const [LISTEN, LAST_WORD] = [200, SECOND];
const SECRET = /^SERVER_HANDSHAKE_TRAFFIC_SECRET \w+ (\w+)/;
/** The type, flags and stream of the SETTINGS frame with which an HTTP/2 server begins. */
const SETTINGS = Buffer.of(4, 0, 0, 0, 0, 0);

function agreedOn(tls: TLSSocket): Agreed {
  const { type, name = type } = (tls.getEphemeralKeyInfo() ?? {}) as { type?: string; name?: string };
  const protocol = tls.alpnProtocol || undefined;
  return { version: tls.getProtocol() ?? '', cipher: tls.getCipher().name, group: name, protocol };
}

/** Rejects if the socket fails before the server has sent anything. It ends when the socket is destroyed, at the latest. */
export function exchange(socket: Duplex, host: string, offer: Offer, clock: Clock): Promise<Exchange> {
  const received: Buffer[] = [];
  let size = 0;
  let secret: Buffer | undefined;
  let agreed: Agreed | undefined;
  let lost: Error | undefined;
  let saidGoodbye = false;
  let cancelTimer = (): void => {};
  let seen: Transcript | undefined;
  const transcript = (): Transcript => (seen ??= readTranscript(Buffer.concat(received), secret));

  // TLS learns of a lost connection only after the bytes that came before, since those may hold an alert.
  const tap = new Duplex({ read() {}, write: (chunk: Buffer, _, done) => void (socket.write(chunk), done()) });
  socket.on('data', (chunk: Buffer) => {
    if ((size += chunk.length) > MAX_BYTES) return void socket.destroy(new Error('its handshake is too large'));
    received.push(chunk);
    tap.push(chunk);
  });
  socket.on('error', (error) => (lost = error));
  for (const event of ['end', 'close']) socket.on(event, () => tap.push(null));
  const tls = connect({
    socket: tap,
    servername: isIP(host) ? undefined : host,
    ALPNProtocols: offer.protocols,
    secureContext: contextFor(offer),
    rejectUnauthorized: false,
  });

  return new Promise<Pick<Exchange, 'end' | 'error'>>((resolve) => {
    const waits = (): void => resolve({ end: 'waits' });
    const hungUp = (error = new Error('it closed the connection')): void =>
      saidGoodbye ? waits() : resolve({ end: 'fails', error: lost ?? error });
    const sayGoodbye = (then?: () => void): void => {
      saidGoodbye = true;
      tls.end(then);
      cancelTimer = clock.after(LAST_WORD, waits);
    };
    tls.on('keylog', (line: Buffer) => {
      const [, hex] = SECRET.exec(line.toString()) ?? [];
      if (hex) secret = Buffer.from(hex, 'hex');
    });
    tls.on('error', (error: Error & { code?: string }) =>
      error.code?.startsWith('ERR_SSL_') ? resolve({ end: 'fails', error }) : hungUp(error),
    );
    for (const event of ['end', 'close']) tls.on(event, () => hungUp());
    tls.on('data', (data: Buffer) => {
      if (agreed?.protocol) waits();
      else if (data.subarray(3, 9).equals(SETTINGS)) resolve({ end: 'speaks HTTP/2' });
      else resolve({ end: saidGoodbye ? 'waits' : 'speaks' });
    });
    tls.on('secureConnect', () => {
      agreed = agreedOn(tls);
      // A server that chose no protocol may be for HTTP/2 alone. In TLS 1.3, one that asked for a certificate has yet
      // to say whether it can do without; a session ticket says yes.
      const mayRefuse = secret !== undefined && transcript().asksForCertificate;
      if (agreed.protocol && !mayRefuse) return sayGoodbye(waits);
      if (agreed.protocol) tls.on('session', waits);
      cancelTimer = clock.after(LISTEN, sayGoodbye);
    });
  }).then((ending) => {
    cancelTimer();
    tls.destroy();
    if (lost && size === 0) throw lost;
    return { ...transcript(), agreed, ...ending };
  });
}
