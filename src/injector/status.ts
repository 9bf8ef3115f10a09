import type { Problem, Reason } from '../base/problem.ts';
import { count } from '../base/text.ts';
import type { ObjectReference } from '../kube/events.ts';
import { apiVersionOf } from '../kube/resource.ts';
import { type Certificate, distinct, longestLived, without } from '../pki/certificate.ts';
import type { Planned } from './assess.ts';
import type { Write } from './plan.ts';
import type { SourceResult } from './sources/resolve.ts';
import { describe, heldBy, isBare, type Target } from './targets/target.ts';

/** A target's status, as the log, the Events, the metrics and `status` all report it. */
export interface TargetStatus extends ObjectReference, Pick<Problem, 'cause' | 'overBudget'> {
  /** The ids of its sources. */
  sources: string[];
  ready: boolean;
  /** Empty when ready. `Pending` when the bundle merely lags. */
  reason: Reason | 'Pending' | '';
  message: string;
  /** What its sources give, expired certificates included. */
  certificates: readonly Certificate[];
  /** One for each source, once they have been read. */
  results: readonly SourceResult[];
  /** What any of its fields holds now. */
  held: readonly Certificate[];
  /** One of its fields holds no certificate. */
  bare: boolean;
  /** What a write would change, if one is due. */
  change?: Change;
}

export interface Change {
  added: Certificate[];
  removed: Certificate[];
}

export function changeOf(writes: readonly Write[]): Change {
  // Slots that share a bundle also share what they hold now.
  const different = [...new Map(writes.map(({ slot, bundle }) => [bundle, slot.field.certificates]))];
  return {
    added: distinct(different.flatMap(([bundle, held]) => without(bundle, held))),
    removed: distinct(different.flatMap(([bundle, held]) => without(held, bundle))),
  };
}

/** Such as `1 certificate added, 2 removed`. */
export function describeChange({ added, removed }: Change): string {
  if (added.length + removed.length === 0) return 'the same certificates, in canonical form';
  return `${count(added.length, 'certificate')} added, ${removed.length} removed`;
}

/** `writeProblem` is one that only a write shows. It comes before the plan's own. */
export function statusOf(target: Target, planned: Planned | undefined, writeProblem?: Problem): TargetStatus {
  const { sources = [], resolved, plan } = planned ?? {};
  const change = plan?.writes.length ? changeOf(plan.writes) : undefined;
  const lag = { reason: 'Pending', message: `${describe(target)} does not hold its current bundle yet.` } as const;
  const problem = writeProblem ?? plan?.problem;
  const { reason = '', message = '' } = problem ?? (change || !plan ? lag : undefined) ?? {};
  return {
    ...referenceTo(target),
    sources: sources.map(({ id }) => id),
    ready: reason === '',
    reason,
    message,
    cause: writeProblem?.cause,
    overBudget: problem?.overBudget,
    certificates: resolved?.certificates ?? [],
    results: resolved?.results ?? [],
    held: heldBy(target),
    bare: isBare(target),
    change,
  };
}

/** What the controller keeps of a status between reconciles. It holds no certificates. */
export interface TargetCondition extends Pick<TargetStatus, 'ready' | 'reason' | 'message'> {
  expiry?: number;
  /** A write is due. */
  outdated: boolean;
}

export function conditionOf(status: TargetStatus): TargetCondition {
  const { ready, reason, message, change, certificates } = status;
  return { ready, reason, message, expiry: longestLived(certificates)?.notAfter, outdated: change !== undefined };
}

export function referenceTo({ resource, kind, namespace, name, uid }: Target): ObjectReference {
  return { apiVersion: apiVersionOf(resource), kind: kind.kind, namespace, name, uid };
}
