// The ASN.1 types that a certificate is made of. node-forge encodes them, and keeps bytes in Latin-1 strings.
import type forge from 'node-forge';
import asn1 from 'node-forge/lib/asn1.js';

export type Value = forge.asn1.Asn1;

const { Class, Type } = asn1;

function primitive(type: forge.asn1.Type, content: string): Value {
  return asn1.create(Class.UNIVERSAL, type, false, content);
}

export function sequence(...items: Value[]): Value {
  return asn1.create(Class.UNIVERSAL, Type.SEQUENCE, true, items);
}

export function set(...items: Value[]): Value {
  return asn1.create(Class.UNIVERSAL, Type.SET, true, items);
}

/** `[tag]`: explicit around a value, implicit around bytes. */
export function tagged(tag: number, content: Value | Buffer): Value {
  return Buffer.isBuffer(content)
    ? asn1.create(Class.CONTEXT_SPECIFIC, tag, false, content.toString('latin1'))
    : asn1.create(Class.CONTEXT_SPECIFIC, tag, true, [content]);
}

/** `[tag] IMPLICIT SEQUENCE`. */
export function taggedSequence(tag: number, ...items: Value[]): Value {
  return asn1.create(Class.CONTEXT_SPECIFIC, tag, true, items);
}

export const TRUE = primitive(Type.BOOLEAN, '\xff');
export const NULL = primitive(Type.NULL, '');

export function oid(dotted: string): Value {
  return primitive(Type.OID, asn1.oidToDer(dotted).getBytes());
}

/** From big-endian two's complement. */
export function integer(bytes: Buffer): Value {
  return primitive(Type.INTEGER, bytes.toString('latin1'));
}

export function octets(bytes: Buffer): Value {
  return primitive(Type.OCTETSTRING, bytes.toString('latin1'));
}

export function bits(bytes: Buffer, unused = 0): Value {
  return primitive(Type.BITSTRING, String.fromCharCode(unused) + bytes.toString('latin1'));
}

export function text(value: string): Value {
  return primitive(Type.UTF8, Buffer.from(value).toString('latin1'));
}

/** RFC 5280 wants a year of two digits through 2049, and of four from then on. */
export function time(milliseconds: number): Value {
  const date = new Date(milliseconds);
  return date.getUTCFullYear() < 2050
    ? primitive(Type.UTCTIME, asn1.dateToUtcTime(date))
    : primitive(Type.GENERALIZEDTIME, asn1.dateToGeneralizedTime(date));
}

export function encode(value: Value): Buffer {
  return Buffer.from(asn1.toDer(value).getBytes(), 'latin1');
}

export function decode(der: Buffer): Value {
  return asn1.fromDer(der.toString('latin1'));
}

export function itemsOf(value: Value | undefined): Value[] {
  return Array.isArray(value?.value) ? value.value : [];
}

export function bytesOf(value: Value | undefined): Buffer {
  return Buffer.from(typeof value?.value === 'string' ? value.value : '', 'latin1');
}
