// A Certificate's `literalSubject`: a distinguished name by RFC 4514, read as cert-manager reads it.
// @ldapjs/dn would drop escaped spaces, and one value of `OU=a+OU=b`.
import { isUtf8 } from 'node:buffer';
import { quote } from '../base/text.ts';
import { DerError, DerReader } from '../pki/parse/der-reader.ts';
import { ATTRIBUTES, parseOid, type Rdn, type TypedValue } from '../pki/names.ts';
import { invalid } from './fields.ts';

const TYPES = new Map([
  ['CN', ATTRIBUTES.commonName],
  ['O', ATTRIBUTES.organizations],
  ['OU', ATTRIBUTES.organizationalUnits],
  ['C', ATTRIBUTES.countries],
  ['ST', ATTRIBUTES.provinces],
  ['L', ATTRIBUTES.localities],
  ['STREET', ATTRIBUTES.streetAddresses],
  ['SERIALNUMBER', ATTRIBUTES.serialNumber],
  ['DC', '0.9.2342.19200300.100.1.25'],
  ['UID', '0.9.2342.19200300.100.1.1'],
]);

function refuse(text: string, why: string): never {
  return invalid(`spec.literalSubject has ${quote(text)}, ${why}.`);
}

/** At each of the separators that no backslash escapes. */
function split(text: string, separators: string): string[] {
  const parts = [''];
  for (const [token] of text.matchAll(/\\?[^]/g)) parts.push(separators.includes(token) ? '' : parts.pop() + token);
  return parts;
}

function withoutSpaces(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  // A space after a backslash stays.
  return text.slice(0, text[end - 1] === '\\' ? end + 1 : end).replace(/^ +/, '');
}

function unescape(text: string): Buffer {
  const pieces = [...withoutSpaces(text).matchAll(/\\([0-9a-f]{2})|\\([ "#+,;<=>\\])|([^\\]+)|\\/gi)];
  return Buffer.concat(
    pieces.map(([, hex, special, plain = special]) => {
      if (hex) return Buffer.from(hex, 'hex');
      return Buffer.from(plain ?? refuse(text, 'with a backslash that escapes nothing. Write a backslash twice'));
    }),
  );
}

/** The content of `#` and an ASN.1 value in hexadecimal. Its type is not kept. */
function decodeHex(text: string): Buffer {
  try {
    if (/^#([0-9a-f]{2})+$/i.test(text)) return new DerReader(Buffer.from(text.slice(1), 'hex'), () => {}).read().rest;
  } catch (error) {
    if (!(error instanceof DerError)) throw error;
  }
  return refuse(text, 'which is no ASN.1 value in hexadecimal. For text, put a backslash before the "#"');
}

function readAttribute(text: string): TypedValue {
  const equals = text.indexOf('=');
  if (equals === -1) refuse(text, 'which is not TYPE=VALUE. In a value, put a backslash before ",", "+" and ";"');
  const [type, written] = [withoutSpaces(text.slice(0, equals)), text.slice(equals + 1)];
  const types = `${[...TYPES.keys()].join(', ')}, or an OID such as 1.2.840.113549.1.9.1 for an email address`;
  const oid = TYPES.get(type) ?? parseOid(type) ?? refuse(type, `which is no type of attribute. Use one of ${types}`);
  const value = written.startsWith('#') ? decodeHex(written) : unescape(written);
  return isUtf8(value) ? { oid, value: value.toString() } : refuse(written, 'which is not UTF-8. Correct its escapes');
}

/** In a certificate's order, which is the reverse of the text's. */
export function parseDistinguishedName(text: string): Rdn[] {
  if (text.trim() === '') return [];
  return split(text, ',;')
    .map((rdn) => split(rdn, '+').map(readAttribute))
    .reverse();
}
