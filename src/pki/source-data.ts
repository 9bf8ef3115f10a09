import { decodeText } from '../base/text.ts';
import { type Certificate, decodeBase64, parseCertificate } from './certificate.ts';
import { SharedResults } from './shared.ts';

/** What a source's bytes hold. Nothing else of them is kept, and no message quotes them. */
export interface SourceData {
  /** Distinct, in order. None, with no error, means that the source is empty. */
  certificates: Certificate[];
  /** What is wrong and how to fix it. It completes a sentence whose subject is the source. */
  error?: string;
  /** A block could not be read, so a certificate may be missing here. */
  damaged: boolean;
}

interface Block {
  /** Undefined when the BEGIN line is missing or broken. */
  label: string | undefined;
  /** Undefined when the block is cut off. */
  body: string | undefined;
}

export const MAX_BYTES = 1024 * 1024;
export const MAX_CERTIFICATES = 1000;
export const TOO_LARGE: SourceData = unusable('is larger than 1 MiB. Keep only the CAs that the target needs');
export const TOO_MANY: SourceData = unusable(
  `holds more than ${MAX_CERTIFICATES} certificates. Keep only the CAs that the target needs`,
);

const MARKER = /-----(BEGIN|END)(?: ([A-Z0-9 ]{1,40})-----)?|-----B(?:EG?I?)?\s*$/g;
const CERTIFICATE_LABELS = ['CERTIFICATE', 'X509 CERTIFICATE'];
/** These hold certificates too, so skipping one in silence could drop a CA. */
const CONVERSIONS = new Map([
  ['TRUSTED CERTIFICATE', 'openssl x509'],
  ['PKCS7', 'openssl pkcs7 -print_certs'],
]);
const OTHER_BLOCKS = new Map([
  ['CERTIFICATE REQUEST', 'a certificate request'],
  ['PUBLIC KEY', 'a public key'],
  ['X509 CRL', 'a revocation list'],
]);
const sources = new SharedResults<SourceData>();
const FIX = 'Put the CA certificate there, as PEM';

function unusable(error: string): SourceData {
  return { certificates: [], error, damaged: false };
}

/** Markers count wherever they stand, so indentation, comments and files joined without a line end do no harm. */
function* blocksOf(text: string): Generator<Block> {
  let open: { label: string | undefined; start: number } | undefined;
  for (const { 0: marker, 1: edge, 2: label, index } of text.matchAll(MARKER)) {
    if (edge === 'END') {
      yield {
        label: open?.label,
        body: open?.label && open.label === label ? text.slice(open.start, index) : undefined,
      };
      open = undefined;
    } else {
      if (open) yield { label: open.label, body: undefined };
      open = { label, start: index + marker.length };
    }
  }
  if (open) yield { label: open.label, body: undefined };
}

function damageOf({ label = '', body }: Block): string {
  const conversion = CONVERSIONS.get(label);
  if (conversion) return `is a ${label} block. Convert it with "${conversion}"`;
  return `${body === undefined ? 'is cut off' : 'is not a valid certificate'}. Store the whole file again`;
}

function readBlocks(blocks: Block[]): SourceData {
  const found = new Map<string, Certificate>();
  let key = false;
  let damage: string | undefined;
  for (const [index, block] of blocks.entries()) {
    const { label = '', body } = block;
    const isCertificate = CERTIFICATE_LABELS.includes(label);
    const der = isCertificate && body !== undefined ? decodeBase64(body.replace(/\s+/g, '')) : undefined;
    const certificate = der && parseCertificate(der);
    key ||= label.includes('PRIVATE KEY');
    if (certificate) found.set(certificate.sha256, certificate);
    else if (isCertificate || body === undefined || CONVERSIONS.has(label)) {
      damage ??= `has an unreadable PEM block: block ${index + 1} ${damageOf(block)}`;
    }
    if (found.size > MAX_CERTIFICATES) return TOO_MANY;
  }
  const certificates = [...found.values()];
  if (certificates.length === 0 && key) return unusable(`holds a private key and no certificate. ${FIX}`);
  if (damage) return { certificates, error: damage, damaged: true };
  if (key) {
    const error = 'holds a private key beside its certificates. Only the certificates are injected; take the key out';
    return { certificates, error, damaged: false };
  }
  if (certificates.length > 0) return { certificates, damaged: false };
  return unusable(`holds ${OTHER_BLOCKS.get(blocks[0]?.label ?? '') ?? 'PEM blocks'} and no certificate. ${FIX}`);
}

function describeOther(bytes: Buffer, text: string): string {
  // A PKCS#12 file is a SEQUENCE that starts with the INTEGER 3.
  if (bytes[0] === 0x30 && bytes.subarray(2, 9).includes(Buffer.of(2, 1, 3, 0x30))) {
    return 'holds a PKCS#12 file. Take the CA out of it with "openssl pkcs12 -nokeys" and store that';
  }
  return `holds ${/[\0\ufffd]/.test(text) ? 'binary data' : 'text'} but no certificate. ${FIX}`;
}

function read(bytes: Buffer, mayUnwrap: boolean): SourceData {
  const single = parseCertificate(bytes);
  if (single) return { certificates: [single], damaged: false };
  const text = decodeText(bytes);
  if (text.trim() === '') return { certificates: [], damaged: false };
  const blocks = [...blocksOf(text)];
  if (blocks.length > 0) return readBlocks(blocks);
  const unwrapped = mayUnwrap ? decodeBase64(text.replace(/\s+/g, '')) : undefined;
  const inner = unwrapped && read(unwrapped, false);
  // Many a plain word is valid base64 too.
  return inner && (inner.certificates.length > 0 || unwrapped.includes('-----'))
    ? inner
    : unusable(describeOther(bytes, text));
}

/**
 * Reads CA data as people store it: PEM in any layout, DER, or either of them in base64. Linear, and never throws.
 * Equal bytes give the same object, so do not change it.
 */
export function readSourceData(bytes: Buffer): SourceData {
  return bytes.length > MAX_BYTES ? TOO_LARGE : sources.get(bytes, () => read(bytes, true));
}
