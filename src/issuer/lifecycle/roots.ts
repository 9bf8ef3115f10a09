import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import type { StoredCertificate } from '../stores/decode-certificate.ts';
import { readDistrusted } from '../stores/rotation-request.ts';
import { MAX_PEM_BYTES } from './chain.ts';

/** Earlier roots that `ca.crt` keeps. More come about only when renewals follow each other within moments. */
const MAX_OLD_ROOTS = 20;

/**
 * What `ca.crt` must hold: the root of `tls.crt`, then the earlier roots that are still valid, then the next one. The
 * order matters, since cert-manager's `ca` issuer reads only the first.
 */
export function rootsFor(
  stored: StoredCertificate | undefined,
  root: Certificate,
  next: Certificate | undefined,
  now: number,
): Certificate[] {
  const distrusted = readDistrusted(stored?.annotations);
  const served = stored?.served ? [stored.served.root] : [];
  // A root that was published and then never signed is of no use to anyone.
  const others = (stored?.trusted ?? []).filter(({ sha256 }) => sha256 !== stored?.state?.next);
  const old = distinct([...served, ...others]).filter(
    ({ sha256, notAfter }) =>
      now < notAfter && !distrusted.includes(sha256) && ![root.sha256, next?.sha256].includes(sha256),
  );
  const last = next ? [next] : [];
  if (next || root.sha256 !== served[0]?.sha256) {
    old.splice(MAX_OLD_ROOTS);
    while (toBundle([root, ...old, ...last]).length > MAX_PEM_BYTES) old.pop();
  }
  return [root, ...old, ...last];
}
