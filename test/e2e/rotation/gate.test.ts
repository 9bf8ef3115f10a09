// Scheduled rotations: the trust gate, a wrong clock, and what one namespace can ask of the issuer.
import { describe, expect, onTestFinished, test } from 'vitest';
import { about, failWith, startHttpProxy } from '../../../harness/faults/index.ts';
import {
  base64,
  clockAhead,
  type Controller,
  eventsOf,
  makeCa,
  READ,
  ref,
  rule,
  secret,
  tempDir,
  useCluster,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { inBatches } from '../faults/scene.ts';
import { SERVING_SECRET, servedIn } from '../issuer/stored.ts';
import { CANNOT_PATCH, ISSUER, type Pod, Scene, sha256Of } from './scene.ts';

const cluster = useCluster({ permissions: ISSUER });
const newScene = () => new Scene(cluster).init();
const DAY = 86_400;

function waitForReason(controller: Controller, reason: string, service = 'web') {
  return controller.waitForPass(async () =>
    expect((await controller.metrics()).value('cainjector_issuer_ready', { service, reason })).toBe(reason ? 0 : 1),
  );
}

/** Stores the Service's two Secrets in format 1, as the release before the gate wrote them. */
async function store(
  scene: Scene,
  pod: Pod,
  files: Record<'leaf' | 'ca', Record<string, string>>,
  more = { leaf: {}, ca: {} },
) {
  for (const role of ['leaf', 'ca'] as const) {
    const annotations = {
      'cainjector/format': '1',
      'cainjector/owner': 'Service/web',
      'cainjector/role': role,
      ...(role === 'leaf' && { 'cert-manager.io/allow-direct-injection': 'true' }),
      ...more[role],
    };
    await cluster.api.create(secret(files[role], { ...scene.pair[role].metadata, annotations }));
  }
  await cluster.api.annotate(pod.server.service, { [SERVING_SECRET]: 'tls' });
}

const hostsOf = ({ ns }: Scene) => ['web', `web.${ns}`, `web.${ns}.svc`, `web.${ns}.svc.cluster.local`];

/** A rotation whose overlap of an hour has just run out, and a target that has only the old CA. */
async function overlapOver(secondsLeft = 100 * DAY) {
  const scene = await newScene();
  const pod = await scene.pod('web');
  const [old, next] = await Promise.all([makeCa({ notAfter: secondsLeft }), makeCa({ notAfter: 900 * DAY })]);
  const leaf = await old.issue({ hosts: hostsOf(scene), notAfter: secondsLeft + 1 });
  const bundle = old.cert + next.cert;
  const publishedAt = new Date(Date.now() - 3_700_000).toISOString();
  await store(
    scene,
    pod,
    {
      leaf: { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': bundle },
      ca: { 'tls.crt': old.cert, 'tls.key': old.key, 'next.crt': next.cert, 'next.key': next.key, 'ca.crt': bundle },
    },
    {
      leaf: { 'cainjector/next-ca-published': `${sha256Of(next.x509.fingerprint256)} ${publishedAt}` },
      ca: { 'cainjector/next-ca-overlap': '1h' },
    },
  );
  await pod.mount(cluster, scene.pair.leaf);
  const target = await scene.calledWebhook(pod, undefined, { caBundle: old.cert });
  const signed = async () => (await scene.pair.served()).signer === next.x509.fingerprint256;
  return { scene, pod, target, bundle, signed };
}

describe("a Service's scheduled rotation", () => {
  test('waits past its overlap for a target that cannot be patched, and takes a bundle from anyone as proof', async () => {
    const { scene, pod, target, bundle, signed } = await overlapOver();
    const versions = await scene.pair.versions();
    const controller = await scene.controller([], (await cluster.identity(CANNOT_PATCH)).kubeconfig);
    await waitForReason(controller, 'AwaitingTrust');
    expect((await waitForEvent(cluster.api, pod.server.service, 'AwaitingTrust')).message).toContain(
      target.metadata.name,
    );
    const status = await cluster.run(['status', 'service/web', '-n', scene.ns, '-o', 'json']);
    expect(JSON.parse(status.stdout).items).toMatchObject([{ ready: false, reason: 'AwaitingTrust' }]);
    expect(await scene.pair.versions()).toEqual(versions);

    const provenAt = Date.now();
    await cluster.api.patch(target, [
      { op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: base64(bundle) },
    ]);
    await controller.waitFor(signed);
    expect(Date.now() - provenAt).toBeGreaterThanOrEqual(2000);
    await waitForReason(controller, '');
    await controller.waitFor(async () => pod.loaded!.cert === (await scene.pair.served()).cert);
    await scene.expectNoCallFailed();
  });

  test('goes ahead, loudly, just before the served certificate expires', async () => {
    const { scene, pod, target, signed } = await overlapOver(120);
    const controller = await scene.controller([], (await cluster.identity(CANNOT_PATCH)).kubeconfig);
    const event = await waitForEvent(cluster.api, pod.server.service, 'RotatedWithoutTrust');
    expect(event).toMatchObject({ type: 'Warning', message: expect.stringContaining(target.metadata.name) });
    await controller.waitFor(signed);
  });

  test('is finished by one run of --once, which injects first', async () => {
    const { scene, pod, signed } = await overlapOver();
    const exit = await cluster.run(['--enable-issuer', `--namespace=${scene.ns}`, '--once']);
    expect(exit.code, exit.output).toBe(0);
    expect(await signed()).toBe(true);
    expect((await eventsOf(cluster.api, pod.server.service)).filter(({ type }) => type === 'Warning')).toEqual([]);
    await scene.expectNoCallFailed();
  });
});

describe('issue --trusted-by', () => {
  test('holds the new CA back until the named target has it, under a Role for that one name', async () => {
    const scene = await newScene();
    const pod = await scene.pod('web');
    const issue = (...args: string[]) => [
      'issue',
      scene.pair.flag,
      `--service=${scene.ns}/web`,
      '--overlap=0',
      ...args,
    ];
    expect((await cluster.run(issue())).code).toBe(0);
    await pod.mount(cluster, scene.pair.leaf);
    const old = await scene.pair.served();
    const target = await scene.calledWebhook(pod, undefined, { caBundle: old.bundle });
    const { name } = target.metadata;
    const { kubeconfig } = await cluster.identity({
      rules: [rule('admissionregistration.k8s.io', ['validatingwebhookconfigurations'], READ, [name])],
      namespaceRules: { [scene.ns]: [rule('', ['secrets'], [...READ, 'update'], ['tls', 'tls-ca'])] },
    });

    const once = await cluster.run(issue('--rotate-ca', `--trusted-by=vwc/${name},crd/absent.example.com`));
    expect(once.code).toBe(0);
    expect(once.stderr).toContain(`absent.example.com (it does not exist), ValidatingWebhookConfiguration ${name}.`);
    const watching = cluster.spawn(issue('--watch', `--trusted-by=vwc/${name}`, `--kubeconfig=${kubeconfig}`));
    await watching.waitForLog('reason=AwaitingTrust');
    expect((await scene.pair.served()).cert).toBe(old.cert);

    await scene.controller(['--enable-issuer=false']);
    await watching.waitFor(() => pod.loaded!.cert !== old.cert);
    await scene.expectNoCallFailed();
  });

  test.each(['shop', 'cm/shop', 'webhooks/shop', 'vwc/', 'vwc/a/b'])('refuses %j', async (value) => {
    const exit = await cluster.run(['issue', `--dir=${tempDir()}`, '--host=a', `--trusted-by=${value}`]);
    expect(exit).toMatchObject({ code: 2, stderr: expect.stringContaining('vwc, mwc, crd or apiservice') });
  });
});

describe('a clock that is 250 days ahead', () => {
  const ahead = () => clockAhead(250 * DAY);

  test("issues by the API server's time, renews nothing early, and says so", async () => {
    const scene = await newScene();
    const controller = await cluster.startController(['--enable-issuer', `--namespace=${scene.ns}`], ahead());
    await scene.annotatedService();
    await controller.waitForLog(/250d\w* ahead of the API server's/);
    expect(Date.parse((await scene.pair.served()).leaf.validFrom)).toBeLessThan(Date.now());

    const other = await newScene();
    const issue = ['issue', other.pair.flag, '--host=a'];
    await cluster.run(issue);
    const versions = await other.pair.versions();
    expect(await cluster.run(issue, ahead())).toMatchObject({ code: 0, stderr: expect.stringContaining('ClockSkew') });
    expect(await other.pair.versions()).toEqual(versions);
  });

  test.each([
    ['leaf', -DAY],
    ['leaf and CA', 250 * DAY],
  ])('heals the %s that it left behind', async (what, notBefore) => {
    const scene = await newScene();
    const pod = await scene.pod('web');
    const ca = await makeCa({ notBefore, notAfter: 3650 * DAY });
    const leaf = await ca.issue({ hosts: hostsOf(scene), notBefore: 250 * DAY, notAfter: 615 * DAY });
    await store(scene, pod, {
      leaf: { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': ca.cert },
      ca: { 'tls.crt': ca.cert, 'tls.key': ca.key, 'ca.crt': ca.cert },
    });
    await waitForReason(await scene.controller(), '');
    await pod.mount(cluster, scene.pair.leaf);
    await scene.calledWebhook(pod);
    expect((await scene.pair.served()).signer === ca.x509.fingerprint256).toBe(what === 'leaf');
  });

  test('with only a directory, gets advice that mends it', async () => {
    const dir = tempDir();
    const issue = ['issue', `--dir=${dir}`, '--host=a'];
    await cluster.run(issue, ahead());
    const [, advice] = /run "cainjector issue (.*)" on it/.exec((await cluster.run(issue)).stderr)!;
    expect((await cluster.run([...issue, ...advice.split(' ')])).stderr).not.toContain('ClockSkew');
    expect(Date.parse(servedIn(dir).leaf.validFrom)).toBeLessThan(Date.now());
  });
});

describe('the Service issuer', () => {
  test('stays ready through a 500 on a relist of Services', async () => {
    const scene = await newScene();
    const proxy = await startHttpProxy(cluster);
    onTestFinished(() => proxy.stop());
    const controller = await scene.controller([], proxy.kubeconfig);
    const isList = (call) => about('services')(call) && !call.watch;
    const fault = proxy.plant(isList, failWith(500));
    await controller.waitFor(() => proxy.watches.some(about('services')));
    proxy.endWatches(
      about('services'),
      `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410 } })}\n`,
    );
    await controller.waitFor(() => fault.hits.length >= 2);
    expect((await controller.probe('/readyz')).status).toBe(200);
    fault.lift();
    await scene.annotatedService();
  });

  test("serves a namespace's 256 oldest Services, and the next when one goes", async () => {
    const scene = await newScene();
    // These count, and cost no key.
    const older = await inBatches(Array.from({ length: 256 }), (_, index) =>
      cluster.api.create({
        ...ref('Service'),
        metadata: { name: `older-${index}`, namespace: scene.ns, annotations: { [SERVING_SECRET]: '-' } },
        spec: { clusterIP: 'None' },
      }),
    );
    const { server } = await scene.pod('web');
    await cluster.api.annotate(server.service, { [SERVING_SECRET]: 'tls' });
    const controller = await scene.controller();
    await waitForReason(controller, 'LimitExceeded');
    expect(await scene.pair.versions()).toEqual([undefined, undefined]);
    await cluster.api.delete(older[0]);
    await waitForReason(controller, '');

    const { bundle } = await scene.pair.served();
    await cluster.api.patch(scene.pair.ca, { data: { 'ca.crt': base64(bundle.repeat(300)) } });
    await controller.waitForLog(`Secret ${scene.ns}/tls-ca has more than 128 KiB under ca.crt`);
    await cluster.api.patch(scene.pair.ca, { data: { 'ca.crt': base64(bundle) } });
    await waitForReason(controller, '');
  });
});
