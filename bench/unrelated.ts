// The objects of a large cluster that have nothing to do with injection.
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { configMap, crd, namespace, ref, secret, type Api, type KubeObject, type Metadata } from '../harness/index.ts';
import { podAddress } from './network.ts';
import { inParallel, range } from './parallel.ts';
import { figure } from './rows.ts';
import { schemaOfSize } from './schema.ts';

const NAMESPACES = 50;
const CRD_BYTES = 100_000;
const UNRELATED = { 'bench.example.com/unrelated': 'true' };

/** The namespace of the sources and the webhooks gets its share. */
const namespaceOf = (index: number): string => (index % NAMESPACES === 0 ? 'default' : `team-${index % NAMESPACES}`);

export function pod(metadata: Metadata, containerPort: number): KubeObject {
  const env = range(10).map((index) => ({ name: `SETTING_${index}`, value: randomBytes(16).toString('hex') }));
  const containers = [{ name: 'app', image: 'app:1', env, ports: [{ name: 'https', containerPort }] }];
  return { ...ref('Pod'), metadata, spec: { containers } };
}

/** The EndpointSlice of the Service with the same name. */
export function endpointSlice(metadata: Metadata, pods: { name: string; address: string }[], port: number): KubeObject {
  return {
    ...ref('EndpointSlice'),
    metadata: { ...metadata, labels: { ...metadata.labels, 'kubernetes.io/service-name': metadata.name } },
    addressType: 'IPv4',
    ports: [{ name: 'https', port }],
    endpoints: pods.map(({ name, address }) => ({
      addresses: [address],
      conditions: { ready: true },
      targetRef: { kind: 'Pod', name, namespace: metadata.namespace },
    })),
  };
}

export function ingress(metadata: Metadata): KubeObject {
  const host = `${metadata.name}.example.com`;
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'app', port: { number: 80 } } } }];
  const spec = { tls: [{ hosts: [host], secretName: `${metadata.name}-tls` }], rules: [{ host, http: { paths } }] };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata, spec };
}

function metadataOf(index: number) {
  const name = `app-${index}`;
  return {
    name,
    namespace: namespaceOf(index),
    labels: { 'app.kubernetes.io/name': name, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': name },
  };
}

const BUILDERS = {
  Secret: (index: number) => secret({ token: randomBytes(1024) }, metadataOf(index)),
  ConfigMap: (index: number) => configMap({ settings: randomBytes(512).toString('hex') }, metadataOf(index)),
  Pod: (index: number) => pod(metadataOf(index), 8080),
  EndpointSlice: (index: number) =>
    endpointSlice(metadataOf(index), [{ name: `app-${index}`, address: podAddress(1_000 + index) }], 8080),
  Ingress: (index: number) => ingress(metadataOf(index)),
  Service: (index: number) => ({
    ...ref('Service'),
    metadata: metadataOf(index),
    // Headless, since allocating addresses would only slow the set-up.
    spec: { clusterIP: 'None', selector: { app: `app-${index}` }, ports: [{ name: 'https', port: 443 }] },
  }),
};

export type UnrelatedKind = keyof typeof BUILDERS;

export async function addUnrelated(api: Api, kind: UnrelatedKind, count: number): Promise<void> {
  await inParallel(range(NAMESPACES), async (index) => {
    await api.apply(namespace(namespaceOf(index)));
    // No controller manager runs, and a Pod is refused without it.
    await api.apply(ref('ServiceAccount', 'default', namespaceOf(index)));
  });
  await inParallel(range(count), (index) => api.create(BUILDERS[kind](index)));
}

/** As a server-side apply or a `kubectl create` leaves them: with no copy of themselves in an annotation. */
export async function addUnrelatedCrds(api: Api, count: number, { served = true } = {}): Promise<KubeObject[]> {
  const definitions = range(count).map((index) => {
    const definition = crd({ group: `provider-${index % 25}.example.com`, kind: `Thing${index}x`, labels: UNRELATED });
    Object.assign(definition.spec.versions[0], { served, schema: { openAPIV3Schema: schemaOfSize(CRD_BYTES) } });
    return definition;
  });
  await inParallel(definitions, (definition) => api.create(definition), 4);
  return definitions;
}

/** As a client-side `kubectl apply` leaves them. */
export async function addLastApplied(api: Api, objects: KubeObject[]): Promise<void> {
  const annotate = (object: KubeObject) =>
    api.annotate(object, { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) });
  await inParallel(objects, annotate, 4);
}

export function describeSize(object: KubeObject): string {
  const json = JSON.stringify(object);
  return `${figure(json.length / 1000)} KB of JSON, ${figure(gzipSync(json).length / 1000)} KB after gzip`;
}

/** Creates, changes and deletes this many Secrets, in the namespace of the sources. */
export async function churnSecrets(api: Api, count: number): Promise<void> {
  await inParallel(range(count), async () => {
    const created = await api.create(secret({ token: randomBytes(64) }));
    await api.patch(created, { data: { token: randomBytes(64).toString('base64') } });
    await api.delete(created);
  });
}
