// Whose a Secret is, and that no key is lost or shared when Certificates and Secrets meet in unplanned ways.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import {
  base64,
  CERTIFICATE_NAME,
  eventsOf,
  eventually,
  fromCertificate,
  type KubeObject,
  makeCa,
  makeLeaf,
  READ,
  rule,
  secret,
  TARGET_RULES,
  validatingWebhook,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { ISSUER_RULES, LEASE_RULE, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const NEVER = { privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } };
let tenant: Tenant;
let scoped: Tenant;

beforeAll(async () => {
  scoped = await Tenant.create(cluster.api);
  await cluster.startController([ON, `--ignore-namespaces=${scoped.name}`]);
});
beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
});

const store = (data: Record<string, string>, annotations?: Record<string, string>) =>
  cluster.api.create(secret(data, { ...tenant.meta('web-tls'), annotations }));
const previous = () => tenant.read({ spec: { secretName: 'web-tls-cainjector-previous' } });
const reasonsOf = async (object: KubeObject) => (await eventsOf(cluster.api, object)).map(({ reason }) => reason);

test("an older leaf that is edited to name its CA's Secret is refused, and the CA goes on signing", async () => {
  const leaf = await tenant.certificate('a', { issuerRef: { name: 'ca' }, ...NEVER });
  const ca = await tenant.ca('ca', NEVER);
  const [before, served] = [await tenant.issued(ca), await tenant.issued(leaf)];
  await cluster.api.patch(leaf, { spec: { secretName: 'ca-tls' } });
  expect(await tenant.refused(leaf, 'SecretConflict')).toContain(`belongs to Certificate ${tenant.name}/ca`);
  await tenant.issued(await tenant.certificate('other', { issuerRef: { name: 'ca' } }));
  await cluster.api.patch(leaf, { spec: { secretName: 'a-tls' } });
  expect((await tenant.issued(leaf)).cert).toBe(served.cert);
  expect((await tenant.issued(ca)).object).toEqual(before.object);
});

test.each<[string, () => Promise<Record<string, string>>]>([
  ['that no Issuer names', async () => pair(await makeCa())],
  ['that has expired', async () => pair(await makeCa({ notAfter: -60 }))],
  ['with an encrypted key', async () => ({ 'tls.crt': (await makeCa()).cert, 'tls.key': 'encrypted' })],
  ['under other names', () => makeCa().then(({ cert, key }) => ({ 'ca.crt': cert, 'ca.key': key }))],
  [
    'with its certificate in ca.crt alone',
    () => makeCa().then(({ cert, key }) => ({ 'ca.crt': cert, 'tls.key': key })),
  ],
])('a hand-made CA %s is kept', async (_, build) => {
  const before = await store(await build());
  expect(await tenant.refused(await tenant.certificate('web'), 'SecretConflict')).toContain('key of a CA');
  expect(await cluster.api.get(before)).toEqual(before);
});

test("the conflict's advice works, and loses nothing", async () => {
  const theirs = await makeCa();
  const stored = await store(pair(theirs));
  const certificate = await tenant.certificate('web', NEVER);
  const [, name, value] = /annotate it (\S+)=(\S+)\.$/.exec(await tenant.refused(certificate, 'SecretConflict'))!;
  await cluster.api.annotate(stored, { [name]: value });
  const { leaf, ca } = await tenant.issued(certificate);
  expect(leaf.publicKey.equals(theirs.x509.publicKey)).toBe(false);
  expect(ca).toContain(theirs.cert);
  expect((await previous()).key).toBe(theirs.key);
});

test("an Issuer's CA whose Certificate is gone is kept from a leaf, signs on, and is adopted by one that it fits", async () => {
  const leaf = await tenant.certificate('a', { issuerRef: { name: 'ca' } });
  const ca = await tenant.ca('ca');
  const before = await tenant.issued(ca);
  await cluster.api.delete(ca);
  await cluster.api.patch(leaf, { spec: { secretName: 'ca-tls' } });
  expect(await tenant.refused(leaf, 'SecretConflict')).toContain(`the CA of Issuer ${tenant.name}/ca`);
  await tenant.issued(await tenant.certificate('other', { issuerRef: { name: 'ca' } }));
  const renamed = await tenant.issued(await tenant.certificate('renamed', { ...ca.spec, dnsNames: undefined }));
  expect(renamed.object.data).toEqual(before.object.data);
});

test('a CA that had to be made anew is a Warning, and its backup is adopted, even with no annotations', async () => {
  const ca = await tenant.ca('ca');
  const leaf = await tenant.certificate('leaf', { issuerRef: { name: 'ca' } });
  const [backup] = [await tenant.issued(ca), await tenant.issued(leaf)];
  expect(await reasonsOf(ca)).not.toContain('CARecreated');
  await cluster.api.delete(backup.object);
  expect(await waitForEvent(cluster.api, ca, 'CARecreated')).toMatchObject({ type: 'Warning' });

  await cluster.api.update({ ...backup.object, metadata: tenant.meta('ca-tls') });
  await eventually(async () => (await tenant.read(ca)).object.metadata.annotations?.[CERTIFICATE_NAME] === 'ca');
  expect((await tenant.issued(ca)).object.data).toEqual(backup.object.data);
  await eventually(async () => (await tenant.issued(leaf)).leaf.verify(backup.leaf.publicKey));
});

