// A webhook on the local control plane, whose workloads the test itself rolls out, as their controllers would.
import { onTestFinished } from 'vitest';
import type { PodNetwork, TestApp, TestPod } from '../../../harness/pod-network.ts';
import {
  ALLOW_INJECTION,
  eventsOf,
  eventually,
  fromSecret,
  type KubeObject,
  objectPath,
  ref,
  secret,
  type TestCertificate,
  type TestCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';
import { textOf } from '../issuer/stored.ts';

export const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
const MERGE = { 'content-type': 'application/merge-patch+json' };
const ONE_POD = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
const MOUNT = {
  spec: { volumes: [{ name: 'tls', secret: { secretName: 'tls' } }] },
  container: { volumeMounts: [{ name: 'tls', mountPath: '/tls' }] },
};

export class Shop {
  app!: TestApp;
  secret!: KubeObject;
  readonly #pods = new Map<string, TestPod[]>();

  constructor(private readonly cluster: TestCluster) {}

  get namespace(): string {
    return this.app.namespace;
  }

  async open(network: PodNetwork): Promise<this> {
    this.app = await network.deploy(this.cluster.api, { replicas: 0 });
    this.secret = ref('Secret', 'tls', this.namespace);
    return this;
  }

  /** Stores a new certificate. No Pod loads it by itself. */
  async renew(ca: TestCertificate, files: Record<string, string> = {}, annotations = {}): Promise<TestCertificate> {
    const leaf = await ca.issue({ hosts: this.app.hosts });
    const metadata = { ...this.secret.metadata, annotations: { [ALLOW_INJECTION]: 'true', ...annotations } };
    await this.cluster.api.apply(
      secret({ 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': ca.cert, ...files }, metadata),
    );
    return leaf;
  }

  async webhook(options = {}): Promise<KubeObject> {
    const { clientConfig } = this.app;
    const annotations = fromSecret(this.secret);
    const target = await this.cluster.api.create(
      validatingWebhook({ clientConfig, intercept: true, annotations, ...options }),
    );
    onTestFinished(() => this.cluster.api.delete(target));
    return target;
  }

  manifest(name: string, spec: KubeObject = {}): KubeObject {
    const { labels } = this.app;
    const containers = [{ name: 'server', image: 'none', ...MOUNT.container }];
    const template = { metadata: { labels }, spec: { containers, ...MOUNT.spec } };
    return {
      ...ref('Deployment', name, this.namespace),
      spec: { selector: { matchLabels: labels }, template, ...spec },
    };
  }

  /** Applies a Deployment with one Pod. */
  async deploy(name: string, spec?: KubeObject): Promise<KubeObject> {
    const deployment = await this.cluster.api.apply(this.manifest(name, spec));
    await this.rollOut(deployment);
    return deployment;
  }

  podOf({ metadata }: KubeObject): TestPod {
    return this.#pods.get(metadata.name)!.at(-1)!;
  }

  /** Has a Pod load what the Secret holds now. */
  async load({ server }: TestPod): Promise<void> {
    const stored = await this.cluster.api.get(this.secret);
    server.setCertificate({ cert: textOf(stored, 'tls.crt'), key: textOf(stored, 'tls.key') });
  }

  /** Replaces its Pod with one that has loaded the Secret, or else serves this. */
  async rollOut(deployment: KubeObject, serves?: TestCertificate): Promise<void> {
    const { api } = this.cluster;
    const { name, generation } = (await api.get(deployment)).metadata;
    const pod = await this.app.addPod({ deployment: name, ...MOUNT, ready: false });
    if (serves) pod.server.setCertificate(serves);
    else await this.load(pod);
    const state = { running: { startedAt: new Date().toISOString().replace(/\.\d+/, '') } };
    const containerStatuses = [{ name: 'server', image: 'none', imageID: '', ready: true, restartCount: 0, state }];
    await this.#setStatus(ref('Pod', pod.name, this.namespace), { containerStatuses });
    pod.ready = true;
    const old = this.#pods.get(name) ?? [];
    for (const each of old) this.app.pods.splice(this.app.pods.indexOf(each), 1);
    await this.app.publish();
    for (const each of old) await api.delete(ref('Pod', each.name, this.namespace));
    this.#pods.set(name, [pod]);
    await this.#setStatus(deployment, { observedGeneration: generation, ...ONE_POD });
  }

  /** Takes a restart and its record away before any Pod is replaced, as `kubectl rollout undo` does. */
  async undo(deployment: KubeObject): Promise<void> {
    const bare = { metadata: { annotations: null } };
    const undone = await this.cluster.api.patch(deployment, { ...bare, spec: { template: bare } });
    await this.#setStatus(deployment, { observedGeneration: undone.metadata.generation, ...ONE_POD });
  }

  async restartsOf(deployment: KubeObject): Promise<number> {
    const { annotations } = (await this.cluster.api.get(deployment)).metadata;
    return JSON.parse(annotations?.['cainjector/restarts'] ?? '{"restarts":[]}').restarts.length;
  }

  restarted(deployment: KubeObject, times: number): Promise<unknown> {
    const what = `restart ${times} of ${deployment.metadata.name}`;
    return eventually(async () => (await this.restartsOf(deployment)) === times, { what });
  }

  /** Waits for an Event whose reason and message have this text. */
  says(object: KubeObject, text: string): Promise<KubeObject> {
    return eventually(async () => {
      const events = await eventsOf(this.cluster.api, object);
      const found = events.find(({ reason, message }) => `${reason}: ${message}`.includes(text));
      if (!found) throw new Error(`no "${text}" in ${JSON.stringify(events.map(({ message }) => message))}`);
      return found;
    });
  }

  #setStatus(object: KubeObject, status: object) {
    return this.cluster.api.request('PATCH', `${objectPath(object)}/status`, { body: { status }, headers: MERGE });
  }
}
