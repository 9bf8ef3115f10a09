import { CERTIFICATES, readCertificate } from '../../../api/certificate.ts';
import {
  asksForCertificates,
  INGRESS_KINDS,
  INGRESS_RESOURCES,
  type IngressKind,
  ingressKindOf,
  type IngressSettings,
  parentOf,
  readIngress,
} from '../../../api/ingress.ts';
import { onAbort } from '../../../base/abort.ts';
import { type Clock, SECOND } from '../../../base/clock.ts';
import type { Scope } from '../../../injector/sources/scope.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { KubeObject, Resource } from '../../../kube/resource.ts';
import type { Transform } from '../../../kube/watch/list.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { type ListState, whyUnlisted } from '../../../runtime/controller.ts';
import { NamespaceQuota } from '../../../runtime/quota.ts';
import { digestOf, digestsOf, type OwnedCertificate } from './plan.ts';

export interface IngressInventorySettings extends IngressSettings {
  listerWatcher: ListerWatcher;
  clock: Clock;
  scope: Scope;
  fieldManager: string;
}

export interface OwnerName extends NamespacedName {
  kind: IngressKind;
}

/** An Ingress, a Gateway or a ListenerSet that asks for Certificates, or still has some. */
export interface Owner extends OwnerName {
  /** Absent unless it asks. */
  request?: OwnerRequest;
  certificates: Map<string, OwnedCertificate>;
}

interface OwnerRequest {
  /** The `IngressObject` as JSON. One that is too large has a digest here, and is asked for at each reconcile. */
  packed: string;
  createdAt: string;
  certificates: number;
}

interface Listener {
  changed(name: OwnerName, owner: Owner | undefined): void;
  /** Something may have happened to this Certificate, whoever controls it. */
  certificateChanged(key: string): void;
  /** A list has answered or failed. */
  listed(resource: Resource): void;
}

export const MAX_PER_NAMESPACE = 1000;
const MAX_PACKED = 4 * 1024;
const RELIST_GAP = 2 * SECOND;
const GRANT = 'Grant get, list and watch on them, or drop --enable-ingress-certificates.';

export function idOf(owner: OwnerName): string {
  return `${owner.kind} ${keyOf(owner)}`;
}

/** Undefined unless an Ingress, a Gateway or a ListenerSet controls it. */
export function readOwned(
  object: KubeObject,
  settings: IngressInventorySettings,
): (OwnedCertificate & { owner: OwnerName }) | undefined {
  const { namespace = '', name, uid, ownerReferences = [], managedFields = [] } = object.metadata;
  const controller = ownerReferences.find((reference) => reference.controller);
  const kind = ingressKindOf(controller?.apiVersion, controller?.kind);
  if (!controller || !kind) return undefined;
  return {
    name,
    uid,
    secretName: readCertificate(object).secretName,
    owner: { kind, namespace, name: controller.name },
    ownerUid: controller.uid,
    isOurs: managedFields.some(({ manager, subresource }) => manager === settings.fieldManager && !subresource),
    ...digestsOf(object, settings),
  };
}

/** Watches the three kinds and Certificates, and keeps only the owners. While a kind's CRD is not installed there are none. */
export class IngressInventory {
  readonly #owners = new Map<string, Owner>();
  readonly #lists = new Map<Resource, ListState>();
  readonly #quota = new NamespaceQuota<Owner>(MAX_PER_NAMESPACE);
  readonly #stops = new Map<Resource, AbortController>();
  readonly #known = new Map<Resource, Map<string, unknown>>();
  #cancelRelist?: () => void;
  #relisting = false;

  constructor(
    private readonly settings: IngressInventorySettings,
    private readonly listener: Listener,
    signal: AbortSignal,
  ) {
    this.#watchCertificates();
    for (const kind of INGRESS_KINDS) this.#watchKind(kind);
    onAbort(signal, () => {
      this.#cancelRelist?.();
      this.#stops.forEach((stop) => stop.abort());
    });
  }

  /** Some list has yet to answer, or to be made again. */
  get loading(): boolean {
    return this.#cancelRelist !== undefined || this.#relisting || [...this.#lists.values()].includes('pending');
  }

