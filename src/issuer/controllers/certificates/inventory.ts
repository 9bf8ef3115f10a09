import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { Dependencies, Dependency } from './dependencies.ts';
import { IssuanceError } from '../../../api/problem.ts';
import { type CertificateItem, describe, type IssuerItem, type Item } from './items.ts';

/** Of Certificates and Issuers together. Each may hold a few watches open. */
export const MAX_PER_NAMESPACE = 1000;

export function issuerDependency(key: string): Dependency {
  return { id: `issuer ${key}` };
}

/** The bundles of all webhooks, CRDs and APIServices. */
export const BUNDLES: Dependency = { id: 'bundles' };

/** Which Certificates and issuers name a Secret. */
export function claimsDependency(secret: NamespacedName): Dependency {
  return { id: `claims ${keyOf(secret)}` };
}

/** Items of one kind, by their own key and by the Secret that they name. */
class Index<T extends Item> {
  readonly byKey = new Map<string, T>();
  readonly #bySecret = new Map<string, Set<T>>();

  naming(secret: NamespacedName): T[] {
    return [...(this.#bySecret.get(keyOf(secret)) ?? [])];
  }

  set(key: string, item: T | undefined): T | undefined {
    const before = this.byKey.get(key);
    if (before?.secret) {
      const items = this.#bySecret.get(keyOf(before.secret));
      if (items?.delete(before) && items.size === 0) this.#bySecret.delete(keyOf(before.secret));
    }
    if (item) this.byKey.set(key, item);
    else this.byKey.delete(key);
    if (item?.secret)
      this.#bySecret.set(keyOf(item.secret), (this.#bySecret.get(keyOf(item.secret)) ?? new Set<T>()).add(item));
    return before;
  }
}

/** All Certificates and issuers in scope. It wakes the objects that depend on one that changes. */
export class Inventory {
  readonly certificates = new Index<CertificateItem>();
  readonly issuers = new Index<IssuerItem>();
  /** First come, first served. */
  readonly #quotas = new Map<string, { admitted: Set<string>; waiting: Set<string> }>();

  constructor(private readonly dependencies: Dependencies) {}

  setCertificate(key: string, item: CertificateItem | undefined): void {
    this.#changed(this.certificates.set(key, item), item);
  }

  setIssuer(key: string, item: IssuerItem | undefined): void {
    const before = this.issuers.set(key, item);
    if (this.#changed(before, item) || before?.trustedNamespaces !== item?.trustedNamespaces)
      this.dependencies.notify(issuerDependency(key).id);
  }

  /** Throws if the item's namespace has too many. It is woken when there is room. */
  checkQuota(item: Item, depend: (dependency: Dependency) => void): void {
    if (!this.#quotas.get(item.namespace)?.waiting.has(describe(item))) return;
    depend({ id: `quota ${describe(item)}` });
    throw new IssuanceError(
      'LimitExceeded',
      `The namespace has more than ${MAX_PER_NAMESPACE} Certificates and Issuers. Delete some, or use cert-manager.`,
    );
  }

  /** False if only its status or metadata has changed. */
  #changed(before: Item | undefined, after: Item | undefined): boolean {
    if (before?.uid === after?.uid && before?.generation === after?.generation) return false;
    if (after && !before) this.#admit(after);
    if (before && !after) this.#dismiss(before);
    for (const item of [before, after]) if (item?.secret) this.dependencies.notify(claimsDependency(item.secret).id);
    return true;
  }

  #admit(item: Item): void {
    const quota = this.#quotas.get(item.namespace) ?? { admitted: new Set(), waiting: new Set() };
    this.#quotas.set(item.namespace, quota);
    (quota.admitted.size < MAX_PER_NAMESPACE ? quota.admitted : quota.waiting).add(describe(item));
  }

  #dismiss(item: Item): void {
    const quota = this.#quotas.get(item.namespace);
    if (!quota || quota.waiting.delete(describe(item))) return;
    quota.admitted.delete(describe(item));
    const [next] = quota.waiting;
    if (next) {
      quota.waiting.delete(next);
      quota.admitted.add(next);
      this.dependencies.notify(`quota ${next}`);
    }
    if (quota.admitted.size === 0) this.#quotas.delete(item.namespace);
  }
}
