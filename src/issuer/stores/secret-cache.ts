// The Secrets that Certificates and issuers use, kept up to date by watches, so that a reconcile need not ask for them.
import { onAbort, Waiters } from '../../base/abort.ts';
import { hasStatus } from '../../kube/errors.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../kube/resource.ts';
import type { Query } from '../../kube/watch/list.ts';
import type { Get, Watch } from '../../runtime/watches.ts';
import { PART_OF_CERT_MANAGER } from './decode-certificate.ts';
import { type ClusterAccess, type SecretSnapshot, SecretStore } from './secret-store.ts';

interface CacheEntry {
  version: number;
  /** The watch on the label follows it. */
  labelled: boolean;
  /** As JSON, which takes a fraction of the memory of what is parsed from it. Absent if it is too large to keep. */
  packed?: string;
  /** It lasts for as long as a run of reconciles uses it, so that a CA is parsed once for all its leaves. */
  snapshot?: WeakRef<SecretSnapshot>;
}

export interface CacheOptions extends ClusterAccess {
  /** Where to watch by label. Absent where RBAC goes by names. */
  within?: Pick<Query, 'namespace' | 'exceptNamespaces'>;
  /** Whether a Certificate or an issuer names this Secret. */
  isNamed(key: string): boolean;
  changed(key: string): void;
}

/** Room for RSA keys of 4096 bits under a few CAs. */
const MAX_PACKED = 16 * 1024;
/** The versions of a Secret that does not exist, and of one that has to be asked for. */
const ABSENT = 0;
const UNKNOWN = -1;

/**
 * One watch follows all Secrets with cert-manager's label, which we give to those that we issue. Any other has a watch
 * by name. The answer to a write is stored at once, so resource versions are compared, to tell its late echo from news.
 */
export class SecretCache {
  readonly #entries = new Map<string, CacheEntry>();
  readonly #listed = new Waiters();
  #byLabel: 'not started' | 'listing' | 'watching' | 'off';

  constructor(
    private readonly options: CacheOptions,
    private readonly signal: AbortSignal,
  ) {
    this.#byLabel = options.within ? 'not started' : 'off';
  }

