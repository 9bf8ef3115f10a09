// Each verdict on a certificate is set beside what the API server itself makes of the same server.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  admissionCall,
  ALLOW_INJECTION,
  eventually,
  fromSecret,
  makeCa,
  makeLeaf,
  secret,
  startUrlWebhook,
  tempDir,
  uniqueName,
  useCluster,
  validatingWebhook,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { amended, clientsOnly, noIntermediates, onlyDomain, unknownCritical } from './extensions.ts';
import { findingsOf, saying, verdictsOf } from './verdicts.ts';

const DAY = 86_400;
const ca = await makeCa({ name: 'the CA' });
const publicCa = await makeCa({ name: 'a public CA' });
// The API server and the program both inherit this as their system's roots.
const roots = join(tempDir(), 'roots.pem');
writeFileSync(roots, publicCa.cert);
vi.stubEnv('SSL_CERT_FILE', roots);
const cluster = useCluster();

const run = (target: KubeObject, ...args: string[]) => cluster.run(['check', `vwc/${target.metadata.name}`, ...args]);
const check = async (target: KubeObject, ...args: string[]) =>
  findingsOf(await run(target, '-ojson', '--dial-timeout=30s', ...args));

/** `accepted`, or the API server's error. */
function admission(target: KubeObject): Promise<string> {
  const refusal = (error: Error) => (error.message.includes('failed calling webhook') ? error.message : false);
  return eventually(() => admissionCall(cluster.api, target).then(() => 'accepted', refusal));
}

type Served = { cert: string; key: string };
type Plant = (hosts: string[]) => Promise<{ served: Served; bundle?: string }>;

const leafOf = (options: object, issuer = ca): Plant => {
  return async (hosts) => ({ served: await issuer.issue({ hosts, ...options }) });
};
const rootOf = (options: object): Plant => {
  return async (hosts) => {
    const root = await makeCa(options);
    return { served: await root.issue({ hosts }), bundle: root.cert };
  };
};
const chainOf = (leaf: Served, ...rest: { cert: string }[]) => ({
  key: leaf.key,
  cert: [leaf, ...rest].map(({ cert }) => cert).join(''),
});
const middle = await makeCa({ issuer: ca });
const lower = await makeCa({ issuer: middle });

const ACCEPTED: Record<string, Plant> = {
  'a certificate of the CA in the bundle': leafOf({}),
  'an RSA CA': rootOf({ algorithm: 'rsa' }),
  'an Ed25519 CA': rootOf({ algorithm: 'ed25519' }),
  'a wildcard': leafOf({ hosts: ['*.DEFAULT.svc'] }),
  'a self-signed certificate that is no CA and has no subject': async (hosts) => {
    const served = await makeLeaf({ hosts, name: '' });
    return { served, bundle: served.cert };
  },
  'the leaf alone in the bundle': async (hosts) => {
    const served = await ca.issue({ hosts });
    return { served, bundle: served.cert };
  },
  'an intermediate alone in the bundle': async (hosts) => ({
    served: await lower.issue({ hosts }),
    bundle: lower.cert,
  }),
  'intermediates sent out of order': async (hosts) => ({
    served: chainOf(await lower.issue({ hosts }), middle, lower),
  }),
  'an expired namesake before the right CA': async (hosts) => ({
    served: await ca.issue({ hosts }),
    bundle: (await makeCa({ name: 'the CA', notAfter: -60 })).cert + ca.cert,
  }),
  'a CA that is limited to the right domain': async (hosts) => ({
    served: await ca.issue({ hosts }),
    bundle: (await amended(ca, ca, onlyDomain('default.svc'))).cert,
  }),
};

