import { SOURCES } from '../../base/annotations.ts';
import { sizeOf } from '../../base/json.ts';
import type { Log } from '../../base/log.ts';
import type { Resource } from '../../kube/resource.ts';
import type { Target } from '../targets/target.ts';
import type { Budget } from '../../runtime/budget.ts';

export const MAX_NAMESPACE_TARGETS = 3000;

const MANAGER_BYTES = 100;
const SLOT_BYTES = 300;

function metadataBytes({ annotations, fieldManagers }: Target): number {
  // Each source that it names is also kept parsed, and in the indexes.
  const sources = 4 * (annotations[SOURCES]?.length ?? 0);
  return sizeOf(annotations) + sources + sizeOf(fieldManagers) + MANAGER_BYTES * fieldManagers.length;
}

/**
 * Admits namespaced targets while their namespace is within its limits. It sees each as it is read, before a list
 * keeps it. Only an administrator can create a cluster-scoped target, so those are always admitted.
 */
export class TargetAdmission {
  /** By namespace, then by UID. */
  readonly #admitted = new Map<string, Map<string, Resource>>();
  readonly #warned = new WeakSet<object>();

  constructor(
    private readonly budget: Budget,
    private readonly log: Log,
    /** Hears that a target that was over the limit may fit now. */
    private readonly retry: (target: Target) => void,
  ) {}

  /** The target; or, marked `overLimit`, as little of it as can be reported; or undefined when there are too many. */
  admit(target: Target): Target | undefined {
    const { namespace, uid = '', body } = target;
    if (!namespace) return target;
    const admitted = this.#admitted.get(namespace) ?? new Map<string, Resource>();
    if (!admitted.has(uid) && admitted.size >= MAX_NAMESPACE_TARGETS) return this.#ignore(namespace, admitted);
    this.#admitted.set(namespace, admitted.set(uid, target.resource));

    const refused: Target = { ...target, annotations: {}, fieldManagers: [], body: undefined, overLimit: true };
    const retry = this.retry.bind(undefined, refused);
    if (!this.budget.charge(namespace, uid, { bundles: [], bytes: metadataBytes(target) }, retry)) return refused;
    if (!body) return target;
    const usage = { bundles: body.slots.map(({ field }) => field.certificates), bytes: SLOT_BYTES * body.slots.length };
    return this.budget.charge(namespace, `${uid} body`, usage, retry) ? target : refused;
  }

  release({ namespace, uid = '' }: Pick<Target, 'namespace' | 'uid'>): void {
    const admitted = namespace && this.#admitted.get(namespace);
    if (!admitted) return;
    admitted.delete(uid);
    if (admitted.size === 0) this.#admitted.delete(namespace);
    for (const id of [uid, `${uid} body`]) this.budget.release(namespace, id);
  }

  /** Releases what only an interrupted list had brought. */
  keepOnly(resource: Resource, listed: Iterable<Target>): void {
    if (this.#admitted.size === 0) return;
    const uids = new Set([...listed].map(({ uid }) => uid));
    for (const [namespace, admitted] of this.#admitted)
      for (const [uid, of] of admitted) if (of === resource && !uids.has(uid)) this.release({ namespace, uid });
  }

  #ignore(namespace: string, admitted: object): undefined {
    if (this.#warned.has(admitted)) return;
    this.#warned.add(admitted);
    this.log.warn(
      `The namespace ${namespace} has more than ${MAX_NAMESPACE_TARGETS} targets, and the rest are ignored. ` +
        'Remove the annotation from some; an ignored target is then taken up when it next changes.',
    );
  }
}
