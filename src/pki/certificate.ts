import { UNUSUAL_NAME_TYPE } from './parse/name.ts';
import { NEW_KEY } from './parse/public-key.ts';
import { GO_1_23, GO_1_27, MAYBE_GO_1_27, type RefusedByNewer, refusedFrom } from './parse/releases.ts';
import { parseX509 } from './parse/x509.ts';
import { SharedResults } from './shared.ts';

export interface Certificate {
  /** Of the DER, in lower-case hex: the certificate's identity. */
  readonly sha256: string;
  /** Canonical: 64 columns, LF, a final line end. */
  readonly pem: string;
  /** Such as `O=Acme, CN=root`. It may be empty, and may hold any character. */
  readonly subject: string;
  readonly notBefore: number;
  readonly notAfter: number;
  /** Why Go refuses to parse it, and how to make one that works. It completes a sentence about the certificate. */
  readonly unparsable?: string;
  /** Go parses it, but can verify nothing with its key, such as an Ed448 one. Worded like `unparsable`. */
  readonly unusableKey?: string;
  /** Older API servers parse it, and newer ones do not: it has a negative serial or a critical key identifier. */
  readonly refusedByNewer?: RefusedByNewer;
  /** What `unparsable` or `unusableKey` says holds only before Go 1.27, as for an ML-DSA key. */
  readonly needsNewerGo?: boolean;
}

const NEGATIVE_SERIAL = refusedFrom(GO_1_23, 'has a negative serial number', 'with a positive one');
const ML_DSA_KEY = `has an ML-DSA key, which Kubernetes can use only from 1.${GO_1_27}. Make it again with ${NEW_KEY}`;
const parsed = new SharedResults<Certificate>();

/** Undefined unless the text is padded standard base64 and nothing else. Node's own decoder skips what it cannot read. */
export function decodeBase64(text: string): Buffer | undefined {
  return text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text) ? Buffer.from(text, 'base64') : undefined;
}

export function encodePem(label: string, der: Buffer): string {
  const base64 = der.toString('base64');
  const lines = [`-----BEGIN ${label}-----`];
  for (let start = 0; start < base64.length; start += 64) lines.push(base64.slice(start, start + 64));
  lines.push(`-----END ${label}-----`, '');
  return lines.join('\n');
}

/** The certificate's DER. */
export function decodePem({ pem }: Certificate): Buffer {
  return Buffer.from(pem.slice(pem.indexOf('\n'), pem.lastIndexOf('-----END')), 'base64');
}

/** Undefined unless the bytes are exactly one certificate. */
export function parseCertificate(der: Buffer): Certificate | undefined {
  // Every certificate is a SEQUENCE with a long-form length. This spares most garbage the hash.
  if (der[0] !== 0x30 || (der[1] ?? 0) <= 0x80) return undefined;
  return parsed.get(der, (sha256) => {
    const x509 = parseX509(der);
    if (!x509) return undefined;
    const { subject, notBefore, notAfter, unparsable, publicKey, negativeSerial } = x509;
    let certificate: Certificate = {
      sha256,
      pem: encodePem('CERTIFICATE', der),
      subject: subject.text,
      notBefore,
      notAfter,
    };
    const refusedByNewer = negativeSerial ? NEGATIVE_SERIAL : x509.refusedByNewer;
    if (refusedByNewer) certificate = { ...certificate, refusedByNewer };
    if (unparsable === UNUSUAL_NAME_TYPE && publicKey.type !== 'other')
      return { ...certificate, unparsable, needsNewerGo: true };
    if (unparsable) return { ...certificate, unparsable };
    if (publicKey.type === 'ml-dsa') return { ...certificate, unusableKey: ML_DSA_KEY, needsNewerGo: true };
    if (publicKey.type !== 'other') return certificate;
    return { ...certificate, unusableKey: `has ${publicKey.name}, which Go cannot use. Make it again with ${NEW_KEY}` };
  });
}

/**
 * Why an API server of this minor version cannot use the certificate. Undefined if it can, or some of its builds can.
 * Where the version is not known (Infinity), an ML-DSA key passes: it is a choice, where an odd name is a mistake.
 */
export function whyRefused(certificate: Certificate, kubernetesMinor: number): string | undefined {
  const { unparsable, unusableKey, needsNewerGo } = certificate;
  const mayPass = needsNewerGo && kubernetesMinor >= MAYBE_GO_1_27 && (kubernetesMinor < Infinity || !unparsable);
  return mayPass ? undefined : (unparsable ?? unusableKey);
}

export function isExpired(certificate: Certificate, now: number): boolean {
  return now > certificate.notAfter;
}

export function longestLived(certificates: readonly Certificate[]): Certificate | undefined {
  return certificates.reduce<Certificate | undefined>(
    (last, each) => (last && last.notAfter >= each.notAfter ? last : each),
    undefined,
  );
}

/** Each certificate once, in the order of first appearance. */
export function distinct(certificates: readonly Certificate[]): Certificate[] {
  return [...new Map(certificates.map((certificate) => [certificate.sha256, certificate])).values()];
}

/** The certificates that are not among the others. */
export function without(certificates: readonly Certificate[], others: readonly Certificate[]): Certificate[] {
  const excluded = new Set(others.map(({ sha256 }) => sha256));
  return certificates.filter(({ sha256 }) => !excluded.has(sha256));
}

export function toBundle(certificates: readonly Certificate[]): string {
  return certificates.map(({ pem }) => pem).join('');
}
