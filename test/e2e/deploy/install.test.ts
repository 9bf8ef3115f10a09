// Installs with real Helm and kubectl, then runs what was installed under the RBAC that was installed.
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join, relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  caSecret,
  certificate,
  certificateSecret,
  configMap,
  crd,
  eventually,
  eventuallyPasses,
  freePort,
  fromCertificate,
  fromSecret,
  installCrd,
  makeCa,
  Metrics,
  nameOf,
  namespace,
  readBundle,
  readCertificates,
  ref,
  ROOT,
  secret,
  TARGET_KINDS,
  tempDir,
  toolOrSkip,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
  type KubeObject,
  type TestCertificate,
} from '../../../harness/vitest.ts';
import { pair, renew, Tenant } from '../certificates/objects.ts';
import { CHART, helm, kubectl } from './clients.ts';
import { chartValuesOfSamples, objectsOfSamples, SAMPLES, yamlBlocksOf } from './examples.ts';
import { missingIn, needsOf, OF_STANDALONE } from './queries.ts';
import { startContainer, startDeployment } from './workload.ts';

const cluster = useCluster();
let ca: TestCertificate;

beforeAll(async () => {
  ca = await makeCa();
  await installCertificateCrds(cluster.api);
  const standIns = [
    crd({ group: 'monitoring.coreos.com', kind: 'ServiceMonitor' }),
    crd({ group: 'monitoring.coreos.com', kind: 'PrometheusRule' }),
    crd({ group: 'externaldata.gatekeeper.sh', kind: 'Provider', scope: 'Cluster', versions: ['v1beta1'] }),
  ];
  await Promise.all(standIns.map((definition) => installCrd(cluster.api, definition)));
});

beforeEach(async (context) => {
  await toolOrSkip('helm', context);
  await toolOrSkip('kubectl', context);
});

/** Creates an object for one test, so that the next test's controller does not find it. */
function create(object: KubeObject) {
  onTestFinished(() => cluster.api.delete(object));
  return cluster.api.create(object);
}

async function restrictedNamespace() {
  const object = namespace();
  object.metadata.labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  return (await cluster.api.create(object)).metadata.name as string;
}

async function install(where: string, values?: object) {
  await helm(cluster, ['install', 'cainjector', CHART, `--namespace=${where}`], values);
  return startDeployment(cluster, where, 'cainjector');
}

async function expectPodAdmitted(where: string, name: string) {
  const { spec } = (await cluster.api.get(ref('Deployment', name, where))).spec.template;
  await cluster.api.create({ ...ref('Pod', name, where), spec }, { dryRun: 'All' });
}

/** Has a target of each kind injected from a Secret, and one from a Certificate, with Events new and repeated. */
async function expectInjection(where: string) {
  const source = await create(caSecret(ca.cert, { namespace: where, name: 'direct' }));
  const request = certificate({ namespace: where, name: 'issued' });
  const issued = await create({ ...request, spec: { ...request.spec, issuerRef: { name: 'any' } } });
  await create(certificateSecret(issued, ca.cert));
  const targets = [
    validatingWebhook({ annotations: fromCertificate(issued) }),
    ...Object.values(TARGET_KINDS).map((build) => build({ annotations: fromSecret(source) })),
  ];
  await Promise.all(targets.map(create));
  for (const target of targets) await waitForBundle(cluster.api, target, [ca]);
  await waitForEvent(cluster.api, targets[0], 'Injected');
  await cluster.api.patch(targets[0], [{ op: 'remove', path: '/webhooks/0/clientConfig/caBundle' }]);
  await waitForBundle(cluster.api, targets[0], [ca]);
}

/** A Service that asks the issuer for the Secret webhook-tls, and a target that reads it. */
async function createIssuedWebhook(where: string) {
  const service = { ...ref('Service', 'webhook', where), spec: { ports: [{ port: 443 }] } };
  service.metadata.annotations = { 'cainjector/serving-secret': 'webhook-tls' };
  await create(service);
  return create(validatingWebhook({ annotations: fromSecret(ref('Secret', 'webhook-tls', where)) }));
}

