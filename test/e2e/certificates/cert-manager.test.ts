// cert-manager wins while it is installed. Its signs are made by hand here, just as it leaves them.
import { beforeEach, expect, test } from 'vitest';
import {
  type Controller,
  eventually,
  isWrite,
  type KubeObject,
  mutatingWebhook,
  ref,
  validatingWebhook,
} from '../../../harness/vitest.ts';
import {
  clusterIssuer,
  conditionOf,
  installCertManagersWebhook,
  ON,
  patchStatus,
  renew,
  Tenant,
  useIssuerCluster,
} from './objects.ts';

const cluster = useIssuerCluster();
const REQUEST = 'cainjector/rotation-request';
const TRIGGER = 'cert-manager-certificates-trigger';
const now = () => new Date().toISOString().replace(/\.\d+/, '');
const itsIssuing = () => ({ type: 'Issuing', status: 'True', reason: 'DoesNotExist', lastTransitionTime: now() });
const FROM_ACME = { issuerRef: { name: 'acme' } };
let tenant: Tenant;

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
  await tenant.issuer('acme', { acme: { server: 'https://acme.example', privateKeySecretRef: { name: 'account' } } });
});

const pausedFor = async (controller: Controller) =>
  (await controller.metrics()).all('cainjector_certificate_issuer_paused').map(({ labels }) => labels.reason);
const writesSince = async (since: number) => (await cluster.controller.requests(since)).filter(isWrite);
const requestOn = async (certificate: KubeObject) =>
  (await tenant.read(certificate)).object.metadata.annotations[REQUEST];

test.each([validatingWebhook, mutatingWebhook])(
  'while its webhook exists nothing is written, and all say why: %#',
  async (build) => {
    const flags = [ON, `--namespace=${tenant.name}`];
    const old = await tenant.certificate('old');
    const first = await cluster.startController(flags);
    await tenant.issued(old);
    await first.stop();
    const configuration = await installCertManagersWebhook(cluster.api, build);
    const since = cluster.audit.mark();
    const fresh = await tenant.certificate('fresh');
    const unsupported = await tenant.certificate('unsupported', FROM_ACME);
    const controller = await cluster.startController(flags);
    expect(await pausedFor(controller)).toEqual(['CertManagerInstalled']);
    const overdue = (await controller.metrics()).all('cainjector_certificate_overdue');
    expect(overdue.map(({ labels }) => labels.name).sort()).toEqual(['fresh', 'unsupported']);

    const why = `${configuration.kind} ${configuration.metadata.name} has the webhook`;
    const run = (...args: string[]) => cluster.run([...args, `--namespace=${tenant.name}`]);
    expect((await run('status', 'certificate')).stderr).toContain(why);
    expect(JSON.parse((await run('status', 'certificate/old', '-ojson')).stdout).items).toMatchObject([
      { ready: true, standby: { reason: 'CertManagerInstalled' } },
    ]);
    expect(JSON.parse((await run('check', '--no-dial', '-ojson')).stdout).findings).toContainEqual(
      expect.objectContaining({ code: 'StandingBy', message: expect.stringContaining(why) }),
    );
    expect(await run('rotate', 'certificate/old')).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
    expect(await requestOn(old)).toBeUndefined();
    expect(await writesSince(since)).toEqual([]);

    await cluster.api.delete(tenant.secretRef('old-tls'));
    await eventually(async () => (await controller.metrics()).value('cainjector_certificate_overdue', { name: 'old' }));

    await cluster.api.delete(configuration);
    await tenant.issued(fresh);
    await tenant.refused(unsupported, 'Unsupported');
    expect((await controller.metrics()).all('cainjector_certificate_overdue')).toEqual([]);
  },
);

test.each([FROM_ACME, { issuerRef: { group: 'ca.example.com', kind: 'Signer', name: 'remote' } }])(
  'rotate says where an outside CA is replaced: %j',
  async (spec) => {
    await tenant.certificate('web', spec);
    const stderr = expect.stringContaining('Replace that CA at its issuer');
    expect(await cluster.run(['rotate', 'certificate/web', '-n', tenant.name])).toMatchObject({ code: 1, stderr });
  },
);

