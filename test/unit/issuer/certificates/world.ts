// The Certificate issuer's own reconciles, on a clock that the test moves and a store that it can crash and restore.
import type { KubeObject } from '../../../../harness/kinds.ts';
import { nextStatus } from '../../../../src/api/status.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { Inventory } from '../../../../src/issuer/controllers/certificates/inventory.ts';
import { reconcileIssuer } from '../../../../src/issuer/controllers/certificates/issuers.ts';
import { reconcileCertificate } from '../../../../src/issuer/controllers/certificates/reconcile.ts';
import { generateKey } from '../../../../src/issuer/lifecycle/keys.ts';
import { SecretStore } from '../../../../src/issuer/stores/secret-store.ts';
import { Writer } from '../../../../src/issuer/stores/writer.ts';
import { ApiError } from '../../../../src/kube/errors.ts';
import { readField } from '../../../../src/pki/field.ts';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const START = Date.parse('2030-01-01T00:00:00Z');
const NAMESPACE = 'shop';

export class World {
  now = START;
  readonly secrets = new Map<string, KubeObject>();
  readonly certificates = new Map<string, KubeObject>();
  readonly issuers = new Map<string, KubeObject>();
  readonly events: { name: string; type: string; reason: string }[] = [];
  readonly summaries = new Map<string, KubeObject>();
  /** Called after each write of a Secret. */
  wrote: (name: string) => void = () => {};
  /** The process dies in place of this many writes from now. */
  crashAfter = Infinity;
  secretWrites = 0;
  /** What `wrote` threw. The issuer takes it for a failed write, and would hide it from the test. */
  #failure: unknown;
  #version = 0;
  #memories = new Map();
  readonly #handlers = new Map();
  /** By `Kind NAME`: when each object is next reconciled, and what it read last time. */
  readonly #due = new Map<string, number>();
  readonly #reads = new Map<string, Set<string>>();
  readonly #context;

  constructor(readonly overlap = DAY) {
    const clock = { ...systemClock, now: () => this.now, monotonic: () => this.now - START };
    const signal = new AbortController().signal;
    const put = async (_resource, secret) => {
      const before = this.secrets.get(secret.metadata.name);
      if (before?.metadata.resourceVersion !== secret.metadata.resourceVersion) throw new ApiError(409, 'conflict');
      this.#mayCrash();
      this.secretWrites++;
      try {
        return this.putSecret(secret);
      } catch (error) {
        this.#failure ??= error;
        throw error;
      }
    };
    const client = {
      get: async ({ name }) => this.secrets.get(name),
      create: put,
      update: put,
      json: async ({ path }) => (this.#mayCrash(), this.secrets.delete(path.split('/').at(-1))),
      serverTime: () => undefined,
    };
    const listerWatcher = {
      listAndWatch: ({ resource }, handler) => (
        this.#handlers.set(resource.plural, handler),
        handler.replaced(new Map())
      ),
    };
    const scope = { onlySources: [], ignoreNamespaces: [] };
    const settings = { client, listerWatcher, clock, scope, overlap, clusterResourceNamespace: 'system' };
    // As in the cache, a Secret that has not changed is parsed once.
    const snapshots = new WeakMap();
    const read = async (name, get) => {
      get({ id: `${NAMESPACE}/${name.name}` });
      const object = this.secrets.get(name.name);
      const snapshot = snapshots.get(object) ?? new SecretStore(settings, name, 'kubernetes.io/tls').snapshotOf(object);
      if (object) snapshots.set(object, snapshot);
      return snapshot;
    };
    this.#context = {
      ...settings,
      inventory: new Inventory({ ...settings, changed() {}, notify: (id) => this.#notify(id), listed() {} }, signal),
      secrets: { read },
      trust: { viewOf: () => ({ targets: [] }) },
      // An RSA key too is made at once, and not in the background.
      keys: { get: (_certificate, spec) => generateKey(spec), forget() {} },
      reporter: { event: ({ name }, type, { reason }) => this.events.push({ name, type, reason }) },
      signal: signal,
    };
  }

  #notify(id: string) {
    for (const [key, ids] of this.#reads) if (ids.has(id)) this.#due.set(key, this.now);
  }

  #mayCrash() {
    if (this.crashAfter-- <= 0) throw new Error('crashed');
  }

  #store(object, wakes = true) {
    const isIssuer = object.kind === 'Issuer';
    (isIssuer ? this.issuers : this.certificates).set(object.metadata.name, object);
    const handler = this.#handlers.get(isIssuer ? 'issuers' : 'certificates');
    handler.changed(this.#keyOf(object), handler.transform(object));
    if (wakes) this.#due.set(`${object.kind} ${object.metadata.name}`, this.now);
  }

  #keyOf({ metadata }) {
    return `${NAMESPACE}/${metadata.name}`;
  }

