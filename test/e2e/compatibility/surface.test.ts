// Released names keep their effect. Every name is spelt out here, so that renaming it in src/ or harness/ fails a test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type ConnectionOptions } from 'node:tls';
import { once } from 'node:events';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import {
  bundlesOf,
  caSecret,
  certificate,
  certificateCrd,
  configMap,
  crd,
  eventually,
  freePort,
  installCrd,
  makeCa,
  namespace,
  readBundle,
  ref,
  rule,
  secret,
  TARGET_KINDS,
  tempDir,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  type KubeObject,
  type Permissions,
  type TestCertificate,
} from '../../../harness/vitest.ts';
import { startReporting } from './metrics.ts';
import { missingFrom, recordsOf } from './records.ts';

const cluster = useCluster();
const FROM_SECRET = 'cert-manager.io/inject-ca-from-secret';
const ALLOWED = { 'cert-manager.io/allow-direct-injection': 'true' };
let ca: TestCertificate, old: TestCertificate;

beforeAll(async () => {
  [ca, old] = [await makeCa({ name: 'current' }), await makeCa({ name: 'old' })];
  await installCrd(cluster.api, certificateCrd());
  await installCrd(cluster.api, crd({ group: 'example.com' }));
  for (const name of ['shop', 'sandbox', 'system']) {
    await cluster.api.create(namespace(name));
    await cluster.api.create(secret({ 'ca.crt': ca.cert }, { name: 'ca', namespace: name, annotations: ALLOWED }));
  }
});

function file(content: string): string {
  const path = join(tempDir(), 'file');
  writeFileSync(path, content);
  return path;
}

/** Creates an object that goes when the test ends. */
async function create(object: KubeObject): Promise<KubeObject> {
  onTestFinished(() => cluster.api.delete(object));
  return cluster.api.create(object);
}

const webhook = (annotations: Record<string, string>, options = {}) =>
  create(validatingWebhook({ annotations, ...options }));

const service = (name: string, secretName: string) =>
  create({
    ...ref('Service'),
    metadata: { name, namespace: 'shop', annotations: { 'cainjector/serving-secret': secretName } },
    spec: { ports: [{ port: 443 }] },
  });

test('annotations', async () => {
  await create(certificate({ name: 'serving', namespace: 'shop' }));
  const issued = { 'cert-manager.io/certificate-name': 'serving' };
  await create(secret({ 'ca.crt': ca.cert }, { name: 'serving-tls', namespace: 'shop', annotations: issued }));
  await create(configMap({ 'ca.crt': ca.cert, other: old.cert }, { name: 'roots', namespace: 'shop' }));
  const shop = { [FROM_SECRET]: 'shop/ca' };
  const sources = (list: string) => webhook({ 'cainjector/sources': list });
  const keyed = configMap({}, { namespace: 'shop', annotations: { ...shop, 'cainjector/key': 'roots.pem' } });
  const expected: [KubeObject, { cert: string }[]][] = [
    [await webhook({ 'cert-manager.io/inject-ca-from': 'shop/serving' }), [ca]],
    [await webhook({ 'cert-manager.io/inject-apiserver-ca': 'true' }), [cluster.ca]],
    [await sources('secret:shop/ca/ca.crt, configmap:shop/roots/other'), [ca, old]],
    [await sources('certificate:shop/serving\napiserver'), [ca, cluster.ca]],
    [await sources('file:corp,configmap:shop/roots'), [old, ca]],
    [await webhook(shop, { caBundle: old.cert }), [old, ca]],
    [await webhook({ ...shop, 'cainjector/rotation': 'merge' }, { caBundle: old.cert }), [old, ca]],
    [await webhook({ ...shop, 'cainjector/rotation': 'replace' }, { caBundle: old.cert }), [ca]],
    [await webhook({ ...shop, 'cainjector/retain': '0s' }, { caBundle: old.cert }), [ca]],
    [await create(keyed), [ca]],
  ];
  for (const build of Object.values(TARGET_KINDS)) expected.push([await create(build({ annotations: shop })), [ca]]);

  const exit = await cluster.run(['--once', '--enable-configmaps-injectable', `--file-source=corp=${file(old.cert)}`]);
  expect(exit.code, exit.output).toBe(0);
  for (const [target, cas] of expected) await waitForBundle(cluster.api, target, cas, { timeout: 0 });
});

/** A flag, its key in the config file, and a value. */
type Setting = [flag: string, key: string, value: unknown];

