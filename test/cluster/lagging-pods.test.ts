// `cainjector rotate` in front of Pods that load their certificate at different times, or never.
import { expect, test } from 'vitest';
import { eventually, type KubeObject, ref } from '../../harness/index.ts';
import { Scene, SLOW } from './scene.ts';
import { fingerprint, podServing, Webhook } from './webhook.ts';

/** A third Pod behind the Service. It mounts by subPath, so the kubelet never updates its files. */
async function stuckPod(scene: Scene): Promise<KubeObject> {
  const spec = podServing('webhook-tls');
  const [container] = spec.containers;
  container.volumeMounts = [
    ...container.volumeMounts.filter(({ name }) => name !== 'tls'),
    ...['tls.crt', 'tls.key'].map((subPath) => ({ name: 'tls', mountPath: `/tls/${subPath}`, subPath })),
  ];
  const metadata = { name: 'stuck', namespace: scene.name, labels: { app: 'webhook' } };
  const pod = await scene.api.create({ ...ref('Pod'), metadata, spec });
  await scene.kubectl('wait', 'pod/stuck', '--for=condition=Ready', `--timeout=${SLOW.timeout}ms`);
  return pod;
}

test('rotate names the Pod that never reloads, outlives its leader and an interruption, and fails no call', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ issuer: { enabled: true } });
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  const [early, late] = await scene.rolledOut('webhook');
  const stuck = await stuckPod(scene);
  const rotate = (...args: string[]) =>
    scene.cainjector('rotate', '-n', scene.name, 'service/webhook', '--drop-old-ca', ...args);
  // A change to a Pod makes its kubelet update the mounted Secrets at once.
  const hurry = (pod: KubeObject) => scene.api.annotate(pod, { 'example.com/hurry': String(Date.now()) });
  const onlyStuck = `certificate: Pod ${scene.name}/stuck still serves the old certificate.`;

  await webhook.whileCalled(async () => {
    const [oldCa] = await webhook.trusted();
    const oldLeaf = fingerprint(await scene.read('webhook-tls', 'tls.crt'));
    const first = rotate();
    await first.waitForLog('The new CA is published', SLOW);
    await scene.kubectl('delete', 'pod', (await scene.leader()).metadata.name, '--wait=false');
    await first.waitForLog('The new CA signs', SLOW);
    await hurry(early);
    await eventually(async () => (await webhook.presented()).some((each) => each !== oldLeaf), SLOW);
    expect((await first.stop()).code).toBe(1);

    const [second, third] = [rotate(), rotate()];
    await hurry(late);
    await second.waitForLog(onlyStuck, SLOW);
    const timedOut = await rotate('--timeout=30s').exited;
    expect(timedOut).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Pod ${scene.name}/stuck still serves`),
    });
    expect(await webhook.trusted()).toContain(oldCa);

    await scene.api.delete(stuck);
    for (const command of [second, third]) expect((await command.exited).code, command.output).toBe(0);
    const [, sha256] = /SHA-256 (\w+)/.exec(first.stdout)!;
    expect((await webhook.trusted()).map((ca) => ca.replaceAll(':', '').toLowerCase())).toEqual([sha256]);
    console.log(first.output, second.output, timedOut.output);
  });
});
