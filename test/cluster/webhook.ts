// A webhook in real Pods, and the API server's calls to it.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import {
  ADMISSION_LABEL,
  collectionPath,
  configMap,
  eventually,
  readCertificates,
  ref,
  ROOT,
  validatingWebhook,
  type KubeObject,
} from '../../harness/index.ts';
import { SLOW, type Scene } from './scene.ts';
import { image } from './settings.ts';

type Strings = Record<string, string>;

export const fingerprint = (pem: string) => new X509Certificate(pem).fingerprint256;

/** Our own image has Node and `cainjector/tls`, so it can run server.mjs. */
function runServer(pod: KubeObject, directory: string) {
  const [container] = pod.containers;
  container.image = image().name;
  container.command = ['/nodejs/bin/node', '/server/server.mjs', directory];
  container.readinessProbe = { tcpSocket: { port: 8443 }, periodSeconds: 2, timeoutSeconds: 30 };
  container.volumeMounts.push({ name: 'server', mountPath: '/server' });
  pod.volumes.push({ name: 'server', configMap: { name: 'server' } });
  return pod;
}

/** The spec of a Pod that serves this Secret's certificate. */
export function podServing(secretName: string): KubeObject {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  const pod = {
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ name: 'webhook', securityContext, volumeMounts: [{ name: 'tls', mountPath: '/tls' }] }],
    volumes: [{ name: 'tls', secret: { secretName } }],
  };
  return runServer(pod, '/tls');
}

/** Two replicas behind the Service `name`, whose certificate is in the Secret `NAME-tls`. */
export class Webhook {
  readonly configuration: KubeObject;
  /** The certificate that each Pod presented last. */
  readonly #presented = new Map<string, string>();
  #pods: string[] = [];
  /** Its Pods come and go, so they are listed each time. */
  #isReplaced = false;

  constructor(
    private readonly scene: Scene,
    readonly name: string,
    annotations: Strings = { 'cert-manager.io/inject-ca-from-secret': `${scene.name}/${name}-tls` },
  ) {
    const clientConfig = { service: { namespace: scene.name, name } };
    const { labels } = scene;
    const options = { name: `${scene.name}-${name}`, labels, annotations, clientConfig, intercept: true };
    this.configuration = validatingWebhook(options);
  }

