import type { Certificate } from '../pki/certificate.ts';
import type { TargetKind } from './targets/kinds.ts';
import type { Slot } from './targets/path.ts';
import { weightOf } from './targets/size.ts';

export interface Fit {
  /** What the bundles take without the trimmed certificates. */
  bytes: number;
  trimmed: Certificate[];
}

/** Sizes the bundles that the slots are to hold, and leaves out `removable` ones, in order, until they fit. Pure. */
export function fit(
  kind: TargetKind,
  bundles: ReadonlyMap<Slot, readonly Certificate[]>,
  removable: readonly Certificate[],
  room: number,
): Fit {
  const weights = new Map<readonly Certificate[], number>();
  for (const [slot, bundle] of bundles) weights.set(bundle, (weights.get(bundle) ?? 0) + weightOf(kind, slot));
  const costs = new Map<string, number>();
  let bytes = 0;
  for (const [bundle, weight] of weights) {
    for (const { sha256, pem } of bundle) {
      costs.set(sha256, (costs.get(sha256) ?? 0) + weight * pem.length);
      bytes += weight * pem.length;
    }
  }
  const trimmed: Certificate[] = [];
  for (const certificate of removable) {
    if (bytes <= room) break;
    const cost = costs.get(certificate.sha256);
    if (cost === undefined) continue;
    trimmed.push(certificate);
    bytes -= cost;
  }
  return { bytes, trimmed };
}
