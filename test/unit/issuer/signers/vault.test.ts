// What a real Vault will not do, from servers on loopback. Link-local addresses are judged in base/link-local.test.ts.
import { createServer, type ServerResponse } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { json } from 'node:stream/consumers';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../../harness/faults/listen.ts';
import { ManualClock } from '../../../../harness/faults/manual-clock.ts';
import { eventually, type KubeObject, makeCa } from '../../../../harness/index.ts';
import { readVaultSpec } from '../../../../src/api/vault.ts';
import { readSpec } from '../../../../src/api/fields.ts';
import { callVault, redirectOf } from '../../../../src/issuer/signers/vault/http.ts';
import { VaultOrder } from '../../../../src/issuer/signers/vault/order.ts';
import { VaultSession } from '../../../../src/issuer/signers/vault/session.ts';

const SECRET = 'the-secret-id';
const APP_ROLE = { appRole: { roleId: 'role', secretRef: { name: 'login', key: 'id' } } };
const VALID = { server: 'https://vault.example', path: 'pki/sign/web', auth: APP_ROLE };
const [HEALTH, LOGIN, SIGN] = ['/v1/sys/health', '/v1/auth/approle/login', '/v1/pki/sign/web'];
const REQUEST = {
  profile: { subject: {}, dnsNames: ['a'], emailAddresses: [], ipAddresses: [], uris: [] },
  validity: { notBefore: 0, notAfter: 3_600_000 },
  csr: () => 'CSR',
};

type Answer = (response: ServerResponse) => unknown;
const reply =
  (status: number, body: unknown, headers = {}): Answer =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

let clock: ManualClock;
let signal: AbortSignal;
let answers: Record<string, Answer>;
let calls: { path: string; headers: object; body: unknown }[];
let server: URL;
const callsTo = (path: string) => calls.filter((call) => call.path === path);
const read = (spec: object) => readSpec({ ...VALID, ...spec }, readVaultSpec);

async function serve(listener) {
  const listening = await listen(listener);
  onTestFinished(() => listening.stop());
  return listening;
}

beforeEach(async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  [clock, signal, calls] = [new ManualClock(), stop.signal, []];
  const { cert } = await makeCa();
  answers = {
    [HEALTH]: reply(429, { initialized: true, sealed: false, standby: true }),
    [LOGIN]: (response) =>
      reply(200, { auth: { client_token: `token-${callsTo(LOGIN).length}`, lease_duration: 3600 } })(response),
    [SIGN]: reply(200, { data: { certificate: cert, issuing_ca: cert } }),
  };
  const { authority } = await serve(
    createServer(async (request, response) => {
      const { url: path = '', headers, method } = request;
      calls.push({ path, headers, body: method === 'POST' ? await json(request) : undefined });
      answers[path](response);
    }),
  );
  server = new URL(`http://${authority}`);
});

async function session(spec: object = {}) {
  const context = { client: { config: {} }, clock, signal, changed() {} };
  const made = new VaultSession(read({ server: server.href, ...spec }).value!, { secret: SECRET }, context as never);
  await eventually(() => made.readiness());
  return made;
}

/** Each call is one reconcile, and the wait for its wake. */
function order(from: VaultSession) {
  let wake = () => {};
  const made = new VaultOrder(clock, () => wake(), signal);
  const peek = (): KubeObject => made.answer(from, REQUEST as never);
  return Object.assign(
    () => new Promise((resolve) => ((wake = () => resolve(peek())), peek())) as Promise<KubeObject>,
    {
      peek,
    },
  );
}

const failure = (endpoint: object = {}) =>
  callVault({ server, clock, signal, ...endpoint } as never, { path: SIGN, token: 'the-token', secret: SECRET }).then(
    () => 'no failure',
    (error) => error.message,
  );

