// The controller's released annotations, reasons, flags and config keys keep their effect. Every name is spelt out here,
// so that renaming it in src/ or harness/ fails a test.
import { once } from 'node:events';
import { connect, type ConnectionOptions } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  bundlesOf,
  configMap,
  freePort,
  readBundle,
  ref,
  secret,
  startUrlWebhook,
  TARGET_KINDS,
  uniqueName,
  waitForBundle,
  waitForEvent,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { certificate, certManagerLease, conditionOf, isReady, issuer } from './certificates.ts';
import { ALLOWED, ca, file, FROM_CERTIFICATE, FROM_SECRET, old, useScene } from './scene.ts';

const { cluster, create, webhook, service } = useScene();

test('annotations', async () => {
  await create(certificate('shop', 'serving'));
  const issued = { 'cert-manager.io/certificate-name': 'serving' };
  await create(secret({ 'ca.crt': ca.cert }, { name: 'serving-tls', namespace: 'shop', annotations: issued }));
  await create(configMap({ 'ca.crt': ca.cert, other: old.cert }, { name: 'roots', namespace: 'shop' }));
  const distrust = { 'cainjector/distrust': old.x509.fingerprint256 };
  await create(
    secret({ 'ca.crt': ca.cert }, { name: 'distrusting', namespace: 'shop', annotations: { ...ALLOWED, ...distrust } }),
  );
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
    [await webhook({ ...shop, ...distrust }, { caBundle: old.cert }), [ca]],
    [await webhook({ [FROM_SECRET]: 'shop/distrusting' }, { caBundle: old.cert }), [ca]],
    [await webhook({ [FROM_CERTIFICATE]: 'none' }, { caBundle: old.cert }), [old]],
    [await create(keyed), [ca]],
  ];
  for (const build of Object.values(TARGET_KINDS)) expected.push([await create(build({ annotations: shop })), [ca]]);

  const exit = await cluster.run(['--once', '--enable-configmaps-injectable', `--file-source=corp=${file(old.cert)}`]);
  expect(exit.code, exit.output).toBe(0);
  for (const [target, cas] of expected) await waitForBundle(cluster.api, target, cas, { timeout: 0 });
});

test('the reasons of Certificates and issuers', async () => {
  const inShop = (name: string, data: Record<string, string>, annotations = {}) =>
    create(secret(data, { name, namespace: 'shop', annotations }));
  const leaf = await ca.issue({ hosts: ['localhost'] });
  const pair = { 'tls.crt': leaf.cert, 'tls.key': leaf.key };
  await inShop('no-ca', pair);
  await inShop('other-key-tls', { 'tls.key': leaf.key });
  await inShop('taken-tls', pair, { 'cainjector/owner': 'command' });
  const pkcs12 = { create: true, passwordSecretRef: { name: 'absent', key: 'password' } };
  const from = (name: string) => certificate('shop', `from-${name}`, { issuerRef: { name } });
  const expected: [KubeObject, string][] = [
    [issuer('shop', 'self'), 'IsReady'],
    [issuer('shop', 'no-secret', { ca: { secretName: 'absent' } }), 'ErrGetKeyPair'],
    [issuer('shop', 'no-ca', { ca: { secretName: 'no-ca' } }), 'ErrInvalidKeyPair'],
    [issuer('shop', 'acme', { acme: {} }), 'Unsupported'],
    [certificate('shop', 'good'), 'Ready'],
    [certificate('shop', 'brief', { duration: '1m' }), 'InvalidSpec'],
    [certificate('shop', 'taken'), 'SecretConflict'],
    [certificate('shop', 'keystore', { keystores: { pkcs12 } }), 'PasswordNotFound'],
    [certificate('shop', 'other-key', { privateKey: { rotationPolicy: 'Never' } }), 'CannotRegenerateKey'],
    [certificate('shop', 'large', { dnsNames: Array(3000).fill('a-rather-long-name.example.com') }), 'LimitExceeded'],
    [from('absent'), 'IssuerNotFound'],
    [from('no-secret'), 'IssuerNotReady'],
    [from('acme'), 'Unsupported'],
  ];
  for (const [object] of expected) await create(object);
  const controller = await cluster.startController(['--enable-certificate-issuer'], {
    kubeconfig: cluster.admin.kubeconfig,
  });
  for (const [object, reason] of expected) {
    await controller.waitForPass(async () =>
      expect(conditionOf(await cluster.api.get(object), 'Ready'), object.metadata.name).toMatchObject({ reason }),
    );
  }
  await waitForEvent(cluster.api, certificate('shop', 'good'), 'Issued');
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

  test('for Certificates and the monitor', async () => {
    const [port, name] = [await freePort(), uniqueName()];
    await create(secret({ 'tls.crt': ca.cert, 'tls.key': ca.key }, { name, namespace: 'system' }));
    await create(issuer(undefined, name, { ca: { secretName: name } }));
    const wanted = await create(certificate('shop', name, { issuerRef: { name, kind: 'ClusterIssuer' } }));
    const program = start([
      ['leader-elect', 'leaderElectionConfig.enabled', false],
      ['metrics-listen-address', 'metricsListenAddress', `127.0.0.1:${port}`],
      ['enable-certificate-issuer', 'enableCertificateIssuer', true],
      ['cluster-resource-namespace', 'clusterResourceNamespace', 'system'],
      ['cert-manager-lease-namespace', 'certManagerLeaseNamespace', 'sandbox'],
      ['enable-monitor', 'enableMonitor', true],
      ['monitor-interval', 'monitorInterval', '1s'],
    ]);
    const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    await program.waitFor(async () => isReady(await cluster.api.get(wanted)));

    // A change to a server shows only at the next interval, and the default is a minute.
    const server = await startUrlWebhook({ ca });
    onTestFinished(() => server.stop());
    await webhook({}, { clientConfig: server.clientConfig, caBundle: ca.cert });
    await program.waitForPass(async () => expect(await scrape()).toMatch(/state="verified"} 1/));
    await server.useCa(old);
    await program.waitForPass(async () => expect(await scrape()).toContain('code="UnknownAuthority"'));

    await create(certManagerLease('sandbox'));
    await program.waitForPass(async () => expect(await scrape()).toContain('reason="CertManagerRunning"'));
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
