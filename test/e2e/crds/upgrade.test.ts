// What becomes of stored objects when the CRDs replace others.
import { beforeAll, describe, expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { eventually, useCluster } from '../../../harness/vitest.ts';
import { build, certificateWith, fullObjects, SAMPLE } from './objects.ts';
import { installUntypedCrds, refusalOf, store, writeStatus } from './writes.ts';

const cluster = useCluster();
const full = fullObjects();
const statusFor = (reason: string) => ({
  conditions: [{ type: 'Ready', status: 'False', reason, lastTransitionTime: SAMPLE.time }],
});

const mistakes = [
  [{ duration: '90d' }, { duration: '2160h' }],
  [{ duration: '9999999h' }, { duration: '2160h' }],
  [{ duration: 3600 }, { duration: '1h' }],
  [{ duration: '10m' }, { duration: '1h' }],
  [{ dnsNames: 'a.example' }, { dnsNames: ['a.example'] }],
  [{ isCA: 'yes' }, { isCA: true }],
  [{ privateKey: { size: '2048' } }, { privateKey: { size: 2048 } }],
].map(([bad, good]) => ({ bad, good, object: certificateWith(bad), doomed: certificateWith(bad) }));

const held = [...mistakes.map(({ bad }) => bad), { duration: '90d', isCA: 'yes' }].map((bad) => {
  const object = certificateWith(bad);
  object.metadata.finalizers = ['example.com/hold'];
  object.status = statusFor('InvalidSpec');
  return { bad, object };
});

const badIssuer = build('Issuer', { spec: { selfSigned: true, acme: { solvers: 'none' } } });

beforeAll(async () => {
  const { api } = cluster;
  await installUntypedCrds(api);
  const old = [...mistakes.flatMap(({ object, doomed }) => [object, doomed]), ...held.map(({ object }) => object)];
  for (const object of [...full, ...old, badIssuer]) await store(api, object);
  await installCertificateCrds(api);
  for (const kind of ['Certificate', 'Issuer', 'ClusterIssuer'])
    await eventually(() => refusalOf(api.create(build(kind, { spec: {} }), { dryRun: 'All' })));
});

test('no field is lost, of ACME, Vault and Venafi issuers either, when the objects are written again', async () => {
  for (const object of full) {
    const { spec, status } = await cluster.api.annotate(object, { written: 'again' });
    expect({ spec, status }).toEqual({ spec: object.spec, status: object.status });
  }
});

describe.for(mistakes)('a Certificate that was stored with $bad', ({ bad, good, object, doomed }) => {
  test('is listed, takes a status, and can be corrected', async () => {
    const { api } = cluster;
    const listed = (await api.list(object)).find(({ metadata }) => metadata.name === object.metadata.name);
    expect(listed!.spec).toMatchObject(bad);
    for (const status of [statusFor('First'), statusFor('Second')])
      expect((await writeStatus(api, object, status)).status).toEqual(status);
    expect((await api.patch(object, { spec: good })).spec).toMatchObject(good);
    expect(await refusalOf(api.patch(object, { spec: bad }))).toContain(Object.keys(bad)[0]);
  });

  test('can be deleted', async () => {
    await cluster.api.delete(doomed);
    expect(await cluster.api.find(doomed)).toBeUndefined();
  });
});

test.for(held)('a Certificate that was stored with $bad can lose its finalizer', async ({ object }, { skip }) => {
  const { api } = cluster;
  if ((await api.minorVersion()) < 30) skip('Kubernetes 1.29 checks unchanged fields too.');
  await api.delete(object);
  await api.patch(object, { metadata: { finalizers: null } });
  expect(await api.find(object)).toBeUndefined();
});

test('an Issuer that was stored with wrong types takes a status, and can be corrected', async () => {
  for (const status of [statusFor('First'), statusFor('Second')])
    expect((await writeStatus(cluster.api, badIssuer, status)).status).toEqual(status);
  const corrected = await cluster.api.patch(badIssuer, { spec: { selfSigned: {}, acme: null } });
  expect(corrected.spec).toEqual({ selfSigned: {} });
});
