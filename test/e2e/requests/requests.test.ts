import { X509Certificate } from 'node:crypto';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { holdBack, startHttpProxy } from '../../../harness/faults/index.ts';
import {
  commonName,
  der,
  draftCa,
  EXTENSIONS,
  keyOf,
  oid,
  sequence,
  signDraft,
  toPem,
  TRUE,
} from '../../../harness/raw-certificates.ts';
import { certificateRequest, csrFor } from '../../../harness/requests.ts';
import {
  Api,
  base64,
  certificatesIn,
  eventually,
  eventuallyPasses,
  fromCertificate,
  type KubeObject,
  makeCa,
  type Permissions,
  readBundle,
  ref,
  rule,
  secret,
  validatingWebhook,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { clusterIssuer, conditionOf, pair, renew, Tenant } from '../certificates/objects.ts';
import { servingIn } from '../certificates/serving.ts';
import {
  addCondition,
  CONFIGURATION,
  EXTERNAL,
  isApproved,
  RemoteCa,
  requestOf,
  requestsIn,
  SYSTEM,
  useRequestCluster,
} from './scene.ts';

const { cluster, start, editor } = useRequestCluster();
const { webhook, withTraffic } = servingIn(cluster, () => tenant);
const MANUAL = '--auto-approve=false';
const REMOTE = { issuerRef: EXTERNAL };
const DRY_RUN = { dryRun: 'All' };
let tenant: Tenant;

beforeEach(async () => void (tenant = await Tenant.create(cluster.api)));

/** The API server sees a new caBundle a moment after we do. */
async function serve(...flags: string[]) {
  const controller = await start(tenant, flags);
  await eventually(() => cluster.api.create(certificateRequest(tenant.name, REMOTE), DRY_RUN));
  return controller;
}

const ask = (spec: KubeObject, csr?: string) => cluster.api.create(certificateRequest(tenant.name, spec, csr));
const namesOfRequests = async () => (await requestsIn(tenant)).map(({ metadata }) => metadata.name);

describe('admission', () => {
  test('an editor cannot approve, deny, forge a requester or change a spec', async () => {
    await serve(MANUAL);
    const status = rule('cert-manager.io', ['certificaterequests/status'], ['patch']);
    const approve = (name: string) => rule('cert-manager.io', ['signers'], ['approve'], [name]);
    const [plain, withStatus, approver] = await Promise.all([
      editor(),
      editor(status, approve(`issuers.cert-manager.io/${tenant.name}.other`), approve('signers.ca.example.com/remote')),
      editor(
        status,
        approve(`issuers.cert-manager.io/${tenant.name}.ca`),
        approve(`signers.ca.example.com/${tenant.name}.remote`),
      ),
    ]);
    const forged = { username: 'admin', uid: '1', groups: ['system:masters'], extra: { scopes: ['all'] } };
    const request = await plain.api.create({
      ...certificateRequest(tenant.name, { issuerRef: { name: 'ca' }, duration: '1h', isCA: false, ...forged }),
      status: { conditions: [{ type: 'Approved', status: 'True' }] },
    });
    expect(request.status).toBeUndefined();
    expect(request.spec.username).toBe(plain.user);
    expect(JSON.stringify(request.spec)).not.toMatch(/system:masters|scopes/);

    const changes = [
      { isCA: true },
      { username: 'admin' },
      { duration: '2h' },
      { request: base64(csrFor(['b.example'])) },
    ];
    for (const spec of changes) await expect(plain.api.patch(request, { spec })).rejects.toThrow('cannot be changed');
    await expect(plain.api.annotate(request, { 'cert-manager.io/private-key-secret-name': 'a' })).rejects.toThrow(
      'cannot be changed',
    );
    // As a Go client writes it back.
    await plain.api.patch(request, { metadata: { labels: { a: 'b' } }, spec: { duration: '1h0m0s', isCA: null } });

    const external = await ask(REMOTE);
    for (const each of [request, external]) {
      for (const type of ['Approved', 'Denied']) {
        await expect(addCondition(plain.api, each, { type })).rejects.toThrow('cannot patch resource');
        await expect(addCondition(withStatus.api, each, { type })).rejects.toThrow('does not have permissions');
      }
    }
    const denied = await addCondition(approver.api, external, { type: 'Denied' });
    await expect(addCondition(approver.api, denied, { type: 'Approved' })).rejects.toThrow('both approved and denied');
    await expect(addCondition(approver.api, external, { type: 'Approved' })).rejects.toThrow(
      'Denied condition is final',
    );
    await addCondition(approver.api, request, { type: 'Approved' });
    const unknown = await ask({ issuerRef: { ...EXTERNAL, group: 'absent.example.com' } });
    await expect(addCondition(cluster.api, unknown, { type: 'Approved' })).rejects.toThrow(
      'signer resource does not exist',
    );
    await expect(ask({ issuerRef: { name: 'ca', group: 'cert-manager.io/v1' } })).rejects.toThrow('with no version');
    await expect(ask(REMOTE, 'invalid-csr')).rejects.toThrow(
      'admission webhook "webhook.cert-manager.io" denied the request',
    );
  });

  test("with the controller down, cert-manager's controller can still make and approve requests, and no lookalike can", async () => {
    const requests = rule(
      'cert-manager.io',
      ['certificaterequests', 'certificaterequests/status'],
      ['create', 'patch'],
    );
    const orders = rule('acme.cert-manager.io', ['orders/status'], ['update']);
    const account = async (name: string, permissions: Permissions) => {
      await cluster.api.create(ref('ServiceAccount', name, tenant.name));
      const identity = await cluster.serviceAccount(tenant.name, name);
      await identity.setPermissions(permissions);
      return new Api({ url: cluster.url, ca: cluster.ca.cert, token: identity.token });
    };
    const [certManager, ...lookalikes] = await Promise.all([
      account('prod-cert-manager', { rules: [requests, orders] }),
      account('cert-manager', { rules: [requests], namespaceRules: { [tenant.name]: [orders] } }),
      account('gitops', { rules: [requests, orders] }),
    ]);
    const request = await certManager.create(certificateRequest(tenant.name, REMOTE));
    for (const api of lookalikes) {
      await expect(api.create(certificateRequest(tenant.name, REMOTE))).rejects.toThrow('failed calling webhook');
      await expect(addCondition(api, request, { type: 'Approved' })).rejects.toThrow('failed calling webhook');
    }
    expect(isApproved(await addCondition(certManager, request, { type: 'Approved' }))).toBeTruthy();
  });

  test('with the controller down only CertificateRequests are refused, and its own certificate is replaced under calls', async () => {
    await tenant.issuer('self');
    const certificate = await tenant.certificate('web');
    await expect(ask(REMOTE)).rejects.toThrow('failed calling webhook');

    const controller = await serve();
    // Its own webhook does not make it stand by, and an issuer of ours needs no request.
    await tenant.issued(certificate);
    expect(await requestsIn(tenant)).toEqual([]);

    const expiry = async () =>
      (await controller.metrics()).value('cainjector_admission_certificate_expiration_timestamp_seconds');
    const [before, bundle] = [
      await expiry(),
      await readBundle(cluster.api, ref('ValidatingWebhookConfiguration', CONFIGURATION)),
    ];
    await eventually(async () => before! < Date.now() / 1000 + 365 * 86_400 - 1);
    for (const name of ['cainjector-webhook-tls-ca', 'cainjector-webhook-tls'])
      await cluster.api.delete(ref('Secret', name, SYSTEM));
    // A closed connection makes the API server verify the certificate again; a changed bundle closes them all.
    for (let calls = 0; calls < 10; calls += Number((await expiry()) !== before))
      await cluster.api.create(certificateRequest(tenant.name, REMOTE), DRY_RUN);
    expect(await readBundle(cluster.api, ref('ValidatingWebhookConfiguration', CONFIGURATION))).not.toEqual(bundle);
  });
});

describe('a request for an issuer of ours', () => {
  test('is approved and signed with the names of its CSR and the usages of its spec, and nothing else', async () => {
    const controller = await serve();
    const root = await makeCa();
    const ca = await makeCa({ issuer: root });
    const subject = commonName('web', 0x16);
    const policy = { id: EXTENSIONS.policies, value: sequence() };
    const spec = { issuerRef: { name: 'ca' }, duration: '2h', usages: ['client auth', 'digital signature'] };
    const request = await ask(spec, csrFor(['web.example'], { subject, extensions: [policy] }));
    expect(await tenant.refused(request, 'Pending')).toContain('There is no Issuer "ca"');
    await tenant.ownCa('ca', { ...pair(ca), 'ca.crt': root.cert });

    const { status } = await tenant.has(request, 'Issued');
    const [leaf, intermediate] = certificatesIn(atob(status.certificate));
    expect([intermediate.raw, atob(status.ca)]).toEqual([ca.der, root.cert]);
    expect(leaf.verify(ca.x509.publicKey) && leaf.checkPrivateKey(keyOf('P-256').privateKey)).toBe(true);
    expect(leaf).toMatchObject({ ca: false, subjectAltName: 'DNS:web.example', keyUsage: ['1.3.6.1.5.5.7.3.2'] });
    expect([leaf.raw.includes(subject), leaf.raw.includes(Buffer.from('551d20', 'hex'))]).toEqual([true, false]);
    expect(Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)).toBe(2 * 3600_000);

    await tenant.issuer('self');
    const own = certificateRequest(tenant.name, { issuerRef: { name: 'self' } });
    own.metadata.annotations = { 'cert-manager.io/private-key-secret-name': 'key' };
    await tenant.refused(await cluster.api.create(own), 'Pending');
    await cluster.api.create(secret({ 'tls.key': ca.key }, tenant.meta('key')));
    expect(await tenant.refused(own, 'Failed')).toContain('is not that of spec.request');
    expect((await controller.metrics()).value('cainjector_certificate_requests_total', { result: 'issued' })).toBe(1);
  });

  test('gets no more than its issuer allows', async () => {
    await serve(`--cluster-resource-namespace=${SYSTEM}`, '--namespace=');
    const ca = await makeCa();
    await cluster.api.create(secret(pair(ca), { name: 'shared', namespace: SYSTEM }));
    await cluster.api.create(clusterIssuer({ ca: { secretName: 'shared' } }, 'shared'));
    await cluster.api.create(validatingWebhook({ caBundle: ca.cert }));
    const issuerRef = { kind: 'ClusterIssuer', name: 'shared' };
    const posing = [
      ask({ issuerRef }, csrFor(['webhook.other.svc'])),
      ask({ issuerRef }, csrFor(['a.example'], { subject: commonName('*.other.svc') })),
      ask({ issuerRef, isCA: true }),
    ];
    for (const request of await Promise.all(posing))
      expect(await tenant.refused(request, 'Failed')).toContain('NotPermitted');
    await tenant.has(await ask({ issuerRef }, csrFor([`webhook.${tenant.name}.svc`])), 'Issued');
    const asCa = csrFor(['a.example'], { extensions: [{ id: EXTENSIONS.basicConstraints, value: sequence(TRUE) }] });
    await expect(ask({ issuerRef }, asCa)).rejects.toThrow('spec.isCA is false');
    const signsCertificates = csrFor(['a.example'], {
      extensions: [{ id: EXTENSIONS.keyUsage, value: der(0x03, [2, 4]) }],
    });
    await expect(ask({ issuerRef }, signsCertificates)).rejects.toThrow('has the usages cert sign');

    await tenant.issuer('self');
    await tenant.issued(await tenant.ca('corp', { nameConstraints: { permitted: { dnsDomains: ['corp.example'] } } }));
    expect(await tenant.refused(await ask({ issuerRef: { name: 'corp' } }), 'Failed')).toMatch(
      /CannotSign.*web\.example/,
    );
  });

  test("gets what a shared CA granted a Certificate only for that Certificate's key", async () => {
    await serve(MANUAL, `--cluster-resource-namespace=${SYSTEM}`, '--namespace=');
    const ca = await makeCa();
    await cluster.api.create(secret(pair(ca), { name: 'lenient', namespace: SYSTEM }));
    await cluster.api.create(clusterIssuer({ ca: { secretName: 'lenient' } }, 'lenient'));
    const issuerRef = { kind: 'ClusterIssuer', name: 'lenient' };
    const approve = async (name: string) =>
      addCondition(cluster.api, await requestOf(tenant, name), { type: 'Approved' });
    const certificate = await tenant.certificate('sub', { issuerRef, isCA: true, commonName: 'sub' });
    await approve('sub-1');
    const granted = await tenant.issued(certificate);
    await cluster.api.create(validatingWebhook({ caBundle: ca.cert }));
    await tenant.has(certificate, 'NotPermitted', 'Permitted');

    const posing = certificateRequest(tenant.name, { issuerRef, isCA: true });
    posing.metadata.annotations = { 'cert-manager.io/certificate-name': 'sub' };
    await approve((await cluster.api.create(posing)).metadata.name);
    expect(await tenant.refused(posing, 'Failed')).toContain('NotPermitted');
    await renew(cluster.api, certificate);
    await approve('sub-2');
    expect((await tenant.reissued(certificate, granted)).key).not.toBe(granted.key);
  });

  test("keeps a Certificate's signatureAlgorithm, and the identifier of a key that it keeps", async () => {
    await serve(MANUAL);
    const keyId = der(0x04, Buffer.from('as another chose it'));
    const extensions = [...draftCa('ca').extensions, { id: '2.5.29.14', value: keyId }];
    const draft = draftCa('ca', { extensions, keyIds: false });
    const key = draft.key.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    const annotations = {
      'cert-manager.io/certificate-name': 'ca',
      'cert-manager.io/common-name': 'ca',
      'cert-manager.io/issuer-name': 'self',
      'cert-manager.io/issuer-kind': 'Issuer',
    };
    await cluster.api.create(
      secret(pair({ cert: toPem(signDraft(draft)), key }), { ...tenant.meta('ca-tls'), annotations }),
    );
    await tenant.issuer('self');
    const privateKey = { algorithm: 'ECDSA', rotationPolicy: 'Never' };
    const ca = await tenant.ca('ca', { privateKey, signatureAlgorithm: 'ECDSAWithSHA512', dnsNames: ['new.example'] });
    await addCondition(cluster.api, await eventually(async () => (await requestsIn(tenant))[0]), { type: 'Approved' });
    const { leaf } = await tenant.issued(ca);
    expect([leaf.raw.includes(keyId), leaf.raw.includes(oid('1.2.840.10045.4.3.4'))]).toEqual([true, true]);
  });

  test('renews what is served under a CA that Go refuses, and gives nothing new under it', async () => {
    await serve(MANUAL);
    const approve = async (name: string) =>
      addCondition(cluster.api, await requestOf(tenant, name), { type: 'Approved' });
    const open = draftCa('root');
    const key = open.key.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    await tenant.ownCa('ca', pair({ cert: toPem(signDraft(open)), key }));
    const spec = { issuerRef: { name: 'ca' }, commonName: 'web' };
    const certificate = await tenant.certificate('web', spec);
    await approve('web-1');
    const before = await tenant.issued(certificate);

    const byDirectoryName = sequence(der(0xa0, sequence(der(0xa4, commonName('web')))));
    const constraint = { id: EXTENSIONS.nameConstraints, critical: true, value: byDirectoryName };
    const limited = toPem(signDraft(draftCa('root', { extensions: [...open.extensions, constraint] })));
    await cluster.api.delete(certificate);
    for (const request of await requestsIn(tenant)) await cluster.api.delete(request);
    await cluster.api.patch(tenant.secretRef('ca'), { data: secret({ 'tls.crt': limited }).data });
    await cluster.api.patch(before.object, { data: secret({ 'ca.crt': limited }).data });
    const again = await tenant.certificate('web', spec);
    await waitForEvent(cluster.api, again, 'RefusedByGo');
    await renew(cluster.api, again);
    await approve('web-2');
    await tenant.reissued(again, before);

    const added = await tenant.certificate('new', spec);
    await approve('new-1');
    await tenant.refused(added, 'CannotSign');
  });

  test('is what every issuance waits for under --auto-approve=false', async () => {
    const controller = await serve(MANUAL);
    await tenant.issuer('self');
    const [ca, leaf] = [await tenant.ca('ca'), await tenant.certificate('web', { issuerRef: { name: 'ca' } })];
    const waiting = await tenant.has(ca, 'Pending', 'Issuing');
    expect(conditionOf(waiting, 'Issuing')!.message).toContain('ca-1 waits for approval');
    const labels = { namespace: tenant.name, waiting_for: 'approval' };
    expect((await controller.metrics()).value('cainjector_certificate_requests_waiting', labels)).toBe(1);
    expect(await cluster.api.find(tenant.secretRef('ca-tls'))).toBeUndefined();
    await addCondition(cluster.api, await requestOf(tenant, 'ca-1'), { type: 'Approved' });
    const root = await tenant.issued(ca);

    const denied = await addCondition(cluster.api, await requestOf(tenant, 'web-1'), {
      type: 'Denied',
      message: 'Not that name',
    });
    expect(await tenant.refused(leaf, 'RequestDenied')).toContain('Not that name');
    expect((await tenant.has(denied, 'Denied')).status.certificate).toBeUndefined();
    await cluster.api.patch(leaf, { spec: { dnsNames: ['other.example'] } });
    const second = await requestOf(tenant, 'web-1', ({ metadata }) => metadata.uid !== denied.metadata.uid);
    await addCondition(cluster.api, second, { type: 'Approved' });
    const issued = await tenant.issued(leaf);
    expect([issued.leaf.verify(root.leaf.publicKey), issued.ca]).toEqual([true, root.ca]);
    expect(issued.status.failedIssuanceAttempts).toBeUndefined();
    await eventuallyPasses(async () => {
      const names = (await cluster.api.list(ref('Secret', undefined, tenant.name))).map(
        ({ metadata }) => metadata.name,
      );
      expect(names).toEqual(['ca-tls', 'web-tls']);
    });
  });
});

