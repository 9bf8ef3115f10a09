// Brings the Certificates of one Ingress, Gateway or ListenerSet in line with it.
import { CERTIFICATES } from '../../../api/certificate.ts';
import {
  asksForCertificates,
  INGRESS_RESOURCES,
  type IngressObject,
  inheriting,
  issuerAnnotationsOf,
  readIngress,
} from '../../../api/ingress.ts';
import { certificatesFor, mistakesOf } from '../../../api/ingress-certificates.ts';
import { messageOf, quote } from '../../../base/text.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import type { Client } from '../../../kube/client/client.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { isNamespaceName, isObjectName, keyOf, type NamespacedName } from '../../../kube/names.ts';
import { type KubeObject, pathOf } from '../../../kube/resource.ts';
import type { Notice } from '../../../runtime/reporter.ts';
import type { Get, Watch } from '../../../runtime/watches.ts';
import { type IngressInventorySettings, type Owner, readOwned } from './inventory.ts';
import { digestOf, isUnwanted, isUpToDate, rewritten } from './plan.ts';

export interface IngressContext extends IngressInventorySettings {
  client: Client;
  signal: AbortSignal;
  get: Get;
}

/** What we have seen of an owner since we last took over from cert-manager. */
export interface OwnerHistory {
  /** Of the object when it was last reconciled. */
  digest?: string;
  edited: boolean;
  /** The Certificates that it asks for, and those that it has asked for and still has. */
  wanted: string[];
}

export interface CertificateWrite {
  verb: 'create' | 'update' | 'delete';
  name: string;
  /** Resolves with the Certificate, unless it was deleted. */
  send: () => Promise<KubeObject | undefined>;
}

function badConfig(message: string): Notice {
  return { reason: 'BadConfig', message };
}

export function certificateWatchId(key: string): string {
  return `Certificate ${key}`;
}

function gatewayWatch(gateway: NamespacedName): Watch<Record<string, string>> {
  return {
    id: `Gateway ${keyOf(gateway)}`,
    start(emit, { listerWatcher }, signal) {
      const saw = (value?: Record<string, string>): void => emit(value ? { is: 'found', value } : { is: 'missing' });
      listerWatcher.listAndWatch(
        { resource: INGRESS_RESOURCES.Gateway, ...gateway, metadataOnly: true },
        {
          transform: (object) => (object.metadata.deletionTimestamp ? undefined : issuerAnnotationsOf(object)),
          replaced: (found) => saw([...found.values()][0]),
          changed: (_, value) => saw(value),
          failed: (error) => (hasStatus(error, 404) ? saw() : emit({ is: 'failed', cause: messageOf(error) })),
        },
        signal,
      );
    },
  };
}

/** Undefined if it is gone or going. Its Certificates are then the garbage collector's, which knows `--cascade=orphan`. */
export async function readOwner(context: IngressContext, owner: Owner): Promise<IngressObject | undefined> {
  const { kind, namespace, name, request } = owner;
  if (request?.packed.startsWith('{')) return JSON.parse(request.packed) as IngressObject;
  // An owner reference can name anything.
  if (!isObjectName(name)) return undefined;
  const object = await context.client.get(
    { resource: INGRESS_RESOURCES[kind], namespace, name },
    { signal: context.signal },
  );
  return object && !object.metadata.deletionTimestamp ? readIngress(kind, object, context) : undefined;
}

/** The object with what it inherits, or why that is not known. It has neither while its Gateway is being read. */
export function withGateway(
  context: IngressContext,
  ingress: IngressObject,
): { value?: IngressObject; problem?: Notice } {
  const { parent } = ingress;
  if (!parent) return { value: ingress };
  const without = (why: string): { problem: Notice } => ({
    problem: badConfig(`Its Certificates are left as they are, since its Gateway ${quote(keyOf(parent))} ${why}.`),
  });
  if (!isNamespaceName(parent.namespace) || !isObjectName(parent.name)) return without('has no valid name');
  const flag = excludedBy(context.scope, parent);
  if (flag) return without(`is outside the controller's ${flag}`);
  const gateway = context.get(gatewayWatch(parent));
  if (gateway.is === 'found') return { value: inheriting(ingress, gateway.value) };
  if (gateway.is === 'pending') return {};
  return without(gateway.is === 'failed' ? `cannot be read: ${gateway.cause}` : 'does not exist');
}

/** What to write, and what to warn of. After a bad annotation nothing is written. */
export async function writesFor(
  context: IngressContext,
  owner: Owner,
  ingress: IngressObject,
  history: OwnerHistory,
): Promise<{ writes: CertificateWrite[]; problem?: Notice; warnings: Notice[] }> {
  const { client, signal, get } = context;
  const { namespace } = ingress;
  const digest = digestOf(ingress);
  const edited = (history.edited ||= history.digest !== undefined && history.digest !== digest);
  history.digest = digest;
  const asks = asksForCertificates(ingress.kind, ingress.annotations, context);
  const { value: wanted, problem } = asks ? certificatesFor(ingress, context) : { value: [], problem: undefined };
  if (problem) return { writes: [], problem: badConfig(problem.message), warnings: [] };
  const warnings = asks ? mistakesOf(ingress).map(badConfig) : [];
  const writes: CertificateWrite[] = [];
  const stillThere = history.wanted.filter((name) => owner.certificates.has(name));
  history.wanted = [...new Set([...stillThere, ...wanted.map(({ metadata }) => metadata.name)])];

  for (const certificate of wanted) {
    const { name } = certificate.metadata;
    const known = owner.certificates.get(name);
    if (known && known.ownerUid === ingress.uid && isUpToDate(known, certificate, context, edited)) continue;
    get({ id: certificateWatchId(keyOf(certificate.metadata)) });
    const existing = await client.get({ resource: CERTIFICATES, namespace, name }, { signal });
    const owned = existing && readOwned(existing, context);
    if (!existing) {
      writes.push({ verb: 'create', name, send: () => client.create(CERTIFICATES, certificate, { signal }) });
    } else if (!owned || owned.ownerUid !== ingress.uid) {
      const message = `The Certificate ${name} is not this ${ingress.kind}'s, and is left as it is. To have it made from here, delete it or use another Secret.`;
      warnings.push({ reason: 'CertificateNotOwned', message });
    } else if (!isUpToDate(owned, certificate, context, edited)) {
      const next = rewritten(existing, certificate, context);
      writes.push({ verb: 'update', name, send: () => client.update(CERTIFICATES, next, { signal }) });
    }
  }

  for (const { name, uid } of [...owner.certificates.values()].filter((each) =>
    isUnwanted(each, ingress, asks, history.wanted.includes(each.name)),
  )) {
    const address = { resource: CERTIFICATES, namespace, name };
    const existing = await client.get(address, { signal, metadataOnly: true });
    // Someone may have taken it over since the watch last spoke.
    if (!existing?.metadata.ownerReferences?.some((each) => each.controller && each.uid === ingress.uid)) continue;
    if (existing.metadata.deletionTimestamp) continue;
    const body = { preconditions: { uid, resourceVersion: existing.metadata.resourceVersion } };
    const send = (): Promise<undefined> =>
      client.json({ method: 'DELETE', path: pathOf(address), body, signal }).then(() => undefined);
    writes.push({ verb: 'delete', name, send });
  }
  return { writes, warnings: warnings.slice(0, 10) };
}
