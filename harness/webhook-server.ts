import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Http2ServerRequest, Http2ServerResponse } from 'node:http2';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Api } from './api.ts';
import type { TestCertificate } from './certificates.ts';
import { ref, type KubeObject } from './kinds.ts';
import { ADMISSION_LABEL, configMap, uniqueName } from './objects.ts';

type KeyPair = { cert: string | Buffer; key: string | Buffer };

export interface WebhookServerOptions {
  /** Signs a certificate for the server's own names. */
  ca?: TestCertificate;
  /** A certificate to serve as it is. With neither this nor `ca`, handshakes fail until one is set. */
  certificate?: KeyPair;
  /** The Service's name. Default: a unique one. */
  name?: string;
  namespace?: string;
  /** Closes the connection after each call, so that every call is a new handshake. Default true. */
  closeConnections?: boolean;
}

/** A real HTTPS server that admits everything, converts any custom resource, and serves an aggregated API. */
export class WebhookServer {
  /** How many requests and TLS handshakes it has completed. */
  calls = 0;
  handshakes = 0;
  /** The names that its certificate needs. */
  hosts: string[] = [];
  /** For the builders of targets. */
  clientConfig!: KubeObject;
  /** Its Service, if it has one. */
  service!: KubeObject;
  address!: string;
  port!: number;
  readonly #server: Server;

  constructor({ certificate, closeConnections = true }: WebhookServerOptions) {
    this.#server = createServer({ cert: certificate?.cert, key: certificate?.key }, (request, response) => {
      if (closeConnections) response.setHeader('connection', 'close');
      this.calls++;
      answer(request, response);
    }).on('secureConnection', () => this.handshakes++);
  }

  async listen(address: string): Promise<void> {
    await once(this.#server.listen(0, address), 'listening');
    this.address = address;
    this.port = (this.#server.address() as AddressInfo).port;
  }

  /** Serves this certificate from the next handshake on. */
  setCertificate({ cert, key }: KeyPair): void {
    this.#server.setSecureContext({ cert, key });
  }

  /** Serves a new certificate for its own names, signed by `ca`, and returns it. */
  async useCa(ca: TestCertificate): Promise<TestCertificate> {
    const leaf = await ca.issue({ hosts: this.hosts });
    this.setCertificate(leaf);
    return leaf;
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }
}

/** A request listener that admits everything, converts any custom resource, and serves an aggregated API. */
export function answer(
  request: IncomingMessage | Http2ServerRequest,
  response: ServerResponse | Http2ServerResponse,
): void {
  const serve = async (): Promise<void> => {
    const body = request.method === 'POST' ? review((await json(request)) as KubeObject) : aggregated(request.url!);
    response.statusCode = body ? 200 : 404;
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(body ?? {}));
  };
  serve().catch(() => response.destroy());
}

/** The warning by which `admissionCall` knows that the webhook was really called. */
const ADMITTED = 'admitted by the test webhook';

function review({ apiVersion, kind, request }: KubeObject): KubeObject {
  const convert = (object: KubeObject) => ({ ...object, apiVersion: request.desiredAPIVersion });
  const response =
    kind === 'ConversionReview'
      ? { result: { status: 'Success' }, convertedObjects: request.objects.map(convert) }
      : { allowed: true, warnings: [ADMITTED] };
  return { apiVersion, kind, response: { uid: request.uid, ...response } };
}

/** Discovery at /apis/GROUP/v1, and one greeting at /apis/GROUP/v1/greetings. */
function aggregated(url: string): KubeObject | undefined {
  const [, groupVersion, resource] = /^\/apis\/([^/]+\/v1)(\/greetings)?(?:\?|$)/.exec(url) ?? [];
  if (!groupVersion) return undefined;
  if (resource) return { apiVersion: groupVersion, kind: 'GreetingList', items: [{ metadata: { name: 'hello' } }] };
  const resources = [{ name: 'greetings', singularName: '', kind: 'Greeting', namespaced: false, verbs: ['list'] }];
  return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources };
}

/** Starts a webhook server on 127.0.0.1, for targets that name a URL. */
export async function startUrlWebhook(options: WebhookServerOptions = {}): Promise<WebhookServer> {
  const server = new WebhookServer(options);
  await server.listen('127.0.0.1');
  server.hosts = ['127.0.0.1'];
  server.clientConfig = { url: `https://127.0.0.1:${server.port}/` };
  if (options.ca) await server.useCa(options.ca);
  return server;
}

/** Starts a webhook server behind a new Service, on that Service's cluster IP. */
export async function startWebhook(api: Api, options: WebhookServerOptions = {}): Promise<WebhookServer> {
  const { name = uniqueName('webhook'), namespace = 'default' } = options;
  const server = new WebhookServer(options);
  const service = ref('Service', name, namespace);
  const { spec } = await api.create({ ...service, spec: { ports: [{ name: 'https', port: 443 }] } });
  let route = {};
  try {
    await server.listen(spec.clusterIP);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRNOTAVAIL') throw error;
    // On macOS, 127.0.0.1 is the only loopback address.
    await server.listen('127.0.0.1');
    route = { type: 'ExternalName', externalName: 'localhost' };
  }
  const ports = [{ name: 'https', port: server.port }];
  server.service = await api.patch(service, { spec: { ports, ...route } });
  await addEndpoints(api, server.service);
  server.hosts = [`${name}.${namespace}.svc`];
  server.clientConfig = { service: { namespace, name, port: server.port } };
  if (options.ca) await server.useCa(options.ca);
  return server;
}

/**
 * Gives a Service one ready endpoint, as Endpoints and as an EndpointSlice, both named like the Service.
 * Kubernetes refuses loopback addresses there, so it is an address reserved for documentation. It is only a record:
 * calls go to the cluster IP.
 */
export async function addEndpoints(api: Api, { metadata: { name, namespace }, spec }: KubeObject): Promise<void> {
  const ip = '192.0.2.1';
  const ports = spec.ports.map((port: KubeObject) => ({ name: port.name, port: port.port }));
  await api.apply({ ...ref('Endpoints', name, namespace), subsets: [{ addresses: [{ ip }], ports }] });
  await api.apply({
    ...ref('EndpointSlice'),
    metadata: { name, namespace, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    endpoints: [{ addresses: [ip], conditions: { ready: true } }],
    ports,
  });
}

/**
 * Has the API server call a webhook configuration that was built with `intercept: true`, by creating a ConfigMap as a
 * dry run. Rejects with the API server's error, or if the API server does not know the webhook yet.
 */
export async function admissionCall(api: Api, configuration: KubeObject): Promise<void> {
  const body = configMap({}, { labels: { [ADMISSION_LABEL]: configuration.metadata.name } });
  const path = '/api/v1/namespaces/default/configmaps';
  const response = await api.send('POST', path, { body, query: { dryRun: 'All' } });
  response.resume();
  if (!response.headers.warning?.includes(ADMITTED)) throw new Error('The API server did not call the webhook.');
}
