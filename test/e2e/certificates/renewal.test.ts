// Renewals and takeovers, with the API server calling the webhooks all the while.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { about, holdBack, startHttpProxy } from '../../../harness/faults/index.ts';
import {
  base64,
  eventually,
  fromCertificate,
  isolatedEnv,
  type KubeObject,
  makeCa,
  makeLeaf,
  readCertificates,
  runOk,
  secret,
  tempDir,
  toolOrSkip,
  validatingWebhook,
  waitForEvent,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { conditionOf, NO_OVERLAP, ON, renew, Tenant, useIssuerCluster } from './objects.ts';
import { servingIn } from './serving.ts';

const cluster = useIssuerCluster();
const EVERY_FIVE_SECONDS = { duration: '1h', renewBefore: '59m55s' };
let tenant: Tenant;
let flags: string[];

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
  flags = [ON, `--namespace=${tenant.name}`, '--v=1'];
});

const { mount, webhook, withTraffic, denyInjection } = servingIn(cluster, () => tenant);

test('no call fails through three renewals, with servers that load late, and Ready stays true', async () => {
  await cluster.startController(flags);
  const ca = await tenant.ca('ca', EVERY_FIVE_SECONDS);
  const webhooks = await Promise.all([
    webhook('prompt', EVERY_FIVE_SECONDS),
    webhook('late', EVERY_FIVE_SECONDS, 3000),
    webhook('prompt-leaf', { issuerRef: { name: 'ca' } }),
    webhook(
      'late-leaf',
      { issuerRef: { name: 'ca' }, privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } },
      3000,
    ),
  ]);
  const certificates = [ca, ...webhooks.map(({ certificate }) => certificate)];
  for (const certificate of certificates) await tenant.issued(certificate);
  const stop = new AbortController();
  const changes = await cluster.api.watch({ ...ca, metadata: { namespace: tenant.name } }, { signal: stop.signal });
  const statuses = (async () => {
    const seen = new Set<string>();
    for await (const { object } of changes) seen.add(conditionOf(object)?.status);
    return [...seen];
  })();
  await withTraffic(webhooks, () =>
    eventually(() => webhooks.every(({ loaded }) => loaded.size > 3), { timeout: 150_000 }),
  );
  stop.abort();
  expect(await statuses).toEqual(['True']);

  const { leaf, roots, status } = await tenant.issued(webhooks[2].certificate);
  expect(roots.length).toBeGreaterThan(3);
  expect(leaf.verify(roots[0].publicKey), "the first in ca.crt signed it, as cert-manager's ca issuer needs").toBe(
    true,
  );
  expect(Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)).toBe(90 * 86_400_000);
  expect(Date.parse(status.renewalTime)).toBeLessThan(Date.now() + 3_600_000);
}, 240_000);

