import type { Problem } from '../base/problem.ts';
import { messageOf } from '../base/text.ts';
import type { Client, PatchOperation } from '../kube/client/client.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import { nameOf } from '../kube/resource.ts';
import { holds } from '../pki/field.ts';
import { describe, type Target, toTarget } from './targets/target.ts';
import type { Write } from './plan.ts';

export type WriteResult =
  | { is: 'written'; target: Target }
  /** The object had changed. Undefined if it is gone, or no target any more. */
  | { is: 'stale'; target: Target | undefined }
  /** The object cannot take this patch; trying again soon will not help. */
  | { is: 'rejected'; problem: Problem; tooLarge?: boolean };

/** Admission policies and webhooks deny with a 422 as well, but a denial can be lifted without a change to the object. */
const DENIAL = /denied (the )?request/;
const TOO_LARGE =
  /request is too large|larger than max|Too long: (may not be more than|must have at most) 1048576 bytes/;

/** Undefined if the object is gone, or no target any more. */
export async function fetchTarget(client: Client, target: Target, signal: AbortSignal): Promise<Target | undefined> {
  const object = await client.get(target, { signal });
  return object && toTarget(target.kind, object, 'whole');
}

function rejected(target: Target, cause: string, tooLarge?: boolean): WriteResult {
  return {
    is: 'rejected',
    tooLarge,
    problem: { reason: 'NotInjectable', message: `${describe(target)} cannot take the bundle: ${cause}` },
  };
}

/** The state after a patch whose response had no body. */
function assumeWritten({ body }: Target, response: Target, writes: readonly Write[]): Target {
  const fields = new Map(
    writes.map(({ bundle }) => [bundle, { certificates: bundle, otherBlocks: false, canonical: true }]),
  );
  const written = new Map(writes.map(({ slot, bundle }) => [slot, fields.get(bundle)]));
  const slots = body?.slots.map((slot) => {
    const field = written.get(slot);
    return field ? { ...slot, absentParents: [], field } : slot;
  });
  return { ...response, body: body && slots && { ...body, slots } };
}

function wasKept({ body }: Target, writes: readonly Write[]): boolean {
  const fields = new Map(body?.slots.map(({ pointer, field }) => [pointer, field]));
  return writes.every(({ slot, bundle }) => {
    const field = fields.get(slot.pointer);
    return field !== undefined && holds(field, bundle);
  });
}

/** Sends one patch. Rejects on a fault that may pass. */
export async function write(
  client: Client,
  target: Target,
  operations: PatchOperation[],
  writes: readonly Write[],
  signal: AbortSignal,
): Promise<WriteResult> {
  const metadataOnly = target.kind.metadataResponse;
  try {
    const object = await client.patch(target, operations, { signal, metadataOnly });
    const response = toTarget(target.kind, object, metadataOnly ? 'metadata' : 'whole');
    if (!response) return { is: 'stale', target: undefined };
    const after = metadataOnly ? assumeWritten(target, response, writes) : response;
    if (after.version !== target.version && wasKept(after, writes)) return { is: 'written', target: after };
    return rejected(
      target,
      "the API server accepted the patch and dropped the field. Check the kind's schema and any mutating webhook.",
    );
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 413 || TOO_LARGE.test(error.message)) {
      return rejected(target, 'the object would be too large. Use a source with fewer certificates.', true);
    }
    if (!hasStatus(error, 404, 409, 422)) throw error;
    // A stale patch gets a 422 rather than a 409 when the path that it names has gone.
    const current = await fetchTarget(client, target, signal);
    if (current?.version !== target.version) return { is: 'stale', target: current };
    if (error.status !== 422 || DENIAL.test(error.message)) throw error;
    return rejected(target, `${error.message}. Correct the object.`);
  }
}

export function writeFailed(target: Target, error: unknown): Problem {
  const fix =
    hasStatus(error, 403) && !DENIAL.test(error.message)
      ? `Grant get and patch on ${nameOf(target.resource)}.`
      : 'It will be tried again.';
  const cause = messageOf(error);
  return { reason: 'WriteFailed', message: `${describe(target)} cannot be updated: ${cause}. ${fix}`, cause };
}
