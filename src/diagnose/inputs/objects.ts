// What the checks keep of each Kubernetes object. The same transforms read a cluster's objects and manifests.
import { type CertificateObject, isExternal, readCertificate } from '../../api/certificate.ts';
import { readCertificateSpec } from '../../api/certificate-spec.ts';
import { type IssuerName, issuerNameOf } from '../../api/issuer.ts';
import type { IssuanceProblem } from '../../api/problem.ts';
import { ANY_USAGE, USAGES } from '../../api/usages.ts';
import { ALLOW_INJECTION, CA_OVERLAP } from '../../base/annotations.ts';
import { parseDuration } from '../../base/duration.ts';
import { at, listAt, stringAt } from '../../base/json.ts';
import { quote } from '../../base/text.ts';
import { SERVING_SECRET } from '../../issuer/controllers/services/service.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { readSourceData } from '../../pki/source-data.ts';
import type { Chain } from '../../pki/verify/verify.ts';
import { readAnyIssuerSpec } from '../issuer-spec.ts';
import { containersOf, isEnding, mountsOf, ownerOfPod, type PodOwner, type SecretMount } from '../../workloads/pod.ts';
import { ignoredBy } from '../finding.ts';
import { reportedHealth, type ReportedHealth } from '../health.ts';
import { type Labels, type Selector, toLabels, toSelector } from '../../kube/labels.ts';
import { misnamedServingSecret } from '../misnamed.ts';

/** A port's number, or its name. */
export type PortReference = number | string;

function portAt(holder: unknown, key: string): PortReference | undefined {
  const port = at(holder, key);
  return typeof port === 'number' || typeof port === 'string' ? port || undefined : undefined;
}

function isTcp(port: unknown): boolean {
  return (stringAt(port, 'protocol') || 'TCP') === 'TCP';
}

function overlapOn({ annotations }: KubeObject['metadata']): number | undefined {
  return parseDuration(annotations?.[CA_OVERLAP]?.trim() ?? '');
}

export interface ServicePort {
  port: number;
  name: string;
  protocol: string;
  appProtocol?: string;
  targetPort: PortReference;
}

export interface Service {
  externalName?: string;
  clusterIp?: string;
  /** It has `internalTrafficPolicy: Local`. */
  nodeLocal: boolean;
  ports: ServicePort[];
  /** Empty when its endpoints are not derived from Pods. */
  selector: Labels;
  /** The value of `cainjector/serving-secret`, which may be no valid name. */
  servingSecret?: string;
  /** How that annotation was got wrong. It completes a sentence whose subject is the Service. */
  misnamed?: string;
  /** Its `cainjector/ca-overlap`. */
  overlap?: number;
  ignored: string[];
}

export function toService({ metadata, spec }: KubeObject): Service {
  return {
    externalName: at(spec, 'type') === 'ExternalName' ? stringAt(spec, 'externalName') : undefined,
    clusterIp: stringAt(spec, 'clusterIP'),
    nodeLocal: at(spec, 'internalTrafficPolicy') === 'Local',
    ports: listAt(spec, 'ports').map((port) => ({
      port: Number(at(port, 'port')),
      name: stringAt(port, 'name') ?? '',
      protocol: stringAt(port, 'protocol') || 'TCP',
      appProtocol: stringAt(port, 'appProtocol'),
      targetPort: portAt(port, 'targetPort') ?? Number(at(port, 'port')),
    })),
    selector: toLabels(at(spec, 'selector')),
    servingSecret: metadata.annotations?.[SERVING_SECRET]?.trim(),
    misnamed: misnamedServingSecret(metadata),
    overlap: overlapOn(metadata),
    ignored: ignoredBy(metadata.annotations),
  };
}

export interface Endpoint {
  address: string;
  ready: boolean;
  /** Set while its Pod is being deleted. One that is `serving` still passes its readiness probe. */
  terminating?: 'serving' | 'not serving';
  pod?: NamespacedName;
  /** Port numbers by the name of the Service's port. */
  ports: ReadonlyMap<string, number>;
}