const REFUSED: Record<string, [code: string, ours: string, theirs: string, plant: Plant]> = {
  'another CA': ['UnknownAuthority', 'it has "CN=the CA"', 'unknown authority', leafOf({}, publicCa)],
  'another CA of the same name': [
    'UnknownAuthority',
    'another CA of that name',
    'unknown authority',
    leafOf({}, await makeCa({ name: 'the CA' })),
  ],
  'a missing intermediate': ['UnknownAuthority', 'send its intermediates', 'unknown authority', leafOf({}, lower)],
  'a signer that is no CA': [
    'UnknownAuthority',
    'is no CA',
    'cannot sign',
    async (hosts) => {
      const signer = await makeLeaf();
      return { served: await signer.issue({ hosts }), bundle: signer.cert };
    },
  ],
  'a certificate for clients only': [
    'UnknownAuthority',
    'extended key usage',
    'incompatible key usage',
    async (hosts) => ({ served: await amended(await ca.issue({ hosts }), ca, clientsOnly) }),
  ],
  'a CA for clients only': [
    'UnknownAuthority',
    'extended key usage',
    'incompatible key usage',
    async (hosts) => ({ served: await ca.issue({ hosts }), bundle: (await amended(ca, ca, clientsOnly)).cert }),
  ],
  'an unknown critical extension': [
    'UnknownAuthority',
    'critical extension',
    'unhandled critical extension',
    async (hosts) => ({ served: await amended(await ca.issue({ hosts }), ca, unknownCritical) }),
  ],
  'a path that is too long': [
    'UnknownAuthority',
    'fewer intermediates',
    'too many intermediates',
    async (hosts) => ({
      served: chainOf(await middle.issue({ hosts }), middle),
      bundle: (await amended(ca, ca, noIntermediates)).cert,
    }),
  ],
  'a CA that is limited to another domain': [
    'UnknownAuthority',
    'may not sign for',
    'not authorized to sign',
    async (hosts) => ({
      served: await ca.issue({ hosts }),
      bundle: (await amended(ca, ca, onlyDomain('example.com'))).cert,
    }),
  ],
  'only the long form of the name': [
    'NameMismatch',
    '.svc.cluster.local", but',
    'certificate is valid for',
    (hosts) => leafOf({})([`${hosts[0]}.cluster.local`]),
  ],
  'the name as the common name only': [
    'NameMismatch',
    'common name does not count',
    'legacy Common Name',
    ([name]) => leafOf({ name })([]),
  ],
  'an expired certificate': ['ServingExpired', 'expired at', 'is after', leafOf({ notAfter: -60 })],
  'a certificate that is not valid yet': ['ServingExpired', 'not valid until', 'is before', leafOf({ notBefore: DAY })],
  'an expired CA': ['ServingExpired', 'which expired at', 'has expired', rootOf({ notAfter: -60 })],
};

async function planted(plant: Plant, options: object = {}) {
  const server = await cluster.startWebhook();
  const { served, bundle = ca.cert } = await plant(server.hosts);
  server.setCertificate(served);
  const { clientConfig } = server;
  const target = await cluster.api.create(
    validatingWebhook({ clientConfig, caBundle: bundle, intercept: true, ...options }),
  );
  return { server, target };
}

test.for(Object.entries(ACCEPTED))('finds nothing, and the API server agrees, for %s', async ([, plant]) => {
  const { target } = await planted(plant);
  expect(await run(target, '--dial-timeout=30s')).toMatchObject({
    code: 0,
    output: '1 object: 0 errors, 0 warnings. A handshake verified 1 of 1 server.\n',
  });
  expect(await admission(target)).toBe('accepted');
});

test.for(Object.entries(REFUSED))('finds the error, and the API server agrees, for %s', async ([, row]) => {
  const [code, ours, theirs, plant] = row;
  const { target } = await planted(plant);
  expect(await check(target)).toMatchObject([{ severity: 'error', code, message: expect.stringContaining(ours) }]);
  expect(await admission(target)).toContain(theirs);
});