describe('an external issuer', () => {
  const [first, second] = [new RemoteCa('first', 1), new RemoteCa('second', 2)];

  test('has its new root trusted before it is served, and leaves revisionHistoryLimit requests', async () => {
    await serve();
    const web = await webhook('web', { ...REMOTE, revisionHistoryLimit: 2 }, 300);
    await first.answer(tenant, 'web-1');
    const one = await tenant.issued(web.certificate);
    expect(one.ca).toBe(first.pem);
    await withTraffic([web], async () => {
      await renew(cluster.api, web.certificate);
      await first.answer(tenant, 'web-2');
      const two = await tenant.reissued(web.certificate, one);
      expect(two.key).not.toBe(one.key);
      await renew(cluster.api, web.certificate);
      await second.answer(tenant, 'web-3');
      expect((await tenant.reissued(web.certificate, two)).ca).toBe(second.pem + first.pem);
      await eventually(() => web.loaded.size === 3);
    });
    await eventuallyPasses(async () => expect(await namesOfRequests()).toEqual(['web-2', 'web-3']));
  });

  test('is not spoken for by a copy of its request in another namespace, or for another issuer', async () => {
    await serve('--namespace=');
    const certificate = await tenant.certificate('web', REMOTE);
    const { metadata, spec } = await requestOf(tenant, 'web-1');
    const { annotations, ownerReferences } = metadata;
    const answerCopy = async (where: Tenant, name: string, issuerRef: object) => {
      const copy = certificateRequest(where.name, { ...spec, issuerRef });
      await cluster.api.create({ ...copy, metadata: { ...where.meta(name), annotations, ownerReferences } });
      await second.answer(where, name);
    };
    await answerCopy(await Tenant.create(cluster.api), 'copy', EXTERNAL);
    await answerCopy(tenant, 'copy', { ...EXTERNAL, name: 'other' });
    // The copies are now the only requests for this revision.
    await cluster.api.delete(ref('CertificateRequest', 'web-1', tenant.name));
    await first.answer(tenant, 'web-1');
    await tenant.issued(certificate);
    await tenant.barrier();
    const { leaf, ca } = await tenant.read(certificate);
    expect([leaf.issuer, ca]).toEqual(['CN=first', first.pem]);
  });

  test('that is silent, fails or answers for another key leaves the served certificate alone, and backs off', async () => {
    const controller = await serve();
    const certificate = await tenant.certificate('web', REMOTE);
    await first.answer(tenant, 'web-1');
    const served = await tenant.issued(certificate);
    const issuing = async (reason: string) => {
      const now = await tenant.has(certificate, reason, 'Issuing');
      expect([conditionOf(now)!.status, (await tenant.read(now)).cert]).toEqual(['True', served.cert]);
      return { ...now.status, ...conditionOf(now, 'Issuing') };
    };
    const hoursUntilRetry = ({ message, lastFailureTime }: KubeObject) =>
      (Date.parse(/made at (\S+),/.exec(message)![1]) - Date.parse(lastFailureTime)) / 3600_000;

    await renew(cluster.api, certificate);
    const silent = await requestOf(tenant, 'web-2', isApproved);
    await eventuallyPasses(async () => {
      expect(conditionOf(await cluster.api.get(certificate), 'Issuing')!.message).toContain('has not answered');
    });
    await addCondition(cluster.api, silent, {
      type: 'Ready',
      status: 'False',
      reason: 'Failed',
      message: 'Quota is used up',
    });
    const once = await issuing('RequestFailed');
    expect(once).toMatchObject({
      status: 'False',
      failedIssuanceAttempts: 1,
      message: expect.stringContaining('Quota is used up'),
    });
    expect(hoursUntilRetry(once)).toBe(1);

    await eventually(() => Date.now() > Date.parse(once.lastTransitionTime) + 1000);
    await renew(cluster.api, certificate);
    const wrong = await first.answer(tenant, 'web-2', { key: keyOf('P-256', 9) });
    const twice = await issuing('CannotSign');
    expect(twice).toMatchObject({ failedIssuanceAttempts: 2, message: expect.stringContaining('another key') });
    expect(hoursUntilRetry(twice)).toBe(2);

    await controller.kill();
    await serve();
    await tenant.barrier();
    expect((await requestOf(tenant, 'web-2')).metadata.uid).toBe(wrong.metadata.uid);
    expect(await issuing('CannotSign')).toEqual(twice);
  });

  test('that gives no CA gets ca.crt from cainjector/ca-sources, and a root that is not there is waited for', async () => {
    await serve();
    const store = { create: true, password: 'changeit' };
    const certificate = await tenant.certificate('web', { ...REMOTE, keystores: { pkcs12: store, jks: store } });
    const target = await cluster.api.create(validatingWebhook({ annotations: fromCertificate(certificate) }));
    await first.answer(tenant, 'web-1', { givesCa: false });
    const bare = await tenant.issued(certificate);
    expect(Object.keys(bare.object.data)).toEqual(['keystore.jks', 'keystore.p12', 'tls.crt', 'tls.key']);
    expect((await waitForEvent(cluster.api, target, 'SourceEmpty')).message).toContain('cainjector/ca-sources');

    const optIn = { 'cert-manager.io/allow-direct-injection': 'true' };
    const roots = await cluster.api.create(
      secret({ 'ca.crt': first.pem }, { ...tenant.meta('roots'), annotations: optIn }),
    );
    await cluster.api.annotate(certificate, { 'cainjector/ca-sources': `secret:${tenant.name}/roots` });
    await eventuallyPasses(async () =>
      expect(await tenant.read(certificate)).toMatchObject({ ca: first.pem, cert: bare.cert }),
    );

    await renew(cluster.api, certificate);
    await second.answer(tenant, 'web-2', { givesCa: false });
    await eventuallyPasses(async () => {
      expect(conditionOf(await cluster.api.get(certificate), 'Issuing')!.message).toContain(
        'Name a source with that root',
      );
    });
    expect((await tenant.read(certificate)).cert).toBe(bare.cert);
    await cluster.api.patch(roots, { data: { 'ca.crt': base64(first.pem + second.pem) } });
    const renewed = await tenant.reissued(certificate, bare);
    expect([renewed.leaf.issuer, renewed.ca]).toEqual(['CN=second', second.pem + first.pem]);
    expect(await namesOfRequests()).toContain('web-2');
  });

  test('is asked once, for the key that is served in the end, with a crash after every write', async () => {
    const proxy = await startHttpProxy(cluster);
    onTestFinished(() => proxy.stop());
    const isWrite = ({ method, path }) =>
      method !== 'GET' && path.includes(`/${tenant.name}/`) && !path.includes('/events');
    const written = () => proxy.calls.filter((call) => isWrite(call) && call.status! < 300);
    const certificate = await tenant.certificate('web', REMOTE);
    const answered = eventually(() => first.answer(tenant, 'web-1'), { timeout: 120_000 });
    const isDone = async () =>
      conditionOf(await cluster.api.get(certificate))?.status === 'True' &&
      !(await cluster.api.find(tenant.secretRef('web-tls-cainjector-next')));
    let lives = 0;
    for (; !(await isDone()); lives++) {
      const before = written().length;
      const fault = proxy.plant((call) => isWrite(call) && written().length > before, holdBack);
      const controller = await start(tenant, [], { kubeconfig: proxy.kubeconfig, ready: false });
      await eventually(() => written().length > before, { timeout: 60_000 });
      await controller.kill();
      for (const call of fault.hits) call.method = 'GET';
      fault.lift();
    }
    const created = written()
      .filter(({ method }) => method === 'POST')
      .map(({ body }) => JSON.parse(body));
    expect(created.map(({ metadata }) => metadata.name)).toEqual(['web-tls-cainjector-next', 'web-1', 'web-tls']);
    const { leaf } = await tenant.read(certificate);
    expect(leaf.raw).toEqual(new X509Certificate(atob((await answered).status.certificate)).raw);
    expect(lives).toBeGreaterThanOrEqual(5);
  });
});