function portsOf(holder: unknown): Endpoint['ports'] {
  return new Map(listAt(holder, 'ports').map((port) => [stringAt(port, 'name') ?? '', Number(at(port, 'port'))]));
}

function podBehind(endpoint: unknown, { metadata: { namespace = '' } }: KubeObject): NamespacedName | undefined {
  const name = stringAt(endpoint, 'targetRef', 'name');
  const isLocal = (stringAt(endpoint, 'targetRef', 'namespace') || namespace) === namespace;
  return name && isLocal && at(endpoint, 'targetRef', 'kind') === 'Pod' ? { namespace, name } : undefined;
}

function terminatingOf(conditions: unknown): Endpoint['terminating'] {
  if (at(conditions, 'terminating') !== true) return undefined;
  return at(conditions, 'serving') === false ? 'not serving' : 'serving';
}

export function fromEndpointSlice(slice: KubeObject): Endpoint[] {
  const ports = portsOf(slice);
  return listAt(slice, 'endpoints').map((endpoint) => ({
    address: String(listAt(endpoint, 'addresses')[0]),
    ready: at(endpoint, 'conditions', 'ready') !== false,
    terminating: terminatingOf(at(endpoint, 'conditions')),
    pod: podBehind(endpoint, slice),
    ports,
  }));
}

export function fromEndpoints(object: KubeObject): Endpoint[] {
  return listAt(object, 'subsets').flatMap((subset) => {
    const ports = portsOf(subset);
    return ['addresses', 'notReadyAddresses'].flatMap((key) =>
      listAt(subset, key).map((endpoint) => ({
        address: stringAt(endpoint, 'ip') ?? '',
        ready: key === 'addresses',
        pod: podBehind(endpoint, object),
        ports,
      })),
    );
  });
}

/** A Pod, or in manifests a workload's Pod template. */
export interface Pod extends PodOwner {
  name: string;
  labels: Labels;
  hostNetwork: boolean;
  /** The TCP ports that its containers declare. */
  ports: { name?: string; port: number }[];
  mounts: SecretMount[];
}

export function fromPodTemplate(template: unknown, name: string, workload: string): Pod {
  const spec = at(template, 'spec');
  return {
    name,
    workload,
    labels: toLabels(at(template, 'metadata', 'labels')),
    hostNetwork: at(spec, 'hostNetwork') === true,
    ports: containersOf(spec)
      .flatMap((container) => listAt(container, 'ports').filter(isTcp))
      .map((port) => ({ name: stringAt(port, 'name'), port: Number(at(port, 'containerPort')) })),
    mounts: mountsOf(spec),
  };
}

/** Undefined for a Pod that has ended or is ending. */
export function toPod(pod: KubeObject): Pod | undefined {
  if (isEnding(pod)) return undefined;
  const { workload, restartable } = ownerOfPod(pod);
  return { ...fromPodTemplate(pod, pod.metadata.name, workload), restartable };
}

/** The number of a port on a Pod. Undefined for a name that none of its containers declares. */
export function resolvePort({ ports }: Pod, reference: PortReference): number | undefined {
  return typeof reference === 'number' ? reference : ports.find(({ name }) => name === reference)?.port;
}

/** A NetworkPolicy that limits ingress. */
export interface NetworkPolicy {
  name: string;
  podSelector: Selector;
  /** The TCP ports that its rules open, to whomever. An entry with no port opens all. */
  ports: { port?: PortReference; endPort?: number }[];
}

export function toNetworkPolicy({ metadata, spec }: KubeObject): NetworkPolicy | undefined {
  const types = listAt(spec, 'policyTypes');
  if (types.length > 0 && !types.includes('Ingress')) return undefined;
  const ports = listAt(spec, 'ingress').flatMap((rule) => {
    const listed = listAt(rule, 'ports');
    if (listed.length === 0) return [{}];
    return listed
      .filter(isTcp)
      .map((entry) => ({ port: portAt(entry, 'port'), endPort: Number(at(entry, 'endPort')) || undefined }));
  });
  return { name: metadata.name, podSelector: toSelector(at(spec, 'podSelector')), ports };
}

