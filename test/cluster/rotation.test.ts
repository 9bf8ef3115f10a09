// Nothing here hurries the kubelet: each Pod gets its new files when it would in production.
import { expect, test } from 'vitest';
import { ref } from '../../harness/index.ts';
import { caSignedWebhook, selfSignedWebhook } from './certificates.ts';
import { Scene, SLOW } from './scene.ts';
import { fingerprint, podServing, Webhook } from './webhook.ts';

const served = (scene: Scene, webhook: Webhook) => scene.read(`${webhook.name}-tls`, 'tls.crt');

/** The runbook for a leaked key. When it exits, its work must be done: nothing is waited for afterwards. */
async function expectRotation(scene: Scene, webhook: Webhook, subject: string) {
  const [leaf, cas] = [await served(scene, webhook), await webhook.trusted()];
  const rotate = scene.cainjector('rotate', '-n', scene.name, subject, '--drop-old-ca');
  expect((await rotate.exited).code, rotate.output).toBe(0);
  expect((await webhook.trusted()).filter((ca) => cas.includes(ca))).toEqual([]);
  expect(await webhook.presented()).not.toContain(fingerprint(leaf));
}

const DEPLOYMENTS = {
  'a Service': {
    values: { issuer: { enabled: true } },
    deploy: (scene: Scene) => new Webhook(scene, 'webhook').deployIssued(),
    subject: 'service/webhook',
  },
  'the sidecar sample': {
    values: {},
    deploy: (scene: Scene) => new Webhook(scene, 'sidecar').deploySidecarSample(),
    subject: 'secret/sidecar-tls',
  },
  'a self-signed Certificate': {
    values: { certificateIssuer: { enabled: true } },
    deploy: selfSignedWebhook,
    subject: 'certificate/webhook',
  },
  'a Certificate under a CA': {
    values: { certificateIssuer: { enabled: true } },
    deploy: caSignedWebhook,
    subject: 'certificate/ca',
  },
};

test.concurrent("renewal: a Service's deleted Secret comes back, and reaches both Pods", async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ issuer: { enabled: true } });
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  await webhook.whileCalled(async () => {
    const [leaf, cas] = [await served(scene, webhook), await webhook.trusted()];
    await scene.api.delete(ref('Secret', 'webhook-tls', scene.name));
    await webhook.movedOnFrom(leaf);
    expect(await webhook.trusted()).toEqual(cas);
  });
});

test.concurrent('renewal: the sidecar sample renews on schedule', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({});
  const webhook = await new Webhook(scene, 'sidecar').deploySidecarSample('--duration=2m');
  await webhook.whileCalled(async () => webhook.movedOnFrom(await served(scene, webhook)));
});

test.concurrent('renewal: a self-signed Certificate, whose every renewal is a new CA', async (context) => {
  const scene = await Scene.open(context);
  // With a selector it could not see all targets, and would wait out an overlap of ten minutes.
  await scene.install({ certificateIssuer: { enabled: true }, targets: { selector: '' } });
  const webhook = await selfSignedWebhook(scene, { duration: '1h', renewBefore: '58m' });
  await webhook.whileCalled(async () => {
    const known = await webhook.trusted();
    await webhook.answeredByAll((certificate) => !known.includes(certificate));
  });
});

test.concurrent.for(Object.keys(DEPLOYMENTS))('rotate --drop-old-ca replaces the CA of %s', async (name, context) => {
  const { values, deploy, subject } = DEPLOYMENTS[name];
  const scene = await Scene.open(context);
  await scene.install(values);
  const webhook = await deploy(scene);
  await webhook.whileCalled(() => expectRotation(scene, webhook, subject));
});

test.concurrent(
  'rotate --drop-old-ca gives a Pod that it cannot verify the time to get the new CA',
  async (context) => {
    const scene = await Scene.open(context);
    await scene.install({ certificateIssuer: { enabled: true } });
    const webhook = await caSignedWebhook(scene);
    await scene.api.create({ ...ref('Pod', 'client', scene.name), spec: podServing('webhook-tls') });
    await scene.kubectl('wait', '--for=condition=Ready', 'pod/client', `--timeout=${SLOW.timeout}ms`);
    const script = 'process.stdout.write(fs.readFileSync("/tls/tls.crt"))';
    const mounted = () => scene.kubectl('exec', 'client', '--', '/nodejs/bin/node', '-e', script);
    const old = await mounted();
    const isDropped = async () =>
      (await scene.api.get(ref('Secret', 'webhook-tls', scene.name))).metadata.annotations['cainjector/distrust'];

    await webhook.whileCalled(async () => {
      const rotate = scene.cainjector('rotate', '-n', scene.name, 'certificate/ca', '--drop-old-ca');
      await rotate.waitFor(async () => (await served(scene, webhook)) !== old, SLOW);
      const reissuedAt = Date.now();
      await rotate.waitFor(isDropped, SLOW);
      expect(Date.now() - reissuedAt).toBeGreaterThan(110_000);
      expect(fingerprint(await mounted())).toBe(fingerprint(await served(scene, webhook)));
      expect((await rotate.exited).code, rotate.output).toBe(0);
      // The webhook's own Pods mount it too, and were verified.
      expect(rotate.lines('Unverified:')).toEqual([expect.stringContaining(`Pod ${scene.name}/client mounts`)]);
    });
  },
);
