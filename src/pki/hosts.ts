// The names on a serving certificate: DNS names and IP addresses.
import { isIPv4, isIPv6 } from 'node:net';

const LABEL = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;

/** With hexadecimal groups alone, and as short as it gets. */
function shortIPv6(address: string): string {
  return new URL(`https://[${address}]`).hostname.slice(1, -1);
}

/** The bytes of an IP address; undefined for anything else. */
export function addressBytes(host: string): Buffer | undefined {
  if (isIPv4(host)) return Buffer.from(host.split('.').map(Number));
  if (!isIPv6(host) || host.includes('%')) return undefined;
  const [head = [], tail = []] = shortIPv6(host)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

/** The one spelling of an IP address; undefined for anything else. */
export function parseAddress(text: string): string | undefined {
  const bytes = addressBytes(text);
  if (!bytes) return undefined;
  // To Go, ::ffff:1.2.3.4 is 1.2.3.4.
  const isFour = bytes.length === 4 || bytes.toString('hex', 0, 12) === '00000000000000000000ffff';
  return isFour ? bytes.subarray(-4).join('.') : shortIPv6(text);
}

/** The one spelling of a host, so that names can be compared. Undefined if a certificate cannot carry it. */
export function parseHost(text: string): string | undefined {
  const address = parseAddress(text.replace(/^\[(.*:.*)\]$/, '$1'));
  if (address) return address;
  const name = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/\.$/, '');
  const labels = name.replace(/^\*\./, '').split('.');
  // A name that ends in a number is a mistyped address.
  const legal = name.length <= 253 && labels.every((label) => LABEL.test(label)) && !/(^|\.)\d+$/.test(name);
  return legal ? name : undefined;
}
