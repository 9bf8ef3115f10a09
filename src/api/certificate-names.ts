// The fields of a Certificate that say whom it is for, and whom a CA may sign for.
import { isIP } from 'node:net';
import { quote } from '../base/text.ts';
import { addressBytes, parseAddress } from '../pki/hosts.ts';
import { parseOid, type SubjectName, subjectOf, type TypedValue } from '../pki/names.ts';
import { isDomain, isIpv4Mapped, isMailbox, isUri } from '../pki/parse/general-names.ts';
import type { Profile, Subtrees } from '../pki/sign.ts';
import { parseDistinguishedName } from './distinguished-name.ts';
import { invalid, type SpecFields } from './fields.ts';

type Names = Pick<Profile, 'subject' | 'rdns' | 'dnsNames' | 'ipAddresses' | 'uris' | 'emailAddresses' | 'otherNames'>;

const MAX_COMMON_NAME = 64;

const SUBJECT_LISTS = [
  'countries',
  'provinces',
  'localities',
  'streetAddresses',
  'postalCodes',
  'organizations',
  'organizationalUnits',
] as const;

const passing = (test: (text: string) => boolean) => (text: string) => (test(text) ? text : undefined);

function checkCommonName(name: string | undefined, field: string): void {
  if (name && Buffer.byteLength(name) > MAX_COMMON_NAME)
    invalid(`${field} is longer than ${MAX_COMMON_NAME} bytes. Shorten it, or move it to spec.dnsNames.`);
}

function readSubject(spec: SpecFields): Pick<Names, 'subject' | 'rdns'> {
  const fields = spec.object('subject').only([...SUBJECT_LISTS, 'serialNumber']);
  const [commonName, serialNumber] = [spec.string('commonName'), fields.string('serialNumber')];
  checkCommonName(commonName, 'spec.commonName');
  const subject: SubjectName = {};
  for (const name of SUBJECT_LISTS) if (fields.has(name)) subject[name] = fields.strings(name, 'text', (text) => text);
  if (commonName) subject.commonName = [commonName];
  if (serialNumber) subject.serialNumber = [serialNumber];

  const literal = spec.string('literalSubject');
  if (literal === undefined) return { subject };
  if (Object.keys(subject).length > 0)
    invalid(`spec.literalSubject and spec.${commonName ? 'commonName' : 'subject'} are both set. Remove one.`);
  const rdns = parseDistinguishedName(literal);
  checkCommonName(subjectOf(rdns).commonName?.at(-1), 'The CN of spec.literalSubject');
  return { subject: subjectOf(rdns), rdns };
}

function readOtherName(fields: SpecFields): TypedValue {
  const oid = fields.only(['oid', 'utf8Value']).required('oid');
  const must = 'It must be an OID with parts below 2^31, such as 1.3.6.1.4.1.311.20.2.3.';
  return {
    oid: parseOid(oid) ?? invalid(`${fields.path}.oid is ${quote(oid)}. ${must}`),
    value: fields.required('utf8Value'),
  };
}

export function readNames(spec: SpecFields): Names {
  const alternatives = {
    dnsNames: spec.strings(
      'dnsNames',
      'a name in ASCII (Punycode for other letters)',
      passing((text) => /^[ -~]+$/.test(text)),
    ),
    ipAddresses: spec.strings('ipAddresses', 'an IPv4 or IPv6 address', parseAddress),
    uris: spec.strings(
      'uris',
      'a URI in ASCII, such as spiffe://cluster.local/ns/a',
      passing((text) => /^[!-~]+$/.test(text) && isUri(text)),
    ),
    emailAddresses: spec.strings(
      'emailAddresses',
      'a bare address, such as a@example.com',
      passing((text) => /^[!-~]+$/.test(text) && !text.endsWith('@') && isMailbox(text)),
    ),
    otherNames: spec.objects('otherNames').map(readOtherName),
  };
  const named = readSubject(spec);
  if (!named.subject.commonName?.at(-1) && Object.values(alternatives).every((list) => list.length === 0)) {
    const commonName = named.rdns ? 'a CN in literalSubject' : 'commonName';
    invalid(
      `The spec has no name. Set one of ${commonName}, dnsNames, ipAddresses, uris, emailAddresses and otherNames.`,
    );
  }
  return { ...named, ...alternatives };
}

/** A CIDR range as a certificate holds it: the address without its host bits, and then the mask. */
function parseRange(text: string): Buffer | undefined {
  const [, host = '', length] = /^([^/]+)\/(\d{1,3})$/.exec(text) ?? [];
  const address = addressBytes(host);
  if (!address || isIpv4Mapped(address) || Number(length) > address.length * 8) return undefined;
  const mask = address.map((_, index) => 0xff00 >> Math.min(8, Math.max(0, Number(length) - index * 8)));
  return Buffer.concat([address.map((byte, index) => byte & (mask[index] ?? 0)), mask]);
}

/** Go refuses a whole certificate for a constraint that it cannot parse. */
function readSubtrees(fields: SpecFields): Subtrees {
  fields.only(['dnsDomains', 'ipRanges', 'emailAddresses', 'uriDomains']);
  const domain = 'a domain in ASCII with no final dot, such as example.com or .example.com';
  const isSuffix = (text: string): boolean => text !== '.' && isDomain(text.replace(/^\./, ''));
  return {
    dns: fields.strings('dnsDomains', domain, passing(isSuffix)),
    ips: fields.strings('ipRanges', 'a CIDR range, such as 10.0.0.0/8', parseRange),
    emails: fields.strings(
      'emailAddresses',
      `a bare address, or ${domain}`,
      passing((text) => (text.includes('@') ? /^[!-~]+$/.test(text) && isMailbox(text) : isSuffix(text))),
    ),
    uris: fields.strings(
      'uriDomains',
      domain,
      passing((text) => !isIP(text) && isSuffix(text)),
    ),
  };
}

export function readNameConstraints(spec: SpecFields): Profile['nameConstraints'] {
  if (!spec.has('nameConstraints')) return undefined;
  const fields = spec.object('nameConstraints').only(['critical', 'permitted', 'excluded']);
  if (!spec.boolean('isCA')) invalid(`${fields.path} is only for a CA. Set spec.isCA, or remove it.`);
  if (!fields.has('permitted') && !fields.has('excluded'))
    invalid(`${fields.path} has neither permitted nor excluded. Set one, or remove it.`);
  const [permitted, excluded] = [readSubtrees(fields.object('permitted')), readSubtrees(fields.object('excluded'))];
  const critical = fields.boolean('critical');
  const lists = [permitted, excluded].flatMap(({ dns, ips, emails, uris }) => [dns, ips, emails, uris]);
  return lists.some((list) => list.length > 0) ? { critical, permitted, excluded } : undefined;
}
