// A CA changes under clients that are no webhook targets: mutual-TLS peers, a mesh, and an operator that compares ca.crt.
import type { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createServer } from 'node:tls';
import { beforeEach, expect, test } from 'vitest';
import { makeCa, secret, validatingWebhook, waitForEvent } from '../../../harness/vitest.ts';
import { clusterIssuer, conditionOf, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';
import { servingIn } from './serving.ts';

const cluster = useIssuerCluster();
const PEER = { issuerRef: { name: 'ca' }, usages: ['digital signature', 'server auth', 'client auth'] };
const sha256 = (x509: X509Certificate) => x509.fingerprint256.replaceAll(':', '').toLowerCase();
let tenant: Tenant;

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
});

const { mount, withTraffic } = servingIn(cluster, () => tenant);
const start = (...flags: string[]) => cluster.startController([ON, `--namespace=${tenant.name}`, ...flags]);

/** Rejects unless each side accepts the other. */
async function mutualTls(client, server) {
  const options = ({ cert, key, ca }) => ({ cert, key, ca });
  const listener = createServer({ ...options(server), requestCert: true }, (socket) => socket.end('hello'));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address();
  const socket = connect({ ...options(client), host: '127.0.0.1', port, checkServerIdentity: () => undefined });
  try {
    expect((await socket.toArray()).join('')).toBe('hello');
  } finally {
    listener.close();
  }
}

test('peers that load at once, late or never fail no handshake through two scheduled renewals', async () => {
  await start();
  // It renews every 15 seconds, so the overlap is five.
  const ca = await tenant.ca('ca', { duration: '1h', renewBefore: '59m45s' });
  const peers = [await tenant.certificate('prompt', PEER), await tenant.certificate('late', PEER)];
  const server = await cluster.startWebhook({ namespace: tenant.name });
  await tenant.issued(await tenant.certificate('web', { ...PEER, dnsNames: server.hosts }));
  mount(server, 'web-tls', 0);
  const never = await tenant.issued(peers[1]);
  const pasted = await cluster.api.create(
    validatingWebhook({ clientConfig: server.clientConfig, intercept: true, caBundle: never.roots[0].toString() }),
  );

  const signers = new Set<string>();
  await withTraffic([{ target: pasted }], async () => {
    const history = [{ at: 0, ...never }];
    for (const deadline = Date.now() + 120_000; signers.size < 3; await sleep(200)) {
      expect(Date.now()).toBeLessThan(deadline);
      const prompt = await tenant.read(peers[0]);
      history.push({ at: Date.now(), ...(await tenant.read(peers[1])) });
      const late = history.findLast(({ at }) => at < Date.now() - 4000)!;
      if (!prompt.cert) continue;
      for (const other of [late, never]) await Promise.all([mutualTls(prompt, other), mutualTls(other, prompt)]);
      signers.add(sha256(late.roots[0]));
    }
  });
  expect((await tenant.issued(ca)).chain).toHaveLength(1);
});

