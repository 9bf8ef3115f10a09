// The chart's ValidatingAdmissionPolicy. The CRDs here check nothing, so every refusal is the policy's.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import {
  collectionPath,
  eventually,
  namespace,
  ref,
  ROOT,
  tempDir,
  toolOrSkip,
  useCluster,
} from '../../../harness/vitest.ts';
import { CHART, helm, kubectl } from '../deploy/clients.ts';
import { withUndecodableValues } from './bad-values.ts';
import { build, certificateWith, fullObjects } from './objects.ts';
import { installUntypedCrds, letThrough, refusalOf, store, writeStatus } from './writes.ts';

const cluster = useCluster();
const old = ['90d', '9999999h', 3600].map((duration) => certificateWith({ duration }));

beforeAll(async () => {
  await installUntypedCrds(cluster.api);
  for (const object of old) {
    object.metadata.finalizers = ['example.com/hold'];
    await store(cluster.api, object);
  }
});

beforeEach(async (context) => {
  await toolOrSkip('helm', context);
  await toolOrSkip('kubectl', context);
  const minor = await cluster.api.minorVersion();
  if (minor < 30) context.skip('Admission policies need Kubernetes 1.30.');
});

const refusal = () => refusalOf(cluster.api.create(certificateWith({ duration: '90d' }), { dryRun: 'All' }));
// Kubernetes 1.30 leaves `items` out of an empty list of these.
const policies = async () =>
  (await cluster.api.request('GET', collectionPath(ref('ValidatingAdmissionPolicy')))).items ?? [];

/** Installs a release, and returns what uninstalls it. */
async function install(certificateIssuer = {}, sources = {}) {
  const where = `--namespace=${(await cluster.api.create(namespace())).metadata.name}`;
  const values = { certificateIssuer: { enabled: true, ...certificateIssuer }, sources };
  await helm(cluster, ['install', 'cainjector', CHART, where], values);
  return () => helm(cluster, ['uninstall', 'cainjector', where]);
}

test('a release in a narrower scope has none, nor has one that turns it off', async () => {
  await install({}, { scope: 'namespace' });
  await install({ admissionPolicy: false });
  expect(await policies()).toEqual([]);
});

test('each release has its own, which goes with it', async () => {
  const uninstalls = [await install(), await install()];
  expect(await policies()).toHaveLength(2);
  expect(await eventually(refusal)).toMatch(/spec\.duration must be .* write 2160h/);
  for (const uninstall of uninstalls) await uninstall();
  await eventually(async () => !(await refusal()));
});

async function applyWithKustomize() {
  await kubectl(cluster, 'apply', '--kustomize', join(ROOT, 'config/certificates/policy'));
  await eventually(refusal);
}

test("it accepts every field, and refuses what Go cannot decode and cert-manager's CRDs let through", async () => {
  await applyWithKustomize();
  const objects = fullObjects();
  for (const object of objects) expect(await store(cluster.api, object)).toMatchObject(object);
  const cases = withUndecodableValues(objects);
  expect(cases.length).toBeGreaterThan(150);
  for (const verb of ['create', 'update'] as const) expect(await letThrough(cluster.api, cases, verb)).toEqual([]);
});

test("it refuses a DNS webhook's config that is nested too deeply to be listed, and no other", async () => {
  await applyWithKustomize();
  const create = (config: string) => {
    const issuer = build('Issuer', { spec: { acme: { solvers: [{ dns01: { webhook: { config: 'CONFIG' } } }] } } });
    const file = join(tempDir(), 'issuer.json');
    writeFileSync(file, JSON.stringify(issuer).replace('"CONFIG"', config));
    return kubectl(
      cluster,
      'create',
      '--raw',
      '/apis/cert-manager.io/v1/namespaces/default/issuers',
      '--filename',
      file,
    );
  };
  await expect(create('['.repeat(9992) + ']'.repeat(9992))).rejects.toThrow('fewer than 9,000');
  for (const config of [
    '"text"',
    '1.5',
    'true',
    '{}',
    JSON.stringify({ a: [null, 1e300, { b: null }], pem: 'A'.repeat(300_000) }),
  ])
    expect(await create(config)).toContain('"uid"');
});

test("it leaves the rest to cert-manager's webhook", async () => {
  await applyWithKustomize();
  for (const duration of ['0', '-1h', '1µs', '2562047h47m16.854775807s', null])
    expect(await refusalOf(cluster.api.create(certificateWith({ duration }))), `${duration}`).toBeUndefined();
});

test('a bad object that was stored earlier takes a status and other edits, and can lose its finalizer', async () => {
  await applyWithKustomize();
  const { api } = cluster;
  for (const object of old) {
    await writeStatus(api, object, { revision: 1 });
    await api.patch(object, { spec: { commonName: 'edited' } });
    await api.patch(object, { spec: { duration: '1h' } }, { dryRun: 'All' });
    expect(await refusalOf(api.patch(object, { spec: { duration: '1y' } }))).toContain('spec.duration');
    await api.delete(object);
    await api.patch(object, { metadata: { finalizers: null } });
    expect(await api.find(object)).toBeUndefined();
  }
});
