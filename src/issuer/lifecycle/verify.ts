// Would a client accept this chain? It is the API server's verifier, for the usages that the certificate itself names.
import { ANY_USAGE, usageName, USAGES } from '../../api/usages.ts';
import { quote } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { X509 } from '../../pki/parse/x509.ts';
import type { Profile } from '../../pki/sign.ts';
import { nameIn, untrusted, type VerifyError } from '../../pki/verify/errors.ts';
import { checkConstraints } from '../../pki/verify/name-constraints.ts';
import { findPaths, parse } from '../../pki/verify/paths.ts';
import { fingerprints, memoize } from './memoize.ts';

/** A CA's extended key usage limits all that it signs. A certificate that names none asks for nothing in particular. */
function usageCheckFor({ extendedKeyUsage: asked }: X509): (ca: X509) => VerifyError | undefined {
  return ({ extendedKeyUsage: allowed }) => {
    if (allowed.length === 0 || allowed.includes(ANY_USAGE)) return undefined;
    const barred = asked.find((usage) => usage !== ANY_USAGE && !allowed.includes(usage));
    if (barred === undefined) return undefined;
    return untrusted(
      `has an extended key usage without "${usageName(barred)}"`,
      'Take that out of spec.usages, or use another CA',
    );
  };
}

/** A new CA verifies by itself under any path length, but then nothing that it signs would. */
function pathLengthError(cas: readonly Certificate[]): string | undefined {
  const full = cas.find((ca, below) => (parse(ca).basicConstraints?.pathLength ?? Infinity) <= below);
  const fix = 'Remove spec.isCA, or use another CA.';
  return full && `depends on ${nameIn(full.subject)}, whose path length allows no further CA. ${fix}`;
}

/**
 * Why the certificate does not verify through `cas`, which go from its signer up to the root, and the fix. It completes
 * a sentence whose subject is the certificate. Whether the chain has expired is not judged.
 */
export function whyUnverifiable(certificate: Certificate, cas: readonly Certificate[]): string | undefined {
  return cas.length === 0 ? undefined : verify(certificate, ...cas);
}

const verify = memoize((certificate: Certificate, ...cas: Certificate[]): string | undefined => {
  const leaf = parse(certificate);
  const start = Math.max(...cas.map(({ notBefore }) => notBefore));
  const { paths, error } = findPaths(leaf, cas.slice(0, -1), cas.slice(-1), start, Infinity, usageCheckFor(leaf));
  if (paths.length > 0) return leaf.basicConstraints?.isCa ? pathLengthError(cas) : undefined;
  if (error) return `${error.text} ${error.fix}`;
  return 'has the same key and subject as a CA above it. Give it another commonName.';
}, fingerprints);

const hasUnhandledCritical = memoize((ca: Certificate) => parse(ca).unhandledCritical, fingerprints);

/** A CA that Go cannot judge, such as one with a critical directory name constraint. OpenSSL and Java may accept it. */
export function isBeyondGo(cas: readonly Certificate[]): boolean {
  return cas.some((ca) => ca.refusedByNewer ?? hasUnhandledCritical(ca));
}

/** For a certificate that names no extended usage: one that its old CAs allow, and its new ones do not. */
export function usageLost(before: readonly Certificate[], after: readonly Certificate[]): string | undefined {
  const allow = (cas: readonly Certificate[], name: string): boolean =>
    cas
      .map((ca) => parse(ca).extendedKeyUsage)
      .every((all) => all.length === 0 || all.includes(ANY_USAGE) || all.includes(String(USAGES.get(name))));
  return ['server auth', 'client auth'].find((name) => allow(before, name) && !allow(after, name));
}

/** What OpenSSL takes for a host name: two labels or more. */
const HOST_LIKE = /^(?!-)[\w-]+(?<!-)(\.(?!-)[\w-]+(?<!-))+$/;

const constraintsOf = memoize((ca: Certificate) => parse(ca).nameConstraints, fingerprints);

/**
 * Go ignores the common name. OpenSSL and Java hold it to a CA's DNS constraints if there is no DNS name. The answer
 * completes a sentence whose subject is the certificate.
 */
export function whyCommonNameBarred(
  { subject, dnsNames, isCa }: Pick<Profile, 'subject' | 'dnsNames' | 'isCa'>,
  cas: readonly Certificate[],
): string | undefined {
  const dns = dnsNames.length > 0 || isCa ? [] : (subject.commonName ?? []).filter((name) => HOST_LIKE.test(name));
  if (dns.length === 0) return undefined;
  for (const ca of cas) {
    const constraints = constraintsOf(ca);
    const { barred } = constraints
      ? checkConstraints(constraints, [{ dns, emails: [], uris: [], ips: [], others: false }])
      : {};
    if (barred !== undefined)
      return (
        `depends on ${nameIn(ca.subject)}, which may not sign for its common name ${quote(barred)}. ` +
        'Add a name that it may sign for to spec.dnsNames, change the common name, or use another CA.'
      );
  }
  return undefined;
}
