import { at, isRecord } from '../../base/json.ts';
import type { Client } from '../../kube/client/client.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import type { ListerWatcher } from '../../kube/watch/lister-watcher.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../kube/resource.ts';
import type { Contents, Snapshot, Store } from './store.ts';

export interface Cluster {
  client: Client;
  listerWatcher: ListerWatcher;
}

function dataOf(secret: KubeObject | undefined): Record<string, unknown> {
  const data = at(secret, 'data');
  return isRecord(data) ? data : {};
}

function contentsOf(secret: KubeObject): Contents {
  const files = Object.entries(dataOf(secret)).map(([key, value]) => [key, Buffer.from(String(value), 'base64')]);
  return { files: Object.fromEntries(files) as Contents['files'], annotations: secret.metadata.annotations ?? {} };
}

/** One Secret. It needs get, list, watch and update on that name, and create. Others' keys and metadata stay. */
export class SecretStore implements Store {
  readonly name: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly secret: NamespacedName,
    private readonly type: 'Opaque' | 'kubernetes.io/tls',
  ) {
    this.name = `Secret ${keyOf(secret)}`;
  }

  async read(signal: AbortSignal): Promise<Snapshot> {
    const found = await this.cluster.client
      .get({ resource: SECRETS, ...this.secret }, { signal })
      .catch((error: unknown) => this.#explain('read', error));
    return { contents: found && contentsOf(found), replace: (contents, term) => this.#write(found, contents, term) };
  }

  watch(changed: () => void, signal: AbortSignal): void {
    this.cluster.listerWatcher.listAndWatch(
      { resource: SECRETS, ...this.secret, metadataOnly: true },
      // The watcher logs its own failures.
      { transform: () => true, replaced: changed, changed, failed() {} },
      signal,
    );
  }

  async #write(found: KubeObject | undefined, { files, annotations }: Contents, signal: AbortSignal): Promise<boolean> {
    const { client } = this.cluster;
    const base = found ?? {
      apiVersion: 'v1',
      kind: 'Secret',
      type: this.type,
      metadata: { ...this.secret, labels: { 'app.kubernetes.io/managed-by': 'cainjector' } },
    };
    const encoded = Object.entries(files).map(([key, bytes]) => [key, bytes?.toString('base64')] as const);
    // JSON leaves out what is undefined.
    const merged = { ...found?.metadata.annotations, ...annotations } as Record<string, string>;
    const secret = {
      ...base,
      metadata: { ...base.metadata, annotations: merged },
      data: { ...dataOf(found), ...Object.fromEntries(encoded) },
    };
    try {
      await (found ? client.update(SECRETS, secret, { signal }) : client.create(SECRETS, secret, { signal }));
      return true;
    } catch (error) {
      // A 404 for a new Secret is about its namespace.
      if (hasStatus(error, 409) || (found && hasStatus(error, 404))) return false;
      return this.#explain('written', error);
    }
  }

  #explain(verb: string, error: unknown): never {
    if (!(error instanceof ApiError)) throw error;
    const denied = error.status === 403 && error.message.includes(' cannot ');
    const fix = denied ? ' Grant get, list, watch and update on it, and create on secrets in its namespace.' : '';
    throw new ApiError(error.status, `${this.name} cannot be ${verb}: ${error.message}.${fix}`, error.retryAfter);
  }
}

/** The Secret that holds the CA of a serving Secret. */
export function caSecretOf({ namespace, name }: NamespacedName): NamespacedName {
  return { namespace, name: `${name}-ca` };
}

/** Whether a name is legal for a serving Secret, and leaves room for its CA's. */
export function isServingSecretName(name: string): boolean {
  return isObjectName(name) && isObjectName(`${name}-ca`);
}

export function secretStores(cluster: Cluster, secret: NamespacedName): { leaf: Store; ca: Store } {
  return {
    leaf: new SecretStore(cluster, secret, 'kubernetes.io/tls'),
    ca: new SecretStore(cluster, caSecretOf(secret), 'Opaque'),
  };
}
