// The requests that write and remove copies, and what their failures mean.
import { BUNDLE_LABEL } from '../api/bundle.ts';
import { SECOND } from '../base/clock.ts';
import { messageOf, quote } from '../base/text.ts';
import { acceptMetadata, type Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type Address, apiVersionOf, asObject, type KubeObject, nameOf, pathOf } from '../kube/resource.ts';
import type { V1OwnerReference } from '@kubernetes/client-node';
import type { WantedCopy } from './content.ts';
import {
  contentFields,
  controllerOf,
  COPY_MANAGER,
  type CopyKind,
  isWritten,
  type SeenCopy,
  toSeenCopy,
} from './copy.ts';

/** Longer than an admission webhook may take, so that the API server's answer names one that hangs. */
const DEADLINE = 40 * SECOND;

export interface CopyRequest {
  client: Client;
  kind: CopyKind;
  address: Address;
  owner: V1OwnerReference;
  signal: AbortSignal;
}

/** The object is someone else's. The message completes a sentence about it. */
export class ForeignObject extends Error {}

/**
 * Server-side apply. It answers with the metadata. A create costs the API server less, but a later apply could not
 * remove its keys, and RBAC cannot limit it to a Secret's name.
 */
async function apply(
  { client, address, signal }: CopyRequest,
  body: Buffer | KubeObject,
  { force = true } = {},
): Promise<KubeObject> {
  const headers = { 'content-type': 'application/apply-patch+yaml', ...acceptMetadata('PartialObjectMetadata') };
  // To look for unknown fields, the API server would parse the whole body a second time.
  const query = { fieldManager: COPY_MANAGER, force: String(force), fieldValidation: 'Ignore' };
  return asObject(
    await client.json({ method: 'PATCH', path: pathOf(address), query, headers, body, deadline: DEADLINE, signal }),
  );
}

/** Writes into an object that exists and is not the Bundle's own, if nothing of another's is lost by that. */
function join(request: CopyRequest, existing: KubeObject, wanted: WantedCopy): Promise<KubeObject> {
  const { owner, labelled, applied } = toSeenCopy(existing, request.owner);
  if (owner === 'another') {
    const { kind = '', name = '' } = controllerOf(existing) ?? {};
    throw new ForeignObject(`it belongs to ${quote(`${kind} ${name}`)}. Rename one of them`);
  }
  const object = asObject(JSON.parse(wanted.json.toString()));
  const [ours, present] = [contentFields(object), contentFields(existing)];
  const taken = [...present].find(([field, { blank }]) => ours.has(field) && !blank);
  if (taken && owner === 'none' && !labelled && !applied) {
    const fix = `Delete it, or hand it over with the label ${BUNDLE_LABEL}=${request.owner.name}`;
    throw new ForeignObject(`it was made by someone else, and has ${quote(taken[0])}. ${fix}`);
  }
  // An owner would take the other keys with it when it is deleted.
  if (owner === 'none' && [...present.keys()].some((field) => !ours.has(field))) delete object.metadata.ownerReferences;
  object.metadata.resourceVersion = existing.metadata.resourceVersion;
  return apply(request, object);
}

/** Gives the copy's metadata afterwards. */
export async function writeCopy(
  request: CopyRequest,
  seen: SeenCopy | undefined,
  wanted: WantedCopy,
): Promise<KubeObject> {
  if (seen?.owner === 'this') return apply(request, wanted.json);
  const existing = seen && (await request.client.get(request.address, { signal: request.signal }));
  // Without force, a key that someone has put there this moment is a conflict.
  return existing ? join(request, existing, wanted) : apply(request, wanted.json, { force: false });
}

/** Deletes the copy, or takes only our part out of one that others keep keys in. Gives what is left. */
export async function removeCopy(request: CopyRequest): Promise<KubeObject | undefined> {
  const { client, kind, address, owner, signal } = request;
  const existing = await client.get(address, { signal });
  const seen = existing && toSeenCopy(existing, owner);
  if (!existing || !isWritten(seen)) return existing;
  const { resourceVersion } = existing.metadata;
  if (kind !== 'ClusterTrustBundle' && (seen?.owner !== 'this' || seen.shared))
    return apply(request, {
      apiVersion: apiVersionOf(address.resource),
      kind,
      metadata: { name: address.name, resourceVersion },
    });
  const body = { preconditions: { resourceVersion } };
  await client.json({ method: 'DELETE', path: pathOf(address), body, signal }).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
  });
  return undefined;
}

function isDeniedByRbac(error: unknown): boolean {
  return hasStatus(error, 403) && /User ".*" cannot \w+ resource/.test(error.message);
}

/** It completes a sentence about the copy. */
export function whyFailed(error: unknown, { kind, address }: CopyRequest): string {
  if (!isDeniedByRbac(error)) return messageOf(error);
  const chart = kind === 'Secret' ? ` (chart: add ${address.name} to bundles.secretTargets.authorizedSecrets)` : '';
  return `RBAC denies it. Grant get, create, patch and delete on ${nameOf(address.resource)}${chart}`;
}

/**
 * Whether the failure is this copy's alone: a quota, an admission policy, an object that is immutable or too large for
 * etcd, a writer that keeps getting in first. Any other is a fault of the cluster or of our RBAC, and holds the trust gate.
 */
export function isRefusal(error: unknown, failures: number): boolean {
  if (error instanceof ForeignObject) return true;
  if (hasStatus(error, 403)) return !isDeniedByRbac(error);
  if (hasStatus(error, 409)) return failures >= 2;
  return (
    hasStatus(error, 400, 413, 422) ||
    (hasStatus(error, 500) && /webhook|too large|larger than max/.test(error.message))
  );
}
