// `cainjector rotate`, under continuous calls from the API server.
import { beforeAll, describe, expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  admissionCall,
  apiService,
  caSecret,
  conversionCrd,
  eventuallyPasses,
  type Exit,
  makeCa,
  mutatingWebhook,
  nameOf,
  ROOT,
  rule,
  secret,
  useCluster,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { ON, Tenant } from '../certificates/objects.ts';
import { CANNOT_PATCH, ISSUER, NEVER, REQUEST, Scene, sha256Of } from './scene.ts';

const cluster = useCluster({ permissions: ISSUER });
const newScene = () => new Scene(cluster).init();

function expectSuccess({ code, output }: Exit) {
  expect(code, output).toBe(0);
}

/** The SHA-256 of each CA that the commands have announced. */
const announced = (...commands: { output: string }[]) => [
  ...new Set(commands.flatMap(({ output }) => [...output.matchAll(/SHA-256 (\w+)/g)].map(([, sha256]) => sha256))),
];

describe('service/', () => {
  test('fails no call on any kind of target, and afterwards the API server refuses the old key on each', async () => {
    const scene = await newScene();
    const { api } = cluster;
    await scene.controller();
    const pod = await scene.annotatedService();
    const leaked = pod.loaded!;
    const [validating, mutating] = [await scene.target(pod), await scene.target(pod, mutatingWebhook)];
    const [aggregated, crd] = [await scene.target(pod, apiService), await scene.target(pod, conversionCrd)];
    const widget = { apiVersion: `${crd.spec.group}/v2`, kind: 'Widget', metadata: { name: 'a', namespace: scene.ns } };
    const calls = [
      () => admissionCall(api, validating),
      () => admissionCall(api, mutating),
      () => api.create(widget, { dryRun: 'All' }),
      () => api.request('GET', `/apis/${aggregated.spec.group}/v1/greetings`),
    ];
    for (const call of calls) await scene.keepCalling(call);

    const exit = await scene.rotate('service/web', '--drop-old-ca').exited;
    expectSuccess(exit);
    await scene.expectNoCallFailed();
    const { signer, cas } = await scene.pair.served();
    expect(cas).toEqual([signer]);
    expect(exit.stdout.split('\n').filter((line) => !line.includes('Waiting for'))).toEqual([
      `Replacing the CA of Service ${scene.ns}/web.`,
      expect.stringMatching(`^\\[1/5\\] The new CA is published: CN=cainjector CA \\w+, SHA-256 ${sha256Of(signer)}.$`),
      '[2/5] Every target holds it (4 targets).',
      '[3/5] The new CA signs.',
      '[4/5] Every ready Pod serves the new certificate (1 verified).',
      '[5/5] The old CA has left ca.crt and every target.',
      'Rotated.',
      '',
    ]);
    expect(await scene.annotations()).not.toHaveProperty([REQUEST]);

    pod.stuck = true;
    pod.server.setCertificate(leaked);
    for (const call of calls) await expect(call()).rejects.toThrow(/unknown authority|unable to handle the request/);
  });

  test('waits for a target that cannot be patched, names it, and carries on when run again', async () => {
    const scene = await newScene();
    const identity = await cluster.identity(ISSUER);
    const controller = await scene.controller([], identity.kubeconfig);
    const pod = await scene.annotatedService();
    const target = await scene.calledWebhook(pod);
    const old = await scene.pair.served();
    await identity.setPermissions(CANNOT_PATCH);

    const first = scene.rotate('service/web');
    const lagging = `ValidatingWebhookConfiguration ${target.metadata.name}`;
    await first.waitForLog(`Waiting for every target to hold it: ${lagging} does not hold it`);
    const event = await waitForEvent(cluster.api, pod.server.service, 'AwaitingTrust');
    expect(event).toMatchObject({ type: 'Warning', message: expect.stringContaining(lagging) });
    expect((await controller.metrics()).value('cainjector_issuer_ready', { reason: 'AwaitingTrust' })).toBe(0);
    await first.kill();
    const second = await scene.rotate('service/web', '--timeout=5s').exited;
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`to hold it:\n  ${lagging} does not`) });
    expect((await scene.pair.served()).cert).toBe(old.cert);

    await identity.setPermissions(ISSUER);
    const third = await scene.rotate('service/web').exited;
    expectSuccess(third);
    expect(third.stdout).toContain('Carrying on the rotation from');
    const { signer, cas } = await scene.pair.served();
    expect(announced(first, second, third)).toEqual([sha256Of(signer)]);
    expect(cas).toEqual([old.signer, signer]);
    await scene.expectNoCallFailed();
  });

  test('--force passes a lagging target and a stuck server, but never claims that the old CA has left', async () => {
    const scene = await newScene();
    const identity = await cluster.identity(ISSUER);
    await scene.controller([], identity.kubeconfig);
    const pod = await scene.annotatedService();
    const target = await scene.calledWebhook(pod);
    await identity.setPermissions(CANNOT_PATCH);
    pod.stuck = true;

    const dropping = scene.rotate('service/web', '--force', '--drop-old-ca');
    await dropping.waitForLog(`${target.metadata.name} still trusts it`);
    expect((await dropping.stop()).code).toBe(1);
    expect(dropping.lines('Forced, without waiting for')).toHaveLength(2);
    const { message } = await waitForEvent(cluster.api, pod.server.service, 'RotatedWithoutTrust');
    expect(message).toContain(target.metadata.name);
    const exit = await scene.rotate('service/web', '--force').exited;
    expect(exit).toMatchObject({ code: 0, stdout: expect.stringContaining('Rotated by force.') });
  });

  test('makes one key and fails no call when the controller and the command are killed at every step', async () => {
    const scene = await newScene();
    const blocked = await cluster.identity(CANNOT_PATCH);
    let controller = await scene.controller();
    const pod = await scene.annotatedService();
    const target = await scene.calledWebhook(pod);
    const commands: Exit[] = [];
    const killBothAt = async (line: string) => {
      const command = scene.rotate('service/web', '--drop-old-ca');
      await command.waitForLog(line);
      await controller.kill();
      command.signal(commands.length % 2 ? 'SIGKILL' : 'SIGINT');
      commands.push(await command.exited);
    };

    pod.stuck = true;
    await controller.kill();
    await killBothAt('[1/5] Waiting');
    expect(commands[0]).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Interrupted while waiting/) });
    controller = await scene.controller([], blocked.kubeconfig);
    await killBothAt('[2/5] Waiting');
    // An injector alone, so that the new CA cannot sign yet.
    controller = await scene.controller(['--enable-issuer=false']);
    await killBothAt('[3/5] Waiting');
    controller = await scene.controller();
    await killBothAt('[4/5] Waiting');
    pod.stuck = false;
    await killBothAt('still has it in ca.crt');
    controller = await scene.controller([], blocked.kubeconfig);
    await killBothAt('still trusts it');
    await scene.controller();
    expectSuccess(await scene.rotate('service/web', '--drop-old-ca').exited);

    await scene.expectNoCallFailed();
    expect((await scene.trusted(target)).map(sha256Of)).toEqual(announced(...commands));
  });

  test('run twice at once, while a standby takes over, makes one key', async () => {
    const scene = await newScene();
    const electing = ['lease-duration=6s', 'renew-deadline=5s', 'retry-period=500ms'].map(
      (flag) => `--leader-election-${flag}`,
    );
    const leader = await scene.controller(['--leader-elect', ...electing]);
    const pod = await scene.annotatedService();
    const target = await scene.calledWebhook(pod);
    await scene.controller(['--leader-elect', ...electing]);

    pod.stuck = true;
    const commands = [scene.rotate('service/web', '--drop-old-ca'), scene.rotate('svc', 'web')];
    await commands[0].waitForLog('The new CA is published');
    await leader.kill();
    for (const command of commands) await command.waitForLog('still serves the old certificate');
    pod.stuck = false;
    for (const command of commands) expectSuccess(await command.exited);
    await scene.expectNoCallFailed();
    expect((await scene.trusted(target)).map(sha256Of)).toEqual(announced(...commands));
    expect(await scene.annotations()).not.toHaveProperty([REQUEST]);
  });

  test('under a controller with a selector, waits for the target that only the command sees', async () => {
    const scene = await newScene();
    await scene.controller(['--target-selector=seen=true']);
    const injector = () => scene.controller(['--enable-issuer=false']);
    const other = await injector();
    const pod = await scene.annotatedService();
    await scene.calledWebhook(pod);
    await other.kill();

    const command = scene.rotate('service/web');
    const { message } = await waitForEvent(cluster.api, pod.server.service, 'AwaitingTrust');
    expect(message).toMatch(/Not all targets can be seen from here \(--target-selector/);
    await injector();
    expectSuccess(await command.exited);
    await scene.expectNoCallFailed();
  });
});

