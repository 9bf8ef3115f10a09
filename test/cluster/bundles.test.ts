// A client in another namespace trusts only its copy of a Bundle. Nothing here hurries the kubelet.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, eventually, objectPath, ref } from '../../harness/index.ts';
import { trustBundle } from '../../harness/trust-bundles.ts';
import { caSignedWebhook } from './certificates.ts';
import { Scene, SLOW } from './scene.ts';
import { fingerprint, podServing } from './webhook.ts';

/** Starts a Pod that calls the address under this name, and gives a function that reads its log. */
async function startClient({ api, name: namespace }: Scene, bundle: string, address: string, servername: string) {
  const script = readFileSync(join(import.meta.dirname, 'client.mjs'), 'utf8');
  await api.create(configMap({ 'client.mjs': script }, { name: 'server', namespace }));
  const spec = podServing('');
  spec.volumes[0] = { name: 'tls', configMap: { name: bundle } };
  const command = ['/nodejs/bin/node', '/server/client.mjs', '/tls/ca.crt', address, servername];
  Object.assign(spec.containers[0], { command, readinessProbe: undefined });
  // Its ServiceAccount may not exist yet.
  const pod = await eventually(() => api.create({ ...ref('Pod', 'client', namespace), spec }));
  return async () => (await api.request<string>('GET', `${objectPath(pod)}/log`)).split('\n').filter(Boolean);
}

test('a client that mounts a copy loses no request through a renewal of the CA, nor through rotate', async (context) => {
  const [servers, clients] = [await Scene.open(context), await Scene.open(context)];
  const { api, name } = servers;
  const everywhere = { sources: { scope: 'cluster' }, targets: { selector: '' } };
  await servers.install({
    ...everywhere,
    certificateIssuer: { enabled: true },
    bundles: { enabled: true },
    caOverlap: '30s',
  });
  await caSignedWebhook(servers);
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': clients.name } };
  const sources = [{ secret: { name: 'ca', key: 'ca.crt' } }];
  const bundle = await eventually(() => api.create(trustBundle(sources, { namespaceSelector })));
  context.onTestFinished(() => api.delete(bundle));

  const { spec } = await api.get(ref('Service', 'webhook', name));
  const log = await startClient(clients, bundle.metadata.name, spec.clusterIP, `webhook.${name}.svc`);
  const before = `ok ${fingerprint(await servers.read('webhook-tls', 'tls.crt'))}`;
  await eventually(async () => (await log()).some((line) => line.startsWith(before)), {
    ...SLOW,
    what: "the client's first call",
  });

  // A changed spec gives the CA a new key.
  const oldCa = await servers.read('ca', 'tls.crt');
  await api.patch(ref('Certificate', 'ca', name), { spec: { commonName: 'renewed-ca' } });
  const movedOn = async () => !(await log()).slice(-50).some((line) => line.startsWith(before));
  await eventually(movedOn, { ...SLOW, timeout: 420_000, what: 'both Pods to serve under the new CA' });

  const copy = async () => (await api.get(ref('ConfigMap', bundle.metadata.name, clients.name))).data['ca.crt'];
  const newCa = await servers.read('ca', 'tls.crt');
  expect(newCa).not.toBe(oldCa);
  expect(await copy()).toContain(newCa.trim());

  // In the end the client has no old root, so no cross-certificate can help it.
  const rotate = servers.cainjector('rotate', '-n', name, 'certificate/ca', '--drop-old-ca');
  expect((await rotate.exited).code, rotate.output).toBe(0);
  expect(rotate.output).toContain(`Pod ${clients.name}/client mounts ConfigMap ${bundle.metadata.name}. Restart`);
  expect(await copy()).toBe((await servers.read('ca', 'tls.crt')).trim());
  const hasOneRoot = async () => (await log()).slice(-20).every((line) => line.endsWith(' roots=1'));
  await eventually(hasOneRoot, { ...SLOW, what: "the old CAs to leave the client's volume" });

  const lines = await log();
  console.log(`${bundle.metadata.name}: ${lines.length} calls`);
  expect(lines.filter((line) => !line.startsWith('ok '))).toEqual([]);

  await api.delete(bundle);
  const collected = async () => !(await api.find(ref('ConfigMap', bundle.metadata.name, clients.name)));
  await eventually(collected, { ...SLOW, what: 'the copy to go with its Bundle' });
});