  #apply(kind: string, name: string, spec: object, annotations?: object) {
    const before = (kind === 'Issuer' ? this.issuers : this.certificates).get(name);
    const metadata = {
      namespace: NAMESPACE,
      name,
      uid: name,
      generation: (before?.metadata.generation ?? 0) + 1,
      creationTimestamp: before?.metadata.creationTimestamp ?? new Date(this.now).toISOString(),
      annotations: annotations ?? before?.metadata.annotations,
    };
    this.#store({ kind, metadata, spec: { ...before?.spec, ...spec }, status: before?.status });
  }

  issuer(name: string, spec: object = { ca: { secretName: name } }) {
    this.#apply('Issuer', name, spec);
  }

  /** Creates or edits it. Its Secret has its name. */
  certificate(name: string, issuer: string, spec: object = {}, annotations?: object) {
    const first = { secretName: name, commonName: name, privateKey: { algorithm: 'ECDSA' } };
    const fields = { ...(this.certificates.has(name) ? {} : first), issuerRef: { name: issuer }, ...spec };
    this.#apply('Certificate', name, fields, annotations);
  }

  /** A CA's Certificate, and an Issuer of that name. */
  ca(name: string, issuer: string, spec: object = {}, annotations?: object) {
    this.certificate(name, issuer, { isCA: true, ...spec }, annotations);
    this.issuer(name);
  }

  /** As `cmctl renew`. */
  renew(name: string) {
    const object = this.certificates.get(name);
    const conditions = { Issuing: { status: true, reason: 'ManuallyTriggered', message: '' } };
    this.#store({ ...object, status: nextStatus(object, { conditions }, this.now) ?? object.status });
  }

  putSecret(secret) {
    const stored = JSON.parse(JSON.stringify(secret));
    Object.assign(stored.metadata, { namespace: NAMESPACE, resourceVersion: String(++this.#version) });
    this.secrets.set(stored.metadata.name, stored);
    this.#notify(this.#keyOf(stored));
    this.wrote(stored.metadata.name);
    return stored;
  }

  deleteSecret(name: string) {
    this.secrets.delete(name);
    this.#notify(`${NAMESPACE}/${name}`);
  }

  annotate(name: string, annotations: object) {
    const secret = this.secrets.get(name);
    this.putSecret({
      ...secret,
      metadata: { ...secret.metadata, annotations: { ...secret.metadata.annotations, ...annotations } },
    });
  }

  read(name: string) {
    const { data = {}, metadata } = this.secrets.get(name) ?? {};
    const file = (key: string) => Buffer.from(data[key] ?? '', 'base64');
    const [chain, roots] = ['tls.crt', 'ca.crt'].map((key) => readField(file(key)).certificates);
    return { chain, roots, file, ca: data['ca.crt'], key: data['tls.key'], annotations: metadata?.annotations ?? {} };
  }

  condition(name: string, type: string) {
    return this.certificates.get(name).status?.conditions.find((each) => each.type === type);
  }

  async #reconcile(key: string) {
    const { inventory, clock } = this.#context;
    const [kind, name] = key.split(' ');
    const isIssuer = kind === 'Issuer';
    const object = (isIssuer ? this.issuers : this.certificates).get(name);
    const item = (isIssuer ? inventory.issuers : inventory.certificates).byKey.get(this.#keyOf(object));
    if (!this.#memories.has(name)) this.#memories.set(name, { writer: new Writer(clock) });
    const reads = new Set<string>();
    this.#reads.set(key, reads);
    const context = { ...this.#context, get: ({ id }) => reads.add(id) };
    const reconcile = isIssuer ? reconcileIssuer : reconcileCertificate;
    const { summary, status: change } = await reconcile(context, item, object, this.#memories.get(name));
    if (this.#failure) throw this.#failure;
    if (!isIssuer) this.summaries.set(name, summary);
    this.#due.set(key, summary.recheckAt ?? Infinity);
    const status = change && nextStatus(object, change, this.now);
    if (status && this.crashAfter-- > 0) this.#store({ ...object, status }, false);
    if (this.crashAfter >= 0) return;
    this.crashAfter = Infinity;
    this.#memories = new Map();
    for (const each of this.#due.keys()) this.#due.set(each, this.now);
  }

  /** Reconciles what a watch or a timer has woken, and nothing else. Returns when the next timer is due. */
  async settle(): Promise<number> {
    for (let count = 0; count < 500; count++) {
      // Leaves come first, so that nothing relies on the order in which a tree is reconciled.
      const [key] = [...this.#due].findLast(([, time]) => time <= this.now) ?? [];
      if (!key) return Math.min(...this.#due.values());
      await this.#reconcile(key);
    }
    throw new Error('it never comes to rest');
  }

  /** `each` is called at every moment at which the issuer has run. */
  async run(duration: number, each = () => {}) {
    const end = this.now + duration;
    for (let next = await this.settle(); ; next = await this.settle()) {
      each();
      this.now = Math.min(next, end);
      if (next > end) return;
    }
  }
}
