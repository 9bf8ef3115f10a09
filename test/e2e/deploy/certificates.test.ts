// The Certificate issuer as Helm and kustomize install it, on a cluster that starts with none of cert-manager's CRDs.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { certificateCrds, fittedTo, installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { requestCrds } from '../../../harness/requests.ts';
import {
  admissionCall,
  eventually,
  eventuallyPasses,
  fromCertificate,
  isAllowed,
  namespace,
  ref,
  ROOT,
  startUrlWebhook,
  tempDir,
  toolOrSkip,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';
import { asking, ingress } from '../certificates/ingresses.ts';
import { applyKustomization, CHART, helm, kubectl } from './clients.ts';
import { startDeployment } from './workload.ts';

const cluster = useCluster();
const NAMES = certificateCrds().map(({ metadata }) => metadata.name);
const ON = { certificateIssuer: { enabled: true } };

beforeEach(async (context) => {
  await toolOrSkip('helm', context);
  await toolOrSkip('kubectl', context);
});

afterEach(async () => {
  await Promise.all(certificateCrds().map((definition) => cluster.api.delete(definition)));
  await eventuallyPasses(async () => expect(await cluster.api.list('CustomResourceDefinition')).toEqual([]));
});

const newNamespace = async () => (await cluster.api.create(namespace())).metadata.name;

async function applyWithComponent(component: string) {
  const overlay = tempDir();
  const path = (folder) => relative(overlay, join(ROOT, folder));
  const kustomization = {
    resources: [path('config/certificates')],
    components: [path(component)],
  };
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
  await applyKustomization(cluster, overlay);
}

const object = (kind, name, namespace, spec) => ({
  apiVersion: 'cert-manager.io/v1',
  kind,
  metadata: { name, namespace },
  spec,
});

/** The first attempts may come before the new CRD is served. */
const create = (body) => eventually(() => cluster.api.create(body));

const release = (verb, where, values = ON) =>
  helm(cluster, [verb, 'cainjector', CHART, `--namespace=${where}`], values);

const owners = async () =>
  (await cluster.api.list('CustomResourceDefinition')).map(
    ({ metadata }) => metadata.annotations?.['meta.helm.sh/release-name'],
  );

/** Has a webhook served from a Certificate, and takes it through a change of key, which needs every verb on Secrets. */
async function expectWebhookWorks(where, issuerRef) {
  const { api } = cluster;
  const server = await startUrlWebhook();
  onTestFinished(() => server.stop());
  const spec = { secretName: 'serving-tls', ipAddresses: ['127.0.0.1'], issuerRef };
  const certificate = await create(object('Certificate', 'serving', where, spec));
  const { clientConfig } = server;
  const webhook = await api.create(
    validatingWebhook({ clientConfig, intercept: true, annotations: fromCertificate(certificate) }),
  );
  onTestFinished(() => api.delete(webhook));
  for (const revision of [1, 2]) {
    await api.patch(certificate, { spec: { dnsNames: [`revision-${revision}.example.com`] } });
    await eventuallyPasses(async () => {
      const { metadata, data } = await api.get(ref('Secret', 'serving-tls', where));
      expect(metadata.annotations['cert-manager.io/alt-names']).toContain(`revision-${revision}`);
      server.setCertificate({ cert: atob(data['tls.crt']), key: atob(data['tls.key']) });
      await admissionCall(api, webhook);
    });
  }
  await kubectl(cluster, 'wait', '--for=condition=Ready', `--namespace=${where}`, 'cert/serving');
  await eventuallyPasses(async () =>
    expect(await api.find(ref('Secret', 'serving-tls-cainjector-next', where))).toBeUndefined(),
  );
}

async function expectSelfSignedWorks(where) {
  await create(object('Issuer', 'self-signed', where, { selfSigned: {} }));
  await expectWebhookWorks(where, { name: 'self-signed' });
  await kubectl(cluster, 'wait', '--for=condition=Ready', `--namespace=${where}`, 'iss/self-signed');
}

async function expectIngressWorks(namespace, annotations) {
  await cluster.api.create(ingress({ namespace, name: 'web', annotations }));
  await eventually(() => cluster.api.get(ref('Secret', 'web-tls', namespace)));
}

describe('under the RBAC of', () => {
  test("the cluster scope, a ClusterIssuer signs with a CA from the release's namespace", async () => {
    const [where, shop] = [await newNamespace(), await newNamespace()];
    await release('install', where);
    const controller = await startDeployment(cluster, where, 'cainjector');
    await create(object('ClusterIssuer', 'bootstrap', undefined, { selfSigned: {} }));
    const issuerRef = { kind: 'ClusterIssuer', name: 'bootstrap' };
    await create(
      object('Certificate', 'root', where, { isCA: true, commonName: 'root', secretName: 'root', issuerRef }),
    );
    await create(object('ClusterIssuer', 'root', undefined, { ca: { secretName: 'root' } }));
    await expectWebhookWorks(shop, { kind: 'ClusterIssuer', name: 'root' });
    await expectSelfSignedWorks(await newNamespace());
    await kubectl(cluster, 'wait', '--for=condition=Ready', 'ciss/root');
    const lease = { group: 'coordination.k8s.io', namespace: 'kube-system', name: 'cert-manager-controller' };
    expect(await controller.may('update', 'leases', lease)).toBe(false);
    await controller.expectCleanRun();
  });

  test('the namespace scope, it issues there and may write no Secret elsewhere', async () => {
    const [where, shop] = [await newNamespace(), await newNamespace()];
    await release('install', where, {
      certificateIssuer: { enabled: true, ingresses: true, defaultIssuer: { name: 'self-signed' } },
      sources: { scope: 'namespace', namespace: shop },
    });
    const controller = await startDeployment(cluster, where, 'cainjector');
    await expectSelfSignedWorks(shop);
    await expectIngressWorks(shop, { 'kubernetes.io/tls-acme': 'true' });
    for (const verb of ['get', 'create', 'update', 'delete'])
      expect(await controller.may(verb, 'secrets', { namespace: where }), verb).toBe(false);
    await controller.expectCleanRun();
  });

  test('the named scope, it issues the listed Certificate and may touch no other Secret', async () => {
    const [where, shop] = [await newNamespace(), await newNamespace()];
    const named = { certificates: [`${shop}/serving`], secrets: [`${shop}/serving-tls`] };
    await release('install', where, { ...ON, sources: { scope: 'named', named } });
    const controller = await startDeployment(cluster, where, 'cainjector');
    await expectSelfSignedWorks(shop);
    for (const verb of ['get', 'update', 'delete'])
      expect(await controller.may(verb, 'secrets', { namespace: shop, name: 'another' }), verb).toBe(false);
    expect(await controller.may('delete', 'secrets', { namespace: shop, name: 'serving-tls' })).toBe(false);
    await controller.expectCleanRun();
  });

  test('config/certificates, it issues', async () => {
    await applyKustomization(cluster, join(ROOT, 'config/certificates'));
    const controller = await startDeployment(cluster, 'cainjector-system', 'cainjector');
    const shop = await newNamespace();
    await expectSelfSignedWorks(shop);
    await controller.expectCleanRun();
  });

  test('config/certificates/ingresses, an Ingress gets its Secret', async () => {
    await applyWithComponent('config/certificates/ingresses');
    const controller = await startDeployment(cluster, 'cainjector-system', 'cainjector');
    const shop = await newNamespace();
    await create(object('Issuer', 'self-signed', shop, { selfSigned: {} }));
    await expectIngressWorks(shop, asking({ issuer: 'self-signed' }));
    await controller.expectCleanRun();
  });

  test('config/certificates/requests, its webhook is trusted, and it may approve for its own issuers alone', async () => {
    await applyWithComponent('config/certificates/requests');
    const controller = await startDeployment(cluster, 'cainjector-system', 'cainjector');
    const approves = (name) => controller.may('approve', 'signers', { group: 'cert-manager.io', name });
    expect([await approves('issuers.cert-manager.io/*'), await approves('signers.example.com/*')]).toEqual([
      true,
      false,
    ]);
    await controller.expectCleanRun();
    await Promise.all(requestCrds().map((definition) => cluster.api.delete(definition)));
  });
});

describe('the CRDs', () => {
  const spec = { secretName: 'kept', issuerRef: { name: 'acme' }, nameConstraints: { critical: true } };

  test('come with an upgrade, keep fields that need cert-manager, survive an uninstall and are adopted again', async () => {
    const where = await newNamespace();
    await release('install', where, {});
    expect(await owners()).toEqual([]);
    await release('upgrade', where);
    const certificate = await create(object('Certificate', 'kept', where, spec));
    await helm(cluster, ['uninstall', 'cainjector', `--namespace=${where}`]);
    expect((await cluster.api.get(certificate)).spec).toEqual(spec);
    await release('install', where);
    const manifest = await helm(cluster, ['get', 'manifest', 'cainjector', `--namespace=${where}`]);
    for (const name of NAMES) expect(manifest).toContain(`name: ${name}`);
  });

  test('are left alone when kubectl or another release installed them', async () => {
    await installCertificateCrds(cluster.api);
    const annotations = { 'meta.helm.sh/release-name': 'cainjector', 'meta.helm.sh/release-namespace': 'elsewhere' };
    await cluster.api.annotate(certificateCrds()[0], annotations);
    const before = await cluster.api.list('CustomResourceDefinition');
    await release('install', await newNamespace());
    expect(await cluster.api.list('CustomResourceDefinition')).toEqual(before);
  });

  test('go to another chart by the steps in docs/leave-cert-manager.md, with no object lost', async () => {
    const where = await newNamespace();
    await release('install', where);
    const certificate = await create(object('Certificate', 'kept', where, spec));

    // Like cert-manager's chart: the same CRDs, as templates, with another schema.
    const chart = tempDir();
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), JSON.stringify({ apiVersion: 'v2', name: 'other', version: '1.0.0' }));
    for (const definition of await fittedTo(cluster.api, certificateCrds())) {
      definition.metadata = { name: definition.metadata.name };
      definition.spec.versions[0].schema.openAPIV3Schema.description = 'theirs';
      writeFileSync(join(chart, 'templates', `${definition.metadata.name}.yaml`), JSON.stringify(definition));
    }

    await helm(cluster, [
      'upgrade',
      'cainjector',
      CHART,
      `--namespace=${where}`,
      '--reuse-values',
      '--set=certificateIssuer.installCRDs=false',
    ]);
    await helm(cluster, ['install', 'cert-manager', chart, `--namespace=${where}`, '--take-ownership']);
    // Neither turning ours on again nor removing the release takes them back.
    await release('upgrade', where);
    await helm(cluster, ['uninstall', 'cainjector', `--namespace=${where}`]);
    expect(await owners()).toEqual(NAMES.map(() => 'cert-manager'));
    expect(await kubectl(cluster, 'get', 'crd', NAMES[0], '--output=yaml')).toContain('description: theirs');
    expect(await cluster.api.get(certificate)).toEqual(certificate);
  });

  test("come with roles that let a namespace's editors write Certificates, but not their status or a ClusterIssuer", async () => {
    const where = await newNamespace();
    await release('install', where);
    // No controller manager aggregates roles here, so the test binds what it would add to `edit`.
    const labelSelector = 'rbac.authorization.k8s.io/aggregate-to-edit=true,app.kubernetes.io/name=cainjector';
    const roles = await cluster.api.list('ClusterRole', { labelSelector });
    const { name } = roles.find(({ metadata }) => metadata.name.startsWith(where)).metadata;
    await kubectl(cluster, 'create', 'clusterrolebinding', where, `--clusterrole=${name}`, `--user=${where}`);
    const may = (verb, resource, subresource?) =>
      isAllowed(cluster.api, where, { group: 'cert-manager.io', verb, resource, subresource });
    await eventually(() => may('create', 'certificates'));
    expect([await may('patch', 'certificates', 'status'), await may('create', 'clusterissuers')]).toEqual([
      false,
      false,
    ]);
  });
});
