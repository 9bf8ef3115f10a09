import { DEFAULT_KEY, INJECT_API_SERVER, INJECT_FROM, INJECT_FROM_SECRET, SOURCES } from '../../base/annotations.ts';
import type { Problem } from '../../base/problem.ts';
import { quote } from '../../base/text.ts';
import { isDataKey, isObjectName, type NamespacedName, parseNamespacedName } from '../../kube/names.ts';
import { apiServerSource } from './apiserver.ts';
import { certificateSource } from './certificate.ts';
import { clusterTrustBundleSource } from './cluster-trust-bundle.ts';
import { configMapSource } from './configmap.ts';
import { fileSource } from './file.ts';
import { secretSource } from './secret.ts';
import type { Source } from './source.ts';

type ObjectSource = (object: NamespacedName, key: string) => Source;

const OBJECT_SOURCES = new Map<string, ObjectSource>([
  ['secret', secretSource],
  ['certificate', certificateSource],
  ['configmap', configMapSource],
]);
const ENTRY_FORMS =
  'secret:NS/NAME[/KEY], certificate:NS/NAME[/KEY], configmap:NS/NAME[/KEY], clustertrustbundle:NAME, apiserver or file:ALIAS';
/** Kustomize variables, shell and Helm templates, and the placeholders that kubebuilder scaffolds. */
const TEMPLATE = /\$[({A-Z]|\{\{|<[\w-]+>|\b[A-Z]+_[A-Z_]+\b/;
const MAX_SOURCES = 32;
/** More than 32 entries of the longest legal names. */
const MAX_ANNOTATION_LENGTH = 20_000;

export function isFileAlias(text: string): boolean {
  return /^[A-Za-z0-9][-.\w]{0,62}$/.test(text);
}

/** The problem with an annotation's value. `expected` completes "It must be". */
export function invalidAnnotation(annotation: string, value: string, expected: string): Problem {
  const fix = TEMPLATE.test(value)
    ? `, a template that was not filled in. Check the Helm values or kustomize replacements: it must be ${expected}.`
    : `. It must be ${expected}.`;
  return { reason: 'InvalidAnnotation', message: `The annotation ${annotation} has ${quote(value)}${fix}` };
}

function parseEntry(entry: string): Source | undefined {
  if (entry === 'apiserver') return apiServerSource;
  const [, prefix = '', rest = ''] = /^(\w+):(.*)$/.exec(entry) ?? [];
  if (prefix === 'file') return isFileAlias(rest) ? fileSource(rest) : undefined;
  // One that belongs to a signer has colons in its name.
  if (prefix === 'clustertrustbundle')
    return rest.length <= 571 && rest.split(':').every(isObjectName) ? clusterTrustBundleSource(rest) : undefined;
  const [namespace, name = '', key = DEFAULT_KEY, ...more] = rest.split('/');
  const object = parseNamespacedName(`${namespace}/${name}`);
  return object && isDataKey(key) && more.length === 0 ? OBJECT_SOURCES.get(prefix)?.(object, key) : undefined;
}

function tooManySources(): Problem {
  const limit = `more than ${MAX_SOURCES} sources, or is longer than ${MAX_ANNOTATION_LENGTH} characters`;
  return { reason: 'SourceInvalid', message: `The annotation ${SOURCES} names ${limit}. Gather their CAs in fewer.` };
}

function parseList(value: string): Source[] | Problem {
  if (value.length > MAX_ANNOTATION_LENGTH) return tooManySources();
  const sources = new Map<string, Source>();
  for (const entry of value.split(/[,\r\n]/).map((text) => text.trim())) {
    if (entry === '') continue;
    const source = parseEntry(entry);
    if (!source) return invalidAnnotation(SOURCES, entry, `a list of ${ENTRY_FORMS}`);
    if (sources.set(source.id, source).size > MAX_SOURCES) return tooManySources();
  }
  return sources.size > 0 ? [...sources.values()] : invalidAnnotation(SOURCES, value, `a list of ${ENTRY_FORMS}`);
}

function parseSingle(annotation: string, value: string, source: ObjectSource): Source[] | Problem {
  const object = parseNamespacedName(value.trim());
  if (object) return [source(object, DEFAULT_KEY)];
  return invalidAnnotation(annotation, value.trim(), 'NAMESPACE/NAME in lower case, such as my-operator/serving-cert');
}

/** The sources that a target's annotations name. Only legal names get through, so none can alter a URL or a selector. */
export function parseSources(annotations: Record<string, string | undefined>): Source[] | Problem {
  const {
    [SOURCES]: list,
    [INJECT_FROM_SECRET]: secret,
    [INJECT_FROM]: certificate,
    [INJECT_API_SERVER]: own = '',
  } = annotations;
  if (list !== undefined) return parseList(list);
  if (secret !== undefined) return parseSingle(INJECT_FROM_SECRET, secret, secretSource);
  if (certificate !== undefined) return parseSingle(INJECT_FROM, certificate, certificateSource);
  return own.trim() === 'true' ? [apiServerSource] : invalidAnnotation(INJECT_API_SERVER, own, '"true" or "false"');
}
