// The trust gate: a new CA signs what is served only once every target holds it. Pure, and shared by both issuers.
import { ceilToSecond, MINUTE, SECOND } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { RotationRequest } from '../stores/rotation-request.ts';

/** Between the proof and the signature, so that every API server of the cluster has seen the bundles. */
export const PROPAGATION = 2 * SECOND;
/** What another copy of the controller gets to inject the targets that this one cannot see. */
export const UNSEEN_OVERLAP = 10 * MINUTE;
/** Enough for a kubelet to bring a new certificate to its Pod. */
const MAX_HANDOVER = 10 * MINUTE;
const MAX_NAMES = 5;

/** What is known of the targets that name a source. */
export interface TrustView {
  /** The source, as `NS/NAME`. It may be left out for the Secret that has the rotation request. */
  secret?: string;
  /** `name` is `Kind NAME`. `trusted` is what every one of its bundles held when it was last read. */
  targets: readonly {
    name: string;
    trusted: readonly Pick<Certificate, 'sha256'>[];
    forPods?: boolean;
    hasOthers?: boolean;
  }[];
  /** Kinds or objects that should be known, and could not be read yet. They hold the gate as a lagging target does. */
  unread?: readonly string[];
  /** Why there may be targets that this process never sees, such as `--target-selector`. */
  blindSpot?: string;
  /** The user has listed the targets that matter, so a scheduled rotation waits for no others. */
  named?: boolean;
  /** The targets are still being read after a start. Until then, one that seems to lag is not reported. */
  loadingUntil?: number;
}

/** When all targets were first seen to hold a CA. It is kept in memory: a restart only waits two seconds more. */
export interface Proof {
  ca: string;
  at: number;
}

export interface GateInput {
  /** The root that the next certificate will chain to. */
  ca: Pick<Certificate, 'sha256' | 'subject'>;
  /** When it was first read back from the source's `ca.crt`. */
  publishedAt: number;
  /** When the served certificate ends, if its own CA cannot renew it. Absent if nothing usable is served. */
  servedUntil: number | undefined;
  /** The end of a scheduled rotation's overlap. It does not bind a requested rotation. */
  notBefore?: number;
  view: TrustView;
  /** From the last verdict. */
  proof?: Proof;
  /** From `requestFor`. */
  request?: Pick<RotationRequest, 'proven' | 'provenFor' | 'force'>;
}

export interface TrustProblem {
  reason: 'AwaitingTrust';
  message: string;
}

/** For a Warning Event and the log: the CA signs although calls may fail. */
export interface TrustWarning {
  reason: 'RotatedWithoutTrust';
  message: string;
}

export type GateVerdict =
  | { is: 'open'; warning?: TrustWarning }
  /** Ask again at `until`, or when a target changes. A wait that is normal and short has no `problem`. */
  | { is: 'closed'; until: number; proof?: Proof; problem?: TrustProblem };

