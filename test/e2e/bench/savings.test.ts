// What the benchmark's figures rest on, in terms of requests, which a busy machine does not change.
import { expect, test } from 'vitest';
import { about, holdBack, startHttpProxy, targetWrite } from '../../../harness/faults/index.ts';
import {
  caSecret,
  conversionCrd,
  eventually,
  eventuallyPasses,
  fromSecret,
  makeCa,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';

const cluster = useCluster();

async function startProxy({ onTestFinished }) {
  const proxy = await startHttpProxy(cluster);
  onTestFinished(() => proxy.stop());
  const calls = () => proxy.calls.filter(about('customresourcedefinitions'));
  const listVersions = () =>
    calls()
      .filter(({ query }) => query.has('limit'))
      .map(({ query }) => query.get('resourceVersion'));
  return { proxy, calls, listVersions };
}

test("only the controller's first list of CRDs may come from the API server's cache", async (context) => {
  const { proxy, listVersions } = await startProxy(context);
  await cluster.startController([], { kubeconfig: proxy.kubeconfig });
  await eventually(() => proxy.watches.some(about('customresourcedefinitions')));
  proxy.cut();
  await eventuallyPasses(() => expect(listVersions().slice(0, 2)).toEqual(['0', null]));
});

test.for([['--once'], ['status', '--wait']])(
  '%s, which a script relies on, lists CRDs as they are now',
  async (args, context) => {
    const { proxy, listVersions } = await startProxy(context);
    expect((await cluster.run([...args, `--kubeconfig=${proxy.kubeconfig}`])).code).toBe(0);
    expect(listVersions()).toEqual([null]);
  },
);

test('when a CA changes, no CRD waits for its bundle behind the tidying of managedFields', async (context) => {
  const { api } = cluster;
  const { proxy, calls } = await startProxy(context);
  const count = 40;
  const source = caSecret((await makeCa()).cert);
  for (let made = 0; made < count; made++) await api.create(conversionCrd({ annotations: fromSecret(source) }));
  const controller = await cluster.startController([], { kubeconfig: proxy.kubeconfig });
  await eventually(() => controller.lines('SourceNotFound').length >= count);

  await api.create(source);
  const patches = () => calls().filter(({ method }) => method === 'PATCH');
  await eventually(() => patches().length >= 2 * count);
  // Requests that are under way together may arrive in any order, so the last few are left out.
  const first = patches().slice(0, count - 8);
  expect(first.filter(({ body }) => !body.includes('caBundle'))).toEqual([]);
});

test('the tidying of a CRD waits for the bundles of other kinds', async (context) => {
  const { api } = cluster;
  const { proxy, calls } = await startProxy(context);
  const source = caSecret((await makeCa()).cert);
  const annotations = fromSecret(source);
  const first = await api.create(conversionCrd({ annotations }));
  await api.create(validatingWebhook({ annotations }));
  const held = proxy.plant((call) => targetWrite(call) && about('validatingwebhookconfigurations')(call), holdBack);
  const controller = await cluster.startController([], { kubeconfig: proxy.kubeconfig });
  await eventually(() => controller.lines('SourceNotFound').length >= 2);
  const patches = ({ metadata }) => calls().filter((call) => targetWrite(call) && about(metadata.name)(call));
  const injected = (crd) => patches(crd).some(({ status }) => status === 200);

  await api.create(source);
  await eventually(() => held.hits.length > 0 && injected(first));
  const later = await api.create(conversionCrd({ annotations }));
  await eventually(() => injected(later));
  expect(patches(first).filter(({ body }) => body.includes('managedFields'))).toEqual([]);

  held.lift();
  await eventually(() => patches(first).some(({ body, status }) => body.includes('managedFields') && status === 200));
});

test('the tidying of a CRD waits for targets whose source has not answered yet', async (context) => {
  const { api } = cluster;
  const { proxy, calls } = await startProxy(context);
  const [quick, slow] = [await api.create(caSecret((await makeCa()).cert)), caSecret((await makeCa()).cert)];
  await api.create(slow);
  const held = proxy.plant((call) => call.query.get('fieldSelector')?.endsWith(slow.metadata.name), holdBack);
  await api.create(validatingWebhook({ annotations: fromSecret(slow) }));
  await cluster.startController([], { kubeconfig: proxy.kubeconfig });
  await eventually(() => held.hits.length > 0);
  const patches = ({ metadata }) => calls().filter((call) => targetWrite(call) && about(metadata.name)(call));
  const inject = async () => {
    const crd = await api.create(conversionCrd({ annotations: fromSecret(quick) }));
    await eventually(() => patches(crd).some(({ status }) => status === 200));
    return crd;
  };

  const first = await inject();
  await inject();
  expect(patches(first).filter(({ body }) => body.includes('managedFields'))).toEqual([]);

  held.lift();
  await eventually(() => patches(first).some(({ body, status }) => body.includes('managedFields') && status === 200));
});
