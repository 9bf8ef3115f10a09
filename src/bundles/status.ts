// A Bundle's `Synced` condition, with trust-manager's reasons where it has one. Pure.
import type { Condition } from '../api/status.ts';
import type { Problem, Reason } from '../base/problem.ts';
import { printable } from '../base/text.ts';
import { listSome } from '../issuer/lifecycle/gate.ts';
import { whyUnlisted } from '../runtime/controller.ts';
import type { Copies } from './copies.ts';

const REASONS: Partial<Record<Reason, string>> = {
  SourceNotFound: 'SourceNotFound',
  SourceEmpty: 'SourceNotFound',
  InvalidAnnotation: 'InvalidSpec',
  NotInjectable: 'TooLarge',
  StillTrusted: 'StillTrusted',
};

export function notSynced(reason: string, message: string): Condition {
  return { status: false, reason, message };
}

export function conditionFor({ reason, message }: Problem): Condition {
  return notSynced(REASONS[reason] ?? 'SourceBuildError', message);
}

/** How many copies a stored condition says were refused. The status has no field for this, and the commands need it. */
export function refusalsIn(condition: Condition | undefined): number {
  return Number(/ Refused copies: (\d+)\. Trust namespace: [-a-z\d]+\.$/.exec(condition?.message ?? '')?.[1] ?? 0);
}

function failuresOf({ jobs }: Copies): { key: string; message: string; refused: boolean }[] {
  return [...jobs.values()].flatMap(({ key, failure }) => (failure ? { key, ...failure } : []));
}

/** Names the copies that could not be written, with the cause of the first. */
function copiesProblem(copies: Copies): Condition | undefined {
  const { kind, resource, listState } = copies;
  const reason = `Sync${kind}TargetFailed`;
  const [unlisted] = whyUnlisted(resource, listState, 'Grant list and watch on them.');
  if (unlisted && listState !== 'pending') return notSynced(reason, unlisted);
  // A fault holds the trust gate, so a tenant's refusal must not hide its cause.
  const [first, ...others] = failuresOf(copies).sort(
    (one, other) => Number(one.refused) - Number(other.refused) || (one.key < other.key ? -1 : 1),
  );
  if (!first) return undefined;
  const more = others.length > 0 ? ` Nor can ${listSome(others.map(({ key }) => key))}.` : '';
  return notSynced(
    reason,
    `${kind} ${first.key} cannot be written: ${printable(first.message.replace(/\.$/, ''))}.${more}`,
  );
}

export const ALL_SYNCED: Condition = {
  status: true,
  reason: 'Synced',
  message: 'Every copy holds the certificates of its sources.',
};

/** Once each copy has had its turn. */
export function conditionOfCopies(kinds: readonly Copies[]): Condition {
  const problems = kinds.flatMap((copies) => copiesProblem(copies) ?? []);
  if (!problems[0]) return ALL_SYNCED;
  const refusals = kinds.flatMap(failuresOf).filter(({ refused }) => refused).length;
  const message = problems.map((each) => each.message).join(' ');
  return notSynced(problems[0].reason, refusals > 0 ? `${message} Refused copies: ${refusals}.` : message);
}