const FORMS = {
  flags: (settings: Setting[]) =>
    settings.flatMap(([flag, , value]) => [value].flat().map((item) => `--${flag}=${item}`)),
  'config keys'(settings: Setting[]) {
    const config = { apiVersion: 'cainjector.config.cert-manager.io/v1alpha1', kind: 'CAInjectorConfiguration' };
    for (const [, key, value] of settings) {
      const path = key.split('.');
      path.slice(0, -1).reduce((section, name) => (section[name] ??= {}), config)[path.at(-1)!] = value;
    }
    return [`--config=${file(JSON.stringify(config))}`];
  },
};

async function handshake(port: number, options: ConnectionOptions) {
  const socket = connect({ host: '127.0.0.1', port, servername: 'metrics.example.com', ...options });
  try {
    await once(socket, 'secureConnect');
    return { cipher: socket.getCipher().standardName, certificate: socket.getPeerX509Certificate()! };
  } finally {
    socket.destroy();
  }
}

describe.for(Object.keys(FORMS))("the controller's %s", (form) => {
  const start = (settings: Setting[], ...args: string[]) =>
    cluster.spawn([...FORMS[form]([['kubeconfig', 'kubeConfig', cluster.admin.kubeconfig], ...settings]), ...args], {
      env: { KUBECONFIG: undefined },
    });

  test('for a controller that stays', async () => {
    const [metrics, health, lease] = [await freePort(), await freePort(), uniqueName()];
    const leaf = await ca.issue({ hosts: ['metrics.example.com'] });
    const cipher = 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384';
    const annotations = { [FROM_SECRET]: 'shop/ca' };
    const labels = { chosen: 'yes' };
    const untouched = [
      await webhook(annotations),
      await webhook({ [FROM_SECRET]: 'sandbox/ca' }, { labels }),
      await create(TARGET_KINDS.MutatingWebhookConfiguration({ annotations, labels })),
      await create(TARGET_KINDS.APIService({ annotations, labels })),
      await create(TARGET_KINDS.CustomResourceDefinition({ annotations, labels })),
    ];
    const replaced = await webhook(annotations, { labels, caBundle: old.cert });
    const fromFile = await webhook({ 'cainjector/sources': 'file:corp' }, { labels });
    const fromCertificate = await webhook({ 'cert-manager.io/inject-ca-from': 'shop/serving' }, { labels });
    const map = await create(configMap({}, { namespace: 'shop', annotations, labels }));
    const metadata = { name: uniqueName(), namespace: 'shop', annotations, labels };
    const widget = await create({ apiVersion: 'example.com/v1', kind: 'Widget', metadata });
    const issued = uniqueName();
    await service(uniqueName(), issued);

    const program = start([
      ['enable-issuer', 'enableIssuer', true],
      ['v', 'logging.verbosity', 1],
      ['logging-format', 'logging.format', 'json'],
      ['ignore-namespaces', 'ignoreNamespaces', ['sandbox']],
      ['target-selector', 'targetSelector', 'chosen=yes'],
      [
        'enable-mutatingwebhookconfigurations-injectable',
        'enableInjectableConfig.mutatingWebhookConfigurations',
        false,
      ],
      ['enable-customresourcedefinitions-injectable', 'enableInjectableConfig.customResourceDefinitions', false],
      ['enable-apiservices-injectable', 'enableInjectableConfig.apiServices', false],
      ['enable-configmaps-injectable', 'enableConfigmapsInjectable', true],
      ['extra-target', 'extraTarget', ['example.com/v1/widgets=spec.ca:pem']],
      ['enable-certificates-data-source', 'enableDataSourceConfig.certificates', false],
      ['file-source', 'fileSource', [`corp=${file(old.cert)}`]],
      ['rotation', 'rotation', 'replace'],
      ['field-manager', 'fieldManager', 'ours'],
      ['leader-election-namespace', 'leaderElectionConfig.namespace', 'system'],
      ['leader-election-id', 'leaderElectionId', lease],
      ['leader-election-lease-duration', 'leaderElectionConfig.leaseDuration', '14s'],
      ['leader-election-renew-deadline', 'leaderElectionConfig.renewDeadline', '13s'],
      ['leader-election-retry-period', 'leaderElectionConfig.retryPeriod', '2s'],
      ['metrics-listen-address', 'metricsListenAddress', `127.0.0.1:${metrics}`],
      ['health-probe-bind-address', 'healthProbeBindAddress', `127.0.0.1:${health}`],
      ['metrics-tls-cert-file', 'metricsTLSConfig.filesystem.certFile', file(leaf.cert)],
      ['metrics-tls-private-key-file', 'metricsTLSConfig.filesystem.keyFile', file(leaf.key)],
      ['metrics-tls-cipher-suites', 'metricsTLSConfig.cipherSuites', [cipher]],
    ]);

    const injected = await waitForBundle(cluster.api, replaced, [ca]);
    expect(injected.metadata.managedFields.map(({ manager }) => manager)).toContain('ours');
    await waitForEvent(cluster.api, replaced, 'Injected');
    await waitForBundle(cluster.api, fromFile, [old]);
    await waitForBundle(cluster.api, map, [ca]);
    await waitForEvent(cluster.api, fromCertificate, 'SourceNotAllowed');
    await program.waitFor(async () => (await cluster.api.get(widget)).spec?.ca === ca.cert);
    await program.waitFor(() => cluster.api.find(ref('Secret', issued, 'shop')));
    expect((await cluster.api.get(ref('Lease', lease, 'system'))).spec.leaseDurationSeconds).toBe(14);
    for (const path of ['healthz', 'readyz']) {
      await program.waitFor(async () => (await fetch(`http://127.0.0.1:${health}/${path}`)).ok);
    }
    expect(await handshake(metrics, { ca: ca.cert, maxVersion: 'TLSv1.2' })).toMatchObject({ cipher });
    const line = JSON.parse(await program.waitForLog(replaced.metadata.name));
    expect(Object.keys(line)).toEqual(expect.arrayContaining(['ts', 'level', 'msg']));
    expect((await program.stop()).code).toBe(0);
    for (const target of untouched) expect(bundlesOf(await cluster.api.get(target)), target.kind).toEqual(['']);
  });

  test('for metrics TLS of its own making', async () => {
    const [port, name] = [await freePort(), uniqueName()];
    const program = start([
      ['leader-elect', 'leaderElectionConfig.enabled', false],
      ['leader-election-id', 'leaderElectionId', name],
      ['metrics-listen-address', 'metricsListenAddress', `127.0.0.1:${port}`],
      ['metrics-dynamic-serving-ca-secret-namespace', 'metricsTLSConfig.dynamic.secretNamespace', 'system'],
      ['metrics-dynamic-serving-ca-secret-name', 'metricsTLSConfig.dynamic.secretName', name],
      ['metrics-dynamic-serving-dns-names', 'metricsTLSConfig.dynamic.dnsNames', ['metrics.example.com']],
      ['metrics-dynamic-serving-leaf-duration', 'metricsTLSConfig.dynamic.leafDuration', '2h'],
      ['metrics-tls-min-version', 'metricsTLSConfig.minTLSVersion', 'VersionTLS13'],
    ]);
    const { data } = await program.waitFor(() => cluster.api.find(ref('Secret', name, 'system')));
    expect(Object.keys(data).sort()).toEqual(['ca.crt', 'tls.crt', 'tls.key']);
    const trust = { ca: Buffer.from(data['ca.crt'], 'base64') };
    const { certificate } = await program.waitFor(() => handshake(port, trust));
    expect(Math.round((Date.parse(certificate.validTo) - Date.now()) / 3_600_000)).toBe(2);
    await expect(handshake(port, { ...trust, maxVersion: 'TLSv1.2' })).rejects.toThrow(/version/);
    expect(await cluster.api.find(ref('Lease', name, 'kube-system'))).toBeUndefined();
  });

  test('for one run', async () => {
    const runOnce = async (...settings: Setting[]) => (await start([['once', 'once', true], ...settings]).exited).code;
    const target = await webhook({ [FROM_SECRET]: 'shop/ca' }, { caBundle: old.cert });
    for (const setting of [
      ['dry-run', 'dryRun', true],
      ['namespace', 'namespace', 'sandbox'],
      ['only-sources', 'onlySources', ['sandbox/ca']],
      [
        'enable-validatingwebhookconfigurations-injectable',
        'enableInjectableConfig.validatingWebhookConfigurations',
        false,
      ],
    ] satisfies Setting[]) {
      expect(await runOnce(setting), setting[0]).toBe(0);
      expect(await readBundle(cluster.api, target), setting[0]).toBe(old.cert);
    }

    expect(await runOnce(['retain', 'retain', '0s'])).toBe(0);
    expect(await readBundle(cluster.api, target)).toBe(ca.cert);

    const gated = await webhook({ [FROM_SECRET]: 'shop/ca' }, { caBundle: old.cert });
    const gates = form === 'flags' ? 'CAInjectorMerging=false,ServerSideApply=true' : { CAInjectorMerging: false };
    expect(await runOnce(['feature-gates', 'featureGates', gates])).toBe(0);
    expect(await readBundle(cluster.api, gated)).toBe(ca.cert);

    await webhook({ [FROM_SECRET]: 'shop/absent' });
    const started = Date.now();
    expect(await runOnce(['timeout', 'timeout', '1s'])).toBe(1);
    expect(Date.now() - started, 'the default is a minute').toBeLessThan(59_000);
  });

  test("that are cert-manager's, and have no effect", async () => {
    const klog = [
      ...['--add_dir_header', '--alsologtostderr', '--logtostderr', '--one_output', '--skip_headers'],
      ...['--skip_log_headers', '--log_backtrace_at=:0', '--log_dir=/x', '--log_file=/x', '--log_file_max_size=1'],
      '--stderrthreshold=2',
    ];
    const settings: Setting[] = [
      ['enable-profiling', 'enablePprof', true],
      ['profiler-address', 'pprofAddress', 'localhost:6060'],
      ['vmodule', 'logging.vmodule', form === 'flags' ? 'x=1' : [{ filePattern: 'x', verbosity: 1 }]],
      ['log-flush-frequency', 'logging.flushFrequency', '5s'],
      ['logging-options', 'logging.options', { json: { splitStream: true } }],
    ];
    const { code, output } = await start(settings, '--once', '--context=local', ...klog).exited;
    expect(code, output).toBe(0);
  });
});

