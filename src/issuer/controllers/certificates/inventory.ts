import { isExternal } from '../../../api/certificate.ts';
import { type CertManagerKind, issuerKeyOf, type IssuerKind, issuerNameOf, RESOURCES } from '../../../api/issuer.ts';
import type { IssuanceProblem } from '../../../api/problem.ts';
import { excludedBy, isLimited, type Scope } from '../../../injector/sources/scope.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf, parseNamespacedName } from '../../../kube/names.ts';
import type { Resource } from '../../../kube/resource.ts';
import type { Query, Transform } from '../../../kube/watch/list.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type ListState, whyUnlisted } from '../../../runtime/controller.ts';
import { NamespaceQuota } from '../../../runtime/quota.ts';
import type { Get } from '../../../runtime/watches.ts';
import { certificateItem, type CertificateItem, describe, issuerItem, type IssuerItem, type Item } from './items.ts';

/** Of Certificates and Issuers together. */
export const MAX_PER_NAMESPACE = 1000;
const GRANT = 'Grant get, list and watch on them, or drop --enable-certificate-issuer.';

interface InventoryOptions {
  listerWatcher: ListerWatcher;
  scope: Scope;
  clusterResourceNamespace: string;
  /** Hears of each new version. One of the two is undefined for an object that is new or gone. */
  changed(key: string, before: Item | undefined, after: Item | undefined, from: 'watch' | 'list'): void;
  /** Has those reconciled who depend on this id: a Secret's key, or an object as `describe` gives it. */
  notify(id: string): void;
  /** A list has answered or failed. */
  listed(): void;
}

/** Items of one kind, by their own key and by the Secret that they name. */
class ItemIndex<T extends Item> {
  readonly byKey = new Map<string, T>();
  readonly #bySecret = new Map<string, T[]>();

  naming(secret: string): readonly T[] {
    return this.#bySecret.get(secret) ?? [];
  }

  set(key: string, item: T | undefined): T | undefined {
    const before = this.byKey.get(key);
    if (before?.secret) {
      const others = this.naming(keyOf(before.secret)).filter((each) => each !== before);
      if (others.length > 0) this.#bySecret.set(keyOf(before.secret), others);
      else this.#bySecret.delete(keyOf(before.secret));
    }
    if (item) this.byKey.set(key, item);
    else this.byKey.delete(key);
    if (item?.secret) this.#bySecret.set(keyOf(item.secret), [...this.naming(keyOf(item.secret)), item]);
    return before;
  }
}

/** Under `--only-sources`, RBAC may allow no more than the named Certificates, and the Issuers beside them. */
function queriesFor(kind: CertManagerKind, scope: Scope): Query[] {
  const resource = RESOURCES[kind];
  if (kind === 'ClusterIssuer') return [{ resource }];
  if (scope.onlySources.length === 0)
    return [{ resource, namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces }];
  const named = [...new Set(scope.onlySources)]
    .flatMap((key) => parseNamespacedName(key) ?? [])
    .filter((name) => !excludedBy(scope, name));
  if (kind === 'Certificate') return named.map((name) => ({ resource, ...name }));
  return [...new Set(named.map(({ namespace }) => namespace))].map((namespace) => ({ resource, namespace }));
}

/** Watches all Certificates and issuers in scope. While a kind's CRD is not installed there are none. */
export class Inventory {
  readonly certificates = new ItemIndex<CertificateItem>();
  readonly issuers = new ItemIndex<IssuerItem>();
  /** A copy that is kept to some namespaces or names uses ClusterIssuers, and leaves their status to another. */
  readonly ownsClusterIssuers: boolean;
  readonly #lists = new Map<Query, ListState>();
  readonly #quota = new NamespaceQuota<string>(MAX_PER_NAMESPACE);
  #hasClusterIssuers = false;

  constructor(
    private readonly options: InventoryOptions,
    private readonly signal: AbortSignal,
  ) {
    this.ownsClusterIssuers = !isLimited({ ...options.scope, ignoreNamespaces: [] });
    for (const query of queriesFor('Certificate', options.scope))
      this.#watch(query, this.certificates, certificateItem);
    this.#watchIssuers('Issuer');
    if (this.ownsClusterIssuers) this.#watchIssuers('ClusterIssuer');
  }

