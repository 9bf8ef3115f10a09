// Gives OpenSSL an offer, less what this Node's release of it lacks.
import { constants } from 'node:crypto';
import { createSecureContext, type SecureContext, type SecureContextOptions } from 'node:tls';
import { memoize } from '../memoize.ts';
import type { Offer } from './offer.ts';

/** SSL_OP_NO_RX_CERTIFICATE_COMPRESSION, which Node does not name. Go does not offer compression. */
const NO_CERTIFICATE_COMPRESSION = 2 ** 34;
/** Go sends a key share for each of these two. OpenSSL 3.5, the first with ML-KEM, does for those marked with `*`. */
const KEY_SHARES = ['X25519MLKEM768', 'X25519'];

const accepts = memoize(JSON.stringify, (options: SecureContextOptions): boolean => {
  try {
    createSecureContext({ ...options, ca: [] });
    return true;
  } catch {
    return false;
  }
});

export function hasGroup(name: string): boolean {
  return accepts({ ecdhCurve: name });
}

/** There are only a few offers, so each context is kept. */
export const contextFor = memoize(JSON.stringify, (offer: Offer): SecureContext => {
  const groups = offer.groups.filter(hasGroup);
  const hasBoth = KEY_SHARES.every((name) => groups.includes(name));
  return createSecureContext({
    // `verify` judges the certificates afterwards, by Go's rules. So OpenSSL needs no roots, and is to refuse no key.
    ca: [],
    ciphers: [...offer.ciphers, '@SECLEVEL=0'].join(':'),
    minVersion: offer.minVersion,
    maxVersion: 'TLSv1.3',
    ecdhCurve: groups.map((name) => (hasBoth && KEY_SHARES.includes(name) ? `*${name}` : name)).join(':'),
    sigalgs: offer.signatures.filter((name) => accepts({ sigalgs: name })).join(':'),
    // Go never renegotiates, and so takes a server that cannot do it securely.
    secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT + NO_CERTIFICATE_COMPRESSION,
  });
});