describe('status and check', () => {
  async function run(...args: string[]) {
    const { code, stdout, stderr } = await cluster.run(args);
    return { code, data: stdout ? parse(stdout) : stderr };
  }

  test('the keys and values of status, and its exit codes', async () => {
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'ready', caBundle: ca.cert });
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'lagging' });
    const item = {
      kind: 'ValidatingWebhookConfiguration',
      namespace: '',
      name: 'ready',
      sources: ['secret:shop/ca'],
      ready: true,
      reason: '',
      message: '',
      certificates: [
        {
          subject: 'CN=current',
          notAfter: ca.notAfter.toISOString().replace('.000', ''),
          sha256: ca.x509.fingerprint256.replaceAll(':', '').toLowerCase(),
        },
      ],
    };
    const items = [{ name: 'lagging', ready: false, reason: 'Pending' }, item];
    for (const format of ['json', 'yaml']) {
      expect(await run('status', '-A', '-o', format)).toMatchObject({ code: 0, data: { items } });
    }
    const kinds = 'vwc,validating,validatingwebhook,mwc,mutating,mutatingwebhook,webhooks,crd,apiservice,cm';
    const selected = await run('status', kinds, '--enable-configmaps-injectable', '--not-ready', '-ojson');
    expect(selected).toMatchObject({ code: 0, data: { items: [items[0]] } });
    expect(await run('status', 'vwc', 'ready', '--wait', '-ojson')).toMatchObject({ code: 0 });
    expect(await run('status', 'vwc/lagging', '--wait', '--timeout=2s', '-ojson')).toMatchObject({ code: 1 });
    expect(await run('status', 'vwc/absent', '-ojson')).toMatchObject({ code: 1 });
  });

  test('the reasons of status', async () => {
    const from = async (source: KubeObject) => ({ [FROM_SECRET]: `default/${(await create(source)).metadata.name}` });
    const reasons = {
      InvalidAnnotation: { [FROM_SECRET]: 'no-namespace' },
      SourceEmpty: await from(caSecret('')),
      SourceExpired: await from(caSecret((await makeCa({ notAfter: -60 })).cert)),
      SourceInvalid: await from(caSecret('no certificate')),
      SourceNotAllowed: await from(secret({ 'ca.crt': ca.cert })),
      SourceNotFound: { [FROM_SECRET]: 'shop/absent' },
    };
    for (const [reason, annotations] of Object.entries(reasons))
      await webhook(annotations, { name: reason.toLowerCase() });
    const items = Object.keys(reasons).map((reason) => ({ name: reason.toLowerCase(), ready: false, reason }));
    expect(await run('status', 'vwc', '--sort-by=name', '-ojson')).toMatchObject({ code: 0, data: { items } });
  });

  test('the keys, codes and exit codes of check', async () => {
    const server = await cluster.startWebhook({ ca });
    const { clientConfig } = server;
    await webhook({}, { name: 'works', clientConfig, caBundle: ca.cert });
    expect(await run('check', 'vwc/works', '-ojson')).toMatchObject({ code: 0, data: { findings: [] } });

    const misnamed = await cluster.startWebhook({ certificate: await ca.issue({ hosts: ['other'] }) });
    const expired = await cluster.startWebhook();
    expired.setCertificate(await ca.issue({ hosts: expired.hosts, notAfter: -60 }));
    const broken = {
      NoBundle: { clientConfig },
      UnknownAuthority: { clientConfig, caBundle: old.cert },
      NameMismatch: { clientConfig: misnamed.clientConfig, caBundle: ca.cert },
      ServingExpired: { clientConfig: expired.clientConfig, caBundle: ca.cert },
      ServiceMissing: { caBundle: ca.cert },
      PortMissing: { clientConfig: { service: { ...clientConfig.service, port: 1 } }, caBundle: ca.cert },
    };
    for (const [code, options] of Object.entries(broken)) await webhook({}, { name: code.toLowerCase(), ...options });
    const { code, data } = await run('check', 'vwc', '-ojson');
    expect(code).toBe(1);
    for (const code of Object.keys(broken)) {
      const finding = { severity: 'error', code, kind: 'ValidatingWebhookConfiguration', name: code.toLowerCase() };
      expect(data.findings).toContainEqual(expect.objectContaining({ ...finding, message: expect.any(String) }));
    }
  });

  test('check -f: an error exits 1 and names its place, and a warning exits 0', async () => {
    const check = (object: KubeObject) => run('check', '-f', file(JSON.stringify(object)), '-ojson');
    const placeholder = validatingWebhook({ annotations: { [FROM_SECRET]: 'shop/ca' }, caBundle: '\n' });
    expect(await check(placeholder)).toMatchObject({
      code: 1,
      data: { findings: [{ severity: 'error', code: 'Placeholder', message: expect.stringMatching(/file:1: /) }] },
    });
    expect(await check(validatingWebhook())).toMatchObject({
      code: 0,
      data: { findings: [{ severity: 'warning', code: 'NoBundle' }] },
    });
  });
});