describe('secret/', () => {
  async function issued(scene: Scene, ...names: string[]) {
    const issue = (...args: string[]) => [
      'issue',
      scene.pair.flag,
      ...names.map((name) => `--service=${scene.ns}/${name}`),
      ...args,
    ];
    expectSuccess(await cluster.run(issue('--duration=30d', '--ca-duration=300d')));
    const pods = await Promise.all(names.map((name) => scene.pod(name)));
    for (const pod of pods) await pod.mount(cluster, scene.pair.leaf);
    return { pods, issue };
  }

  test('needs no running issuer, and keeps the old CA until the last server has reloaded', async () => {
    const scene = await newScene();
    await scene.controller(['--enable-issuer=false']);
    const { pods } = await issued(scene, 'early', 'late');
    const targets = [await scene.calledWebhook(pods[0]), await scene.calledWebhook(pods[1])];
    const old = await scene.pair.served();

    pods[1].stuck = true;
    const plugin = { executable: `${ROOT}dist/kubectl-cainjector.mjs` };
    const kubeconfig = cluster.writeKubeconfig({
      user: { token: cluster.admin.token },
      context: { namespace: scene.ns },
    });
    const command = cluster.spawn(['rotate', 'secret/tls', '--drop-old-ca', `--kubeconfig=${kubeconfig}`], plugin);
    await command.waitForLog(/new certificate: late\.[^;]* still serves the old certificate\./);
    expect((await scene.pair.served()).cas).toContain(old.signer);
    pods[1].stuck = false;
    expectSuccess(await command.exited);

    await scene.expectNoCallFailed();
    const { signer, leaf } = await scene.pair.served();
    for (const target of targets) expect(await scene.trusted(target)).toEqual([signer]);
    expect(leaf.subjectAltName).toBe(old.leaf.subjectAltName);
    expect((Date.parse(leaf.validTo) - Date.now()) / 86_400_000).toBeCloseTo(30, 1);
  });

  test('beside a --watch, discards a pending CA, and drops those that earlier rotations left in the target', async () => {
    const scene = await newScene();
    await scene.controller(['--enable-issuer=false']);
    const { pods, issue } = await issued(scene, 'web');
    const unrelated = await makeCa();
    const target = await scene.calledWebhook(pods[0], undefined, { caBundle: unrelated.cert });
    const trustedBy = `--trusted-by=vwc/${target.metadata.name}`;
    expectSuccess(await cluster.run(issue('--rotate-ca', '--overlap=0', trustedBy)));
    await eventuallyPasses(async () => expect(pods[0].loaded!.cert).toBe((await scene.pair.served()).cert));
    expectSuccess(await cluster.run(issue('--drop-old-ca')));
    expectSuccess(await cluster.run(issue('--rotate-ca')));
    await eventuallyPasses(async () => expect(await scene.trusted(target)).toHaveLength(4));
    const before = await scene.trusted(target);
    await cluster.spawn(issue('--watch')).waitForLog('holds a certificate');

    expectSuccess(await scene.rotate('secret/tls', '--drop-old-ca').exited);
    const { signer } = await scene.pair.served();
    expect(before).not.toContain(signer);
    expect(await scene.trusted(target)).toEqual([unrelated.x509.fingerprint256, signer]);
    await scene.expectNoCallFailed();
  });

  test('names a target that keeps the old CA for another source, and its advice works', async () => {
    const scene = await newScene();
    await scene.controller(['--enable-issuer=false']);
    const { pods } = await issued(scene, 'web');
    const { bundle, signer } = await scene.pair.served();
    const other = await cluster.api.create(caSecret((await makeCa()).cert, { namespace: scene.ns }));
    const annotations = { 'cainjector/sources': `secret:${nameOf(other)}` };
    const target = await scene.target(pods[0], undefined, { annotations, caBundle: bundle });

    const command = scene.rotate('secret/tls', '--drop-old-ca');
    const line = await command.waitForLog(`${target.metadata.name} still trusts it`);
    const [, key, value] = /annotate it (\S+)=(\w+)/.exec(line)!;
    await cluster.api.annotate(target, { [key]: value });
    expectSuccess(await command.exited);
    expect(await scene.trusted(target)).not.toContain(signer);
  });

  test('does not carry on a request from yesterday, whose key may be the one that leaked', async () => {
    const scene = await newScene();
    await issued(scene, 'web');
    expectSuccess(await scene.rotate('secret/tls').exited);
    const { id } = JSON.parse((await scene.annotations())['cainjector/rotation-response']);
    const requestedAt = new Date(Date.now() - 25 * 3600_000);
    await cluster.api.annotate(scene.pair.leaf, {
      [REQUEST]: JSON.stringify({ version: 1, id, requestedAt, old: [] }),
    });
    const old = await scene.pair.served();
    expectSuccess(await scene.rotate('secret/tls').exited);
    expect((await scene.pair.served()).signer).not.toBe(old.signer);
  });

  test('names every permission that the caller lacks, before anything changes, and needs no other', async () => {
    const scene = await newScene();
    await scene.controller(['--enable-issuer=false']);
    const { pods } = await issued(scene, 'web');
    await scene.calledWebhook(pods[0]);
    const [webhooks, apiServices, crds] = [
      rule(
        'admissionregistration.k8s.io',
        ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'],
        ['list'],
      ),
      rule('apiregistration.k8s.io', ['apiservices'], ['list']),
      rule('apiextensions.k8s.io', ['customresourcedefinitions'], ['get', 'list']),
    ];
    const secrets = (...verbs: string[]) => rule('', ['secrets'], verbs, ['tls', 'tls-ca']);
    const identity = await cluster.identity({
      rules: [webhooks, crds],
      namespaceRules: { [scene.ns]: [secrets('get')] },
    });
    const rotate = () =>
      scene.rotate('secret/tls', '--drop-old-ca', '--dial=direct', `--kubeconfig=${identity.kubeconfig}`).exited;
    const versions = await scene.pair.versions();
    const here = `in the namespace ${scene.ns}`;
    expect(await rotate()).toMatchObject({
      code: 1,
      stderr:
        `cainjector: nothing was changed, because you may not: update secrets tls ${here}; update secrets tls-ca ${here}; ` +
        `list apiservices.apiregistration.k8s.io; get services web ${here}; list endpointslices.discovery.k8s.io ${here}.\n`,
    });
    expect(await scene.pair.versions()).toEqual(versions);

    const servers = [rule('', ['services'], ['get']), rule('discovery.k8s.io', ['endpointslices'], ['list'])];
    await identity.setPermissions({
      rules: [webhooks, apiServices, crds],
      namespaceRules: { [scene.ns]: [secrets('get', 'update'), ...servers] },
    });
    const exit = await rotate();
    expectSuccess(exit);
    expect(exit.stdout).toContain(`Not checked: you may not list pods in ${scene.ns},`);
  });
});

