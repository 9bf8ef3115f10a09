// What `check` says of Certificates, issuers and Ingresses, and of a move from cert-manager.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  crd,
  installCrd,
  type KubeObject,
  namespace,
  READ,
  ref,
  rule,
  TARGET_RULES,
  useCluster,
} from '../../../harness/vitest.ts';
import { asking, gateway, gatewayCrd, ingress, listener, listenerSet } from '../certificates/ingresses.ts';
import { clusterIssuer, ECDSA, ON, patchStatus } from '../certificates/objects.ts';

const cluster = useCluster();
const MOVE = '--without-cert-manager';
const INGRESSES = '--enable-ingress-certificates';

const shop = (name: string, annotations?: object) => ({ namespace: 'shop', name, annotations });
const object = (kind: string, metadata: object, spec: object = {}, apiVersion = 'cert-manager.io/v1') => ({
  apiVersion,
  kind,
  metadata,
  spec,
});
const certificate = (name: string, issuerRef: object, more: object = {}) =>
  object('Certificate', shop(name), { secretName: name, dnsNames: ['a.example'], issuerRef, ...ECDSA, ...more });
const deployment = (metadata: KubeObject, container: object, volumes?: object[]) => {
  const labels = { app: metadata.name };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'app', image: 'app', ...container }], volumes },
  };
  return { ...ref('Deployment'), metadata, spec: { selector: { matchLabels: labels }, template } };
};

const ITS_ARGS = [
  '--cluster-resource-namespace=$(POD_NAMESPACE)',
  '--default-issuer-name=shared',
  '--default-issuer-kind=ClusterIssuer',
];
const MOVABLE = [
  deployment({ namespace: 'cert-manager', name: 'cert-manager' }, { name: 'cert-manager-controller', args: ITS_ARGS }),
  clusterIssuer({ selfSigned: {} }, 'self'),
  clusterIssuer({ ca: { secretName: 'root' } }, 'shared'),
  {
    ...certificate('root', { name: 'self', kind: 'ClusterIssuer' }, { isCA: true }),
    metadata: { namespace: 'cert-manager', name: 'root' },
  },
  certificate('web', { name: 'shared', kind: 'ClusterIssuer' }),
  ingress(shop('auto', { 'kubernetes.io/tls-acme': 'true', ...asking({ 'private-key-algorithm': 'ECDSA' }) })),
  object('CertificateRequest', shop('web-1', asking({ 'certificate-name': 'web' }))),
  object(
    'Bundle',
    { name: 'roots', annotations: { 'cainjector/ignore-findings': 'BundleNotSynced' } },
    { sources: [{ useDefaultCAs: true }] },
    'trust.cert-manager.io/v1alpha1',
  ),
];
const STUCK = [
  object('Issuer', shop('acme'), {
    acme: { server: 'https://acme.invalid', privateKeySecretRef: { name: 'account' } },
  }),
  {
    ...certificate('public', { name: 'acme' }),
    metadata: shop('public', { 'cainjector/ignore-findings': 'Unsupported' }),
  },
  gateway(shop('edge', asking({ issuer: 'acme' })), [listener('edge')]),
  listenerSet(shop('heir'), { name: 'edge' }, [listener('heir')]),
  object('CertificateRequest', shop('mesh'), { issuerRef: { name: 'acme' } }),
];
const STUCK_ERRORS = [
  'Unsupported Certificate/shop/public',
  'Unsupported CertificateRequest/shop/mesh',
  'Unsupported Gateway/shop/edge',
  'Unsupported ListenerSet/shop/heir',
].sort();

async function check(args: string[], options?: object) {
  const { code, stdout, stderr } = await cluster.run(['check', '-ojson', ...args], options);
  expect(stderr).toBe('');
  const data = JSON.parse(stdout);
  const named = (wanted: string) =>
    data.findings
      .flatMap(({ severity, code, kind, name }) => (severity === wanted ? [`${code} ${kind}/${name}`] : []))
      .sort();
  return { ...data, code, errors: named('error'), warnings: named('warning'), notes: named('info') };
}
const files = (objects: object[], ...args: string[]) =>
  check(['-f', '-', ...args], { input: objects.map((each) => JSON.stringify(each)).join('\n') });

async function forThisTest(objects: KubeObject[]) {
  onTestFinished(async () => void (await Promise.all(objects.map((each) => cluster.api.delete(each)))));
  return Promise.all(objects.map((each) => cluster.api.create(each)));
}

