// The status of a Certificate or an issuer, as cert-manager writes it.
import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../../base/clock.ts';
import { at, isRecord, listAt, stringAt } from '../../base/json.ts';
import { timestamp } from '../../base/text.ts';
import { hasStatus } from '../../kube/errors.ts';
import { asObject, type KubeObject, pathOf } from '../../kube/resource.ts';
import type { Context } from './context.ts';
import { type Item, RESOURCES } from './resources.ts';

export interface Condition {
  status: boolean;
  reason: string;
  message: string;
}

export interface Status {
  /** By type. Undefined removes one, and those that are not named stay. */
  conditions: Record<string, Condition | undefined>;
  /** Likewise. */
  fields?: Record<string, string | number | undefined>;
}

export function conditionIn(object: KubeObject, type: string): unknown {
  return listAt(object, 'status', 'conditions').find((condition) => stringAt(condition, 'type') === type);
}

export const MANUALLY_TRIGGERED = 'ManuallyTriggered';

/** When `cmctl renew` set the Issuing condition, if it has. */
export function renewRequestedAt(certificate: KubeObject): string | undefined {
  const issuing = conditionIn(certificate, 'Issuing');
  const asked = at(issuing, 'status') === 'True' && at(issuing, 'reason') === MANUALLY_TRIGGERED;
  return asked ? (stringAt(issuing, 'lastTransitionTime') ?? 'unknown') : undefined;
}

/** The whole status to write; undefined if the object has it already. */
export function nextStatus(object: KubeObject, { conditions, fields }: Status, now: number): unknown {
  const before = isRecord(object.status) ? object.status : {};
  const byType = new Map(listAt(before, 'conditions').map((condition) => [stringAt(condition, 'type'), condition]));
  for (const [type, condition] of Object.entries(conditions)) {
    const status = condition?.status ? 'True' : 'False';
    const since =
      at(byType.get(type), 'status') === status ? stringAt(byType.get(type), 'lastTransitionTime') : undefined;
    if (!condition) byType.delete(type);
    else {
      byType.set(type, {
        type,
        status,
        reason: condition.reason,
        message: condition.message || undefined,
        lastTransitionTime: since ?? timestamp(now - (now % SECOND)),
        observedGeneration: at(object.metadata, 'generation'),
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

/** The new resource version; undefined, with nothing written, if the object has changed since it was read. */
export async function writeStatus(
  context: Context,
  item: Item,
  object: KubeObject,
  status: unknown,
): Promise<string | undefined> {
  const { client, signal, fieldManager } = context;
  try {
    const written = await client.json({
      method: 'PATCH',
      path: `${pathOf({ resource: RESOURCES[item.kind], ...item })}/status`,
      query: { fieldManager },
      headers: { 'content-type': 'application/json-patch+json' },
      body: [
        { op: 'replace', path: '/metadata/resourceVersion', value: object.metadata.resourceVersion },
        { op: 'add', path: '/status', value: status },
      ],
      signal,
    });
    return asObject(written).metadata.resourceVersion;
  } catch (error) {
    if (hasStatus(error, 404, 409)) return undefined;
    throw error;
  }
}
