// Pods for the local control plane, which has no kubelet and refuses loopback addresses in an EndpointSlice.
//
// Each Pod has an address that is reserved for documentation, and is really a server on 127.0.0.1. The API server
// reaches it through an egress proxy, as it would through Konnectivity, and calls endpoints directly
// (--enable-aggregator-routing). A stand-in kubelet serves port-forwards. The program reaches it by a preload.
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { WebSocketServer, type WebSocket } from 'ws';
import type { Api } from './api.ts';
import { makeLeaf, type TestCertificate } from './certificates.ts';
import { listen, type Listening } from './faults/listen.ts';
import { objectPath, ref, type KubeObject } from './kinds.ts';
import { tempDir } from './leftovers.ts';
import { uniqueName } from './objects.ts';
import { WebhookServer } from './webhook-server.ts';

const NODE = 'node';
const PORT = 9443;

export interface TestPod {
  name: string;
  namespace: string;
  address: string;
  /** What answers on its port, unless `PodNetwork.route` says otherwise. */
  server: WebhookServer;
  ready: boolean;
  terminating?: boolean;
}

export interface PodOptions {
  /** Signs the certificate that it serves. */
  ca?: TestCertificate;
  /** The Deployment that it seems to belong to. Default: one named like the Service. */
  deployment?: string;
  /** Default true. */
  ready?: boolean;
  /** Laid over the Pod's spec, and over its container. */
  spec?: KubeObject;
  container?: KubeObject;
}

/** A Service in a namespace of its own, with the port 443 and the targetPort 9443. */
export class TestApp {
  readonly name = 'webhook';
  readonly namespace = uniqueName('app');
  readonly hosts = [`${this.name}.${this.namespace}.svc`];
  readonly clientConfig = { service: { namespace: this.namespace, name: this.name, port: 443 } };
  readonly labels = { app: this.name };
  readonly pods: TestPod[] = [];
  service!: KubeObject;
  readonly #api: Api;
  readonly #network: PodNetwork;

  constructor(api: Api, network: PodNetwork) {
    this.#api = api;
    this.#network = network;
  }