beforeAll(async () => {
  const { api } = cluster;
  const clusterScoped = (group: string, kind: string, plural: string, version: string) => {
    const definition = crd({ group, kind });
    definition.metadata.name = `${plural}.${group}`;
    Object.assign(definition.spec, { scope: 'Cluster', names: { kind, plural } }).versions[0].name = version;
    return definition;
  };
  await installCertificateCrds(api);
  const others = [
    gatewayCrd('Gateway'),
    gatewayCrd('ListenerSet'),
    crd({ group: 'cert-manager.io', kind: 'CertificateRequest' }),
    clusterScoped('trust.cert-manager.io', 'Bundle', 'bundles', 'v1alpha1'),
    clusterScoped('policy.cert-manager.io', 'CertificateRequestPolicy', 'certificaterequestpolicies', 'v1'),
  ];
  await Promise.all(others.map((each) => installCrd(api, each)));
  for (const name of ['shop', 'cert-manager']) await api.create(namespace(name));
  for (const each of MOVABLE) await api.create(each);
});

test('a move is safe when all can be renewed, and the values that it names are enough', async () => {
  const values = {
    'certificateIssuer.enabled': 'true',
    'certificateIssuer.clusterResourceNamespace': 'cert-manager',
    'certificateIssuer.ingresses': 'true',
    'certificateIssuer.defaultIssuer.name': 'shared',
    'certificateIssuer.defaultIssuer.kind': 'ClusterIssuer',
    'bundles.enabled': 'true',
  };
  const safe = { code: 0, safe: true, complete: true, values, notes: ['NeedsBundles Bundle/roots'] };
  expect(await check([MOVE])).toMatchObject({ ...safe, warnings: ['NotIssued Ingress/shop/auto'] });
  expect(await files(MOVABLE, MOVE)).toMatchObject(safe);
  expect((await cluster.run(['check', MOVE])).stdout).toContain('--set certificateIssuer.ingresses=true');

  const flags = [ON, INGRESSES, '--cluster-resource-namespace=cert-manager', ...ITS_ARGS.slice(1)];
  expect(await cluster.run(['--once', ...flags])).toMatchObject({ code: 0 });
  expect(await check([MOVE])).toMatchObject({ ...safe, warnings: [] });
  expect(await cluster.run(['check', '--strict', ...flags])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('7 objects: 0 errors, 0 warnings'),
  });
});

test('it names each thing that would stop, in a cluster and in files', async () => {
  await forThisTest(STUCK);
  const stuck = { code: 1, safe: false, complete: true, errors: STUCK_ERRORS };
  expect(await check([MOVE])).toMatchObject(stuck);
  expect(await files([...MOVABLE, ...STUCK], MOVE)).toMatchObject(stuck);
  const definition = crd({
    group: 'cert-manager.io',
    kind: 'Issuer',
    annotations: { 'meta.helm.sh/release-name': 'old' },
  });
  expect((await files([definition], MOVE)).errors).toEqual([
    'CRDNotKept CustomResourceDefinition/issuers.cert-manager.io',
  ]);
});

test('what needs CertificateRequests can move, with values that approve no more than cert-manager does', async () => {
  const issuerRef = { name: 'pca', kind: 'PcaIssuer', group: 'pca.example.com' };
  await installCrd(cluster.api, crd(issuerRef));
  const objects = await forThisTest([
    certificate('external', issuerRef),
    deployment(shop('mounts'), {}, [{ name: 'tls', csi: { driver: 'csi.cert-manager.io' } }]),
  ]);
  const valuesOf = async (result) => Object.entries((await result).values).filter(([key]) => key.includes('Requests'));
  const on = ['certificateRequests.enabled', 'true'];
  expect(await check([MOVE])).toMatchObject({ code: 0, warnings: ['RequestWaiting Certificate/shop/external'] });
  expect(await valuesOf(check([MOVE]))).toEqual([on]);

  const status = { conditions: [{ type: 'Approved', status: 'True', reason: 'cert-manager.io' }] };
  await forThisTest([{ ...object('CertificateRequest', shop('direct'), { issuerRef }), status }]);
  const signer = ['certificateRequests.approveSignerNames[2]', 'pcaissuers.pca.example.com/*'];
  expect(await valuesOf(check([MOVE]))).toContainEqual(signer);
  expect(await valuesOf(files([...MOVABLE, ...objects], MOVE))).toContainEqual(signer);

  await forThisTest([object('CertificateRequestPolicy', { name: 'strict' }, {}, 'policy.cert-manager.io/v1')]);
  expect(await check([MOVE])).toMatchObject({ code: 0, warnings: ['NeedsRequests CertificateRequestPolicy/strict'] });
  expect(await valuesOf(check([MOVE]))).toEqual([on, ['certificateRequests.autoApprove', 'false']]);

  expect((await files([objects[0]], ON)).errors).toEqual(['Unsupported Certificate/shop/external']);
  expect((await files([objects[0]], ON, '--enable-certificate-requests')).errors).toEqual([]);
});

