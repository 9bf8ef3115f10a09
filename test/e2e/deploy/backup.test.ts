// Runs the commands of docs/backup.md, from one cluster into another.
import { expect, test } from 'vitest';
import { backupPage } from '../../../harness/backup-page.ts';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { bundleCrd, trustBundle } from '../../../harness/trust-bundles.ts';
import {
  type Api,
  eventually,
  eventuallyPasses,
  installCrd,
  type KubeObject,
  namespace,
  READ,
  ref,
  rule,
  toolOrSkip,
  useCluster,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { patchStatus, PERMISSIONS, Tenant } from '../certificates/objects.ts';

const permissions = { ...PERMISSIONS, rules: [...PERMISSIONS.rules, rule('', ['services'], READ)] };
const [source, destination] = [useCluster({ permissions }), useCluster({ permissions })];
const VELERO = { 'velero.io/restore-name': 'nightly' };

const service = (namespace: string, labels?: object) => ({
  ...ref('Service'),
  metadata: { name: 'web', namespace, labels, annotations: { 'cainjector/serving-secret': 'web-tls' } },
  spec: { ports: [{ port: 443 }] },
});

async function dataIn(api: Api, namespace: string) {
  const secrets = await api.list(ref('Secret', undefined, namespace));
  return Object.fromEntries(secrets.map(({ metadata, data }) => [metadata.name, data]));
}

test('a restore into an empty cluster ends on the same keys and certificates, in either order', async (context) => {
  const run = backupPage(await toolOrSkip('kubectl', context));
  const { api, admin } = destination;
  for (const cluster of [source, destination]) {
    await Promise.all([installCertificateCrds(cluster.api), installCrd(cluster.api, bundleCrd())]);
    for (const name of ['shop', 'velero']) await cluster.api.create(namespace(name));
    await cluster.startController(['--enable-certificate-issuer', '--enable-issuer']);
  }
  async function fill(name: string) {
    const tenant = new Tenant(source.api, name);
    await tenant.issuer('self');
    const root = await tenant.ca('root');
    await tenant.issued(await tenant.certificate('leaf', { issuerRef: { name: 'root' } }));
    await waitForEvent(source.api, await source.api.create(service(name)), 'Issued');
    return root;
  }
  const expectSame = (name: string) =>
    eventuallyPasses(async () => expect(await dataIn(api, name)).toEqual(await dataIn(source.api, name)));

  const root = await fill('shop');
  const bundle = await source.api.create(trustBundle([{ useDefaultCAs: true }]));
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: crypto.randomUUID() }];
  await source.api.patch(ref('Secret', 'root-tls', 'shop'), { metadata: { ownerReferences } });
  await run('backUp', source.admin.kubeconfig);
  await run('restoreSecrets', admin.kubeconfig);
  await run('restoreResources', admin.kubeconfig);
  await api.create(service('shop', VELERO));
  expect(await run('verify', admin.kubeconfig)).not.toContain('CARecreated');
  await expectSame('shop');
  expect((await api.get(bundle)).spec).toEqual(bundle.spec);
  expect((await api.get(ref('Secret', 'root-tls', 'shop'))).metadata.ownerReferences).toBeUndefined();

  // Now the Certificates come first. The Service loses only its CA, so the new one waits under keys that the backup lacks.
  const shop = new Tenant(api, 'shop');
  for (const object of [...(await api.list(ref('Certificate'))), ...(await api.list(ref('Issuer'))), bundle])
    await api.delete(object);
  for (const name of ['root-tls', 'leaf-tls', 'web-tls-ca']) await api.delete(shop.secretRef(name));
  await run('restoreResources', admin.kubeconfig);
  await waitForEvent(api, root, 'CARecreated');
  await eventually(async () => (await dataIn(api, 'shop'))['web-tls-ca']['next.crt']);
  expect(await run('verify', admin.kubeconfig)).toMatch(/Warning +CARecreated +certificate\/root /);

  // Velero labels what it creates, and can then write its status.
  const veleroRoot = await fill('velero');
  const saved: KubeObject[] = [];
  for (const kind of ['Issuer', 'Certificate']) saved.push(...(await source.api.list(ref(kind, undefined, 'velero'))));
  for (const { kind, metadata, spec, status } of saved) {
    const object = { ...ref(kind), metadata: { name: metadata.name, namespace: 'velero', labels: VELERO }, spec };
    await patchStatus(api, await api.create(object), status, 'velero');
  }
  await waitForEvent(api, veleroRoot, 'CARecreated');
  await waitForEvent(api, await api.create(service('velero', VELERO)), 'CARecreated');

  await run('backUp', source.admin.kubeconfig);
  await run('restoreSecrets', admin.kubeconfig);
  await run('verify', admin.kubeconfig);
  for (const name of ['shop', 'velero']) await expectSame(name);
  const { notAfter } = (await source.api.get(veleroRoot)).status;
  await eventuallyPasses(async () => expect((await api.get(veleroRoot)).status).toMatchObject({ notAfter }));
});
