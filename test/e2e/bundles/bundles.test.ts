import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { rootCertificates } from 'node:tls';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { BUNDLE_RULES, bundleCrd, trustBundle } from '../../../harness/trust-bundles.ts';
import {
  base64,
  certificatesIn,
  configMap,
  eventuallyPasses,
  installCrd,
  isWrite,
  makeCa,
  namespace,
  objectPath,
  ref,
  ROOT,
  rule,
  runOk,
  secret,
  tempDir,
  toolOrSkip,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { PERMISSIONS, renew, Tenant } from '../certificates/objects.ts';
import { applyKustomization, CHART, helm } from '../deploy/clients.ts';
import { startDeployment } from '../deploy/workload.ts';
import { fromKey, LABEL, ON, pemOf, Scene, TRUST } from './scene.ts';

const SECRET_RULE = rule('', ['secrets'], ['create', 'patch', 'delete']);
const permissions = { ...PERMISSIONS, rules: [...PERMISSIONS.rules, ...BUNDLE_RULES, SECRET_RULE] };
const cluster = useCluster({
  permissions,
  apiServerArgs: ['--feature-gates=ClusterTrustBundle=true', '--runtime-config=api/all=true'],
});
const [a, b, c, d] = await Promise.all([makeCa(), makeCa(), makeCa(), makeCa()]);
const inTrust = { namespace: TRUST };
const start = (...args: string[]) => cluster.startController([...ON, ...args]);

beforeAll(async () => {
  await cluster.api.create(namespace(TRUST));
  await Promise.all([installCrd(cluster.api, bundleCrd()), installCertificateCrds(cluster.api)]);
});

async function setUp(...args: string[]) {
  const scene = new Scene(cluster.api);
  const [shop, controller] = await Promise.all([scene.namespace(), start(...args)]);
  return { api: cluster.api, scene, shop, controller };
}

const writesSince = async (mark: number) =>
  (await cluster.controller.requests(mark)).filter(isWrite).map(({ verb, uri }) => `${verb} ${uri}`);

describe('sources', () => {
  test('of every kind make one bundle, which follows them', async () => {
    const { api, scene, shop } = await setUp();
    const [e, f, expired] = await Promise.all([makeCa(), makeCa(), makeCa({ notAfter: -60 })]);
    const labels = { group: uniqueName() };
    const named = await api.create(configMap({ 'ca.crt': Buffer.from(a.cert), other: f.cert }, inTrust));
    const keys = await api.create(secret({ one: b.cert, two: c.cert + a.cert, README: 'Our CAs.' }, inTrust));
    const labelled = await api.create(secret({ 'ca.crt': d.cert }, { ...inTrust, labels }));
    const expression = { key: 'group', operator: 'In', values: [labels.group] };
    const bundle = await scene.bundle([
      fromKey(named),
      { secret: { name: keys.metadata.name, includeAllKeys: true } },
      { secret: { selector: { matchLabels: labels }, key: 'ca.crt' } },
      { configMap: { selector: { matchExpressions: [expression] }, includeAllKeys: true } },
      { inLine: `# A comment\n${expired.cert}` },
      { useDefaultCAs: false },
    ]);
    const copy = await scene.holds(bundle, shop, [a, b, c, d, expired]);
    expect(copy.metadata).toMatchObject({
      labels: { [LABEL]: bundle.metadata.name },
      annotations: { 'trust.cert-manager.io/hash': createHash('sha256').update(copy.data['ca.crt']).digest('hex') },
      ownerReferences: [{ kind: 'Bundle', uid: bundle.metadata.uid, controller: true }],
    });
    expect(await scene.has(bundle, 'Synced')).not.toHaveProperty('defaultCAVersion');
    await waitForEvent(api, bundle, 'Synced');

    await api.create(configMap({ any: e.cert }, { ...inTrust, labels }));
    await api.patch(labelled, { metadata: { labels: null } });
    await api.patch(keys, { data: { one: null } });
    await scene.holds(bundle, shop, [a, c, e, expired]);

    await api.patch(bundle, { spec: { sources: [{ useDefaultCAs: true }] } });
    expect((await scene.has(bundle, 'Synced')).defaultCAVersion).toMatch(/^nodejs-roots-[0-9a-f]{16}$/);
    const digests = (pem: string) => new Set(certificatesIn(pem).map(({ fingerprint256 }) => fingerprint256));
    expect(digests((await api.get(copy)).data['ca.crt'])).toEqual(digests(rootCertificates.join('\n')));
  });

  test('that are missing, empty or damaged remove nothing, also after a restart and whatever a copy holds', async () => {
    const { api, scene, shop, controller } = await setUp();
    const [first, second] = [await scene.source(a), await scene.source(b)];
    const bundle = await scene.bundle([fromKey(first), fromKey(second)]);
    await scene.holds(bundle, shop, [a, b]);
    for (const [text, reason, message] of [
      ['', 'SourceNotFound', 'has an empty key'],
      [a.cert.slice(0, 200), 'SourceBuildError', 'is cut off'],
    ]) {
      await api.patch(first, { data: { 'ca.crt': text } });
      await scene.has(bundle, reason, message);
      await scene.holds(bundle, shop, [a, b]);
    }
    await controller.stop();
    await api.delete(first);
    await api.patch(second, { data: { 'ca.crt': c.cert } });
    await api.patch(scene.copy(bundle, shop), { data: { 'ca.crt': d.cert } });
    await start();
    await scene.has(bundle, 'SourceNotFound', `ConfigMap ${TRUST}/${first.metadata.name} does not exist`);
    for (const where of [shop, await scene.namespace()]) await scene.holds(bundle, where, [a, b, c]);

    await api.patch(bundle, { spec: { sources: [fromKey(second)] } });
    await scene.holds(bundle, shop, [c]);
  });

  test('that were always blank count as no certificates, and one that is emptied removes nothing', async () => {
    const { api, scene, shop } = await setUp();
    const placeholder = await api.create(configMap({ 'ca.crt': '' }, inTrust));
    const keys = await api.create(configMap({ one: a.cert, two: b.cert, README: 'Our CAs.' }, inTrust));
    const sources = [fromKey(placeholder), { configMap: { name: keys.metadata.name, includeAllKeys: true } }];
    const bundle = await scene.bundle(sources);
    await scene.has(bundle, 'Synced');
    await api.patch(keys, { data: { two: c.cert } });
    await scene.holds(bundle, shop, [a, c]);

    for (const [data, reason, message] of [
      [{ two: '' }, 'SourceNotFound', 'has an empty key "two"'],
      [{ two: 'oops' }, 'SourceBuildError', 'Key "two"'],
      [null, 'SourceNotFound', 'has no keys'],
    ] as const) {
      await api.patch(keys, { data });
      await scene.has(bundle, reason, message);
      await scene.holds(bundle, shop, [a, c]);
    }
    await api.patch(keys, { data: { one: a.cert } });
    await api.patch(placeholder, { data: { 'ca.crt': d.cert } });
    await scene.holds(bundle, shop, [a, d]);

    // Without its record, it cannot tell a placeholder from a source that was emptied.
    await api.patch(placeholder, { data: { 'ca.crt': '' } });
    await scene.has(bundle, 'SourceNotFound', 'has an empty key');
    await api.delete(ref('ConfigMap', `${bundle.metadata.name}-cainjector-record`, TRUST));
    await api.patch(bundle, { spec: { sources: sources.toReversed() } });
    await scene.has(bundle, 'SourceNotFound', 'has an empty key');
    await scene.holds(bundle, shop, [a, d]);
  });

  test('never give a private key, and are read in the trust namespace alone', async () => {
    const { api, scene, shop } = await setUp();
    const tls = await api.create({
      ...secret({ 'tls.crt': a.cert, 'tls.key': a.key }, inTrust),
      type: 'kubernetes.io/tls',
    });
    const mixed = await api.create(secret({ 'ca.crt': b.cert + b.key }, inTrust));
    const labels = { group: uniqueName() };
    const outside = await api.create(secret({ 'ca.crt': c.cert }, { namespace: shop, labels }));
    for (const [source, reason, message] of [
      [fromKey(tls, 'tls.key'), 'SourceBuildError', 'holds a private key and no certificate'],
      [{ secret: { name: tls.metadata.name, includeAllKeys: true } }, 'SourceBuildError', 'is a TLS Secret'],
      [{ inLine: a.key }, 'SourceBuildError', 'holds a private key'],
      [fromKey(outside), 'SourceNotFound', 'does not exist'],
      [
        { secret: { name: `../${shop}/secrets/${outside.metadata.name}`, key: 'ca.crt' } },
        'InvalidSpec',
        'must be the name',
      ],
    ] as const) {
      // A Bundle that has never been whole writes nothing.
      const bundle = await scene.bundle([source, { inLine: d.cert }]);
      expect(JSON.stringify(await scene.has(bundle, reason, message))).not.toContain(a.key.split('\n')[1]);
      expect(await api.find(scene.copy(bundle, shop))).toBeUndefined();
    }
    const bundle = await scene.bundle([
      fromKey(mixed),
      { secret: { selector: { matchLabels: labels }, key: 'ca.crt' } },
    ]);
    await scene.has(bundle, 'SourceBuildError', 'take the key out');
    await scene.holds(bundle, shop, [b]);
  });

  test('leave a CA for as long as cainjector/retain says, unless it is distrusted', async () => {
    const { api, scene, shop, controller } = await setUp();
    const source = await scene.source(a);
    const bundle = await scene.bundle([fromKey(source)], {}, { annotations: { 'cainjector/retain': '1h' } });
    await scene.holds(bundle, shop, [a]);
    await api.patch(source, { data: { 'ca.crt': b.cert } });
    await scene.holds(bundle, shop, [a, b]);
    await controller.stop();
    await api.patch(source, { data: { 'ca.crt': c.cert } });
    await start();
    await scene.holds(bundle, shop, [a, b, c]);
    await api.annotate(bundle, { 'cainjector/distrust': a.x509.fingerprint256 });
    await scene.holds(bundle, shop, [b, c]);
    await api.annotate(bundle, { 'cainjector/retain': '2s' });
    await scene.holds(bundle, shop, [c]);
  });

  test("past a ConfigMap's size are refused, and the copies keep what they had", async () => {
    const { api, scene, shop } = await setUp();
    const hosts = Array.from({ length: 4000 }, (_, index) => `host-${index}.${'x'.repeat(40)}.example`);
    const large = await Promise.all([1, 2, 3, 4].map(async () => fromKey(await scene.source(await makeCa({ hosts })))));
    const bundle = await scene.bundle([{ inLine: a.cert }]);
    await scene.holds(bundle, shop, [a]);
    await api.patch(bundle, { spec: { sources: large } });
    await scene.has(bundle, 'TooLarge', 'where there is room for 1024 KiB');
    await scene.holds(bundle, await scene.namespace(), [a]);
    const additionalFormats = { jks: { key: 'ca.jks' } };
    await api.patch(bundle, { spec: { sources: large.slice(2), target: { additionalFormats } } });
    await scene.has(bundle, 'TooLarge', 'Drop a format');
    await scene.holds(bundle, shop, [a]);
  });
});

describe('copies', () => {
  test('follow the namespaces, are repaired, and are not written again by a restart', async () => {
    const { api, scene, shop, controller } = await setUp('--ignore-namespaces=ignored');
    await api.create({ ...ref('Namespace'), metadata: { name: 'ignored', labels: scene.labels } });
    const [other, leaving] = [await scene.namespace({}), await scene.namespace()];
    const source = await scene.source(a);
    const metadata = { labels: { team: 'pki' }, annotations: { note: 'hello' } };
    const bundle = await scene.bundle([fromKey(source)], { configMap: { key: 'ca.crt', metadata } });
    const copy = await scene.holds(bundle, shop, [a]);
    expect(copy.metadata).toMatchObject(metadata);
    await scene.has(bundle, 'Synced');
    for (const where of [other, 'ignored']) expect(await api.find(scene.copy(bundle, where))).toBeUndefined();

    for (const damage of [
      () => api.patch(copy, { data: { 'ca.crt': b.cert } }),
      () => api.patch(copy, { data: null }),
      () => api.patch(copy, { metadata: { labels: null, ownerReferences: null } }),
      () => api.delete(copy),
    ]) {
      await damage();
      await eventuallyPasses(async () => {
        const { labels, annotations, ownerReferences } = copy.metadata;
        expect(await api.get(copy)).toMatchObject({
          data: copy.data,
          metadata: { labels, annotations, ownerReferences },
        });
      });
    }

    // With no controller manager, a deleted namespace stays terminating.
    await api.delete(ref('Namespace', leaving));
    await api.patch(ref('Namespace', other), { metadata: { labels: scene.labels } });
    await api.patch(ref('Namespace', shop), { metadata: { labels: { scene: null } } });
    await scene.gone(copy);
    // As with `kubectl get -o yaml | kubectl create -n ELSEWHERE`.
    const { name, labels, annotations, ownerReferences } = copy.metadata;
    const elsewhere = { name, labels, annotations, ownerReferences, namespace: await scene.namespace({}) };
    const duplicate = await api.create({ ...copy, metadata: elsewhere });
    await api.patch(source, { data: { 'ca.crt': b.cert } });
    await scene.holds(bundle, other, [b]);
    await scene.holds(bundle, leaving, [a]);
    await scene.has(bundle, 'Synced');
    expect(await api.get(duplicate)).toEqual(duplicate);

    await controller.stop();
    const mark = cluster.audit.mark();
    const once = await cluster.run([
      ...ON,
      '--ignore-namespaces=ignored',
      '--once',
      `--kubeconfig=${cluster.controller.kubeconfig}`,
    ]);
    expect(once).toMatchObject({ code: 0, stdout: expect.stringContaining('1 Bundle and') });
    expect(await writesSince(mark)).toEqual([]);
    const dry = await cluster.run([...ON, '--once', '--dry-run', `--kubeconfig=${cluster.controller.kubeconfig}`]);
    expect(dry.stdout).toContain(`Bundle ${bundle.metadata.name}: would write 1 ConfigMap\n`);
    expect(await writesSince(mark)).toEqual([]);
  });

  test('reach more namespaces than wait in the queue at once, past as many that refuse', async () => {
    const { api, scene } = await setUp();
    const name = uniqueName('bundle');
    const some = () => Promise.all(Array.from({ length: 70 }, () => scene.namespace()));
    const [refusing, others] = [await some(), await some()];
    await Promise.all(refusing.map((namespace) => api.create(configMap({ 'ca.crt': 'theirs' }, { name, namespace }))));
    const bundle = await scene.bundle([{ inLine: a.cert }], {}, { name });
    await scene.has(bundle, 'SyncConfigMapTargetFailed', 'Refused copies: 70.');
    expect(await api.list('ConfigMap', { labelSelector: `${LABEL}=${name}` })).toHaveLength(others.length + 1);
  });

  test('lose a key or a target that is dropped from the spec, and keep the keys of others', async () => {
    const { api, scene, shop, controller } = await setUp();
    const target = { secret: { key: 'ca.pem' }, additionalFormats: { jks: { key: 'ca.jks' } } };
    const bundle = await scene.bundle([{ inLine: a.cert }], target);
    await scene.has(bundle, 'SecretTargetsDisabled', '--secret-targets-enabled');
    await controller.stop();
    await start('--secret-targets-enabled');
    await scene.has(bundle, 'Synced');
    const [copy, asSecret] = [scene.copy(bundle, shop), scene.copy(bundle, shop, 'Secret')];
    const { binaryData } = await api.patch(copy, { data: { mine: 'stays' } });
    expect((await api.get(asSecret)).data).toEqual({ 'ca.pem': base64(pemOf([a])), 'ca.jks': binaryData['ca.jks'] });

    await api.patch(bundle, {
      spec: { target: { configMap: { key: 'new.crt' }, secret: null, additionalFormats: null } },
    });
    await scene.has(bundle, 'Synced');
    expect(await api.find(asSecret)).toBeUndefined();
    expect(await api.get(copy)).not.toHaveProperty('binaryData');
    expect((await api.get(copy)).data).toEqual({ 'new.crt': pemOf([a]), mine: 'stays' });

    await api.patch(bundle, { spec: { target: null } });
    await scene.has(bundle, 'Synced');
    const left = await api.get(copy);
    expect([left.data, left.metadata.ownerReferences, left.metadata.labels]).toEqual([
      { mine: 'stays' },
      undefined,
      undefined,
    ]);
  });

  test('have truststores that Java opens, and that depend on their certificates alone', async (context) => {
    const keytool = await toolOrSkip('keytool', context);
    const { api, scene, shop, controller } = await setUp();
    const bundles = await Promise.all(
      [
        { jks: { key: 'store' } },
        { pkcs12: { key: 'store' } },
        { pkcs12: { key: 'store', password: 'changeit' } },
        { pkcs12: { key: 'store', password: 'changeit', profile: 'Modern2023' } },
      ].map((additionalFormats) => scene.bundle([{ inLine: a.cert + b.cert }], { additionalFormats })),
    );
    const stores = (where: string) =>
      Promise.all(bundles.map(async (bundle) => (await scene.holds(bundle, where, [a, b])).binaryData.store));
    const before = await stores(shop);
    expect(new Set(before).size).toBe(4);
    for (const [index, store] of before.entries()) {
      const file = join(tempDir(), 'store');
      writeFileSync(file, store, 'base64');
      const listing = await runOk(keytool, [
        '-list',
        '-keystore',
        file,
        '-storepass',
        index === 1 ? 'any' : 'changeit',
      ]);
      expect(listing.match(/trustedCertEntry/g)).toHaveLength(2);
      for (const { x509 } of [a, b]) expect(listing).toContain(x509.fingerprint256);
    }
    await controller.stop();
    await start();
    await api.patch(bundles[3], { spec: { sources: [{ inLine: b.cert }, { inLine: a.cert }] } });
    await scene.has(bundles[3], 'Synced');
    expect(await stores(await scene.namespace())).toEqual(before);

    // Another format, under the same key and password.
    const additionalFormats = { jks: null, pkcs12: { key: 'store', password: 'changeit' } };
    await api.patch(bundles[0], { spec: { target: { additionalFormats } } });
    await scene.has(bundles[0], 'Synced');
    expect((await stores(shop))[0]).toBe(before[2]);
  });

  test("never replace someone else's data, and a namespace that refuses holds up no other", async () => {
    const { api, scene, shop, controller } = await setUp();
    const name = uniqueName('bundle');
    const existing = async (data: Record<string, string>, metadata = {}, more = {}) => {
      const object = configMap(data, { name, namespace: await scene.namespace() });
      return api.create({ ...object, metadata: { ...object.metadata, ...metadata }, ...more });
    };
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app', uid: 'other', controller: true },
    ];
    const refusing = [
      await existing({ setting: 'x' }, { ownerReferences }),
      await existing({ 'ca.crt': 'their own' }),
      await existing({}, {}, { immutable: true }),
    ];
    const shared = await existing({ setting: 'x' });
    const bundle = await scene.bundle([{ inLine: a.cert }], {}, { name });
    await scene.holds(bundle, shop, [a]);
    // An owner would have it deleted with the Bundle.
    const joined = await scene.holds(bundle, shared.metadata.namespace, [a]);
    expect([joined.data.setting, joined.metadata.ownerReferences]).toEqual(['x', undefined]);
    for (const object of refusing) {
      await scene.has(bundle, 'SyncConfigMapTargetFailed', `${object.metadata.namespace}/${name}`);
      expect(await api.get(object)).toEqual(object);
    }
    await waitForEvent(api, bundle, 'SyncConfigMapTargetFailed');
    const metrics = await controller.metrics();
    expect(metrics.value('cainjector_trust_bundle_synced', { name, reason: 'SyncConfigMapTargetFailed' })).toBe(0);
    const states = ['current', 'pending', 'failed'];
    expect(states.map((state) => metrics.value('cainjector_trust_bundle_copies', { name, state }))).toEqual([2, 0, 3]);

    await api.delete(refusing[0]);
    await api.delete(refusing[2]);
    await scene.has(bundle, 'SyncConfigMapTargetFailed', `hand it over with the label ${LABEL}=${name}`);
    await api.patch(refusing[1], { metadata: { labels: { [LABEL]: name } } });
    await scene.has(bundle, 'Synced');
    for (const { metadata } of refusing) await scene.holds(bundle, metadata.namespace, [a]);
  });

  test('that a tenant keeps undoing are named and paced, while the others follow their source', async () => {
    const { api, scene, shop } = await setUp();
    const [noisy, source] = [await scene.namespace(), await scene.source(a)];
    const bundle = await scene.bundle([fromKey(source)]);
    for (let round = 0; round < 12; round++)
      await api.patch(await scene.holds(bundle, noisy, [a]), { data: { 'ca.crt': b.cert } });
    await scene.has(
      bundle,
      'SyncConfigMapTargetFailed',
      `${noisy}/${bundle.metadata.name} cannot be written: something keeps undoing`,
    );
    await api.patch(source, { data: { 'ca.crt': c.cert } });
    await scene.holds(bundle, shop, [c]);
  });
});

