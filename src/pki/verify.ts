// Verifies a serving certificate by the rules of Go's crypto/x509, which are the API server's. OpenSSL's differ: it
// wants a self-signed anchor, and falls back on the common name.
import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { quote, timestamp } from '../base/text.ts';
import { detailsOf } from './x509.ts';

/** A serving certificate, then whatever came with it. */
export type Chain = [leaf: X509Certificate, ...others: X509Certificate[]];

export interface Fault {
  code: 'UnknownAuthority' | 'NameMismatch' | 'ServingExpired';
  /** With the fix. It completes a sentence whose subject is the certificate. */
  text: string;
}

export interface Trust {
  anchors: readonly X509Certificate[];
  /** Where they are from, such as `the caBundle`. */
  what: string;
}

export interface Verdict {
  faults: Fault[];
  /** Of the signers on the longest-lived good path, the one that expires first. */
  signer?: X509Certificate;
}

const SERVER_USAGES = ['1.3.6.1.5.5.7.3.1', '2.5.29.37.0'];
/** As in Go: a server can send certificates that make the paths through them countless. */
const MAX_SIGNATURE_CHECKS = 100;
const MAX_SHOWN = 5;

export const startOf = ({ validFrom }: X509Certificate): number => Date.parse(validFrom);
export const endOf = ({ validTo }: X509Certificate): number => Date.parse(validTo);

/** Node gives undefined for an empty name. */
export function nameIn(name: string | undefined): string {
  return name ? quote(name.replaceAll('\n', ', ')) : '(no name)';
}

export function someOf(items: readonly string[]): string {
  return `${items.slice(0, MAX_SHOWN).join(', ')}${items.length > MAX_SHOWN ? ' and more' : ''}`;
}

/** A wildcard stands for exactly one whole label, the first. */
export function matchesHost(pattern: string, host: string): boolean {
  const name = host.toLowerCase().replace(/\.$/, '');
  return [name, name.replace(/^[^.]+/, '*')].includes(pattern.toLowerCase());
}

export function covers(leaf: X509Certificate, host: string): boolean {
  if (isIP(host)) return leaf.checkIP(host) !== undefined;
  return detailsOf(leaf).dnsNames.some((pattern) => matchesHost(pattern, host));
}

function nameFault(leaf: X509Certificate, host: string): Fault | undefined {
  if (covers(leaf, host)) return undefined;
  const names = leaf.subjectAltName?.split(', ').map((name) => quote(name.replace(/^(DNS|IP Address):/, '')));
  const has = names ? `is for ${someOf(names)}` : 'has no subject alternative names (its common name does not count)';
  return { code: 'NameMismatch', text: `${has}, but the API server asks for ${host}. Reissue it with that name.` };
}

function dateFault(certificate: X509Certificate, now: number, lead: string, fix: string): Fault | undefined {
  const [start, end] = [startOf(certificate), endOf(certificate)];
  if (now > end) return { code: 'ServingExpired', text: `${lead}expired at ${timestamp(end)}. ${fix}` };
  if (now >= start) return undefined;
  return { code: 'ServingExpired', text: `${lead}is not valid until ${timestamp(start)}. Check its issuer's clock.` };
}

function untrusted(text: string): Fault {
  return { code: 'UnknownAuthority', text };
}

/** What rules a certificate out wherever it stands on a path. */
function unfitness(certificate: X509Certificate): string | undefined {
  const { unknownCritical } = detailsOf(certificate);
  if (unknownCritical) return `has the critical extension ${unknownCritical}, which Go does not know`;
  // Despite its name, this is the extended key usage.
  const usages = certificate.keyUsage as string[] | undefined;
  return usages?.length && !usages.some((usage) => SERVER_USAGES.includes(usage))
    ? 'has an extended key usage without "server auth"'
    : undefined;
}

