// From the previous release, with its own CRDs and values, to this one and then to standalone=true.
import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { eventually, ref } from '../../harness/index.ts';
import { renew } from '../e2e/certificates/objects.ts';
import { caBundle, caSignedWebhook, expectCopyOf, requestSigned } from './certificates.ts';
import { emptyCluster, Scene, SLOW } from './scene.ts';
import { image, previousRelease } from './settings.ts';
import { Webhook } from './webhook.ts';

const SECRETS = ['ca', 'webhook-tls', 'service-tls', 'service-tls-ca'];

test('an upgrade, and then standalone=true, change no certificate and lose no call', async (context) => {
  await emptyCluster();
  const scene = await Scene.open(context);
  const { api, name } = scene;
  const previous = previousRelease();
  await scene.install(
    {
      image: previous.image.values,
      replicaCount: 2,
      sources: { scope: 'cluster' },
      targets: { selector: '' },
      issuer: { enabled: true },
      certificateIssuer: { enabled: true },
      monitor: { enabled: true, interval: '10s' },
    },
    previous.chart,
  );
  const webhooks = [await caSignedWebhook(scene), await new Webhook(scene, 'service').deployIssued()];
  const state = async () => ({
    secrets: await scene.dataOf(SECRETS),
    bundles: await Promise.all(webhooks.map((webhook) => webhook.trusted())),
  });
  const [before, root] = [await state(), await scene.read('ca', 'tls.crt')];
  const { publicKey } = new X509Certificate(root);

  async function upgrade(...values: string[]) {
    await scene.upgrade(...values);
    const leader = await scene.leader();
    expect(leader.spec.containers[0].image).toBe(image().name);
    const hasSeenAll = async () => {
      const metrics = await scene.metricsOf(leader);
      return (
        metrics.value('cainjector_issuer_ready') === 1 &&
        metrics.sum('certmanager_certificate_ready_status', { condition: 'True' }) === 2 &&
        metrics.sum('cainjector_servers', { state: 'verified' }) >= 2
      );
    };
    await eventually(hasSeenAll, { ...SLOW, what: 'the new leader to go over everything' });
    expect(await state()).toEqual(before);
    expect(await scene.kubectl('logs', leader.metadata.name)).not.toMatch(/forbidden/i);
  }

  await Webhook.whileAllCalled(webhooks, async () => {
    await upgrade();
    await upgrade('standalone=true');

    expect((await requestSigned(scene)).verify(publicKey)).toBe(true);
    const bundle = await api.create(caBundle(scene));
    context.onTestFinished(() => api.delete(bundle));
    await expectCopyOf(scene, root);
    expect(await state()).toEqual(before);

    // The CA that the previous release made still signs.
    const leaf = await scene.read('webhook-tls', 'tls.crt');
    await renew(api, ref('Certificate', 'webhook', name));
    await webhooks[0].movedOnFrom(leaf);
    expect(new X509Certificate(await scene.read('webhook-tls', 'tls.crt')).verify(publicKey)).toBe(true);

    const check = scene.cainjector('check');
    expect((await check.exited).code, check.output).toBe(0);
  });
});