test.each([
  [{ server: 'vault:8200' }, 'spec.server must be a URL'],
  [{ server: 'https://me:hunter2@vault.example' }, /^(?!.*hunter2).*with no user/],
  [{ path: 'pki/../sys/seal' }, 'without ".."'],
  [{ namespace: 'a\r\nb: c' }, 'spec.namespace'],
  [{ caBundle: 'bm90aGluZw==' }, 'has no certificate'],
  [{ caBundle: 'eA==', caBundleSecretRef: { name: 'ca' } }, 'Remove one'],
  [{ clientCertSecretRef: { name: 'client' } }, 'spec.clientKeySecretRef.name is missing'],
  [{ auth: {} }, 'exactly one of tokenSecretRef'],
  [{ auth: { ...APP_ROLE, tokenSecretRef: { name: 'a' } } }, 'exactly one of tokenSecretRef'],
  [{ auth: { kubernetes: { role: 'a', secretRef: { name: '' } } } }, 'exactly one of serviceAccountRef'],
  [{ auth: { kubernetes: { role: 'a', serviceAccountRef: { name: '../b' } } } }, "a ServiceAccount's name"],
  [{ auth: { clientCertificate: {} } }, 'secretName is missing'],
  [{ auth: { aws: { role: 'a' } } }, 'AWS login is not supported'],
])('the spec %j is refused', (spec, words) => expect(read(spec).problem?.message).toMatch(words));

test('a path stays a path', () => {
  expect(read({ path: '/pki//sign/a?b#%2e%2e/' }).value?.path).toBe('/v1/pki/sign/a%3Fb%23%252e%252e');
});

test.each([
  ['a page', reply(200, '<html>private</html>'), 'gives no JSON object'],
  ['an error page', reply(502, 'private'), 'gives status 502'],
  ["another service's JSON", reply(403, { message: 'private', errors: [{ detail: 'private' }] }), 'gives status 403'],
  ['no end', reply(200, 'private'.repeat(200_000)), 'larger than 1 MiB'],
  [
    'half an answer',
    (response) => response.writeHead(200).write('private', () => response.destroy()),
    'cannot be used',
  ],
  ['no HTTP', (response) => response.socket.end('private\r\n\r\n'), 'not HTTP'],
])('%s is named, and not quoted', async (_name, answer, words) => {
  answers[SIGN] = answer;
  const message = await failure();
  expect(message).toContain(words);
  expect(message).not.toContain('private');
});

test("Vault's own error is quoted on one short line, without a credential", async () => {
  const echo = `no the-token, ${SECRET} or hvs.${'a'.repeat(30)}\n\x1b[2J`;
  answers[SIGN] = reply(400, { errors: [echo, 'x'.repeat(5000)] });
  const message = await failure();
  expect(message).toContain('400: "no (hidden), (hidden) or (hidden) \\u001b[2J; xxx');
  expect(message.length).toBeLessThan(500);
});

test('a call ends at its deadline, and closes its connection', async () => {
  const silent = await serve(createTcpServer((socket) => socket.resume()));
  const message = failure({ server: new URL(`http://${silent.authority}`) });
  await eventually(() => silent.sockets.size === 1);
  clock.advance(30_000);
  expect(await message).toContain('did not answer within 30s');
  await eventually(() => silent.sockets.size === 0);
});

test('a redirect is followed once, and only to the same server', async () => {
  const other = await serve(createServer((_request, response) => response.end('{}')));
  answers[SIGN] = reply(307, '', { location: `http://${other.authority}${SIGN}` });
  expect(await failure()).toContain('redirect, which is not followed');
  expect(other.attempts).toEqual([]);
  answers[SIGN] = reply(307, '', { location: SIGN });
  expect(await failure()).toContain('redirect, which is not followed');
  expect(callsTo(SIGN)).toHaveLength(3);
  answers[SIGN] = reply(307, '', { location: LOGIN });
  expect(await failure()).toBe('no failure');
});

test.each([
  'http://a.example/',
  '//b.example/',
  '/\\b.example/',
  'https://a.example@b.example/',
  'blob:https://a.example/x',
])('a redirect to %s is another server', (location) =>
  expect(redirectOf(new URL('https://a.example/v1'), { status: 307, location })).toBeUndefined(),
);

test('a proxy carries the call', async () => {
  const asked: string[] = [];
  const proxy = await serve(
    createServer().on('connect', ({ url }, socket) => {
      asked.push(url!);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(Number(server.port), '127.0.0.1').on('error', () => {})).pipe(socket);
    }),
  );
  expect(await failure({ proxy: { url: new URL(`http://${proxy.authority}`) } })).toBe('no failure');
  expect(asked).toEqual([server.host]);
});

