// Whether to restart one workload. The controller, `--dry-run` and `rotate --restart` all ask here. Pure.
import { RESTART } from '../base/annotations.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../base/clock.ts';
import { quote, timestamp } from '../base/text.ts';
import type { Interceptor } from '../diagnose/admission.ts';
import { type KnownLabels, maySelect, selects, toSelector } from '../kube/labels.ts';
import { keyOf } from '../kube/names.ts';
import { someOf, verify } from '../pki/verify/verify.ts';
import type { Workload } from '../workloads/workload.ts';
import { aboutToExpireAt, type Need, type RunningPod } from './need.ts';
import { isFor, type ServerSight, sightOfPod } from './sight.ts';

export interface RestartCase {
  /** Those of its Pods. */
  needs: readonly [Need, ...Need[]];
  /** All its Pods. */
  pods: readonly RunningPod[];
  /** Absent if the Pods belong to no Deployment, StatefulSet or DaemonSet. */
  workload?: Workload;
  /** The servers in its namespace, and those elsewhere that may stand in the way of a new Pod. */
  servers: readonly ServerSight[];
  namespace: KnownLabels;
  /** The other workloads there that have needs. */
  neighbours: readonly Workload[];
  /** Someone has asked for this restart just now, so the limits on how often do not apply. */
  isAskedFor: boolean;
}

export type Obstruction =
  | 'OptedOut'
  | 'NoWorkload'
  | 'BadSecret'
  | 'NotMounted'
  | 'DidNotHelp'
  | 'Stalled'
  | 'Frozen'
  | 'RolloutUnderWay'
  | 'PodsRefused'
  | 'WouldInterrupt'
  | 'TooOften';

/** Each `why` is a clause. `fix` is a sentence. */
export type RestartDecision =
  | { is: 'restart'; why: string; cause: Need['cause']; revisions: string[] }
  /** Its Pods still have time, or our own restart is replacing them. */
  | { is: 'wait'; until: number; for: 'reload' | 'rollout' }
  | Refusal;

export interface Refusal {
  is: 'leave';
  reason: Obstruction;
  why: string;
  fix: string;
}

/** A Deployment's default `progressDeadlineSeconds`. */
export const ROLLOUT_DEADLINE = 10 * MINUTE;
/** A change of CA takes up to three: for the new root, the new certificate, and the end of the old root. */
const MAX_IN_AN_HOUR = 3;
/** Unless its calls are about to fail, as with certificates that last an hour. */
const MAX_IN_A_DAY = 6;
/** A kubelet's watch has brought it a changed Secret by then, for a Pod that is new. */
const KUBELET_CACHE = 10 * SECOND;

function leave(reason: Obstruction, why: string, fix: string): Refusal {
  return { is: 'leave', reason, why, fix };
}

function secretOf({ pod, secret }: Need): string {
  return `Secret ${keyOf({ namespace: pod.namespace, name: secret.name })}`;
}

/** Such as `Pod shop/a serves another certificate than Secret shop/tls holds`. */
export function describeNeeds([first, ...others]: RestartCase['needs']): string {
  const alike = others.filter(({ cause, secret }) => cause === first.cause && secret.name === first.secret.name);
  const pods = [...new Set([first, ...alike].map(({ pod }) => keyOf(pod)))];
  const who = `${pods.length === 1 ? 'Pod' : 'Pods'} ${someOf(pods)}`;
  if (first.cause === 'SecretChanged') return `${who} started before ${secretOf(first)} changed`;
  return `${who} ${pods.length === 1 ? 'serves' : 'serve'} another certificate than ${secretOf(first)} holds`;
}

/** Why what has these needs is left as it is, and what to do about it. */
export function explain(what: string, needs: RestartCase['needs'], { why, fix }: Pick<Refusal, 'why' | 'fix'>): string {
  return `${describeNeeds(needs)}, but ${what} is not restarted: ${why}. ${fix}`;
}

export function rolloutAdvice({ kind, namespace, name }: Workload): string {
  return `See "kubectl -n ${namespace} rollout status ${kind.toLowerCase()}/${name}".`;
}

function restartFor({ restarts }: Workload, { cause, revision }: Need): number | undefined {
  // A Secret can come back to what it held, as when a new root is distrusted. The Pods of a later restart lack that.
  const counted = cause === 'SecretChanged' ? restarts.slice(-1) : restarts;
  return counted.findLast(({ revisions }) => revisions.includes(revision))?.at;
}

/** A Pod that is only thought to be old, by the time of a write, is not if it came with the restart for this revision. */
export function isMet(workload: Workload | undefined, need: Need): boolean {
  return need.cause === 'SecretChanged' && need.pod.createdAt >= ((workload && restartFor(workload, need)) ?? Infinity);
}

