// Reads Kubernetes objects from YAML or JSON text, as kubectl takes it.
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import { at, isRecord, stringAt } from '../../../base/json.ts';
import { decodeText } from '../../../base/text.ts';
import { describeYamlError } from '../../../base/yaml.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { LAST_APPLIED, stepsOf } from '../../subject.ts';

export interface Manifest {
  /** The API group; empty for the core group. */
  group: string;
  kind: string;
  object: KubeObject;
  /** The `FILE:LINE` of what a JSON pointer names, or of the nearest thing above it. Absent for a Secret. */
  placeOf?: (pointer: string) => string;
}

/** Far more than a chart needs, and far fewer than a billion laughs. */
const MAX_ALIASES = 5000;
const PRIVATE_KEY = 'tls.key';

/** Where a step leads from a node, and the offset at which it is written. */
function childOf(node: unknown, step: string): { node: unknown; offset?: number } | undefined {
  const item = isSeq(node) ? node.items[Number(step)] : undefined;
  if (isNode(item)) return { node: item, offset: item.range?.[0] };
  const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
  return isScalar(pair?.key) ? { node: pair.value, offset: pair.key.range?.[0] } : undefined;
}

function locator(file: string, lines: LineCounter, root: unknown): Manifest['placeOf'] {
  return (pointer) => {
    let found = { node: root, offset: isNode(root) ? root.range?.[0] : undefined };
    for (const step of stepsOf(pointer)) {
      const child = childOf(found.node, step);
      if (!child) break;
      found = { node: child.node, offset: child.offset };
    }
    return `${file}:${lines.linePos(found.offset ?? 0).line}`;
  };
}

/** The API server takes only strings here. Any other value becomes text that says what it was, and fails as such. */
function textsOf(map: unknown): Record<string, string> {
  const textOf = (value: unknown): string => {
    if (typeof value === 'boolean' || typeof value === 'number') return `${value} (not quoted)`;
    // `{{ .Values.x }}` is a mapping to YAML.
    return typeof value === 'string' ? value : value === null ? '' : '{{ ... }}';
  };
  return Object.fromEntries(Object.entries(isRecord(map) ? map : {}).map(([key, value]) => [key, textOf(value)]));
}

/** A Secret's data as the API server would store it, less the private key. */
function secretData({ data, stringData }: Record<string, unknown>): Record<string, string> {
  const merged = textsOf(data);
  for (const [key, text] of Object.entries(textsOf(stringData))) merged[key] = Buffer.from(text).toString('base64');
  return PRIVATE_KEY in merged ? { ...merged, [PRIVATE_KEY]: '' } : merged;
}

function manifestOf(value: unknown, placeOf: Manifest['placeOf']): Manifest[] {
  const [apiVersion, kind] = [stringAt(value, 'apiVersion'), stringAt(value, 'kind')];
  if (!isRecord(value) || !apiVersion || !kind) return [];
  const group = /^(.*)\//.exec(apiVersion)?.[1] ?? '';
  const metadata = {
    name: stringAt(value, 'metadata', 'name') ?? stringAt(value, 'metadata', 'generateName') ?? '',
    namespace: stringAt(value, 'metadata', 'namespace') || undefined,
    labels: textsOf(at(value, 'metadata', 'labels')),
    annotations: textsOf(at(value, 'metadata', 'annotations')),
  };
  // On a Secret that was exported from a cluster, this repeats the key.
  delete metadata.annotations[LAST_APPLIED];
  // A place holds on to the parsed text, which for a Secret has the key in it.
  if (group === '' && kind === 'Secret') return [{ group, kind, object: { metadata, data: secretData(value) } }];
  return [{ group, kind, object: { ...value, metadata }, placeOf }];
}

/** The library bounds how far aliases expand, but not their number, and finds each by a search of all the others. */
function countAliases(document: Document.Parsed): number {
  let amount = 0;
  visit(document, { Node: (_, node) => void (amount += isAlias(node) || node.anchor ? 1 : 0) });
  return amount;
}

function valueOf(document: Document.Parsed, lines: LineCounter): unknown {
  const [error] = document.errors;
  if (error) throw new Error(`${describeYamlError(error, lines)}. Mend it; if it is a template, render it first.`);
  let fault = `more than ${MAX_ALIASES} anchors and aliases`;
  try {
    if (countAliases(document) <= MAX_ALIASES) return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (cause) {
    // The library's own message may quote the text.
    const runaway = cause instanceof Error && cause.message.startsWith('Excessive alias');
    fault = runaway ? 'aliases that expand without bound' : 'an alias or a merge that cannot be resolved';
  }
  const { line } = lines.linePos(document.contents?.range[0] ?? 0);
  throw new Error(`the document at line ${line} has ${fault}. Write its values out.`);
}

/** Skips whatever is no Kubernetes object. Throws, naming the line and never quoting it, for broken YAML. */
export function parseManifests(file: string, bytes: Uint8Array): Manifest[] {
  const lines = new LineCounter();
  let text = decodeText(bytes).replace(/\r\n?/g, '\n');
  // jq writes one JSON object after another, which YAML takes only with a marker between them.
  if (text.startsWith('{')) text = text.replace(/(\}\n+)\{/g, '$1--- {');

  function objectsIn(value: unknown, node: unknown): Manifest[] {
    const isList = stringAt(value, 'kind')?.endsWith('List') && Array.isArray(at(value, 'items'));
    const [items, itemsNode] = isList ? [at(value, 'items'), childOf(node, 'items')?.node] : [value, node];
    if (!Array.isArray(items)) return manifestOf(value, locator(file, lines, node));
    // Only items that are written out are followed: by an alias, a list can hold itself.
    return isSeq(itemsNode) ? itemsNode.items.flatMap((item, index) => objectsIn(items[index], item)) : [];
  }
  // Charts repeat keys, and kubectl lets the last one win.
  const options = {
    lineCounter: lines,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  } as const;
  return [...parseAllDocuments(text, options)].flatMap((document) =>
    objectsIn(valueOf(document, lines), document.contents),
  );
}
