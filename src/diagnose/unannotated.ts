// Webhooks, CRDs and APIServices whose bundles no injector keeps: someone pasted them, or another program writes them.
import type { Unlisted } from '../injector/snapshot.ts';
import type { TargetKind } from '../injector/targets/kinds.ts';
import { bodyOf, heldBy, isAnnotated, type Target } from '../injector/targets/target.ts';
import type { KubeObject } from '../kube/resource.ts';
import { lookUp } from '../kube/watch/lister-watcher.ts';
import type { CheckContext } from './context.ts';

export type Unannotated = Pick<Target, 'kind' | 'name' | 'body'>;

/** Those that hold any of these certificates. It reads every CRD whole, so it is not for polling. */
export async function unannotatedHolders(
  context: Pick<CheckContext, 'listerWatcher' | 'settings' | 'signal'>,
  sha256s: ReadonlySet<string>,
): Promise<{ holders: Unannotated[]; unlisted: Unlisted[] }> {
  const { kinds, targetName: name, targetSelector: labelSelector } = context.settings;
  const holderOf = (kind: TargetKind, object: KubeObject): Unannotated | undefined => {
    if (isAnnotated(object.metadata) || object.metadata.deletionTimestamp) return undefined;
    const holder = { kind, name: object.metadata.name, body: bodyOf(kind, object) };
    return heldBy(holder).some(({ sha256 }) => sha256s.has(sha256)) ? holder : undefined;
  };
  const lists = await Promise.all(
    kinds
      .filter(({ readByApiServer }) => readByApiServer)
      .map(async (kind) => {
        const { resource } = kind;
        const found = await lookUp(context, { resource, name, labelSelector }, (object) => holderOf(kind, object));
        return { resource, found };
      }),
  );
  return {
    holders: lists.flatMap(({ found }) => (found instanceof Error ? [] : found)),
    unlisted: lists.flatMap(({ resource, found }) => (found instanceof Error ? [{ resource, error: found }] : [])),
  };
}
