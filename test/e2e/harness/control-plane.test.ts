import { expect, onTestFinished, test } from 'vitest';
import {
  admissionCall,
  Api,
  base64,
  caSecret,
  eventuallyPasses,
  isAllowed,
  makeCa,
  READ,
  ref,
  rule,
  startControlPlane,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';

const cluster = useCluster();

test('an identity has the permissions it was last given, and its requests are in the audit log', async () => {
  const identity = await cluster.identity({ namespaceRules: { default: [rule('', ['secrets'], READ)] } });
  const api = new Api({ url: cluster.url, ca: cluster.ca.cert, token: identity.token });
  await api.list(ref('Secret', undefined, 'default'));
  await identity.setPermissions({});
  await expect(api.list(ref('Secret', undefined, 'default'))).rejects.toMatchObject({ status: 403 });

  await eventuallyPasses(async () =>
    expect(await identity.requests()).toMatchObject([
      { verb: 'list', resource: 'secrets', status: 200 },
      { verb: 'list', resource: 'secrets', status: 403 },
    ]),
  );
});

test('a watch yields changes until its signal ends it', async () => {
  const stop = new AbortController();
  const source = caSecret('text');
  const events = await cluster.api.watch(source, { signal: stop.signal });
  await cluster.api.create(source);
  const seen = [];
  for await (const { type, object } of events) {
    seen.push([type, object.metadata.name]);
    stop.abort();
  }
  expect(seen).toEqual([['ADDED', source.metadata.name]]);
});

test.for(['ecdsa', 'rsa', 'ed25519'] as const)(
  'each admission call is a new handshake, under an %s CA',
  async (algorithm) => {
    const ca = await makeCa({ algorithm });
    const server = await cluster.startWebhook({ ca });
    const target = await cluster.api.create(validatingWebhook({ clientConfig: server.clientConfig, intercept: true }));
    await eventuallyPasses(() => expect(admissionCall(cluster.api, target)).rejects.toThrow('unknown authority'));

    await cluster.api.patch(target, [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: base64(ca.cert) }]);
    await eventuallyPasses(() => admissionCall(cluster.api, target));
    await server.useCa(await makeCa());
    await expect(admissionCall(cluster.api, target)).rejects.toThrow('unknown authority');
  },
);

test('both servers come back on the same ports with the same data', async () => {
  const source = await cluster.api.create(caSecret('text'));
  await cluster.apiServer.kill();
  await cluster.etcd.stop();
  await expect(cluster.api.get(source)).rejects.toThrow();
  await cluster.etcd.start();
  await cluster.apiServer.start();
  expect(await cluster.api.get(source)).toEqual(source);
});

test("the controller's identity can read Secrets, but neither write them nor take another's Lease", async () => {
  const may = (attributes: object) => isAllowed(cluster.api, cluster.controller.user, attributes);
  const lease = { verb: 'update', group: 'coordination.k8s.io', resource: 'leases', namespace: 'kube-system' };
  expect(await may({ verb: 'watch', resource: 'secrets' })).toBe(true);
  expect(await may({ verb: 'create', resource: 'secrets' })).toBe(false);
  expect(await may({ ...lease, name: 'cert-manager-cainjector-leader-election' })).toBe(true);
  expect(await may({ ...lease, name: 'another' })).toBe(false);
});

test('a control plane that finds a port taken starts again', async () => {
  let attempts = 0;
  const second = await startControlPlane({
    get etcdArgs() {
      const taken = cluster.etcd.peerUrl;
      return attempts++ === 0 ? [`--listen-peer-urls=${taken}`] : [];
    },
  });
  onTestFinished(() => second.stop());
  expect(attempts).toBe(2);
  expect(await second.api.request('GET', '/readyz')).toBe('ok');
});