test('while injection is denied a renewal waits and says for what, and other leaves go ahead', async () => {
  flags.push(NO_OVERLAP);
  const controller = await cluster.startController(flags);
  const ca = await tenant.ca('ca');
  const free = await tenant.certificate('free', { issuerRef: { name: 'ca' } });
  const webhooks = [await webhook('alone', {}), await webhook('leaf', { issuerRef: { name: 'ca' } })];
  await withTraffic(webhooks, async () => {
    const before = await Promise.all(
      [free, ...webhooks.map((each) => each.certificate)].map((each) => tenant.issued(each)),
    );
    const allow = await denyInjection();
    for (const certificate of [ca, webhooks[0].certificate]) await renew(cluster.api, certificate);
    await tenant.reissued(free, before[0]);
    for (const [index, { certificate, target }] of webhooks.entries()) {
      expect((await waitForEvent(cluster.api, certificate, 'AwaitingTrust')).message).toContain(target.metadata.name);
      // One of them was asked for by "cmctl renew", which writes the same condition.
      expect(conditionOf(await cluster.api.get(certificate), 'Issuing')).toMatchObject({
        status: 'True',
        reason: 'AwaitingTrust',
        message: expect.stringContaining(target.metadata.name),
      });
      const labels = { ...tenant.meta(certificate.metadata.name), reason: 'AwaitingTrust' };
      expect((await controller.metrics()).value('cainjector_certificate_problem', labels)).toBe(1);
      const { object, roots } = await tenant.issued(certificate);
      expect(object.data).toEqual({ ...before[index + 1].object.data, 'ca.crt': expect.any(String) });
      expect(roots).toHaveLength(2);
    }
    const pending = await cluster.api.get(tenant.secretRef('alone-tls-cainjector-next'));
    expect(Object.keys(pending.data)).toEqual(['next.crt', 'next.key']);
    expect(pending.metadata).toMatchObject({
      annotations: {
        'cainjector/format': '1',
        'cainjector/role': 'ca',
        'cainjector/owner': `Secret/${tenant.name}/alone-tls`,
      },
      ownerReferences: [{ kind: 'Certificate', uid: webhooks[0].certificate.metadata.uid }],
    });

    await allow();
    await eventually(() => webhooks.every(({ loaded }) => loaded.size === 2), { timeout: 90_000 });
    expect((await tenant.read(webhooks[0].certificate)).object.data['tls.crt']).toBe(pending.data['next.crt']);
    await eventually(async () => !(await cluster.api.find(pending)));
  });
}, 240_000);

// The last chance is a twentieth of the time that is left, which a busy machine can miss.
test('just before the certificate expires it goes ahead without proof, loudly', { retry: 3 }, async () => {
  await denyInjection();
  await cluster.startController(flags);
  const target = await cluster.api.create(
    validatingWebhook({ annotations: fromCertificate({ metadata: tenant.meta('web') }) }),
  );
  const old = await makeLeaf({ hosts: ['web.example'], notAfter: 10 });
  await cluster.api.create(secret({ 'tls.crt': old.cert, 'tls.key': old.key }, tenant.meta('web-tls')));
  const certificate = await tenant.certificate('web', { commonName: 'web.example', usages: ['digital signature'] });
  await eventually(async () => (await tenant.read(certificate)).cert !== old.cert);
  expect(old.notAfter.getTime() - Date.now()).toBeLessThan(1000);
  const event = await waitForEvent(cluster.api, certificate, 'RotatedWithoutTrust', { timeout: 12_000 });
  expect(event.message).toContain(target.metadata.name);
});

test('no call fails through three renewals when the leader is killed after each write', async () => {
  flags.push(NO_OVERLAP);
  const first = await cluster.startController(flags);
  const ca = await tenant.ca('ca');
  const webhooks = [await webhook('alone', {}), await webhook('leaf', { issuerRef: { name: 'ca' } })];
  const all = [ca, ...webhooks.map(({ certificate }) => certificate)];
  const proxy = await startHttpProxy(cluster);
  onTestFinished(() => proxy.stop());
  const finished = async (revision: number) => {
    const statuses = await Promise.all(all.map(async (certificate) => (await cluster.api.get(certificate)).status));
    const secrets = await cluster.api.list({ ...tenant.secretRef(''), metadata: { namespace: tenant.name } });
    return (
      statuses.every((status) => status.revision === revision && status.conditions.length === 1) && secrets.length === 3
    );
  };
  let kills = 0;
  await withTraffic(webhooks, async () => {
    await eventually(() => finished(1));
    await first.kill();
    for (const revision of [2, 3, 4]) {
      for (const certificate of all.slice(0, 2)) await renew(cluster.api, certificate);
      for (; !(await finished(revision)); kills++) {
        expect(kills, 'every write is a step forward').toBeLessThan(100);
        const writes = proxy.plant(
          (call) => call.method !== 'GET' && !about('events')(call),
          (call, lifted) => (call === writes.hits[0] ? undefined : holdBack(call, lifted)),
        );
        const controller = await cluster.startController(flags, { kubeconfig: proxy.kubeconfig, ready: false });
        await controller.waitFor(() => writes.hits[0]?.status, { interval: 10, what: 'a write' });
        await controller.kill();
        // Node's HTTP/2 server can miss the end of a connection that was reset.
        proxy.cut();
        await eventually(() => writes.hits.every(({ open }) => !open));
        writes.lift();
      }
    }
    await eventually(() => webhooks.every(({ loaded }) => loaded.size === 4));
  });
  expect(kills).toBeGreaterThan(30);
  // No key was made twice, and no root was left behind.
  for (const { target } of webhooks) expect(await readCertificates(cluster.api, target)).toHaveLength(4);
}, 600_000);