/** Whether the Pod's certificate is known to last, while the Secret's is about to expire, as after a restore from a backup. */
function isStepBack({ secret: { chain }, urgentAt }: Need, now: number): boolean {
  return chain !== undefined && aboutToExpireAt(chain[0]) <= now && now < urgentAt && urgentAt < Infinity;
}

/** A new Pod loads every Secret anew. So each of its servers must verify afterwards, unless it fails already. */
function badSecret({ needs, pods, servers }: RestartCase, now: number): Refusal | undefined {
  const bad = (why: string): Refusal => leave('BadSecret', why, 'Correct that first.');
  for (const need of needs) {
    const { chain, roots, fault } = need.secret;
    if (fault) return bad(`${secretOf(need)} ${fault}`);
    if (isStepBack(need, now))
      return bad(`the certificate in ${secretOf(need)} is about to expire, and the one that its Pods have is not`);
    if (need.cause === 'StaleServer' || !chain || roots.length === 0) continue;
    const { errors } = verify(chain, '', { anchors: roots, what: 'its ca.crt' }, now);
    const untrusted = errors.find(({ code }) => code === 'UnknownAuthority');
    if (untrusted) return bad(`the certificate in ${secretOf(need)} ${untrusted.text.replace(/\.$/, '')}`);
  }
  const verdicts = servers.flatMap((server) => {
    const seen = pods.flatMap((pod) => sightOfPod(server, pod) ?? []);
    const { host, trust, stored, kubernetesMinor } = server;
    const needed = needs.find(({ secret }) => isFor(secret, server))?.secret;
    const [secret, chain] = needed ? [needed.name, needed.chain] : [stored?.secret, stored?.chain];
    if (seen.length === 0 || !chain || !pods.some(({ secrets }) => secrets.includes(secret ?? ''))) return [];
    const { errors, unjudged } = verify(chain, host, trust, now, kubernetesMinor);
    const text = errors[0]?.text ?? unjudged ?? (trust ? undefined : 'has no caBundle to be verified against');
    const why =
      text &&
      `for ${server.target}, the certificate in Secret ${server.namespace}/${secret} ${text.replace(/\.$/, '')}`;
    return [{ why, isNeeded: needed !== undefined, failsNow: seen.every(({ fails }) => fails) }];
  });
  const isOfUse = verdicts.some(({ why, isNeeded }) => isNeeded && !why);
  const why = verdicts.find((each) => each.why && (!each.failsNow || (each.isNeeded && !isOfUse)))?.why;
  return why ? bad(why) : undefined;
}

/** Why a new Pod would be no different, if it would not. */
function futility(workload: Workload, need: Need): Refusal | undefined {
  const { pod, secret, cause } = need;
  if (!workload.secrets.includes(secret.name))
    return leave('NotMounted', `its Pod template does not take ${secretOf(need)}`, 'Mount that Secret, and serve it.');
  const fix = 'See which file the server reads its certificate from.';
  const restartedAt = restartFor(workload, need);
  if (restartedAt && pod.createdAt < restartedAt) {
    const why = `its restart at ${timestamp(restartedAt)} was undone, or did not replace Pod ${keyOf(pod)}`;
    return leave(
      'DidNotHelp',
      why,
      "Delete that Pod, and have whatever manages the workload keep its template's annotations.",
    );
  }
  if (restartedAt)
    return leave('DidNotHelp', `it was restarted for this certificate at ${timestamp(restartedAt)}`, fix);
  // This holds even if some tool keeps erasing the record.
  const isYounger = cause === 'StaleServer' && pod.createdAt > (secret.writtenAt ?? Infinity) + KUBELET_CACHE;
  return isYounger ? leave('DidNotHelp', `Pod ${keyOf(pod)} was made after the Secret last changed`, fix) : undefined;
}

function mayIntercept(webhook: Interceptor, { pods, namespace, workload }: RestartCase): boolean {
  const written = workload?.kind === 'Deployment' ? ['pods', 'replicasets'] : ['pods'];
  return (
    webhook.resources.some((resource) => written.includes(resource)) &&
    maySelect(webhook.namespaceSelector, namespace) !== false &&
    pods.some(({ labels }) => maySelect(webhook.objectSelector, { labels, partial: false }) !== false)
  );
}

/** A Pod that is stopped and cannot be replaced is an outage that does not end by itself. */
function podsRefused(subject: RestartCase, { interruptedBy, namespace }: Workload): Refusal | undefined {
  for (const server of subject.servers) {
    const webhook = server.interceptors.find((each) => mayIntercept(each, subject));
    if (!webhook) continue;
    const isOwn = subject.pods.some((pod) => sightOfPod(server, pod));
    if (!server.fails && !(isOwn && interruptedBy)) continue;
    const when = server.fails ? 'its calls fail now' : 'no Pod would be left to answer it';
    return leave(
      'PodsRefused',
      `webhook ${quote(webhook.name)} of ${server.target} would refuse its new Pods, since ${when}`,
      isOwn ? `Leave the namespace ${namespace} out of that webhook's namespaceSelector.` : 'Repair that webhook.',
    );
  }
  return undefined;
}