test("issue exits 1 for someone else's Secret", async () => {
  expect((await cluster.run(['issue', '--secret=shop/ca', '--host=localhost'])).code).toBe(1);
});

/** The rules behind recorded lines such as `in shop: /secrets/ca get`. */
function permissionsFrom(lines: string[]): Permissions {
  const permissions = { rules: [], namespaceRules: {} };
  for (const line of lines) {
    const [, namespace, group, resource, name, verb] = /^(?:in (\S+)|everywhere): (.*?)\/(.*)\/(.*) (\w+)$/.exec(line)!;
    const rules = namespace ? (permissions.namespaceRules[namespace] ??= []) : permissions.rules;
    rules.push(rule(group, [resource], [verb], name === '*' ? undefined : [name]));
  }
  return permissions;
}

describe.for(recordsOf('chart'))("under the arguments and RBAC of $version's chart", ({ record }) => {
  test.for(['defaults', 'cluster', 'namespace', 'named'])('%s: it works, and is refused nothing', async (name) => {
    const { objects, permissions, values } = record.cases[name];
    const { args } = objects['Deployment system/cainjector'].spec.template.spec.containers[0];
    const identity = await cluster.identity(permissionsFrom(permissions));
    const labels = { app: 'cainjector' };
    const targets = [await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'from-ca', labels })];
    if (values.issuer) {
      for (const name of ['issued', 'issued-ca']) await cluster.api.delete(ref('Secret', name, 'shop'));
      await service('issued', 'issued');
      targets.push(await webhook({ [FROM_SECRET]: 'shop/issued' }, { name: 'from-issuer', labels }));
    }
    const listeners = ['--metrics-listen-address', '--health-probe-bind-address'];
    for (const flag of listeners) args.push(`${flag}=127.0.0.1:${await freePort()}`);
    const program = cluster.spawn(args, { env: { KUBECONFIG: identity.kubeconfig } });
    for (const target of targets) await program.waitFor(() => readBundle(cluster.api, target).then(Boolean));
    await program.waitFor(async () => (await fetch(`http://${args.at(-1).split('=')[1]}/readyz`)).ok);
    await program.waitFor(async () => (await identity.requests()).some(({ resource }) => resource === 'events'));
    expect((await program.stop()).code).toBe(0);
    // The audit log lags a little. Watches end last.
    const requests = await eventually(async () => {
      const all = await identity.requests();
      return !all.some(({ open }) => open) && all;
    });
    expect(requests.filter(({ status }) => status === 403).map(({ verb, uri }) => `${verb} ${uri}`)).toEqual([]);
  });
});

test.for(recordsOf('metrics'))('every metric of $version is there, with its type and labels', async ({ record }) => {
  const { args, ...recorded } = record;
  const { controller, scrape } = await startReporting(cluster, args);
  await cluster.own(controller).waitForPass(async () => expect(missingFrom(await scrape(), recorded)).toEqual([]));
});