test('a rotation request makes new keys under rotationPolicy Never, and discards the pending one', async () => {
  await cluster.startController(flags);
  const never = { privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } };
  const ca = await tenant.ca('ca', never);
  await tenant.ca('middle', { issuerRef: { name: 'ca' }, ...never });
  const leaf = await tenant.certificate('leaf', { issuerRef: { name: 'middle' }, ...never });
  const target = await cluster.api.create(
    validatingWebhook({ annotations: { ...fromCertificate(ca), 'cainjector/rotation': 'replace' } }),
  );
  const [oldCa, oldLeaf] = [await tenant.issued(ca), await tenant.issued(leaf)];
  await eventually(async () => (await readCertificates(cluster.api, target)).length === 1);
  const allow = await denyInjection();
  await renew(cluster.api, ca);
  const pending = await eventually(async () => (await tenant.read(ca)).roots[1]);

  const request = JSON.stringify({ version: 1, id: 'leak', requestedAt: new Date(), old: [] });
  await cluster.api.annotate(oldCa.object, { 'cainjector/rotation-request': request });
  await eventually(async () => !(await tenant.read(ca)).ca.includes(pending.toString()));
  await allow();
  const [newCa, newLeaf] = [
    await tenant.reissued(ca, oldCa),
    await eventually(async () => {
      const now = await tenant.issued(leaf);
      return now.roots[0].fingerprint256 !== oldCa.leaf.fingerprint256 && now;
    }),
  ];
  const sha256 = (x509: { fingerprint256: string }) => x509.fingerprint256.replaceAll(':', '').toLowerCase();
  expect(JSON.parse(newCa.object.metadata.annotations['cainjector/rotation-response'])).toEqual({
    version: 1,
    id: 'leak',
    ca: sha256(newCa.leaf),
  });
  expect(newCa.key).not.toBe(oldCa.key);
  expect(newLeaf.key).not.toBe(oldLeaf.key);
  expect(newLeaf.chain[1].publicKey.equals(oldLeaf.chain[1].publicKey)).toBe(false);
  expect(newLeaf.ca).toBe(newCa.cert + oldCa.cert);

  // The root in use is never dropped.
  await cluster.api.annotate(newLeaf.object, { 'cainjector/distrust': [oldCa.leaf, newCa.leaf].map(sha256).join() });
  await eventually(async () => (await tenant.read(leaf)).ca === newCa.cert);
}, 240_000);

