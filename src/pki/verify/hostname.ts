import { addressBytes } from '../hosts.ts';
import { type GeneralNames, isIpv4Mapped } from '../parse/general-names.ts';

const HOSTNAME = /^\w[\w-]*(?:\.\w[\w-]*)*\.?$/;

/** To Go, ::ffff:1.2.3.4 is 1.2.3.4. */
export function shortAddress(address: Buffer): Buffer {
  return isIpv4Mapped(address) ? address.subarray(12) : address;
}

export function formatAddress(address: Buffer): string {
  if (address.length === 4) return address.join('.');
  return new URL(`https://[${address.toString('hex').replace(/(.{4})(?!$)/g, '$1:')}]`).hostname.slice(1, -1);
}

/** A wildcard stands for exactly one whole label, the first. */
export function matchesHost(pattern: string, host: string): boolean {
  const [wanted, given] = [host.toLowerCase(), pattern.toLowerCase()];
  if (given === wanted) return /[^.]/.test(wanted);
  const name = wanted.replace(/\.$/, '');
  return HOSTNAME.test(wanted) && given !== '*' && [name, name.replace(/^[^.]+/, '*')].includes(given);
}

/** An IP address matches only an IP address, and the common name never counts. */
export function includesHost({ dns, ips }: GeneralNames, host: string): boolean {
  const address = addressBytes(host.replace(/^\[(.*)\]$/, '$1'));
  if (address) return ips.some((ip) => shortAddress(ip).equals(shortAddress(address)));
  return dns.some((pattern) => matchesHost(pattern, host));
}
