// The two ways in which operators ask cert-manager for a webhook's certificate.
import { eventually, type KubeObject } from '../../harness/index.ts';
import { SLOW, type Scene } from './scene.ts';
import { Webhook } from './webhook.ts';

export async function create({ api, name: namespace }: Scene, kind: string, name: string, spec: KubeObject) {
  // The chart's CRDs may not be served yet.
  await eventually(() => api.create({ apiVersion: 'cert-manager.io/v1', kind, metadata: { name, namespace }, spec }));
}

async function deploy(scene: Scene, issuer: string, spec: KubeObject = {}): Promise<Webhook> {
  const dnsNames = [`webhook.${scene.name}.svc`];
  await create(scene, 'Certificate', 'webhook', {
    secretName: 'webhook-tls',
    dnsNames,
    issuerRef: { name: issuer },
    ...spec,
  });
  await scene.kubectl('wait', '--for=condition=Ready', 'certificate/webhook', `--timeout=${SLOW.timeout}ms`);
  return new Webhook(scene, 'webhook', { 'cert-manager.io/inject-ca-from': `${scene.name}/webhook` }).deploy();
}

/** The Certificate `webhook` signs itself. */
export async function selfSignedWebhook(scene: Scene, spec?: KubeObject): Promise<Webhook> {
  await create(scene, 'Issuer', 'self', { selfSigned: {} });
  return deploy(scene, 'self', spec);
}

/** The Certificate `ca` signs the Certificate `webhook`. */
export async function caSignedWebhook(scene: Scene): Promise<Webhook> {
  await create(scene, 'Issuer', 'self', { selfSigned: {} });
  await create(scene, 'Certificate', 'ca', {
    secretName: 'ca',
    commonName: 'ca',
    isCA: true,
    issuerRef: { name: 'self' },
  });
  await create(scene, 'Issuer', 'ca', { ca: { secretName: 'ca' } });
  return deploy(scene, 'ca');
}