/** A chart as operators ship them: its own CA by default, and a Certificate with `certManager=true`. */
function writeChart(server: WebhookServer, target: KubeObject, mode: 'genCA' | 'certgen'): string {
  const dir = tempDir();
  const [host] = server.hosts;
  const withBundle = structuredClone(target);
  if (mode === 'genCA') withBundle.webhooks[0].clientConfig.caBundle = '{{ $ca.Cert | b64enc }}';
  const own = secret({}, { name: 'web-tls', namespace: tenant.name });
  own.data = {
    'ca.crt': '{{ $ca.Cert | b64enc }}',
    'tls.crt': '{{ $leaf.Cert | b64enc }}',
    'tls.key': '{{ $leaf.Key | b64enc }}',
  };
  const annotated = {
    ...target,
    metadata: { ...target.metadata, annotations: fromCertificate({ metadata: tenant.meta('web') }) },
  };
  const spec = { secretName: 'web-tls', dnsNames: [host], issuerRef: { name: 'self' } };
  const certificate = { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', metadata: { name: 'web' }, spec };
  const documents = (...objects: object[]) =>
    objects.map((object) => `\n---\n# object\n${JSON.stringify(object)}\n`).join('');
  const generate =
    mode === 'genCA'
      ? `{{ $ca := genCA "old" 30 }}{{ $leaf := genSignedCert "web" nil (list "${host}") 30 $ca }}${documents(own)}`
      : '';
  mkdirSync(join(dir, 'templates'));
  writeFileSync(join(dir, 'Chart.yaml'), 'apiVersion: v2\nname: operator\nversion: 1.0.0\n');
  writeFileSync(
    join(dir, 'templates/certificate.yaml'),
    `{{ if .Values.certManager }}${documents(certificate)}{{ end }}`,
  );
  writeFileSync(
    join(dir, 'templates/webhook.yaml'),
    `{{ if .Values.certManager }}${documents(annotated)}{{ else }}${generate}${documents(withBundle)}{{ end }}`,
  );
  return dir;
}

test.for([
  ['genCA', 'false'],
  ['genCA', 'true'],
  ['certgen', 'false'],
] as const)(
  'no call fails when a chart that was installed with %s and --server-side=%s moves by the recipe in the guide',
  { timeout: 240_000 },
  async ([mode, serverSide], context) => {
    const env = { ...isolatedEnv(), KUBECONFIG: cluster.admin.kubeconfig };
    const client = (path: string) => (args: string[], input?: string) =>
      runOk(path, [...args, `--namespace=${tenant.name}`], { env, input });
    const [helm, kubectl] = [client(await toolOrSkip('helm', context)), client(await toolOrSkip('kubectl', context))];
    await cluster.startController(flags);
    const server = await cluster.startWebhook({ namespace: tenant.name });
    const target = validatingWebhook({ clientConfig: server.clientConfig, intercept: true });
    const release = ['operator', writeChart(server, target, mode)];
    await helm(['install', ...release, `--server-side=${serverSide}`]);
    let keys = ['tls.crt', 'tls.key'];
    if (mode === 'certgen') {
      const ca = await makeCa();
      const { cert, key } = await ca.issue({ hosts: server.hosts });
      await cluster.api.create(secret({ ca: ca.cert, cert, key }, tenant.meta('web-tls')));
      await cluster.api.patch(target, [
        { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: base64(ca.cert) },
      ]);
      keys = ['cert', 'key'];
    }
    const loaded = mount(server, 'web-tls', 0, () => keys);

    await withTraffic([{ target }], async () => {
      await kubectl(['annotate', 'secret', 'web-tls', 'helm.sh/resource-policy=keep']);
      await kubectl([
        'annotate',
        target.kind,
        target.metadata.name,
        `cert-manager.io/inject-ca-from=${tenant.name}/web`,
      ]);
      const manifest = await helm([
        'template',
        ...release,
        '--set=certManager=true',
        '--show-only=templates/certificate.yaml',
      ]);
      await kubectl(['apply', '-f', '-'], manifest);
      await kubectl(['wait', '--for=condition=Ready', '--timeout=2m', 'certificate/web']);
      await helm([
        'upgrade',
        ...release,
        '--set=certManager=true',
        '--take-ownership',
        '--server-side=true',
        '--force-conflicts',
      ]);
      keys = ['tls.crt', 'tls.key'];
      await eventually(() => loaded.size === 2);
    });
    const { object, roots } = await tenant.read({ spec: { secretName: 'web-tls' } });
    expect(object.type).toBe('Opaque');
    expect(roots).toHaveLength(2);
  },
);