test('a ClusterTrustBundle is a target of a Bundle, and a source of any target', async () => {
  const { api, scene } = await setUp();
  const [name, renamed, source] = [uniqueName(), uniqueName(), await scene.source(a)];
  const webhook = await api.create(
    validatingWebhook({ annotations: { 'cainjector/sources': `clustertrustbundle:${name}` } }),
  );
  onTestFinished(() => api.delete(webhook));
  expect((await waitForEvent(api, webhook, 'SourceNotFound')).message).toContain(
    `ClusterTrustBundle ${name} does not exist.`,
  );
  const bundle = await scene.bundle(
    [fromKey(source)],
    {},
    { annotations: { 'cainjector/cluster-trust-bundle': name } },
  );
  await waitForBundle(api, webhook, [a]);
  await api.patch(source, { data: { 'ca.crt': b.cert } });
  await waitForBundle(api, webhook, [a, b]);

  await api.annotate(bundle, { 'cainjector/cluster-trust-bundle': renamed });
  const minor = await api.minorVersion();
  const version = minor >= 37 ? 'v1' : minor >= 33 ? 'v1beta1' : 'v1alpha1';
  await eventuallyPasses(async () => {
    const all = await api.list(
      { apiVersion: `certificates.k8s.io/${version}`, kind: 'ClusterTrustBundle' },
      { labelSelector: LABEL },
    );
    expect(all.map(({ metadata, spec }) => [metadata.name, spec.trustBundle])).toEqual([[renamed, b.cert]]);
  });
});

