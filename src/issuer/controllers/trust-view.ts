import { type Clock, SECOND } from '../../base/clock.ts';
import type { IssuedSecret, TargetIndex } from '../../injector/target-index.ts';
import { changesOf, type Get } from '../../runtime/watches.ts';
import { PROPAGATION, type TrustView } from '../lifecycle/gate.ts';

/** How long a controller that has just started may take to list its targets, before that is a problem. */
const START_UP = 30 * SECOND;

/** The injector's index, as the trust gate takes it. Make it at the start. */
export class TrustViews {
  readonly #startedAt: number;
  #loadedAt?: number;

  constructor(
    private readonly index: TargetIndex,
    private readonly clock: Clock,
  ) {
    this.#startedAt = clock.monotonic();
  }

  /** With `get`, the caller is reconciled again when the view changes. */
  viewOf(secret: IssuedSecret, get?: Get): TrustView {
    const { index, clock } = this;
    const id = `targets ${secret.namespace}/${secret.secret} ${secret.certificate}`;
    get?.(changesOf(id, (changed, signal) => index.watch(secret, changed, signal)));
    const { synced, complete, targets } = index.targetsOf(secret);
    // A CRD has no known bundle until it has been fetched.
    const loading = !synced || targets.some(({ trusted }) => trusted.length === 0);
    if (!loading) this.#loadedAt ??= clock.monotonic();
    // A target that has only just been read has not had its turn with the injector.
    const injectedBy = loading || this.#loadedAt === undefined ? Infinity : this.#loadedAt + PROPAGATION;
    const left = Math.min(this.#startedAt + START_UP, injectedBy) - clock.monotonic();
    return {
      secret: `${secret.namespace}/${secret.secret}`,
      targets,
      unread: synced ? [] : ['the targets that cannot be listed'],
      blindSpot: complete ? undefined : '--target-selector, or a kind that is switched off',
      loadingUntil: left > 0 ? clock.now() + left : undefined,
    };
  }
}
