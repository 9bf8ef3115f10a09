import { writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventuallyPasses, makeCa, tempDir, useCluster } from '../../../harness/vitest.ts';

const cluster = useCluster();
const ca = await makeCa();
const [first, second] = await Promise.all(['first', 'second'].map((name) => ca.issue({ name, hosts: ['127.0.0.1'] })));

function files() {
  const dir = tempDir();
  const [cert, key] = [join(dir, 'tls.crt'), join(dir, 'tls.key')];
  const write = (pair) => (writeFileSync(cert, pair.cert), writeFileSync(key, pair.key));
  return { write, args: [`--metrics-tls-cert-file=${cert}`, `--metrics-tls-private-key-file=${key}`] };
}

/** Scrapes on a new connection, and resolves with the name on the certificate. */
function scrape({ url }, options = {}) {
  return new Promise((resolve, reject) => {
    get(`${url.replace('http', 'https')}/metrics`, { ca: ca.cert, agent: false, ...options }, (response) => {
      const { CN } = response.socket.getPeerCertificate().subject;
      response
        .toArray()
        .then(
          (body) => (String(body).includes('cainjector_build_info') ? resolve(CN) : reject(new Error('no metrics'))),
          reject,
        );
    }).on('error', reject);
  });
}

async function serve(args) {
  const controller = await cluster.startController(args, { ready: false });
  await controller.waitForLog('Started');
  return controller;
}

test('serves the certificate from the files, keeps it while they are broken, and takes the next one', async () => {
  const { write, args } = files();
  write(first);
  const controller = await serve(args);
  expect(await scrape(controller)).toBe('first');
  write({ cert: second.cert, key: first.key });
  await controller.waitForLog('The previous certificate stays in use');
  expect(await scrape(controller)).toBe('first');
  write(second);
  await eventuallyPasses(async () => expect(await scrape(controller)).toBe('second'));
  expect(controller.output).not.toContain(first.key.split('\n')[1]);
});

test('refuses to start with files that are no key pair', async () => {
  const { write, args } = files();
  write({ cert: first.cert, key: '' });
  const { code, stderr } = await cluster.run([...args, '--metrics-listen-address=127.0.0.1:0']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^cainjector: .*tls\.crt and .*tls\.key are not a certificate and its key.*\n$/);
});

test("limits the version and the cipher suites by Go's names", async () => {
  const { write, args } = files();
  write(first);
  const modern = await serve([...args, '--metrics-tls-min-version=VersionTLS13']);
  await expect(scrape(modern, { maxVersion: 'TLSv1.2' })).rejects.toThrow();
  expect(await scrape(modern)).toBe('first');

  const suites = 'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384';
  const limited = await serve([...args, `--metrics-tls-cipher-suites=${suites}`]);
  const using = (ciphers) => scrape(limited, { maxVersion: 'TLSv1.2', ciphers });
  expect(await using('ECDHE-ECDSA-CHACHA20-POLY1305')).toBe('first');
  expect(await using('ECDHE-ECDSA-AES256-GCM-SHA384')).toBe('first');
  await expect(using('ECDHE-ECDSA-AES128-GCM-SHA256')).rejects.toThrow();
  expect(await scrape(limited, { minVersion: 'TLSv1.3' })).toBe('first');
});
