// The extensions that Go knows. It refuses a whole certificate if it cannot read one of them, even one it never uses.
import {
  CONSTRUCTED,
  DerReader,
  INTEGER,
  DerError,
  OCTET_STRING,
  OID,
  PRIMITIVE,
  refuseIfMalformed,
  SEQUENCE,
} from './der-reader.ts';
import {
  type GeneralNames,
  isIpv4Mapped,
  type NameConstraints,
  noNames,
  readAltNames,
  readNameConstraints,
} from './general-names.ts';
import { GO_1_23, GO_1_24, GO_1_27, type RefusedByNewer, refusedFrom } from './releases.ts';

export interface Extensions {
  basicConstraints?: { isCa: boolean; pathLength: number };
  /** The first nine bits, with digitalSignature as the highest of 16. Zero means any usage. */
  keyUsage: number;
  extendedKeyUsage: string[];
  altNames?: GeneralNames & { der: Buffer };
  nameConstraints?: NameConstraints;
  subjectKeyId?: Buffer;
  authorityKeyId?: Buffer;
  requiresPolicy?: boolean;
  policyMappings?: boolean;
  /** A critical extension that Go parses past, and then refuses to verify. */
  unhandledCritical?: string;
  /** Whether an older API server takes it depends on the Go release that built it. */
  refusedByNewer?: RefusedByNewer;
  /** A policy's identifier has a part that Go before 1.22 cannot parse. */
  largePolicyId?: boolean;
}

interface Known {
  name: string;
  read(value: DerReader): Partial<Extensions> | void;
  neverCritical?: true;
  /** Whether Go understood it. Default: yes. */
  handled?(extensions: Extensions): boolean;
}

const URI = PRIMITIVE + 6;

function readBasicConstraints(value: DerReader): Partial<Extensions> {
  const fields = value.read(SEQUENCE);
  const isCa = fields.flag();
  const pathLength = fields.next === INTEGER ? fields.integer() : Infinity;
  if (pathLength < 0) throw new DerError();
  return { basicConstraints: { isCa, pathLength } };
}

function readKeyUsage(value: DerReader): Partial<Extensions> {
  const [first = 0, second = 0] = value.bits().bytes;
  return { keyUsage: (first << 8) | (second & 0x80) };
}

function readDistributionPoint(points: DerReader): void {
  const names = points.read(SEQUENCE).optional(CONSTRUCTED)?.read(CONSTRUCTED);
  while (names?.next === URI) names.read();
}

function readPolicies(value: DerReader): Partial<Extensions> {
  let largePolicyId = false;
  const policies = value.read(SEQUENCE).each((list) => {
    const { element } = list.read(SEQUENCE).read(OID);
    new DerReader(element, () => (largePolicyId = true)).oid();
    return element.toString('latin1');
  });
  if (new Set(policies).size === policies.length) return { largePolicyId };
  return { largePolicyId, refusedByNewer: refusedFrom(GO_1_24, 'names a policy twice', 'with each policy once') };
}

function readPolicyMappings(value: DerReader): Partial<Extensions> {
  const mappings = value.read(SEQUENCE).each((list) => {
    const mapping = list.read(SEQUENCE);
    return [mapping.read(OID), mapping.read(OID)];
  });
  return { policyMappings: mappings.length > 0 };
}

function readPolicyConstraints(value: DerReader): Partial<Extensions> {
  const fields = value.read(SEQUENCE);
  const [required] = [PRIMITIVE, PRIMITIVE + 1].map((tag) => (fields.next === tag ? fields.integer(tag) : undefined));
  return { requiresPolicy: required !== undefined };
}

function readAccessDescription(list: DerReader): void {
  const description = list.read(SEQUENCE);
  description.oid();
  description.optional(URI);
}

