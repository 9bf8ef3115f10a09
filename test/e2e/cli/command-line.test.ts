import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  caSecret,
  eventsOf,
  freePort,
  fromSecret,
  INJECT_FROM_SECRET,
  isWrite,
  makeCa,
  mutatingWebhook,
  PROGRAM,
  readBundle,
  runOk,
  ROOT,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForBundle,
  withCa,
} from '../../../harness/vitest.ts';

const cluster = useCluster();
const [a, b] = await Promise.all([makeCa({ name: 'first' }), makeCa({ name: 'second' })]);
const HEADER = 'apiVersion: cainjector.config.cert-manager.io/v1alpha1\nkind: CAInjectorConfiguration\n';

function file(content) {
  const path = join(cluster.dir, uniqueName('config'));
  writeFileSync(path, content);
  return path;
}

/** A source and a target that holds another CA, with a selector that keeps a run from the other tests' targets. */
async function scene(build = validatingWebhook) {
  const labels = { test: uniqueName() };
  const source = await cluster.api.create(caSecret(b.cert));
  const target = await cluster.api.create(build({ labels, annotations: fromSecret(source), caBundle: a.cert }));
  return { source, target, labels, only: `--target-selector=test=${labels.test}` };
}

const runAsController = (...args) => cluster.run([`--kubeconfig=${cluster.controller.kubeconfig}`, ...args]);

