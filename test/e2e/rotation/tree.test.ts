// `rotate` on a CA with others under it and around it: many, broken, new, moved, pasted and mounted.
import PQueue from 'p-queue';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  apiService,
  certificatesIn,
  conversionCrd,
  eventually,
  eventuallyPasses,
  type KubeObject,
  objectPath,
  ref,
  rule,
  setPermissions,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';
import { ON, renew, Tenant } from '../certificates/objects.ts';
import { textOf } from '../issuer/stored.ts';
import { ISSUER, REQUEST, Scene } from './scene.ts';

const cluster = useCluster({ permissions: ISSUER });
beforeAll(() => installCertificateCrds(cluster.api));

const UNDER_ROOT = { issuerRef: { name: 'root' } };
const rootsOf = (secret: KubeObject) => certificatesIn(textOf(secret, 'ca.crt')).map((ca) => ca.fingerprint256);

/** A running controller, and the CA `root`. */
async function start() {
  const scene = await new Scene(cluster).init();
  const tenant = new Tenant(cluster.api, scene.ns);
  const controller = await scene.controller([ON]);
  await tenant.issuer('self');
  const root = await tenant.ca('root');
  const old = await tenant.issued(root);
  const signer = async () => (await tenant.read(root)).leaf.fingerprint256;
  const secrets = () => cluster.api.list(ref('Secret', undefined, scene.ns));
  const rotate = (...args: string[]) => scene.rotate('certificate/root', '--drop-old-ca', ...args);
  const addLeaves = async (count: number) => {
    const before = (await secrets()).length;
    const create = (_, index: number) => () => tenant.certificate(`leaf-${index}`, UNDER_ROOT);
    await new PQueue({ concurrency: 8 }).addAll(Array.from({ length: count }, create));
    await eventually(async () => (await secrets()).length === before + count, { timeout: 90_000, interval: 500 });
  };
  return { scene, tenant, controller, root, old, signer, secrets, rotate, addLeaves };
}

/** A cluster-admin who gets a 429 for more than a dozen requests at once. By default that takes a few hundred. */
async function rateLimitedAdmin() {
  const name = 'operator';
  const object = { apiVersion: 'flowcontrol.apiserver.k8s.io/v1', metadata: { name } };
  const limitResponse = { type: 'Queue', queuing: { queues: 1, handSize: 1, queueLengthLimit: 10 } };
  const limited = { nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse };
  await cluster.api.create({ ...object, kind: 'PriorityLevelConfiguration', spec: { type: 'Limited', limited } });
  const all = rule('*', ['*'], ['*']);
  const rules = [
    {
      subjects: [{ kind: 'User', user: { name } }],
      resourceRules: [{ ...all, clusterScope: true, namespaces: ['*'] }],
    },
  ];
  const schema = await cluster.api.create({
    ...object,
    kind: 'FlowSchema',
    spec: { priorityLevelConfiguration: { name }, rules },
  });
  await eventually(async () => (await cluster.api.get(schema)).status?.conditions);
  await setPermissions(cluster.api, name, { rules: [all] });
  return cluster.writeKubeconfig({ user: await cluster.clientCertificate(name) });
}

test('finishes many leaves as a cluster-admin who is rate-limited, and one that is made after it starts', async () => {
  const { tenant, controller, signer, secrets, rotate, addLeaves } = await start();
  await addLeaves(60);
  const kubeconfig = await rateLimitedAdmin();

  controller.signal('SIGSTOP');
  const command = rotate(`--kubeconfig=${kubeconfig}`);
  await command.waitForLog('[1/6] Waiting');
  await tenant.certificate('late', UNDER_ROOT);
  controller.signal('SIGCONT');
  const { code, output } = await command.exited;
  expect(code, output).toBe(0);
  expect(output).toContain('61 Certificates under it');
  expect((await secrets()).map(rootsOf)).toEqual(Array(62).fill([await signer()]));
  const requests = await cluster.audit.requests({ user: 'operator' });
  expect(requests.filter(({ resource }) => resource === 'selfsubjectaccessreviews').length).toBeLessThan(10);
  // They are polled by lists. One is read by itself only to be updated.
  expect(requests.filter(({ verb, name }) => verb === 'get' && name === 'leaf-0-tls').length).toBeLessThan(4);
});

