// A certificate with its key and the chain above it, as found in a TLS Secret.
import { MINUTE } from '../../base/clock.ts';
import { type Certificate, distinct } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { readField } from '../../pki/field.ts';
import { parseX509, type X509 } from '../../pki/parse/x509.ts';
import { isSignedBy } from '../../pki/verify/signature.ts';
import { fingerprints, memoize } from './memoize.ts';
import { whyUnverifiable } from './verify.ts';

export interface IssuedChain {
  leaf: CertificateAndKey;
  /** What follows the leaf in `tls.crt`: each CA above it that is not self-signed. */
  intermediates: readonly Certificate[];
  /** The top of the chain, which a client must trust. It is the leaf itself if no CA of it is known. */
  root: Certificate;
  /** Its issuer has given no CA. Then `root` is only where the chain breaks off, and does not belong in `ca.crt`. */
  rootless?: true;
}

/** How much of a PEM file is read. A tenant's megabyte of certificates would hold up the controller. */
export const MAX_PEM_BYTES = 128 * 1024;
/** In PEM. `ca.crt` must have room for the old, the present and the next root. */
export const MAX_CERTIFICATE_BYTES = 32 * 1024;
const MAX_DEPTH = 8;
/** As in Go. */
const MAX_SIGNATURE_CHECKS = 100;
/** A certificate that starts later than this was made by a wrong clock. */
const MAX_SKEW = 5 * MINUTE;

const parsed = new WeakMap<Certificate, X509>();

export function isReadable({ unparsable, pem }: Certificate): boolean {
  return !unparsable && pem.length <= MAX_CERTIFICATE_BYTES;
}

export function certificatesIn(file: Buffer | undefined): Certificate[] {
  return readField(file?.subarray(0, MAX_PEM_BYTES) ?? Buffer.of()).certificates.filter(isReadable);
}

export function x509Of(certificate: Certificate): X509 {
  const x509 = parsed.get(certificate) ?? parseX509(derOf(certificate.pem));
  if (!x509) throw new Error('a certificate that was parsed before cannot be parsed again');
  parsed.set(certificate, x509);
  return x509;
}

/** The content of one PEM block. */
export function derOf(pem: string): Buffer {
  return Buffer.from(/-----BEGIN [^-]*(?:CERTIFICATE|KEY)-----([^-]*)/.exec(pem)?.[1] ?? '', 'base64');
}

export const signed = memoize((ca: Certificate, certificate: Certificate): boolean => {
  const [parent, child] = [x509Of(ca), x509Of(certificate)];
  return parent.subject.der.equals(child.issuer.der) && isSignedBy(child, parent);
}, fingerprints);

/** The same CA, as its several signers have certified it. */
export function isSameCa(one: Certificate, other: Certificate): boolean {
  const [a, b] = [x509Of(one), x509Of(other)];
  return a.subject.der.equals(b.subject.der) && a.publicKey.der.equals(b.publicKey.der);
}

export function signerAmong(cas: readonly Certificate[], certificate: Certificate): Certificate | undefined {
  return cas.find((ca) => signed(ca, certificate));
}

/** Each way in which signatures lead upwards from the leaf, in the order of the candidates. There is at least one. */
export function* pathsFrom(
  leaf: CertificateAndKey,
  candidates: readonly Certificate[],
): Generator<IssuedChain, void, void> {
  const cas = distinct(candidates);
  let checks = 0;
  function* extend(below: readonly Certificate[], root: Certificate): Generator<IssuedChain, void, void> {
    if (signed(root, root) || below.length === MAX_DEPTH) return yield { leaf, intermediates: below, root };
    const intermediates = root === leaf ? [] : [...below, root];
    let isTop = true;
    for (const ca of cas) {
      if (intermediates.includes(ca) || !x509Of(ca).subject.der.equals(x509Of(root).issuer.der)) continue;
      if (++checks > MAX_SIGNATURE_CHECKS || !signed(ca, root)) continue;
      isTop = false;
      yield* extend(intermediates, ca);
    }
    if (isTop) yield { leaf, intermediates, root };
  }
  yield* extend([], leaf);
}

/**
 * The first path that is valid now, or else the first. So of two CAs with one key, as `rotationPolicy: Never` makes, the
 * earlier candidate wins until it expires.
 */
export function choosePath(paths: Iterable<IssuedChain>, now: number): IssuedChain {
  let first: IssuedChain | undefined;
  for (const path of paths) {
    if (isUsable(path, now) && !whyUnverifiable(path.leaf, casOf(path))) return path;
    first ??= path;
  }
  if (!first) throw new Error('there is no path to choose from');
  return first;
}

/** The CAs above the leaf, from its signer upwards. */
export function casOf({ leaf, intermediates, root }: IssuedChain): Certificate[] {
  return root.sha256 === leaf.sha256 ? [] : distinct([...intermediates, root]);
}

/** When the first of its certificates expires. */
export function endOf({ leaf, intermediates, root }: IssuedChain): number {
  return Math.min(...[leaf, ...intermediates, root].map(({ notAfter }) => notAfter));
}

/** When the last of its certificates becomes valid. */
export function startOf({ leaf, intermediates, root }: IssuedChain): number {
  return Math.max(...[leaf, ...intermediates, root].map(({ notBefore }) => notBefore));
}

export function isPremature(chain: IssuedChain, now: number): boolean {
  return startOf(chain) > now + MAX_SKEW;
}

export function isUsable(chain: IssuedChain, now: number): boolean {
  return now < endOf(chain) && !isPremature(chain, now);
}