test("a new CA waits for its Bundle's copies, but not for a namespace that refuses", async () => {
  const { api, scene, shop } = await setUp('--enable-certificate-issuer');
  const pki = new Tenant(api, TRUST);
  await pki.issuer('self');
  const certificate = await pki.certificate('root', { isCA: true, commonName: 'root' });
  const before = await pki.issued(certificate);
  const name = uniqueName('bundle');
  await api.create(configMap({ 'ca.crt': 'their own' }, { name, namespace: await scene.namespace() }));
  const bundle = await scene.bundle([{ secret: { name: 'root-tls', key: 'ca.crt' } }], {}, { name });
  await scene.has(bundle, 'SyncConfigMapTargetFailed');

  // Our own lost permission is no refusal of a namespace.
  const withoutPatch = permissions.rules.map((each) =>
    each.resources.includes('configmaps') ? { ...each, verbs: each.verbs.filter((verb) => verb !== 'patch') } : each,
  );
  await cluster.controller.setPermissions({ ...permissions, rules: withoutPatch });
  onTestFinished(() => cluster.controller.setPermissions(permissions));
  await renew(api, certificate);
  expect((await waitForEvent(api, certificate, 'AwaitingTrust')).message).toContain(
    `Bundle ${name}. "cainjector status bundle" says why`,
  );
  await scene.has(bundle, 'SyncConfigMapTargetFailed', 'RBAC denies it');
  expect((await pki.read(certificate)).cert).toBe(before.cert);

  // A process that starts while the spec has a mistake still knows which sources the copies rely on.
  const mistake = (labels: object | null) => ({ spec: { target: { configMap: { metadata: { labels } } } } });
  await api.patch(bundle, mistake({ 'not a key': 'x' }));
  await scene.has(bundle, 'InvalidSpec');
  const { items } = JSON.parse((await cluster.run(['status', `bundle/${name}`, '-o', 'json'])).stdout);
  expect(items).toMatchObject([{ reason: 'InvalidSpec', sources: [`secret:${TRUST}/root-tls`] }]);
  expect((await pki.read(certificate)).cert).toBe(before.cert);

  await cluster.controller.setPermissions(permissions);
  await api.patch(bundle, mistake(null));
  const after = await pki.reissued(certificate, before);
  expect((await api.get(scene.copy(bundle, shop))).data['ca.crt']).toContain(after.cert.trim());
});