function tooOften({ restarts }: Workload, isUrgent: boolean, now: number): Refusal | undefined {
  const limits = [[MAX_IN_AN_HOUR, HOUR, 'hour'] as const, ...(isUrgent ? [] : [[MAX_IN_A_DAY, DAY, 'day'] as const])];
  for (const [limit, span, name] of limits) {
    if (restarts.filter(({ at }) => now - at < span).length < limit) continue;
    return leave(
      'TooOften',
      `it was restarted ${limit} times in the last ${name}`,
      'See what keeps changing the Secret.',
    );
  }
  return undefined;
}

export function decide(subject: RestartCase, now: number): RestartDecision {
  const { workload, neighbours, isAskedFor } = subject;
  const until = Math.min(...subject.needs.map(({ dueAt }) => dueAt));
  if (until > now) return { is: 'wait', for: 'reload', until };
  if (workload?.consent === 'refused' || subject.needs.some(({ pod }) => pod.optsOut))
    return leave('OptedOut', `its ${RESTART} opts out`, 'Restart it yourself.');
  // Anyone who may create a Pod can give it any owner.
  const selector = toSelector(workload?.selector);
  const due = subject.needs.filter(({ dueAt, pod }) => dueAt <= now && selects(selector, pod.labels));
  if (!workload || due.length === 0)
    return leave(
      'NoWorkload',
      'only a Deployment, StatefulSet or DaemonSet can be restarted',
      'Replace the Pod yourself.',
    );

  const isRecent = (time = 0): boolean => Math.abs(now - time) < ROLLOUT_DEADLINE;
  const lastAt = workload.restarts.at(-1)?.at ?? 0;
  if (workload.rollout !== 'complete' && isRecent(lastAt))
    return { is: 'wait', for: 'rollout', until: lastAt + ROLLOUT_DEADLINE };
  if (workload.rollout !== 'complete' && due.some((need) => restartFor(workload, need)))
    return leave('Stalled', `its restart at ${timestamp(lastAt)} has not finished`, rolloutAdvice(workload));

  const bad = badSecret(subject, now);
  if (bad) return bad;
  const [first, ...others] = due.filter((need) => !futility(workload, need));
  if (!first) {
    // The Pods were listed before the workload was read, so an old one may have gone meanwhile.
    const mayBeGone = isRecent(lastAt) && due.every(({ pod }) => pod.createdAt < lastAt);
    const [refusal] = mayBeGone ? [] : due.flatMap((need) => futility(workload, need) ?? []);
    return refusal ?? { is: 'wait', for: 'rollout', until: lastAt + ROLLOUT_DEADLINE };
  }

  const useful = [first, ...others] as const;
  const isUrgent = useful.some(({ urgentAt }) => urgentAt <= now);
  if (workload.frozen) return leave('Frozen', `it ${workload.frozen}`, 'Replace its Pods yourself, or change that.');
  if (workload.rollout === 'rolling')
    return leave('RolloutUnderWay', 'a rollout is under way', rolloutAdvice(workload));
  if (workload.rollout === 'degraded' && !isUrgent)
    return leave('RolloutUnderWay', 'some of its Pods are not available', rolloutAdvice(workload));
  const refused = podsRefused(subject, workload);
  if (refused) return refused;
  if (workload.interruptedBy && !isUrgent && workload.consent !== 'given') {
    const fix = `Have it keep a Pod during a rollout, or accept the gap with the annotation ${RESTART}: "true" on it.`;
    return leave('WouldInterrupt', `it has ${workload.interruptedBy}, so a restart would interrupt it`, fix);
  }
  // The certificate itself may be what keeps that workload's new Pods from starting.
  const stalled = neighbours.find(
    (other) => other.rollout !== 'complete' && useful.some((need) => restartFor(other, need)),
  );
  if (stalled && !isUrgent) {
    const since = stalled.restarts.at(-1)?.at ?? 0;
    if (isRecent(since)) return { is: 'wait', for: 'rollout', until: since + ROLLOUT_DEADLINE };
    const why = `the restart of ${stalled.kind} ${keyOf(stalled)} for the same certificate has not finished`;
    return leave('Stalled', why, 'Repair that workload first.');
  }
  const often = isAskedFor ? undefined : tooOften(workload, isUrgent, now);
  if (often) return often;
  // The new Pods get all that the Secrets hold now, so the needs that are not due yet are met too.
  const revisions = [...new Set(subject.needs.map(({ revision }) => revision))];
  return { is: 'restart', why: describeNeeds(useful), cause: first.cause, revisions };
}
