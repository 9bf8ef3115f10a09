// The metrics listener's own certificate. The CA is in one Secret, laid out as cert-manager's cainjector does it, so
// that either can follow the other. The leaf lives in memory.
import { X509Certificate } from 'node:crypto';
import { onAbort } from '../base/abort.ts';
import { ALLOW_INJECTION } from '../base/annotations.ts';
import { type Clock, DAY, SECOND } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import { Workqueue, type Outcome } from '../runtime/workqueue.ts';
import type { CertificateAndKey } from '../pki/certificate-and-key.ts';
import { readField } from '../pki/field.ts';
import { makeCa, makeLeaf } from '../pki/sign.ts';
import type { KeyPair, KeyPairSource } from '../serving/listener.ts';
import { bundleIn, caIn, credentialFiles, OWNER } from './stores/format.ts';
import { alive, leafDue, renewalOf, validityFrom } from './rotation/lifetime.ts';
import { type Contents, PermanentError, type Store } from './stores/store.ts';
import { Writer } from './stores/writer.ts';

export interface MetricsTlsSettings {
  store: Store;
  hosts: readonly string[];
  duration: number;
  /** Uses the stored CA if there is one, and writes nothing. */
  dryRun: boolean;
  clock: Clock;
  log: Log;
}

const CA_DURATION = 365 * DAY;
/** Probes may come to the same listener, so it is not left without a certificate for longer than this. */
const PATIENCE = 3 * SECOND;

/** Counted as upstream counts, which does not date its CAs back. */
function caRenewal(ca: CertificateAndKey): number {
  return renewalOf(ca, ca.notBefore);
}

/** Runs on every replica. While the Secret cannot be had, a CA that is stored nowhere stands in. */
export class MetricsTls {
  readonly #writer: Writer;
  #use: (pair: KeyPair) => void = () => {};
  #ca?: CertificateAndKey;
  #served?: { leaf: CertificateAndKey; ca: CertificateAndKey };
  #complaint?: string;

  constructor(private readonly settings: MetricsTlsSettings) {
    this.#writer = new Writer(settings.clock);
  }

  /** Resolves at once: the listener and the controller do not wait for the Secret. */
  readonly keys: KeyPairSource = (use) => {
    this.#use = use;
    return Promise.resolve();
  };

  /** What keeps the listener from answering. */
  notReady(): string[] {
    return this.#served ? [] : ['the metrics listener has no certificate yet'];
  }

  start(signal: AbortSignal): void {
    const { store, clock } = this.settings;
    const queue = new Workqueue({ workers: 1, work: () => this.#reconcile(signal) }, clock, signal);
    const cancel = clock.after(PATIENCE, () => this.#served ?? this.#serve());
    store.watch(() => queue.add(store.name), signal);
    queue.add(store.name);
    onAbort(signal, () => {
      cancel();
      void queue.stop();
    });
  }

  async #reconcile(signal: AbortSignal): Promise<Outcome> {
    const { clock, log } = this.settings;
    try {
      this.#ca = (await this.#storedCa(signal)) ?? this.#ca;
      const due = this.#serve();
      if (this.#complaint) log.info('The metrics certificate is from the stored CA again.');
      this.#complaint = undefined;
      return { is: 'again', after: due - clock.now() };
    } catch (error) {
      if (signal.aborted) return { is: 'done' };
      const complaint = messageOf(error);
      if (complaint !== this.#complaint)
        log.warn(
          `Scrapers may be unable to verify the metrics certificate, which does not affect injection: ${complaint}`,
        );
      this.#complaint = complaint;
      this.#ca = this.#served?.ca;
      this.#serve();
      return { is: 'retry' };
    }
  }

  async #storedCa(signal: AbortSignal): Promise<CertificateAndKey | undefined> {
    const { store, clock, dryRun } = this.settings;
    for (;;) {
      const snapshot = await store.read(signal);
      const { contents } = snapshot;
      if (contents) this.#checkIsOurs(contents);
      const stored = contents && caIn(contents, 'tls');
      const fresh = stored && clock.now() < caRenewal(stored) ? stored : undefined;
      if (dryRun) return alive(stored, clock.now());
      if (contents && fresh && bundleIn(contents).some(({ sha256 }) => sha256 === fresh.sha256)) return fresh;
      const ca = fresh ?? makeCa(validityFrom(clock.now(), CA_DURATION), 'P-384');
      const files = { ...credentialFiles('tls', ca), 'ca.crt': Buffer.from(ca.pem) };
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
