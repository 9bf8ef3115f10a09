// cert-manager's three programs on a local control plane, wired as its chart wires them.
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import {
  freePort,
  installCrd,
  makeCa,
  mutatingWebhook,
  Program,
  validatingWebhook,
  type Api,
  type ControlPlane,
  type KubeObject,
} from '../harness/index.ts';
import type { CertManager } from './options.ts';

export async function installCertManagerCrds(api: Api, { crds }: CertManager): Promise<void> {
  const files = statSync(crds).isDirectory()
    ? readdirSync(crds).flatMap((name) => (name.endsWith('.yaml') ? [join(crds, name)] : []))
    : [crds];
  const objects = files.flatMap((file) => parseAllDocuments(readFileSync(file, 'utf8')).map((each) => each.toJS()));
  const definitions = objects.filter((object) => object?.kind === 'CustomResourceDefinition');
  if (definitions.length === 0) throw new Error(`--cert-manager-crds: ${crds} has no CRD.`);
  for (const definition of definitions) await installCrd(api, definition);
}

function intercepting(configuration: KubeObject, rule: KubeObject): KubeObject {
  configuration.webhooks[0].rules = [{ apiGroups: ['cert-manager.io'], apiVersions: ['v1'], ...rule }];
  return configuration;
}

/**
 * The controller starts once the webhook answers, so that it meets no refusal and no backoff. The webhook listens on
 * every address, so call this only in the network namespace.
 */
export async function startCertManager(cluster: ControlPlane, { programs }: CertManager, kubeconfig: string) {
  const ca = await makeCa();
  const serving = await ca.issue({ hosts: ['127.0.0.1'] });
  const [certFile, keyFile] = [join(cluster.dir, 'webhook.crt'), join(cluster.dir, 'webhook.key')];
  writeFileSync(certFile, serving.cert);
  writeFileSync(keyFile, serving.key);

  const [port, healthPort] = [await freePort(), await freePort()];
  const at = (path: string) => ({ clientConfig: { url: `https://127.0.0.1:${port}/${path}` }, caBundle: ca.cert });
  const [validate, mutate] = [validatingWebhook(at('validate')), mutatingWebhook(at('mutate'))];
  await cluster.api.create(intercepting(validate, { operations: ['CREATE', 'UPDATE'], resources: ['*/*'] }));
  await cluster.api.create(intercepting(mutate, { operations: ['CREATE'], resources: ['certificaterequests'] }));

  const start = (executable: string, metricsPort: number, ...args: string[]): Program => {
    const common = [`--kubeconfig=${kubeconfig}`, `--metrics-listen-address=127.0.0.1:${metricsPort}`];
    return new Program([...common, ...args], { executable, env: { KUBECONFIG: kubeconfig } });
  };
  const listening = [`--secure-port=${port}`, `--healthz-port=${healthPort}`];
  const tls = [`--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`];
  const webhook = start(programs.webhook, await freePort(), ...listening, ...tls);
  await webhook.waitFor(async () => (await fetch(`http://127.0.0.1:${healthPort}/healthz`)).ok, {
    what: 'its webhook',
  });
  const cainjector = start(programs.cainjector, await freePort());
  const [metricsPort, healthz] = [await freePort(), `--internal-healthz-listen-address=127.0.0.1:${await freePort()}`];
  const startedAt = performance.now();
  const controller = start(programs.controller, metricsPort, healthz);
  return {
    programs: [webhook, controller, cainjector],
    startedAt,
    metricsUrl: `http://127.0.0.1:${metricsPort}/metrics`,
  };
}