function isWithin(name: string, domain: string): boolean {
  const suffix = domain === '' || domain.startsWith('.') ? domain : `.${domain}`;
  return `.${name}`.toLowerCase().endsWith(suffix.toLowerCase()) && `.${name}` !== domain;
}

/** Why a certificate may not sign the path below it, which starts at the leaf. */
function signerFault(signer: X509Certificate, below: Chain, now: number): Fault | undefined {
  const lead = `depends on ${nameIn(signer.subject)}, which `;
  const { version1, pathLength, permittedDomains, excludedDomains } = detailsOf(signer);
  const barred = detailsOf(below[0]).dnsNames.find(
    (name) =>
      excludedDomains.some((domain) => isWithin(name, domain)) ||
      (permittedDomains.length > 0 && !permittedDomains.some((domain) => isWithin(name, domain))),
  );
  const why = [
    !signer.ca && !version1 && 'is no CA, or may not sign certificates',
    detailsOf(below.at(-1) ?? below[0]).weakSignature && 'signed with SHA-1 or MD5',
    below.length - 1 > pathLength && 'allows fewer intermediates',
    barred !== undefined && `may not sign for ${quote(barred)}`,
    unfitness(signer),
  ].find(Boolean);
  if (why) return untrusted(`${lead}${why}. Reissue it from a CA that the API server accepts.`);
  return dateFault(signer, now, lead, 'Renew that CA, and reissue the certificate.');
}

function signed(parent: X509Certificate, child: X509Certificate): boolean {
  try {
    return child.verify(parent.publicKey);
  } catch {
    // OpenSSL does not know the type of the key.
    return false;
  }
}

function pathVerdict([leaf, ...others]: Chain, { anchors, what }: Trust, now: number): Verdict {
  if (anchors.some(({ raw }) => raw.equals(leaf.raw))) return { faults: [] };
  const firstToExpire: X509Certificate[] = [];
  let hint: Fault | undefined;
  let checks = 0;
  function extend(path: Chain, child: X509Certificate): void {
    for (const parent of [...anchors, ...others]) {
      if (parent.subject !== child.issuer || path.some(({ raw }) => raw.equals(parent.raw))) continue;
      if (++checks > MAX_SIGNATURE_CHECKS || !signed(parent, child)) continue;
      const fault = signerFault(parent, path, now);
      if (fault) hint ??= fault;
      else if (!anchors.includes(parent)) extend([...path, parent], parent);
      else firstToExpire.push(path.slice(1).reduce((a, b) => (endOf(b) < endOf(a) ? b : a), parent));
    }
  }
  extend([leaf], leaf);
  const [signer] = firstToExpire.sort((a, b) => endOf(b) - endOf(a));
  if (signer) return { faults: [], signer };
  const namesake = anchors.some(({ subject }) => subject === leaf.issuer);
  const holds = anchors.length > MAX_SHOWN ? '' : ` (it has ${someOf(anchors.map(({ subject }) => nameIn(subject)))})`;
  const lack = namesake ? `but ${what} has another CA of that name` : `which leads to nothing in ${what}${holds}`;
  const fix = 'Inject the CA that signed it, or have the server send its intermediates or another certificate.';
  return { faults: [hint ?? untrusted(`is signed by ${nameIn(leaf.issuer)}, ${lack}. ${fix}`)] };
}

/** Every fault, where Go stops at the first. Without `trust`, the signer is not judged. */
export function verify(chain: Chain, host: string, trust: Trust | undefined, now: number): Verdict {
  const [leaf] = chain;
  const path = trust ? pathVerdict(chain, trust, now) : { faults: [] };
  const unfit = unfitness(leaf);
  const own = [
    dateFault(leaf, now, '', 'Renew it.'),
    nameFault(leaf, host),
    unfit ? untrusted(`${unfit}. Reissue it as a plain serving certificate.`) : undefined,
  ];
  return { ...path, faults: [...own.filter((fault) => fault !== undefined), ...path.faults] };
}
