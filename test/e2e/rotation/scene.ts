import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import {
  admissionCall,
  bundlesOf,
  certificatesIn,
  eventually,
  eventuallyPasses,
  fromCertificate,
  fromSecret,
  type KubeObject,
  namespace,
  READ,
  rule,
  type TestCluster,
  UPSTREAM_PERMISSIONS,
  validatingWebhook,
  type WebhookOptions,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import type { Tenant } from '../certificates/objects.ts';
import { SecretPair, SERVING_SECRET, textOf } from '../issuer/stored.ts';

export const REQUEST = 'cainjector/rotation-request';
export const NEVER = { privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } };

const ISSUER_RULES = [
  rule('', ['services'], READ),
  rule('', ['secrets'], ['create', 'update', 'delete']),
  rule('cert-manager.io', ['issuers', 'clusterissuers'], READ),
  rule('cert-manager.io', ['certificates/status', 'issuers/status', 'clusterissuers/status'], ['update', 'patch']),
  rule('coordination.k8s.io', ['leases'], READ),
];
export const ISSUER = { ...UPSTREAM_PERMISSIONS, rules: [...UPSTREAM_PERMISSIONS.rules, ...ISSUER_RULES] };

/** The same, but it cannot patch a validating webhook configuration. */
export const CANNOT_PATCH = {
  ...ISSUER,
  rules: ISSUER.rules.flatMap((each) =>
    each.resources.includes('validatingwebhookconfigurations')
      ? [
          { ...each, verbs: READ },
          { ...each, resources: ['mutatingwebhookconfigurations'] },
        ]
      : [each],
  ),
};

export const sha256Of = (fingerprint: string) => fingerprint.replaceAll(':', '').toLowerCase();

/** Repeats a step until the test ends, or until the function that it returns is called. */
function repeat(step: () => Promise<unknown>, pause: number): () => Promise<void> {
  let running = true;
  const loop = (async () => {
    for (; running; await sleep(pause)) await step();
  })();
  const stop = () => ((running = false), loop);
  onTestFinished(stop);
  return stop;
}

/** A server that loads its Secret as a Pod does: some time after each change, or while it is `stuck` not at all. */
export class Pod {
  stuck = false;
  loaded?: { cert: string; key: string };

  constructor(readonly server: WebhookServer) {}

  async mount(cluster: TestCluster, secret: KubeObject) {
    const load = async () => {
      const stored = await cluster.api.find(secret);
      if (!stored || this.stuck || textOf(stored, 'tls.crt') === this.loaded?.cert) return;
      this.server.setCertificate((this.loaded = { cert: textOf(stored, 'tls.crt'), key: textOf(stored, 'tls.key') }));
    };
    repeat(load, 200);
    await eventually(() => this.loaded, { what: 'the first certificate' });
  }
}

/** A namespace of one test's own, with servers, their targets, and calls that must all succeed. */
export class Scene {
  ns!: string;
  pair!: SecretPair;
  readonly #failures: string[] = [];
  readonly #traffic: (() => Promise<void>)[] = [];
  #calls = 0;

  constructor(readonly cluster: TestCluster) {}

  async init() {
    this.ns = (await this.cluster.api.create(namespace())).metadata.name;
    this.pair = new SecretPair(this.cluster.api, 'tls', this.ns);
    return this;
  }

  controller(args: string[] = [], kubeconfig = this.cluster.controller.kubeconfig) {
    return this.cluster.startController(['--enable-issuer', `--namespace=${this.ns}`, ...args], { kubeconfig });
  }

  async pod(name: string) {
    return new Pod(await this.cluster.startWebhook({ name, namespace: this.ns }));
  }

  /** The Service `web` with its Secret `tls`, once a controller that runs has issued it. */
  async annotatedService() {
    const pod = await this.pod('web');
    await this.cluster.api.annotate(pod.server.service, { [SERVING_SECRET]: 'tls' });
    await pod.mount(this.cluster, this.pair.leaf);
    return pod;
  }

  /** It is deleted with the test, so that later ones have no target whose server is gone. */
  async target({ server }: Pod, build = validatingWebhook, options: WebhookOptions = {}) {
    const annotations = fromSecret(this.pair.leaf);
    const target = await this.cluster.api.create(
      build({ clientConfig: server.clientConfig, intercept: true, annotations, ...options }),
    );
    onTestFinished(() => this.cluster.api.delete(target));
    return target;
  }

  /** A webhook configuration that is called from now on. */
  async calledWebhook(pod: Pod, build = validatingWebhook, options: WebhookOptions = {}) {
    const target = await this.target(pod, build, options);
    await this.keepCalling(() => admissionCall(this.cluster.api, target));
    return target;
  }

  /** A server with a Certificate of this name, and a webhook configuration that calls it. */
  async deploy(tenant: Tenant, name: string, spec: object, options = {}) {
    const pod = await this.pod(name);
    const certificate = await tenant.certificate(name, { dnsNames: pod.server.hosts, ...NEVER, ...spec });
    await pod.mount(this.cluster, tenant.secretRef(`${name}-tls`));
    const target = await this.calledWebhook(pod, undefined, { annotations: fromCertificate(certificate), ...options });
    return { pod, certificate, target, leaked: pod.loaded! };
  }

  async expectOldKeyRefused({ pod, target, leaked }: Awaited<ReturnType<Scene['deploy']>>) {
    expect(pod.loaded!.key).not.toBe(leaked.key);
    pod.stuck = true;
    pod.server.setCertificate(leaked);
    await expect(admissionCall(this.cluster.api, target)).rejects.toThrow('unknown authority');
  }

  async keepCalling(call: () => Promise<unknown>) {
    await eventuallyPasses(async () => void (await call()), { what: 'the first call' });
    const step = () =>
      call().then(
        () => this.#calls++,
        (error) => this.#failures.push(error.message),
      );
    this.#traffic.push(repeat(step, 40));
  }

  /** Makes some more calls, and ends them. */
  async expectNoCallFailed() {
    const goal = this.#calls + 5 * this.#traffic.length;
    await eventually(() => this.#calls >= goal || this.#failures.length > 0);
    await Promise.all(this.#traffic.splice(0).map((stop) => stop()));
    expect(this.#failures).toEqual([]);
  }

  rotate(...args: string[]) {
    return this.cluster.spawn(['rotate', '-n', this.ns, ...args]);
  }

  /** The fingerprints in a target's first bundle. */
  async trusted(target: KubeObject) {
    return certificatesIn(bundlesOf(await this.cluster.api.get(target))[0]).map((ca) => ca.fingerprint256);
  }

  async annotations(secret = this.pair.leaf) {
    return (await this.cluster.api.get(secret)).metadata.annotations;
  }
}
