// What a Certificate's status says while something is in its way, and that its calls go on working.
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { about, failWith, startHttpProxy } from '../../../harness/faults/index.ts';
import { listen } from '../../../harness/faults/listen.ts';
import {
  base64,
  clockAhead,
  eventually,
  type KubeObject,
  makeCa,
  makeLeaf,
  mutatingWebhook,
  objectPath,
  secret,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { conditionOf, ON, pair, patchStatus, renew, Tenant, useIssuerCluster } from './objects.ts';
import { servingIn } from './serving.ts';

const cluster = useIssuerCluster();
let tenant: Tenant;
let flags: string[];
const { webhook, withTraffic } = servingIn(cluster, () => tenant);

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
  flags = [ON, `--namespace=${tenant.name}`];
});

/** As Argo CD's stricter rule has it: the first condition that says anything decides. */
function healthOf({ status }: KubeObject): string {
  const verdicts = { 'Issuing True': 'Progressing', 'Ready False': 'Degraded', 'Ready True': 'Healthy' };
  return status?.conditions?.map((each) => verdicts[`${each.type} ${each.status}`]).find(Boolean) ?? 'Progressing';
}

/** Follows a kind in the namespace. The result ends that, and gives each health that was seen. */
async function followHealth(kind: string) {
  const stop = new AbortController();
  const collection = { apiVersion: 'cert-manager.io/v1', kind, metadata: { namespace: tenant.name } };
  const changes = await cluster.api.watch(collection, { signal: stop.signal });
  const seen = new Set<string>();
  const following = (async () => {
    for await (const { object } of changes) seen.add(healthOf(object));
  })();
  return async () => (stop.abort(), await following, [...seen]);
}

test('Argo CD never reads Degraded for objects that arrive out of order, a changed spec or a lost Secret', async () => {
  await cluster.startController(flags);
  const followers = await Promise.all(['Certificate', 'Issuer'].map(followHealth));
  const leaf = await tenant.certificate('leaf', { issuerRef: { name: 'ca' } });
  await tenant.has(leaf, 'IssuerNotFound', 'Issuing');
  await tenant.has(await tenant.issuer('ca', { ca: { secretName: 'ca-tls' } }), 'ErrGetKeyPair');
  const ca = await tenant.certificate('ca', { isCA: true, commonName: 'ca', issuerRef: { name: 'late' } });
  await tenant.has(leaf, 'IssuerNotReady', 'Issuing');
  await tenant.issuer('late');
  const first = await tenant.issued(leaf);
  await cluster.api.delete(first.object);
  const second = await tenant.reissued(leaf, first);
  await cluster.api.patch(ca, { spec: { commonName: 'other' } });
  await tenant.has(leaf, 'Overlap', 'CAChanging');
  await cluster.api.annotate(ca, { 'cainjector/ca-overlap': '1s' });
  await tenant.reissued(leaf, second);
  for (const stop of followers) expect(await stop()).not.toContain('Degraded');
});

test('an issuer that has been missing for five minutes is no longer an expected wait', async () => {
  await cluster.startController(flags);
  const certificate = await tenant.certificate('web', { issuerRef: { name: 'absent' } });
  const { status } = await tenant.has(certificate, 'IssuerNotFound', 'Issuing');
  const lastTransitionTime = new Date(Date.now() - 298_000).toISOString().replace(/\.\d+/, '');
  await patchStatus(cluster.api, certificate, {
    conditions: status.conditions.map((each) => ({ ...each, lastTransitionTime })),
  });
  await eventually(async () => healthOf(await cluster.api.get(certificate)) === 'Degraded');
});

test.each([45, 3])('no call fails through a renewal by a controller whose clock is %i s ahead', async (seconds) => {
  await cluster.startController(flags, clockAhead(seconds));
  await tenant.ca('ca');
  const webhooks = [await webhook('alone', {}), await webhook('leaf', { issuerRef: { name: 'ca' } })];
  await withTraffic(webhooks, async () => {
    for (const { certificate } of webhooks) await renew(cluster.api, certificate);
    await eventually(() => webhooks.every(({ loaded }) => loaded.size === 2));
  });
});

