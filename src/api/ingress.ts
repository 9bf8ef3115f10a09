// Ingresses, Gateways and ListenerSets, which ask for Certificates by annotation and then own them. Pure: the controller
// and `check` share it.
import { at, isRecord, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import { isObjectName, type NamespacedName } from '../kube/names.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../kube/resource.ts';
import type { IssuerRef } from './certificate.ts';

export type IngressKind = 'Ingress' | 'Gateway' | 'ListenerSet';

const GATEWAY_API = { group: 'gateway.networking.k8s.io', version: 'v1' };

export const INGRESS_RESOURCES: Record<IngressKind, Resource> = {
  Ingress: { group: 'networking.k8s.io', version: 'v1', plural: 'ingresses' },
  Gateway: { ...GATEWAY_API, plural: 'gateways' },
  ListenerSet: { ...GATEWAY_API, plural: 'listenersets' },
};
export const INGRESS_KINDS = Object.keys(INGRESS_RESOURCES) as IngressKind[];

export const ISSUER = 'cert-manager.io/issuer';
export const CLUSTER_ISSUER = 'cert-manager.io/cluster-issuer';
export const ISSUER_KIND = 'cert-manager.io/issuer-kind';
export const ISSUER_GROUP = 'cert-manager.io/issuer-group';
export const IGNORE_LISTENERS = 'cert-manager.io/ignore-tls-listeners';

/** The flags of cert-manager's controller for these kinds. */
export interface IngressSettings {
  /** Its name is empty if there is none. Its group also goes with the issuers that annotations name. */
  defaultIssuer: IssuerRef;
  /** An Ingress on which one of these is true asks the default issuer. */
  autoAnnotations: readonly string[];
  /** Copied to the Certificates. */
  extraAnnotations: readonly string[];
  /** Listener protocols with TLS, besides HTTPS and TLS. */
  extraProtocols: readonly string[];
}

/** An object of any of the three kinds, cut down to what its Certificates depend on. */
export interface IngressObject extends NamespacedName {
  kind: IngressKind;
  uid?: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** A ListenerSet's Gateway. */
  parent?: NamespacedName;
  /** The Secrets that are to have a Certificate, each with its hosts. */
  secrets: { name: string; hosts: string[] }[];
  /** TLS entries and listeners with a mistake, and the Secrets that they name. */
  skipped: { names: string[]; message: string }[];
  /** Secrets of listeners that want no Certificate. */
  ignored: string[];
}

type Entries = Pick<IngressObject, 'secrets' | 'skipped' | 'ignored'>;

/** As Go's ParseBool has it. */
export function isTrue(text: string | undefined): boolean {
  return text !== undefined && /^(1|t|T|true|True|TRUE)$/.test(text);
}

/** By any version of its group, since a manifest or an owner reference may be older than v1. */
export function ingressKindOf(apiVersion: unknown, kind: unknown): IngressKind | undefined {
  const group = String(apiVersion).split('/')[0];
  return INGRESS_KINDS.find((each) => each === kind && INGRESS_RESOURCES[each].group === group);
}

export function referenceOf({
  kind,
  namespace,
  name,
  uid,
}: Pick<IngressObject, 'kind' | 'namespace' | 'name' | 'uid'>): {
  apiVersion: string;
  kind: IngressKind;
  uid?: string;
} & NamespacedName {
  return { apiVersion: apiVersionOf(INGRESS_RESOURCES[kind]), kind, namespace, name, uid };
}

export function namesIssuer(annotations: Record<string, string> = {}): boolean {
  return ISSUER in annotations || CLUSTER_ISSUER in annotations;
}

export function asksForCertificates(
  kind: IngressKind,
  annotations: Record<string, string> | undefined,
  { autoAnnotations }: IngressSettings,
): boolean {
  return namesIssuer(annotations) || (kind === 'Ingress' && autoAnnotations.some((key) => isTrue(annotations?.[key])));
}

function badName(name: string): string | undefined {
  return isObjectName(name) ? undefined : `names ${quote(name)}, which no Secret can be called`;
}

function readTlsEntries(spec: unknown): Entries {
  const entries: Entries = { secrets: [], skipped: [], ignored: [] };
  for (const [index, entry] of listAt(spec, 'tls').entries()) {
    const name = stringAt(entry, 'secretName') ?? '';
    const hosts = listAt(entry, 'hosts').map(String);
    const mistake = !name ? 'has no secretName' : hosts.length === 0 ? 'has no hosts' : badName(name);
    if (!mistake) entries.secrets.push({ name, hosts });
    else entries.skipped.push({ names: [name], message: `spec.tls[${index}] ${mistake}, so it gets no Certificate.` });
  }
  return entries;
}

function listenerMistake(listener: unknown, namespace: string): string | undefined {
  if (!stringAt(listener, 'hostname')) return 'has no hostname';
  const references = listAt(listener, 'tls', 'certificateRefs');
  if (references.length === 0) return 'has no tls.certificateRefs';
  for (const reference of references) {
    const [group = '', kind = '', name = ''] = ['group', 'kind', 'name'].map((key) => stringAt(reference, key));
    if (!['', 'core'].includes(group) || !['', 'Secret'].includes(kind)) return 'refers to something that is no Secret';
    if ((stringAt(reference, 'namespace') ?? namespace) !== namespace) return 'refers to a Secret in another namespace';
    if (!isObjectName(name)) return badName(name);
  }
  return undefined;
}

function readListeners({ metadata, spec }: KubeObject, { extraProtocols }: IngressSettings): Entries {
  const entries: Entries = { secrets: [], skipped: [], ignored: [] };
  const hostsOf = new Map<string, string[]>();
  const ignoredListeners = stringAt(metadata.annotations, IGNORE_LISTENERS)?.split(',') ?? [];
  for (const [index, listener] of listAt(spec, 'listeners').entries()) {
    const names = listAt(listener, 'tls', 'certificateRefs').map((reference) => stringAt(reference, 'name') ?? '');
    const wantsOne =
      ['HTTPS', 'TLS', ...extraProtocols].includes(stringAt(listener, 'protocol') ?? '') &&
      at(listener, 'tls', 'mode') !== 'Passthrough' &&
      !ignoredListeners.some((name) => name.trim() === at(listener, 'name'));
    const mistake = listenerMistake(listener, metadata.namespace ?? '');
    if (!wantsOne) entries.ignored.push(...names);
    else if (mistake) {
      const message = `spec.listeners[${index}] ${mistake}, so it gets no Certificate. Correct it, or name it in ${IGNORE_LISTENERS}.`;
      entries.skipped.push({ names, message });
    } else {
      // A host that two listeners share is there twice, as cert-manager writes it.
      for (const name of names) hostsOf.set(name, [...(hostsOf.get(name) ?? []), String(at(listener, 'hostname'))]);
    }
  }
  return { ...entries, secrets: [...hostsOf].map(([name, hosts]) => ({ name, hosts })) };
}

/** A ListenerSet's Gateway. */
export function parentOf({ metadata, spec }: KubeObject): NamespacedName {
  const namespace = stringAt(spec, 'parentRef', 'namespace') || (metadata.namespace ?? '');
  return { namespace, name: stringAt(spec, 'parentRef', 'name') ?? '' };
}

/** A manifest may have values that are no strings. */
function textsOf(map: unknown, keeps: (key: string) => boolean): Record<string, string> {
  const entries = Object.entries(isRecord(map) ? map : {}).filter(([key]) => keeps(key));
  return Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
}

export function readIngress(kind: IngressKind, object: KubeObject, settings: IngressSettings): IngressObject {
  const { namespace = '', name, uid, labels, annotations } = object.metadata;
  const named = [...settings.autoAnnotations, ...settings.extraAnnotations];
  return {
    kind,
    namespace,
    name,
    uid,
    // With this label, `kubectl apply --prune` would delete the Certificates.
    labels: textsOf(labels, (key) => key !== 'applyset.kubernetes.io/part-of'),
    annotations: textsOf(annotations, (key) => /^(acme\.)?cert-manager\.io\//.test(key) || named.includes(key)),
    parent: kind === 'ListenerSet' ? parentOf(object) : undefined,
    ...(kind === 'Ingress' ? readTlsEntries(object.spec) : readListeners(object, settings)),
  };
}

/** What a Gateway hands down to its ListenerSets. */
export function issuerAnnotationsOf({ metadata }: KubeObject): Record<string, string> {
  return textsOf(metadata.annotations, (key) => [ISSUER, CLUSTER_ISSUER, ISSUER_KIND, ISSUER_GROUP].includes(key));
}

/** A ListenerSet that names no issuer has its Gateway's. The Gateway's kind and group of issuer always win. */
export function inheriting(listenerSet: IngressObject, gateway: Record<string, string>): IngressObject {
  const hasOwn = namesIssuer(listenerSet.annotations);
  const inherited = textsOf(gateway, (key) => !hasOwn || key === ISSUER_KIND || key === ISSUER_GROUP);
  return { ...listenerSet, annotations: { ...listenerSet.annotations, ...inherited } };
}