test('rotate stops for a Bundle with a pasted CA, waits for copies and their Pods, and names a refused copy', async () => {
  const { api, scene, shop } = await setUp('--enable-certificate-issuer');
  const pki = new Tenant(api, TRUST);
  await pki.issuer('leaky');
  const certificate = await pki.certificate('leaked', {
    isCA: true,
    commonName: 'leaked',
    issuerRef: { name: 'leaky' },
  });
  const before = await pki.issued(certificate);
  const frozen = await scene.namespace();
  // With two sources and retain, the old CA leaves only if the record knows which source gave it.
  const sources = [{ secret: { name: 'leaked-tls', key: 'ca.crt' } }, { inLine: a.cert }];
  const bundle = await scene.bundle(sources, {}, { annotations: { 'cainjector/retain': '1h' } });
  const pasted = await scene.bundle([{ inLine: before.cert }]);
  const { name } = bundle.metadata;
  await Promise.all([scene.has(bundle, 'Synced'), scene.has(pasted, 'Synced')]);
  await api.patch(scene.copy(bundle, frozen), { immutable: true });
  await api.create(ref('ServiceAccount', 'default', shop));
  const containers = [{ name: 'app', image: 'app', volumeMounts: [{ name: 'ca', mountPath: '/ca' }] }];
  const volumes = [{ name: 'ca', configMap: { name } }];
  const pod = await api.create({ ...ref('Pod', 'client', shop), spec: { containers, volumes } });
  const rotate = () => cluster.spawn(['rotate', '-n', TRUST, 'certificate/leaked', '--drop-old-ca']);

  expect(await rotate().exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(
      `do not read ca.crt of Secret ${TRUST}/leaked-tls: Bundle ${pasted.metadata.name}.`,
    ),
  });
  await api.delete(pasted);

  const command = rotate();
  await command.waitForLog(`Pod ${shop}/client mounts ConfigMap ${name} and cannot be verified`);
  const copy = async () => (await api.get(scene.copy(bundle, shop))).data['ca.crt'];
  const after = await pki.read(certificate);
  for (const { cert } of [before, after]) expect(await copy()).toContain(cert.trim());
  await api.delete(pod);
  const { code, output } = await command.exited;
  expect(code, output).toBe(0);
  expect(await copy()).toBe(pemOf([a, { cert: after.cert, x509: after.leaf } as never]));
  expect(output).toContain('Every target holds it (1 target).');
  expect(output).toContain(`Refused: Bundle ${name} cannot write ConfigMap ${frozen}/${name}`);
});