  /** Keeps a Secret in the cache for as long as anyone gets this. `changed` is for its id. */
  watchOf(secret: NamespacedName): Watch<never> {
    const key = keyOf(secret);
    return { id: key, start: (_emit, _context, signal) => onAbort(signal, () => this.#entries.delete(key)) };
  }

  /** `isOwn` says that the caller will create it. If someone else has by then, that write finds out. */
  async read(secret: NamespacedName, get: Get, signal: AbortSignal, isOwn = false): Promise<SecretSnapshot> {
    const key = keyOf(secret);
    get(this.watchOf(secret));
    if (this.#byLabel === 'not started') this.#watchByLabel();
    if (this.#byLabel === 'listing') await this.#listed.wait(signal);
    signal.throwIfAborted();
    const store = new SecretStore(this.options, secret, 'kubernetes.io/tls');
    let entry = this.#entries.get(key) ?? this.#forget(key);
    let snapshot = entry.snapshot?.deref();
    if (!snapshot) {
      const object = entry.packed ? (JSON.parse(entry.packed) as KubeObject | null) : await store.get(signal);
      if (!entry.packed) entry = this.#answered(key, entry, object ?? undefined);
      const read = entry;
      snapshot = store.snapshotOf(object ?? undefined, (written) => this.#wrote(key, read, written));
      entry.snapshot = new WeakRef(snapshot);
    }
    if (!entry.labelled && !(isOwn && entry.version === ABSENT))
      get({ id: `by name ${key}`, start: (_emit, _context, stop) => this.#watchByName(secret, stop) });
    return snapshot;
  }

  #entryOf(object: KubeObject | undefined): CacheEntry {
    if (!object) return { version: ABSENT, labelled: false, packed: 'null', snapshot: undefined };
    const { labels, resourceVersion, managedFields } = object.metadata;
    const metadata = { ...object.metadata, managedFields: managedFields?.map(({ manager }) => ({ manager })) };
    const packed = JSON.stringify({ ...object, metadata });
    return {
      version: Number(resourceVersion),
      labelled: this.#byLabel !== 'off' && labels?.[PART_OF_CERT_MANAGER] === 'true',
      packed: packed.length > MAX_PACKED ? undefined : packed,
      snapshot: undefined,
    };
  }

  /** The next read asks the API server. */
  #forget(key: string): CacheEntry {
    const entry = { version: UNKNOWN, labelled: false };
    this.#entries.set(key, entry);
    return entry;
  }

  /** For the answer to a request that was made while the cache had `before`. A watch may have brought later news since. */
  #answered(key: string, before: CacheEntry, object: KubeObject | undefined): CacheEntry {
    const [now, entry] = [this.#entries.get(key), this.#entryOf(object)];
    if (now !== before && (!now || now.version === UNKNOWN || now.version >= entry.version)) return entry;
    this.#entries.set(key, entry);
    if (before.version !== UNKNOWN && before.version !== entry.version) this.options.changed(key);
    return entry;
  }

  /** Undefined if the write met a conflict. */
  #wrote(key: string, before: CacheEntry, written: KubeObject | undefined): void {
    if (written) this.#answered(key, before, written);
    else if (this.#entries.get(key) === before) this.#forget(key);
  }

  /** Undefined if it was deleted or has lost the label. A list that is behind us may also be of a restored etcd. */
  #saw(key: string, entry: CacheEntry | undefined, from: 'watch' | 'list'): void {
    const known = this.#entries.get(key)?.version;
    if (entry ? entry.version === known : known === undefined || (known === ABSENT && from === 'list')) return;
    if (entry && entry.version > (known ?? UNKNOWN)) this.#entries.set(key, entry);
    else if (entry && from === 'watch') return;
    else this.#forget(key);
    this.options.changed(key);
  }

  #watch(
    query: Omit<Query, 'resource'>,
    listed: (entries: Map<string, CacheEntry>) => void,
    failed: (error: Error) => void,
    signal: AbortSignal,
  ): void {
    const transform = (object: KubeObject): CacheEntry | undefined => {
      const key = keyOf(object.metadata);
      const known = this.#entries.get(key);
      if (known?.version === Number(object.metadata.resourceVersion)) return known;
      return known || this.options.isNamed(key) ? this.#entryOf(object) : undefined;
    };
    const changed = (key: string, entry: CacheEntry | undefined): void => this.#saw(key, entry, 'watch');
    const handler = { transform, replaced: listed, changed, failed };
    this.options.listerWatcher.listAndWatch({ resource: SECRETS, ...query }, handler, signal);
  }

  #watchByName(secret: NamespacedName, signal: AbortSignal): void {
    const key = keyOf(secret);
    // The watcher logs its own failures.
    this.#watch(
      secret,
      (entries) => this.#saw(key, entries.get(key), 'list'),
      () => {},
      signal,
    );
  }

  /** It starts with the first read, so a standby reads no Secret. */
  #watchByLabel(): void {
    const stop = new AbortController();
    onAbort(this.signal, () => stop.abort());
    const become = (state: 'watching' | 'off'): void => {
      this.#byLabel = state;
      this.#listed.release();
    };
    const listed = (entries: Map<string, CacheEntry>): void => {
      for (const [key, { labelled }] of this.#entries)
        if (labelled && !entries.has(key)) this.#saw(key, undefined, 'list');
      for (const [key, entry] of entries) this.#saw(key, entry, 'list');
      become('watching');
    };
    const failed = (error: Error): void => {
      // Until a list works, each Secret is asked for once.
      if (!hasStatus(error, 403)) return become('watching');
      stop.abort();
      listed(new Map());
      become('off');
    };
    this.#byLabel = 'listing';
    this.#watch({ ...this.options.within, labelSelector: `${PART_OF_CERT_MANAGER}=true` }, listed, failed, stop.signal);
  }
}
