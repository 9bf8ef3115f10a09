// CertificateRequests, and the CRDs and webhook configurations that we ship for them.
import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import type { Api } from './api.ts';
import { fittedTo } from './certificate-crds.ts';
import { installCrd } from './crds.ts';
import { ref, type KubeObject } from './kinds.ts';
import { base64, uniqueName } from './objects.ts';
import { freePort } from './ports.ts';
import { der, EXTENSIONS, sequence, signCsr, type CsrDraft } from './raw-certificates.ts';

const shipped = (file: string) =>
  loadAll(readFileSync(new URL(`../config/certificates/requests/${file}`, import.meta.url), 'utf8')) as KubeObject[];

export const requestCrds = () => shipped('crds/crds.yaml');

export async function installRequestCrds(api: Api): Promise<void> {
  const definitions = await fittedTo(api, requestCrds());
  await Promise.all(definitions.map((definition) => installCrd(api, definition)));
}

/** Points both configurations of this name at a free port of their Service's cluster IP. Returns that address. */
export async function routeWebhook(api: Api, name: string): Promise<string> {
  const port = await freePort();
  let address = '';
  for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
    const configuration = await api.get(ref(kind, name));
    const { service } = configuration.webhooks[0].clientConfig;
    const routed = await api.patch(ref('Service', service.name, service.namespace), { spec: { ports: [{ port }] } });
    service.port = port;
    await api.update(configuration);
    address = `${routed.spec.clusterIP}:${port}`;
  }
  return address;
}

/** Installs the webhook's Service and configurations, and returns the flags with which a controller serves it. */
export async function installWebhook(api: Api): Promise<string[]> {
  const [service, ...configurations] = shipped('controller/webhook.yaml');
  const { namespace, name } = service.metadata;
  await api.apply(ref('Namespace', namespace));
  for (const object of [service, ...configurations]) await api.create(object);
  const configuration = configurations[0].metadata.name;
  return [
    `--webhook-listen-address=${await routeWebhook(api, configuration)}`,
    `--webhook-service=${namespace}/${name}`,
    `--webhook-configuration-name=${configuration}`,
  ];
}

/** A CSR in PEM for these DNS names. */
export function csrFor(hosts: string[], { extensions = [], ...changes }: Partial<CsrDraft> = {}): string {
  const names = { id: EXTENSIONS.altNames, value: sequence(...hosts.map((host) => der(0x82, host))) };
  const bytes = signCsr({ ...changes, extensions: [names, ...extensions] }).toString('base64');
  return `-----BEGIN CERTIFICATE REQUEST-----\n${bytes.replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE REQUEST-----\n`;
}

export function certificateRequest(namespace: string, spec: KubeObject, csr = csrFor(['web.example'])): KubeObject {
  return { ...ref('CertificateRequest', uniqueName('request'), namespace), spec: { request: base64(csr), ...spec } };
}
