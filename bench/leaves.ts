// Many Certificates with ECDSA keys, under `ca` Issuers.
import { X509Certificate } from 'node:crypto';
import { base64, makeCa, namespace, ref, type Api, type KubeObject } from '../harness/index.ts';
import { inParallel, range } from './parallel.ts';

/** The name of a namespace's `ca` Issuer, and of its Secret. */
export const CA = 'root';

const PER_NAMESPACE = 100;
/** cert-manager takes minutes over thousands. */
const DEADLINE = 30 * 60_000;

export function certManagerObject(kind: string, name: string, namespace: string, spec: KubeObject): KubeObject {
  return { apiVersion: 'cert-manager.io/v1', kind, metadata: { name, namespace }, spec };
}

export const caIssuer = (namespace: string) => certManagerObject('Issuer', CA, namespace, { ca: { secretName: CA } });

export function leaf(name: string, namespace: string, issuer = CA): KubeObject {
  return certManagerObject('Certificate', name, namespace, {
    secretName: `${name}-tls`,
    dnsNames: [`${name}.${namespace}.svc`, `${name}.${namespace}.svc.cluster.local`],
    privateKey: { algorithm: 'ECDSA' },
    issuerRef: { name: issuer },
  });
}

/** Creates so many leaves, a hundred to a namespace. Each namespace has an Issuer, and a CA in its Secret. */
export async function createLeaves(api: Api, count: number): Promise<KubeObject[]> {
  const namespaces = range(Math.ceil(count / PER_NAMESPACE)).map((index) => `team-${index}`);
  await inParallel(namespaces, async (name) => {
    const { cert, key } = await makeCa();
    await api.create(namespace(name));
    await api.create({ ...ref('Secret', CA, name), data: { 'tls.crt': base64(cert), 'tls.key': base64(key) } });
    await api.create(caIssuer(name));
  });
  const leaves = range(count).map((index) => leaf(`leaf-${index}`, namespaces[index % namespaces.length]));
  await inParallel(leaves, (each) => api.create(each));
  return leaves;
}

export const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

/** Resolves with the `performance.now()` at which the last of these Certificates was Ready, at this revision or later. */
export async function allReady(api: Api, certificates: KubeObject[], revision = 0): Promise<number> {
  const missing = new Set(certificates.map(keyOf));
  const signal = AbortSignal.timeout(DEADLINE);
  while (!signal.aborted) {
    for await (const { object } of await api.watch('Certificate', { signal })) {
      const conditions: KubeObject[] = object.status?.conditions ?? [];
      const isReady = conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
      if (isReady && (object.status.revision ?? 0) >= revision) missing.delete(keyOf(object));
      if (missing.size === 0) return performance.now();
    }
  }
  throw new Error(`${missing.size} Certificates never became Ready, such as ${[...missing][0]}.`);
}

/** Each leaf's Secret. Throws unless its certificate is signed by the CA that its Issuer has now. */
export async function issuedSecrets(api: Api, leaves: KubeObject[]): Promise<KubeObject[]> {
  const secrets = new Map((await api.list('Secret')).map((secret) => [keyOf(secret), secret]));
  const certificateIn = (secret: KubeObject) => new X509Certificate(atob(secret.data['tls.crt']));
  return leaves.map(({ metadata: { namespace, name }, spec }) => {
    const [secret, ca] = [spec.secretName, CA].map((each) => secrets.get(`${namespace}/${each}`));
    if (secret && ca && certificateIn(secret).verify(certificateIn(ca).publicKey)) return secret;
    throw new Error(`Certificate ${namespace}/${name} is Ready, but its Secret has nothing that its CA signed.`);
  });
}
