// A ClusterIssuer whose CA the API server trusts does not sign for a neighbour.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import {
  conversionCrd,
  fromCertificate,
  type KubeObject,
  makeCa,
  makeLeaf,
  secret,
  TARGET_KINDS,
  uniqueName,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { clusterIssuer, NO_OVERLAP, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const THEIRS = { dnsNames: ['webhook.victim.svc'] };
let system: Tenant, tenant: Tenant;
let issuer: KubeObject, ca: KubeObject;
let issuerRef: object;

beforeAll(async () => {
  system = await Tenant.create(cluster.api);
  await system.issuer('self');
  await cluster.startController([ON, NO_OVERLAP, `--cluster-resource-namespace=${system.name}`]);
});
beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  const name = uniqueName();
  ca = await system.ca(name);
  await system.issued(ca);
  issuer = await cluster.api.create(clusterIssuer({ ca: { secretName: `${name}-tls` } }, name));
  issuerRef = { kind: 'ClusterIssuer', name };
});

/** With a pasted bundle and no annotation. */
const trust = async (build = validatingWebhook) =>
  cluster.api.create(build({ caBundle: (await system.read(ca)).cert }));
const ask = (spec: object, name = uniqueName()) => tenant.certificate(name, { issuerRef, ...spec });

test.each(Object.entries({ ...TARGET_KINDS, CustomResourceDefinition: conversionCrd }))(
  "while a %s trusts it, a tenant gets no certificate for another's Service",
  async (kind, build) => {
    const target = await trust(build);
    const certificate = await ask(THEIRS, 'web');
    expect(await tenant.refused(certificate, 'NotPermitted')).toContain(`${kind} ${target.metadata.name} trusts`);
    expect(await cluster.api.find(tenant.secretRef('web-tls'))).toBeUndefined();
    await cluster.api.delete(target);
    await tenant.issued(certificate);
  },
);

test('it refuses a CA and every spelling of such a name, and signs the rest', async () => {
  await trust();
  const names = [
    '*.victim.svc',
    '*.*.svc',
    '*.svc',
    'A.VICTIM.SVC.',
    'a.victim.svc.cluster.local',
    `a.${tenant.name}.svc.svc`,
  ];
  for (const spec of [{ isCA: true }, ...names.map((name) => ({ dnsNames: ['a.example', name] }))])
    await tenant.refused(await ask(spec), 'NotPermitted');
  const own = [`a.${tenant.name}.svc`, `*.${tenant.name}.svc.cluster.local`, 'a', 'a.victim', 'svc.example.com'];
  await tenant.issued(await ask({ dnsNames: own }));
  await tenant.issuer('self');
  await tenant.issued(await ask({ ...THEIRS, issuerRef: { name: 'self' } }));
});

test('the cluster resource namespace is exempt, and so is one that the ClusterIssuer lists', async () => {
  await trust();
  await system.issued(await system.certificate(uniqueName(), { issuerRef, ...THEIRS }));
  for (const listed of [`other, ${tenant.name}`, '*']) {
    await cluster.api.annotate(issuer, { 'cainjector/trusted-namespaces': 'other' });
    const certificate = await ask({ isCA: true, commonName: 'sub' });
    await tenant.refused(certificate, 'NotPermitted');
    await cluster.api.annotate(issuer, { 'cainjector/trusted-namespaces': listed });
    await tenant.issued(certificate);
  }
});

test('what it has issued is still renewed, also under a new CA, with a Warning and a finding, but gets no more', async () => {
  const certificate = await ask(THEIRS, 'web');
  const first = await tenant.issued(certificate);
  const target = await trust();
  await cluster.api.annotate(target, { 'cert-manager.io/inject-ca-from': `${system.name}/${ca.metadata.name}` });
  expect((await waitForEvent(cluster.api, certificate, 'NotPermitted')).message).toContain('issued before');
  const { stdout } = await cluster.run(['check', '--no-dial', '-ojson']);
  expect(JSON.parse(stdout).findings).toContainEqual(
    expect.objectContaining({ code: 'NotPermitted', severity: 'warning', name: `${tenant.name}/web` }),
  );
  await renew(cluster.api, ca);
  const second = await tenant.reissued(certificate, first);
  await cluster.api.patch(certificate, { spec: { dnsNames: [...THEIRS.dnsNames, 'other.victim.svc'] } });
  await tenant.refused(certificate, 'NotPermitted');
  expect((await tenant.read(certificate)).cert).toBe(second.cert);
});

test('a Secret that a tenant has made up does not pass for one that it has issued', async () => {
  await trust();
  const { cert: root } = await system.read(ca);
  const own = await makeCa();
  const annotations = {
    'cert-manager.io/issuer-name': issuer.metadata.name,
    'cert-manager.io/issuer-kind': 'ClusterIssuer',
  };
  for (const forged of [
    await own.issue({ name: '', hosts: THEIRS.dnsNames }),
    await makeLeaf({ name: '', hosts: THEIRS.dnsNames }),
  ]) {
    const name = uniqueName();
    const data = { ...pair(forged), 'ca.crt': root + own.cert };
    const stored = await cluster.api.create(secret(data, { ...tenant.meta(`${name}-tls`), annotations }));
    const certificate = await ask({ ...THEIRS, usages: ['digital signature'] }, name);
    await tenant.refused(certificate, 'NotPermitted');
    expect(await cluster.api.get(stored)).toEqual(stored);
  }
});

test('what it refuses stays refused through a renewal of its CA, and through a swap by hand', async () => {
  const operator = await Tenant.create(cluster.api);
  const serving = await operator.certificate('web', { issuerRef });
  const target = await cluster.api.create(validatingWebhook({ annotations: fromCertificate(serving) }));
  const first = await operator.issued(serving);
  await waitForBundle(cluster.api, target, [{ cert: first.ca }]);
  const certificate = await ask(THEIRS, 'web');
  await tenant.refused(certificate, 'NotPermitted');
  await renew(cluster.api, ca);
  const second = await operator.reissued(serving, first);
  await cluster.api.delete(ca);
  const swapped = secret(pair(await makeCa()), system.meta(ca.spec.secretName));
  await cluster.api.update({ ...swapped, type: 'kubernetes.io/tls' });
  await operator.reissued(serving, second);
  await tenant.refused(certificate, 'NotPermitted');
  expect(await cluster.api.find(tenant.secretRef('web-tls'))).toBeUndefined();
});

test('an intermediate is guarded although its Secret lacks the root that the webhook trusts', async () => {
  const root = await makeCa();
  const name = uniqueName();
  await cluster.api.create(secret(pair(await makeCa({ issuer: root })), system.meta(name)));
  await cluster.api.create(clusterIssuer({ ca: { secretName: name } }, name));
  await cluster.api.create(validatingWebhook({ caBundle: root.cert }));
  await tenant.refused(await ask({ ...THEIRS, issuerRef: { kind: 'ClusterIssuer', name } }), 'NotPermitted');
});
