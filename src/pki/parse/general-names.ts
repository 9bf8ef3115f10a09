// The names in the subjectAltName and nameConstraints extensions.
import { isIP, isIPv6 } from 'node:net';
import { CONSTRUCTED, type DerReader, DerError, PRIMITIVE, SEQUENCE } from './der-reader.ts';

export interface GeneralNames {
  dns: string[];
  emails: string[];
  uris: string[];
  /** In a constraint, each is an address and then its mask. */
  ips: Buffer[];
  /** Whether there is a kind of name that Go does not read, such as a directory name. */
  others: boolean;
}

export interface NameConstraints {
  permitted: GeneralNames;
  excluded: GeneralNames;
}

const TEXT_KINDS = new Map<number | undefined, 'emails' | 'dns' | 'uris'>([
  [PRIMITIVE + 1, 'emails'],
  [PRIMITIVE + 2, 'dns'],
  [PRIMITIVE + 6, 'uris'],
]);
const IP_ADDRESS = PRIMITIVE + 7;
const BAD_ESCAPE = /%(?![0-9a-f]{2})/i;
const IPV4_IN_IPV6 = Buffer.from('00000000000000000000ffff', 'hex');

/** Such as ::ffff:1.2.3.4. It takes an address, or a constraint's address and mask. */
export function isIpv4Mapped(address: Buffer): boolean {
  return address.length >= 16 && address.subarray(0, 12).equals(IPV4_IN_IPV6);
}

export function noNames(): GeneralNames {
  return { dns: [], emails: [], uris: [], ips: [], others: false };
}

function readInto(names: GeneralNames, reader: DerReader): void {
  const tag = reader.next;
  const value = reader.read();
  const kind = TEXT_KINDS.get(tag);
  if (kind) {
    const text = value.latin1;
    if (/[\x80-\xff]/.test(text)) {
      reader.refuse('has a DNS name, address or URI that is not ASCII, which Go refuses. Make it again in Punycode');
    }
    names[kind].push(text);
  } else if (tag === IP_ADDRESS) names.ips.push(value.rest);
  else names.others = true;
}

/** Go's loose test: visible ASCII, and no empty label. The empty name passes. */
export function isDomain(name: string): boolean {
  return !/[^!-~]|^\.|\.\.|\.$/.test(name);
}

/** An address by RFC 2821, as Go reads it. */
export function isMailbox(address: string): boolean {
  const [matched, quoted, atoms = ''] =
    /^(?:("(?:[^\0\t\n\r"\\]|\\[^\0\n\r])*")|((?:[\w!#$%&'*+\-/=?^`{|}~.]|\\[^])+))@/.exec(address) ?? [];
  if (matched === undefined || !isDomain(address.slice(matched.length))) return false;
  return quoted !== undefined || !/^\.|\.\.|\.$/.test(atoms.replace(/\\([^])/g, '$1'));
}

function isUriAuthority(authority: string, scheme: string): boolean {
  const at = authority.lastIndexOf('@');
  const host = authority.slice(at + 1);
  if (/[^\w\-.:~!$&'()*+,;=%@]/.test(authority.slice(0, at + 1))) return false;
  if (/[^\w\-.:~!$&'()*+,;=%[\]<>"]|%(?!25)/.test(host) || !isDomain(host)) return false;
  if (host.includes('[')) return isIPv6(/^\[([^[]*)\](?::\d*)?$/.exec(host)?.[1]?.replace('%25', '%') ?? '');
  const colon = /^https?:$/i.test(scheme) ? host.indexOf(':') : host.lastIndexOf(':');
  return colon < 0 || /^\d*$/.test(host.slice(colon + 1));
}

/** Whether Go's `url.Parse` takes it, and its host is a domain. The WHATWG parser has other rules. */
export function isUri(uri: string): boolean {
  const [, scheme = '', path = '', query = '', fragment = ''] =
    /^([a-z][a-z0-9+.-]*:)?([^?#]*)([^#]*)([^]*)$/i.exec(uri) ?? [];
  if (/[^ -~]/.test(path + query) || BAD_ESCAPE.test(fragment)) return false;
  if (scheme && !path.startsWith('/')) return true;
  if (BAD_ESCAPE.test(path) || /^[^/]*:/.test(path)) return false;
  return isUriAuthority(/^\/\/([^/]*)/.exec(path)?.[1] ?? '', scheme);
}

export function readAltNames(value: DerReader): GeneralNames {
  const names = noNames();
  value.read(SEQUENCE).each((list) => readInto(names, list));
  if (names.ips.some(({ length }) => length !== 4 && length !== 16)) throw new DerError();
  if (!names.uris.every(isUri)) {
    value.refuse('has a URI among its alternative names that Go cannot parse. Make it again without that URI');
  }
  return names;
}

function isNetwork(range: Buffer): boolean {
  if (range.length !== 8 && range.length !== 32) return false;
  const mask = [...range.subarray(range.length / 2)].map((byte) => byte.toString(2).padStart(8, '0'));
  return !mask.join('').includes('01');
}

function readSubtrees(subtrees: DerReader | undefined): GeneralNames {
  const names = noNames();
  subtrees?.each(() => readInto(names, subtrees.read(SEQUENCE)));
  const isSuffix = (domain: string): boolean => domain !== '.' && isDomain(domain.replace(/^\./, ''));
  const valid =
    names.dns.every(isSuffix) &&
    names.ips.every(isNetwork) &&
    names.emails.every((email) => (email.includes('@') ? isMailbox(email) : isSuffix(email))) &&
    names.uris.every((domain) => !isIP(domain) && isSuffix(domain));
  if (!valid) {
    subtrees?.refuse(
      'has a name constraint that Go cannot parse. Make it again with plain domains (no final dot) and CIDR masks',
    );
  }
  return names;
}

export function readNameConstraints(value: DerReader): NameConstraints {
  const both = value.read(SEQUENCE);
  const [permitted, excluded] = [both.optional(CONSTRUCTED), both.optional(CONSTRUCTED + 1)];
  both.end();
  value.end();
  if (permitted?.next === undefined && excluded?.next === undefined) throw new DerError();
  return { permitted: readSubtrees(permitted), excluded: readSubtrees(excluded) };
}