describe('usage', () => {
  test('--help is grouped and has examples, and --version is that of the package', async () => {
    const { code, stdout } = await cluster.run(['--help']);
    expect(code).toBe(0);
    for (const heading of ['Commands', 'Scope', 'Leader election', 'Examples'])
      expect(stdout).toContain(`\n${heading}:\n`);
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    expect(await cluster.run(['--version'])).toMatchObject({ code: 0, stdout: `cainjector ${version}\n` });
  });

  test.each([
    [['--namespce=a'], /"--namespce".*--namespace\?/],
    [['--leader-elect', 'false'], /--flag=false/],
    [['stauts'], /"status"/],
    [['--namespace=a', '--ignore-namespaces=b'], /exclude each other/],
    [['--rotation=\u001b[2J\nx'], /"\\u001b\[2J\\nx"/],
  ])('%j exits 2 with one line', async (args, message) => {
    const { code, stdout, stderr } = await cluster.run(args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(/^cainjector: .*\n$/);
    expect(stderr).toMatch(message);
  });

  test("upstream's flags that have no effect get one warning", async () => {
    const { only } = await scene();
    const inert = [
      '--enable-profiling',
      '--profiler-address=localhost:6060',
      '--vmodule=a=2',
      '--log-flush-frequency=5s',
      '--log_dir=/tmp',
    ];
    const { code, stderr } = await runAsController(
      '--once',
      only,
      '--feature-gates=ServerSideApply=true',
      '--logtostderr',
      ...inert,
    );
    expect(code).toBe(0);
    expect(stderr).toMatch(
      /^.* WARN .*no effect: --enable-profiling, --profiler-address, --vmodule, --log-flush-frequency, --log-dir\.\n$/,
    );
  });
});

describe('the config file', () => {
  const yaml = `${HEADER}once: true\nfeatureGates:\n  CAInjectorMerging: false\n`;
  const json = {
    apiVersion: 'cainjector.config.cert-manager.io/v1alpha1',
    kind: 'CAInjectorConfiguration',
    once: true,
    rotation: 'replace',
  };

  test.each([
    ['CRLF', yaml.replaceAll('\n', '\r\n')],
    ['CR', yaml.replaceAll('\n', '\r')],
    ['a BOM', `\ufeff${yaml}`],
    ['UTF-16', Buffer.from(`\ufeff${yaml}`, 'utf16le')],
    ['comments and document marks', `# ours\n---\n${yaml.replace('true', 'true # now')}---\n`],
    ['JSON', JSON.stringify(json, null, '\t')],
  ])('reads the same with %s', async (_, content) => {
    const { target, only } = await scene();
    expect(await runAsController(`--config=${file(content)}`, only)).toMatchObject({ code: 0, stderr: '' });
    expect(await readBundle(cluster.api, target)).toBe(b.cert);
  });

  test('may be a pipe', async () => {
    const { target, only } = await scene();
    const script = '"$0" "$1" --config <(printf %s "$2") --kubeconfig <(cat "$3") "$4"';
    const args = ['-c', script, process.execPath, PROGRAM, yaml, cluster.controller.kubeconfig, only];
    expect(await cluster.run(args, { executable: 'bash' })).toMatchObject({ code: 0, stderr: '' });
    expect(await readBundle(cluster.api, target)).toBe(b.cert);
  });

  test.each([
    ['--config', 2],
    ['--kubeconfig', 1],
  ])('as %s, a pipe with no writer and a device with no end are refused', async (flag, code) => {
    const fifo = join(cluster.dir, uniqueName('fifo'));
    await runOk('mkfifo', [fifo]);
    for (const [path, cause] of [
      [fifo, 'nothing writes to'],
      ['/dev/zero', 'larger than'],
    ])
      expect(await cluster.run([flag, path, '--once'])).toMatchObject({ code, stderr: expect.stringContaining(cause) });
  });

  test("takes all of upstream's keys, finds files beside itself, and gives way to flags", async () => {
    const { target, source, labels, only } = await scene();
    const switchedOff = await cluster.api.create(mutatingWebhook({ labels, annotations: fromSecret(source) }));
    const config = file(`${HEADER}
kubeConfig: ${basename(cluster.controller.kubeconfig)}
namespace: ""
ignoreNamespaces: [default]
leaderElectionConfig: { enabled: true, namespace: kube-system, leaseDuration: 1m0s, renewDeadline: 40000000000, retryPeriod: 15s }
enableDataSourceConfig: { certificates: true }
enableInjectableConfig:
  { validatingWebhookConfigurations: true, mutatingWebhookConfigurations: false, customResourceDefinitions: true, apiServices: null }
enablePprof: false
pprofAddress: localhost:6060
logging: { format: json, flushFrequency: 5s, verbosity: 2, vmodule: [{ filePattern: a, verbosity: 1 }], options: { json: { infoBufferSize: "0" } } }
featureGates: { CAInjectorMerging: false }
metricsListenAddress: 127.0.0.1:0
metricsTLSConfig: { cipherSuites: [], minTLSVersion: VersionTLS13, filesystem: {}, dynamic: { leafDuration: 168h0m0s } }
`);
    const args = [
      '--config',
      config,
      '--once',
      only,
      '--ignore-namespaces=other',
      '--feature-gates=ServerSideApply=true',
    ];
    const { code, stderr } = await cluster.run(args, { env: { KUBECONFIG: '/absent' } });
    expect(code).toBe(0);
    expect(await readBundle(cluster.api, target)).toBe(b.cert);
    expect(await readBundle(cluster.api, switchedOff)).toBe('');
    const entries = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(entries).toContainEqual(
      expect.objectContaining({ level: 'info', reason: 'Injected', name: target.metadata.name }),
    );
  });

  test.each([
    [`${HEADER}namespce: a\n`, /unknown key "namespce"\. Did you mean namespace\?/],
    [`${HEADER}leaderElection:\n  enabled: false\n`, /Did you mean leaderElectionConfig\?/],
    [`${HEADER}logging:\n  verbosty: 1\n`, /Did you mean logging\.verbosity\?/],
    [`${HEADER}logging: 2\n`, /logging must be a mapping/],
    [`${HEADER}namespace: [a]\n`, /namespace must be a single value/],
    [`${HEADER}timeout: soon\n`, /"soon" for timeout/],
    [
      `${HEADER}leaderElectionConfig:\n  leaseDuration: 60\n`,
      /"60" for leaderElectionConfig.leaseDuration.*such as 30s/,
    ],
    [`${HEADER}retain: 604800000\n`, /for retain.*such as 30s/],
    [`${HEADER}once: true\nonce: false\n`, /line 4 is not valid YAML \(duplicate key\)/],
    [`${HEADER}---\n${HEADER}`, /2 YAML documents/],
    ['once: true\n', /must have "apiVersion: cainjector/],
    ['', /must have "apiVersion: cainjector/],
  ])('refuses %j in one line', async (content, message) => {
    const { code, stderr } = await cluster.run([`--config=${file(content)}`, '--once']);
    expect(code).toBe(2);
    expect(stderr).toMatch(/^cainjector: config file .*\n$/);
    expect(stderr).toMatch(message);
  });
});

describe('--once', () => {
  test('injects, writes its Event, touches no Lease and exits 0', async () => {
    const { target, only } = await scene();
    const since = cluster.audit.mark();
    expect(await runAsController('--once', only)).toMatchObject({ code: 0, stdout: '1 target ready.\n', stderr: '' });
    expect(await readBundle(cluster.api, target)).toBe(a.cert + b.cert);
    expect(await eventsOf(cluster.api, target)).toMatchObject([{ reason: 'Injected' }]);
    expect((await cluster.controller.requests(since)).map(({ resource }) => resource)).not.toContain('leases');
  });

  test('waits for a source that comes late', async () => {
    const { target, source, only } = await scene();
    await cluster.api.delete(source);
    const running = cluster.spawn(['--once', only]);
    await running.waitForLog('SourceNotFound');
    await cluster.api.create(withCa(source, b.cert));
    expect(await running.exited).toMatchObject({ code: 0 });
    expect(await readBundle(cluster.api, target)).toBe(a.cert + b.cert);
  });

  test('injects what it can, and exits 1 with the reasons when the time is up', async () => {
    const { target, labels, only } = await scene();
    const broken = await cluster.api.create(
      validatingWebhook({ labels, annotations: { [INJECT_FROM_SECRET]: 'default/absent' } }),
    );
    const { code, stderr } = await runAsController('--once', '--timeout=8s', only);
    expect(code).toBe(1);
    expect(stderr).toContain(
      `Not ready after 8s:\n  ValidatingWebhookConfiguration ${broken.metadata.name}: SourceNotFound: `,
    );
    expect(await readBundle(cluster.api, target)).toBe(a.cert + b.cert);
  });

  test('exits 1 when it may not list the targets, rather than finding none', async () => {
    const { kubeconfig } = await cluster.identity();
    const { code, stderr } = await cluster.run(['--once', '--dry-run', `--kubeconfig=${kubeconfig}`]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/apiservices.* cannot be listed: .*Grant get, list, watch and patch/);
  });
});

describe('--dry-run', () => {
  const changes = async (since) =>
    (await cluster.controller.requests(since)).filter(({ verb }) => !['get', 'list', 'watch'].includes(verb));

  test('with --once prints each certificate that would come and go', async () => {
    const { target, only } = await scene();
    const { code, stdout } = await runAsController('--once', '--dry-run', '--rotation=replace', only);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /would inject from secret:default\/\S+ 1 certificate added, 1 removed\n {2}\+ CN=second.*\n {2}- CN=first.*\n1 of 1 target would/,
    );
    expect(await readBundle(cluster.api, target)).toBe(a.cert);
  });

  test('alone follows changes, and writes no bundle, Event or Lease', async () => {
    const { source, only } = await scene();
    const since = cluster.audit.mark();
    const controller = await cluster.startController(['--dry-run', '--leader-elect', only]);
    await controller.waitForLog('+ CN=second');
    await cluster.api.delete(source);
    await controller.waitForLog('SourceNotFound');
    expect(await controller.stop()).toMatchObject({ code: 0 });
    expect(await cluster.controller.requests(since)).not.toEqual([]);
    expect(await changes(since)).toEqual([]);
  });
});

describe('a running controller', () => {
  test('logs only its start when all is well, and writes under --field-manager', async () => {
    const { target, only } = await scene();
    const since = cluster.audit.mark();
    const controller = await cluster.startController([only, '--field-manager=ours & co']);
    const { metadata } = await waitForBundle(cluster.api, target, [a, b]);
    expect(metadata.managedFields.map(({ manager }) => manager)).toContain('ours & co');
    expect((await controller.stop()).stderr).toMatch(/^\S+ INFO {2}Started\. .*\n$/);
    expect((await cluster.controller.requests(since)).filter(isWrite)).toHaveLength(1);
  });

  test('serves the probes, and no metrics, on --health-probe-bind-address', async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    await cluster.startController(['--target-selector=none', `--health-probe-bind-address=${new URL(url).host}`]);
    const statuses = await Promise.all(
      ['/healthz', '/readyz', '/metrics'].map(async (path) => (await fetch(url + path)).status),
    );
    expect(statuses).toEqual([200, 200, 404]);
  });

  test.each(['--metrics-listen-address', '--health-probe-bind-address'])(
    'names %s when its port is in use',
    async (flag) => {
      const taken = createServer().listen(0, '127.0.0.1');
      await once(taken, 'listening');
      const { code, stderr } = await cluster.run([
        '--metrics-listen-address=0',
        `${flag}=127.0.0.1:${taken.address().port}`,
      ]);
      taken.close();
      expect(code).toBe(1);
      expect(stderr).toMatch(new RegExp(`^cainjector: cannot listen .* already in use.* ${flag}\\.\n$`));
    },
  );
});
