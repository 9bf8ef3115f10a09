// The two ways in which operators ask cert-manager for a webhook's certificate, and other uses of their CA.
import { X509Certificate } from 'node:crypto';
import { expect } from 'vitest';
import { eventually, eventuallyPasses, type KubeObject, ref } from '../../harness/index.ts';
import { certificateRequest } from '../../harness/requests.ts';
import { trustBundle } from '../../harness/trust-bundles.ts';
import { SLOW, type Scene } from './scene.ts';
import { Webhook } from './webhook.ts';

export async function create({ api, name: namespace }: Scene, kind: string, name: string, spec: KubeObject) {
  // The chart's CRDs may not be served yet.
  await eventually(() => api.create({ apiVersion: 'cert-manager.io/v1', kind, metadata: { name, namespace }, spec }));
}

/** Creates the Certificate `webhook`, and waits until it is issued. */
async function webhookCertificate(scene: Scene, issuer: string, spec: KubeObject = {}): Promise<void> {
  const dnsNames = [`webhook.${scene.name}.svc`];
  await create(scene, 'Certificate', 'webhook', {
    secretName: 'webhook-tls',
    dnsNames,
    issuerRef: { name: issuer },
    ...spec,
  });
  await scene.kubectl('wait', '--for=condition=Ready', 'certificate/webhook', `--timeout=${SLOW.timeout}ms`);
}

/** The webhook that trusts the Certificate `webhook`. It is not deployed yet. */
export const certifiedWebhook = (scene: Scene) =>
  new Webhook(scene, 'webhook', { 'cert-manager.io/inject-ca-from': `${scene.name}/webhook` });

/** The Certificate `webhook` signs itself. */
export async function selfSignedWebhook(scene: Scene, spec?: KubeObject): Promise<Webhook> {
  await create(scene, 'Issuer', 'self', { selfSigned: {} });
  await webhookCertificate(scene, 'self', spec);
  return certifiedWebhook(scene).deploy();
}

/** The Certificate `ca` signs the Certificate `webhook`. */
export async function caSignedCertificate(scene: Scene): Promise<void> {
  await create(scene, 'Issuer', 'self', { selfSigned: {} });
  await create(scene, 'Certificate', 'ca', {
    secretName: 'ca',
    commonName: 'ca',
    isCA: true,
    issuerRef: { name: 'self' },
  });
  await create(scene, 'Issuer', 'ca', { ca: { secretName: 'ca' } });
  await webhookCertificate(scene, 'ca');
}

export async function caSignedWebhook(scene: Scene): Promise<Webhook> {
  await caSignedCertificate(scene);
  return certifiedWebhook(scene).deploy();
}

/** Has a CertificateRequest signed by the Issuer `ca`, and returns the certificate. */
export async function requestSigned(scene: Scene): Promise<X509Certificate> {
  const request = await scene.api.create(certificateRequest(scene.name, { issuerRef: { name: 'ca' } }));
  const signed = async () => (await scene.api.get(request)).status?.certificate;
  return new X509Certificate(Buffer.from(await eventually(signed, { ...SLOW, what: 'a signature' }), 'base64'));
}

/** A Bundle that copies the roots of the Certificate `ca` to the scene's namespace. */
export function caBundle({ name }: Scene): KubeObject {
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
  return trustBundle([{ secret: { name: 'ca', key: 'ca.crt' } }], { namespaceSelector }, { name });
}

/** Waits until the copy of that Bundle holds this root and no other. */
export async function expectCopyOf({ api, name }: Scene, root: string): Promise<void> {
  const copy = async () => (await api.get(ref('ConfigMap', name, name))).data['ca.crt'];
  await eventuallyPasses(async () => expect(await copy()).toBe(root.trim()), SLOW);
}