  /** Deploys it with its Secret mounted. */
  deploy(serviceAnnotations?: Strings): Promise<this> {
    const { name } = this;
    const metadata = { name, namespace: this.scene.name };
    const labels = { app: name };
    const template = { metadata: { labels }, spec: podServing(`${name}-tls`) };
    return this.#start([
      this.#service(serviceAnnotations),
      { ...ref('Deployment'), metadata, spec: { replicas: 2, selector: { matchLabels: labels }, template } },
    ]);
  }

  /** Deploys these workloads as its servers. Their Pods have the label `app: NAME`. */
  deployAs(workloads: KubeObject[], serviceAnnotations?: Strings): Promise<this> {
    this.#isReplaced = true;
    return this.#start([this.#service(serviceAnnotations), ...workloads]);
  }

  /** Deploys it with a certificate from the built-in issuer. */
  deployIssued(): Promise<this> {
    return this.deploy({ 'cainjector/serving-secret': `${this.name}-tls` });
  }

  /** Deploys the sidecar sample, with our server as its webhook, and further arguments for `issue`. */
  deploySidecarSample(...args: string[]): Promise<this> {
    const text = readFileSync(join(ROOT, 'config/samples/issuer-sidecar.yaml'), 'utf8')
      .replace(/(?<=namespace: |=)sample\b/g, this.scene.name)
      .replace(/(?<=image: )cainjector:.*/g, image().name);
    const objects = parseAllDocuments(text).map((document) => document.toJS());
    const pod = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;
    for (const container of [...pod.initContainers, ...pod.containers]) container.args?.push(...args);
    runServer(pod, '/tls/serving');
    return this.#start(objects.filter(({ metadata }) => metadata.namespace).reverse());
  }

  /** Has the API server call it, by creating a ConfigMap as a dry run. */
  async call(): Promise<void> {
    const labels = { [ADMISSION_LABEL]: this.configuration.metadata.name };
    const body = configMap({}, { namespace: this.scene.name, labels });
    const response = await this.scene.api.send('POST', collectionPath(body), { body, query: { dryRun: 'All' } });
    const [, pod, certificate] = /pod=(\S+) certificate=([\w:]+)/.exec(response.resume().headers.warning ?? '') ?? [];
    if (!pod) throw new Error('The API server did not call the webhook.');
    this.#presented.set(pod, certificate);
  }

  /** Calls it without pause until `action` is done, and fails if any call did. */
  async whileCalled(action: () => Promise<unknown>): Promise<void> {
    const failures: string[] = [];
    let [calls, done] = [0, false];
    const traffic = (async () => {
      for (; !done; calls++) {
        await this.call().catch((error) => failures.push(`${new Date().toISOString()} ${error.message}`));
        await sleep(200);
      }
    })();
    try {
      await action();
      // What the action did last must be survived too.
      await this.answeredByAll();
    } finally {
      done = true;
      await traffic;
      console.log(`${this.configuration.metadata.name}: ${calls} calls, ${failures.length} failed`);
    }
    if (failures.length > 0) throw new Error(`Calls failed:\n${failures.slice(0, 5).join('\n')}`);
  }

  /** Likewise for several. */
  static async whileAllCalled([first, ...others]: Webhook[], action: () => Promise<unknown>): Promise<void> {
    await (first ? first.whileCalled(() => Webhook.whileAllCalled(others, action)) : action());
  }

  /** Within `whileCalled`: waits until every Pod has answered the API server with a certificate other than this one. */
  movedOnFrom(certificate: string): Promise<void> {
    return this.answeredByAll((presented) => presented !== fingerprint(certificate));
  }

  /** Within `whileCalled`: the certificates with which the Pods answer next. */
  async presented(): Promise<string[]> {
    await this.answeredByAll();
    return [...new Set(this.#presented.values())];
  }

  /** The fingerprints of its `caBundle`. */
  async trusted(): Promise<string[]> {
    return (await readCertificates(this.scene.api, this.configuration)).map((ca) => ca.fingerprint256);
  }

  /** Within `whileCalled`: waits until every Pod has answered again, with a certificate that is wanted. */
  async answeredByAll(wanted: (certificate: string) => boolean = () => true): Promise<void> {
    this.#presented.clear();
    const answered = async () =>
      (await this.#readyPods()).every((pod) => this.#presented.has(pod) && wanted(this.#presented.get(pod)!));
    await eventually(answered, {
      ...SLOW,
      interval: this.#isReplaced ? 1000 : 100,
      what: `an answer from each Pod of ${this.name}`,
    });
  }

  #service(annotations?: Strings): KubeObject {
    const { name } = this;
    const spec = { selector: { app: name }, ports: [{ name: 'https', port: 443, targetPort: 8443 }] };
    return { ...ref('Service'), metadata: { name, namespace: this.scene.name, annotations }, spec };
  }

  async #readyPods(): Promise<string[]> {
    if (!this.#isReplaced) return this.#pods;
    const pods = await this.scene.api.list(ref('Pod', undefined, this.scene.name), {
      labelSelector: `app=${this.name}`,
    });
    const isReady = ({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready;
    return pods.filter(isReady).map(({ metadata }) => metadata.name);
  }

  async #start(objects: KubeObject[]): Promise<this> {
    const { api, name: namespace } = this.scene;
    const script = readFileSync(join(import.meta.dirname, 'server.mjs'), 'utf8');
    await api.apply(configMap({ 'server.mjs': script }, { name: 'server', namespace }));
    for (const object of [this.configuration, ...objects]) await api.create(object);
    if (this.#isReplaced) {
      const wanted = objects.slice(1).reduce((sum, { spec }) => sum + (spec.replicas ?? 1), 0);
      await eventually(async () => (this.#pods = await this.#readyPods()).length >= wanted, SLOW);
    } else this.#pods = (await this.scene.rolledOut(this.name)).map(({ metadata }) => metadata.name);
    const reached = async () => (await this.call(), this.#pods.every((pod) => this.#presented.has(pod)));
    await eventually(reached, { ...SLOW, interval: 200, what: `the first calls to ${this.name}` });
    return this;
  }
}
