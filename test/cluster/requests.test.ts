// The admission webhook on two Pods behind a real Service.
import { expect, test } from 'vitest';
import { eventually, ref } from '../../harness/index.ts';
import { certificateRequest } from '../../harness/requests.ts';
import { CHART, Scene, SLOW } from './scene.ts';

const VALUES = { replicaCount: 2, certificateIssuer: { enabled: true }, certificateRequests: { enabled: true } };

test('no call is lost from the first install, through an upgrade, a renewal and a new CA', async (context) => {
  const scene = await Scene.open(context);
  const { api, name } = scene;
  const call = () => api.create(certificateRequest(name, { issuerRef: { name: 'ca' } }), { dryRun: 'All' });
  // The labels put its own webhook configurations within the release's selector.
  const values = { ...VALUES, commonLabels: scene.labels };
  await scene.install(values, CHART, '--wait');

  const failures: string[] = [];
  let [calls, isOver] = [0, false];
  const callers = [0, 1, 2].map(async () => {
    for (; !isOver; calls++)
      await call().catch(({ message }) => failures.push(`${new Date().toISOString()} ${message}`));
  });
  const more = async () => {
    const goal = calls + 200;
    await eventually(() => calls > goal, SLOW);
  };
  const expiries = async () => {
    const pods = await scene.rolledOut('cainjector');
    return Promise.all(
      pods.map(async (pod) =>
        (await scene.metricsOf(pod)).value('cainjector_admission_certificate_expiration_timestamp_seconds'),
      ),
    );
  };
  const replacedBy = async (act: () => Promise<unknown>) => {
    const before = await expiries();
    await act();
    await eventually(async () => (await expiries()).every((each) => !before.includes(each)), SLOW);
    await more();
  };
  try {
    await more();
    await scene.install({ ...values, podAnnotations: { changed: 'yes' } });
    await more();
    await replacedBy(() => api.delete(ref('Secret', 'cainjector-webhook-tls', name)));
    await replacedBy(async () => {
      const rotate = scene.cainjector('rotate', '-n', name, 'secret/cainjector-webhook-tls', '--drop-old-ca');
      expect((await rotate.exited).code, rotate.output).toBe(0);
    });
    await api.delete(await scene.leader());
    await scene.rolledOut('cainjector');
    await more();
  } finally {
    isOver = true;
    await Promise.all(callers);
  }
  console.log(`${failures.length} of ${calls} calls failed`);
  expect(failures).toEqual([]);

  await scene.kubectl('scale', 'deployment/cainjector', '--replicas=0');
  await eventually(
    () =>
      call().then(
        () => false,
        ({ message }) => message.includes('failed calling webhook'),
      ),
    SLOW,
  );
  const issuer = { apiVersion: 'cert-manager.io/v1', kind: 'Issuer', metadata: { name: 'self', namespace: name } };
  await api.create({ ...issuer, spec: { selfSigned: {} } });
  await scene.kubectl('scale', 'deployment/cainjector', '--replicas=1');
  await eventually(call, SLOW);
});