  /** Some list has yet to answer. */
  get loading(): boolean {
    return [...this.#lists.values()].includes('pending');
  }

  /** Nothing is reconciled until this is empty, since any object may have a claim on a Secret. */
  notReady(): string[] {
    return this.#whyUnlisted((resource) => this.ownsClusterIssuers || resource !== RESOURCES.ClusterIssuer);
  }

  /** Why ClusterIssuers are not known, if they are not. */
  whyNoClusterIssuers(): string | undefined {
    return this.#whyUnlisted((resource) => resource === RESOURCES.ClusterIssuer)[0];
  }

  /** The caller is reconciled again when that issuer changes. */
  issuerOf(asker: Pick<CertificateItem, 'namespace' | 'issuerRef'>, get: Get): IssuerItem | undefined {
    if (isExternal(asker.issuerRef)) return undefined;
    const issuer = issuerNameOf(asker);
    if (issuer.kind === 'ClusterIssuer' && !this.#hasClusterIssuers) this.#watchIssuers('ClusterIssuer');
    get({ id: describe(issuer) });
    return this.issuers.byKey.get(issuerKeyOf(issuer));
  }

  certificatesUnder(issuer: IssuerItem): CertificateItem[] {
    const key = issuerKeyOf(issuer);
    return [...this.certificates.byKey.values()].filter(
      (each) => !isExternal(each.issuerRef) && issuerKeyOf(issuerNameOf(each)) === key,
    );
  }

  /** The caller is reconciled again when there is room. */
  overLimit(item: Item, get: Get): IssuanceProblem | undefined {
    if (!this.#quota.refuses(describe(item))) return undefined;
    get({ id: describe(item) });
    const message = `The namespace has more than ${MAX_PER_NAMESPACE} Certificates and Issuers. Delete some, or use cert-manager.`;
    return { reason: 'LimitExceeded', message };
  }

  #whyUnlisted(counts: (resource: Resource) => boolean): string[] {
    const lists = [...this.#lists].filter(([{ resource }]) => counts(resource));
    return [...new Set(lists.flatMap(([{ resource }, state]) => whyUnlisted(resource, state, GRANT)))];
  }

  #watchIssuers(kind: IssuerKind): void {
    const { scope, clusterResourceNamespace } = this.options;
    this.#hasClusterIssuers ||= kind === 'ClusterIssuer';
    for (const query of queriesFor(kind, scope))
      this.#watch(query, this.issuers, (object) => issuerItem(object, clusterResourceNamespace));
  }

  #watch<T extends Item>(query: Query, index: ItemIndex<T>, transform: Transform<T>): void {
    const keys = new Set<string>();
    const set = (key: string, item: T | undefined, from: 'watch' | 'list'): void => {
      if (item) keys.add(key);
      else keys.delete(key);
      const before = index.set(key, item);
      this.#update(before, item);
      this.options.changed(key, before, item, from);
    };
    const settle = (state: ListState = this.#lists.get(query) ?? 'pending'): void => {
      for (const id of this.#quota.settle()) this.options.notify(id);
      const before = this.#lists.get(query);
      this.#lists.set(query, state);
      if (String(before) !== String(state)) this.options.listed();
    };
    const replaced = (items: Map<string, T>): void => {
      for (const key of keys) if (!items.has(key)) set(key, undefined, 'list');
      for (const [key, item] of items) set(key, item, 'list');
      settle('listed');
    };
    const changed = (key: string, item: T | undefined): void => {
      set(key, item, 'watch');
      settle();
    };
    const failed = (error: Error): void => {
      if (hasStatus(error, 404)) replaced(new Map());
      else if (this.#lists.get(query) !== 'listed' || hasStatus(error, 403)) settle(error);
    };
    this.#lists.set(query, 'pending');
    this.options.listerWatcher.listAndWatch(query, { transform, replaced, changed, failed }, this.signal);
  }

  /** A change of the status alone concerns nobody else. */
  #update(before: (Item & Partial<IssuerItem | CertificateItem>) | undefined, after: typeof before): void {
    const item = after ?? before;
    if (!item || (before && after && isSameButForStatus(before, after))) return;
    const id = describe(item);
    if (!after) this.#quota.delete(id, item.namespace);
    else if (before?.uid !== after.uid)
      this.#quota.set(id, { namespace: item.namespace, rank: `${item.createdAt} ${id}` });
    const namesClusterIssuer = after && 'issuerRef' in after && after.issuerRef?.kind === 'ClusterIssuer';
    if (namesClusterIssuer && !this.#hasClusterIssuers) this.#watchIssuers('ClusterIssuer');
    this.options.notify(id);
    for (const each of [before, after]) if (each?.secret) this.options.notify(keyOf(each.secret));
  }
}

function isSameButForStatus(
  one: Item & Partial<Pick<IssuerItem, 'trustedNamespaces'> & Pick<CertificateItem, 'overlap' | 'caSources'>>,
  other: typeof one,
): boolean {
  return (['uid', 'generation', 'trustedNamespaces', 'overlap', 'caSources'] as const).every(
    (key) => one[key] === other[key],
  );
}
