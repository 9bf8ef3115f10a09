// What a Bundle holds is kept in a ConfigMap in the trust namespace. That is what a missing source must not remove, and
// what `cainjector/retain` keeps. No copy can stand in for it, since a tenant may have written that.
import { trustManagerWroteAt } from '../api/bundle.ts';
import { DEFAULT_KEY, ORIGINS, RETIRED } from '../base/annotations.ts';
import type { Plan } from '../injector/plan.ts';
import { CONFIG_MAP_TARGETS } from '../injector/targets/kinds.ts';
import { type Body, bodyOf } from '../injector/targets/target.ts';
import { CONFIG_MAPS, type KubeObject } from '../kube/resource.ts';
import { type Certificate, toBundle } from '../pki/certificate.ts';
import { collectionOf } from '../runtime/collection.ts';
import type { Watch } from '../runtime/watches.ts';
import { ownerReferenceTo } from './copy.ts';

const RECORD_LABEL = 'cainjector/bundle-record';
/** The last time that trust-manager had written the Bundle's status, when the record was written. */
const AFTER_TRUST_MANAGER = 'cainjector/after-trust-manager';
/** The sources that have given certificates, each as a short digest of its id. To empty one of those removes nothing. */
export const GIVERS = 'cainjector/givers';

export interface BundleRecord {
  version?: string;
  /** It has our label, and so is no ConfigMap of someone else's that happens to have the name. */
  isOurs: boolean;
  ownerUid?: string;
  annotations: Record<string, string | undefined>;
  body: Body;
}

export function recordName(bundle: string): string {
  return `${bundle}-cainjector-record`;
}

export function isBundleRecord({ metadata }: KubeObject): boolean {
  return metadata.labels?.[RECORD_LABEL] !== undefined;
}

export function toRecord(object: KubeObject): BundleRecord {
  const { resourceVersion: version, annotations = {}, ownerReferences, name } = object.metadata;
  const body = bodyOf(CONFIG_MAP_TARGETS, { data: object.data, metadata: { name } });
  return { version, isOurs: isBundleRecord(object), ownerUid: ownerReferences?.[0]?.uid, annotations, body };
}

export function watchRecord(namespace: string, bundle: string): Watch<ReadonlyMap<string, BundleRecord>> {
  const name = recordName(bundle);
  return collectionOf(`record ${namespace}/${name}`, { resource: CONFIG_MAPS, namespace, name }, toRecord);
}

/** One of an earlier Bundle of that name is void. So is one that trust-manager has had the Bundle since. */
export function isValidFor(bundle: KubeObject, { isOurs, ownerUid, annotations }: BundleRecord): boolean {
  return (
    isOurs &&
    ownerUid === bundle.metadata.uid &&
    trustManagerWroteAt(bundle) <= (annotations[AFTER_TRUST_MANAGER] ?? '')
  );
}

/** The ConfigMap to write. It is conditional on the version that was read. */
export function recordObject(
  bundle: KubeObject,
  stored: BundleRecord | undefined,
  certificates: readonly Certificate[],
  { retired, origins }: Plan,
  givers: string | undefined,
): KubeObject {
  const { name } = bundle.metadata;
  const annotations = {
    [RETIRED]: retired,
    [ORIGINS]: origins,
    [GIVERS]: givers,
    [AFTER_TRUST_MANAGER]: trustManagerWroteAt(bundle) || undefined,
  };
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: recordName(name),
      resourceVersion: stored?.version,
      labels: { [RECORD_LABEL]: name },
      // JSON leaves out what is undefined.
      annotations: annotations as Record<string, string>,
      ownerReferences: [ownerReferenceTo(bundle)],
    },
    data: { [DEFAULT_KEY]: toBundle(certificates) },
  };
}
