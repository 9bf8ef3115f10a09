import { join } from 'node:path';
import type { TestContext } from 'vitest';
import {
  Api,
  eventually,
  isolatedEnv,
  Metrics,
  objectPath,
  Program,
  ref,
  ROOT,
  runOk,
  tool,
  uniqueName,
  type KubeObject,
} from '../../harness/index.ts';
import { image, kubeconfig } from './settings.ts';

export const CHART = join(ROOT, 'charts/cainjector');

const PREFIX = 'cainjector-test';

/** Long enough for a Pod to start, or for a kubelet to update a mounted Secret, on a busy machine. */
export const SLOW = { timeout: 300_000, interval: 1000 };

async function client(name: 'kubectl' | 'helm', args: string[], input?: object): Promise<string> {
  const env = { ...isolatedEnv(), KUBECONFIG: kubeconfig() };
  return runOk(await tool(name), args, { env, input: JSON.stringify(input) });
}

/** Waits for the namespaces of earlier tests to go, and deletes the CRDs that their releases have left. */
export async function emptyCluster(): Promise<void> {
  const names = async (kind: string) => (await client('kubectl', ['get', kind, '--output=name'])).split('\n');
  const isEmpty = async () => !(await names('namespaces')).some((name) => name.startsWith(`namespace/${PREFIX}`));
  await eventually(isEmpty, { ...SLOW, what: 'the namespaces of earlier tests to go' });
  const crds = (await names('customresourcedefinitions')).filter((name) => name.endsWith('.cert-manager.io'));
  if (crds.length > 0) await client('kubectl', ['delete', ...crds]);
}

/** One test's part of the cluster: a namespace under restricted Pod Security, and a release of the same name. */
export class Scene {
  readonly name = uniqueName(PREFIX);
  /** What the release selects its targets by. */
  readonly labels = { 'example.com/scene': this.name };
  api!: Api;