/** The first few names, and how many more there are. */
export function listSome(names: readonly string[]): string {
  const more = names.length - MAX_NAMES;
  return `${names.slice(0, MAX_NAMES).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** The last moment to sign that still leaves the server time to load its certificate. */
export function lastChance(publishedAt: number, servedUntil: number): number {
  return servedUntil - Math.min((servedUntil - publishedAt) / 20, MAX_HANDOVER);
}

/** The names of what stands between a CA and its proof, sorted so that a message stays the same. */
export function lagging({ targets, unread = [] }: TrustView, ca: string): string[] {
  const behind = targets.filter(({ trusted }) => !trusted.some(({ sha256 }) => sha256 === ca));
  return [...behind.map(({ name }) => name), ...unread].sort();
}

/** Bundles are listed only when their kind is named. */
function statusCommand({ targets }: TrustView, behind: readonly string[]): string {
  const others = new Set(targets.filter(({ forPods }) => !forPods).map(({ name }) => name));
  const isBundle = targets.some(({ name, forPods }) => forPods && behind.includes(name));
  return isBundle && !behind.some((name) => others.has(name)) ? '"cainjector status bundle"' : '"cainjector status"';
}

/** Until when the targets that are out of sight are waited for, and the sentence that says so. */
function unseenWait(input: GateInput, servedUntil: number): { until: number; message: string } | undefined {
  const { ca, publishedAt, view, request } = input;
  const proven = request?.proven === ca.sha256 && (!view.secret || request.provenFor?.includes(view.secret));
  if (!view.blindSpot || proven || (view.named && !request)) return undefined;
  const cause = `Not all targets can be seen from here (${view.blindSpot}), so the new CA ${ca.subject}`;
  // The command does see them all. While it names a lagging target, no timer may overrule it.
  if (request)
    return {
      until: Infinity,
      message: `${cause} signs once "cainjector rotate" has seen it in each. If that command has ended, run it again.`,
    };
  const until = publishedAt + Math.min(UNSEEN_OVERLAP, (servedUntil - publishedAt) / 2);
  if (until <= (input.notBefore ?? -Infinity)) return undefined;
  return {
    until,
    message: `${cause} also waits out an overlap, until ${timestamp(ceilToSecond(until))}.`,
  };
}

/** Whether a new CA may sign now. */
export function trustGate(input: GateInput, now: number): GateVerdict {
  const { ca, publishedAt, servedUntil, view, request } = input;
  if (servedUntil === undefined || now >= servedUntil) return { is: 'open' };

  const behind = lagging(view, ca.sha256);
  const unseen = unseenWait(input, servedUntil);
  // Most targets are injected within moments, so neither a forced rotation nor a Warning comes sooner.
  const graceEnds = publishedAt + PROPAGATION;
  const expiring = lastChance(publishedAt, servedUntil);
  const deadline = request?.force ? Math.min(graceEnds, expiring) : expiring;
  if (now >= deadline) {
    const unproven = behind.length > 0 ? listSome(behind) : unseen?.until === Infinity && 'the targets out of sight';
    if (!unproven) return { is: 'open' };
    const why = now >= expiring ? 'the served certificate is about to expire' : 'the rotation was forced';
    const message =
      `The new CA ${ca.subject} signs now, because ${why}, but it has not been seen in ${unproven}. ` +
      `Calls through a target that lacks it will fail. ${statusCommand(view, behind)} says why it is not injected.`;
    return { is: 'open', warning: { reason: 'RotatedWithoutTrust', message } };
  }

  const closed = (until: number, message: string | undefined, proof?: Proof): GateVerdict => {
    const quietUntil = Math.max(graceEnds, view.loadingUntil ?? -Infinity);
    const quiet = message !== undefined && now < quietUntil;
    const problem = message === undefined || quiet ? undefined : ({ reason: 'AwaitingTrust', message } as const);
    return { is: 'closed', until: Math.min(until, deadline, quiet ? quietUntil : Infinity), proof, problem };
  };
  if (behind.length > 0) {
    return closed(
      Infinity,
      `The new CA ${ca.subject} does not sign yet: it has not been seen in ${listSome(behind)}. ` +
        `${statusCommand(view, behind)} says why. At ${timestamp(Math.floor(expiring / SECOND) * SECOND)}, ` +
        'just before the served certificate expires, it signs regardless.',
    );
  }
  const proof = input.proof?.ca === ca.sha256 && input.proof.at <= now ? input.proof : { ca: ca.sha256, at: now };
  // The two seconds count from the command's proof, if we wait for that.
  if (unseen && now < unseen.until) return closed(unseen.until, unseen.message, request ? undefined : proof);
  const opensAt = Math.max(proof.at + PROPAGATION, request ? -Infinity : (input.notBefore ?? -Infinity));
  return now >= opensAt ? { is: 'open' } : closed(opensAt, undefined, proof);
}
