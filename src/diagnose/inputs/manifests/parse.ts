// Reads Kubernetes objects from YAML or JSON text, as kubectl takes it.
import { setImmediate } from 'node:timers/promises';
import { at, isRecord, stringAt } from '../../../base/json.ts';
import { decodeText } from '../../../base/text.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { LAST_APPLIED, stepsOf } from '../../subject.ts';
import { type Document, readDocuments } from './documents.ts';
import { childOf, lineOf, type Place } from './places.ts';

export interface Manifest {
  /** The API group; empty for the core group. */
  group: string;
  kind: string;
  /** As written, but a Secret has no private key and a CRD no schemas. */
  object: KubeObject;
  /** The `FILE:LINE` of what a JSON pointer names, or of the nearest thing above it. */
  placeOf: (pointer: string) => string;
}

type Found = Omit<Manifest, 'placeOf'> & { place: Place };

const MAX_OBJECTS = 50_000;
/** The second is kube-webhook-certgen's. */
const PRIVATE_KEYS = ['tls.key', 'key'];

/** The API server takes only strings here. Any other value becomes text that says what it was, and fails as such. */
function textOf(value: unknown): string {
  if (typeof value === 'boolean' || typeof value === 'number') return `${value} (not quoted)`;
  // `{{ .Values.x }}` is a mapping to YAML.
  return typeof value === 'string' ? value : value === null ? '' : '{{ ... }}';
}

function textsOf(map: unknown): Record<string, string> {
  const texts: Record<string, string> = {};
  if (isRecord(map)) for (const key of Object.keys(map)) texts[key] = textOf(map[key]);
  return texts;
}

/** A Secret's data as the API server would store it, less the private key. */
function secretData({ data, stringData }: Record<string, unknown>): Record<string, string> {
  const merged = textsOf(data);
  if (isRecord(stringData)) {
    for (const key of Object.keys(stringData)) merged[key] = Buffer.from(textOf(stringData[key])).toString('base64');
  }
  for (const key of PRIVATE_KEYS) if (key in merged) merged[key] = '';
  return merged;
}

/** Nearly all of a CRD is its schemas, and no check reads them. */
function withoutSchemas(spec: unknown, place: Place): unknown {
  if (!isRecord(spec) || !Array.isArray(spec.versions)) return spec;
  const specPlace = childOf(place, 'spec');
  for (const version of (specPlace && childOf(specPlace, 'versions'))?.children ?? []) version.children = undefined;
  const versions = spec.versions.map((version: unknown) =>
    isRecord(version) ? { ...version, schema: undefined } : version,
  );
  return { ...spec, versions };
}

function toObject(value: Record<string, unknown>, apiVersion: string, kind: string, place: Place): Found {
  const group = apiVersion.slice(0, Math.max(apiVersion.lastIndexOf('/'), 0));
  const metadata = {
    name: stringAt(value, 'metadata', 'name') ?? stringAt(value, 'metadata', 'generateName') ?? '',
    namespace: stringAt(value, 'metadata', 'namespace') || undefined,
    labels: textsOf(at(value, 'metadata', 'labels')),
    annotations: textsOf(at(value, 'metadata', 'annotations')),
  };
  // On an object that was exported from a cluster, this repeats a Secret's key or a CRD's schemas.
  delete metadata.annotations[LAST_APPLIED];
  if (group === '' && kind === 'Secret') {
    return { group, kind, place, object: { metadata, type: stringAt(value, 'type'), data: secretData(value) } };
  }
  const isCrd = group === 'apiextensions.k8s.io' && kind === 'CustomResourceDefinition';
  const object = { ...value, apiVersion, kind, metadata, ...(isCrd && { spec: withoutSchemas(value.spec, place) }) };
  return { group, kind, place, object };
}

/** The items of a typed list, such as a ServiceList, may leave their type to it. */
function* objectsIn({ value, place }: Document, listType?: { apiVersion?: string; kind: string }): Generator<Found> {
  const apiVersion = stringAt(value, 'apiVersion') ?? listType?.apiVersion;
  const kind = stringAt(value, 'kind') ?? listType?.kind;
  const isList = kind?.endsWith('List') && Array.isArray(at(value, 'items'));
  const [items, itemsPlace] = isList ? [at(value, 'items'), childOf(place, 'items')] : [value, place];
  if (Array.isArray(items)) {
    const itemType = isList && kind ? { apiVersion, kind: kind.slice(0, -'List'.length) } : undefined;
    // Only items that are written out have a place, and are followed: by an alias, a list can hold itself.
    for (const [index, item] of (itemsPlace?.children ?? []).entries()) {
      yield* objectsIn({ value: items[index], place: item }, itemType);
    }
  } else if (isRecord(value) && apiVersion && kind) yield toObject(value, apiVersion, kind, place);
}

/** On its own, so that the closure holds nothing but these two. */
function locator(file: string, place: Place): Manifest['placeOf'] {
  return (pointer) => `${file}:${lineOf(place, stepsOf(pointer))}`;
}

/** Skips whatever is no Kubernetes object. Rejects, naming the line and never quoting it, for broken YAML. */
export async function parseManifests(file: string, bytes: Uint8Array, signal?: AbortSignal): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const documents of readDocuments(decodeText(bytes))) {
    for (const document of documents) {
      for (const { group, kind, object, place } of objectsIn(document)) {
        manifests.push({ group, kind, object, placeOf: locator(file, place) });
        if (manifests.length > MAX_OBJECTS)
          throw new Error(`it has more than ${MAX_OBJECTS} objects. Split it into files.`);
      }
    }
    // Lets a signal's handler run.
    await setImmediate();
    signal?.throwIfAborted();
  }
  return manifests;
}
