// The Certificate issuer beside cert-manager, under scopes and limits, and with --once and --dry-run.
import { beforeEach, describe, expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  eventually,
  fromCertificate,
  isWrite,
  READ,
  readBundle,
  ref,
  rule,
  TARGET_RULES,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { ISSUER_RULES, LEASE_RULE, NO_OVERLAP, ON, PERMISSIONS, renew, Tenant } from './objects.ts';

const cluster = useCluster({ permissions: PERMISSIONS });

test('it is ready before the CRDs are installed, and issues once they are', async () => {
  const controller = await cluster.startController([ON]);
  await installCertificateCrds(cluster.api);
  const tenant = await Tenant.create(cluster.api);
  await tenant.barrier();
  expect(controller.lines(/warn|error/i)).toEqual([]);
});

describe('with the CRDs', () => {
  let tenant: Tenant;
  let flags: string[];
  beforeEach(async () => {
    if (!(await cluster.api.find(ref('CustomResourceDefinition', 'issuers.cert-manager.io'))))
      await installCertificateCrds(cluster.api);
    tenant = await Tenant.create(cluster.api);
    await tenant.issuer('self');
    flags = [ON, `--namespace=${tenant.name}`, `--cert-manager-lease-namespace=${tenant.name}`];
  });

  const writesSince = async (since: number) => (await cluster.controller.requests(since)).filter(isWrite);
  const once = (...args: string[]) =>
    cluster.run([...flags, '--once', `--kubeconfig=${cluster.controller.kubeconfig}`, ...args]);

  function setLease(secondsAgo: number, holderIdentity = 'cert-manager') {
    const renewTime = new Date(Date.now() - secondsAgo * 1000).toISOString().replace('Z', '000Z');
    return cluster.api.apply({
      ...ref('Lease', 'cert-manager-controller', tenant.name),
      spec: { holderIdentity, renewTime },
    });
  }

  test("while cert-manager's Lease is renewed, and for five minutes after, it only injects", async () => {
    const controller = await cluster.startController(flags);
    const old = await tenant.certificate('old');
    const before = await tenant.issued(old);
    await setLease(0);
    await controller.waitForLog('left to it');
    const since = cluster.audit.mark();
    await setLease(0);
    // It lets go at each restart.
    await setLease(200, '');
    const fresh = await tenant.certificate('new');
    await tenant.issuer('other');
    await cluster.api.annotate(before.object, { 'cert-manager.io/alt-names': 'theirs' });
    const target = await cluster.api.create(validatingWebhook({ annotations: fromCertificate(old) }));
    await waitForBundle(cluster.api, target, [before]);
    await eventually(async () => (await writesSince(since)).length > 0);
    expect((await writesSince(since)).map(({ resource }) => resource)).toEqual(['validatingwebhookconfigurations']);
    expect(controller.lines('left to it')).toHaveLength(1);
    const metrics = await controller.metrics();
    expect(metrics.value('cainjector_certificate_issuer_paused', { reason: 'CertManagerRunning' })).toBe(1);
    expect(metrics.all('certmanager_certificate_ready_status')).toEqual([]);

    await setLease(298, '');
    await tenant.issued(fresh);
    expect((await tenant.issued(old)).cert).toBe(before.cert);
    await cluster.api.delete(target);
  });

  test('without the right to read that Lease it waits, and names the rule', async () => {
    const rules = PERMISSIONS.rules.filter((each) => each !== LEASE_RULE);
    const identity = await cluster.identity({ rules });
    const certificate = await tenant.certificate('web');
    const controller = await cluster.startController(flags, { kubeconfig: identity.kubeconfig, ready: false });
    await controller.waitForLog('resourceNames: [cert-manager-controller]');
    expect(await controller.probe('/readyz')).toMatchObject({
      status: 503,
      body: expect.stringContaining('Grant get, list and watch on leases'),
    });
    expect((await identity.requests()).filter(isWrite)).toEqual([]);
    await identity.setPermissions(PERMISSIONS);
    await tenant.issued(certificate);
  });

  test('--only-sources works under Roles that name each object, through a renewal', async () => {
    const secrets = ['web-tls', 'web-tls-cainjector-next'];
    const identity = await cluster.identity({
      rules: TARGET_RULES,
      namespaceRules: {
        [tenant.name]: [
          LEASE_RULE,
          rule('cert-manager.io', ['certificates'], READ, ['web', 'half', ...secrets]),
          rule('cert-manager.io', ['issuers'], READ),
          ISSUER_RULES[1],
          rule('', ['secrets'], [...READ, 'update', 'delete'], secrets),
          rule('', ['secrets'], ['create']),
        ],
      },
    });
    const [web, half, other] = await Promise.all(['web', 'half', 'other'].map((name) => tenant.certificate(name)));
    const only = ['web', 'web-tls', 'half'].map((name) => `${tenant.name}/${name}`);
    await cluster.startController([...flags, `--only-sources=${only}`], { kubeconfig: identity.kubeconfig });
    const before = await tenant.issued(web);
    expect(await tenant.refused(half, 'SourceNotAllowed')).toContain('half-tls');
    await renew(cluster.api, web);
    await tenant.reissued(web, before);
    expect(await cluster.api.get(other)).toEqual(other);
    expect(
      (await identity.requests()).filter(({ status, namespace }) => status === 403 && namespace === tenant.name),
    ).toEqual([]);
  });

  test("the metrics listener's CA is never overwritten", async () => {
    const certificate = await tenant.certificate('web', { secretName: 'metrics-ca' });
    const metricsCa = [
      `--metrics-dynamic-serving-ca-secret-namespace=${tenant.name}`,
      '--metrics-dynamic-serving-ca-secret-name=metrics-ca',
    ];
    await cluster.startController([...flags, ...metricsCa, '--metrics-dynamic-serving-dns-names=localhost'], {
      ready: false,
    });
    expect(await tenant.refused(certificate, 'SecretConflict')).toContain('metrics');
  });

  test('--dry-run says what it would do, --once does it, and a second run writes nothing', async () => {
    const ca = await tenant.ca('ca');
    const leaf = await tenant.certificate('leaf', { issuerRef: { name: 'ca' } });
    const target = await cluster.api.create(validatingWebhook({ annotations: fromCertificate(leaf) }));
    let since = cluster.audit.mark();
    const dry = await once('--dry-run');
    expect(dry.stdout).toContain(
      `Certificate ${tenant.name}/ca: would issue a certificate in Secret ${tenant.name}/ca-tls, because the Secret does not exist`,
    );
    expect(dry.stdout).toContain(`Certificate ${tenant.name}/leaf: would be issued once its issuer is ready`);
    expect(await writesSince(since)).toEqual([]);

    expect(await once()).toMatchObject({ code: 0, stdout: '2 Certificates and 1 target ready.\n' });
    expect(await readBundle(cluster.api, target)).toBe((await tenant.read(ca)).cert);
    await eventually(async () => (await writesSince(since)).some(({ name }) => name === target.metadata.name));
    since = cluster.audit.mark();
    expect((await once()).code).toBe(0);
    expect(await writesSince(since)).toEqual([]);

    // One run carries a renewal through. A leaf that waits out the overlap is no failure, and without one it follows.
    await renew(cluster.api, ca);
    expect((await once()).code).toBe(0);
    await tenant.has(leaf, 'Overlap', 'CAChanging');
    expect((await once(NO_OVERLAP)).code).toBe(0);
    const [{ leaf: root }, { leaf: served }] = [await tenant.read(ca), await tenant.read(leaf)];
    expect((await cluster.api.get(ca)).status.revision).toBe(2);
    expect(served.verify(root.publicKey)).toBe(true);
    expect(await readBundle(cluster.api, target)).toContain(root.toString());
    await cluster.api.delete(target);
  }, 180_000);

  test('--once fails with the problem of a Certificate', async () => {
    await tenant.certificate('web', { ipAddresses: ['none'] });
    const exit = await once('--timeout=3s');
    expect(exit.code).toBe(1);
    expect(exit.stderr).toContain(`Certificate ${tenant.name}/web: InvalidSpec: spec.ipAddresses`);
  });

  test("one namespace's large keys do not delay another's Certificate", async () => {
    const busy = await Tenant.create(cluster.api);
    await busy.issuer('self');
    const slow = await Promise.all(
      [0, 1, 2, 3, 4, 5].map((index) => busy.certificate(`slow-${index}`, { privateKey: { size: 8192 } })),
    );
    const huge = await busy.certificate('huge', {
      dnsNames: Array.from({ length: 8000 }, (_, index) => `${index}.example`),
    });
    const controller = await cluster.startController([ON]);
    await waitForEvent(cluster.api, huge, 'LimitExceeded');
    await tenant.issued(await tenant.certificate('web'));
    expect((await controller.probe('/healthz')).status).toBe(200);
    const left = await Promise.all(slow.map(async (certificate) => !(await cluster.api.get(certificate)).status));
    expect(left.filter(Boolean).length).toBeGreaterThan(2);
  });
});
