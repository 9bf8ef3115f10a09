// Parses a certificate by the rules of Go's crypto/x509, which are the API server's. This folder alone decides what Go
// refuses to parse. OpenSSL cannot: it takes much that Go does not, and is too slow for a bundle of hundreds.
// Of 3,000 damaged public roots, @peculiar/asn1-x509 judges 337 otherwise than Go 1.26, and this parser 2.
import { type Algorithm, readAlgorithm } from './algorithm.ts';
import { CONSTRUCTED, DerReader, isBitString, DerError, PRIMITIVE, SEQUENCE } from './der-reader.ts';
import { type Extensions, readExtensions } from './extensions.ts';
import { type Name, readName, UNUSUAL_NAME_TYPE } from './name.ts';
import { type PublicKey, readPublicKey } from './public-key.ts';

/** Its buffers are views of the bytes that were parsed. */
export interface X509 extends Extensions {
  der: Buffer;
  version: number;
  negativeSerial: boolean;
  issuer: Name;
  notBefore: number;
  notAfter: number;
  subject: Name;
  publicKey: PublicKey;
  /** The bytes that the signature covers. */
  signed: Buffer;
  signatureAlgorithm: Algorithm;
  signature: { bytes: Buffer; unused: number };
  /** Why Go refuses to parse it, and how to make one that works. */
  unparsable: string | undefined;
}

const UTC_TIME = 0x17;
const GENERALIZED_TIME = 0x18;
const TIME = /^(\d{4})(\d\d)(\d\d)([01]\d|2[0-3])(\d\d)(\d\d)?(\.\d+)?(?:Z|([+-]\d\d)(\d\d))$/;
const FIX = 'Make it again with a current tool, such as openssl';

function readTime(validity: DerReader): number {
  const isShort = validity.next === UTC_TIME;
  const text = validity.read(isShort ? UTC_TIME : GENERALIZED_TIME).latin1;
  const century = isShort ? (text < '5' ? '20' : '19') : '';
  const [, year, month, day, hour, minute, second, fraction, zoneHours, zoneMinutes] = TIME.exec(century + text) ?? [];
  const zone = zoneHours ? `${zoneHours}:${zoneMinutes}` : 'Z';
  const time = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second ?? '00'}${zone}`);
  // Date.parse reads February 30 as a day in March.
  const isDay = new Date(`${year}-${month}-${day}`).getUTCDate() === Number(day);
  if (!isDay || Number.isNaN(time)) throw new DerError();
  if (fraction || (!second && !isShort) || zone.endsWith('00:00')) {
    validity.refuse(`has a date in a form that Go cannot parse. ${FIX}`);
  }
  return time;
}

/** The issuer's or the subject's. Go never looks inside, and OpenSSL needs a BIT STRING. */
function skipUniqueId(body: DerReader, tag: number): void {
  const id = body.optional(tag);
  if (id && !isBitString(id.rest)) throw new DerError();
}

function read(der: Buffer): X509 {
  let unparsable: string | undefined;
  // A reason that holds for every release of Go beats the one that does not.
  const whole = new DerReader(der, (why) => {
    if (unparsable === undefined || unparsable === UNUSUAL_NAME_TYPE) unparsable = why;
  });
  const certificate = whole.read(SEQUENCE);
  const body = certificate.read(SEQUENCE);
  const signatureAlgorithm = readAlgorithm(certificate);
  const signature = certificate.bits();

  const versionField = body.optional(CONSTRUCTED);
  const version = (versionField?.integer() ?? 0) + 1;
  if (version < 1 || version > 3) body.refuse(`has the X.509 version ${version}, which does not exist. ${FIX}`);
  const negativeSerial = body.bigInteger().readInt8() < 0;
  if (!readAlgorithm(body).der.equals(signatureAlgorithm.der)) {
    body.refuse(`names two different signature algorithms, which Go refuses. ${FIX}`);
  }
  const issuer = readName(body);
  const validity = body.read(SEQUENCE);
  const [notBefore, notAfter] = [readTime(validity), readTime(validity)];
  const subject = readName(body);
  const publicKey = readPublicKey(body);
  skipUniqueId(body, PRIMITIVE + 1);
  skipUniqueId(body, PRIMITIVE + 2);
  const wrapper = body.optional(CONSTRUCTED + 3);
  // Go ignores the extensions of any other version. OpenSSL still needs them to be well-formed.
  if (wrapper && version !== 3) readExtensions(new DerReader(wrapper.rest, () => {}));
  const extensions = readExtensions(version === 3 ? wrapper : undefined);
  // Go lets spare bytes pass in some of these. OpenSSL does not, and they could be anything, such as a private key.
  for (const reader of [whole, certificate, body, versionField, validity]) reader?.end();

  const signed = body.element;
  const fields = { version, negativeSerial, issuer, notBefore, notAfter, subject, publicKey };
  return Object.assign(extensions, fields, { der, signed, signatureAlgorithm, signature, unparsable });
}

/** Undefined unless the bytes are exactly one certificate. One that only Go refuses is returned, as `unparsable`. */
export function parseX509(der: Buffer): X509 | undefined {
  try {
    return read(der);
  } catch (error) {
    if (error instanceof DerError) return undefined;
    throw error;
  }
}
