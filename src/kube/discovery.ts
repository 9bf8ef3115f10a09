import { at, listAt, stringAt } from '../base/json.ts';
import type { Client } from './client/client.ts';
import { hasStatus } from './errors.ts';
import { pathOfGroup, type Resource } from './resource.ts';

export interface ServedKind {
  kind: string;
  namespaced: boolean;
}

/** What the API server says of a resource; undefined when it does not serve it. Needs no RBAC rule. */
export async function discover(
  client: Client,
  resource: Resource,
  signal?: AbortSignal,
): Promise<ServedKind | undefined> {
  try {
    const group = await client.json({ method: 'GET', path: pathOfGroup(resource), signal });
    const entry = listAt(group, 'resources').find((item) => stringAt(item, 'name') === resource.plural);
    const kind = stringAt(entry, 'kind');
    return kind ? { kind, namespaced: at(entry, 'namespaced') === true } : undefined;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
