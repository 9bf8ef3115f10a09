// Verifies a serving certificate as the API server does: by the rules of Go's crypto/tls and crypto/x509. OpenSSL's
// differ: it wants a self-signed anchor, falls back on the common name, and takes many more keys and signatures.
import { quote } from '../../base/text.ts';
import type { Certificate } from '../certificate.ts';
import { NEW_KEY } from '../parse/public-key.ts';
import {
  criticalExtensionError,
  dateError,
  dependsOnBuild,
  keyError,
  nameIn,
  type Parsed,
  parseError,
  someOf,
  through,
  untrusted,
  unusable,
  usageError,
  type VerifyError,
} from './errors.ts';
import { formatAddress, includesHost } from './hostname.ts';
import { findPaths, parse, type Path } from './paths.ts';
import { rsaBits } from './signature.ts';

export { nameIn, someOf, type VerifyError } from './errors.ts';
export { matchesHost } from './hostname.ts';

/** A serving certificate, then whatever came with it. */
export type Chain = readonly [leaf: Certificate, ...others: Certificate[]];

export interface Trust {
  anchors: readonly Certificate[];
  /** Where they are from, such as `the caBundle`. */
  what: string;
}

/** A chain is verified when it has no errors and nothing is unjudged. */
export interface Verdict {
  errors: VerifyError[];
  /** Why the API server may refuse it all the same. It completes a sentence whose subject is the certificate. */
  unjudged?: string;
  /** Of the signers on the longest-lived good path, the one that expires first. */
  signer?: Certificate;
}

const MAX_RSA_BITS_IN_TLS = 8192;
/** Before Go 1.23 a handshake message may hold 64 KiB. This leaves room for its framing. */
const MAX_CHAIN_BYTES = 60_000;

export function covers(leaf: Certificate, host: string): boolean {
  const { altNames } = parse(leaf);
  return altNames !== undefined && includesHost(altNames, host);
}

export function isCa(certificate: Certificate): boolean {
  return parse(certificate).basicConstraints?.isCa === true;
}

/** Why no call can work with this certificate of a bundle, whatever the server presents. */
export function whyUnusable(certificate: Certificate, kubernetesMinor = Infinity): VerifyError | undefined {
  return parseError(certificate, kubernetesMinor) ?? keyError(parse(certificate), kubernetesMinor);
}

/** Why this certificate of a bundle may not work, where that cannot be told. It completes a sentence about it. */
export function whyUnjudged(certificate: Certificate, kubernetesMinor = Infinity): string | undefined {
  return dependsOnBuild(parse(certificate), kubernetesMinor);
}

/** Go ends the handshake for any certificate that it is sent and cannot take, even one that no path needs. */
function sentError({ certificate, publicKey }: Parsed, kubernetesMinor: number): VerifyError | undefined {
  const bits = rsaBits(publicKey);
  if (bits <= MAX_RSA_BITS_IN_TLS) return parseError(certificate, kubernetesMinor);
  const text = `has an RSA key of ${bits} bits, and Go takes at most ${MAX_RSA_BITS_IN_TLS} in a handshake`;
  return unusable(text, `Make it again with ${NEW_KEY}`);
}

function servingKeyError(leaf: Parsed, kubernetesMinor: number): VerifyError | undefined {
  if (leaf.publicKey.type !== 'ecdsa' || leaf.publicKey.curve !== 'P-224') return keyError(leaf, kubernetesMinor);
  return unusable(
    'has a P-224 key, which the API server does not offer in a handshake',
    `Make it again with ${NEW_KEY}`,
  );
}

function nameError({ altNames }: Parsed, host: string): VerifyError | undefined {
  if (altNames && includesHost(altNames, host)) return undefined;
  const names = altNames ? [...altNames.dns, ...altNames.ips.map(formatAddress)].map(quote) : [];
  const has =
    names.length > 0
      ? `is for ${someOf(names)}`
      : `has no ${altNames ? 'host among its ' : ''}subject alternative names (its common name does not count)`;
  return {
    code: 'NameMismatch',
    text: `${has}, but the API server asks for ${host}.`,
    fix: 'Reissue it with that name.',
  };
}

function noSignerError({ issuer }: Parsed, { anchors, what }: Trust): VerifyError {
  const namesake = anchors.some(({ subject }) => subject === issuer.text);
  const holds = anchors.length > 5 ? '' : ` (it has ${someOf(anchors.map(({ subject }) => nameIn(subject)))})`;
  const lack = namesake ? `but ${what} has another CA of that name` : `which leads to nothing in ${what}${holds}`;
  return untrusted(
    `is signed by ${nameIn(issuer.text)}, ${lack}`,
    'Inject the CA that signed it, or have the server send its intermediates or another certificate',
  );
}

function firstToExpire({ signers }: Path): Certificate {
  return signers.reduce((first, signer) => (signer.notAfter < first.notAfter ? signer : first));
}

function judgeSigner(leaf: Parsed, others: Certificate[], trust: Trust, now: number, kubernetesMinor: number): Verdict {
  if (trust.anchors.some(({ sha256 }) => sha256 === leaf.certificate.sha256)) return { errors: [] };
  const { paths, last, error } = findPaths(leaf, others, trust.anchors, now, kubernetesMinor);
  const judged = paths.filter(({ unjudged }) => !unjudged);
  const [signer] = (judged.length > 0 ? judged : paths).map(firstToExpire).sort((a, b) => b.notAfter - a.notAfter);
  if (!signer) {
    const unknown = noSignerError(last, trust);
    return { errors: [error ?? (last === leaf ? unknown : through('depends on', last.certificate, unknown))] };
  }
  return { errors: [], signer, unjudged: judged.length > 0 ? undefined : paths[0]?.unjudged };
}

/**
 * Gives every error, where Go stops at the first. Without `trust`, the signer is not judged. `kubernetesMinor` is the
 * API server's, such as 34; without it, the strictest rules apply.
 */
export function verify(
  [certificate, ...others]: Chain,
  host: string,
  trust: Trust | undefined,
  now: number,
  kubernetesMinor = Infinity,
): Verdict {
  const leaf = parse(certificate);
  const refused = sentError(leaf, kubernetesMinor);
  if (refused) return { errors: [refused] };
  let bytes = leaf.der.length;
  let unjudged = dependsOnBuild(leaf, kubernetesMinor);
  for (const other of others.map(parse)) {
    const error = sentError(other, kubernetesMinor);
    if (error) return { errors: [through('comes with', other.certificate, error)] };
    bytes += other.der.length;
    unjudged ??= dependsOnBuild(other, kubernetesMinor);
  }

  const ofSigner: Verdict = trust ? judgeSigner(leaf, others, trust, now, kubernetesMinor) : { errors: [] };
  const errors = [
    servingKeyError(leaf, kubernetesMinor),
    dateError(leaf, now, 'Renew it.'),
    nameError(leaf, host),
    criticalExtensionError(leaf) ?? usageError(leaf),
    ...ofSigner.errors,
  ].filter((error) => error !== undefined);
  const tooLarge =
    bytes > MAX_CHAIN_BYTES ? `comes in a chain of ${bytes} bytes, which may be too large for Go.` : undefined;
  return {
    errors,
    signer: ofSigner.signer,
    unjudged: errors.length > 0 ? undefined : (unjudged ?? ofSigner.unjudged ?? tooLarge),
  };
}