  /** All of it is removed when the test ends. If the test fails, its Pods, Events and logs are shown first. */
  static async open({ onTestFinished, task }: TestContext): Promise<Scene> {
    const scene = new Scene();
    await client('kubectl', ['create', 'namespace', scene.name]);
    onTestFinished(async () => {
      if (task.result?.state === 'fail') console.error(await scene.#describe());
      await scene.#remove();
    }, SLOW.timeout);
    await scene.#connect();
    return scene;
  }

  /** Removes the scene and our CRDs, and with them every Certificate and Bundle. Then makes the namespace again. */
  async startOver(): Promise<void> {
    await this.#remove();
    await emptyCluster();
    await client('kubectl', ['create', 'namespace', this.name]);
    await this.#connect();
  }

  kubectl(...args: string[]): Promise<string> {
    return client('kubectl', [`--namespace=${this.name}`, ...args]);
  }

  /** Runs this checkout's program outside the cluster, as a user would. */
  cainjector(...args: string[]): Program {
    return new Program(args, { env: { KUBECONFIG: kubeconfig() } });
  }

  /** Installs or upgrades the release, by default in the namespace scope, and waits until only its new Pods are left. */
  async install(values: KubeObject, chart = CHART, ...flags: string[]): Promise<void> {
    const all = {
      image: image().values,
      fullnameOverride: 'cainjector',
      sources: { scope: 'namespace' },
      targets: { selector: `example.com/scene=${this.name}` },
      logging: { verbosity: 1 },
      ...values,
    };
    const args = ['upgrade', '--install', this.name, chart, `--namespace=${this.name}`, '--values=-', ...flags];
    await client('helm', args, all);
    await this.rolledOut('cainjector');
  }

  /** Upgrades to this checkout's chart and image with the command of docs/install.md, and these further values. */
  async upgrade(...values: string[]): Promise<void> {
    const { repository, tag } = image().values;
    const flags = [
      `--set-string=image.repository=${repository},image.tag=${tag}`,
      ...values.map((each) => `--set=${each}`),
    ];
    const command = ['upgrade', this.name, CHART, `--namespace=${this.name}`, '--reset-then-reuse-values', '--wait'];
    await client('helm', [...command, ...flags]);
    await this.rolledOut('cainjector');
  }

  /** Has the kubelet update the Pods' mounted Secrets now. */
  async hurry(): Promise<void> {
    await this.kubectl('annotate', 'pods', '--all', '--overwrite', `hurry=${Date.now()}`);
  }

  /** Waits for a Deployment, and for its old Pods to go. Returns its Pods. */
  async rolledOut(name: string): Promise<KubeObject[]> {
    await this.kubectl('rollout', 'status', `deployment/${name}`, `--timeout=${SLOW.timeout}ms`);
    const { spec } = await this.api.get(ref('Deployment', name, this.name));
    const labelSelector = Object.entries(spec.selector.matchLabels).map(([key, value]) => `${key}=${value}`);
    const pods = async () => {
      const found = await this.api.list(ref('Pod', undefined, this.name), { labelSelector: labelSelector.join() });
      return found.length === spec.replicas && found.every(({ metadata }) => !metadata.deletionTimestamp) && found;
    };
    return eventually(pods, { ...SLOW, what: `the old Pods of ${name} to go` });
  }

  /** Waits until a Pod that exists holds the Lease, and returns it. */
  leader(): Promise<KubeObject> {
    const find = async () => {
      const { spec } = await this.api.get(ref('Lease', 'cainjector', this.name));
      const pods = await this.api.list(ref('Pod', undefined, this.name));
      return pods.find(({ metadata }) => !metadata.deletionTimestamp && spec.holderIdentity?.startsWith(metadata.name));
    };
    return eventually(find, { ...SLOW, what: 'a leader' });
  }

  async leaderMetrics(): Promise<Metrics> {
    return this.metricsOf(await this.leader());
  }

  async metricsOf(pod: KubeObject): Promise<Metrics> {
    return new Metrics(
      await this.api.request<string>(
        'GET',
        `${objectPath({ ...pod, ...ref('Pod'), metadata: pod.metadata })}:9402/proxy/metrics`,
      ),
    );
  }

  /** The data of these Secrets, by name. */
  async dataOf(secrets: string[]): Promise<Record<string, KubeObject>> {
    const read = async (name: string) => [name, (await this.api.get(ref('Secret', name, this.name))).data];
    return Object.fromEntries(await Promise.all(secrets.map(read)));
  }

  /** One key of a Secret, as text. */
  async read(secret: string, key: string): Promise<string> {
    const { data } = await this.api.get(ref('Secret', secret, this.name));
    return Buffer.from(data[key], 'base64').toString();
  }

  /** Restricts the namespace, and signs in. The harness's client takes a token, whichever way the kubeconfig signs in. */
  async #connect() {
    await this.kubectl('label', 'namespace', this.name, 'pod-security.kubernetes.io/enforce=restricted');
    await this.kubectl('create', 'serviceaccount', 'test');
    const grant = ['--clusterrole=cluster-admin', `--serviceaccount=${this.name}:test`];
    await this.kubectl('create', 'clusterrolebinding', this.name, ...grant);
    const token = (await this.kubectl('create', 'token', 'test', '--duration=1h')).trim();
    const view = ['config', 'view', '--minify', '--flatten', '--output=jsonpath={.clusters[0].cluster}'];
    const cluster = JSON.parse(await this.kubectl(...view));
    const ca = Buffer.from(cluster['certificate-authority-data'], 'base64').toString();
    this.api = new Api({ url: cluster.server, ca, token });
    await eventually(() => this.api.get(ref('Namespace', this.name)));
  }

  async #describe(): Promise<string> {
    const logs = ['--all-containers', '--prefix', '--tail=40', '--ignore-errors', '--selector=!absent'];
    const parts = [
      ['get', 'pods,events'],
      ['logs', ...logs],
    ].map((args) => this.kubectl(...args).catch(String));
    return (await Promise.all(parts)).join('\n');
  }

  async #remove() {
    this.api?.close();
    await this.kubectl('delete', 'validatingwebhookconfigurations', `--selector=example.com/scene=${this.name}`);
    await client('helm', ['uninstall', this.name, `--namespace=${this.name}`, '--ignore-not-found']);
    await this.kubectl('delete', `clusterrolebinding/${this.name}`, `namespace/${this.name}`, '--wait=false');
  }
}
