// How many bytes of bundles an object can take before the API server or etcd refuses it.
import { at, isRecord, sizeOf } from '../../base/json.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { TargetKind } from './kinds.ts';
import type { Slot } from './path.ts';

const KIB = 1024;
const MAX_CONFIG_MAP_DATA = 1024 * KIB;
/** etcd's default limit for a request, less what our own patch adds to the metadata. */
const MAX_OBJECT = (1536 - 32) * KIB;
/** A CRD can be much smaller in etcd than in a response, so a bundle of ordinary size is always tried. */
const MIN_ROOM = 64 * KIB;

/** The bytes that one byte of PEM takes in etcd. */
export function weightOf({ storedAsProtobuf }: TargetKind, { encoding }: Slot): number {
  return encoding === 'base64' && !storedAsProtobuf ? 4 / 3 : 1;
}

function lengthOfValues(map: unknown): number {
  return isRecord(map) ? sizeOf(Object.values(map), 0) : 0;
}

/** For all its slots together, in the bytes that `weightOf` counts. */
export function roomIn(kind: TargetKind, object: KubeObject, slots: readonly Slot[]): number {
  const inResponse = slots.reduce((sum, { size }) => sum + size, 0);
  if (kind.kind === 'ConfigMap' && !kind.resource.group) {
    const others = lengthOfValues(at(object, 'data')) + 0.75 * lengthOfValues(at(object, 'binaryData')) - inResponse;
    return MAX_CONFIG_MAP_DATA - others;
  }
  // A cluster whose etcd takes more has shown that by holding it.
  const stored = kind.storedAsProtobuf ? 0.75 * inResponse : inResponse;
  return Math.max(MAX_OBJECT - (sizeOf(object) - inResponse), stored, MIN_ROOM);
}