  notReady(): string[] {
    return [...this.#lists].flatMap(([resource, state]) => whyUnlisted(resource, state, GRANT));
  }

  /** One kind that cannot be listed holds up no other. */
  knows(kind: IngressKind): boolean {
    return [CERTIFICATES, INGRESS_RESOURCES[kind]].every((resource) => this.#lists.get(resource) === 'listed');
  }

  isOverLimit(owner: Owner): boolean {
    return this.#quota.refuses(owner);
  }

  #asks(kind: IngressKind, object: KubeObject): boolean {
    if (object.metadata.deletionTimestamp) return false;
    if (asksForCertificates(kind, object.metadata.annotations, this.settings)) return true;
    const gateway = kind === 'ListenerSet' && this.#owners.get(idOf({ kind: 'Gateway', ...parentOf(object) }));
    return Boolean(gateway && gateway.request);
  }

  #watchKind(kind: IngressKind): void {
    const transform = (object: KubeObject): OwnerRequest | undefined => {
      if (!this.#asks(kind, object)) return undefined;
      const ingress = readIngress(kind, object, this.settings);
      const packed = JSON.stringify(ingress);
      return {
        packed: packed.length > MAX_PACKED ? digestOf(packed) : packed,
        createdAt: object.metadata.creationTimestamp ?? '',
        // One that asks for more than the whole quota is refused anyway.
        certificates: Math.min(Math.max(1, ingress.secrets.length), MAX_PER_NAMESPACE + 1),
      };
    };
    this.#watch(INGRESS_RESOURCES[kind], transform, (key, before, request) => {
      if (before?.packed === request?.packed) return;
      const [namespace = '', name = ''] = key.split('/');
      this.#change({ kind, namespace, name }, (owner) => {
        owner.request = request;
        if (!request) return this.#quota.delete(owner, namespace);
        const takes =
          request.certificates > 1
            ? Array.from({ length: request.certificates }, (_, n) => `${kind} ${name} ${n}`)
            : undefined;
        this.#quota.set(owner, { namespace, rank: `${request.createdAt} ${kind} ${name}`, takes });
      });
      if (kind === 'Gateway' && !before !== !request) this.#relistListenerSets();
    });
  }

  /** A ListenerSet with no annotation is kept only while its Gateway asks, so they are read again when that changes. */
  #relistListenerSets(): void {
    this.#cancelRelist ??= this.settings.clock.after(RELIST_GAP, () => {
      this.#cancelRelist = undefined;
      this.#relisting = true;
      this.#watchKind('ListenerSet');
    });
  }

  #watchCertificates(): void {
    this.#watch(
      CERTIFICATES,
      (object) => readOwned(object, this.settings),
      (key, before, after) => {
        if (after && JSON.stringify(before) === JSON.stringify(after)) return;
        if (after) this.#change(after.owner, ({ certificates }) => certificates.set(after.name, after));
        if (before && (!after || idOf(after.owner) !== idOf(before.owner)))
          this.#change(before.owner, ({ certificates }) => certificates.delete(before.name));
        this.listener.certificateChanged(key);
      },
    );
  }

  #change(name: OwnerName, change: (owner: Owner) => void): void {
    const id = idOf(name);
    const owner = this.#owners.get(id) ?? { ...name, request: undefined, certificates: new Map() };
    change(owner);
    if (owner.request || owner.certificates.size > 0) this.#owners.set(id, owner);
    else this.#owners.delete(id);
    this.listener.changed(name, this.#owners.get(id));
  }

  /** Takes the place of an earlier watch of the resource. */
  #watch<T>(resource: Resource, transform: Transform<T>, changed: (key: string, before?: T, after?: T) => void): void {
    const known = (this.#known.get(resource) ?? new Map()) as Map<string, T>;
    this.#known.set(resource, known);
    const set = (key: string, item: T | undefined): void => {
      const before = known.get(key);
      if (item === undefined) known.delete(key);
      else known.set(key, item);
      changed(key, before, item);
    };
    const settleQuota = (): void => this.#quota.settle().forEach((owner) => this.listener.changed(owner, owner));
    const answered = (state: ListState): void => {
      if (resource === INGRESS_RESOURCES.ListenerSet) this.#relisting = false;
      this.#lists.set(resource, state);
      settleQuota();
      this.listener.listed(resource);
    };
    const replaced = (items: Map<string, T>): void => {
      for (const key of new Set([...known.keys(), ...items.keys()])) set(key, items.get(key));
      answered('listed');
    };
    const failed = (error: Error): void => {
      if (hasStatus(error, 404)) replaced(new Map());
      else if (this.#lists.get(resource) !== 'listed' || hasStatus(error, 403)) answered(error);
    };
    const { listerWatcher, scope } = this.settings;
    const stop = new AbortController();
    this.#stops.get(resource)?.abort();
    this.#stops.set(resource, stop);
    if (!this.#lists.has(resource)) this.#lists.set(resource, 'pending');
    listerWatcher.listAndWatch(
      { resource, namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces },
      {
        transform,
        replaced,
        failed,
        changed(key, item) {
          set(key, item);
          settleQuota();
        },
      },
      stop.signal,
    );
  }
}
