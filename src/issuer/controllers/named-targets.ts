// The targets of `issue --trusted-by`. They are read by name, so a Role with resourceNames is enough.
import { messageOf } from '../../base/text.ts';
import type { TargetKind } from '../../injector/targets/kinds.ts';
import { bodyOf, trustedBy } from '../../injector/targets/target.ts';
import { hasStatus } from '../../kube/errors.ts';
import { nameOf } from '../../kube/resource.ts';
import type { TrustView } from '../lifecycle/gate.ts';
import type { ClusterAccess } from '../stores/secret-store.ts';

export interface NamedTarget {
  kind: TargetKind;
  name: string;
}

export class NamedTargets {
  constructor(
    private readonly cluster: ClusterAccess,
    private readonly targets: readonly NamedTarget[],
  ) {}

  /** One that is missing holds the gate, so that a mistyped name cannot open it. It need not be annotated. */
  async view(signal: AbortSignal): Promise<TrustView> {
    const targets: TrustView['targets'][number][] = [];
    const unread: string[] = [];
    for (const { kind, name } of this.targets) {
      const what = `${kind.kind} ${name}`;
      try {
        const object = await this.cluster.client.get({ resource: kind.resource, name }, { signal });
        const body = object && bodyOf(kind, object);
        if (!body) unread.push(`${what} (it does not exist)`);
        else if (body.slots.length > 0 && !body.refusal) targets.push({ name: what, trusted: trustedBy({ body }) });
      } catch (error) {
        signal.throwIfAborted();
        // The leaf must still be renewed, so this is no failure of the reconcile.
        const fix = `grant get, list and watch on it in ${nameOf(kind.resource)}`;
        unread.push(`${what} (${hasStatus(error, 403) ? `it may not be read: ${fix}` : messageOf(error)})`);
      }
    }
    return { targets, unread, named: true, blindSpot: 'only those of --trusted-by' };
  }

  watch(changed: () => void, signal: AbortSignal): void {
    for (const { kind, name } of this.targets) {
      this.cluster.listerWatcher.listAndWatch(
        { resource: kind.resource, name, metadataOnly: true },
        // The reflector logs its own failures.
        { transform: () => true, replaced: changed, changed, failed() {} },
        signal,
      );
    }
  }
}