test('files are not called safe for what an overlay hides or leaves out', async () => {
  const acme = object('Issuer', shop('ca'), { acme: { server: 'https://acme.invalid' } });
  const web = certificate('web', { name: 'ca' });
  const volumes = [{ name: 'tls', csi: { driver: 'csi.cert-manager.io' } }];
  const overlays = [
    acme,
    object('Issuer', shop('ca'), { selfSigned: {} }),
    web,
    { ...web, spec: { duration: '24h' } },
    ingress(shop('patch', asking({ issuer: 'ca' })), []),
    object('Rollout', shop('canary'), { template: { spec: { volumes } } }, 'argoproj.io/v1alpha1'),
    listenerSet(shop('heir'), { name: 'elsewhere' }, [listener('heir')]),
  ];
  expect(await files(overlays, MOVE)).toMatchObject({
    errors: ['Unsupported Certificate/shop/web', 'Unsupported Ingress/shop/patch'],
    values: { 'certificateRequests.enabled': 'true' },
    notes: ['NeedsRequests Rollout/shop/canary', 'NotChecked ListenerSet/shop/heir'],
  });
});

test('what it cannot see makes it incomplete, while a plain check passes as it did', async () => {
  const env = { KUBECONFIG: cluster.controller.kubeconfig };
  await cluster.controller.setPermissions({ rules: [...TARGET_RULES, rule('cert-manager.io', ['*'], ['get'])] });
  expect(await check(['--strict'], { env })).toMatchObject({ code: 0 });
  const groups = (await cluster.api.request('GET', '/apis')).groups.map(({ name }) => name);
  await cluster.controller.setPermissions({ rules: groups.map((group) => rule(group, ['*'], READ)) });
  const incomplete = { code: 1, safe: false, complete: false, errors: [] };
  expect(await check([MOVE], { env })).toMatchObject({
    ...incomplete,
    notes: expect.arrayContaining(['NotChecked Pod/*']),
  });
  expect(await files([certificate('web', { name: 'elsewhere' })], MOVE)).toMatchObject(incomplete);
  expect(await files([MOVABLE[2]], MOVE)).toMatchObject(incomplete);
  expect(await files([MOVABLE[2]], MOVE, '--cluster-resource-namespace=pki')).toMatchObject({ code: 0 });
  expect((await cluster.run(['check', MOVE, '--namespace=shop'])).code).toBe(2);
});

test('a plain check fails for a Certificate that will not be issued, and for an Ingress that gets none', async () => {
  const self = { name: 'self', kind: 'ClusterIssuer' };
  const [refused, expired] = await forThisTest([
    certificate('refused', self),
    certificate('expired', self),
    certificate('orphan', { name: 'absent' }),
    ingress(shop('silent', asking({ 'cluster-issuer': 'self' }))),
    ingress(shop('typo', asking({ 'cluster-issuer': 'self', duration: '90d' }))),
  ]);
  const ready = (status: string, reason: string) => [{ type: 'Ready', status, reason, message: 'So it is.' }];
  await patchStatus(cluster.api, refused, { conditions: ready('False', 'SecretConflict') });
  await patchStatus(cluster.api, expired, { conditions: ready('True', 'Ready'), notAfter: '2020-01-01T00:00:00Z' });
  expect(await check([])).toMatchObject({
    code: 1,
    errors: [
      'InvalidAnnotation Ingress/shop/typo',
      'IssuerNotFound Certificate/shop/orphan',
      'NotIssued Certificate/shop/expired',
      'NotIssued Ingress/shop/silent',
      'SecretConflict Certificate/shop/refused',
    ],
  });
});

