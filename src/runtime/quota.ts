/** What one object asks of its namespace's quota. */
export interface QuotaRequest {
  namespace: string;
  /** Lower ones come first. Start it with the time of creation, so that every process refuses the same objects. */
  rank: string;
  /** What it takes, by id. Objects that take the same share it. Default: one place of its own. */
  takes?: readonly string[];
}

/** Admits each namespace's oldest objects, while what they take is within a limit. */
export class NamespaceQuota<Key> {
  readonly #namespaces = new Map<string, Map<Key, QuotaRequest>>();
  readonly #unsettled = new Set<string>();
  readonly #refused = new Set<Key>();

  constructor(private readonly limit: number) {}

  /** Call `settle` after a batch of these and of `delete`. */
  set(key: Key, request: QuotaRequest): void {
    const { namespace } = request;
    this.#namespaces.set(
      namespace,
      (this.#namespaces.get(namespace) ?? new Map<Key, QuotaRequest>()).set(key, request),
    );
    this.#unsettled.add(namespace);
  }

  delete(key: Key, namespace: string): void {
    if (this.#namespaces.get(namespace)?.delete(key)) this.#unsettled.add(namespace);
    this.#refused.delete(key);
  }

  /** The objects that are now refused, or no longer. */
  settle(): Key[] {
    const changed = [...this.#unsettled].flatMap((namespace) => this.#admit(namespace));
    this.#unsettled.clear();
    return changed;
  }

  refuses(key: Key): boolean {
    return this.#refused.has(key);
  }

  #admit(namespace: string): Key[] {
    const requests = [...(this.#namespaces.get(namespace) ?? [])];
    if (requests.length === 0) this.#namespaces.delete(namespace);
    const allFit = requests.reduce((sum, [, { takes }]) => sum + (takes?.length ?? 1), 0) <= this.limit;
    if (allFit) return requests.flatMap(([key]) => (this.#refused.delete(key) ? [key] : []));
    const taken = new Set<unknown>();
    requests.sort(([, one], [, other]) => (one.rank < other.rank ? -1 : 1));
    return requests.flatMap(([key, { takes }]) => {
      const added = (takes ?? [key]).filter((id) => !taken.has(id));
      const refuse = taken.size + added.length > this.limit;
      if (!refuse) for (const id of added) taken.add(id);
      if (refuse === this.#refused.has(key)) return [];
      if (refuse) this.#refused.add(key);
      else this.#refused.delete(key);
      return [key];
    });
  }
}
