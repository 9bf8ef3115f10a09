// The names under which RBAC and --approve-signer-names know an issuer: RESOURCE.GROUP/NAMESPACE.NAME,
// RESOURCE.GROUP/NAME for a cluster-scoped one, and RESOURCE.GROUP/* for all of a kind.
import { type Clock, MINUTE } from '../base/clock.ts';
import { at, listAt, stringAt } from '../base/json.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { isObjectName } from '../kube/names.ts';
import { GROUP, isExternal, type IssuerRef } from './certificate.ts';

interface IssuerResource {
  plural: string;
  namespaced: boolean;
}

export class SignerNames {
  /** Only kinds that exist, so no user can fill it. */
  readonly #known = new Map<string, IssuerResource & { until: number }>();

  constructor(
    private readonly client: Client,
    private readonly clock: Clock,
  ) {}

  /** The wildcard, then the issuer's own name. Undefined if the cluster has no such kind. */
  async of(issuerRef: IssuerRef, namespace: string, signal: AbortSignal): Promise<[string, string] | undefined> {
    const [group, kind] = [issuerRef.group || GROUP, issuerRef.kind || 'Issuer'];
    const resource = isExternal(issuerRef)
      ? await this.#resourceOf(group, kind, signal)
      : { plural: `${kind.toLowerCase()}s`, namespaced: kind === 'Issuer' };
    if (!resource) return undefined;
    const prefix = `${resource.plural}.${group}/`;
    return [`${prefix}*`, `${prefix}${resource.namespaced ? `${namespace}.` : ''}${issuerRef.name}`];
  }

  async #resourceOf(group: string, kind: string, signal: AbortSignal): Promise<IssuerResource | undefined> {
    if (!isObjectName(group)) return undefined;
    const known = this.#known.get(`${group}/${kind}`);
    if (known && this.clock.monotonic() < known.until) return known;
    const get = (path: string): Promise<unknown> =>
      this.client.json({ method: 'GET', path: `/apis/${group}${path}`, signal }).catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      });
    for (const version of listAt(await get(''), 'versions')) {
      const resources = listAt(await get(`/${encodeURIComponent(stringAt(version, 'version') ?? '')}`), 'resources');
      const found = resources.find((each) => at(each, 'kind') === kind && !stringAt(each, 'name')?.includes('/'));
      if (!found) continue;
      const resource = { plural: stringAt(found, 'name') ?? '', namespaced: at(found, 'namespaced') === true };
      this.#known.set(`${group}/${kind}`, { ...resource, until: this.clock.monotonic() + MINUTE });
      return resource;
    }
    return undefined;
  }
}
