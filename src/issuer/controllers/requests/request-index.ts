import { CERTIFICATE_REQUESTS } from '../../../api/certificate-request.ts';
import { namespacesOf, type Scope } from '../../../injector/sources/scope.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type ListState, whyUnlisted } from '../../../runtime/controller.ts';
import { type RequestItem, requestItem } from './items.ts';

export interface RequestListener {
  /** One of the two is undefined for a request that is new or gone. */
  changed(key: string, before: RequestItem | undefined, after: RequestItem | undefined): void;
  /** The list has answered or failed. */
  listed(): void;
}

/** The CertificateRequests that are under way or belong to a Certificate. While the CRD is not installed there are none. */
export class RequestIndex {
  state: ListState = 'pending';
  readonly #byKey = new Map<string, RequestItem>();
  readonly #byOwner = new Map<string, readonly RequestItem[]>();
  #listener?: RequestListener;

  notReady(): string[] {
    const fix = 'Grant get, list and watch on them, or drop --enable-certificate-requests.';
    return whyUnlisted(CERTIFICATE_REQUESTS, this.state, fix);
  }

  /** Anyone can write an owner reference, and one from another namespace means nothing. */
  ownedBy({ namespace, uid = '' }: { namespace: string; uid?: string }): readonly RequestItem[] {
    return this.#naming(uid).filter((each) => each.namespace === namespace);
  }

  watch(listerWatcher: ListerWatcher, scope: Scope, listener: RequestListener, signal: AbortSignal): void {
    this.#listener = listener;
    const settle = (state: ListState): void => {
      const isNews = String(state) !== String(this.state);
      this.state = state;
      if (isNews) listener.listed();
    };
    const replaced = (items: Map<string, RequestItem>): void => {
      for (const key of this.#byKey.keys()) if (!items.has(key)) this.#set(key, undefined);
      for (const [key, item] of items) if (item.version !== this.#byKey.get(key)?.version) this.#set(key, item);
      settle('listed');
    };
    const failed = (error: Error): void => {
      if (hasStatus(error, 404)) replaced(new Map());
      else if (this.state !== 'listed' || hasStatus(error, 403)) settle(error);
    };
    listerWatcher.listAndWatch(
      { resource: CERTIFICATE_REQUESTS, ...namespacesOf(scope) },
      { transform: requestItem, replaced, changed: (key, item) => this.#saw(key, item), failed },
      signal,
    );
  }

  /** Takes the answer to a request of ours, which may come before the watch's event or after it. */
  put(object: KubeObject): RequestItem | undefined {
    const item = requestItem(object);
    this.#saw(keyOf(object.metadata), item);
    return item;
  }

  /** Takes the answer to a change of ours. By then the request may have ended, or another may have its name. */
  update(object: KubeObject): void {
    if (this.#byKey.get(keyOf(object.metadata))?.uid === object.metadata.uid) this.put(object);
  }

  forget(item: RequestItem): void {
    if (this.#byKey.get(keyOf(item))?.uid === item.uid) this.#set(keyOf(item), undefined);
  }

  #naming(owner: string): readonly RequestItem[] {
    return this.#byOwner.get(owner) ?? [];
  }

  #saw(key: string, item: RequestItem | undefined): void {
    if (!item || item.version > (this.#byKey.get(key)?.version ?? 0)) this.#set(key, item);
  }

  #set(key: string, item: RequestItem | undefined): void {
    const before = this.#byKey.get(key);
    if (before?.owner) {
      const others = this.#naming(before.owner).filter((each) => each !== before);
      if (others.length > 0) this.#byOwner.set(before.owner, others);
      else this.#byOwner.delete(before.owner);
    }
    if (item) this.#byKey.set(key, item);
    else this.#byKey.delete(key);
    if (item?.owner) this.#byOwner.set(item.owner, [...this.#naming(item.owner), item]);
    if (before ?? item) this.#listener?.changed(key, before, item);
  }
}
