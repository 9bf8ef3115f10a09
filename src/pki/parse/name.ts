// A certificate's subject or issuer.
import { isUtf8 } from 'node:buffer';
import { BIT_STRING, type DerReader, isBitString, DerError, SEQUENCE, SET } from './der-reader.ts';

export interface Name {
  /** Go compares names by these bytes, so the same text in another string type is another name. */
  der: Buffer;
  /** As OpenSSL prints it, such as `O=Acme, CN=root`. */
  text: string;
}

const MAX_TEXT = 1000;
const SHORT_NAMES = new Map([
  ['2.5.4.3', 'CN'],
  ['2.5.4.4', 'SN'],
  ['2.5.4.5', 'serialNumber'],
  ['2.5.4.6', 'C'],
  ['2.5.4.7', 'L'],
  ['2.5.4.8', 'ST'],
  ['2.5.4.9', 'street'],
  ['2.5.4.10', 'O'],
  ['2.5.4.11', 'OU'],
  ['2.5.4.12', 'title'],
  ['2.5.4.13', 'description'],
  ['2.5.4.15', 'businessCategory'],
  ['2.5.4.17', 'postalCode'],
  ['2.5.4.41', 'name'],
  ['2.5.4.42', 'GN'],
  ['2.5.4.43', 'initials'],
  ['2.5.4.46', 'dnQualifier'],
  ['2.5.4.65', 'pseudonym'],
  ['2.5.4.97', 'organizationIdentifier'],
  ['0.9.2342.19200300.100.1.1', 'UID'],
  ['0.9.2342.19200300.100.1.25', 'DC'],
  ['1.2.840.113549.1.9.1', 'emailAddress'],
  ['1.2.840.113549.1.9.2', 'unstructuredName'],
]);

const UTF8_STRING = 0x0c;
const UNIVERSAL_STRING = 0x1c;
const BMP_STRING = 0x1e;
/** The string types of one byte a character, with what Go lets each hold. */
const BYTE_STRINGS = new Map([
  [0x12, { type: 'NumericString', illegal: /[^0-9 ]/ }],
  [0x13, { type: 'PrintableString', illegal: /[^A-Za-z0-9 &'()*+,\-./:=?]/ }],
  [0x14, { type: 'T61String', illegal: undefined }],
  [0x16, { type: 'IA5String', illegal: /[\x80-\xff]/ }],
]);
/** The types that only OpenSSL takes in a name, with what it lets each hold. */
const NOT_FOR_GO = new Map<number, (bytes: Buffer) => boolean>([
  [BIT_STRING, isBitString],
  [UNIVERSAL_STRING, isUtf32],
  [SEQUENCE, () => true],
]);
const FIX = 'Make it again with names in UTF8String (openssl: string_mask = utf8only)';
/** Go parses such a name from 1.27. */
export const UNUSUAL_NAME_TYPE = `has a name in an ASN.1 type that Go cannot parse before 1.27. ${FIX}`;

function isUtf32(bytes: Buffer): boolean {
  if (bytes.length % 4 !== 0) return false;
  for (let at = 0; at < bytes.length; at += 4) {
    const code = bytes.readUInt32BE(at);
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return false;
  }
  return true;
}

export function readValue(attribute: DerReader): string {
  const tag = attribute.next ?? 0;
  const value = attribute.read();
  const byteString = BYTE_STRINGS.get(tag);
  if (byteString) {
    const text = value.latin1;
    if (byteString.illegal?.test(text)) {
      value.refuse(`has a name with a character that its ${byteString.type} may not hold, which Go refuses. ${FIX}`);
    }
    return text;
  }
  const bytes = value.rest;
  if (tag === UTF8_STRING && isUtf8(bytes)) return bytes.toString();
  if (tag === BMP_STRING && bytes.length % 2 === 0) {
    const text = Buffer.from(bytes).swap16().toString('utf16le');
    if (/[\ud800-\udfff]/.test(text)) throw new DerError();
    if (/[\ufdd0-\ufdef\ufffe\uffff]/.test(text)) value.refuse(`has a name that is not valid Unicode. ${FIX}`);
    return text;
  }
  if (!NOT_FOR_GO.get(tag)?.(bytes)) throw new DerError();
  value.refuse(UNUSUAL_NAME_TYPE);
  return `#${bytes.toString('hex')}`;
}

/** By RFC 2253. */
function escape(value: string): string {
  return value
    .replace(/[,+"\\<>;]|^[ #]| $/g, '\\$&')
    .replace(/[^ -~\x80-\uffff]/g, (control) => `\\${Buffer.from(control).toString('hex').toUpperCase()}`);
}

function readAttribute(set: DerReader): string {
  const attribute = set.read(SEQUENCE);
  const type = attribute.oid();
  const value = readValue(attribute);
  attribute.end();
  return `${SHORT_NAMES.get(type) ?? type}=${escape(value.slice(0, MAX_TEXT))}`;
}

export function readName(reader: DerReader): Name {
  const name = reader.read(SEQUENCE);
  const text = name
    .each(() => name.read(SET).each(readAttribute).join(' + '))
    .filter(Boolean)
    .join(', ');
  // A slice alone would keep the whole string in memory; joining copies it.
  return { der: name.element, text: text.length > MAX_TEXT ? [text.slice(0, MAX_TEXT), '...'].join('') : text };
}
