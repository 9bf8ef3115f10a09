// The manifests, indexed so that every look-up costs the same however many there are.
import { keyOf, type ObjectName } from '../../../kube/names.ts';
import type { Resource } from '../../../kube/resource.ts';
import type { Manifest } from './parse.ts';

/** Lists by key. */
export class MultiMap<T> {
  readonly #lists = new Map<string, T[]>();

  add(key: string, item: T): void {
    const list = this.#lists.get(key);
    if (list) list.push(item);
    else this.#lists.set(key, [item]);
  }

  get(key: string): readonly T[] {
    return this.#lists.get(key) ?? [];
  }

  /** Charts often leave the namespace out, so what has none stands for any namespace. */
  inNamespace({ namespace, name }: ObjectName): readonly T[] {
    const [own, loose] = [this.get(keyOf({ namespace, name })), namespace ? this.get(name) : []];
    return own.length === 0 ? loose : loose.length === 0 ? own : [...own, ...loose];
  }
}

/** With no discovery to ask, a kind's plural is guessed by the rules of English. */
function pluralsOf({ kind }: Manifest): string[] {
  const singular = kind.toLowerCase();
  return [`${singular}s`, `${singular}es`, ...(singular.endsWith('y') ? [singular.replace(/y$/, 'ies')] : [])];
}

export function isOf({ group, plural }: Resource, manifest: Manifest): boolean {
  return manifest.group === group && pluralsOf(manifest).includes(plural);
}

export class ManifestIndex {
  readonly #byResource = new Map<string, Map<string, Manifest>>();

  constructor(readonly manifests: readonly Manifest[]) {}

  /** The last one of a name wins, as in an apply. */
  #named(resource: Resource): Map<string, Manifest> {
    const id = `${resource.group}/${resource.plural}`;
    let named = this.#byResource.get(id);
    if (!named) {
      const clusterScoped = ['namespaces', 'clusterissuers'].includes(resource.plural);
      const keyFor = ({ object: { metadata } }: Manifest): string => (clusterScoped ? metadata.name : keyOf(metadata));
      named = new Map(this.manifests.filter((each) => isOf(resource, each)).map((each) => [keyFor(each), each]));
      this.#byResource.set(id, named);
    }
    return named;
  }

  all(resource: Resource): Manifest[] {
    return [...this.#named(resource).values()];
  }

  /** One with no namespace stands for any. */
  find(resource: Resource, { namespace, name }: ObjectName): Manifest | undefined {
    const named = this.#named(resource);
    return named.get(keyOf({ namespace, name })) ?? named.get(name);
  }
}