test('a Certificate with a bad spec delays no other, is named, and the rotation carries on once it is mended', async () => {
  const { scene, tenant, root, old, signer, rotate } = await start();
  const [good, bad] = await Promise.all(['good', 'bad'].map((name) => scene.deploy(tenant, name, UNDER_ROOT)));
  await cluster.api.patch(bad.certificate, { spec: { ipAddresses: ['10.0.0.256'] } });
  await tenant.refused(bad.certificate, 'InvalidSpec');
  const named = `\n  Certificate ${scene.ns}/bad is not reissued (InvalidSpec: `;

  const first = await rotate().exited;
  expect(first).toMatchObject({ code: 1, stderr: expect.stringContaining(named) });
  expect(first.stderr).toContain(`Secret ${scene.ns}/root-tls keeps it until the Certificates under it are done`);
  expect(await scene.trusted(good.target)).toEqual([await signer()]);
  expect(rootsOf((await tenant.read(root)).object)).toContain(old.leaf.fingerprint256);
  await scene.expectNoCallFailed();

  expect(await rotate('--force').exited).toMatchObject({ code: 1, stderr: expect.stringContaining(named) });
  const made = await signer();
  expect(rootsOf((await tenant.read(root)).object)).toEqual([made]);

  await cluster.api.patch(bad.certificate, { spec: { ipAddresses: null } });
  await tenant.issued(bad.certificate);
  const last = await rotate().exited;
  expect(last.code, last.output).toBe(0);
  expect(await scene.trusted(bad.target)).toEqual([made]);
  for (const each of [good, bad]) await scene.expectOldKeyRefused(each);
});

test("leaves a leaf's earlier CA alone though it has the same name, with no permission to list Secrets or Pods", async () => {
  const { scene, tenant, signer, rotate, addLeaves } = await start();
  const earlier = await tenant.issued(await tenant.ca('earlier', { commonName: 'root' }));
  const under = { issuerRef: { name: 'earlier' } };
  const [moved, stays] = await Promise.all(['moved', 'stays'].map((name) => scene.deploy(tenant, name, under)));
  const before = await tenant.issued(moved.certificate);
  await cluster.api.patch(moved.certificate, { spec: UNDER_ROOT });
  await renew(cluster.api, moved.certificate);
  await tenant.reissued(moved.certificate, before);
  await addLeaves(25);
  const { kubeconfig } = await cluster.identity({
    rules: [
      rule('admissionregistration.k8s.io', ['*'], ['list']),
      rule('apiregistration.k8s.io', ['apiservices'], ['list']),
      rule('apiextensions.k8s.io', ['customresourcedefinitions'], ['get', 'list']),
      rule('cert-manager.io', ['clusterissuers'], ['list']),
    ],
    namespaceRules: {
      [scene.ns]: [
        rule('cert-manager.io', ['certificates', 'issuers'], ['get', 'list']),
        rule('', ['secrets'], ['get', 'update']),
        rule('', ['services'], ['get']),
        rule('discovery.k8s.io', ['endpointslices'], ['list']),
      ],
    },
  });

  const { code, output } = await rotate('--dial=direct', `--kubeconfig=${kubeconfig}`).exited;
  expect(code, output).toBe(0);
  expect(output).toContain('26 Certificates under it');
  expect(output).toContain(`Not checked: you may not list pods in ${scene.ns},`);
  await scene.expectNoCallFailed();
  const theirs = earlier.leaf.fingerprint256;
  expect((await scene.trusted(moved.target)).sort()).toEqual([theirs, await signer()].sort());
  expect(await scene.trusted(stays.target)).toEqual([theirs]);
});