test('while trust-manager is installed nothing is written, and afterwards its copies are kept as they are', async () => {
  const { api } = cluster;
  const configuration = validatingWebhook();
  configuration.webhooks[0].name = 'trust.cert-manager.io';
  await api.create(configuration);
  onTestFinished(() => api.delete(configuration));
  const mark = cluster.audit.mark();
  const { scene, shop, controller } = await setUp();
  const fresh = await scene.namespace();
  const bundle = await scene.bundle([{ inLine: a.cert }]);
  const { name, uid } = bundle.metadata;
  const theirs = configMap({ 'ca.crt': pemOf([a]) }, { name, namespace: shop, labels: { [LABEL]: name } });
  theirs.metadata.annotations = {
    'trust.cert-manager.io/hash': createHash('sha256')
      .update(pemOf([a]))
      .digest('hex'),
  };
  theirs.metadata.ownerReferences = [{ apiVersion: bundle.apiVersion, kind: 'Bundle', name, uid, controller: true }];
  const copy = await api.apply(theirs, { fieldManager: 'trust-manager' });
  expect(
    (await controller.metrics()).value('cainjector_trust_bundles_paused', { reason: 'TrustManagerInstalled' }),
  ).toBe(1);
  expect((await cluster.run(['check', '--no-dial'])).stdout).toContain('trust-manager is installed');
  expect(await writesSince(mark)).toEqual([]);

  // Its last word on the Bundle does not pass for ours.
  await controller.stop();
  const synced = { type: 'Synced', status: 'True', reason: 'Synced', message: 'Done', observedGeneration: 1 };
  const status = { conditions: [{ ...synced, lastTransitionTime: '2026-01-01T00:00:00Z' }] };
  const headers = { 'content-type': 'application/merge-patch+json' };
  await api.request('PATCH', `${objectPath(bundle)}/status`, { body: { status }, headers });
  const rows = () =>
    cluster.run(['status', `bundle/${name}`, '-o', 'json']).then(({ stdout }) => JSON.parse(stdout).items);
  expect(await rows()).toMatchObject([{ ready: true }]);
  await api.delete(configuration);
  expect(await rows()).toMatchObject([{ ready: false, reason: 'Pending' }]);

  await start();
  await scene.has(bundle, 'Synced', 'Trust namespace');
  await scene.holds(bundle, fresh, [a]);
  expect(await api.get(copy)).toEqual(copy);
});