test("a URL is verified by its host, and by the system's roots only when there is no bundle", async () => {
  const server = cluster.own(await startUrlWebhook({ ca: publicCa }));
  const create = (caBundle?: string) =>
    cluster.api.create(validatingWebhook({ clientConfig: server.clientConfig, caBundle, intercept: true }));
  const [bare, other, garbage] = [await create(), await create(ca.cert), await create('\n')];
  const both = async (target: KubeObject) => [verdictsOf(await check(target)), await admission(target)];
  expect(await both(bare)).toEqual([[], 'accepted']);
  expect(await both(other)).toEqual([['error UnknownAuthority'], expect.stringContaining('unknown authority')]);
  expect(await both(garbage)).toEqual([['error NoBundle'], expect.stringContaining('unable to load root')]);
  server.setCertificate(await ca.issue({ hosts: ['127.0.0.2'] }));
  expect(await both(other)).toEqual([['error NameMismatch'], expect.stringContaining('not 127.0.0.1')]);
  const withMozillas = await cluster.run(['check', `vwc/${bare.metadata.name}`], { env: { SSL_CERT_FILE: undefined } });
  expect(withMozillas.stdout).toMatch(/UnknownAuthority[^]*system's\s+roots/);
});

test('warns of a certificate or a CA in the last sixth of its life, and at most 14 days ahead', async () => {
  const verdicts = async (plant: Plant) => verdictsOf(await check((await planted(plant)).target));
  const old = { notBefore: -350 * DAY };
  expect(await verdicts(leafOf({ ...old, notAfter: 13 * DAY }))).toEqual(['warning ExpiresSoon']);
  expect(await verdicts(rootOf({ ...old, notAfter: 13 * DAY }))).toEqual(['warning ExpiresSoon']);
  expect(await verdicts(leafOf({ ...old, notAfter: 15 * DAY }))).toEqual([]);
  expect(await verdicts(leafOf({ notAfter: 7 * DAY })), 'a 7-day certificate, just issued').toEqual([]);
  expect(await verdicts(leafOf({ notBefore: -6 * DAY, notAfter: DAY }))).toEqual(['warning ExpiresSoon']);
});

/** A webhook whose source Secret holds a `tls.crt`, and whose server does not follow it. */
async function withSecret() {
  const metadata = { name: uniqueName(), annotations: { [ALLOW_INJECTION]: 'true' } };
  const store = ({ cert, key }: Served) =>
    cluster.api.apply(secret({ 'ca.crt': ca.cert, 'tls.crt': cert, 'tls.key': key }, metadata));
  const { server, target } = await planted(leafOf({ notBefore: -DAY }), { annotations: fromSecret(await store(ca)) });
  return { server, target, store };
}

test('a server that presents an older certificate than its Secret holds is stale, until it reloads', async () => {
  const { server, target, store } = await withSecret();
  expect(await check(target), "the CA's own tls.crt is no serving certificate").toEqual([]);
  const renewed = await ca.issue({ hosts: server.hosts });
  await store(renewed);
  expect(verdictsOf(await check(target))).toEqual(['error StaleServer']);
  expect(await admission(target)).toBe('accepted');
  server.setCertificate(await ca.issue({ hosts: server.hosts, notAfter: -DAY }));
  expect(verdictsOf(await check(target))).toEqual(['error StaleServer', 'error ServingExpired']);
  expect(await admission(target)).toContain('has expired');
  server.setCertificate(renewed);
  expect(await check(target)).toEqual([]);
  expect(await admission(target)).toBe('accepted');
});

test("with --no-dial it makes no connection, and judges the Secret's tls.crt", async () => {
  const { server, target, store } = await withSecret();
  const { hosts } = server;
  const stored: [Served, string[]][] = [
    [await ca.issue({ hosts }), []],
    [await publicCa.issue({ hosts }), ['error UnknownAuthority']],
    [await ca.issue({ hosts, notAfter: -60 }), ['error ServingExpired']],
    [await ca.issue({ hosts: ['other.default.svc'] }), ['error NameMismatch']],
  ];
  for (const [certificate, expected] of stored) {
    await store(certificate);
    expect(verdictsOf(await check(target, '--no-dial'))).toEqual(expected);
  }
  expect(server.handshakes).toBe(0);
  expect(verdictsOf(await check(target)), 'the server still presents a good one').toEqual(['warning NameMismatch']);
});

test("two servers that share a CA are not held to each other's certificate, and a faulty webhook is named", async () => {
  const { server, target, store } = await withSecret();
  await store(await server.useCa(ca));
  const second = await cluster.startWebhook({ ca });
  const [first] = target.webhooks;
  const clientConfig = { ...first.clientConfig, ...second.clientConfig };
  await cluster.api.patch(target, { webhooks: [first, { ...first, name: 'second.example.com', clientConfig }] });
  expect(await check(target)).toEqual([]);
  await second.useCa(publicCa);
  expect(await check(target)).toMatchObject([{ message: expect.stringMatching(/^Webhook "second.example.com": /) }]);
});

async function listening(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

test('a handshake names the Service by SNI, also through an ExternalName, and sends nothing', async () => {
  const name = uniqueName();
  const seen: string[] = [];
  let received = 0;
  const { cert, key } = await ca.issue({ hosts: [`${name}.default.svc`] });
  const server = createTlsServer({ cert, key, SNICallback: (host, done) => (seen.push(host), done(null)) }, (socket) =>
    socket.on('data', ({ length }) => (received += length)).on('error', () => {}),
  );
  const closed = once(server, 'connection').then(([socket]) => new Promise((resolve) => socket.on('close', resolve)));
  const service = { namespace: 'default', name, port: await listening(server) };
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await cluster.api.create({ apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'default', name }, spec });
  const target = await cluster.api.create(
    validatingWebhook({ clientConfig: { service }, caBundle: ca.cert, webhooks: 3 }),
  );
  expect(await check(target)).toMatchObject([saying('warning', 'Unreachable', '--enable-aggregator-routing')]);
  await closed;
  expect({ seen, received }).toEqual({ seen: [`${name}.default.svc`], received: 0 });
});

test('a server that is down or silent is a warning and not verified; silent ones are dialled at once', async () => {
  const labels = { test: uniqueName() };
  const create = (clientConfig: KubeObject) =>
    cluster.api.create(validatingWebhook({ labels, clientConfig, caBundle: ca.cert }));
  const down = await cluster.startWebhook({ ca });
  await down.stop();
  await create(down.clientConfig);
  let [open, most] = [0, 0];
  for (let made = 0; made < 3; made++) {
    const silent = createTcpServer((socket) => {
      most = Math.max(most, ++open);
      socket
        .resume()
        .on('error', () => {})
        .on('close', () => open--);
    });
    await create({ url: `https://127.0.0.1:${await listening(silent)}` });
  }
  const { code, stdout } = await cluster.run(['check', '-l', `test=${labels.test}`, '--dial-timeout=3s']);
  const text = stdout.replace(/\s+/g, ' ');
  expect({ code, most }).toEqual({ code: 0, most: 3 });
  expect(text.match(/warning Unreachable/g)).toHaveLength(4);
  expect(text).toContain('cannot be dialled from here (connect ECONNREFUSED');
  expect(text).toContain('completes no TLS handshake (no answer within 3s)');
  expect(text).toContain('4 objects: 0 errors, 4 warnings. A handshake verified 0 of 4 servers.');
});
