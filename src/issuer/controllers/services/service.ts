// An annotated Service, as the issuer sees it.
import { CA_OVERLAP } from '../../../base/annotations.ts';
import { parseDuration } from '../../../base/duration.ts';
import { quote } from '../../../base/text.ts';
import { excludedBy, namespacesOf, type Scope } from '../../../injector/sources/scope.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { type KubeObject, SERVICES } from '../../../kube/resource.ts';
import type { Query } from '../../../kube/watch/list.ts';
import { NamespaceQuota, type QuotaRequest } from '../../../runtime/quota.ts';
import type { CaWait } from '../ca-change-gauge.ts';
import { isRestored } from '../restored.ts';
import { caSecretOf, isServingSecretName } from '../../stores/secret-store.ts';
import type { PermanentError } from '../../stores/store.ts';

export const SERVING_SECRET = 'cainjector/serving-secret';

/** Each costs two watches. A namespace's oldest are served, so that a restart and `status` refuse the same ones. */
export const MAX_SERVICES_PER_NAMESPACE = 256;

export interface ServiceProblem {
  reason:
    PermanentError['reason'] | 'InvalidAnnotation' | 'SourceNotAllowed' | 'ClockSkew' | 'AwaitingTrust' | 'Pending';
  message: string;
}

export interface AnnotatedService extends NamespacedName {
  uid?: string;
  createdAt: string;
  isRestored?: boolean;
  /** Empty if the annotation's value is no name. */
  secret: string;
  /** What is wrong with the annotation. */
  problem?: ServiceProblem;
  overlap?: number;
  /** What is wrong with the annotation of its overlap. The certificate is kept all the same, with the default. */
  overlapProblem?: ServiceProblem;
}

export interface ServiceStatus {
  /** Absent when the certificate is ready. */
  problem?: ServiceProblem;
  expiry?: number;
  renewal?: number;
  /** A new CA signs within seconds. */
  imminent?: boolean;
  /** What a new CA waits for. */
  wait?: CaWait;
}

export const OVER_LIMIT: ServiceProblem = {
  reason: 'LimitExceeded',
  message: `Its namespace has ${MAX_SERVICES_PER_NAMESPACE} older Services with ${SERVING_SECRET}, which is the limit. Use "cainjector issue" for this one.`,
};

export function serviceHosts({ namespace, name }: NamespacedName): string[] {
  return [name, `${name}.${namespace}`, `${name}.${namespace}.svc`, `${name}.${namespace}.svc.cluster.local`];
}

/** The `cainjector/owner` of its Secrets. */
export function ownerFor(service: string): string {
  return `Service/${service}`;
}

export function servicesIn(scope: Scope): Query {
  return { resource: SERVICES, ...namespacesOf(scope), metadataOnly: true };
}

function overlapIn(text: string | undefined): Pick<AnnotatedService, 'overlap' | 'overlapProblem'> {
  const overlap = text === undefined ? undefined : parseDuration(text.trim());
  if (text === undefined || overlap !== undefined) return { overlap };
  const message = `${CA_OVERLAP} is ${quote(text)}, and is ignored. It must be a duration, such as 10m, 24h or 7d.`;
  return { overlapProblem: { reason: 'InvalidAnnotation', message } };
}

/** Undefined unless it is annotated. One whose Secret is out of scope belongs to another copy of the controller. */
export function toService({ metadata }: KubeObject, scope: Scope): AnnotatedService | undefined {
  const { namespace = '', name, uid, annotations, creationTimestamp: createdAt = '', deletionTimestamp } = metadata;
  const secret = annotations?.[SERVING_SECRET]?.trim();
  if (secret === undefined || deletionTimestamp || excludedBy(scope, { namespace, name: secret })) return undefined;
  const service = { namespace, name, uid, createdAt, ...(isRestored(metadata) && { isRestored: true }) };
  if (!isServingSecretName(secret)) {
    const message =
      `${SERVING_SECRET} is ${quote(secret)}. It must be the name of a Secret in the Service's own namespace: ` +
      'at most 250 lower-case letters, digits, "-" and ".".';
    return { ...service, secret: '', problem: { reason: 'InvalidAnnotation', message } };
  }
  const ca = caSecretOf({ namespace, name: secret });
  const flag = excludedBy(scope, ca);
  if (!flag) return { ...service, secret, ...overlapIn(annotations?.[CA_OVERLAP]) };
  const message = `Secret ${keyOf(ca)}, which holds the CA, is outside this controller's ${flag}. Add it there.`;
  return { ...service, secret, problem: { reason: 'SourceNotAllowed', message } };
}

export function requestOf({ namespace, name, createdAt }: AnnotatedService): QuotaRequest {
  return { namespace, rank: `${createdAt} ${name}` };
}

/** Those that are past their namespace's limit. */
export function overLimit(services: readonly AnnotatedService[]): AnnotatedService[] {
  const quota = new NamespaceQuota<AnnotatedService>(MAX_SERVICES_PER_NAMESPACE);
  for (const service of services) quota.set(service, requestOf(service));
  return quota.settle();
}
