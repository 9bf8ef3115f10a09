// What is kept in memory of a CertificateRequest. Its CSR and its certificate are asked for when they are needed.
import { isExternal, type IssuerRef, issuerRefOf } from '../../../api/certificate.ts';
import { bytesAt, isFinal, progressOf, type RequestProgress, REVISION } from '../../../api/certificate-request.ts';
import { conditionOf } from '../../../api/status.ts';
import { at, parseJson, stringAt } from '../../../base/json.ts';
import { cut } from '../../../base/text.ts';
import type { ObjectReference } from '../../../kube/events.ts';
import type { NamespacedName } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import type { Hash } from '../../../pki/sign.ts';
import { certificatesIn } from '../../lifecycle/chain.ts';

/** On the requests that we make, as JSON. */
export const ORDER = 'cainjector/order';

/** What a request was made for. It is on the request, so that any replica can carry on. */
export interface RequestOrder {
  /** Of the key, the spec and the issuer. */
  digest: string;
  /** 1, and one more after each failure. */
  attempt: number;
  /** The time of the `cmctl renew` that it carries out. */
  renewal?: string;
  /** What a CSR cannot say to an issuer of ours: `spec.signatureAlgorithm`, and in hex the identifier that a kept key has had. */
  hash?: Hash;
  keyId?: string;
}

export interface RequestItem extends NamespacedName, RequestProgress {
  uid?: string;
  version: number;
  createdAt: number;
  issuerRef: IssuerRef;
  /** Somebody has yet to write its status. */
  isOpen: boolean;
  /** The UID of the Certificate that controls it, and the revision of that which it is for. */
  owner?: string;
  revision: number;
  order?: RequestOrder;
  /** Its `status.ca`, if it is a Certificate's. */
  roots: readonly Certificate[];
}

/** A longer `status.ca` is a public bundle, of which only the certificate's own root is of use. */
const MAX_ROOTS = 4;
const MAX_UID = 64;
const HASHES: readonly Hash[] = ['sha256', 'sha384', 'sha512'];
const NONE: readonly Certificate[] = [];

function readOrder(text: string | undefined): RequestOrder | undefined {
  const value = text && text.length < 400 ? parseJson(text) : undefined;
  const [digest, attempt] = [stringAt(value, 'digest'), at(value, 'attempt')];
  if (!digest || !Number.isSafeInteger(attempt)) return undefined;
  return {
    digest,
    attempt: Math.max(1, Number(attempt)),
    renewal: stringAt(value, 'renewal'),
    hash: HASHES.find((hash) => hash === at(value, 'hash')),
    keyId: /^(?:[0-9a-f]{2}){1,64}$/.exec(stringAt(value, 'keyId') ?? '')?.[0],
  };
}

/** Undefined for one that has ended and is no Certificate's. A service mesh makes those by the thousand. */
export function requestItem(object: KubeObject): RequestItem | undefined {
  const { namespace = '', name, uid, annotations = {}, ownerReferences, ...metadata } = object.metadata;
  const owner = ownerReferences?.find(({ kind, controller }) => controller && kind === 'Certificate')?.uid;
  const progress = progressOf(object);
  const issuerRef = issuerRefOf(object.spec);
  const lacksReady =
    progress.phase === 'denied' && !isExternal(issuerRef) && conditionOf(object, 'Ready')?.reason !== 'Denied';
  const isOpen = !isFinal(progress) || lacksReady;
  if (!owner && !isOpen) return undefined;
  const roots = progress.phase === 'issued' ? certificatesIn(bytesAt(object.status, 'ca')) : NONE;
  return {
    namespace,
    name,
    uid,
    version: Number(metadata.resourceVersion),
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    issuerRef,
    isOpen,
    ...progress,
    owner: owner && cut(owner, MAX_UID),
    revision: /^\d{1,9}$/.test(annotations[REVISION] ?? '') ? Number(annotations[REVISION]) : 0,
    order: readOrder(annotations[ORDER]),
    roots: roots.length > MAX_ROOTS ? NONE : roots,
  };
}

export function referenceToRequest({ namespace, name, uid }: RequestItem): ObjectReference {
  return { apiVersion: 'cert-manager.io/v1', kind: 'CertificateRequest', namespace, name, uid };
}