test('a Certificate that waits for its request says so, new or overdue', async () => {
  const self = { name: 'self', kind: 'ClusterIssuer' };
  const [first, overdue] = await forThisTest([certificate('first', self), certificate('overdue', self)]);
  const issuing = { type: 'Issuing', status: 'True', reason: 'Pending', message: 'It waits for approval.' };
  const conditions = (status: string, reason: string) => [{ type: 'Ready', status, reason, message: 'So.' }, issuing];
  await patchStatus(cluster.api, first, { conditions: conditions('False', 'DoesNotExist') });
  await patchStatus(cluster.api, overdue, {
    conditions: conditions('True', 'Ready'),
    renewalTime: '2020-01-01T00:00:00Z',
  });
  const waiting = (await check([])).findings.filter(({ message }) => message.endsWith(issuing.message));
  expect(waiting.map(({ name }) => name).sort()).toEqual(['shop/first', 'shop/overdue']);
});

test('check -f names an Ingress that nothing will serve, and a kind that does not exist', async () => {
  const chart = [
    object('Issuer', shop('ca'), { ca: { secretName: 'ca' } }),
    ingress(shop('ui', asking({ issuer: 'ca' }))),
  ];
  expect(await files(chart)).toMatchObject({ code: 0, notes: ['NotChecked Ingress/shop/ui'] });
  expect(await files(chart, ON)).toMatchObject({ code: 1, errors: ['NotIssued Ingress/shop/ui'] });
  expect(await files(chart, ON, INGRESSES)).toMatchObject({ code: 0, findings: [] });
  const misspelt = [ingress(shop('ui', asking({ clusterissuer: 'ca' })))];
  expect((await files(misspelt)).warnings).toEqual(['InvalidAnnotation Ingress/shop/ui']);
  const wrong = [
    object('Certficate', shop('misspelt')),
    object('Issuer', shop('old'), { selfSigned: {} }, 'cert-manager.io/v1alpha2'),
    certificate('brief', { name: 'ca' }, { duration: '1m' }),
  ];
  expect((await files(wrong)).errors).toEqual([
    'InvalidSpec Certificate/shop/brief',
    'UnknownKind Certficate/shop/misspelt',
    'UnknownKind Issuer/shop/old',
  ]);
});

test('a Vault issuer needs its flag, its namespace and its grant, and its AWS login needs cert-manager', async () => {
  const vault = (auth: object) => [
    clusterIssuer({ vault: { server: 'https://vault.invalid', path: 'pki/sign/web', auth } }, 'vault'),
    certificate('signed', { name: 'vault', kind: 'ClusterIssuer' }),
  ];
  const chart = vault({ kubernetes: { role: 'web', serviceAccountRef: { name: 'login' } } });
  const REQUESTS = '--enable-certificate-requests';
  expect(await files(chart, ON)).toMatchObject({ code: 1, errors: ['Unsupported ClusterIssuer/vault'] });
  expect(await files(chart, ON, REQUESTS)).toMatchObject({ code: 0, findings: [] });
  expect(await files(chart, MOVE)).toMatchObject({ code: 1, notes: ['NotChecked ClusterIssuer/vault'] });
  expect(await files(chart, MOVE, '--cluster-resource-namespace=pki')).toMatchObject({
    code: 0,
    warnings: ['IssuerNotReady ClusterIssuer/vault'],
    values: { 'certificateRequests.enabled': 'true', 'certificateIssuer.clusterResourceNamespace': 'pki' },
  });
  expect((await files(vault({ aws: { role: 'web' } }), MOVE)).errors).toEqual(['Unsupported Certificate/shop/signed']);
  expect((await files(vault({}), ON, REQUESTS)).errors).toEqual(['InvalidSpec Certificate/shop/signed']);
});

test('a manifest with no namespace finds its Issuer in any', async () => {
  const objects = [
    object('Issuer', shop('self'), { selfSigned: {} }),
    ingress({ name: 'web', annotations: asking({ issuer: 'self' }) }),
  ];
  expect((await files(objects, '--complete', ON, INGRESSES)).errors).toEqual([]);
  const other = [object('Issuer', shop('other'), { selfSigned: {} }), objects[1]];
  expect((await files(other, '--complete', ON, INGRESSES)).errors).toEqual(['IssuerNotFound Ingress/web']);
});
