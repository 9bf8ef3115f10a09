import type { Problem, Reason } from '../base/problem.ts';
import { count } from '../base/text.ts';
import type { ObjectReference } from '../kube/events.ts';
import type { NamespacedName } from '../kube/names.ts';
import { apiVersionOf } from '../kube/resource.ts';
import { type Certificate, distinct, without } from '../pki/certificate.ts';
import { describe, type Target } from './targets/target.ts';
import type { Planned } from './assess.ts';
import type { Write } from './plan.ts';
import type { Unseen } from './sources/resolve.ts';

/** How a target stands: what the log, the Events, the metrics and `status` all tell. */
export interface TargetStatus extends ObjectReference {
  /** The ids of its sources. */
  sources: string[];
  ready: boolean;
  /** Empty when ready. `Pending` when the bundle merely lags. */
  reason: Reason | 'Pending' | '';
  message: string;
  cause?: Problem['cause'];
  /** What its sources give, expired certificates included. */
  certificates: readonly Certificate[];
  /** The Secrets that those came from. */
  secrets: readonly NamespacedName[];
  unseen: readonly Unseen[];
  /** One of its fields holds no certificate. */
  bare: boolean;
  /** What a write would change, if one is due. */
  change?: Change;
}

export interface Change {
  fields: number;
  added: Certificate[];
  removed: Certificate[];
}

export function changeOf(writes: readonly Write[]): Change {
  return {
    fields: writes.length,
    added: distinct(writes.flatMap(({ slot, bundle }) => without(bundle, slot.field.certificates))),
    removed: distinct(writes.flatMap(({ slot, bundle }) => without(slot.field.certificates, bundle))),
  };
}

/** Such as `1 certificate added, 2 removed`. */
export function describeChange({ added, removed }: Change): string {
  if (added.length + removed.length === 0) return 'the same certificates, in canonical form';
  return `${count(added.length, 'certificate')} added, ${removed.length} removed`;
}

/** `fault` is a problem that only writing shows. It comes before the plan's own. */
export function statusOf(target: Target, planned: Planned | undefined, fault?: Problem): TargetStatus {
  const { sources = [], supply, plan } = planned ?? {};
  const change = plan?.writes.length ? changeOf(plan.writes) : undefined;
  const lag = { reason: 'Pending', message: `${describe(target)} does not hold its current bundle yet.` } as const;
  const { reason = '', message = '' } = fault ?? plan?.problem ?? (change || !plan ? lag : undefined) ?? {};
  return {
    apiVersion: apiVersionOf(target.resource),
    kind: target.kind.kind,
    namespace: target.namespace,
    name: target.name,
    uid: target.uid,
    sources: sources.map(({ id }) => id),
    ready: reason === '',
    reason,
    message,
    cause: fault?.cause,
    certificates: supply?.certificates ?? [],
    secrets: supply?.secrets ?? [],
    unseen: supply?.unseen ?? [],
    bare: target.body?.slots.some(({ field }) => field.certificates.length === 0) ?? false,
    change,
  };
}

/** The last expiry among the source's certificates. */
export function expiryOf({ certificates }: Pick<TargetStatus, 'certificates'>): number | undefined {
  return certificates.length > 0
    ? certificates.reduce((last, { notAfter }) => Math.max(last, notAfter), -Infinity)
    : undefined;
}