test('rotate takes its request back when cert-manager arrives before the answer', async () => {
  const certificate = await tenant.certificate('web');
  expect((await cluster.run([ON, '--once', `--namespace=${tenant.name}`])).code).toBe(0);
  const rotate = cluster.spawn(['rotate', 'certificate/web', `--namespace=${tenant.name}`]);
  await rotate.waitFor(() => requestOn(certificate));
  await installCertManagersWebhook(cluster.api);
  expect(await rotate.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('cmctl renew') });
  expect(await requestOn(certificate)).toBeUndefined();
});

test('rotate takes back a request that nobody has answered when it gives up', async () => {
  const certificate = await tenant.certificate('web');
  expect((await cluster.run([ON, '--once', `--namespace=${tenant.name}`])).code).toBe(0);
  const rotate = cluster.spawn(['rotate', 'certificate/web', `--namespace=${tenant.name}`]);
  await rotate.waitFor(() => requestOn(certificate));
  expect(await rotate.stop()).toMatchObject({ code: 1, stderr: expect.stringContaining('taken back') });
  expect(await requestOn(certificate)).toBeUndefined();
});

test("a status that it writes stops us in that namespace, and a ClusterIssuer's stops us everywhere", async () => {
  const controller = await cluster.startController([ON]);
  const theirs = await tenant.certificate('theirs', FROM_ACME);
  await tenant.refused(theirs, 'Unsupported');
  const written = await patchStatus(cluster.api, theirs, { conditions: [itsIssuing()] }, TRIGGER);
  await controller.waitForLog(`in the namespace ${tenant.name}`);
  expect(await pausedFor(controller)).toEqual(['CertManagerRunning']);
  const waiting = await tenant.certificate('waiting');
  const other = await Tenant.create(cluster.api);
  await other.barrier();
  expect([await cluster.api.get(theirs), await cluster.api.get(waiting)]).toEqual([written, waiting]);

  const issuer = await cluster.api.create(clusterIssuer({ selfSigned: {} }));
  await tenant.has(issuer, 'IsReady');
  const conditions = [{ type: 'Ready', status: 'True', reason: 'Theirs' }];
  await patchStatus(cluster.api, issuer, { conditions }, 'cert-manager-clusterissuers');
  await controller.waitForLog('has written a status, so Certificates');
  expect((await controller.metrics()).all('certmanager_certificate_ready_status')).toEqual([]);
});

test('nothing that a tenant can make stops us', async () => {
  const controller = await cluster.startController([ON]);
  const certificate = await tenant.certificate('web');
  const before = await tenant.issued(certificate);
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  await cluster.api.create({ ...ref('Lease', 'cert-manager-controller', tenant.name), spec: { renewTime } });
  const { metadata } = await cluster.api.get(certificate);
  const managedFields = metadata.managedFields.map((each) => (each.subresource ? { ...each, manager: TRIGGER } : each));
  const forged = await cluster.api.patch(certificate, { metadata: { managedFields } });
  expect(forged.metadata.managedFields).toContainEqual(
    expect.objectContaining({ manager: TRIGGER, subresource: 'status' }),
  );
  await cluster.api.patch(certificate, { spec: { dnsNames: ['other.example'] } }, { fieldManager: TRIGGER });
  await tenant.reissued(certificate, before);
  expect(await pausedFor(controller)).toEqual([]);
  await cluster.api.patch(certificate, { metadata: { managedFields } });
  expect((await cluster.run(['status', 'certificate', `--namespace=${tenant.name}`])).stderr).toBe('');
});

test('the status that it left stays, but for an Issuing that we have carried out', async () => {
  const left = { nextPrivateKeySecretName: 'next', failedIssuanceAttempts: 2, lastFailureTime: now() };
  const [theirs, ours] = [
    await tenant.certificate('theirs', { ipAddresses: ['none'] }),
    await tenant.certificate('ours'),
  ];
  const status = { ...left, notAfter: '2100-01-01T00:00:00Z', conditions: [itsIssuing()] };
  for (const certificate of [theirs, ours]) await patchStatus(cluster.api, certificate, status, TRIGGER);
  await cluster.startController([ON, `--namespace=${tenant.name}`]);
  const refused = await tenant.has(theirs, 'InvalidSpec');
  expect(refused.status).toMatchObject({ ...left, notAfter: status.notAfter });
  expect(conditionOf(refused, 'Issuing')).toEqual(status.conditions[0]);
  const issued = await tenant.issued(ours);
  expect(issued.status).toMatchObject({ ...left, conditions: [{ type: 'Ready' }] });
  await renew(cluster.api, ours);
  await eventually(async () => (await tenant.reissued(ours, issued)).status.conditions.length === 1);
});
