import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import PQueue from 'p-queue';
import type { Clock } from '../base/clock.ts';
import { formatDuration } from '../base/duration.ts';
import { messageOf } from '../base/text.ts';
import { onceEach } from './once-each.ts';
import type { Chain } from '../pki/verify.ts';

export interface Destination {
  address: string;
  port: number;
  /** The name to ask for. */
  host: string;
}

export type Handshake =
  | { is: 'done'; chain: Chain }
  /** `connected` says that TCP worked and TLS did not. */
  | { is: 'failed'; cause: string; connected: boolean };

export type Dial = (destination: Destination) => Promise<Handshake>;

const CONCURRENCY = 64;

/** Learns which certificates a server presents, and hangs up with nothing sent. Never rejects. */
function handshake({ address, port, host }: Destination, deadline: number, clock: Clock): Promise<Handshake> {
  return new Promise((resolve) => {
    // `verify` judges the certificates afterwards, by Go's rules.
    const socket = connect({
      host: address,
      port,
      servername: isIP(host) ? undefined : host,
      rejectUnauthorized: false,
    });
    let connected = false;
    const end = (result: Handshake): void => {
      cancelDeadline();
      socket.destroy();
      resolve(result);
    };
    const fail = (cause: string): void => end({ is: 'failed', cause, connected });
    const cancelDeadline = clock.after(deadline, () => fail(`no answer within ${formatDuration(deadline)}`));
    socket.on('connect', () => (connected = true));
    socket.on('error', (error: Error & { reason?: string }) => fail(error.reason ?? messageOf(error)));
    socket.on('secureConnect', () => {
      const sent: X509Certificate[] = [];
      // Despite the name, `issuerCertificate` is simply the next one that the server sent.
      for (let next = socket.getPeerX509Certificate(); next; next = next.issuerCertificate) sent.push(next);
      const [leaf, ...others] = sent;
      if (leaf) end({ is: 'done', chain: [leaf, ...others] });
      else fail('it presents no certificate');
    });
  });
}

/** Dials each destination once, many at a time. */
export function dialler(deadline: number, clock: Clock): Dial {
  const queue = new PQueue({ concurrency: CONCURRENCY });
  return onceEach(
    ({ address, port, host }: Destination) => `${address} ${port} ${host}`,
    (destination) => queue.add(() => handshake(destination, deadline, clock)),
  );
}
