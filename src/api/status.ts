// Conditions, and writing a status as cert-manager does.
import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../base/clock.ts';
import { at, isRecord, listAt, stringAt } from '../base/json.ts';
import { timestamp } from '../base/text.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { REASONS } from './problem.ts';

export interface Condition {
  /** Undefined for `Unknown`. */
  status: boolean | undefined;
  reason: string;
  message: string;
}

export interface StoredCondition extends Condition {
  /** Its `lastTransitionTime`, as written. */
  since?: string;
  /** It was written for an earlier spec. */
  isStale: boolean;
}

export interface StatusChange {
  /** By type. Undefined removes one, and those that are not named stay. */
  conditions: Record<string, Condition | undefined>;
  /** Likewise. */
  fields?: Record<string, string | number | undefined>;
}

export const MANUALLY_TRIGGERED = 'ManuallyTriggered';
/** The reasons that we give an Issuing condition. */
export const OUR_REASONS: string[] = [...REASONS, 'Pending'];
/** With these, cert-manager announces an issuance that it decided on itself. We judge the Secret anew. */
const CERT_MANAGERS_REASONS = [
  ...['DoesNotExist', 'MissingData', 'InvalidKeyPair', 'InvalidCertificate', 'InvalidCertificateRequest'],
  ...['SecretMismatch', 'IncorrectIssuer', 'IncorrectCertificate', 'RequestChanged', 'Renewing', 'Expired'],
  ...['WindowError', 'ARIError'],
];
/** A Certificate's condition while a new root waits out the overlap. `status.renewalTime` is then the end of that. */
export const CA_CHANGING = 'CAChanging';

export function conditionOf({ metadata, status }: KubeObject, type: string): StoredCondition | undefined {
  const found = listAt(status, 'conditions').find((each) => at(each, 'type') === type);
  if (!found) return undefined;
  const text = (key: string): string => stringAt(found, key) ?? '';
  return {
    status: text('status') === 'True' || (text('status') === 'False' ? false : undefined),
    reason: text('reason'),
    message: text('message'),
    since: stringAt(found, 'lastTransitionTime'),
    isStale: (at(found, 'observedGeneration') ?? metadata.generation) !== metadata.generation,
  };
}

/** A date in the status, in milliseconds. */
export function statusTime({ status }: KubeObject, field: 'notAfter' | 'renewalTime'): number | undefined {
  return Date.parse(stringAt(status, field) ?? '') || undefined;
}

export function revisionOf({ status }: KubeObject): number {
  return Number(at(status, 'revision')) || 0;
}

/**
 * When `cmctl renew` or an operator set the Issuing condition, if one has.
 *
 * Two requests can fall in one second. The write that reports the Secret's revision also removes the first one's
 * condition, so one that is there after it is the second, and gets a suffix.
 */
export function renewRequestedAt(
  certificate: KubeObject,
  { renewed, revision = 0 }: { renewed?: string; revision?: number } = {},
): string | undefined {
  const issuing = conditionOf(certificate, 'Issuing');
  if (!issuing?.status || OUR_REASONS.includes(issuing.reason) || CERT_MANAGERS_REASONS.includes(issuing.reason))
    return undefined;
  const time = issuing.since ?? 'unknown';
  if (!renewed?.startsWith(time)) return time;
  return revisionOf(certificate) < revision ? renewed : `${time}#${revision}`;
}

/** The whole status to write; undefined if the object has it already. */
export function nextStatus(object: KubeObject, { conditions, fields }: StatusChange, now: number): unknown {
  const before = isRecord(object.status) ? object.status : {};
  const byType = new Map(listAt(before, 'conditions').map((condition) => [stringAt(condition, 'type'), condition]));
  for (const [type, condition] of Object.entries(conditions)) {
    const stored = conditionOf(object, type);
    if (!condition) byType.delete(type);
    else {
      byType.set(type, {
        type,
        status: condition.status === undefined ? 'Unknown' : condition.status ? 'True' : 'False',
        reason: condition.reason,
        message: condition.message || undefined,
        lastTransitionTime: (stored?.status === condition.status && stored?.since) || timestamp(now - (now % SECOND)),
        observedGeneration: object.metadata.generation,
      });
    }
  }
  // Argo CD's health check, in its older releases, goes by whichever of Issuing and Ready it meets first.
  const isFirst = (type: string | undefined): number => Number(type === 'Issuing' && conditions[type] !== undefined);
  const ordered = [...byType].sort(([one], [other]) => isFirst(other) - isFirst(one)).map(([, each]) => each);
  // JSON leaves out what is undefined.
  const status: unknown = JSON.parse(JSON.stringify({ ...before, ...fields, conditions: ordered }));
  return isDeepStrictEqual(status, before) ? undefined : status;
}

/** The new object; undefined, with nothing written, if it has changed since it was read. */
export function patchStatus(
  client: Client,
  resource: Resource,
  { metadata: { namespace, name, resourceVersion } }: KubeObject,
  status: unknown,
  signal: AbortSignal,
): Promise<KubeObject | undefined> {
  const operations = [
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    { op: 'add', path: '/status', value: status },
  ] as const;
  return client
    .patch({ resource, namespace, name, subresource: 'status' }, [...operations], { signal })
    .catch((error: unknown) => {
      if (hasStatus(error, 404, 409)) return undefined;
      throw error;
    });
}