test('stops first for each kind with a pasted bundle, which status --trusts finds with the issued Secrets', async () => {
  const { scene, tenant, root, old, signer, rotate } = await start();
  await tenant.issued(await tenant.certificate('leaf', UNDER_ROOT));
  const pod = await scene.annotatedService();
  const options = { caBundle: old.cert, clientConfig: pod.server.clientConfig };
  const pasted = await Promise.all(
    [apiService, conversionCrd, validatingWebhook].map((build) => cluster.api.create(build(options))),
  );
  onTestFinished(async () => void (await Promise.all(pasted.map((each) => cluster.api.delete(each)))));
  const names = pasted.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  const trusting = async (fingerprint: string, ...args: string[]) => {
    const { code, stdout, output } = await cluster.run(['status', `--trusts=${fingerprint}`, '-ojson', ...args]);
    expect(code, output).toBe(0);
    return JSON.parse(stdout).items.map(({ kind, name, reason }) => `${kind} ${name} ${reason}`);
  };
  const [api, crd, webhook] = names.map((name) => `${name} NotAnnotated`);
  expect(await trusting(old.leaf.fingerprint256, '--wait')).toEqual([
    api,
    crd,
    'Secret leaf-tls Issued',
    'Secret root-tls Issued',
    webhook,
  ]);
  expect(await trusting(old.leaf.fingerprint256, `vwc/${pasted[2].metadata.name}`)).toEqual([webhook]);
  expect(await trusting((await scene.pair.served()).signer)).toEqual(['Secret tls Issued', 'Secret tls-ca Issued']);

  const refused = await scene.rotate('certificate/root').exited;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`inject-ca-from=${scene.ns}/root`) });
  for (const name of names) expect(refused.stderr).toContain(name);
  expect(await scene.annotations(old.object)).not.toHaveProperty([REQUEST]);
  expect((await tenant.read(root)).ca).toBe(old.ca);

  const forced = await rotate('--force').exited;
  expect(forced.code, forced.output).toBe(1);
  for (const name of names) expect(forced.stderr).toContain(`${name} is not annotated, and still trusts the old CA`);
  const made = await signer();
  expect(made).not.toBe(old.leaf.fingerprint256);
  for (const each of pasted) await cluster.api.delete(each);
  expect(await rotate().exited).toMatchObject({ code: 0 });
  expect(await signer()).toBe(made);
  expect(await trusting(old.leaf.fingerprint256)).toEqual([]);
});

test('keeps the old CA for two minutes in a Secret that an unverified Pod mounts, across runs, and names the Pod', async () => {
  const { scene, tenant, old, signer, rotate } = await start();
  const [mounted, idle] = await Promise.all(['mounted', 'idle'].map((name) => tenant.certificate(name, UNDER_ROOT)));
  for (const certificate of [mounted, idle]) await tenant.issued(certificate);
  await cluster.api.create(ref('ServiceAccount', 'default', scene.ns));
  const pod = await cluster.api.create({
    ...ref('Pod', 'client', scene.ns),
    spec: {
      containers: [{ name: 'client', image: 'none', volumeMounts: [{ name: 'tls', mountPath: '/tls' }] }],
      volumes: [{ name: 'tls', secret: { secretName: 'mounted-tls' } }],
    },
  });
  const status = { startTime: '2020-01-01T00:00:00Z' };
  await cluster.api.request('PUT', `${objectPath(pod)}/status`, { body: { ...pod, status } });

  const first = rotate();
  const line = await first.waitForLog(
    `Pod ${scene.ns}/client mounts Secret ${scene.ns}/mounted-tls and cannot be verified`,
  );
  const { object, leaf } = await tenant.read(mounted);
  const waits = Date.parse(/has until (\S+Z)/.exec(line)![1]) - Date.parse(leaf.validFrom);
  expect(waits).toBeGreaterThanOrEqual(120_000);
  expect(waits).toBeLessThan(150_000);
  await eventuallyPasses(async () => expect(rootsOf((await tenant.read(idle)).object)).toEqual([await signer()]));
  expect((await first.stop()).code).toBe(1);
  expect(rootsOf((await tenant.read(mounted)).object)).toContain(old.leaf.fingerprint256);

  // The time counts from the API server's record of the write, which is moved back here.
  const time = new Date(Date.now() - 125_000).toISOString();
  const managedFields = object.metadata.managedFields.map((each) => ({ ...each, time }));
  // The API server ignores a change of those times alone.
  await cluster.api.patch(object, { metadata: { managedFields, labels: { changed: 'true' } } });
  const { code, output } = await rotate('--timeout=1m').exited;
  expect(code, output).toBe(0);
  expect(output).toContain(`Unverified: Pod ${scene.ns}/client mounts Secret ${scene.ns}/mounted-tls.`);
  expect(rootsOf((await tenant.read(mounted)).object)).toEqual([await signer()]);
});
