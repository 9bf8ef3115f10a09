// Secrets and ConfigMaps: the objects that hold CA data under a key.
import { ALLOW_INJECTION, CA_SOURCES, CERTIFICATE_NAME, DISTRUST, ISSUER_MARKS } from '../../base/annotations.ts';
import { isRecord, sizeOf, stringAt } from '../../base/json.ts';
import { quote } from '../../base/text.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import { CONFIG_MAPS, type KubeObject, SECRETS } from '../../kube/resource.ts';
import { readSourceData, type SourceData } from '../../pki/source-data.ts';
import type { Usage } from '../../runtime/budget.ts';
import type { Get } from '../../runtime/watches.ts';
import { type Distrust, distrustProblem, parseDistrust } from '../distrust.ts';
import { type ObjectKind, readObject } from './object.ts';
import type { Scope } from './scope.ts';
import { type ReadResult, unusable } from './source.ts';

export interface DataKind extends ObjectKind {
  /** The maps that hold its keys, and how each encodes them. */
  maps: Record<string, BufferEncoding>;
}

/** All that is kept of the object: its certificates, never its other data. */
export interface DataObject {
  optIn?: string;
  optInIsLabel: boolean;
  certificateName?: string;
  distrust?: Distrust;
  keys: string[];
  data?: SourceData;
}

export interface DataRequest {
  kind: DataKind;
  object: NamespacedName;
  key: string;
  /** What to do when there is no such object. */
  advice: string;
  /** Why this source may not use the object, if it may not. It completes a sentence whose subject is the object. */
  refusal?(found: DataObject): string | undefined;
}

export const SECRET: DataKind = { kind: 'Secret', resource: SECRETS, maps: { data: 'base64' } };
export const CONFIG_MAP: DataKind = {
  kind: 'ConfigMap',
  resource: CONFIG_MAPS,
  maps: { data: 'utf8', binaryData: 'base64' },
};

const MAX_KEYS_SHOWN = 20;

export function toDataObject({ maps }: DataKind, key: string, object: KubeObject): DataObject {
  const { annotations, labels } = object.metadata;
  let keys: string[] = [];
  let data: SourceData | undefined;
  for (const [map, encoding] of Object.entries(maps)) {
    const entries = object[map];
    if (isRecord(entries)) keys = keys.concat(Object.keys(entries).slice(0, MAX_KEYS_SHOWN + 1));
    const value = stringAt(entries, key);
    if (value !== undefined) data = readSourceData(Buffer.from(value, encoding));
  }
  const distrust = parseDistrust(annotations?.[DISTRUST]);
  const forIssuer = ISSUER_MARKS.some((name) => annotations?.[name] !== undefined);
  const optInIsLabel = labels?.[ALLOW_INJECTION] !== undefined;
  return {
    optIn: annotations?.[ALLOW_INJECTION],
    optInIsLabel,
    certificateName: annotations?.[CERTIFICATE_NAME],
    distrust: distrust && { ...distrust, forIssuer },
    keys,
    data,
  };
}

function usage({ data, ...rest }: DataObject): Usage {
  return { bundles: data ? [data.certificates] : [], bytes: sizeOf(rest) };
}

function describeKeys(keys: string[]): string {
  if (keys.length === 0) return 'it has no keys';
  return `it has ${keys.slice(0, MAX_KEYS_SHOWN).join(', ')}${keys.length > MAX_KEYS_SHOWN ? ' and more' : ''}`;
}

function readKey(request: Omit<DataRequest, 'advice'>, found: DataObject): ReadResult & { is: 'read' | 'unusable' } {
  const { kind, object, key } = request;
  const what = `${kind.kind} ${keyOf(object)}`;
  const refusal = request.refusal?.(found);
  if (refusal) return unusable('SourceNotAllowed', `${what} ${refusal}`);
  const { data, keys } = found;
  if (data && (data.certificates.length > 0 || data.error))
    return { is: 'read', what: `Key ${quote(key)} of ${what}`, data };
  const fix = keys.includes('tls.crt')
    ? `If its issuer gives no CA, as ACME issuers do not, name another source. For an external issuer, annotate the Certificate with ${CA_SOURCES}.`
    : 'Put the CA there, or name another key as the source.';
  return unusable(
    'SourceEmpty',
    `${what} has ${data ? 'an empty' : 'no'} key ${quote(key)} (${describeKeys(keys)}). ${fix}`,
  );
}

/** What an object that has been read gives. */
export function readFound(request: Omit<DataRequest, 'advice'>, found: DataObject): ReadResult {
  const { kind, object } = request;
  return {
    distrust: found.distrust,
    annotationProblem: distrustProblem(`${kind.kind} ${keyOf(object)}`, found.distrust),
    shared: found.optIn === 'true',
    secret: kind === SECRET ? object : undefined,
    ...readKey(request, found),
  };
}

export function readDataObject(request: DataRequest, get: Get, scope: Scope): ReadResult {
  const { kind, object, key, advice } = request;
  const keep = (whole: KubeObject): DataObject => toDataObject(kind, key, whole);
  return readObject({ ...kind, object, part: key, transform: keep, usage, advice }, get, scope, (found) =>
    readFound(request, found),
  );
}
