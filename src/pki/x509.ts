// The parts of a certificate that Go's verification looks at and node:crypto does not show.
import type { X509Certificate } from 'node:crypto';
import asn1 from 'node-forge/lib/asn1.js';
import { bytesOf, decode, itemsOf, type Value } from './der.ts';

export interface Details {
  /** Version 1 knows no extensions, so Go lets such a certificate sign. */
  version1: boolean;
  weakSignature: boolean;
  dnsNames: string[];
  /** How many intermediates may stand below it. */
  pathLength: number;
  permittedDomains: string[];
  excludedDomains: string[];
  /** The identifier of a critical extension that Go does not know. */
  unknownCritical?: string;
}

const ALT_NAMES = '2.5.29.17';
const BASIC_CONSTRAINTS = '2.5.29.19';
const NAME_CONSTRAINTS = '2.5.29.30';
const KNOWN_TO_GO = /^2\.5\.29\.(14|15|17|19|30|31|32|33|35|36|37|54)$/;
/** MD2, MD5 and SHA-1, with RSA or ECDSA. */
const WEAK_SIGNATURE = /^(1\.2\.840\.113549\.1\.1\.[245]|1\.3\.14\.3\.2\.29|1\.2\.840\.10045\.4\.1)$/;
const EXTENSIONS_TAG = 3;
const DNS_NAME_TAG = 2;

function withTag(values: Value[], tag: number): Value[] {
  return values.filter((value) => value.tagClass === asn1.Class.CONTEXT_SPECIFIC && Number(value.type) === tag);
}

/** The items of a SEQUENCE; none if it is absent or malformed. */
function itemsIn(der: Buffer | undefined): Value[] {
  try {
    return itemsOf(der && decode(der));
  } catch {
    return [];
  }
}

function oidOf(value: Value | undefined): string {
  return asn1.derToOid(bytesOf(value).toString('latin1'));
}

function dnsNamesOf(generalNames: Value[]): string[] {
  return withTag(generalNames, DNS_NAME_TAG).map((name) => bytesOf(name).toString('latin1'));
}

export function detailsOf(certificate: X509Certificate): Details {
  const [signed, algorithm] = itemsIn(certificate.raw);
  const fields = itemsOf(signed);
  const extensions = itemsOf(itemsOf(withTag(fields, EXTENSIONS_TAG)[0])[0])
    .map(itemsOf)
    .map((parts) => ({
      id: oidOf(parts[0]),
      critical: parts.length === 3 && bytesOf(parts[1])[0] !== 0,
      value: bytesOf(parts.at(-1)),
    }));
  const extension = (id: string): Value[] => itemsIn(extensions.find((each) => each.id === id)?.value);
  const domains = (tag: number): string[] =>
    dnsNamesOf(itemsOf(withTag(extension(NAME_CONSTRAINTS), tag)[0]).flatMap(itemsOf));
  const length = bytesOf(extension(BASIC_CONSTRAINTS).find(({ type }) => type === asn1.Type.INTEGER));
  return {
    version1: withTag(fields, 0).length === 0,
    weakSignature: WEAK_SIGNATURE.test(oidOf(itemsOf(algorithm)[0])),
    dnsNames: dnsNamesOf(extension(ALT_NAMES)),
    pathLength: length.length === 1 ? length.readUInt8() : Infinity,
    permittedDomains: domains(0),
    excludedDomains: domains(1),
    unknownCritical: extensions.find(({ id, critical }) => critical && !KNOWN_TO_GO.test(id))?.id,
  };
}
