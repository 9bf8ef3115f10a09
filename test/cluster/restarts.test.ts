// Servers that read their certificate once, and what is done about them. The API server calls each throughout.
import { expect, test } from 'vitest';
import { renew } from '../e2e/certificates/objects.ts';
import {
  ALLOW_INJECTION,
  eventsOf,
  eventually,
  eventuallyPasses,
  type KubeObject,
  makeCa,
  ref,
  secret,
  type TestCertificate,
} from '../../harness/index.ts';
import { caSignedCertificate, certifiedWebhook } from './certificates.ts';
import { Scene, SLOW } from './scene.ts';
import { hasCertManager } from './settings.ts';
import { fingerprint, podServing, Webhook } from './webhook.ts';

const LONG = { ...SLOW, timeout: 3 * SLOW.timeout };
const QUICK = { monitor: { enabled: true, interval: '5s' }, restarts: { enabled: true, delay: '10s' } };

/** A Pod behind the Service `service`. `env` is for server.mjs. */
function template(service: string, name: string, env: Record<string, string> = { RELOAD_AFTER: 'never' }) {
  const spec = podServing(`${service}-tls`);
  spec.containers[0].env = Object.entries(env).map(([key, value]) => ({ name: key, value }));
  return { metadata: { labels: { app: service, workload: name } }, spec };
}

function workload({ name: namespace }: Scene, kind: string, pod: KubeObject, spec: KubeObject = {}): KubeObject {
  const { labels } = pod.metadata;
  return {
    ...ref(kind, labels.workload, namespace),
    spec: { selector: { matchLabels: labels }, template: pod, ...spec },
  };
}

async function restartsOf({ api }: Scene, object: KubeObject): Promise<{ at: string }[]> {
  return JSON.parse((await api.get(object)).metadata.annotations?.['cainjector/restarts'] ?? '{}').restarts ?? [];
}

const saysOf = (scene: Scene, object: KubeObject, text: string) =>
  eventuallyPasses(async () => {
    const messages = (await eventsOf(scene.api, object)).map(({ reason, message }) => `${reason}: ${message}`);
    expect(messages).toContainEqual(expect.stringContaining(text));
  }, LONG);

async function store(scene: Scene, name: string, leaf: TestCertificate, ca: TestCertificate, key = leaf.key) {
  const metadata = { name: `${name}-tls`, namespace: scene.name, annotations: { [ALLOW_INJECTION]: 'true' } };
  await scene.api.apply(secret({ 'tls.crt': leaf.cert, 'tls.key': key, 'ca.crt': ca.cert }, metadata));
}

test.concurrent(
  'each kind is restarted once for each renewal, and a server that reloads late never',
  async (context) => {
    const scene = await Scene.open(context);
    const values = { certificateIssuer: { enabled: !hasCertManager() }, monitor: { enabled: true, interval: '10s' } };
    await scene.install({ ...values, restarts: { enabled: true } });
    await caSignedCertificate(scene);
    const surge = { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } };
    const stale = [
      workload(scene, 'Deployment', template('webhook', 'deployment')),
      workload(scene, 'StatefulSet', template('webhook', 'statefulset'), { replicas: 2 }),
      workload(scene, 'DaemonSet', template('webhook', 'daemonset'), surge),
    ];
    const late = workload(scene, 'Deployment', template('webhook', 'late', { RELOAD_AFTER: '40' }));
    const webhook = await certifiedWebhook(scene).deployAs([...stale, late]);
    const counts = () => Promise.all(stale.map(async (each) => (await restartsOf(scene, each)).length));

    async function renewal(number: number, meanwhile: () => Promise<unknown>) {
      const leaf = await scene.read('webhook-tls', 'tls.crt');
      await renew(scene.api, ref('Certificate', 'webhook', scene.name));
      await meanwhile();
      await eventuallyPasses(async () => expect(await counts()).toEqual([number, number, number]), LONG);
      for (const each of stale) await scene.kubectl('rollout', 'status', `${each.kind}/${each.metadata.name}`);
      await webhook.movedOnFrom(leaf);
      await eventuallyPasses(async () => {
        const metrics = await scene.leaderMetrics();
        expect(metrics.all('cainjector_finding').map(({ labels }) => labels.code)).toEqual([]);
        expect(metrics.sum('cainjector_servers', { state: 'failing' })).toBe(0);
      }, SLOW);
      expect(await counts()).toEqual([number, number, number]);
    }

    await webhook.whileCalled(async () => {
      // With the default delay, and nothing to hurry the kubelet.
      await renewal(1, async () => {});
      expect(await restartsOf(scene, late)).toEqual([]);
      for (const each of stale) await saysOf(scene, each, 'has finished');
      expect((await scene.leaderMetrics()).sum('cainjector_restarts_total')).toBe(3);

      await scene.api.delete(late);
      await scene.install({ ...values, restarts: QUICK.restarts });
      await renewal(2, async () => {
        await eventually(async () => (await counts()).includes(2), SLOW);
        await scene.kubectl('delete', 'pod', (await scene.leader()).metadata.name, '--wait=false');
      });
    });
  },
);

