// When a Secret's `tls.crt` or `ca.crt` last gained something. A Secret does not say, so its Certificate keeps a record. Pure.
import { RESTART, RESTART_STATE } from '../base/annotations.ts';
import { SECOND } from '../base/clock.ts';
import { at, isRecord, listAt, parseJson } from '../base/json.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { KUBELET_DELAY } from '../workloads/consumers.ts';
import { aboutToExpireAt, type Need, revisionOf, type RunningPod, type TlsSecret } from './need.ts';

/** Certificates are named by the start of their SHA-256. Times are milliseconds, in whole seconds. */
export interface Gains {
  secret: string;
  /** What `tls.crt` and `ca.crt` held when they were last read. */
  chain: string[];
  roots: string[];
  gainedAt: number;
  /** When each of the last few roots left, in case it is distrusted later. */
  left: Record<string, number>;
  /** For each of the last few leaves, oldest first: when it came, and when it is about to expire. */
  leaves: [since: number, urgentAt: number][];
}

const FORMAT_VERSION = 1;
const KEPT = 8;

const idOf = (sha256: string): string => sha256.slice(0, 16);
const idsOf = (certificates: readonly Certificate[]): string[] => certificates.map(({ sha256 }) => idOf(sha256));
const wholeSeconds = (time: number): number => Math.floor(time / SECOND) * SECOND;

export function asksForRestarts({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RESTART]?.trim() === 'true';
}

/** Undefined if there is no record, or it is damaged. */
export function readGains({ metadata }: KubeObject): Gains | undefined {
  const stored = parseJson(metadata.annotations?.[RESTART_STATE] ?? '');
  const [secret, gainedAt, left] = ['secret', 'gainedAt', 'left'].map((key) => at(stored, key));
  if (at(stored, 'version') !== FORMAT_VERSION || typeof secret !== 'string' || typeof gainedAt !== 'number')
    return undefined;
  const strings = (key: string): string[] => listAt(stored, key).filter((each) => typeof each === 'string');
  const times = Object.entries(isRecord(left) ? left : {}).map(([id, time]) => [id, Number(time) || 0] as const);
  const leaves = listAt(stored, 'leaves').filter((each) => Array.isArray(each));
  return {
    secret,
    chain: strings('chain'),
    roots: strings('roots'),
    gainedAt,
    left: Object.fromEntries(times.slice(-KEPT)),
    leaves: leaves.slice(-KEPT).map(([since, urgentAt]) => [Number(since) || 0, Number(urgentAt) || 0]),
  };
}

export function writeGains(gains: Gains): string {
  return JSON.stringify({ version: FORMAT_VERSION, ...gains });
}

/**
 * The record after this reading of the Secret. The first has only the certificates' own dates to go by: a Pod that is older
 * than one of them cannot have it. A Secret with no certificate changes nothing.
 */
export function nextGains(known: Gains | undefined, secret: TlsSecret, now: number): Gains | undefined {
  const before = known?.secret === secret.name ? known : undefined;
  if (!secret.chain) return before;
  const [chain, roots] = [idsOf(secret.chain), idsOf(secret.roots)];
  const changedAt = wholeSeconds(Math.min(now, secret.writtenAt ?? now));
  const urgentAt = wholeSeconds(aboutToExpireAt(secret.chain[0]));
  if (!before) {
    const issuedAt = Math.max(...[...secret.chain, ...secret.roots].map(({ notBefore }) => notBefore));
    const gainedAt = Math.min(changedAt, Math.max(issuedAt, secret.createdAt));
    const since = Math.min(changedAt, secret.chain[0].notBefore);
    return { secret: secret.name, chain, roots, gainedAt, left: {}, leaves: [[since, urgentAt]] };
  }
  const isGain = chain.some((id) => !before.chain.includes(id)) || roots.some((id) => !before.roots.includes(id));
  const leaving = before.roots.map((id) => [id, changedAt] as const);
  const left = [...Object.entries(before.left), ...leaving].filter(([id]) => !roots.includes(id));
  const distrusted = secret.distrusted.map(idOf);
  const gainedAt = Math.max(
    Math.min(before.gainedAt, wholeSeconds(now)),
    isGain ? changedAt : 0,
    ...left.flatMap(([id, time]) => (distrusted.includes(id) ? [Math.min(time, wholeSeconds(now))] : [])),
  );
  const leaves: Gains['leaves'] =
    chain[0] === before.chain[0] ? before.leaves : [...before.leaves, [changedAt, urgentAt]];
  return {
    secret: secret.name,
    chain,
    roots,
    gainedAt,
    left: Object.fromEntries(left.slice(-KEPT)),
    leaves: leaves.slice(-KEPT),
  };
}

/** Whether the Pod may have read the Secret as it was before that second. One that does not run yet has read nothing. */
export function predates({ createdAt, runningSince = Infinity }: RunningPod, secret: TlsSecret, time: number): boolean {
  // A Pod that waited for the Secret to exist is older than it, and has had nothing else.
  if (time <= secret.createdAt) return runningSince < time;
  // The volume of an older Pod is brought up to date only later, even for a container that starts meanwhile.
  return createdAt <= time && runningSince < time + KUBELET_DELAY;
}

/** The needs of the Pods that take the Secret, and are older than its last gain. They are due after `delay`. */
export function changedSecretNeeds(
  secret: TlsSecret,
  { gainedAt, leaves }: Pick<Gains, 'gainedAt' | 'leaves'>,
  pods: readonly RunningPod[],
  delay: number,
): Need[] {
  const revision = revisionOf([...(secret.chain ?? []), ...secret.roots]);
  return pods
    .filter((pod) => pod.secrets.includes(secret.name) && predates(pod, secret, gainedAt))
    .map((pod) => {
      const [, urgentAt = Infinity] = leaves.findLast(([since]) => !predates(pod, secret, since)) ?? [];
      return { cause: 'SecretChanged', pod, secret, revision, dueAt: gainedAt + delay, urgentAt };
    });
}