  /** A Pod's manifest, as its ReplicaSet would create it. */
  podManifest({ deployment = this.name, spec, container }: PodOptions = {}): KubeObject {
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${deployment}-1a2b`, uid: '1', controller: true };
    const labels = { ...this.labels, 'pod-template-hash': '1a2b' };
    const ports = [{ name: 'https', containerPort: PORT }];
    return {
      ...ref('Pod'),
      metadata: { namespace: this.namespace, name: uniqueName(owner.name), labels, ownerReferences: [owner] },
      spec: { nodeName: NODE, containers: [{ name: 'server', image: 'none', ports, ...container }], ...spec },
    };
  }

  /** Adds a ready Pod, and publishes the endpoints. */
  async addPod(options: PodOptions = {}): Promise<TestPod> {
    const server = await this.#network.startServer();
    server.hosts = this.hosts;
    if (options.ca) await server.useCa(options.ca);
    const object = await this.#api.create(this.podManifest(options));
    const pod = { ...object.metadata, address: this.#network.nextAddress(), server, ready: options.ready ?? true };
    const status = { phase: 'Running', podIP: pod.address, podIPs: [{ ip: pod.address }] };
    await this.#api.request('PUT', `${objectPath(object)}/status`, { body: { ...object, status } });
    this.#network.register(pod);
    this.pods.push(pod);
    await this.publish();
    return pod;
  }

  /** Writes `pods` to the Service's EndpointSlice and Endpoints, as the controller manager would. */
  async publish(): Promise<void> {
    const { name, namespace, pods } = this;
    const ports = [{ name: 'https', port: PORT }];
    const targetRef = (pod: TestPod) => ({ kind: 'Pod', namespace, name: pod.name });
    const addresses = (ready: boolean) =>
      pods.filter((pod) => pod.ready === ready).map((pod) => ({ ip: pod.address, targetRef: targetRef(pod) }));
    const subsets = pods.length > 0 ? [{ addresses: addresses(true), notReadyAddresses: addresses(false), ports }] : [];
    await this.#api.apply({ ...ref('Endpoints', name, namespace), subsets });
    await this.#api.apply({
      ...ref('EndpointSlice'),
      metadata: { name, namespace, labels: { 'kubernetes.io/service-name': name } },
      addressType: 'IPv4',
      endpoints: pods.map((pod) => ({
        addresses: [pod.address],
        conditions: { ready: pod.ready, terminating: pod.terminating },
        targetRef: targetRef(pod),
      })),
      ports,
    });
  }
}

export class PodNetwork {
  /** Give these to the control plane. */
  readonly apiServerArgs: string[];
  /** The Pod addresses to which the API server's packets are dropped. */
  readonly firewall = new Set<string>();
  /** The Pods, as `NS/NAME`, that were asked for a port-forward. */
  readonly forwards: string[] = [];
  readonly #dir = tempDir();
  readonly #routes: Record<string, number | undefined> = {};
  readonly #addresses = new Map<string, string>();
  readonly #servers: WebhookServer[] = [];
  readonly #tunnels = new Set<Socket>();
  readonly #egress = createHttpServer().on('connect', ({ url }, client: Socket) => this.#tunnel(url!, client));
  #kubelet!: Listening;
  #lastAddress = 1;

  constructor() {
    const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: join(this.#dir, 'egress') } } };
    const file = join(this.#dir, 'egress.json');
    const kind = { apiVersion: 'apiserver.k8s.io/v1beta1', kind: 'EgressSelectorConfiguration' };
    writeFileSync(file, JSON.stringify({ ...kind, egressSelections: [{ name: 'cluster', connection }] }));
    this.apiServerArgs = [`--egress-selector-config-file=${file}`, '--enable-aggregator-routing'];
    this.#saveRoutes();
  }

  async start(): Promise<this> {
    await once(this.#egress.listen(join(this.#dir, 'egress')), 'listening');
    const { cert, key } = await makeLeaf();
    const server = createHttpsServer({ cert, key });
    new WebSocketServer({ server }).on('connection', (webSocket, { url }) => this.#forward(webSocket, url!));
    this.#kubelet = await listen(server);
    return this;
  }

  async stop(): Promise<void> {
    this.#egress.close();
    for (const socket of this.#tunnels) socket.destroy();
    await Promise.all([this.#kubelet, ...this.#servers].map((server) => server.stop()));
  }

  /** The environment for a program that runs in the cluster, outside it, or where only cluster IPs can be reached. */
  env(side: 'inside' | 'outside' | 'cluster IPs' = 'inside'): Record<string, string> {
    const preload = new URL('./pod-network-preload.mjs', import.meta.url);
    return {
      NODE_OPTIONS: `--import=${preload}`,
      POD_NETWORK_ROUTES: join(this.#dir, 'routes'),
      POD_NETWORK_SIDE: side,
    };
  }

  /** Creates a namespace, a Service, and `replicas` Pods behind it (default 1). */
  async deploy(api: Api, { replicas = 1, ...options }: PodOptions & { replicas?: number } = {}): Promise<TestApp> {
    const app = new TestApp(api, this);
    const { name, namespace, labels } = app;
    const node = await api.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: NODE } });
    const status = {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: this.#kubelet.port } },
    };
    const headers = { 'content-type': 'application/merge-patch+json' };
    await api.request('PATCH', `${objectPath(node)}/status`, { body: { status }, headers });
    await api.create(ref('Namespace', namespace));
    await api.create(ref('ServiceAccount', 'default', namespace));
    const spec = { selector: labels, ports: [{ name: 'https', port: 443, targetPort: PORT }] };
    app.service = await api.create({ ...ref('Service', name, namespace), spec });
    await app.publish();
    for (let made = 0; made < replicas; made++) await app.addPod(options);
    return app;
  }

  /** Has a loopback port answer for an address and port. With no loopback port, connections are refused. */
  route(address: string, loopbackPort: number | undefined, port = PORT): void {
    this.#routes[`${address}:${port}`] = loopbackPort;
    this.#saveRoutes();
  }

  nextAddress(): string {
    if (this.#lastAddress === 254) throw new Error('The Pod network is full. Use another test file.');
    return `192.0.2.${++this.#lastAddress}`;
  }

  register({ namespace, name, address, server }: TestPod): void {
    this.#addresses.set(`${namespace}/${name}`, address);
    this.route(address, server.port);
  }

  async startServer(): Promise<WebhookServer> {
    const server = new WebhookServer({});
    await server.listen('127.0.0.1');
    this.#servers.push(server);
    return server;
  }

  #saveRoutes() {
    writeFileSync(join(this.#dir, 'routes.new'), JSON.stringify(this.#routes));
    renameSync(join(this.#dir, 'routes.new'), join(this.#dir, 'routes'));
  }

  #tunnel(destination: string, client: Socket) {
    this.#tunnels.add(client.on('error', () => {}).once('close', () => this.#tunnels.delete(client)));
    if (this.firewall.has(destination.split(':')[0])) return void client.resume();
    const port = destination === this.#kubelet.authority ? this.#kubelet.port : this.#routes[destination];
    if (!port) return void client.end('HTTP/1.1 502 connection refused\r\n\r\n');
    const server = connect({ host: '127.0.0.1', port }).on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.once('close', () => server.destroy());
    client.pipe(server).pipe(client);
  }

  /** The kubelet's WebSocket protocol: channel 0 has the data, channel 1 an error, and each starts with the port. */
  #forward(webSocket: WebSocket, url: string) {
    const [, pod, port] = /^\/portForward\/([^?]+)\?port=(\d+)$/.exec(url)!;
    this.forwards.push(pod);
    const send = (channel: number, data: Buffer) => webSocket.send(Buffer.concat([Buffer.of(channel), data]));
    for (const channel of [0, 1]) send(channel, Buffer.from(Uint16Array.of(Number(port)).buffer));
    webSocket.on('error', () => {});
    const refuse = () => (send(1, Buffer.from(`dial tcp4 127.0.0.1:${port}: connection refused`)), webSocket.close());
    const route = this.#routes[`${this.#addresses.get(pod)}:${port}`];
    if (!route) return refuse();
    const server = connect({ host: '127.0.0.1', port: route }).on('error', refuse);
    server.on('data', (data: Buffer) => send(0, data)).on('end', () => webSocket.close());
    webSocket.on('message', (data: Buffer) => server.write(data.subarray(1))).on('close', () => server.destroy());
  }
}
