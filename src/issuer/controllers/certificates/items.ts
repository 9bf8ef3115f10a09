// What is kept in memory of each Certificate and issuer.
import { createHash } from 'node:crypto';
import { statusWrittenAt } from '../../../api/cert-manager.ts';
import { isExternal, type IssuerRef, readCertificate } from '../../../api/certificate.ts';
import { readCertificateSpec, type RenewalPolicy } from '../../../api/certificate-spec.ts';
import type { ReadSpec } from '../../../api/fields.ts';
import { type CertManagerKind, type IssuerKind, readIssuer, RESOURCES } from '../../../api/issuer.ts';
import { conditionOf, statusTime } from '../../../api/status.ts';
import { stringAt } from '../../../base/json.ts';
import { CA_OVERLAP, CA_SOURCES } from '../../../base/annotations.ts';
import { parseDuration } from '../../../base/duration.ts';
import type { ObjectReference } from '../../../kube/events.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { apiVersionOf, type KubeObject } from '../../../kube/resource.ts';
import { rememberedBy } from '../../lifecycle/distrust.ts';
import type { OpenSigner } from '../../signers/signer.ts';
import { readIssuerSpec } from '../../signers/types.ts';
import { isRestored } from '../restored.ts';

export interface Item {
  kind: CertManagerKind;
  /** Empty for a ClusterIssuer. */
  namespace: string;
  name: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  createdAt: number;
  /** The Secret that a Certificate writes, or that an issuer signs with. It is known for an invalid spec too. */
  secret?: NamespacedName;
  /** Its spec and status, as JSON. One that is too large is asked for at each reconcile. */
  packed?: string;
  /** When cert-manager last wrote its status, or 0; and what tells one status from another. */
  certManagerWrote: number;
  statusDigest: number;
}

export interface CertificateItem extends Item {
  issuerRef: IssuerRef;
  /** Of a CA that we can renew. */
  renewalPolicy?: RenewalPolicy;
  /** By its status, whoever wrote that. One whose spec was never issued is due from the start. */
  dueAt: number;
  /** Its `cainjector/ca-overlap`, as written. */
  overlap?: string;
  /** Likewise its `cainjector/ca-sources`, if its issuer is external. */
  caSources?: string;
  isRestored: boolean;
}

export interface IssuerItem extends Item {
  kind: IssuerKind;
  spec: ReadSpec<OpenSigner>;
  trustedNamespaces?: string;
  /** What its status remembers. */
  distrusted: readonly string[];
}

const MAX_PACKED = 4 * 1024;
const MAX_DURATION_TEXT = 100;

function itemOf(object: KubeObject, secret: NamespacedName | undefined): Omit<Item, 'kind'> {
  const { metadata, spec, status } = object;
  const { namespace = '', name, uid, resourceVersion, generation, creationTimestamp = '' } = metadata;
  const packed = JSON.stringify({ spec, status });
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    createdAt: Date.parse(creationTimestamp),
    secret,
    packed: packed.length > MAX_PACKED ? undefined : packed,
    certManagerWrote: statusWrittenAt(object),
    statusDigest: createHash('sha256')
      .update(JSON.stringify(status ?? {}))
      .digest()
      .readInt32BE(),
  };
}

/** A longer annotation is not kept, and reads as invalid. */
function upTo(text: string | undefined, most: number): string | undefined {
  return text && text.length > most ? `(more than ${most} characters)` : text;
}

/** Undefined while it is being deleted: its Secret is not to come back in a namespace that is going away. */
export function certificateItem(object: KubeObject): CertificateItem | undefined {
  if (object.metadata.deletionTimestamp) return undefined;
  const { secret, issuerRef, isCa } = readCertificate(object);
  const item = itemOf(object, secret);
  const isRenewed = stringAt(object.spec, 'renewal', 'policy') !== 'Disabled';
  const due = statusTime(object, isRenewed ? 'renewalTime' : 'notAfter');
  const dueAt = (!conditionOf(object, 'Ready')?.isStale && due) || item.createdAt;
  const spec = isCa && isRenewed ? readCertificateSpec(object.spec).value : undefined;
  return Object.assign(item, {
    kind: 'Certificate' as const,
    issuerRef,
    renewalPolicy: spec && {
      renewBefore: spec.renewBefore,
      renewBeforePercentage: spec.renewBeforePercentage,
      renewal: spec.renewal,
    },
    dueAt,
    overlap: object.metadata.annotations?.[CA_OVERLAP]?.slice(0, MAX_DURATION_TEXT),
    caSources: isExternal(issuerRef) ? upTo(object.metadata.annotations?.[CA_SOURCES], MAX_PACKED) : undefined,
    isRestored: isRestored(object.metadata),
  });
}

export function issuerItem(object: KubeObject, clusterResourceNamespace: string): IssuerItem {
  const { kind, namespace, caSecretName: name, trustedNamespaces } = readIssuer(object);
  const item = itemOf(object, name ? { namespace: namespace || clusterResourceNamespace, name } : undefined);
  return Object.assign(item, {
    kind,
    spec: readIssuerSpec(object.spec),
    trustedNamespaces,
    distrusted: rememberedBy(object),
  });
}

/** Undefined unless its annotation is a duration. */
export function overlapSetOn({ overlap }: CertificateItem): number | undefined {
  return overlap === undefined ? undefined : parseDuration(overlap.trim());
}

/** As far as it was kept. */
export function objectOf({ namespace, name, uid, resourceVersion, generation, packed }: Item): KubeObject | undefined {
  const metadata = { namespace, name, uid, resourceVersion, generation };
  return packed === undefined ? undefined : { ...(JSON.parse(packed) as object), metadata };
}

/** Such as `Issuer NS/NAME`. */
export function describe(item: Pick<Item, 'kind' | 'namespace' | 'name'>): string {
  return `${item.kind} ${keyOf(item)}`;
}

export function referenceTo({ kind, namespace, name, uid }: Item): ObjectReference {
  return { apiVersion: apiVersionOf(RESOURCES[kind]), kind, namespace: namespace || undefined, name, uid };
}
