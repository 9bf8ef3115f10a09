// What the issuer makes, in front of the API server's own TLS client.
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { Traffic } from '../../../demo/traffic.ts';
import {
  admissionCall,
  eventuallyPasses,
  fromSecret,
  nameOf,
  runOk,
  tempDir,
  useCluster,
  validatingWebhook,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { SecretPair, type Served, servedIn } from './stored.ts';

const cluster = useCluster();
beforeAll(async () => void (await cluster.startController()));

/** Loads the directory's files `delay` milliseconds after each change. Returns the CAs that it has served under. */
function follow(server: WebhookServer, dir: string, delay: number): Set<string> {
  let last = servedIn(dir);
  const signers = new Set<string>();
  const load = (files: Served) => {
    server.setCertificate(files);
    signers.add(files.signer);
  };
  const timer = setInterval(() => {
    try {
      const files = servedIn(dir);
      if (files.cert !== last.cert) setTimeout(load, delay, (last = files));
    } catch {
      // The reads straddled a switch. A server would keep what it has, and look again.
    }
  }, 50);
  onTestFinished(() => clearInterval(timer));
  load(last);
  return signers;
}

async function register(server: WebhookServer, pair: SecretPair, annotations = {}) {
  const configuration = await cluster.api.create(
    validatingWebhook({
      clientConfig: server.clientConfig,
      intercept: true,
      annotations: { ...fromSecret(pair.leaf), ...annotations },
    }),
  );
  await eventuallyPasses(() => admissionCall(cluster.api, configuration), { what: 'the first admission call' });
  return configuration;
}

test('no call fails through three CA generations, also when the server is late by half the overlap', async () => {
  const OVERLAP = 4000;
  const [prompt, late] = [await cluster.startWebhook(), await cluster.startWebhook()];
  const pair = new SecretPair(cluster.api);
  const dir = tempDir();
  const issuer = cluster.spawn([
    'issue',
    pair.flag,
    `--dir=${dir}`,
    ...[prompt, late].map(({ service }) => `--service=${nameOf(service)}`),
    ...['--duration=12s', '--ca-duration=24s', `--overlap=${OVERLAP}ms`, '--watch'],
  ]);
  await issuer.waitForLog('holds a certificate');
  const generations = [follow(prompt, dir, 0), follow(late, dir, OVERLAP / 2)];
  // With `replace`, only what the issuer publishes is trusted.
  const configurations = await Promise.all([
    register(prompt, pair),
    register(late, pair, { 'cainjector/rotation': 'replace' }),
  ]);
  const traffic = configurations.map((configuration) => new Traffic(cluster.api, configuration));
  try {
    await issuer.waitFor(() => generations.every(({ size }) => size >= 3), { timeout: 90_000 });
    await Promise.all(traffic.map((calls) => calls.more(20)));
  } finally {
    await Promise.all(traffic.map((calls) => calls.stop()));
  }
  for (const server of [prompt, late]) {
    expect(server.calls).toBeGreaterThan(100);
    expect(server.handshakes).toBeGreaterThanOrEqual(server.calls);
  }
});

const MAX_NAME = `${'a'.repeat(63)}.${'b'.repeat(63)}.${'c'.repeat(63)}.${'d'.repeat(61)}`;

test.each([
  ['the defaults', []],
  ['long names', [`--host=${MAX_NAME}`, '--host=*.example.com']],
  ['IPv6 addresses', ['--host=::1', '--host=2001:db8::1', '--host=::ffff:127.0.0.1']],
  ['dates past 2049', ['--duration=30000d', '--ca-duration=100000d']],
])('the API server and strict OpenSSL accept a certificate with %s', async (_, args) => {
  const server = await cluster.startWebhook({ name: `${'w'.repeat(55)}${Date.now() % 1e8}` });
  const pair = new SecretPair(cluster.api);
  const dir = tempDir();
  const exit = await cluster.run(['issue', pair.flag, `--dir=${dir}`, `--service=${nameOf(server.service)}`, ...args]);
  expect(exit.code, exit.output).toBe(0);

  server.setCertificate(servedIn(dir));
  await register(server, pair);
  const hosts = args.filter((arg) => /^--host=[^*]/.test(arg)).map((arg) => arg.replace(/--host=(::ffff:)?/, ''));
  for (const host of [...server.hosts, ...hosts]) {
    const name = [/^[\d.]+$|:/.test(host) ? '-verify_ip' : '-verify_hostname', host];
    const strict = ['-x509_strict', '-check_ss_sig', '-purpose', 'sslserver', '-CAfile', join(dir, 'ca.crt')];
    expect(await runOk('openssl', ['verify', ...strict, ...name, join(dir, 'tls.crt')])).toContain(': OK');
  }
});
