// Reads many Secrets and Pods in few requests where the caller may list them, and a few at a time where not.
import { groupBy } from '../base/lists.ts';
import { PART_OF_CERT_MANAGER } from '../issuer/stores/decode-certificate.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { type KubeObject, PODS, SECRETS } from '../kube/resource.ts';
import { list, type Query, type Transform } from '../kube/watch/list.ts';
import { type Consumer, consumersIn } from '../workloads/consumers.ts';
import { factsOf, NO_SECRET, type SecretFacts } from './issued.ts';
import { paced } from './paced.ts';

/** A list brings other people's Secrets too, so up to this many are asked for by name. */
const FEW_SECRETS = 20;
/** For more, one list of the whole cluster is tried first. */
const FEW_NAMESPACES = 10;

export class ClusterReader {
  /** The lists that were refused. Asking on each pass would only fill the audit log. */
  readonly #denied = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly signal: AbortSignal,
  ) {}

  /** By `keyOf`, with an entry for each name. */
  async secrets(names: readonly NamespacedName[]): Promise<Map<string, SecretFacts>> {
    const wanted = new Set(names.map(keyOf));
    const keep = (object: KubeObject): [string, SecretFacts] | undefined =>
      wanted.has(keyOf(object.metadata)) ? [keyOf(object.metadata), factsOf(object)] : undefined;
    const query = { resource: SECRETS, labelSelector: `${PART_OF_CERT_MANAGER}=true` };
    const found = new Map(wanted.size > FEW_SECRETS ? (await this.#listBeside(names, query, keep)).items : []);
    const rest = names.filter((name) => !found.has(keyOf(name)));
    await paced(rest, async (name) => void found.set(keyOf(name), await this.#secret(name)));
    return found;
  }

  /** The Pods that take these Secrets, by the Secret's `keyOf`; and the namespaces whose Pods may not be listed. */
  async consumers(
    secrets: readonly NamespacedName[],
    ofCopies?: (pod: KubeObject) => Consumer[],
  ): Promise<{ found: Map<string, Consumer[]>; denied: string[] }> {
    const wanted = new Set(secrets.map(keyOf));
    const keep = (pod: KubeObject): Consumer[] | undefined => {
      const consumers = consumersIn(pod).filter(({ secret }) => wanted.has(keyOf(secret)));
      return consumers.length > 0 ? consumers : undefined;
    };
    const { items, denied } = await this.#listBeside(secrets, { resource: PODS }, keep);
    // A Bundle's copies may be in any namespace.
    const clients = ofCopies ? await this.#list({ resource: PODS }, ofCopies) : [];
    const groups = groupBy(({ secret }) => keyOf(secret), [...items, ...(clients ?? [])].flat());
    const found = new Map(groups.map((group) => [keyOf(group[0].secret), group]));
    return { found, denied: clients ? denied : [...denied, 'all namespaces'] };
  }

  async #secret(name: NamespacedName): Promise<SecretFacts> {
    try {
      return factsOf(await this.client.get({ resource: SECRETS, ...name }, { signal: this.signal }));
    } catch (error) {
      if (hasStatus(error, 403)) return { ...NO_SECRET, isDenied: true };
      throw error;
    }
  }

  /** Lists in the namespaces of these objects. */
  async #listBeside<T>(
    objects: readonly NamespacedName[],
    query: Query,
    transform: Transform<T>,
  ): Promise<{ items: T[]; denied: string[] }> {
    const namespaces = [...new Set(objects.map(({ namespace }) => namespace))];
    const all = namespaces.length > FEW_NAMESPACES && (await this.#list(query, transform));
    if (all) return { items: all, denied: [] };
    const lists = await paced(namespaces, (namespace) => this.#list({ ...query, namespace }, transform));
    return { items: lists.flatMap((items) => items ?? []), denied: namespaces.filter((_, index) => !lists[index]) };
  }

  /** Undefined if the caller may not. */
  async #list<T>(query: Query, transform: Transform<T>): Promise<T[] | undefined> {
    const id = `${query.resource.plural} ${query.namespace ?? ''}`;
    if (this.#denied.has(id)) return undefined;
    try {
      return [...(await list(this.client, query, transform, this.signal)).items.values()];
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.#denied.add(id);
      return undefined;
    }
  }
}
