import { type Certificate, decodeBase64, parseCertificate } from './certificate.ts';
import { SharedResults } from './shared.ts';

/** A target's field as the API server reads it. */
export interface Field {
  /** What Go finds there, with repeats, and with the `unparsable` ones that it then skips. */
  readonly certificates: readonly Certificate[];
  /** Whether Go finds any other block. */
  readonly otherBlocks: boolean;
  /** Whether the field is exactly the canonical PEM of its certificates. */
  readonly canonical: boolean;
}

const BEGIN = '-----BEGIN ';
const END = '\n-----END ';
const BEGIN_LINE = /^-----BEGIN ([^\n]*)-----[ \t]*\r?\n/;
const fields = { utf8: new SharedResults<Field>(), base64: new SharedResults<Field>() };

/** The blocks that Go's `pem.Decode` finds: boundaries stand alone on their lines, with nothing before them. */
export function* blocksOf(text: string): Generator<{ label: string; hasHeaders: boolean; der: Buffer }> {
  for (let from = 0, end; (end = text.indexOf(END, from)) >= 0; from = end + END.length) {
    // An END line belongs to the last BEGIN before it.
    const begin = from + text.slice(from, end).lastIndexOf(BEGIN);
    if (begin < from || (begin > 0 && text[begin - 1] !== '\n')) continue;
    const [beginLine, label] = BEGIN_LINE.exec(text.slice(begin, end + 1)) ?? [];
    if (beginLine === undefined || label === undefined) continue;
    const content = text.slice(begin + beginLine.length, end + 1);
    // Headers are the first lines, as long as each has a colon.
    const bodyStart = content.search(/(?<=^|\n)[^:\n]*\n/);
    const afterEnd = text.slice(end + END.length);
    // Go takes such an END line for one more header, and then reads no further.
    if (bodyStart < 0 && /^[^:\n]*:/.test(afterEnd)) return;
    if (!afterEnd.startsWith(label) || !/^-----[ \t]*(\r?\n|$)/.test(afterEnd.slice(label.length))) continue;
    const der = decodeBase64(content.slice(Math.max(bodyStart, 0)).replace(/[ \t\r\n]/g, ''));
    if (der) yield { label, hasHeaders: bodyStart > 0, der };
  }
}

function parseField(bytes: Buffer): Field {
  const text = bytes.toString('latin1');
  const certificates: Certificate[] = [];
  let otherBlocks = false;
  let canonical = true;
  let length = 0;
  for (const { label, hasHeaders, der } of blocksOf(text)) {
    const certificate = label === 'CERTIFICATE' && !hasHeaders ? parseCertificate(der) : undefined;
    if (certificate) {
      certificates.push(certificate);
      canonical &&= text.slice(length, (length += certificate.pem.length)) === certificate.pem;
    } else otherBlocks = true;
  }
  return { certificates, otherBlocks, canonical: canonical && length === text.length };
}

/** Equal bytes give the same object. */
export function readField(bytes: Buffer): Field {
  return fields.utf8.get(bytes, () => parseField(bytes));
}

/** Reads a field as it stands in an object's JSON. A value that is known already is not even decoded. */
export function readFieldValue(value: string, encoding: 'utf8' | 'base64'): Field {
  return fields[encoding].get(value, () => parseField(Buffer.from(value, encoding)));
}

/** Whether Go finds just these certificates in the field, in this order, and no other block. */
export function holds(field: Field, certificates: readonly Certificate[]): boolean {
  return (
    !field.otherBlocks &&
    field.certificates.length === certificates.length &&
    field.certificates.every(({ sha256 }, index) => sha256 === certificates[index]?.sha256)
  );
}
