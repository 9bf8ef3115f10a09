// trust-manager's Bundle.
import { at, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import { type Selector, toSelector } from '../kube/labels.ts';
import { isDataKey, isObjectName } from '../kube/names.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { invalid, SpecFields } from './fields.ts';
import { checked, type Checked } from './problem.ts';
import { conditionOf } from './status.ts';

export const BUNDLES: Resource = { group: 'trust.cert-manager.io', version: 'v1alpha1', plural: 'bundles' };

/** On a copy: the name of its Bundle, and a digest of what it should hold. */
export const BUNDLE_LABEL = 'trust.cert-manager.io/bundle';
export const HASH_ANNOTATION = 'trust.cert-manager.io/hash';
/** On a Bundle: the ClusterTrustBundle that it writes too. */
export const CLUSTER_TRUST_BUNDLE = 'cainjector/cluster-trust-bundle';
export const SYNCED = 'Synced';

const WEBHOOK_NAME = 'trust.cert-manager.io';
const PROFILES = ['LegacyRC2', 'LegacyDES', 'Modern2023'] as const;
const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];
const MAX_SOURCES = 100;

/** ConfigMaps or Secrets of the trust namespace, by name or by their labels. Without a key, all their keys. */
export interface ObjectsSpec {
  kind: 'ConfigMap' | 'Secret';
  name?: string;
  selector?: Selector;
  key?: string;
}

export type BundleSourceSpec = ObjectsSpec | { kind: 'inLine'; text: string } | { kind: 'useDefaultCAs' };

