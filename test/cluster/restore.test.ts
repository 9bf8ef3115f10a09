// The commands of docs/backup.md, into a cluster that has lost its namespaces, its release and our CRDs.
import { X509Certificate } from 'node:crypto';
import { expect, test, type TestContext } from 'vitest';
import { backupPage } from '../../harness/backup-page.ts';
import { base64, eventually, eventuallyPasses, tool } from '../../harness/index.ts';
import {
  caBundle,
  caSignedCertificate,
  certifiedWebhook,
  create,
  expectCopyOf,
  requestSigned,
} from './certificates.ts';
import { CHART, emptyCluster, Scene, SLOW } from './scene.ts';
import { kubeconfig } from './settings.ts';
import { fingerprint, Webhook } from './webhook.ts';

const VALUES = {
  standalone: true,
  replicaCount: 2,
  issuer: { enabled: true },
  sources: { scope: 'cluster' },
  targets: { selector: '' },
};
const SECRETS = ['ca', 'webhook-tls', 'service-tls', 'service-tls-ca'];

const deploy = (scene: Scene) =>
  Promise.all([certifiedWebhook(scene).deploy(), new Webhook(scene, 'service').deployIssued()]);

/** Backs up a CA with a leaf and a Bundle, and an annotated Service. Then loses all, and installs the chart again. */
async function loseCluster(context: TestContext) {
  await emptyCluster();
  const scene = await Scene.open(context);
  await scene.install(VALUES, CHART, '--wait');
  await caSignedCertificate(scene);
  await scene.api.create(caBundle(scene));
  context.onTestFinished(() => scene.api.delete(caBundle(scene)));
  await deploy(scene);
  const secrets = await scene.dataOf(SECRETS);
  const roots = [await scene.read('ca', 'tls.crt'), await scene.read('service-tls', 'ca.crt')];
  const page = backupPage(await tool('kubectl'));
  const run = (block: Parameters<typeof page>[0]) => page(block, kubeconfig());
  await run('backUp');

  await scene.startOver();
  await scene.install(VALUES, CHART, '--wait');
  return { scene, run, secrets, roots };
}

/** The API server calls each webhook with nothing but its root from before the loss. Then the CA signs a request. */
async function expectOldRootsWork(scene: Scene, webhooks: Webhook[], roots: string[]) {
  await expectCopyOf(scene, roots[0]);
  for (const [index, webhook] of webhooks.entries()) {
    expect(await webhook.trusted()).toContain(fingerprint(roots[index]));
    const { webhooks: hooks } = await scene.api.get(webhook.configuration);
    hooks[0].clientConfig.caBundle = base64(roots[index]);
    await scene.api.patch(webhook.configuration, { metadata: { annotations: null }, webhooks: hooks });
  }
  await Webhook.whileAllCalled(webhooks, async () => {
    expect((await requestSigned(scene)).verify(new X509Certificate(roots[0]).publicKey)).toBe(true);
    for (const [index, webhook] of webhooks.entries())
      expect(await webhook.trusted()).toEqual([fingerprint(roots[index])]);
  });
}

test('with the Secrets first, nothing is issued again', async (context) => {
  const { scene, run, secrets, roots } = await loseCluster(context);
  await run('restoreSecrets');
  await run('restoreResources');
  const webhooks = await deploy(scene);
  expect(await run('verify')).not.toContain('CARecreated');
  await expectOldRootsWork(scene, webhooks, roots);
  expect(await scene.dataOf(SECRETS)).toEqual(secrets);
});

test('with the Secrets last, the new CA is reported, and then gives way with no call lost', async (context) => {
  const { scene, run, secrets, roots } = await loseCluster(context);
  await run('restoreResources');
  // This one is not in the backup.
  await create(scene, 'Certificate', 'later', { secretName: 'later', commonName: 'later', issuerRef: { name: 'ca' } });
  const webhooks = await deploy(scene);
  expect(await run('verify')).toMatch(/Warning +CARecreated +certificate\/ca /);
  const standIn = await scene.read('ca', 'tls.crt');
  expect(standIn).not.toBe(roots[0]);
  await expectCopyOf(scene, standIn);

  await Webhook.whileAllCalled(webhooks, async () => {
    await run('restoreSecrets');
    await eventuallyPasses(async () => expect(await scene.dataOf(SECRETS)).toEqual(secrets), SLOW);
    for (const webhook of webhooks) {
      const restored = fingerprint(await scene.read(`${webhook.name}-tls`, 'tls.crt'));
      await webhook.answeredByAll((presented) => presented === restored);
    }
    const { publicKey } = new X509Certificate(roots[0]);
    const hasFollowed = async () => new X509Certificate(await scene.read('later', 'tls.crt')).verify(publicKey);
    await eventually(hasFollowed, { ...SLOW, what: 'the leaf that was not in the backup to follow' });
  });
  await run('verify');
  await expectOldRootsWork(scene, webhooks, roots);
  expect(await scene.dataOf(SECRETS)).toEqual(secrets);
});
