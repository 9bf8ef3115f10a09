// From what a server did in a handshake to whether the API server can call it. Pure.
import { messageOf } from '../../base/text.ts';
import { parseCertificate } from '../../pki/certificate.ts';
import type { Chain } from '../../pki/verify/verify.ts';
import type { Agreed, Exchange } from './exchange.ts';
import { POST_QUANTUM } from './key-exchange.ts';
import type { Offer } from './offer.ts';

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
  /** The server takes only a key exchange that the API server has, and this Node lacks. */
  | 'key exchange'
  /** The server ended the handshake with an alert that does not say why. */
  | 'alert'
  /** The connection was made, and the handshake did not end. */
  | 'no handshake';

/** What a server does that the API server cannot go along with. */
export interface Mismatch {
  is: 'mismatch';
  about: 'protocol' | 'name' | 'key exchange' | 'other settings';
  /** Such as `speaks only HTTP/2`. */
  text: string;
}

/** What stands in the way of a call, whatever the certificate. */
export type Obstacle = Mismatch | { is: 'client certificate' } | { is: 'hangs up' };

export type Handshake =
  | { is: 'done'; chain: Chain; obstacle?: Obstacle; forwarded?: boolean }
  | { is: 'failed'; failure: Failure; cause: string }
  /** The server refuses what the API server offers, and showed no certificate. */
  | { is: 'failed'; failure: 'mismatch'; cause: string; obstacle: Mismatch };

const mismatch = (about: Mismatch['about'], text: string): Mismatch => ({ is: 'mismatch', about, text });

/** How OpenSSL reports bytes that are no TLS record. Which of them it is depends on its version. */
const NOT_TLS = ['ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG'];
const ONLY_HTTP2 = mismatch('protocol', 'speaks only HTTP/2');
/** The alerts that say themselves what the server refuses. */
const PLAIN_ALERTS: [RegExp, Mismatch][] = [
  [/NO_APPLICATION_PROTOCOL$/, mismatch('protocol', 'does not take HTTP/1.1 by ALPN')],
  [/ALERT_PROTOCOL_VERSION$/, mismatch('other settings', 'takes neither TLS 1.2 nor TLS 1.3')],
  [/UNRECOGNIZED_NAME$/, mismatch('name', 'does not take that server name (SNI)')],
];

const failed = (failure: Failure, cause: string): Handshake => ({ is: 'failed', failure, cause });
const refusing = (obstacle: Mismatch): Handshake => ({
  is: 'failed',
  failure: 'mismatch',
  cause: `it ${obstacle.text}`,
  obstacle,
});
const codeOf = ({ error }: Exchange): string => error?.code ?? '';
const isAlert = (exchange: Exchange): boolean => /^ERR_SSL_(?:SSL|TLS)/.test(codeOf(exchange));

/** The server got our empty certificate, and ended the connection. Some do that with no alert. */
function wantsCertificate(exchange: Exchange): boolean {
  const isOurRefusal = codeOf(exchange).startsWith('ERR_SSL_') && !isAlert(exchange);
  return exchange.end === 'fails' && exchange.asksForCertificate && !isOurRefusal;
}

function presenting({ certificates }: Exchange, obstacle?: Obstacle): Handshake {
  const sent = certificates.map(parseCertificate);
  if (sent.includes(undefined)) return failed('malformed', 'it presents a malformed certificate');
  const [leaf, ...others] = sent.filter((certificate) => certificate !== undefined);
  return leaf
    ? { is: 'done', chain: [leaf, ...others], obstacle }
    : failed('no handshake', 'it presents no certificate');
}

/** What one handshake with the API server's offer shows. */
export function outcomeOf(exchange: Exchange): Handshake {
  const { end, agreed, error } = exchange;
  if (end === 'waits') return presenting(exchange);
  if (end === 'speaks HTTP/2') return presenting(exchange, ONLY_HTTP2);
  if (wantsCertificate(exchange)) return presenting(exchange, { is: 'client certificate' });
  if (agreed) return presenting(exchange, { is: 'hangs up' });
  const named = PLAIN_ALERTS.find(([pattern]) => pattern.test(codeOf(exchange)))?.[1];
  if (named) return refusing(named);
  const cause = error?.reason ?? messageOf(error);
  if (NOT_TLS.includes(codeOf(exchange))) return failed('not TLS', cause);
  return failed(isAlert(exchange) ? 'alert' : 'no handshake', cause);
}

/** Whether a wider offer could tell why the handshake failed. An internal error is not about the offer. */
export function mayBeMismatch(exchange: Exchange): boolean {
  if (exchange.end === 'waits' || exchange.end === 'speaks HTTP/2' || wantsCertificate(exchange)) return false;
  const code = codeOf(exchange);
  if (exchange.agreed) return true;
  return code.startsWith('ERR_SSL_') && !NOT_TLS.includes(code) && !code.endsWith('INTERNAL_ERROR');
}

function outsideOf(offer: Offer, { version, cipher, group: named }: Agreed, number = 0): Mismatch | undefined {
  if (version < offer.minVersion) return mismatch('other settings', `takes only ${version.replace('v', ' ')}`);
  if (!offer.ciphers.includes(cipher)) return mismatch('other settings', `insists on the cipher suite ${cipher}`);
  // Node has no name for a post-quantum one.
  const group = POST_QUANTUM.get(number) ?? named;
  return group && !offer.groups.includes(group)
    ? mismatch('key exchange', `insists on the key exchange ${group}`)
    : undefined;
}

/** What a server wants, by how it took a wider offer after it had refused the API server's. */
function mismatchOf(offer: Offer, first: Exchange, wide: Exchange): Mismatch | undefined {
  const choseHttp2 = wide.agreed?.protocol === 'h2' && !offer.protocols.includes('h2');
  const isAboutAlpn = first.agreed !== undefined || /NO_APPLICATION_PROTOCOL$|BAD_EXTENSION$/.test(codeOf(first));
  if (isAboutAlpn) return choseHttp2 ? ONLY_HTTP2 : undefined;
  const outside = wide.agreed && outsideOf(offer, wide.agreed, wide.group);
  if (outside || !isAlert(first)) return outside;
  return mismatch(
    'other settings',
    `insists on another ${wide.agreed ? '' : 'cipher suite, '}curve or signature algorithm`,
  );
}

/** What the two handshakes show together. */
export function outcomeOfBoth(offer: Offer, first: Exchange, wide: Exchange): Handshake {
  const obstacle = wide.agreed || wantsCertificate(wide) ? mismatchOf(offer, first, wide) : undefined;
  if (!obstacle) return outcomeOf(first);
  return wide.certificates.length > 0 ? presenting(wide, obstacle) : refusing(obstacle);
}

/** Whether the server may have refused us only for lack of a key exchange. */
export function mayLackGroup(outcome: Handshake): boolean {
  if (outcome.is === 'failed') return outcome.failure === 'alert';
  return outcome.obstacle?.is === 'mismatch' && outcome.obstacle.about === 'key exchange';
}

/** For a server that takes none of Go's curves, but this post-quantum key exchange, which we cannot make. */
export function outcomeOfGroup(offer: Offer, group: string): Handshake {
  return offer.groups.includes(group)
    ? failed('key exchange', `it insists on the key exchange ${group}, which Node ${process.versions.node} lacks`)
    : refusing(mismatch('key exchange', `insists on the key exchange ${group}`));
}