test("a mesh's issuer stays under the old anchor until it is renewed too, as Linkerd's runbook expects", async () => {
  const mesh = await Tenant.create(cluster.api);
  const controller = await cluster.startController([ON, `--cluster-resource-namespace=${tenant.name}`]);
  const common = { isCA: true, dnsNames: undefined };
  const anchor = await tenant.certificate('linkerd-trust-anchor', {
    ...common,
    commonName: 'root.linkerd.cluster.local',
    duration: '8760h',
    renewBefore: '7320h',
  });
  const { metadata } = await cluster.api.create(clusterIssuer({ ca: { secretName: anchor.spec.secretName } }));
  const identity = await mesh.certificate('linkerd-identity-issuer', {
    ...common,
    commonName: 'identity.linkerd.cluster.local',
    duration: '48h',
    renewBefore: '25h',
    issuerRef: { kind: 'ClusterIssuer', name: metadata.name },
  });
  const [previous, first] = [await tenant.issued(anchor), await mesh.issued(identity)];
  /** Proxies read the bundle of both anchors' tls.crt when they start. */
  const accepts = (bundle, { chain }) =>
    chain.length === 1 && bundle.some(({ leaf }) => chain[0].verify(leaf.publicKey));

  // 1. Renew the anchor.
  await renew(cluster.api, anchor);
  const next = await tenant.reissued(anchor, previous);
  expect(next.chain).toHaveLength(1);
  const { status } = await mesh.has(identity, 'Overlap', 'CAChanging');
  const due = Date.parse(status.renewalTime);
  expect(due - Date.now()).toBeGreaterThan(23.9 * 3_600_000);
  expect(status.conditions.map(({ type, status }) => `${type}=${status}`)).toEqual(['Ready=True', 'CAChanging=True']);
  const labels = { kind: 'Certificate', ...mesh.meta(identity.metadata.name), waiting_for: 'overlap' };
  expect((await controller.metrics()).value('cainjector_ca_change_due_timestamp_seconds', labels)).toBe(due / 1000);
  const changeOf = async ({ name }: Tenant) =>
    JSON.parse((await cluster.run(['status', 'certificate', '-n', name, '-ojson'])).stdout).items[0].caChange;
  expect(await changeOf(mesh)).toEqual({ waitingFor: 'overlap', until: status.renewalTime });
  expect((await cluster.run(['status', 'certificate', '-n', tenant.name])).stdout).toMatch(/oldRoot\((29|30)d\)/);

  // 2 and 3. The proxies restart, and so do we. Those that have not yet know only the previous anchor.
  await controller.kill();
  await cluster.startController([ON, `--cluster-resource-namespace=${tenant.name}`]);
  await mesh.barrier();
  expect((await mesh.issued(identity)).status.renewalTime).toBe(status.renewalTime);
  expect(accepts([previous], await mesh.read(identity))).toBe(true);

  // 4 to 7. Renew the issuer, restart again, and take the previous anchor out of the bundle.
  await renew(cluster.api, identity);
  const second = await mesh.reissued(identity, first);
  expect([accepts([previous], second), accepts([next], second)]).toEqual([false, true]);
  expect(conditionOf(second, 'CAChanging')).toBeUndefined();
});

test("a leaf that is made again has its CA's ca.crt, which Percona's operator insists on", async () => {
  await start();
  const ca = await tenant.ca('ca');
  const leaf = await tenant.certificate('leaf', PEER);
  const [before, old] = [await tenant.issued(ca), await tenant.issued(leaf)];
  await renew(cluster.api, ca);
  const after = await tenant.reissued(ca, before);
  await cluster.api.delete(old.object);
  const again = await tenant.reissued(leaf, old);
  expect(again.ca).toBe(after.ca);
  expect(again.roots).toHaveLength(2);
  await mutualTls(old, again);
});

test("a distrusted CA of the user's is gone at once, and does not come back with a restored Secret", async () => {
  const controller = await start();
  const [leaked, fresh] = [await makeCa(), await makeCa()];
  const issuer = await tenant.ownCa('ca', pair(leaked));
  const leaf = await tenant.certificate('leaf', PEER);
  const backup = await tenant.issued(leaf);
  const replace = async (object) => {
    const { metadata } = await cluster.api.get(object);
    await cluster.api.update({
      ...object,
      metadata: { ...object.metadata, resourceVersion: metadata.resourceVersion },
    });
  };
  const annotations = { 'cainjector/distrust': sha256(backup.roots[0]) };
  await replace(secret(pair(fresh), { ...tenant.meta('ca'), annotations }));
  const after = await tenant.reissued(leaf, backup);
  expect(after.ca).toBe(fresh.cert);

  await replace(backup.object);
  expect((await tenant.reissued(leaf, after)).ca).toBe(fresh.cert);
  await waitForEvent(cluster.api, leaf, 'Distrusted');

  await tenant.has(issuer, 'Annotated', 'Distrusting');
  await controller.kill();
  await replace(secret(pair(leaked), tenant.meta('ca')));
  await start();
  expect(await tenant.refused(issuer, 'ErrInvalidKeyPair')).toContain('cainjector/distrust');
  expect((await tenant.issued(leaf)).ca).toBe(fresh.cert);
});
