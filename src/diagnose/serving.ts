// Judges a server's certificate: the one that it presents, and the one that its source Secret holds. Pure.
import { X509Certificate } from 'node:crypto';
import { DAY } from '../base/clock.ts';
import { stringAt } from '../base/json.ts';
import { timestamp } from '../base/text.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { readSourceData } from '../pki/source-data.ts';
import { type Remark, remark, type Severity } from './finding.ts';
import { type Chain, covers, endOf, nameIn, startOf, type Trust, verify } from '../pki/verify.ts';

export interface Stored {
  /** `NS/NAME`. */
  secret: string;
  chain: Chain;
}

export interface Evidence {
  host: string;
  /** The names of the object's other servers. */
  otherHosts: string[];
  trust?: Trust;
  presented?: Chain;
  stored: Stored[];
  now: number;
}

/** As the chart's alert has it. cert-manager renews its default certificates well before. */
const SOON = 14 * DAY;

export function toX509(certificates: readonly Certificate[]): X509Certificate[] {
  return certificates.map(({ pem }) => new X509Certificate(pem));
}

/** All that is kept of a Secret: the certificates in `tls.crt`. */
export function servingChainOf(secret: KubeObject): Chain | undefined {
  const { certificates } = readSourceData(Buffer.from(stringAt(secret, 'data', 'tls.crt') ?? '', 'base64'));
  const [leaf, ...others] = toX509(certificates);
  return leaf && [leaf, ...others];
}

export function expiresSoon(what: string, end: number | undefined, now: number): Remark[] {
  if (end === undefined || end < now || end - now > SOON) return [];
  const fix = 'Renew it, or see that whatever renews it runs.';
  return [remark('warning', 'ExpiresSoon', `${what} expires at ${timestamp(end)}. ${fix}`)];
}

function judge(what: string, chain: Chain, { host, trust, now }: Evidence, severity: Severity): Remark[] {
  const { faults, signer } = verify(chain, host, trust, now);
  if (faults.length > 0) return faults.map(({ code, text }) => remark(severity, code, `${what} ${text}`));
  return [
    ...expiresSoon(what, endOf(chain[0]), now),
    ...(signer ? expiresSoon(`The CA ${nameIn(signer.subject)}`, endOf(signer), now) : []),
  ];
}

/** With no certificate to go by, the bundle is as good as its longest-lived CA. */
function judgeTrustAlone({ trust, now }: Evidence): Remark[] {
  if (!trust) return [];
  const end = trust.anchors.reduce((last, anchor) => Math.max(last, endOf(anchor)), 0);
  const what = `The last CA in ${trust.what}`;
  if (end >= now) return expiresSoon(what, end, now);
  return [remark('error', 'ServingExpired', `${what} expired at ${timestamp(end)}. Put a current CA there.`)];
}

/** The stored certificate that this server is meant to serve. A CA's own Secret has a `tls.crt` too, which is none. */
function meantFor({ host, stored, trust, now }: Evidence): Stored | undefined {
  const named = stored.filter(({ chain }) => covers(chain[0], host));
  const good = named.find(({ chain }) => verify(chain, host, trust, now).faults.length === 0);
  return good ?? named[0] ?? stored.find(({ chain }) => !chain[0].ca);
}

function staleness(host: string, [served]: Chain, { secret, chain: [held] }: Stored): Remark[] {
  const newer = startOf(held) - startOf(served) || endOf(held) - endOf(served);
  if (newer < 0 || !covers(held, host)) return [];
  const message =
    `${host} presents an older certificate (it expires at ${timestamp(endOf(served))}) than Secret ${secret} holds ` +
    `(${timestamp(endOf(held))}). Unless the Secret changed in the last two minutes, the server does not reload it: ` +
    'restart its Pods, and have it watch its certificate files.';
  return [remark('error', 'StaleServer', message)];
}

export function servingRemarks(evidence: Evidence): Remark[] {
  const { host, otherHosts, presented, stored } = evidence;
  const meant = meantFor(evidence);
  const judgeStored = ({ secret, chain }: Stored, severity: Severity): Remark[] =>
    judge(`The certificate in tls.crt of Secret ${secret}`, chain, evidence, severity);
  // Servers can share a CA, whose Secret then holds the certificate of just one.
  const maybeAnothers =
    meant && !covers(meant.chain[0], host) && otherHosts.some((other) => covers(meant.chain[0], other));
  if (!presented) return meant ? judgeStored(meant, maybeAnothers ? 'warning' : 'error') : judgeTrustAlone(evidence);

  const seen = judge(`The certificate that ${host} presents`, presented, evidence, 'error');
  if (!meant || maybeAnothers || stored.some(({ chain }) => chain[0].raw.equals(presented[0].raw))) return seen;
  // The handshake is the truth for now. The Secret shows what a restart would bring.
  const coming = judgeStored(meant, 'warning').filter(({ code }) => !seen.some((each) => each.code === code));
  return [...staleness(host, presented, meant), ...seen, ...coming];
}