describe('certificate/', () => {
  beforeAll(() => installCertificateCrds(cluster.api));

  test('gives a self-signed Certificate a new key despite rotationPolicy: Never, and drops every CA with the old one', async () => {
    const scene = await newScene();
    const tenant = new Tenant(cluster.api, scene.ns);
    await scene.controller([ON]);
    await tenant.issuer('self');
    const web = await scene.deploy(tenant, 'web', {});
    const first = await tenant.issued(web.certificate);
    await cluster.api.patch(web.certificate, { spec: { commonName: 'renamed' } });
    await tenant.reissued(web.certificate, first);

    expectSuccess(await scene.rotate('certificate/web', '--drop-old-ca').exited);
    await scene.expectNoCallFailed();
    expect(await scene.trusted(web.target)).toEqual([(await tenant.read(web.certificate)).leaf.fingerprint256]);
    await scene.expectOldKeyRefused(web);
  });

  test('replaces a root and every key under it, and each leaf waits for its own targets, seen or not', async () => {
    const scene = await newScene();
    const tenant = new Tenant(cluster.api, scene.ns);
    await scene.controller([ON, '--target-selector=seen=true', `--cluster-resource-namespace=${scene.ns}`]);
    const injector = () => scene.controller(['--enable-issuer=false', '--target-selector=seen!=true']);
    const other = await injector();
    await tenant.issuer('self');
    await tenant.ca('root', NEVER);
    await tenant.ca('middle', { ...NEVER, issuerRef: { name: 'root' } });
    const clusterIssuer = { apiVersion: 'cert-manager.io/v1', kind: 'ClusterIssuer', metadata: { name: scene.ns } };
    await cluster.api.create({ ...clusterIssuer, spec: { ca: { secretName: 'root-tls' } } });
    const seen = { labels: { seen: 'true' } };
    const near = await scene.deploy(tenant, 'near', { issuerRef: { name: scene.ns, kind: 'ClusterIssuer' } }, seen);
    const far = await scene.deploy(tenant, 'far', { issuerRef: { name: 'middle' } });
    expect(await scene.rotate('certificate/far').exited).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Rotate the Certificate at the root: -n ${scene.ns} certificate/root`),
    });

    await other.kill();
    const command = scene.rotate('certificate/root', '--drop-old-ca');
    await command.waitForLog(`${far.target.metadata.name} does not hold it`);
    await command.waitFor(() => near.pod.loaded !== near.leaked);
    expect((await tenant.read(far.certificate)).cert).toBe(far.leaked.cert);
    await injector();
    await command.waitForLog('Rotated.', { timeout: 90_000 });
    expect(command.stdout).toContain('3 Certificates under it');
    await scene.expectNoCallFailed();
    for (const each of [near, far]) await scene.expectOldKeyRefused(each);
  });
});

test('refuses what it cannot rotate, says what to do instead, and changes nothing', async () => {
  const scene = await newScene();
  const controller = await scene.controller();
  await scene.annotatedService();
  await controller.kill();
  await scene.pod('plain');
  await cluster.api.create(secret({ a: 'b' }, { name: 'foreign', namespace: scene.ns }));
  await cluster.api.annotate(scene.pair.leaf, { [REQUEST]: '{"version":2}' });
  const versions = await scene.pair.versions();
  for (const [args, code, message] of [
    [[], 2, 'service/NAME, certificate/NAME or secret/NAME'],
    [['vwc/shop'], 2, '"vwc/shop" must be service/NAME'],
    [[`service/${scene.ns}/web`], 2, 'Give a namespace with --namespace'],
    [['service/absent'], 1, `Service ${scene.ns}/absent does not exist`],
    [['service/plain'], 1, 'has no annotation cainjector/serving-secret'],
    [['secret/tls'], 1, 'Rotate "service/web" instead'],
    [['secret/foreign'], 1, "was not made by cainjector's issuer"],
    [['service/web'], 1, 'Upgrade cainjector'],
  ] as const) {
    expect(await scene.rotate(...args).exited).toMatchObject({ code, stderr: expect.stringContaining(message) });
  }
  expect(await scene.pair.versions()).toEqual(versions);
});