test('writes that get a 500 back off with one key, and are a problem until one succeeds', async () => {
  const proxy = await startHttpProxy(cluster);
  onTestFinished(() => proxy.stop());
  const fault = proxy.plant((call) => call.method === 'POST' && about('secrets')(call), failWith(500));
  const controller = await cluster.startController(flags, { kubeconfig: proxy.kubeconfig });
  const certificate = await tenant.certificate('web');
  expect(await tenant.refused(certificate, 'WriteFailed')).toContain('planted 500');
  await eventually(() => fault.hits.at(-1)!.time - (fault.hits.at(-2)?.time ?? Infinity) > 2000);
  expect(fault.hits.length).toBeLessThanOrEqual(5);
  expect(controller.lines('The problem is over')).toEqual([]);
  fault.lift();
  const { object, status } = await tenant.issued(certificate);
  expect(new Set(fault.hits.map(({ body }) => JSON.parse(body).data['tls.key']))).toEqual(
    new Set([object.data['tls.key']]),
  );
  expect(status.revision).toBe(1);
  await controller.waitForLog('The problem is over');
});

test('a mutating webhook that strips the state is Contested, and slows the writes', async () => {
  const ca = await makeCa();
  const patch = base64(JSON.stringify([{ op: 'remove', path: '/metadata/annotations/cainjector~1certificate-state' }]));
  let calls = 0;
  const { cert, key } = await ca.issue({ hosts: ['127.0.0.1'] });
  const server = await listen(
    createServer({ cert, key }, async (request, response) => {
      const review = (await json(request)) as KubeObject;
      calls++;
      const answer = { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', patch };
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
    }),
  );
  onTestFinished(() => server.stop());
  const configuration = mutatingWebhook({ clientConfig: { url: `https://${server.authority}` }, caBundle: ca.cert });
  Object.assign(configuration.webhooks[0], {
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['secrets'] }],
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': tenant.name } },
  });
  await cluster.api.create(configuration);
  onTestFinished(() => cluster.api.delete(configuration));
  const probe = secret({}, { ...tenant.meta('probe'), annotations: { 'cainjector/certificate-state': '' } });
  await eventually(async () => (await cluster.api.create(probe, { dryRun: 'All' }), calls > 0));
  const before = calls;
  await cluster.startController(flags);
  expect(await tenant.refused(await tenant.certificate('web'), 'Contested')).toContain('mutating webhook');
  expect(calls - before).toBeLessThanOrEqual(7);
});

async function fillQuota() {
  // No controller manager runs here to count what is used.
  const hard = { secrets: '1' };
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: tenant.meta('full'), spec: { hard } };
  await cluster.api.request('PUT', `${objectPath(quota)}/status`, {
    body: { ...(await cluster.api.create(quota)), status: { hard, used: hard } },
  });
  const another = secret({}, tenant.meta('another'));
  await eventually(() => cluster.api.create(another, { dryRun: 'All' }).then(() => false, Boolean));
}

test('with the Secret quota full, a renewal is on time and no call fails', async () => {
  await cluster.startController(flags);
  const alone = await webhook('alone', {});
  const before = await tenant.issued(alone.certificate);
  await fillQuota();
  await withTraffic([alone], async () => {
    await renew(cluster.api, alone.certificate);
    await tenant.reissued(alone.certificate, before);
    await eventually(() => alone.loaded.size === 2);
  });
  expect((await waitForEvent(cluster.api, alone.certificate, 'NextKeyNotStored')).message).toContain('exceeded quota');
});

test('with the Secret quota full, a takeover keeps a key that is of use, and gives up one that is about to expire', async () => {
  await cluster.startController(flags);
  const [lasting, ending] = await Promise.all([makeLeaf(), makeLeaf({ notAfter: 1800 })]);
  await cluster.api.create(secret(pair(lasting), tenant.meta('lasting-tls')));
  await cluster.api.create(secret(pair(ending), tenant.meta('ending-tls')));
  await fillQuota();
  const waiting = await tenant.certificate('lasting');
  expect(await tenant.refused(waiting, 'WriteFailed')).toMatch(/before a takeover.*exceeded quota.*Make room/);
  expect((await tenant.read(waiting)).key).toBe(lasting.key);
  const taken = await tenant.certificate('ending');
  await tenant.issued(taken);
  expect(await waitForEvent(cluster.api, taken, 'TakenOver')).toMatchObject({ type: 'Warning' });
});

test('"cmctl renew" is remembered while the issuer is broken, and its condition says why', async () => {
  await cluster.startController(flags);
  const certificate = await tenant.certificate('web');
  const before = await tenant.issued(certificate);
  await cluster.api.delete({ ...certificate, kind: 'Issuer', metadata: tenant.meta('self') });
  await tenant.has(certificate, 'IssuerNotFound', 'Issuing');
  await renew(cluster.api, certificate);
  const held = await tenant.has(certificate, 'ManuallyTriggered', 'Issuing');
  expect(conditionOf(held, 'Issuing')?.message).toMatch(/^IssuerNotFound: /);
  await tenant.issuer('self');
  await tenant.reissued(certificate, before);
});
