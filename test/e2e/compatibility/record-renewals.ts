// Has the program stop at each stage of a Certificate's renewal and of `rotate`, and keeps what it has stored by then.
import {
  eventually,
  fromCertificate,
  fromSecret,
  namespace,
  Program,
  ref,
  secret,
  startController,
  validatingWebhook,
  type ControlPlane,
} from '../../../harness/index.ts';
import { certificate, conditionOf, isReady, issuer, renew } from './certificates.ts';
import { CANNOT_INJECT, ISSUERS, takeSnapshot, textOf, type Snapshot } from './snapshot.ts';
import { annotatedService, LIFETIMES } from './stored.ts';

/** Centuries, so that the records never come due. */
const [LEAF, CA] = [{ duration: '2160000h' }, { duration: '2400000h', isCA: true }];

const EXTRAS = {
  privateKey: { algorithm: 'RSA', size: 2048 },
  keystores: { pkcs12: { create: true, profile: 'Modern2023', passwordSecretRef: { name: 'password', key: 'value' } } },
  additionalOutputFormats: [{ type: 'DER' }, { type: 'CombinedPEM' }],
  secretTemplate: { labels: { team: 'shop' }, annotations: { 'example.com/note': 'kept' } },
};

/** One stage, in a namespace of its own. */
class Stage {
  constructor(
    readonly cluster: ControlPlane,
    readonly namespace: string,
  ) {}

  get api() {
    return this.cluster.api;
  }

  secret(name: string) {
    return this.api.get(ref('Secret', name, this.namespace));
  }

  certificate(name: string) {
    return ref('Certificate', name, this.namespace);
  }

  async issue(name: string, spec: object) {
    const created = await this.api.create(certificate(this.namespace, name, spec));
    await eventually(async () => isReady(await this.api.get(created)));
  }

  /** The Certificate `web`, with every optional part of a Secret. */
  async selfSigned() {
    await this.api.apply(issuer(this.namespace, 'self'));
    await this.api.create(secret({ value: 'protects nothing' }, { name: 'password', namespace: this.namespace }));
    await this.issue('web', { ...LEAF, ...EXTRAS });
  }

  /** The Certificate `root`, and `leaf` under it. */
  async chain() {
    await this.api.apply(issuer(this.namespace, 'self'));
    await this.issue('root', CA);
    await this.api.create(issuer(this.namespace, 'root', { ca: { secretName: 'root-tls' } }));
    await this.issue('leaf', { ...LEAF, issuerRef: { name: 'root' } });
  }

  /** The Secrets `webhook-tls` and `webhook-tls-ca` of `cainjector issue`. */
  async pair() {
    const args = [`--secret=${this.namespace}/webhook-tls`, `--service=${this.namespace}/webhook`, ...LIFETIMES];
    const { code, output } = await this.#spawn('issue', ...args).exited;
    if (code !== 0) throw new Error(output);
  }

  /** Gives that pair to a Service. Its own certificates would expire in a year, and its CAs in ten. */
  async handToService() {
    for (const name of ['webhook-tls', 'webhook-tls-ca']) {
      await this.api.annotate(await this.secret(name), { 'cainjector/owner': 'Service/webhook' });
    }
    await this.api.create(annotatedService(this.namespace));
  }

  /** Makes a target hold what `NAME-tls` has in `ca.crt` now. */
  async trust(name: string) {
    const source = await this.secret(`${name}-tls`);
    const annotations = name === 'webhook' ? fromSecret(source) : fromCertificate(this.certificate(name));
    const metadata = { name: `${this.namespace}-${name}`, labels: { namespace: this.namespace }, annotations };
    await this.api.apply(validatingWebhook({ ...metadata, caBundle: textOf(source, 'ca.crt') }));
  }

