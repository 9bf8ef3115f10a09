// Decides which Certificates to rewrite and to delete. Pure.
//
// cert-manager overlooks a change of some annotations, and keeps a Certificate whose annotations have gone. So that a move
// changes nothing, a Certificate that it left is judged by its rules until its owner is next edited.
import { createHash } from 'node:crypto';
import type { IngressObject, IngressSettings } from '../../../api/ingress.ts';
import { ANNOTATED_FIELDS, isBlank } from '../../../api/ingress-annotations.ts';
import { parseDuration } from '../../../base/duration.ts';
import { at, isRecord } from '../../../base/json.ts';
import type { KubeObject } from '../../../kube/resource.ts';

/** What is kept in memory of a Certificate that an Ingress, a Gateway or a ListenerSet controls. */
export interface OwnedCertificate {
  name: string;
  uid?: string;
  secretName: string;
  ownerUid: string;
  /** We have written its spec. */
  isOurs: boolean;
  /** Of all that its owner decides, and of the part that cert-manager keeps up to date. */
  digest: string;
  looseDigest: string;
}

const FIELDS = ['secretName', 'issuerRef.name', 'issuerRef.kind', 'issuerRef.group', ...ANNOTATED_FIELDS];
const OVERLOOKED =
  /^(subject\..*|issuerRef\.group|ipAddresses|emailAddresses|usages|renewBeforePercentage|secretTemplate)$/;

/** The order of keys does not count. */
export function digestOf(value: unknown): string {
  const sorted = (_: string, part: unknown): unknown =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest().toString('base64', 0, 12);
}

export function digestsOf(
  { metadata, spec }: KubeObject,
  { extraAnnotations }: IngressSettings,
): Pick<OwnedCertificate, 'digest' | 'looseDigest'> {
  const valueOf = (field: string): unknown => {
    const value = at(spec, ...field.split('.'));
    if (isBlank(value) || (field === 'privateKey.size' && at(spec, 'privateKey', 'algorithm') === 'Ed25519'))
      return null;
    return ['duration', 'renewBefore'].includes(field) ? parseDuration(String(value)) : value;
  };
  const { labels = {}, annotations = {} } = metadata;
  return {
    digest: digestOf([labels, extraAnnotations.map((key) => annotations[key]), FIELDS.map(valueOf)]),
    looseDigest: digestOf([labels, FIELDS.filter((field) => !OVERLOOKED.test(field)).map(valueOf)]),
  };
}

/** `edited`: we have seen what its owner asks for change. */
export function isUpToDate(
  existing: OwnedCertificate,
  wanted: KubeObject,
  settings: IngressSettings,
  edited: boolean,
): boolean {
  const { digest, looseDigest } = digestsOf(wanted, settings);
  return existing.isOurs || edited ? existing.digest === digest : existing.looseDigest === looseDigest;
}

/** The existing Certificate as it is to be written. Annotations that others have put on it stay. */
export function rewritten(existing: KubeObject, wanted: KubeObject, { extraAnnotations }: IngressSettings): KubeObject {
  const others = Object.entries(existing.metadata.annotations ?? {}).filter(([key]) => !extraAnnotations.includes(key));
  const annotations = { ...Object.fromEntries(others), ...wanted.metadata.annotations };
  return {
    ...existing,
    metadata: { ...existing.metadata, labels: wanted.metadata.labels, annotations },
    spec: wanted.spec,
  };
}

/** `wasWanted`: we have seen its owner ask for it. One whose TLS entry or listener has a mistake is still wanted. */
export function isUnwanted(
  certificate: OwnedCertificate,
  owner: IngressObject,
  asks: boolean,
  wasWanted: boolean,
): boolean {
  const { name, secretName, ownerUid, isOurs } = certificate;
  if (ownerUid !== owner.uid) return false;
  const named = [...owner.secrets.map((secret) => secret.name), ...owner.skipped.flatMap(({ names }) => names)];
  if (asks && (named.includes(name) || named.includes(secretName))) return false;
  if (asks && !owner.ignored.includes(secretName)) return true;
  // Other programs make Certificates for an Ingress that has no annotation.
  return isOurs || wasWanted;
}
