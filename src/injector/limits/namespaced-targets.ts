import type { Problem } from '../../base/problem.ts';
import { configMapSource } from '../sources/configmap.ts';
import { parseSources } from '../sources/parse.ts';
import { CONFIG_MAP_TARGETS, targetKey } from '../targets/kinds.ts';
import type { Target } from '../targets/target.ts';
import type { TargetContext } from '../assess.ts';

interface Entry {
  namespace: string;
  /** Older targets come first, so that a restart, a standby and `status` all refuse the same ones. */
  rank: string;
  sources: string[];
  /** The id by which other targets would name this one as their source. */
  provides?: string;
}

const QUOTA = 256;

function entryOf(target: Target | undefined): Entry | undefined {
  if (!target?.namespace) return undefined;
  const { kind, namespace, name, annotations } = target;
  const sources = parseSources(annotations);
  return {
    namespace,
    rank: `${target.createdAt} ${kind.kind} ${name}`,
    sources: Array.isArray(sources) ? sources.map(({ id }) => id) : [],
    provides: kind === CONFIG_MAP_TARGETS ? configMapSource({ namespace, name }, targetKey(annotations)).id : undefined,
  };
}

/** How namespaced targets affect each other: they share a quota of sources, and ConfigMaps can feed each other. */
export class NamespacedTargets<Key> {
  readonly #entries = new Map<Key, Entry>();
  readonly #byNamespace = new Map<string, Map<Key, Entry>>();
  readonly #providers = new Map<string, Entry>();
  readonly #changedNamespaces = new Set<string>();
  readonly #refused = new Set<Key>();
  readonly #looped = new Set<Key>();

  /** Call `settle` after a batch of these. */
  update(key: Key, target: Target | undefined): void {
    const [old, entry] = [this.#entries.get(key), entryOf(target)];
    if (JSON.stringify(old) === JSON.stringify(entry)) return;
    if (old) {
      this.#entries.delete(key);
      this.#byNamespace.get(old.namespace)?.delete(key);
      if (old.provides) this.#providers.delete(old.provides);
      this.#refused.delete(key);
      this.#looped.delete(key);
      this.#changedNamespaces.add(old.namespace);
    }
    if (entry) {
      this.#entries.set(key, entry);
      this.#byNamespace.set(
        entry.namespace,
        (this.#byNamespace.get(entry.namespace) ?? new Map<Key, Entry>()).set(key, entry),
      );
      if (entry.provides) this.#providers.set(entry.provides, entry);
      this.#changedNamespaces.add(entry.namespace);
    }
  }

  /** The targets whose context may have changed. */
  settle(): Key[] {
    if (this.#changedNamespaces.size === 0) return [];
    const affected = [...this.#changedNamespaces].flatMap((namespace) => this.#admit(namespace));
    this.#changedNamespaces.clear();
    return [...affected, ...this.#looped];
  }

  contextOf(key: Key): TargetContext {
    const entry = this.#entries.get(key);
    if (!entry) return {};
    const feedsItself = this.#feedsItself(entry);
    if (feedsItself) this.#looped.add(key);
    else this.#looped.delete(key);
    const overQuota: Problem = {
      reason: 'SourceInvalid',
      message: `The targets in the namespace ${entry.namespace} name more than ${QUOTA} distinct sources. Let them share fewer.`,
    };
    return { feedsItself, overQuota: this.#refused.has(key) ? overQuota : undefined };
  }

  /** Admits a namespace's targets, oldest first, while their sources fit. Returns those whose admission changed. */
  #admit(namespace: string): Key[] {
    const entries = [...(this.#byNamespace.get(namespace) ?? [])].sort(([, a], [, b]) => (a.rank < b.rank ? -1 : 1));
    if (entries.length === 0) this.#byNamespace.delete(namespace);
    const admitted = new Set<string>();
    return entries.flatMap(([key, { sources }]) => {
      const added = sources.filter((id) => !admitted.has(id));
      const refuse = admitted.size + added.length > QUOTA;
      if (!refuse) for (const id of added) admitted.add(id);
      if (refuse === this.#refused.has(key)) return [];
      if (refuse) this.#refused.add(key);
      else this.#refused.delete(key);
      return [key];
    });
  }

  #feedsItself({ sources, provides }: Entry): boolean {
    const reached = new Set(sources);
    // A Set's iterator also visits what is added meanwhile.
    for (const id of reached) for (const next of this.#providers.get(id)?.sources ?? []) reached.add(next);
    return provides !== undefined && reached.has(provides);
  }
}
