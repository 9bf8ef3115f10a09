// What is kept in memory of Certificates and issuers: a few names each. A reconcile reads the whole object.
import { createHash } from 'node:crypto';
import { statusWrittenAt } from '../../../api/cert-manager.ts';
import { GROUP, type IssuerRef, issuerRefOf } from '../../../api/certificate.ts';
import {
  type IssuerSpec,
  readIssuerSpec,
  type ReadSpec,
  type RenewalPolicy,
  renewalPolicyOf,
} from '../../../api/certificate-spec.ts';
import { type CertManagerKind, TRUSTED_NAMESPACES } from '../../../api/issuer.ts';
import { at, stringAt } from '../../../base/json.ts';
import type { ObjectReference } from '../../../kube/events.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';

export interface Item {
  kind: CertManagerKind;
  /** Empty for a ClusterIssuer. */
  namespace: string;
  name: string;
  uid?: string;
  resourceVersion?: string;
  generation: number;
  createdAt: number;
  /** The Secret that a Certificate writes, or that an issuer signs with. It is known for an invalid spec too. */
  secret?: NamespacedName;
  /** When cert-manager last wrote its status, or 0; and what tells one status from another. */
  certManagerWrote: number;
  statusDigest: number;
}

export interface CertificateItem extends Item {
  issuerRef: IssuerRef;
  renewalPolicy: RenewalPolicy;
  /** By its status, whoever wrote that. One that was never issued is due from the start. */
  dueAt: number;
}

export interface IssuerItem extends Item {
  spec: ReadSpec<IssuerSpec>;
  /** As written in `TRUSTED_NAMESPACES`. */
  trustedNamespaces?: string;
}

export function generationOf({ metadata }: KubeObject): number {
  return Number(at(metadata, 'generation'));
}

function itemOf(kind: CertManagerKind, object: KubeObject, secretNamespace: string, secretName = ''): Item {
  const { namespace = '', name, uid, resourceVersion, creationTimestamp = '' } = object.metadata;
  return {
    kind,
    namespace,
    name,
    uid,
    resourceVersion,
    generation: generationOf(object),
    createdAt: Date.parse(creationTimestamp),
    secret: isObjectName(secretName) ? { namespace: secretNamespace, name: secretName } : undefined,
    certManagerWrote: statusWrittenAt(object),
    statusDigest: createHash('sha256')
      .update(JSON.stringify(object.status ?? {}))
      .digest()
      .readInt32BE(),
  };
}

/** Undefined while it is being deleted: its Secret is not to come back in a namespace that is going away. */
export function certificateItem(object: KubeObject): CertificateItem | undefined {
  const { namespace = '', deletionTimestamp } = object.metadata;
  if (deletionTimestamp) return undefined;
  const item = itemOf('Certificate', object, namespace, stringAt(object, 'spec', 'secretName'));
  const dueAt = Date.parse(stringAt(object, 'status', 'renewalTime') ?? '') || item.createdAt;
  return { ...item, issuerRef: issuerRefOf(object.spec), renewalPolicy: renewalPolicyOf(object.spec), dueAt };
}

export function issuerItem(object: KubeObject, clusterResourceNamespace: string): IssuerItem {
  const { namespace } = object.metadata;
  const kind = namespace ? 'Issuer' : 'ClusterIssuer';
  const secretName = stringAt(object, 'spec', 'ca', 'secretName');
  return {
    ...itemOf(kind, object, namespace || clusterResourceNamespace, secretName),
    spec: readIssuerSpec(object.spec),
    trustedNamespaces: namespace ? undefined : object.metadata.annotations?.[TRUSTED_NAMESPACES],
  };
}

/** Such as `Issuer NS/NAME`. */
export function describe(item: Item): string {
  return `${item.kind} ${keyOf(item)}`;
}

export function referenceTo({ kind, namespace, name, uid }: Item): ObjectReference {
  return { apiVersion: `${GROUP}/v1`, kind, namespace: namespace || undefined, name, uid };
}