test('status and check say what a Bundle holds, and what lags or fails', async () => {
  const { api, scene, shop, controller } = await setUp();
  const source = await scene.source(a);
  const [bundle, broken] = [await scene.bundle([fromKey(source)]), await scene.bundle([fromKey(source, 'absent')])];
  const { name } = bundle.metadata;
  const items = async (...args: string[]) =>
    JSON.parse((await cluster.run(['status', '-o', 'json', ...args])).stdout).items;
  await Promise.all([scene.has(bundle, 'Synced'), scene.has(broken, 'SourceNotFound')]);
  const sources = [`configmap:${TRUST}/${source.metadata.name}`];
  expect(await items(`bundle/${name}`)).toMatchObject([{ kind: 'Bundle', name, sources, ready: true }]);
  const checked = await cluster.run(['check', '--no-dial', '-o', 'json']);
  expect([checked.code, JSON.parse(checked.stdout).findings]).toMatchObject([
    1,
    [{ code: 'BundleNotSynced', name: broken.metadata.name, message: expect.stringContaining('has no key "absent"') }],
  ]);
  await api.delete(broken);
  expect(await items(`--trusts=${a.x509.fingerprint256}`)).toMatchObject([{ name }]);
  expect(await items(`--trusts=${b.x509.fingerprint256}`)).toEqual([]);

  await controller.stop();
  await api.delete(scene.copy(bundle, shop));
  expect(await items('bundles')).toMatchObject([
    { reason: 'Pending', message: expect.stringContaining(`${shop}/${name}`) },
  ]);
});