test.each(['Opaque', 'cluster.x-k8s.io/secret'])(
  "a Secret of the type %s with only the keystore's password is filled",
  async (type) => {
    await cluster.api.create({ ...secret({ password: 'hunter2' }, tenant.meta('web-tls')), type });
    const keystores = { pkcs12: { create: true, passwordSecretRef: { name: 'web-tls', key: 'password' } } };
    const { object } = await tenant.issued(await tenant.certificate('web', { keystores }));
    expect(object).toMatchObject({ type, data: { password: base64('hunter2'), 'keystore.p12': expect.any(String) } });
    expect(await cluster.api.find(tenant.secretRef('web-tls-cainjector-previous'))).toBeUndefined();
  },
);

test.each(['self', 'ca'])(
  'a takeover under the issuer %s keeps the key that it displaces, and does not reuse it',
  async (name) => {
    await tenant.ca('ca');
    const theirs = await makeLeaf({ hosts: ['theirs.example'] });
    await store(pair(theirs), { [CERTIFICATE_NAME]: 'gone' });
    const certificate = await tenant.certificate('web', { issuerRef: { name }, ...NEVER });
    const first = await tenant.issued(certificate);
    expect(first.leaf.publicKey.equals(theirs.x509.publicKey)).toBe(false);
    expect((await waitForEvent(cluster.api, certificate, 'TakenOver')).message).toContain(
      'web-tls-cainjector-previous',
    );

    await renew(cluster.api, certificate);
    expect((await tenant.reissued(certificate, first)).key).toBe(first.key);
    expect(await previous()).toMatchObject({ cert: theirs.cert, key: theirs.key });
  },
);

test("a CA that is applied over a Certificate's own Secret is kept beside it", async () => {
  const certificate = await tenant.ca('web', NEVER);
  const before = await tenant.issued(certificate);
  const theirs = await makeCa();
  await cluster.api.patch(before.object, { data: secret(pair(theirs)).data });
  const { leaf } = await tenant.reissued(certificate, before);
  expect(leaf.publicKey.equals(theirs.x509.publicKey)).toBe(false);
  expect((await previous()).key).toBe(theirs.key);
});

test('a key that comes with no certificate is used under rotationPolicy Never', async () => {
  const { key, x509 } = await makeLeaf();
  await store({ 'tls.key': key });
  const { leaf } = await tenant.issued(await tenant.certificate('web', NEVER));
  expect(leaf.publicKey.equals(x509.publicKey)).toBe(true);
});

test("under RBAC by names, a takeover goes ahead with a Warning, and an unseen Certificate's Secret is left alone", async () => {
  tenant = scoped;
  const names = ['web', 'web-tls', 'web-tls-cainjector-next'];
  const { kubeconfig } = await cluster.identity({
    rules: [...TARGET_RULES, LEASE_RULE],
    namespaceRules: {
      [tenant.name]: [
        ...ISSUER_RULES.slice(0, 2),
        rule('', ['secrets'], [...READ, 'update', 'delete'], names),
        rule('', ['secrets', 'events'], ['create']),
      ],
    },
  });
  await tenant.issuer('self');
  await cluster.api.create(secret({}, tenant.meta('web-tls-cainjector-previous')));
  const stored = await store(pair(await makeLeaf()), { [CERTIFICATE_NAME]: 'unseen' });
  const only = `--only-sources=${tenant.name}/web,${tenant.name}/web-tls`;
  await cluster.startController([ON, only], { kubeconfig });
  const certificate = await tenant.certificate('web');
  expect(await tenant.refused(certificate, 'SecretConflict')).toContain('"unseen"');
  await cluster.api.annotate(stored, { [CERTIFICATE_NAME]: 'web' });
  await tenant.issued(certificate);
  expect(await waitForEvent(cluster.api, certificate, 'TakenOver')).toMatchObject({ type: 'Warning' });
});

test("a CA that is handed over by the conflict's advice is kept, and a later takeover does not overwrite that copy", async () => {
  const old = await tenant.ca('web', NEVER);
  const before = await tenant.issued(old);
  await cluster.api.delete(old);
  const heir = await tenant.certificate('heir', { secretName: 'web-tls', isCA: true, commonName: 'heir', ...NEVER });
  await tenant.refused(heir, 'SecretConflict');
  await cluster.api.annotate(before.object, { [CERTIFICATE_NAME]: 'heir' });
  expect((await tenant.issued(heir)).key).not.toBe(before.key);
  await cluster.api.patch(heir, { spec: { isCA: false } });
  expect(await tenant.refused(heir, 'SecretConflict')).toContain('displaced before');
  expect((await previous()).key).toBe(before.key);
});

test("a CA's Certificate that is restored without its Secret or status is a Warning, by what its leaf's target holds", async () => {
  const leaf = await tenant.certificate('leaf', { issuerRef: { name: 'ca' } });
  await cluster.api.create(validatingWebhook({ annotations: fromCertificate(leaf), caBundle: (await makeCa()).cert }));
  await waitForEvent(cluster.api, await tenant.ca('ca'), 'CARecreated');
});

test('a first CA is no Warning for what its target has from another source', async () => {
  const annotations = { 'cainjector/sources': `certificate:${tenant.name}/ca,certificate:${tenant.name}/other` };
  const target = await cluster.api.create(validatingWebhook({ annotations, caBundle: (await makeCa()).cert }));
  await waitForEvent(cluster.api, target, 'SourceNotFound');
  const ca = await tenant.ca('ca');
  await tenant.issued(ca);
  await waitForEvent(cluster.api, await tenant.certificate('later'), 'Issued');
  expect(await reasonsOf(ca)).not.toContain('CARecreated');
});
