// The metrics listener's own certificate. The CA is in one Secret, laid out as cert-manager's cainjector does it, so
// that either can follow the other. The leaf lives in memory.
import { X509Certificate } from 'node:crypto';
import { onAbort } from '../../base/abort.ts';
import { ALLOW_INJECTION } from '../../base/annotations.ts';
import { type Clock, DAY, SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { readField } from '../../pki/field.ts';
import { makeCa, makeLeaf } from '../../pki/sign.ts';
import { Controller } from '../../runtime/controller.ts';
import type { Component, Manager } from '../../runtime/manager.ts';
import { Reporter } from '../../runtime/reporter.ts';
import type { Outcome } from '../../runtime/workqueue.ts';
import type { KeyPair, KeyPairSource } from '../../serving/key-files.ts';
import { alive, leafDue, renewalOf, validityFrom } from '../dedicated-ca/lifetime.ts';
import { bundleIn, caIn, keyPairFiles, OWNER } from '../stores/format.ts';
import { type Contents, PermanentError, type Store } from '../stores/store.ts';
import { Writer } from '../stores/writer.ts';

export interface MetricsTlsSettings {
  store: Store;
  hosts: readonly string[];
  duration: number;
  /** For dates. */
  clock: Clock;
}

const CA_DURATION = 365 * DAY;
/** Probes may come to the same listener, so it is not left without a certificate for longer than this. */
const MAX_WAIT_FOR_SECRET = 3 * SECOND;
/** A CA that starts later than this was dated by a wrong clock. Upstream does not date its CAs back, so some may. */
const MAX_HEAD_START = 300 * SECOND;

/** Counted from `notBefore`, as upstream does. */
function caRenewal(ca: CertificateAndKey): number {
  return renewalOf(ca, ca.notBefore);
}

/** Runs on every replica. While the Secret cannot be read, it signs with a CA that is kept in memory. */
export class MetricsTls implements Component {
  readonly #writer: Writer;
  readonly #reporter: Reporter;
  #use: (pair: KeyPair) => void = () => {};
  #ca?: CertificateAndKey;
  #served?: { leaf: CertificateAndKey; ca: CertificateAndKey };

  constructor(
    private readonly manager: Manager,
    private readonly settings: MetricsTlsSettings,
  ) {
    this.#writer = new Writer(settings.clock);
    this.#reporter = new Reporter(manager);
  }

  /** Resolves at once: the listener and the controller do not wait for the Secret. */
  readonly keys: KeyPairSource = (use) => {
    this.#use = use;
    return Promise.resolve();
  };

  notReady(): string[] {
    return this.#served ? [] : ['the metrics listener has no certificate yet'];
  }

  start(signal: AbortSignal): void {
    const { store, clock } = this.settings;
    const controller = new Controller<Store, Store>(this.manager, {
      workers: 1,
      added: () => store,
      reconcile: (_, attempt) => this.#reconcile(attempt.signal),
    });
    onAbort(
      signal,
      clock.after(MAX_WAIT_FOR_SECRET, () => this.#served ?? this.#serve()),
    );
    store.watch(() => controller.enqueue(store.name), signal);
    controller.set(store.name, store);
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    try {
      this.#ca = (await this.#storedCa(signal)) ?? this.#ca;
      const due = this.#serve();
      this.#reporter.problems(undefined, [], 'The metrics certificate is from the stored CA again.');
      return { is: 'done', recheckAfter: due - this.settings.clock.now() };
    } catch (error) {
      signal.throwIfAborted();
      const message = `Scrapers may be unable to verify the metrics certificate, which does not affect injection: ${messageOf(error)}`;
      const reason = error instanceof PermanentError ? error.reason : 'WriteFailed';
      this.#reporter.problems(undefined, [{ reason, message }]);
      this.#ca = this.#served?.ca;
      this.#serve();
      return { is: 'retry' };
    }
  }

  /** A dry run uses the stored CA if there is one, and writes nothing. */
  async #storedCa(signal: AbortSignal): Promise<CertificateAndKey | undefined> {
    const { store, clock } = this.settings;
    for (;;) {
      const snapshot = await store.read(signal);
      const { contents } = snapshot;
      if (contents) this.#checkIsOurs(contents);
      const now = clock.now();
      const stored = contents && caIn(contents, 'tls');
      const fresh = stored && now >= stored.notBefore - MAX_HEAD_START && now < caRenewal(stored) ? stored : undefined;
      if (this.manager.dryRun) return alive(stored, now);
      if (contents && fresh && bundleIn(contents).some(({ sha256 }) => sha256 === fresh.sha256)) return fresh;
      const ca = fresh ?? makeCa(validityFrom(now, CA_DURATION), 'P-384');
      const files = { ...keyPairFiles('tls', ca), 'ca.crt': Buffer.from(ca.pem) };
      if (await this.#writer.replace(snapshot, { files, annotations: { [ALLOW_INJECTION]: 'true' } }, signal))
        return ca;
    }
  }

  /** This layout records no owner. But a mistyped name must not cost someone their serving certificate. */
  #checkIsOurs(contents: Contents): void {
    const [certificate] = readField(contents.files['tls.crt'] ?? Buffer.of()).certificates;
    if (contents.annotations[OWNER] === undefined && (!certificate || new X509Certificate(certificate.pem).ca)) return;
    throw new PermanentError(
      'NotOwned',
      `${this.settings.store.name} holds someone else's certificate, and is left alone. ` +
        'Choose another with --metrics-dynamic-serving-ca-secret-name.',
    );
  }

  /** Puts a good leaf on the listener, and returns when to look again. */
  #serve(): number {
    const { hosts, duration, clock } = this.settings;
    const now = clock.now();
    const ca = (this.#ca = alive(this.#ca, now) ?? makeCa(validityFrom(now, CA_DURATION)));
    let leaf = this.#served?.ca.sha256 === ca.sha256 ? this.#served.leaf : undefined;
    if (!leaf || now >= leafDue(leaf, ca)) {
      leaf = makeLeaf(ca, hosts, validityFrom(now, duration));
      this.#served = { leaf, ca };
      this.#use({ cert: leaf.pem, key: leaf.key });
    }
    return Math.min(leafDue(leaf, ca), now < caRenewal(ca) ? caRenewal(ca) : ca.notAfter);
  }
}
