import { expect, test } from 'vitest';
import { eventuallyPasses, makeCa, ref, secret, waitForEvent } from '../../harness/index.ts';
import { Scene, SLOW } from './scene.ts';
import { podServing, Webhook } from './webhook.ts';

/** Adds a third Pod to a webhook, with a certificate that nothing trusts. Returns once the API server has met it. */
async function addForeignPod(scene: Scene, webhook: Webhook) {
  const { api, name: namespace } = scene;
  const { cert, key } = await (await makeCa()).issue({ hosts: [`${webhook.name}.${namespace}.svc`] });
  await api.create(secret({ 'tls.crt': cert, 'tls.key': key }, { name: 'foreign', namespace }));
  const metadata = { name: 'foreign-pod', namespace, labels: { app: webhook.name } };
  const pod = await api.create({ ...ref('Pod'), metadata, spec: podServing('foreign') });
  await eventuallyPasses(() => expect(webhook.call()).rejects.toThrow('unknown authority'), SLOW);
  return pod;
}

test.concurrent('check verifies each Pod, and names the one that the API server refuses', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ issuer: { enabled: true } });
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  async function check(...flags: string[]) {
    const target = `vwc/${webhook.configuration.metadata.name}`;
    const { code, stdout, stderr } = await scene.cainjector('check', target, '-ojson', '--dial-timeout=1m', ...flags)
      .exited;
    return { code, findings: stdout ? JSON.parse(stdout).findings : stderr };
  }

  await webhook.whileCalled(async () => {
    for (const flags of [[], ['--dial=forward', '--probe']]) {
      expect(await check('--strict', ...flags)).toEqual({ code: 0, findings: [] });
    }
  });

  await addForeignPod(scene, webhook);
  const naming = { severity: 'error', message: expect.stringContaining('foreign-pod') };
  for (const flags of [[], ['--dial=forward']]) {
    expect(await check(...flags)).toMatchObject({ code: 1, findings: [naming] });
  }
});

test.concurrent('the monitor reports a Pod that the API server refuses, until it is gone', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ issuer: { enabled: true }, monitor: { enabled: true, interval: '10s' } });
  const webhook = await new Webhook(scene, 'webhook').deployIssued();
  const { name } = webhook.configuration.metadata;
  async function report() {
    const metrics = await scene.leaderMetrics();
    const servers = (state: string) => metrics.sum('cainjector_servers', { name, state });
    const findings = metrics.all('cainjector_finding', { name }).map(({ labels }) => labels);
    return { verified: servers('verified'), failing: servers('failing'), findings };
  }
  const reports = (expected: object) =>
    eventuallyPasses(async () => expect(await report()).toMatchObject(expected), SLOW);

  await webhook.whileCalled(async () => {
    await reports({ verified: 2, failing: 0, findings: [] });
    const expiry = (await scene.leaderMetrics()).value('cainjector_served_certificate_expiry_timestamp_seconds', {
      name,
    });
    expect(Math.round((expiry! - Date.now() / 1000) / 86_400)).toBe(365);
  });

  const pod = await addForeignPod(scene, webhook);
  await reports({ verified: 2, failing: 1, findings: [{ severity: 'error' }] });
  const [{ code }] = (await report()).findings;
  expect((await waitForEvent(scene.api, webhook.configuration, code, SLOW)).message).toContain('foreign-pod');

  await scene.api.delete(pod);
  await reports({ verified: 2, failing: 0, findings: [] });
});

test.concurrent(
  'with only terminating Pods, check verifies them as long as kube-proxy sends them calls',
  async (context) => {
    const scene = await Scene.open(context);
    await scene.install({ issuer: { enabled: true } });
    const webhook = await new Webhook(scene, 'webhook').deployIssued();
    const containers = [{ name: 'webhook', lifecycle: { preStop: { sleep: { seconds: 60 } } } }];
    const lingering = { spec: { template: { spec: { terminationGracePeriodSeconds: 60, containers } } } };
    await scene.kubectl('patch', 'deployment/webhook', `--patch=${JSON.stringify(lingering)}`);
    await scene.rolledOut('webhook');
    const check = () =>
      scene.cainjector('check', `vwc/${webhook.configuration.metadata.name}`, '--dial-timeout=1m').exited;

    await scene.kubectl('scale', 'deployment/webhook', '--replicas=0');
    const stdout = expect.stringMatching(/^warning {2}NoEndpoints[^]*terminating[^]*verified 1 of 1/);
    await eventuallyPasses(async () => expect(await check()).toMatchObject({ code: 0, stdout }), SLOW);
    await webhook.call();

    await scene.kubectl('delete', 'pods', '--selector=app=webhook', '--force');
    await eventuallyPasses(() => expect(webhook.call()).rejects.toThrow('failed calling webhook'), SLOW);
    await eventuallyPasses(async () => expect((await check()).stdout).toMatch(/^error {2}NoEndpoints/), SLOW);
  },
);
