// What only some releases of Go and Node can do. The API server is real; a proxy answers /version for newer ones.
import { once } from 'node:events';
import { createServer } from 'node:net';
import tls from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startHttpProxy } from '../../../harness/faults/index.ts';
import {
  der,
  type Draft,
  draftCa,
  EXTENSIONS,
  HAS_ML_DSA,
  keyOf,
  mlDsaKey,
  sequence,
  signDraft,
  toPem,
} from '../../../harness/raw-certificates.ts';
import {
  admissionCall,
  caSecret,
  eventuallyPasses,
  fromSecret,
  type KubeObject,
  makeCa,
  readBundle,
  rule,
  uniqueName,
  useCluster,
  validatingWebhook,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { hasGroup } from '../../../src/diagnose/tls/context.ts';
import { serveShape } from './shapes.ts';
import { findingsOf, saying } from './verdicts.ts';

// Else an OpenSSL without ML-DSA would not serve a certificate that is signed with it.
tls.DEFAULT_CIPHERS += ':@SECLEVEL=0';
const cluster = useCluster({ permissions: { rules: [rule('*', ['*'], ['*'])] } });
const ca = await makeCa();

/** The flag that leads to the API server, which then claims this minor version. */
async function asVersion(minor: number): Promise<string> {
  const proxy = await startHttpProxy(cluster);
  onTestFinished(() => proxy.stop());
  const body = JSON.stringify({ major: '1', minor: String(minor) });
  proxy.plant(
    ({ path }) => path === '/version',
    () => ({ status: 200, body }),
  );
  return `--kubeconfig=${proxy.kubeconfig}`;
}

async function check({ metadata }: KubeObject, minor: number): Promise<{ verified: boolean; findings: KubeObject[] }> {
  const args = ['check', `vwc/${metadata.name}`, '--dial-timeout=30s', await asVersion(minor)];
  const [text, data] = await Promise.all([cluster.run(args), cluster.run([...args, '-ojson'])]);
  return { verified: text.stdout.includes('verified 1 of 1'), findings: findingsOf(data) };
}

const VERIFIED = { verified: true, findings: [] };
const notVerified = (severity: string, code: string, text: string): object => ({
  verified: false,
  findings: [saying(severity, code, text)],
});

/** Serves a leaf for the server's name and these others, under the CA, and gives that CA's PEM. */
function serveUnder(root: Draft, server: WebhookServer, ...names: Buffer[]): string {
  const extensions = [{ id: EXTENSIONS.altNames, value: sequence(der(0x82, server.hosts[0]), ...names) }];
  const leaf = draftCa('leaf', { key: keyOf('P-256', 1), extensions });
  const key = leaf.key.privateKey.export({ type: 'pkcs8', format: 'pem' });
  server.setCertificate({ cert: toPem(signDraft(leaf, root)), key });
  return toPem(signDraft(root));
}

test('an IPv4-mapped address among the names is refused from Kubernetes 1.38', async () => {
  const server = await cluster.startWebhook();
  const mapped = der(0x87, Buffer.from('00000000000000000000ffff0a000001', 'hex'));
  const caBundle = serveUnder(draftCa('root'), server, mapped);
  const target = await cluster.api.create(validatingWebhook({ clientConfig: server.clientConfig, caBundle }));
  expect(await check(target, 34)).toEqual(VERIFIED);
  expect(await check(target, 37)).toMatchObject(notVerified('info', 'NotChecked', 'only some builds'));
  expect(await check(target, 38)).toMatchObject(notVerified('error', 'UnusableCertificate', 'IPv4-mapped'));
});

test.for([
  [34, false, notVerified('error', 'SourceInvalid', 'ML-DSA key, which Kubernetes can use only from 1.38')],
  [37, true, notVerified('info', 'NotChecked', 'only some builds')],
  [38, true, HAS_ML_DSA ? VERIFIED : notVerified('info', 'NotChecked', 'takes Node 24')],
] as const)('on Kubernetes 1.%i, whether an ML-DSA CA is injected is %s', async ([minor, injected, verdict]) => {
  const server = await cluster.startWebhook();
  const root = serveUnder(draftCa('root', { key: mlDsaKey() }), server);
  const annotations = fromSecret(await cluster.api.create(caSecret(root)));
  const labels = { test: uniqueName() };
  const target = await cluster.api.create(
    validatingWebhook({ clientConfig: server.clientConfig, annotations, labels }),
  );
  const args = ['--once', '--timeout=20s', `--target-selector=test=${labels.test}`, await asVersion(minor)];
  expect(await cluster.run(args)).toMatchObject({ code: injected ? 0 : 1 });
  expect(await readBundle(cluster.api, target)).toBe(injected ? root : '');
  expect(await check(target, minor)).toMatchObject(verdict);
});

describe('a server that takes only X25519MLKEM768', () => {
  const HAS_ML_KEM = hasGroup('X25519MLKEM768');
  const hex = (text: string): Buffer => Buffer.from(text.replaceAll(' ', ''), 'hex');
  const HANDSHAKE_FAILURE = hex('15 0303 0002 02 28');
  const HELLO_RETRY = hex(
    '16 0303 0038 02 000034 0303 cf21ad74e59a6111be1d8c021e65b891c2a211167abb8c5e079e09e2c8a8339c 00 1301 00 000c ' +
      '002b 0002 0304 0033 0002 11ec',
  );

  /** Without OpenSSL 3.5, it is a stand-in that gives such a server's first answer. */
  async function webhook(): Promise<KubeObject> {
    const service = await cluster.startWebhook();
    await service.stop();
    if (HAS_ML_KEM) {
      const leaf = await ca.issue({ hosts: service.hosts });
      onTestFinished((await serveShape({ minVersion: 'TLSv1.3', ecdhCurve: 'X25519MLKEM768' }, leaf, service)).stop);
    } else {
      const offersIt = (hello: Buffer): boolean => /000a00..00..11ec/.test(hello.toString('hex'));
      const server = createServer((socket) =>
        socket
          .on('error', () => {})
          .once('data', (hello) => socket.end(offersIt(hello) ? HELLO_RETRY : HANDSHAKE_FAILURE)),
      );
      await once(server.listen(service.port, service.address), 'listening');
      onTestFinished(() => void server.close());
    }
    return cluster.api.create(
      validatingWebhook({ clientConfig: service.clientConfig, caBundle: ca.cert, intercept: true }),
    );
  }

  test('is verified, or unverified with the cause where this Node lacks it', async () => {
    const target = await webhook();
    const lacking = notVerified('warning', 'Unreachable', 'the key exchange X25519MLKEM768, which Node');
    expect(await check(target, 34)).toMatchObject(HAS_ML_KEM ? VERIFIED : lacking);
    const minor = await cluster.api.minorVersion();
    if (HAS_ML_KEM && minor >= 33) await eventuallyPasses(() => admissionCall(cluster.api, target));
  });

  test('is an error before Kubernetes 1.33', async () => {
    expect(await check(await webhook(), 32)).toMatchObject(notVerified('error', 'TLSMismatch', 'X25519MLKEM768'));
  });
});
