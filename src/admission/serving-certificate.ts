// The webhook's own certificate, and its CA in the two webhook configurations. Every replica keeps both, with or without
// the Lease, so a new Pod depends on no other. All writes are conditional, so replicas agree.
import { bytesAt } from '../api/certificate-request.ts';
import { type Clock, SECOND } from '../base/clock.ts';
import { at, listAt } from '../base/json.ts';
import { messageOf } from '../base/text.ts';
import { MUTATING_WEBHOOKS, type TargetKind, VALIDATING_WEBHOOKS } from '../injector/targets/kinds.ts';
import { serviceHosts } from '../issuer/controllers/services/service.ts';
import { CA_DURATION, LEAF_DURATION } from '../issuer/dedicated-ca/lifetime.ts';
import { Rotator } from '../issuer/dedicated-ca/rotator.ts';
import { certificatesIn, signed } from '../issuer/lifecycle/chain.ts';
import { PROPAGATION, type TrustView } from '../issuer/lifecycle/gate.ts';
import { COMMAND } from '../issuer/stores/format.ts';
import { type ClusterAccess, secretStores } from '../issuer/stores/secret-store.ts';
import type { Store } from '../issuer/stores/store.ts';
import { hasStatus } from '../kube/errors.ts';
import type { NamespacedName } from '../kube/names.ts';
import { type KubeObject, nameOf } from '../kube/resource.ts';
import { type Certificate, toBundle, without } from '../pki/certificate.ts';
import { Controller } from '../runtime/controller.ts';
import type { Manager } from '../runtime/manager.ts';
import { Reporter } from '../runtime/reporter.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { WriteLimiter } from '../runtime/write-limiter.ts';
import type { KeyPair } from '../serving/key-files.ts';

export interface ServingSettings extends ClusterAccess {
  /** For dates. */
  clock: Clock;
  /** The certificate is for this Service, and is kept in its namespace as `NAME-tls`. */
  service: NamespacedName;
  /** The name of both configurations. */
  configuration: string;
  use(pair: KeyPair): void;
}

interface Configuration {
  kind: TargetKind;
  /** `Kind NAME`. */
  name: string;
  object?: KubeObject;
  /** What each webhook's `caBundle` holds. */
  bundles: Certificate[][];
}

const KINDS = [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS];
const KEY = 'webhook';

function trustedBy({ bundles: [first = [], ...others] }: Configuration): Certificate[] {
  return first.filter((ca) => others.every((bundle) => without([ca], bundle).length === 0));
}

export class ServingCertificate {
  /** The certificate on the listener. */
  served?: Certificate;
  readonly #rotator: Rotator;
  readonly #secret: Store;
  readonly #reporter: Reporter;
  readonly #limiter = new WriteLimiter();
  #missing = ['the webhook has no certificate yet'];
  /** When both configurations were first seen to trust the next certificate. */
  #trusted?: { sha256: string; at: number };