test('the CRD refuses a spec that cannot be meant, and the controller reports what it lets through', async () => {
  const { api, scene } = await setUp();
  const inLine = [{ inLine: a.cert }];
  for (const [sources, target, message] of [
    [[], {}, 'at least 1'],
    [[{ inLine: a.cert, useDefaultCAs: true }], {}, 'exactly one'],
    [[{ secret: { key: 'ca.crt' } }], {}, 'either name or selector'],
    [[{ secret: { name: 'x', key: 'ca.crt', includeAllKeys: true } }], {}, 'either key or includeAllKeys'],
    [inLine, { additionalFormats: { jks: { key: 'ca.crt' } } }, 'a key of its own'],
    [inLine, { configMap: undefined }, 'configMap, secret, or both'],
    [inLine, { configMap: { key: 'ca.crt', metadata: { labels: { [LABEL]: 'x' } } } }, 'reserved'],
    [inLine, { additionalFormats: {} }, 'jks, pkcs12, or both'],
    [[{ useDefaultCAs: false }], {}, 'gives certificates'],
    [[{ useDefaultCAs: true }, { useDefaultCAs: true }], {}, 'at most once'],
  ] as const)
    await expect(api.create(trustBundle([...sources], target))).rejects.toThrow(message);
  for (const [target, metadata, message] of [
    [{ namespaceSelector: { matchExpressions: [{ key: 'team', operator: 'In' }] } }, {}, 'values must be set'],
    [{ namespaceSelector: { matchLabels: { 'not a key': 'x' } } }, {}, 'that no label can have'],
    [{}, { name: 'x'.repeat(64) }, 'at most 63'],
    [{}, { annotations: { 'cainjector/retain': 'long' } }, 'a duration'],
  ] as const)
    await scene.has(await scene.bundle(inLine, target, metadata), 'InvalidSpec', message);

  const file = join(tempDir(), 'bundle.json');
  writeFileSync(file, JSON.stringify(trustBundle([{ secret: { key: 'ca.crt' } }])));
  expect(await cluster.run(['check', '-f', file])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('either name or selector'),
  });
});