test.concurrent('rotate --drop-old-ca --restart finishes by itself', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ issuer: { enabled: true } });
  const server = workload(scene, 'Deployment', template('webhook', 'server'), { replicas: 2 });
  const webhook = await new Webhook(scene, 'webhook').deployAs([server], {
    'cainjector/serving-secret': 'webhook-tls',
  });
  await webhook.whileCalled(async () => {
    const [leaf, cas] = [await scene.read('webhook-tls', 'tls.crt'), await webhook.trusted()];
    const rotate = scene.cainjector('rotate', '-n', scene.name, 'service/webhook', '--drop-old-ca', '--restart');
    expect((await rotate.exited).code, rotate.output).toBe(0);
    console.log(rotate.output);
    expect((await webhook.trusted()).filter((ca) => cas.includes(ca))).toEqual([]);
    expect(await webhook.presented()).not.toContain(fingerprint(leaf));
    expect(await restartsOf(scene, server)).toHaveLength(1);
  });
});

test.concurrent('what must not be restarted is not, and a finding says why', async (context) => {
  const scene = await Scene.open(context);
  await scene.install(QUICK);
  const ca = await makeCa();
  const issue = (notAfter?: number) => ca.issue({ hosts: [`webhook.${scene.name}.svc`], notAfter });
  const first = await issue();
  await store(scene, 'webhook', first, ca);
  await store(scene, 'other', first, ca);
  const pod = (name: string) => template('webhook', name);
  const wrong = pod('wrong');
  wrong.spec.volumes.push({ name: 'other', secret: { secretName: 'other-tls' } });
  wrong.spec.containers[0].volumeMounts.push({ name: 'other', mountPath: '/other' });
  wrong.spec.containers[0].command[2] = '/other';
  const job = pod('job');
  job.spec.restartPolicy = 'Never';
  const objects = {
    paused: workload(scene, 'Deployment', pod('paused')),
    onDelete: workload(scene, 'StatefulSet', pod('on-delete'), { updateStrategy: { type: 'OnDelete' } }),
    rolling: workload(scene, 'Deployment', pod('rolling')),
    recreate: workload(scene, 'Deployment', pod('recreate'), { strategy: { type: 'Recreate' } }),
    ownPods: workload(scene, 'StatefulSet', pod('own-pods')),
    wrong: workload(scene, 'Deployment', wrong),
    bare: {
      ...ref('Pod'),
      spec: pod('bare').spec,
      metadata: { ...pod('bare').metadata, name: 'bare', namespace: scene.name },
    },
    job: {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'job', namespace: scene.name },
      spec: { template: job },
    },
  };
  const webhook = await new Webhook(scene, 'webhook').deployAs(Object.values(objects));
  const [hook] = (await scene.api.get(webhook.configuration)).webhooks;
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }];
  const gate = { ...hook, name: 'pods.example.com', rules, objectSelector: { matchLabels: { workload: 'own-pods' } } };
  await scene.api.patch(webhook.configuration, { webhooks: [hook, gate] });
  await scene.kubectl('rollout', 'pause', 'deployment/paused');
  await scene.api.patch(objects.rolling, { spec: { template: { spec: { nodeSelector: { absent: 'true' } } } } });
  const [jobPod] = await scene.api.list(ref('Pod', undefined, scene.name), { labelSelector: 'workload=job' });

  await webhook.whileCalled(async () => {
    await store(scene, 'webhook', await issue(), ca, first.key);
    await saysOf(scene, objects.wrong, 'holds no private key for its certificate');
    expect(await restartsOf(scene, objects.wrong)).toEqual([]);

    await store(scene, 'webhook', await issue(), ca);
    await saysOf(scene, objects.paused, 'it is paused');
    await saysOf(scene, objects.onDelete, 'OnDelete');
    await saysOf(scene, objects.rolling, 'a rollout is under way');
    await saysOf(scene, objects.recreate, 'the strategy Recreate');
    await saysOf(scene, objects.ownPods, 'would refuse its new Pods');
    await saysOf(scene, objects.bare, 'only a Deployment');
    await saysOf(scene, jobPod, 'of Job job is not restarted');
    await saysOf(scene, objects.wrong, 'it was restarted for this certificate');
    const restarted = async () =>
      Object.fromEntries(
        await Promise.all(
          Object.entries(objects).map(async ([name, each]) => [name, (await restartsOf(scene, each)).length]),
        ),
      );
    const none = Object.fromEntries(Object.keys(objects).map((name) => [name, 0]));
    expect(await restarted()).toEqual({ ...none, wrong: 1 });
    expect((await scene.leaderMetrics()).all('cainjector_finding', { code: 'NotRestarted' })).toHaveLength(8);

    // No Pod is restarted onto a certificate that is about to expire. One that gets it anyway is urgent afterwards.
    await store(scene, 'webhook', await issue(420), ca);
    await saysOf(scene, objects.wrong, 'is about to expire');
    await scene.kubectl('delete', 'pod', '--selector=workload=recreate');
    await scene.rolledOut('recreate');
    await store(scene, 'webhook', await issue(), ca);
    await eventuallyPasses(async () => expect(await restarted()).toEqual({ ...none, wrong: 2, recreate: 1 }), SLOW);
    await scene.rolledOut('recreate');
  });
});