  constructor(
    manager: Manager,
    private readonly settings: ServingSettings,
  ) {
    const { service, configuration, clock, client, listerWatcher } = settings;
    const stores = secretStores(settings, { ...service, name: `${service.name}-tls` });
    const policy = { hosts: serviceHosts(service), duration: LEAF_DURATION, caDuration: CA_DURATION };
    this.#secret = stores.leaf;
    this.#reporter = new Reporter(manager);
    this.#rotator = new Rotator({
      ...stores,
      clock,
      // As a sidecar's, so that `cainjector rotate secret/NAME-tls` works on it. The Service is not annotated.
      owner: COMMAND,
      policy: () => ({ ...policy, exactTime: client.serverTime() !== undefined }),
      targets: (signal) => this.#view(signal),
      report: ({ type, reason, message }) => this.#reporter.event(undefined, type, { reason, message }),
    });
    const controller = new Controller<true, true>(manager, {
      workers: 1,
      added: () => true,
      reconcile: (_, { signal }) => this.#reconcile(signal),
    });
    const changed = (): void => controller.enqueue(KEY);
    this.#rotator.watch(changed, manager.signal);
    for (const { resource } of KINDS) {
      // The watcher logs its own failures.
      const handler = { transform: () => true, replaced: changed, changed, failed() {} };
      listerWatcher.listAndWatch({ resource, name: configuration }, handler, manager.signal);
    }
    controller.set(KEY, true);
  }

  /** Why the API server cannot call this replica. */
  notReady(): string[] {
    return this.#missing;
  }

  #read(signal: AbortSignal): Promise<Configuration[]> {
    const { client, configuration: name } = this.settings;
    const read = async (kind: TargetKind): Promise<Configuration> => {
      const object = await client.get({ resource: kind.resource, name }, { signal });
      const bundles = listAt(object, 'webhooks').map((each) =>
        certificatesIn(bytesAt(at(each, 'clientConfig'), 'caBundle')),
      );
      return { kind, name: `${kind.kind} ${name}`, object, bundles };
    };
    return Promise.all(KINDS.map(read));
  }

  async #view(signal: AbortSignal): Promise<TrustView> {
    const found = (await this.#read(signal)).filter(({ object }) => object);
    return { targets: found.map((each) => ({ name: each.name, trusted: trustedBy(each) })) };
  }

  /** Adds what is lacking, and leaves it to the injector to take CAs out. The watch brings the result. */
  async #inject(
    { kind, name, object, bundles }: Configuration,
    cas: Certificate[],
    signal: AbortSignal,
  ): Promise<void> {
    if (!object) return;
    const now = this.settings.clock.now();
    const operations = bundles.flatMap((held, index) => {
      const bundle = [...cas, ...without(held, cas).filter(({ notAfter }) => now < notAfter)];
      const value = Buffer.from(toBundle(bundle)).toString('base64');
      const operation = { op: 'add', path: `/webhooks/${index}/clientConfig/caBundle`, value } as const;
      return without(cas, held).length > 0 ? [operation] : [];
    });
    if (operations.length === 0) return;
    if (this.#limiter.take(this.settings.clock.monotonic()) > 0)
      throw new Error(`the caBundle of ${name} keeps being changed by another writer. Have it ignore that field`);
    const version = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: object.metadata.resourceVersion,
    } as const;
    try {
      await this.settings.client.patch(
        { resource: kind.resource, name: object.metadata.name },
        [version, ...operations],
        { signal },
      );
    } catch (cause) {
      if (hasStatus(cause, 404, 409)) return;
      const fix = hasStatus(cause, 403) ? `. Grant patch on that name of ${nameOf(kind.resource)}` : '';
      throw new Error(`${name} cannot be patched: ${messageOf(cause)}${fix}`, { cause });
    }
  }

  /** Returns when to look again. */
  async #serve(signal: AbortSignal): Promise<number> {
    // In this order, a replica with an outdated Secret cannot put back a CA that has just been dropped.
    const configurations = await this.#read(signal);
    const { files = {} } = (await this.#secret.read(signal)).contents ?? {};
    const [[leaf], cas] = [certificatesIn(files['tls.crt']), certificatesIn(files['ca.crt'])];
    const [cert, key] = [files['tls.crt']?.toString(), files['tls.key']?.toString()];
    if (!leaf || !cert || !key) return Infinity;
    const refusing = (certificate: Certificate): Configuration[] =>
      configurations.filter((each) => !trustedBy(each).some((ca) => signed(ca, certificate)));

    // After the loss of both Secrets the CA is new. What is on the listener works, and stays until the next one does.
    const now = this.settings.clock.now();
    if (refusing(leaf).length > 0) this.#trusted = undefined;
    else if (this.#trusted?.sha256 !== leaf.sha256) this.#trusted = { sha256: leaf.sha256, at: now };
    const works = this.served && now < this.served.notAfter && refusing(this.served).length === 0;
    const switchAt = works ? (this.#trusted?.at ?? Infinity) + PROPAGATION : now;
    if (this.served?.sha256 !== leaf.sha256 && now >= switchAt) {
      this.settings.use({ cert, key });
      this.served = leaf;
    }
    this.#missing = refusing(this.served ?? leaf).map(({ name, object }) =>
      object
        ? `${name} does not hold the webhook's CA yet`
        : `${name} does not exist, so nothing guards CertificateRequests. Install it, or correct --webhook-configuration-name.`,
    );
    for (const configuration of configurations) await this.#inject(configuration, cas, signal);
    return this.served?.sha256 === leaf.sha256 ? Infinity : switchAt;
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    // A certificate that cannot be renewed is still served.
    const idle = await this.#rotator.ensure(signal).catch((error: Error) => error);
    const recheckAt = await this.#serve(signal).catch((error: Error) => error);
    signal.throwIfAborted();
    if (idle instanceof Error || recheckAt instanceof Error) {
      const message = `The webhook's certificate cannot be kept: ${messageOf(idle instanceof Error ? idle : recheckAt)}`;
      if (!this.served) this.#missing = [message];
      this.#reporter.problems(undefined, [{ reason: 'WriteFailed', message }]);
      return { is: 'retry', notBefore: SECOND };
    }
    this.#reporter.problems(undefined, [], "The webhook's certificate is in order again.");
    return { is: 'done', recheckAfter: Math.min(idle.until, recheckAt) - this.settings.clock.now() };
  }
}
