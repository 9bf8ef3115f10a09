import { Waiters } from '../../../base/abort.ts';
import type { TargetKind } from '../../../injector/targets/kinds.ts';
import { bodyOf, heldBy } from '../../../injector/targets/target.ts';
import { type KubeObject, nameOf } from '../../../kube/resource.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type Certificate, toBundle } from '../../../pki/certificate.ts';
import type { ListState } from '../../../runtime/controller.ts';
import type { Get } from '../../../runtime/watches.ts';
import { isReadable } from '../../lifecycle/chain.ts';
import { vouchesFor } from '../../lifecycle/shared-ca.ts';

const BUNDLES = 'all bundles';

/**
 * The CAs in the bundles of all webhooks, CRDs and APIServices, annotated or not. That takes every CRD whole, so the
 * watches start only with the first question.
 */
export class TrustedCas {
  /** What each object's bundles hold, by kind and name. */
  readonly #kinds = new Map<TargetKind, { state: ListState; objects: Map<string, Certificate[]> }>();
  readonly #listed = new Waiters();

  constructor(
    private readonly context: { listerWatcher: ListerWatcher; kinds: readonly TargetKind[] },
    private readonly notify: (id: string) => void,
    private readonly signal: AbortSignal,
  ) {}

  /** An object that trusts one of these CAs, as `Kind NAME`. It throws if that cannot be known. */
  async trusterOf(
    cas: readonly Certificate[],
    { get, signal }: { get: Get; signal: AbortSignal },
  ): Promise<string | undefined> {
    get({ id: BUNDLES });
    if (this.#kinds.size === 0) for (const kind of this.context.kinds) this.#watch(kind);
    while ([...this.#kinds.values()].some(({ state }) => state === 'pending')) {
      await this.#listed.wait(signal);
      signal.throwIfAborted();
    }
    const trusters = [...this.#kinds].flatMap(([{ kind, resource }, { state, objects }]) => {
      if (state instanceof Error) throw new Error(`${nameOf(resource)} cannot be listed: ${state.message}`);
      return [...objects].flatMap(([name, held]) =>
        held.some((each) => vouchesFor(each, cas)) ? [`${kind} ${name}`] : [],
      );
    });
    return trusters.sort()[0];
  }

  #watch(kind: TargetKind): void {
    const known = { state: 'pending' as ListState, objects: new Map<string, Certificate[]>() };
    this.#kinds.set(kind, known);
    this.context.listerWatcher.listAndWatch(
      { resource: kind.resource },
      {
        transform(object: KubeObject) {
          const held = heldBy({ body: bodyOf(kind, object) }).filter(isReadable);
          return held.length > 0 ? held : undefined;
        },
        replaced: (objects) => {
          Object.assign(known, { state: 'listed', objects });
          this.#listed.release();
          this.notify(BUNDLES);
        },
        changed: (name, held) => {
          if (toBundle(held ?? []) === toBundle(known.objects.get(name) ?? [])) return;
          if (held) known.objects.set(name, held);
          else known.objects.delete(name);
          this.notify(BUNDLES);
        },
        failed: (error) => {
          if (known.state !== 'listed') known.state = error;
          this.#listed.release();
        },
      },
      this.signal,
    );
  }
}
