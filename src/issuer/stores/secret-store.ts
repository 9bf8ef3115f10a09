import { at, isRecord } from '../../base/json.ts';
import type { Client } from '../../kube/client/client.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import type { ListerWatcher } from '../../kube/watch/lister-watcher.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../kube/names.ts';
import { type KubeObject, type Metadata, pathOf, SECRETS } from '../../kube/resource.ts';
import type { Contents, StoreSnapshot, Store } from './store.ts';

export interface ClusterAccess {
  client: Client;
  listerWatcher: ListerWatcher;
}

/** RBAC refused the request. A quota or an admission policy gives a 403 too. */
export class DeniedError extends ApiError {}

function dataOf(secret: KubeObject | undefined): Record<string, unknown> {
  const data = at(secret, 'data');
  return isRecord(data) ? data : {};
}

export function contentsOf(secret: KubeObject): Contents {
  const files = Object.entries(dataOf(secret)).map(([key, value]) => [key, Buffer.from(String(value), 'base64')]);
  const { annotations = {}, labels } = secret.metadata;
  return { files: Object.fromEntries(files) as Contents['files'], annotations, labels };
}

export interface SecretSnapshot extends StoreSnapshot {
  object?: KubeObject;
  /** Deletes the Secret, which needs that verb. False, with nothing deleted, when it has changed since it was read. */
  remove(signal: AbortSignal): Promise<boolean>;
}

/** One Secret. It needs get, list, watch and update on that name, and create. Others' keys and metadata stay. */
export class SecretStore implements Store {
  readonly name: string;

  /** `type` and `ownerReferences` are given to a Secret that is created. */
  constructor(
    private readonly cluster: ClusterAccess,
    private readonly secret: NamespacedName,
    private readonly type: 'Opaque' | 'kubernetes.io/tls',
    private readonly ownerReferences?: Metadata['ownerReferences'],
  ) {
    this.name = `Secret ${keyOf(secret)}`;
  }

  get(signal: AbortSignal): Promise<KubeObject | undefined> {
    return this.cluster.client
      .get({ resource: SECRETS, ...this.secret }, { signal })
      .catch((error: unknown) => this.#explain('read', error));
  }

  async read(signal: AbortSignal): Promise<SecretSnapshot> {
    return this.snapshotOf(await this.get(signal));
  }

  /** `wrote` hears of the answer to each write, which is undefined after a conflict. */
  snapshotOf(object: KubeObject | undefined, wrote?: (written: KubeObject | undefined) => void): SecretSnapshot {
    return {
      object,
      contents: object && contentsOf(object),
      managers: object?.metadata.managedFields?.map(({ manager = '' }) => manager),
      replace: async (contents, term) => {
        const written = await this.#write(object, contents, term);
        wrote?.(written);
        return written !== undefined;
      },
      remove: (term) => (object ? this.#remove(object, term) : Promise.resolve(true)),
    };
  }

  /** False, with nothing written, if it exists. It needs no permission to read. */
  create(contents: Contents, signal: AbortSignal): Promise<boolean> {
    return this.snapshotOf(undefined).replace(contents, signal);
  }

  watch(changed: () => void, signal: AbortSignal): void {
    this.cluster.listerWatcher.listAndWatch(
      { resource: SECRETS, ...this.secret, metadataOnly: true },
      // The watcher logs its own failures.
      { transform: () => true, replaced: changed, changed, failed() {} },
      signal,
    );
  }

  async #write(
    existing: KubeObject | undefined,
    contents: Contents,
    signal: AbortSignal,
  ): Promise<KubeObject | undefined> {
    const { client } = this.cluster;
    const { secret: name, type, ownerReferences } = this;
    const base: KubeObject = existing ?? {
      apiVersion: 'v1',
      kind: 'Secret',
      type,
      metadata: { ...name, ownerReferences, labels: { 'app.kubernetes.io/managed-by': 'cainjector' } },
    };
    const encoded = Object.entries(contents.files).map(([key, bytes]) => [key, bytes?.toString('base64')] as const);
    // JSON leaves out what is undefined. The API server keeps the managedFields that an update leaves out.
    const annotations = { ...base.metadata.annotations, ...contents.annotations } as Record<string, string>;
    const labels = { ...base.metadata.labels, ...contents.labels } as Record<string, string>;
    const secret = {
      ...base,
      metadata: { ...base.metadata, annotations, labels, managedFields: undefined },
      data: { ...dataOf(existing), ...Object.fromEntries(encoded) },
    };
    try {
      return await (existing ? client.update(SECRETS, secret, { signal }) : client.create(SECRETS, secret, { signal }));
    } catch (error) {
      // A 404 for a new Secret is about its namespace.
      if (hasStatus(error, 409) || (existing && hasStatus(error, 404))) return undefined;
      return this.#explain('written', error);
    }
  }

  async #remove({ metadata: { uid, resourceVersion } }: KubeObject, signal: AbortSignal): Promise<boolean> {
    const path = pathOf({ resource: SECRETS, ...this.secret });
    try {
      await this.cluster.client.json({
        method: 'DELETE',
        path,
        body: { preconditions: { uid, resourceVersion } },
        signal,
      });
      return true;
    } catch (error) {
      return hasStatus(error, 404, 409) ? false : this.#explain('deleted', error);
    }
  }

  #explain(verb: string, error: unknown): never {
    if (!(error instanceof ApiError)) throw error;
    const denied = error.status === 403 && error.message.includes(' cannot ');
    const verbs =
      verb === 'deleted' ? 'delete on it' : 'get, list, watch and update on it, and create on secrets in its namespace';
    const fix = denied ? ` Grant ${verbs}.` : '';
    const message = `${this.name} cannot be ${verb}: ${error.message}.${fix}`;
    throw new (denied ? DeniedError : ApiError)(error.status, message, error.retryAfter);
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

export function secretStores(cluster: ClusterAccess, secret: NamespacedName): { leaf: Store; ca: Store } {
  return {
    leaf: new SecretStore(cluster, secret, 'kubernetes.io/tls'),
    ca: new SecretStore(cluster, caSecretOf(secret), 'Opaque'),
  };
}
