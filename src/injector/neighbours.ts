import type { Problem } from '../base/problem.ts';
import { configMapSource } from './sources/configmap.ts';
import { parseSources } from './sources/parse.ts';
import { CONFIG_MAP_TARGETS, targetKey } from './targets/kinds.ts';
import type { Target } from './targets/target.ts';
import type { Surroundings } from './assess.ts';

interface Claim {
  namespace: string;
  /** Older targets come first, so that a restart, a standby and `status` all refuse the same ones. */
  rank: string;
  sources: string[];
  /** The id by which other targets would name this one as their source. */
  provides?: string;
}

const QUOTA = 256;

function claimOf(target: Target | undefined): Claim | undefined {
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

/** How namespaced targets bear on each other: they share a quota of sources, and ConfigMaps can feed each other. */
export class Neighbours<Key> {
  readonly #claims = new Map<Key, Claim>();
  readonly #byNamespace = new Map<string, Map<Key, Claim>>();
  readonly #providers = new Map<string, Claim>();
  readonly #changedNamespaces = new Set<string>();
  readonly #refused = new Set<Key>();
  readonly #looped = new Set<Key>();

  /** Call `settle` after a batch of these. */
  update(key: Key, target: Target | undefined): void {
    const [old, claim] = [this.#claims.get(key), claimOf(target)];
    if (JSON.stringify(old) === JSON.stringify(claim)) return;
    if (old) {
      this.#claims.delete(key);
      this.#byNamespace.get(old.namespace)?.delete(key);
      if (old.provides) this.#providers.delete(old.provides);
      this.#refused.delete(key);
      this.#looped.delete(key);
      this.#changedNamespaces.add(old.namespace);
    }
    if (claim) {
      this.#claims.set(key, claim);
      this.#byNamespace.set(
        claim.namespace,
        (this.#byNamespace.get(claim.namespace) ?? new Map<Key, Claim>()).set(key, claim),
      );
      if (claim.provides) this.#providers.set(claim.provides, claim);
      this.#changedNamespaces.add(claim.namespace);
    }
  }

  /** The targets whose surroundings may have changed. */
  settle(): Key[] {
    if (this.#changedNamespaces.size === 0) return [];
    const affected = [...this.#changedNamespaces].flatMap((namespace) => this.#ration(namespace));
    this.#changedNamespaces.clear();
    return [...affected, ...this.#looped];
  }

  around(key: Key): Surroundings {
    const claim = this.#claims.get(key);
    if (!claim) return {};
    const feedsItself = this.#feedsItself(claim);
    if (feedsItself) this.#looped.add(key);
    else this.#looped.delete(key);
    const overQuota: Problem = {
      reason: 'SourceInvalid',
      message: `The targets in the namespace ${claim.namespace} name more than ${QUOTA} distinct sources. Let them share fewer.`,
    };
    return { feedsItself, overQuota: this.#refused.has(key) ? overQuota : undefined };
  }

  /** Admits a namespace's targets, oldest first, while their sources fit. Returns those whose verdict changed. */
  #ration(namespace: string): Key[] {
    const claims = [...(this.#byNamespace.get(namespace) ?? [])].sort(([, a], [, b]) => (a.rank < b.rank ? -1 : 1));
    if (claims.length === 0) this.#byNamespace.delete(namespace);
    const admitted = new Set<string>();
    return claims.flatMap(([key, { sources }]) => {
      const added = sources.filter((id) => !admitted.has(id));
      const refuse = admitted.size + added.length > QUOTA;
      if (!refuse) for (const id of added) admitted.add(id);
      if (refuse === this.#refused.has(key)) return [];
      if (refuse) this.#refused.add(key);
      else this.#refused.delete(key);
      return [key];
    });
  }

  #feedsItself({ sources, provides }: Claim): boolean {
    const reached = new Set(sources);
    // A Set's iterator also visits what is added meanwhile.
    for (const id of reached) for (const next of this.#providers.get(id)?.sources ?? []) reached.add(next);
    return provides !== undefined && reached.has(provides);
  }
}