const KNOWN = new Map<string, Known>([
  [
    '2.5.29.14',
    {
      name: 'subjectKeyIdentifier',
      neverCritical: true,
      read: (value) => ({ subjectKeyId: value.read(OCTET_STRING).rest }),
    },
  ],
  ['2.5.29.15', { name: 'keyUsage', read: readKeyUsage }],
  [
    '2.5.29.17',
    {
      name: 'subjectAltName',
      read: (value) => ({ altNames: { der: value.rest, ...readAltNames(value) } }),
      handled: ({ altNames: { dns, emails, uris, ips } = noNames() }) =>
        dns.length + emails.length + uris.length + ips.length > 0,
    },
  ],
  ['2.5.29.19', { name: 'basicConstraints', read: readBasicConstraints }],
  [
    '2.5.29.30',
    {
      name: 'nameConstraints',
      read: (value) => ({ nameConstraints: readNameConstraints(value) }),
      handled: ({ nameConstraints }) => !nameConstraints?.permitted.others && !nameConstraints?.excluded.others,
    },
  ],
  [
    '2.5.29.31',
    { name: 'crlDistributionPoints', read: (value) => void value.read(SEQUENCE).each(readDistributionPoint) },
  ],
  ['2.5.29.32', { name: 'certificatePolicies', read: readPolicies }],
  ['2.5.29.33', { name: 'policyMappings', read: readPolicyMappings }],
  [
    '2.5.29.35',
    {
      name: 'authorityKeyIdentifier',
      neverCritical: true,
      read: (value) => ({ authorityKeyId: value.read(SEQUENCE).optional(PRIMITIVE)?.rest }),
    },
  ],
  ['2.5.29.36', { name: 'policyConstraints', read: readPolicyConstraints }],
  [
    '2.5.29.37',
    {
      name: 'extendedKeyUsage',
      read: (value) => ({ extendedKeyUsage: value.read(SEQUENCE).each((list) => list.oid()) }),
    },
  ],
  ['2.5.29.54', { name: 'inhibitAnyPolicy', read: (value) => void value.integer() }],
  [
    '1.3.6.1.5.5.7.1.1',
    {
      name: 'authorityInfoAccess',
      neverCritical: true,
      read: (value) => void value.read(SEQUENCE).each(readAccessDescription),
    },
  ],
]);

function mappedAddress({ altNames, nameConstraints }: Extensions): RefusedByNewer | undefined {
  const lists = [altNames, nameConstraints?.permitted, nameConstraints?.excluded];
  if (!lists.some((names) => names?.ips.some(isIpv4Mapped))) return undefined;
  return refusedFrom(GO_1_27, 'has an IPv4-mapped IPv6 address (::ffff:…)', 'with the plain IPv4 address');
}

/** From the content of one extension's OCTET STRING. */
export function readExtension(oid: string, value: DerReader): Partial<Extensions> | void {
  const known = KNOWN.get(oid);
  return known && refuseIfMalformed(value, `${known.name} extension`, () => known.read(value));
}

/** From the content of a certificate's `[3]`, if it has one. */
export function readExtensions(wrapper: DerReader | undefined): Extensions {
  const extensions: Extensions = { keyUsage: 0, extendedKeyUsage: [] };
  const seen = new Set<string>();
  let wronglyCritical: RefusedByNewer | undefined;
  wrapper?.read(SEQUENCE).each((list) => {
    const extension = list.read(SEQUENCE);
    const [oid, critical, value] = [extension.oid(), extension.flag(), extension.read(OCTET_STRING)];
    extension.end();
    const known = KNOWN.get(oid);
    const name = known?.name ?? oid.slice(0, 60);
    if (seen.has(oid)) list.refuse(`has the extension ${name} twice, which Go refuses. Make it again with one`);
    seen.add(oid);
    if (critical && known?.neverCritical) {
      wronglyCritical ??= refusedFrom(GO_1_23, `marks its ${name} critical`, 'without "critical" there');
    }
    Object.assign(extensions, readExtension(oid, value));
    if (critical && (!known || known.handled?.(extensions) === false)) extensions.unhandledCritical ??= name;
  });
  wrapper?.end();
  const refusedByNewer = wronglyCritical ?? extensions.refusedByNewer ?? mappedAddress(extensions);
  if (refusedByNewer) extensions.refusedByNewer = refusedByNewer;
  return extensions;
}
