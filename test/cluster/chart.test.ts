import { expect, test } from 'vitest';
import {
  base64,
  caSecret,
  certificatesIn,
  eventually,
  isAllowed,
  makeCa,
  ref,
  waitForBundle,
  type TestCertificate,
} from '../../harness/index.ts';
import { CHART, Scene, SLOW } from './scene.ts';
import { image, previousRelease } from './settings.ts';
import { podServing, Webhook } from './webhook.ts';

test.concurrent.for([
  { scope: 'cluster', reads: { own: true, others: true } },
  { scope: 'namespace', reads: { own: true, others: false } },
  { scope: 'named', reads: { own: false, others: false }, named: { secrets: ['webhook-tls'] } },
])('in the $scope scope, under restricted Pod Security, it injects', async ({ scope, named, reads }, context) => {
  const scene = await Scene.open(context);
  const { api, name: namespace } = scene;
  const unrestricted = { ...ref('Pod', 'root', namespace), spec: { ...podServing('x'), securityContext: {} } };
  await eventually(() => api.get(ref('ServiceAccount', 'default', namespace)));
  await expect(api.create(unrestricted)).rejects.toThrow('violates PodSecurity');
  await scene.install({ sources: { scope, named } });

  const [first, second] = [await makeCa(), await makeCa()];
  const leaf = await first.issue({ hosts: [`webhook.${namespace}.svc`] });
  const store = (ca: TestCertificate) => {
    const { data, ...secret } = caSecret(ca.cert, { name: 'webhook-tls', namespace });
    return api.apply({ ...secret, data: { ...data, 'tls.crt': base64(leaf.cert), 'tls.key': base64(leaf.key) } });
  };
  await store(first);
  const webhook = await new Webhook(scene, 'webhook').deploy();
  await webhook.whileCalled(async () => {
    await store(second);
    await waitForBundle(api, webhook.configuration, [first, second], SLOW);
  });

  const mayList = (where: string) =>
    isAllowed(api, `system:serviceaccount:${namespace}:cainjector`, {
      verb: 'list',
      resource: 'secrets',
      namespace: where,
    });
  expect({ own: await mayList(namespace), others: await mayList('kube-system') }).toEqual(reads);
  expect(await scene.kubectl('logs', 'deployment/cainjector')).not.toMatch(/forbidden/i);
});

/** Makes the issuer publish a second CA, and waits until the webhook trusts both. */
async function startRotation(scene: Scene, webhook: Webhook) {
  await scene.api.delete(ref('Secret', 'webhook-tls-ca', scene.name));
  await eventually(async () => (await webhook.trusted()).length === 2, { ...SLOW, what: 'the next CA' });
}

test.concurrent("when the leader's Pod is deleted, another replica issues and injects", async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ replicaCount: 2, issuer: { enabled: true } });
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  await webhook.whileCalled(async () => {
    const leader = await scene.leader();
    await scene.kubectl('delete', 'pod', leader.metadata.name);
    await startRotation(scene, webhook);
    expect((await scene.leader()).metadata.name).not.toBe(leader.metadata.name);
  });
});

test.concurrent('helm upgrade from the previous release, in the middle of a rotation', async (context) => {
  const scene = await Scene.open(context);
  const previous = previousRelease();
  await scene.install({ image: previous.image.values, replicaCount: 2, issuer: { enabled: true } }, previous.chart);
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  const stored = async () => ({
    served: (await scene.api.get(ref('Secret', 'webhook-tls', scene.name))).data,
    ca: (await scene.api.get(ref('Secret', 'webhook-tls-ca', scene.name))).data,
    target: (await scene.api.get(webhook.configuration)).metadata.resourceVersion,
  });

  await webhook.whileCalled(async () => {
    await startRotation(scene, webhook);
    const before = await stored();
    await scene.install({}, CHART, '--reuse-values');
    expect((await scene.leader()).spec.containers[0].image).toBe(image().name);
    await eventually(async () => (await scene.leaderMetrics()).value('cainjector_issuer_ready') === 1, SLOW);
    expect(await stored()).toEqual(before);

    // The next CA, which the previous release made, takes over once the served certificate is gone.
    const [served, next] = [await scene.read('webhook-tls', 'tls.crt'), await scene.read('webhook-tls-ca', 'next.crt')];
    await scene.api.delete(ref('Secret', 'webhook-tls', scene.name));
    await webhook.movedOnFrom(served);
    const [leaf] = certificatesIn(await scene.read('webhook-tls', 'tls.crt'));
    expect(leaf.verify(certificatesIn(next)[0].publicKey)).toBe(true);
  });
});