describe('the chart', () => {
  test('installs with no values, meets restricted Pod Security and injects every kind', async () => {
    const where = await restrictedNamespace();
    const controller = await install(where);
    await expectPodAdmitted(where, 'cainjector');
    expect(controller.container.securityContext.readOnlyRootFilesystem).toBe(true);
    await expectInjection('default');
    expect((await cluster.api.get(ref('Lease', 'cainjector', where))).spec.holderIdentity).toBeTruthy();
    await controller.expectCleanRun();
  });

  test('in the namespace scope injects from that namespace and may read no other', async () => {
    const [where, watched] = [await restrictedNamespace(), await restrictedNamespace()];
    const controller = await install(where, {
      sources: { scope: 'namespace', namespace: watched, configMaps: true },
      targets: { configMaps: true },
    });
    await create(validatingWebhook({ annotations: fromSecret(await create(caSecret(ca.cert))) }));
    await expectInjection(watched);
    const source = await create(configMap({ 'ca.crt': ca.cert }, { namespace: watched }));
    const annotations = { 'cainjector/sources': `configmap:${nameOf(source)}` };
    const target = await create(configMap({}, { namespace: watched, annotations }));
    await waitForBundle(cluster.api, target, [ca]);
    await waitForEvent(cluster.api, target, 'Injected');

    for (const resource of ['secrets', 'configmaps']) {
      expect(await controller.may('get', resource, { namespace: watched })).toBe(true);
      expect(await controller.may('get', resource, { namespace: where })).toBe(false);
    }
    await controller.expectCleanRun();
  });

  test('in the named scope injects from those sources and may read no other', async () => {
    const [where, other] = [await restrictedNamespace(), await restrictedNamespace()];
    const named = { secrets: ['direct', 'issued-tls'], certificates: ['issued'], configMaps: [`${other}/trust`] };
    const controller = await install(where, { sources: { scope: 'named', named } });
    await create(validatingWebhook({ annotations: fromSecret(await create(caSecret(ca.cert, { namespace: where }))) }));
    await expectInjection(where);
    await create(configMap({ 'ca.crt': ca.cert }, { namespace: other, name: 'trust' }));
    const target = await create(
      validatingWebhook({ annotations: { 'cainjector/sources': `configmap:${other}/trust` } }),
    );
    await waitForBundle(cluster.api, target, [ca]);

    expect(await controller.may('get', 'secrets', { namespace: where, name: 'direct' })).toBe(true);
    expect(await controller.may('get', 'secrets', { namespace: where, name: 'another' })).toBe(false);
    expect(await controller.may('list', 'secrets', { namespace: where })).toBe(false);
    await controller.expectCleanRun();
  });

  test('in the named scope issues and repairs the listed Secret, and may change no other', async () => {
    const [where, served] = [await restrictedNamespace(), await restrictedNamespace()];
    const controller = await install(where, {
      sources: { scope: 'named', named: { secrets: [`${served}/only-read`] } },
      issuer: { enabled: true, secrets: [`${served}/webhook-tls`] },
    });
    await waitForEvent(cluster.api, await createIssuedWebhook(served), 'Injected');
    const issued = ref('Secret', 'webhook-tls', served);
    await cluster.api.patch(issued, { data: { 'tls.crt': '' } });
    await eventuallyPasses(async () => expect((await cluster.api.get(issued)).data['tls.crt']).not.toBe(''));

    expect(await controller.may('update', 'secrets', { namespace: served, name: 'only-read' })).toBe(false);
    expect(await controller.may('create', 'secrets', { namespace: where })).toBe(false);
    await controller.expectCleanRun();
  });

  test('installs twice under one name, and each release leads and injects its own', async () => {
    const places = [await restrictedNamespace(), await restrictedNamespace()];
    const controllers = await Promise.all(places.map((where) => install(where, { sources: { scope: 'namespace' } })));
    for (const where of places) {
      const own = await makeCa();
      const source = await create(caSecret(own.cert, { namespace: where }));
      await waitForBundle(cluster.api, await create(validatingWebhook({ annotations: fromSecret(source) })), [own]);
    }
    for (const controller of controllers) await controller.expectCleanRun();
  });

  test("works as the dependency in the chart's README, with rights to the operator's own objects alone", async () => {
    const where = await restrictedNamespace();
    const parent = tempDir();
    const [chart, values] = yamlBlocksOf('charts/cainjector/README.md', 'As a dependency');
    chart.dependencies[0].repository = `file://${CHART}`;
    writeFileSync(
      join(parent, 'Chart.yaml'),
      JSON.stringify({ apiVersion: 'v2', name: 'operator', version: '1.0.0', ...chart }),
    );
    await helm(undefined, ['dependency', 'build', parent]);
    await helm(cluster, ['install', 'shop', parent, `--namespace=${where}`], { ...values, global: { any: 'thing' } });
    const controller = await startDeployment(cluster, where, 'shop-cainjector');

    const source = await create(caSecret(ca.cert, { namespace: where, name: 'shop-webhook-tls' }));
    const labels = { 'app.kubernetes.io/instance': 'shop' };
    const target = await create(validatingWebhook({ name: 'shop-webhook', labels, annotations: fromSecret(source) }));
    await waitForBundle(cluster.api, target, [ca]);
    const another = { group: 'admissionregistration.k8s.io', name: 'another' };
    expect(await controller.may('patch', 'validatingwebhookconfigurations', another)).toBe(false);
    expect(await controller.may('list', 'apiservices', { group: 'apiregistration.k8s.io' })).toBe(false);
    await controller.expectCleanRun();
  });

  test("with useCertManagerLease stands by until cert-manager's cainjector lets go", async () => {
    const lease = ref('Lease', 'cert-manager-cainjector-leader-election', 'kube-system');
    await create({ ...lease, spec: { holderIdentity: 'cert-manager', leaseDurationSeconds: 3600 } });
    const target = await create(validatingWebhook({ annotations: fromSecret(await create(caSecret(ca.cert))) }));
    const leaderElection = { useCertManagerLease: true, retryPeriod: '200ms' };
    const controller = await install(await restrictedNamespace(), { leaderElection });
    const looks = async () => (await controller.identity.requests()).filter(({ resource }) => resource === 'leases');
    await eventually(async () => (await looks()).length > 3);
    expect(await readBundle(cluster.api, target)).toBe('');

    await cluster.api.patch(lease, { spec: { holderIdentity: '' } });
    await waitForBundle(cluster.api, target, [ca]);
    await controller.expectCleanRun();
  });

  test('runs with metrics and the election off', async () => {
    const values = { metrics: { enabled: false }, leaderElection: { enabled: false }, rotation: 'replace' };
    const controller = await install(await restrictedNamespace(), {
      ...values,
      logging: { format: 'json', verbosity: 2 },
    });
    const source = await create(caSecret((await makeCa()).cert));
    const target = await create(validatingWebhook({ annotations: fromSecret(source) }));
    await waitForEvent(cluster.api, target, 'Injected');
    await cluster.api.update(withCa(source, ca.cert));
    await waitForBundle(cluster.api, target, [ca]);
    await controller.expectCleanRun();
    expect(() => controller.program.lines().map((line) => JSON.parse(line))).not.toThrow();
  });

  test.for([
    ['a Secret', { secretName: 'metrics-tls' }],
    ['a CA of its own', { dynamic: { enabled: true, leafDuration: '48h' } }],
  ] as const)('serves metrics over TLS from %s, as its ServiceMonitor expects', async ([, tls]) => {
    const where = await restrictedNamespace();
    const { cert, key } = await ca.issue({ hosts: [`cainjector.${where}.svc`] });
    await create(
      secret({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca.cert }, { namespace: where, name: 'metrics-tls' }),
    );
    // The named scope, so that only the feature's own rules can give access to its Secret.
    const sources = { scope: 'named', named: { secrets: ['unused'] } };
    const controller = await install(where, { sources, metrics: { tls }, serviceMonitor: { enabled: true } });

    const monitor = {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: { name: 'cainjector', namespace: where },
    };
    const [{ port, scheme, tlsConfig }] = (await cluster.api.get(monitor)).spec.endpoints;
    await controller.program.waitForPass(async () => {
      const { data } = await cluster.api.get(ref('Secret', tlsConfig.ca.secret.name, where));
      const trust = { ca: Buffer.from(data[tlsConfig.ca.secret.key], 'base64'), servername: tlsConfig.serverName };
      const url = `${scheme}://127.0.0.1:${controller.ports[port]}/metrics`;
      const body = await new Promise((resolve, reject) =>
        get(url, trust, (response) => resolve(text(response))).on('error', reject),
      );
      expect(body).toContain('cainjector_build_info');
    });
    await controller.expectCleanRun();
  });

  test('with everything on, its alerts and dashboard ask only for metrics and labels that a scrape has', async () => {
    const where = await restrictedNamespace();
    const widgets = await installCrd(cluster.api, crd());
    const extra = [
      { group: widgets.spec.group, version: 'v1', resource: 'widgets', namespaced: true, path: 'spec.ca' },
    ];
    const optional = ['issuer', 'monitor', 'serviceMonitor', 'prometheusRule', 'grafanaDashboard', 'networkPolicy'];
    const controller = await install(where, {
      ...Object.fromEntries(optional.map((key) => [key, { enabled: true }])),
      restarts: { enabled: true },
      certificateIssuer: { enabled: true, certManagerLeaseNamespace: where },
      sources: { scope: 'namespace' },
      targets: { extra },
      replicaCount: 2,
    });
    // Ends a watch: the count of restarts has no series until there has been one.
    await cluster.api.delete(widgets);
    await createIssuedWebhook(where);
    const { clientConfig } = await cluster.startWebhook({ ca, namespace: where });
    await create(validatingWebhook({ clientConfig, caBundle: ca.cert }));
    await create({ ...certificate({ namespace: where }), spec: { secretName: 'a', issuerRef: { name: 'absent' } } });

    const tenant = new Tenant(cluster.api, where);
    await tenant.issuer('self');
    const [root, leaf] = [await tenant.ca('root'), await tenant.certificate('leaf', { issuerRef: { name: 'root' } })];
    // It ends within the notice that a CA gets, if nothing renews it.
    await tenant.ownCa('ending', pair(await makeCa({ notAfter: 3600 })));
    await tenant.issued(await tenant.certificate('warned', { issuerRef: { name: 'ending' } }));
    await tenant.issued(leaf);
    await renew(cluster.api, root);
    await tenant.has(leaf, 'Overlap', 'CAChanging');

    const rule = JSON.parse(await kubectl(cluster, 'get', 'prometheusrule/cainjector', `-n=${where}`, '-o=json'));
    const { data } = await cluster.api.get(ref('ConfigMap', 'cainjector-dashboard', where));
    const queries = [
      ...rule.spec.groups[0].rules,
      ...JSON.parse(data['cainjector.json']).panels.flatMap(({ targets }) => targets),
    ].map(({ expr }) => expr);
    expect(queries.filter((expr) => needsOf(expr).metrics.length === 0)).toEqual([]);
    const wanted = queries.filter((expr) => !OF_STANDALONE.test(expr));

    // The issuer has series for its Certificates or for its pause, and never both.
    const read = async () => (await fetch(`http://127.0.0.1:${controller.ports.metrics}/metrics`)).text();
    const issuing = await eventually(async () => /^cainjector_certificate_problem.*/ms.exec(await read())?.input);
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    await create({ ...ref('Lease', 'cert-manager-controller', where), spec: { renewTime } });

    await controller.program.waitForPass(async () => {
      const scrape = new Metrics(issuing + (await read()));
      expect(missingIn(scrape, wanted).join(' ')).toBe('');
    });
    await controller.expectCleanRun();
  });
});

