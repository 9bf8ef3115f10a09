import type { Problem } from '../../base/problem.ts';
import { NamespaceQuota, type QuotaRequest } from '../../runtime/quota.ts';
import type { TargetContext } from '../assess.ts';
import { configMapSource } from '../sources/configmap.ts';
import { parseSources } from '../sources/parse.ts';
import { CONFIG_MAP_TARGETS, targetKey } from '../targets/kinds.ts';
import type { Target } from '../targets/target.ts';

/** It `takes` its sources. */
interface NamespacedTarget extends Required<QuotaRequest> {
  /** The id by which other targets would name this one as their source. */
  provides?: string;
}

const QUOTA = 256;

function entryOf(target: Target | undefined): NamespacedTarget | undefined {
  if (!target?.namespace) return undefined;
  const { kind, namespace, name, annotations } = target;
  const sources = parseSources(annotations);
  return {
    namespace,
    rank: `${target.createdAt} ${kind.kind} ${name}`,
    takes: Array.isArray(sources) ? sources.map(({ id }) => id) : [],
    provides: kind === CONFIG_MAP_TARGETS ? configMapSource({ namespace, name }, targetKey(annotations)).id : undefined,
  };
}

/** How namespaced targets affect each other: they share a quota of sources, and ConfigMaps can feed each other. */
export class NamespacedTargets<Key> {
  readonly #entries = new Map<Key, NamespacedTarget>();
  readonly #providers = new Map<string, NamespacedTarget>();
  readonly #quota = new NamespaceQuota<Key>(QUOTA);
  readonly #looped = new Set<Key>();
  #changed = false;

  /** Call `settle` after a batch of these. */
  update(key: Key, target: Target | undefined): void {
    const [old, entry] = [this.#entries.get(key), entryOf(target)];
    if (JSON.stringify(old) === JSON.stringify(entry)) return;
    this.#changed = true;
    if (old) {
      this.#entries.delete(key);
      this.#quota.delete(key, old.namespace);
      if (old.provides) this.#providers.delete(old.provides);
      this.#looped.delete(key);
    }
    if (entry) {
      this.#entries.set(key, entry);
      this.#quota.set(key, entry);
      if (entry.provides) this.#providers.set(entry.provides, entry);
    }
  }

  /** The targets whose context may have changed. */
  settle(): Key[] {
    if (!this.#changed) return [];
    this.#changed = false;
    return [...this.#quota.settle(), ...this.#looped];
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
    return { feedsItself, overQuota: this.#quota.refuses(key) ? overQuota : undefined };
  }

  #feedsItself({ takes, provides }: NamespacedTarget): boolean {
    const reached = new Set(takes);
    // A Set's iterator also visits what is added meanwhile.
    for (const id of reached) for (const next of this.#providers.get(id)?.takes ?? []) reached.add(next);
    return provides !== undefined && reached.has(provides);
  }
}