/** A Secret, less all its data but the serving certificate. */
export interface Secret {
  labels: Labels;
  /** Those of cainjector and cert-manager. */
  annotations: Record<string, string | undefined>;
  serving?: { key: string; chain: Chain };
}

/** kube-webhook-certgen stores the certificate under `cert`. */
const SERVING_KEYS = ['tls.crt', 'cert'];

export function toSecret({ metadata, data }: KubeObject): Secret {
  const key = SERVING_KEYS.find((each) => stringAt(data, each)) ?? '';
  const [leaf, ...others] = readSourceData(Buffer.from(stringAt(data, key) ?? '', 'base64')).certificates;
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    labels: toLabels(metadata.labels),
    annotations: Object.fromEntries(annotations.filter(([name]) => /^(cainjector|cert-manager\.io)\//.test(name))),
    serving: leaf && { key, chain: [leaf, ...others] },
  };
}

/** A cert-manager Certificate. */
export interface CertificateFacts extends CertificateObject, ReportedHealth {
  /** Its DNS names and IP addresses. */
  names: string[];
  /** Its `usages` have no extended key usage, or one that is for servers. */
  allowsServers: boolean;
  /** Its `secretTemplate` lets the Secret be named as a source directly. */
  allowsInjection: boolean;
  /** Its own `cainjector/ca-overlap`. */
  overlap?: number;
  /** Absent for an external issuer. */
  issuer?: IssuerName;
  /** What the built-in issuer would say of its spec. */
  problem?: IssuanceProblem;
  ignored: string[];
}

/** What the built-in issuer would say of a Certificate. */
export function certificateProblemOf(
  { issuerRef, problem }: CertificateFacts,
  servesRequests = false,
): IssuanceProblem | undefined {
  if (servesRequests || !isExternal(issuerRef)) return problem;
  const message =
    `Its issuer is of the group ${quote(issuerRef.group)}. An external issuer needs --enable-certificate-requests ` +
    '(chart: certificateRequests.enabled), or cert-manager.';
  return { reason: 'Unsupported', message };
}

function allowsServers(usages: unknown[]): boolean {
  const extended = usages.map((name) => USAGES.get(String(name))).filter((usage) => typeof usage === 'string');
  return extended.length === 0 || extended.some((oid) => oid === ANY_USAGE || oid === USAGES.get('server auth'));
}

export function toCertificate(object: KubeObject): CertificateFacts {
  const { metadata, spec } = object;
  const certificate = readCertificate(object);
  // With no issuerRef at all it is a fragment, such as a kustomize patch.
  const isWhole = at(spec, 'issuerRef') !== undefined;
  return {
    ...certificate,
    ...reportedHealth(object, 'any spec'),
    names: ['dnsNames', 'ipAddresses'].flatMap((key) => listAt(spec, key)).filter((each) => typeof each === 'string'),
    issuer: isWhole && !isExternal(certificate.issuerRef) ? issuerNameOf(certificate) : undefined,
    overlap: overlapOn(metadata),
    allowsServers: allowsServers(listAt(spec, 'usages')),
    allowsInjection: at(spec, 'secretTemplate', 'annotations', ALLOW_INJECTION) === 'true',
    problem: isWhole ? readCertificateSpec(spec).problem : undefined,
    ignored: ignoredBy(metadata.annotations),
  };
}

/** A cert-manager Issuer or ClusterIssuer. */
export interface IssuerFacts {
  /** What the built-in issuer would say of its spec. */
  problem?: IssuanceProblem;
  /** Of a valid `vault` issuer: the ServiceAccount whose token it logs in with, if any. */
  vault?: { serviceAccount?: string };
  /** Of a `ca` issuer. */
  caSecretName?: string;
  ignored: string[];
}

export function toIssuer({ metadata, spec }: KubeObject): IssuerFacts {
  const { value, problem } = readAnyIssuerSpec(spec);
  const auth = typeof value === 'object' ? value.auth : undefined;
  const vault = auth && { serviceAccount: auth.is === 'serviceAccount' ? auth.name : undefined };
  return { problem, vault, caSecretName: stringAt(spec, 'ca', 'secretName'), ignored: ignoredBy(metadata.annotations) };
}