describe('config/', () => {
  test('the kustomize base installs, meets restricted Pod Security and injects every kind', async () => {
    await kubectl(cluster, 'apply', '--kustomize', join(ROOT, 'config/default'));
    await expectPodAdmitted('cainjector-system', 'cainjector');
    const controller = await startDeployment(cluster, 'cainjector-system', 'cainjector');
    await expectInjection('default');
    await controller.expectCleanRun();
  });

  test('the overlay in docs/install.md moves the base to another namespace and image', async () => {
    const directory = tempDir();
    const [overlay] = yamlBlocksOf('docs/install.md', 'With kustomize');
    overlay.resources = [relative(directory, join(ROOT, 'config/default'))];
    writeFileSync(join(directory, 'kustomization.yaml'), JSON.stringify(overlay));
    await kubectl(cluster, 'apply', '--kustomize', directory);
    const controller = await startDeployment(cluster, overlay.namespace, 'cainjector');
    expect(controller.container.image).toContain(overlay.images[0].newName);
    await eventually(() => cluster.api.get(ref('Lease', 'cainjector', overlay.namespace)));
    await controller.expectCleanRun();
  });

  test('the example config file is accepted and takes effect', async () => {
    await cluster.api.apply(namespace('cainjector-system'));
    const target = await create(validatingWebhook({ annotations: fromSecret(await create(caSecret(ca.cert))) }));
    const controller = cluster.spawn([
      `--config=${join(ROOT, 'config/cainjector.example.yaml')}`,
      '--metrics-listen-address=0',
      `--health-probe-bind-address=127.0.0.1:${await freePort()}`,
    ]);
    await waitForBundle(cluster.api, target, [ca]);
    expect((await cluster.api.get(ref('Lease', 'cainjector', 'cainjector-system'))).spec.holderIdentity).toBeTruthy();
    expect((await controller.stop()).code).toBe(0);
  });

  test('every sample is injected, with the chart values that its comment gives', async () => {
    const { api } = cluster;
    const where = await restrictedNamespace();
    await create(configMap({ 'ca.crt': (await makeCa()).cert }, { namespace: where, name: 'corporate-ca' }));
    const controller = await install(where, chartValuesOfSamples());
    await kubectl(cluster, 'apply', '--filename', SAMPLES);
    const targets = objectsOfSamples().filter(({ kind, metadata }) => metadata.annotations && kind !== 'Service');
    onTestFinished(async () => void (await Promise.all(targets.map((target) => api.delete(target)))));

    // What the user and trust-manager would supply.
    await create(caSecret(ca.cert, { namespace: 'sample', name: 'webhook-ca' }));
    await create(configMap({ 'bundle.pem': ca.cert }, { namespace: 'sample', name: 'trust-bundle' }));

    const root = tempDir();
    const init = await startContainer(cluster, ref('Deployment', 'sidecar', 'sample'), 'issue', root);
    expect(await init.program.exited).toMatchObject({ code: 0 });
    const sidecar = await startContainer(cluster, ref('Deployment', 'sidecar', 'sample'), 'renew', root);

    for (const target of targets) await waitForEvent(api, target, 'Injected');
    const webhook = (name: string) => ref('ValidatingWebhookConfiguration', `sample-from-${name}`);
    await eventuallyPasses(async () => expect(await readCertificates(api, webhook('several'))).toHaveLength(3));
    expect(await readBundle(api, webhook('sidecar'))).toBe(readFileSync(join(root, 'tls/serving/ca.crt'), 'utf8'));

    await api.delete(ref('Secret', 'sidecar-tls', 'sample'));
    await sidecar.program.waitFor(() => api.get(ref('Secret', 'sidecar-tls', 'sample')));
    expect((await sidecar.identity.requests()).filter(({ status }) => status === 403)).toEqual([]);
    await controller.expectCleanRun();
  });
});