test('orders share one login in the Vault namespace, four at a time, and log in again when its token is revoked', async () => {
  const made = await session({ namespace: 'team' });
  const [signs, held] = [answers[SIGN], [] as ServerResponse[]];
  answers[SIGN] = (response) => held.push(response);
  const all = Promise.all(Array.from({ length: 10 }, () => order(made)()));
  await eventually(() => held.length === 4);
  await callVault({ server, clock, signal } as never, { path: HEALTH, accept: [429] });
  expect(held).toHaveLength(4);
  answers[SIGN] = signs;
  held.forEach(reply(403, { errors: ['invalid token'] }));
  expect(new Set((await all).map(({ is }) => is))).toEqual(new Set(['signed']));
  expect(callsTo(LOGIN)).toHaveLength(2);
  expect(calls.filter(({ headers }) => headers['x-vault-namespace'] !== 'team')).toEqual(callsTo(HEALTH));
  expect(callsTo(SIGN)[0]).toMatchObject({ headers: { 'x-vault-token': 'token-1' }, body: { ttl: '3600s' } });
});

test('a login that is refused is shared by all orders, and backs off', async () => {
  const made = await session();
  const works = answers[LOGIN];
  clock.advance(3_600_000);
  answers[LOGIN] = reply(400, { errors: ['invalid role or secret ID'] });
  await Promise.all(Array.from({ length: 10 }, () => order(made)()));
  expect(made.readiness()?.problem?.message).toContain('invalid role or secret ID". Check spec.vault.auth');
  expect(callsTo(LOGIN)).toHaveLength(2);
  clock.advance(clock.pending[0]);
  await eventually(() => callsTo(LOGIN).length === 3 && clock.pending[0] <= 10_000);
  expect(clock.pending[0]).toBeGreaterThan(7_000);
  answers[LOGIN] = works;
  clock.advance(10_000);
  await eventually(() => made.readiness()?.value);
});

test.each([
  ['a refusal', reply(400, { errors: ['no'] }), 'failed', 300_000],
  ['an answer with no certificate', reply(200, { data: { certificate: 'private' } }), 'failed', 30_000],
  ['a certificate that the caller keeps refusing', undefined, 'signed', 3_600_000],
])('after %s, Vault is asked again only with backoff', async (_name, answer, is, longest) => {
  answers[SIGN] = answer ?? answers[SIGN];
  const ask = order(await session());
  const waits: number[] = [];
  for (let attempt = 0; attempt < 10; attempt++) {
    const result = await ask();
    expect(ask.peek()).toEqual(result);
    expect(result.is).toBe(is);
    waits.push((result.problem ?? result).recheckAt - clock.now());
    // Not the timers, which would start checks of the issuer.
    clock.now = (
      (time) => () =>
        time
    )(clock.now() + waits.at(-1)! + 1);
  }
  expect(callsTo(SIGN)).toHaveLength(10);
  expect(waits[2]).toBeGreaterThan(2 * waits[0]);
  expect(waits.at(-1)).toSatisfy((wait) => wait > longest / 2 && wait <= longest);
});

test.each([
  [reply(501, { initialized: false, sealed: true }), 'not initialized'],
  [reply(200, { status: 'ok' }), 'does not answer as Vault does'],
])('no credential is sent to a server that is not a working Vault', async (answer, words) => {
  answers[HEALTH] = answer;
  expect((await session()).readiness()?.problem?.message).toContain(words);
  expect(calls.map(({ path }) => path)).toEqual([HEALTH]);
});

test('a standby that is behind has not refused the request', async () => {
  answers[SIGN] = reply(412, { errors: ['required index state not present'] });
  expect(await order(await session())()).toMatchObject({ problem: { reason: 'VaultError' } });
});

test('a server that ends in /v1 is blamed, and not the login', async () => {
  answers[`/v1${HEALTH}`] = reply(403, { errors: ['permission denied'] });
  const { problem } = (await session({ server: `${server.href}v1` })).readiness()!;
  expect(problem?.message).toMatch(/Check spec\.vault\.server, which must not end in \/v1\.$/);
});

test('a path that is denied is doubted before a grant is advised', async () => {
  answers[SIGN] = reply(403, { errors: ['permission denied'] });
  expect((await order(await session())()).problem.message).toContain('If spec.vault.path is right');
});
