// A Bundle's sources, as sources of the injector. They are read in the trust namespace, and nowhere else.
import { hash } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { type BundleSourceSpec, type BundleSpec, keysWritten, type ObjectsSpec } from '../api/bundle.ts';
import { at, isRecord } from '../base/json.ts';
import { CONFIG_MAP, type DataObject, readFound, SECRET, toDataObject } from '../injector/sources/data-object.ts';
import { sourceId } from '../injector/sources/object.ts';
import { type ReadResult, type Source, unusable } from '../injector/sources/source.ts';
import { selects, toLabels } from '../kube/labels.ts';
import { keyOf } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { readSourceData, type SourceData, TOO_MANY } from '../pki/source-data.ts';
import { collectionOf } from '../runtime/collection.ts';
import type { Get } from '../runtime/watches.ts';
import { isBundleRecord } from './record.ts';

export interface BundleSource extends Source {
  /** It exists and has no certificate: it is empty, or is other text under `includeAllKeys`, such as a README. */
  blank?: 'empty' | 'text';
}

/** What is kept of a ConfigMap or Secret: the certificates under each key that is read. */
interface Selected {
  name: string;
  isTls: boolean;
  keys: [key: string, found: DataObject][];
}

interface Reader {
  /** The Bundle's name. */
  name: string;
  spec: BundleSpec;
  namespace: string;
  get: Get;
}

const KINDS = { ConfigMap: CONFIG_MAP, Secret: SECRET };
let defaultCas: { data: SourceData; version: string } | undefined;

/** Node's root store. Its version depends on the certificates alone. */
export function readDefaultCas(): { data: SourceData; version: string } {
  if (defaultCas) return defaultCas;
  const data = readSourceData(Buffer.from(rootCertificates.join('\n')));
  const digests = data.certificates.map(({ sha256 }) => sha256).sort();
  return (defaultCas = { data, version: `nodejs-roots-${hash('sha256', digests.join()).slice(0, 16)}` });
}

function select({ kind, selector, key }: ObjectsSpec, object: KubeObject): Selected | undefined {
  const { name, labels } = object.metadata;
  if (selector && (isBundleRecord(object) || !selects(selector, toLabels(labels)))) return undefined;
  const isTls = at(object, 'type') === 'kubernetes.io/tls';
  if (key) return { name, isTls, keys: [[key, toDataObject(KINDS[kind], key, object)]] };
  const all = Object.keys(KINDS[kind].maps).flatMap((map) => (isRecord(object[map]) ? Object.keys(object[map]) : []));
  return { name, isTls, keys: all.sort().map((each) => [each, toDataObject(KINDS[kind], each, object)]) };
}

/** Under a key that the spec names, text that is no certificate is a fault. */
function blankOf({ data }: DataObject, isNamed: boolean): BundleSource['blank'] {
  if (data?.certificates.length !== 0) return undefined;
  if (!data.error) return 'empty';
  return isNamed || data.damaged || data.error === TOO_MANY.error ? undefined : 'text';
}

/** Undefined until the objects have been listed. */
function fromObjects(objects: ObjectsSpec, { name: bundle, spec, namespace, get }: Reader): BundleSource[] | undefined {
  const kind = KINDS[objects.kind];
  const prefix = objects.kind === 'Secret' ? 'secret' : 'configmap';
  const source = (name: string, key: string, result: ReadResult): Source => {
    const object = { namespace, name };
    return { kind: prefix, id: sourceId(prefix, object, key), object, key, read: () => result };
  };
  const failed = (result: ReadResult, name = objects.name ?? '*'): Source[] => [
    source(name, objects.key ?? '*', result),
  ];

  const query = { resource: kind.resource, namespace, name: objects.name };
  const found = get(collectionOf(`${namespace} ${JSON.stringify(objects)}`, query, (each) => select(objects, each)));
  if (found.is === 'pending') return undefined;
  const where = `${kind.resource.plural} in the namespace ${namespace}`;
  if (found.is === 'forbidden')
    return failed(unusable('SourceForbidden', `RBAC denies reading ${where}. Grant get, list and watch on them.`));
  if (found.is !== 'found') {
    const cause = found.is === 'failed' ? found.cause : found.is;
    return failed(unusable('WriteFailed', `The ${where} cannot be read: ${cause}. It will be tried again.`));
  }
  if (objects.name && found.value.size === 0) {
    const what = `${kind.kind} ${namespace}/${objects.name}`;
    return failed(unusable('SourceNotFound', `${what} does not exist. Create it, or correct spec.sources.`));
  }

  const selected = [...found.value.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
  return selected.flatMap(({ name, isTls, keys }): BundleSource[] => {
    const object = { namespace, name };
    const what = `${kind.kind} ${keyOf(object)}`;
    if (isTls && !objects.key)
      return failed(
        unusable('SourceInvalid', `${what} is a TLS Secret, so includeAllKeys would take its key. Name ca.crt.`),
        name,
      );
    if (keys.length === 0)
      return [
        { ...source(name, '*', unusable('SourceEmpty', `${what} has no keys. Put the CA there.`)), blank: 'empty' },
      ];
    // What the Bundle wrote itself could never leave again.
    const own = name === bundle ? keysWritten(spec, objects.kind) : [];
    return keys.flatMap(([key, data]) =>
      own.includes(key)
        ? []
        : {
            ...source(name, key, readFound({ kind, object, key }, data)),
            blank: blankOf(data, objects.key !== undefined),
          },
    );
  });
}

function sourcesFor(spec: BundleSourceSpec, index: number, reader: Reader): BundleSource[] | undefined {
  if (spec.kind !== 'inLine' && spec.kind !== 'useDefaultCAs') return fromObjects(spec, reader);
  const read: ReadResult =
    spec.kind === 'inLine'
      ? { is: 'read', what: `The inLine of source ${index + 1}`, data: readSourceData(Buffer.from(spec.text)) }
      : { is: 'read', what: "Node's root store", data: readDefaultCas().data };
  return [{ kind: 'inline', id: spec.kind === 'inLine' ? `inLine:${index + 1}` : spec.kind, read: () => read }];
}

/** One source for each key of each object that the spec selects. Undefined until all have been listed. */
export function sourcesOf(reader: Reader): BundleSource[] | undefined {
  const lists = reader.spec.sources.map((each, index) => sourcesFor(each, index, reader));
  if (lists.includes(undefined)) return undefined;
  return [...new Map(lists.flatMap((list) => list ?? []).map((source) => [source.id, source])).values()];
}
