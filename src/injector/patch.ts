import { ORIGINS, RETIRED } from '../base/annotations.ts';
import type { PatchOperation } from '../kube/client/client.ts';
import { toBundle } from '../pki/certificate.ts';
import { pointerTo } from './targets/path.ts';
import type { FieldManager, Target } from './targets/target.ts';
import type { Plan, Write } from './plan.ts';

const UPSTREAM = 'cert-manager-cainjector';
/** A larger bundle is sent once, and the API server copies it to the object's other webhooks. */
const LARGE_VALUE = 16 * 1024;

export interface Ownership {
  fieldManager: string;
  /** An upstream that still runs puts its entry back, so we take it out only once. */
  upstreamRemoved: boolean;
}

/** An entry of `managedFields` that would make a chart's server-side apply fail when it drops a webhook. */
function isInTheWay(
  { manager, applied }: FieldManager,
  { kind }: Target,
  { fieldManager, upstreamRemoved }: Ownership,
): boolean {
  if (kind.disown && manager === fieldManager && !applied) return true;
  return manager === UPSTREAM && (applied || kind.disown === true) && !upstreamRemoved;
}

export function hasUpstreamEntry({ fieldManagers }: Target): boolean {
  return fieldManagers.some(({ manager }) => manager === UPSTREAM);
}

function ownershipOperations(target: Target, ownership: Ownership): PatchOperation[] {
  const indices = target.fieldManagers.flatMap((owner, index) => (isInTheWay(owner, target, ownership) ? [index] : []));
  // One empty entry is the API's way to say that there are none.
  if (indices.length > 0 && indices.length === target.fieldManagers.length)
    return [{ op: 'replace', path: '/metadata/managedFields', value: [{}] }];
  return indices.reverse().map((index) => ({ op: 'remove', path: `/metadata/managedFields/${index}` }));
}

function bundleOperations({ writes }: Plan): PatchOperation[] {
  const parents = new Set(writes.flatMap(({ slot }) => slot.absentParents));
  const first = new Map<Write['bundle'], { slot: Write['slot']; value: string }>();
  return [
    ...[...parents].map((path): PatchOperation => ({ op: 'add', path, value: {} })),
    ...writes.map(({ slot, bundle }): PatchOperation => {
      const path = slot.pointer;
      const earlier = first.get(bundle);
      if (earlier?.slot.encoding === slot.encoding) {
        const { value } = earlier;
        return value.length > LARGE_VALUE
          ? { op: 'copy', from: earlier.slot.pointer, path }
          : { op: 'add', path, value };
      }
      const value = slot.encoding === 'pem' ? toBundle(bundle) : Buffer.from(toBundle(bundle)).toString('base64');
      first.set(bundle, { slot, value });
      return { op: 'add', path, value };
    }),
  ];
}

function recordOperations({ annotations }: Target, { retired, origins }: Plan): PatchOperation[] {
  return Object.entries({ [RETIRED]: retired, [ORIGINS]: origins }).flatMap(([name, value]): PatchOperation[] => {
    if (value === annotations[name]) return [];
    const path = pointerTo('/metadata/annotations', name);
    return [value === undefined ? { op: 'remove', path } : { op: 'add', path, value }];
  });
}

/** Whether the plan's patch, if it has one, changes nothing but `managedFields`. */
export function onlyTidies(target: Target, plan: Plan): boolean {
  return plan.writes.length === 0 && recordOperations(target, plan).length === 0;
}

/** The JSON patch that carries out a plan; undefined when there is nothing to do. */
export function patchFor(target: Target, plan: Plan, ownership: Ownership): PatchOperation[] | undefined {
  if (!plan.writable) return undefined;
  const operations = [
    ...bundleOperations(plan),
    ...recordOperations(target, plan),
    ...ownershipOperations(target, ownership),
  ];
  if (operations.length === 0) return undefined;
  // With the version in it, a stale patch gets a 409, and never reaches a reordered list by an old index.
  return [{ op: 'replace', path: '/metadata/resourceVersion', value: target.version }, ...operations];
}