describe('under the RBAC of', () => {
  async function expectCopies(where: string, target: object = {}, metadata: object = {}) {
    const { api } = cluster;
    const scene = new Scene(api);
    const [shop, controller] = [await scene.namespace(), await startDeployment(cluster, where, 'cainjector')];
    const source = await api.create(secret({ 'ca.crt': a.cert }, { namespace: where }));
    const bundle = await scene.bundle([fromKey(source)], target, metadata);
    await scene.has(bundle, 'Synced');
    await api.patch(source, { data: { 'ca.crt': base64(b.cert) } });
    const copy = await scene.holds(bundle, shop, [b]);
    await api.patch(ref('Namespace', shop), { metadata: { labels: { scene: null } } });
    for (const kind of ['ConfigMap', 'Secret']) await scene.gone({ ...copy, kind });
    expect(await controller.may('patch', 'secrets', { namespace: shop, name: 'another' })).toBe(false);
    await controller.expectCleanRun();
    return scene;
  }

  test('the chart, a Bundle writes ConfigMaps and the Secrets of its name', async (context) => {
    await toolOrSkip('helm', context);
    const where = (await cluster.api.create(namespace())).metadata.name;
    const bundles = { enabled: true, secretTargets: { enabled: true, authorizedSecrets: ['corp'] } };
    await helm(cluster, ['install', 'cainjector', CHART, `--namespace=${where}`], { bundles });
    const scene = await expectCopies(where, { secret: { key: 'ca.crt' } }, { name: 'corp' });
    await Promise.all([scene.namespace(), startDeployment(cluster, where, 'cainjector')]);
    const unlisted = await scene.bundle([{ inLine: a.cert }], { secret: { key: 'ca.crt' } }, { name: 'unlisted' });
    await scene.has(unlisted, 'SyncSecretTargetFailed', 'add unlisted to bundles.secretTargets.authorizedSecrets');
  });

  test('config/bundles, a Bundle writes ConfigMaps', async (context) => {
    await toolOrSkip('kubectl', context);
    const directory = tempDir();
    const path = (name: string) => [relative(directory, join(ROOT, 'config', name))];
    writeFileSync(
      join(directory, 'kustomization.yaml'),
      JSON.stringify({ resources: path('default'), components: path('bundles') }),
    );
    await applyKustomization(cluster, directory);
    await expectCopies('cainjector-system');
  });
});