  async atGate(name: string) {
    await eventually(async () => JSON.parse(await this.#annotation(name, 'certificate-state')).next);
    await eventually(async () => conditionOf(await this.api.get(this.certificate(name)), 'Issuing'));
  }

  /** Runs `rotate` until an annotation of `NAME-tls` contains this text. */
  async rotate(args: string[], name: string, annotation: string, text = '') {
    const command = this.#spawn('rotate', `--namespace=${this.namespace}`, '--drop-old-ca', ...args);
    await command
      .waitFor(async () => (await this.#annotation(name, annotation))?.includes(text))
      .finally(() => command.stop());
  }

  async #annotation(name: string, key: string): Promise<string> {
    return (await this.secret(`${name}-tls`)).metadata.annotations[`cainjector/${key}`];
  }

  #spawn(...args: string[]) {
    return new Program(args, { env: { KUBECONFIG: this.cluster.admin.kubeconfig } });
  }
}

type Steps = (stage: Stage, stopController: () => Promise<unknown>) => Promise<void>;

async function rotateRoot(stage: Stage, ...targets: string[]) {
  await stage.chain();
  for (const name of targets) await stage.trust(name);
  await stage.rotate(['certificate/root'], 'root', 'rotation-response');
  await stage.atGate('root');
}

const STAGES: Record<string, Steps> = {
  async settled(stage) {
    await stage.selfSigned();
    await stage.chain();
    await stage.issue('renewed', LEAF);
    await renew(stage.api, stage.certificate('renewed'));
    await eventually(async () => {
      const { objects, secrets } = await takeSnapshot(stage.api, stage.namespace);
      const renewed = objects.find(({ metadata }) => metadata.name === 'renewed')!;
      return renewed.status.revision === 2 && !secrets['renewed-tls-cainjector-next'];
    });
  },
  async 'self-signed-waits'(stage) {
    await stage.selfSigned();
    await stage.trust('web');
    await renew(stage.api, stage.certificate('web'));
    await stage.atGate('web');
  },
  async 'root-waits'(stage) {
    await stage.chain();
    for (const name of ['root', 'leaf']) await stage.trust(name);
    await renew(stage.api, stage.certificate('root'));
    await stage.atGate('root');
  },
  async 'leaf-waits'(stage) {
    await stage.chain();
    await stage.trust('leaf');
    await renew(stage.api, stage.certificate('root'));
    await stage.atGate('leaf');
  },
  async 'rotate-certificate-forced'(stage, stopController) {
    await stage.selfSigned();
    await stage.trust('web');
    await stopController();
    await stage.rotate(['certificate/web', '--force'], 'web', 'rotation-request');
  },
  'rotate-certificate-waits': (stage) => rotateRoot(stage, 'root', 'leaf'),
  async 'rotate-certificate-proven'(stage, stopController) {
    await rotateRoot(stage, 'root');
    await stopController();
    await stage.trust('root');
    await stage.rotate(['certificate/root'], 'root', 'rotation-request', 'provenFor');
  },
  async 'rotate-service-requested'(stage, stopController) {
    await stopController();
    await stage.pair();
    await stage.handToService();
    await stage.trust('webhook');
    await stage.rotate(['service/webhook'], 'webhook', 'rotation-request');
  },
  async 'rotate-service-waits'(stage) {
    await stage.pair();
    await stage.trust('webhook');
    await stage.rotate(['secret/webhook-tls'], 'webhook', 'next-ca-published');
    await stage.handToService();
  },
};

export async function recordRenewals(cluster: ControlPlane, version: string) {
  const { kubeconfig } = await cluster.identity(CANNOT_INJECT);
  const snapshots: Record<string, Snapshot> = {};
  for (const [name, steps] of Object.entries(STAGES)) {
    const stage = new Stage(cluster, `${name}-${version.replace(/\W/g, '-')}`);
    await cluster.api.create(namespace(stage.namespace));
    const controller = await startController({ kubeconfig, args: [...ISSUERS, `--namespace=${stage.namespace}`] });
    await steps(stage, () => controller.stop()).finally(() => controller.stop());
    snapshots[name] = await takeSnapshot(cluster.api, stage.namespace);
  }
  return snapshots;
}