test.concurrent('a leftover CA stays while a Pod needs it or cannot be reached, and then leaves', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ monitor: { enabled: true, interval: '2s' }, caOverlap: '15s' });
  const hosts = [`webhook.${scene.name}.svc`];
  const [oldCa, newCa] = [await makeCa(), await makeCa()];
  const oldLeaf = await oldCa.issue({ hosts });
  await store(scene, 'webhook', oldLeaf, oldCa);
  const stale = workload(scene, 'Deployment', template('webhook', 'stale'));
  const hiding = { REFUSE: (await scene.leader()).status.podIP };
  const hidden = workload(scene, 'Deployment', template('webhook', 'hidden', hiding), { replicas: 0 });
  const reloading = workload(scene, 'Deployment', template('webhook', 'reloading', {}));
  const webhook = await new Webhook(scene, 'webhook').deployAs([stale, hidden, reloading]);
  const both = [oldCa, newCa].map(({ cert }) => fingerprint(cert));

  /** Lets two overlaps pass, by the monitor's own runs, in which it sees these states. */
  async function stays(verified: number, unverified: number) {
    const observe = async () => {
      const metrics = await scene.leaderMetrics();
      const counts = ['verified', 'unverified'].map((state) => metrics.sum('cainjector_servers', { state }));
      return (
        `${counts}` === `${verified},${unverified}` && metrics.value('cainjector_monitor_last_run_timestamp_seconds')
      );
    };
    const from = await eventually(observe, SLOW);
    await eventually(async () => Number(await observe()) > Number(from) + 30, SLOW);
    expect(await webhook.trusted()).toEqual(both);
  }

  await webhook.whileCalled(async () => {
    await store(scene, 'webhook', oldLeaf, newCa);
    await eventuallyPasses(async () => expect(await webhook.trusted()).toEqual(both), SLOW);
    await store(scene, 'webhook', await newCa.issue({ hosts }), newCa);
    await scene.hurry();
    await eventually(async () => (await webhook.presented()).length === 2, SLOW);
    await stays(2, 0);

    await scene.kubectl('scale', 'deployment/hidden', '--replicas=1');
    await scene.rolledOut('hidden');
    await scene.api.delete(stale);
    await stays(1, 1);

    await scene.api.delete(hidden);
    await eventuallyPasses(async () => expect(await webhook.trusted()).toEqual([fingerprint(newCa.cert)]), SLOW);
  });
});
