import { keyOf, type NamespacedName } from '../../kube/names.ts';
import type { Query } from '../../kube/watch/list.ts';

/** What this copy of the controller may read. Empty fields set no limit. */
export interface Scope {
  namespace?: string;
  ignoreNamespaces: readonly string[];
  /** `NS/NAME` of Secrets, Certificates and ConfigMaps alike. */
  onlySources: readonly string[];
}

/** The flag that puts an object out of scope, if one does. */
export function excludedBy(
  { namespace, ignoreNamespaces, onlySources }: Scope,
  object: NamespacedName,
): string | undefined {
  if (namespace && object.namespace !== namespace) return '--namespace';
  if (ignoreNamespaces.includes(object.namespace)) return '--ignore-namespaces';
  if (onlySources.length > 0 && !onlySources.includes(keyOf(object))) return '--only-sources';
  return undefined;
}

/** The part of a query that keeps it within the scope's namespaces. */
export function namespacesOf({ namespace, ignoreNamespaces }: Scope): Pick<Query, 'namespace' | 'exceptNamespaces'> {
  return { namespace, exceptNamespaces: ignoreNamespaces };
}

export function isLimited({ namespace, ignoreNamespaces, onlySources }: Scope): boolean {
  return Boolean(namespace) || ignoreNamespaces.length > 0 || onlySources.length > 0;
}