export interface CopyTemplate {
  key: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

export interface BundleSpec {
  sources: BundleSourceSpec[];
  configMap?: CopyTemplate;
  secret?: CopyTemplate;
  jks?: { key: string; password: string };
  pkcs12?: { key: string; password: string; profile: (typeof PROFILES)[number] };
  namespaces: Selector;
  clusterTrustBundle?: string;
}

const isLabelValue = (text: string): boolean => /^([a-z\d]([-.\w]{0,61}[a-z\d])?)?$/i.test(text);

function isLabelKey(text: string): boolean {
  const [name = '', prefix, ...more] = text.split('/').reverse();
  return name !== '' && isLabelValue(name) && more.length === 0 && (prefix === undefined || isObjectName(prefix));
}

/** A selector that cannot be read must not pass for one that selects nothing, which would remove copies. */
function readSelector(fields: SpecFields): Selector {
  const matchLabels = fields.stringMap('matchLabels');
  const matchExpressions = fields.objects('matchExpressions').map((each) => {
    const operator = each.oneOf('operator', OPERATORS) ?? each.required('operator');
    const values = each.strings('values', 'a label value', (text) => text);
    if (operator.endsWith('In') !== values.length > 0)
      invalid(`${each.path}.values must be set for In and NotIn, and for no other operator.`);
    return { key: each.required('key'), operator, values };
  });
  const selector = toSelector({ matchLabels, matchExpressions });
  for (const { key, values } of selector) {
    if (!isLabelKey(key) || !values.every((value) => isLabelValue(String(value))))
      invalid(`${fields.path} has a key or a value that no label can have, at ${quote(key)}. Correct it.`);
  }
  return selector;
}

function readKey(fields: SpecFields): string {
  const key = fields.required('key');
  return isDataKey(key)
    ? key
    : invalid(`${fields.path}.key is ${quote(key)}. It must be of letters, digits, "-", "_" and ".", such as ca.crt.`);
}

function readObjects(kind: ObjectsSpec['kind'], fields: SpecFields): ObjectsSpec {
  if (fields.has('name') === fields.has('selector')) invalid(`${fields.path} must have either name or selector.`);
  if (fields.has('key') === fields.boolean('includeAllKeys'))
    invalid(`${fields.path} must have either key or includeAllKeys: true.`);
  const name = fields.string('name');
  if (name !== undefined && !isObjectName(name))
    invalid(`${fields.path}.name is ${quote(name)}. It must be the name of a ${kind} in the trust namespace.`);
  return {
    kind,
    name,
    selector: name === undefined ? readSelector(fields.object('selector')) : undefined,
    key: fields.has('key') ? readKey(fields) : undefined,
  };
}

function readSource(fields: SpecFields): BundleSourceSpec[] {
  if (['configMap', 'secret', 'inLine', 'useDefaultCAs'].filter((name) => fields.has(name)).length !== 1)
    invalid(`${fields.path} must have exactly one of configMap, secret, inLine and useDefaultCAs.`);
  if (fields.has('configMap')) return [readObjects('ConfigMap', fields.object('configMap'))];
  if (fields.has('secret')) return [readObjects('Secret', fields.object('secret'))];
  if (fields.has('inLine')) return [{ kind: 'inLine', text: fields.required('inLine') }];
  return fields.boolean('useDefaultCAs') ? [{ kind: 'useDefaultCAs' }] : [];
}

function readTemplate(fields: SpecFields): CopyTemplate {
  const metadata = fields.object('metadata');
  const [labels, annotations] = [metadata.stringMap('labels'), metadata.stringMap('annotations')];
  for (const key of [...Object.keys(labels), ...Object.keys(annotations)]) {
    if (/^(trust\.cert-manager|trust-manager)\.io\//.test(key))
      invalid(`${metadata.path} has ${quote(key)}, whose prefix is reserved. Remove it.`);
    if (!isLabelKey(key)) invalid(`${metadata.path} has ${quote(key)}, which is no legal key. Correct it.`);
  }
  const illegal = Object.values(labels).find((value) => !isLabelValue(value));
  if (illegal) invalid(`${metadata.path}.labels has ${quote(illegal)}, which is no legal value. Correct it.`);
  return { key: readKey(fields), labels, annotations };
}

/** The keys that a Bundle writes in its copies of one kind. */
export function keysWritten(spec: BundleSpec, kind: ObjectsSpec['kind']): string[] {
  const template = kind === 'Secret' ? spec.secret : spec.configMap;
  return template ? [template, spec.jks, spec.pkcs12].flatMap((each) => each?.key ?? []) : [];
}

function readAll({ metadata: { name, annotations }, spec: value }: KubeObject): BundleSpec {
  if (name.length > 63) invalid("Its name is a label's value on each copy, so it must have at most 63 characters.");
  const fields = new SpecFields(value ?? undefined, 'spec', []);
  const target = fields.object('target');
  const formats = target.object('additionalFormats');
  const ifSet = <T>(parent: SpecFields, field: string, read: (fields: SpecFields) => T): T | undefined =>
    parent.has(field) ? read(parent.object(field)) : undefined;
  const spec: BundleSpec = {
    sources: fields.objects('sources').flatMap(readSource),
    configMap: ifSet(target, 'configMap', readTemplate),
    secret: ifSet(target, 'secret', readTemplate),
    jks: ifSet(formats, 'jks', (jks) => ({ key: readKey(jks), password: jks.string('password') ?? 'changeit' })),
    pkcs12: ifSet(formats, 'pkcs12', (pkcs12) => ({
      key: readKey(pkcs12),
      password: pkcs12.string('password') ?? '',
      profile: pkcs12.oneOf('profile', PROFILES) ?? 'LegacyRC2',
    })),
    namespaces: readSelector(target.object('namespaceSelector')),
    clusterTrustBundle: annotations?.[CLUSTER_TRUST_BUNDLE]?.trim(),
  };
  if (spec.sources.length === 0 || spec.sources.length > MAX_SOURCES)
    invalid(`spec.sources must have from 1 to ${MAX_SOURCES} sources.`);
  if (spec.clusterTrustBundle !== undefined && !isObjectName(spec.clusterTrustBundle))
    invalid(
      `The annotation ${CLUSTER_TRUST_BUNDLE} has ${quote(spec.clusterTrustBundle)}. It must be a name of lower-case letters, digits, "-" and ".".`,
    );
  for (const kind of ['ConfigMap', 'Secret'] as const) {
    const keys = keysWritten(spec, kind);
    if (new Set(keys).size < keys.length) invalid('spec.target has one key for two formats. Give each its own.');
    if (spec.sources.some((each) => each.kind === kind && each.name === name && keys.includes(each.key ?? '')))
      invalid(`spec.sources names the Bundle's own copy, ${kind} ${name}. Rename the source or the Bundle.`);
  }
  return spec;
}

export function readBundleSpec(bundle: KubeObject): Checked<BundleSpec> {
  return checked(() => readAll(bundle));
}

/** The spec without its targets, for a Bundle whose fault may lie in those. */
export function readSourcesAlone({ spec }: KubeObject): BundleSpec | undefined {
  return readBundleSpec({ metadata: { name: '' }, spec: { sources: at(spec, 'sources') } }).value;
}

/** How each message of our `Synced` condition ends. The status has no field for this, and the commands need it. */
export function trustNamespaceNote(namespace: string): string {
  return `Trust namespace: ${namespace}.`;
}

/** Undefined unless we wrote the Bundle's condition. */
export function trustNamespaceOf(bundle: KubeObject): string | undefined {
  return /Trust namespace: ([-a-z\d]+)\.$/.exec(conditionOf(bundle, SYNCED)?.message ?? '')?.[1];
}

/** When trust-manager last wrote the Bundle's status; empty if it never has. */
export function trustManagerWroteAt({ metadata: { managedFields = [] } }: KubeObject): string {
  return (
    managedFields.find(({ manager, subresource }) => manager === 'trust-manager' && subresource === 'status')?.time ??
    ''
  );
}

/** Whether a webhook configuration is trust-manager's. */
export function isTrustManagers(configuration: KubeObject): boolean {
  return listAt(configuration, 'webhooks').some((webhook) => stringAt(webhook, 'name') === WEBHOOK_NAME);
}
