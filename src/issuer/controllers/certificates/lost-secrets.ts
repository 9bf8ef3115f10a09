// While we stand by, a Certificate's status does not show that its Secret is gone if cert-manager's controller is down.
import { onAbort } from '../../../base/abort.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { SECRETS } from '../../../kube/resource.ts';
import { PART_OF_CERT_MANAGER } from '../../stores/decode-certificate.ts';
import type { IssuerSettings } from './context.ts';

/** Follows the names of the Secrets with cert-manager's label. It reads no data, and nothing under `--only-sources`. */
export class LostSecrets {
  /** Absent until they have been listed. */
  #present?: Set<string>;
  #watch?: AbortController;

  constructor(
    private readonly settings: Pick<IssuerSettings, 'listerWatcher' | 'scope'>,
    signal: AbortSignal,
  ) {
    onAbort(signal, () => this.follow(false));
  }

  has(secret: NamespacedName): boolean {
    return this.#present?.has(keyOf(secret)) === false;
  }

  follow(isWanted: boolean): void {
    const { listerWatcher, scope } = this.settings;
    if (!isWanted) {
      this.#watch?.abort();
      this.#watch = this.#present = undefined;
    }
    if (!isWanted || this.#watch || scope.onlySources.length > 0) return;
    this.#watch = new AbortController();
    listerWatcher.listAndWatch(
      {
        resource: SECRETS,
        namespace: scope.namespace,
        exceptNamespaces: scope.ignoreNamespaces,
        labelSelector: `${PART_OF_CERT_MANAGER}=true`,
        metadataOnly: true,
      },
      {
        transform: () => true,
        replaced: (secrets) => void (this.#present = new Set(secrets.keys())),
        changed: (key, exists) => void (exists ? this.#present?.add(key) : this.#present?.delete(key)),
        // The watcher logs its own failures.
        failed() {},
      },
      this.#watch.signal,
    );
  }
}
