import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { ManualClock } from '../../../../harness/faults/manual-clock.ts';
import { tempDir } from '../../../../harness/leftovers.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { CredentialProvider } from '../../../../src/kube/client/credentials.ts';
import { KubeconfigError } from '../../../../src/kube/errors.ts';
import { loadRestConfig } from '../../../../src/kube/client/kubeconfig.ts';

const TOKEN = 'top-secret';

/** Writes a file in a directory of its own. */
function file(content, name = 'config') {
  const path = join(tempDir(), name);
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

const config = ({ user = { token: TOKEN }, cluster = {}, name = 'a' } = {}) => ({
  'current-context': name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server: `https://${name}.example`, ...cluster } }],
  users: [{ name, user }],
});

const credentialsOf = async (content) =>
  new CredentialProvider(await loadRestConfig({ kubeconfig: file(content) }, {}), systemClock);
const inPod = (host) => ({
  HOME: tempDir(),
  KUBERNETES_SERVICE_HOST: host,
  CAINJECTOR_SERVICE_ACCOUNT_DIR: dirname(file(TOKEN, 'token')),
});

describe('finding the cluster', () => {
  test('the flag beats KUBECONFIG, which beats the Pod', async () => {
    const env = { ...inPod('pod.example'), KUBECONFIG: file(config({ name: 'env' })) };
    expect((await loadRestConfig({ kubeconfig: file(config()) }, env)).server.host).toBe('a.example');
    expect((await loadRestConfig({}, env)).server.host).toBe('env.example');
    expect((await loadRestConfig({}, { ...env, KUBECONFIG: '' })).server.host).toBe('pod.example');
  });

  test("a Pod's API server may have an IPv6 address", async () => {
    const { server } = await loadRestConfig({}, { ...inPod('fd00::1'), KUBERNETES_SERVICE_PORT: '6443' });
    expect(server.origin).toBe('https://[fd00::1]:6443');
  });

  test('of several files the first to define a name wins, and paths are relative to that file', async () => {
    const first = file({ 'current-context': 'a', users: config({ user: { tokenFile: 'token' } }).users });
    const second = file({ ...config({ cluster: { 'certificate-authority': 'ca.crt' } }), 'current-context': 'b' });
    const KUBECONFIG = [`${first}.absent`, '', file(''), first, second].join(delimiter);
    const { user, cluster } = await loadRestConfig({}, { KUBECONFIG });
    expect(user).toMatchObject({ tokenFile: join(dirname(first), 'token'), token: undefined });
    expect(cluster.caFile).toBe(join(dirname(second), 'ca.crt'));
  });

  test('a chosen context beats current-context', async () => {
    const KUBECONFIG = [file(config()), file(config({ name: 'b' }))].join(delimiter);
    expect((await loadRestConfig({ context: 'b' }, { KUBECONFIG })).server.host).toBe('b.example');
  });

  test('a file in UTF-16 with CRLF is read', async () => {
    const text = `\uFEFF${JSON.stringify(config(), null, 2).replaceAll('\n', '\r\n')}`;
    expect((await loadRestConfig({ kubeconfig: file(Buffer.from(text, 'utf16le')) }, {})).user.token).toBe(TOKEN);
  });

  test('proxy-url beats the environment, and a bad proxy is blamed on where it came from', async () => {
    const env = { HTTPS_PROXY: 'ftp://env.example' };
    const kubeconfig = file(config({ cluster: { 'proxy-url': 'socks5://own.example' } }));
    expect((await loadRestConfig({ kubeconfig }, env)).proxy.host).toBe('own.example');
    await expect(loadRestConfig({ kubeconfig: file(config()) }, env)).rejects.toThrow('HTTPS_PROXY');
  });
});

test.each([
  ['broken YAML', `users:\n- user: {token: "${TOKEN}\n`, 'not valid YAML'],
  ['a token that reads as a YAML alias', `users:\n- user:\n    token: *${TOKEN}\n`, 'alias'],
  ['a token in its place', TOKEN, 'not a YAML mapping'],
  ['no current-context', { ...config(), 'current-context': '' }, 'use-context'],
  ['a missing user', { ...config(), users: [] }, 'no user named "a"'],
  ['no server', config({ cluster: { server: undefined } }), 'gives no server'],
  ['a server that is no URL', config({ cluster: { server: `me:${TOKEN}@host` } }), 'https://'],
  ['a proxy of an unknown kind', config({ cluster: { 'proxy-url': `ftp://me:${TOKEN}@host` } }), 'proxy-url'],
  ['a line end inside the token', config({ user: { token: `${TOKEN}\nmore` } }), 'not ASCII text'],
  ['a missing token file', config({ user: { tokenFile: 'absent' } }), 'ENOENT'],
  ['a CA that is no PEM', config({ cluster: { 'certificate-authority-data': btoa(TOKEN) } }), 'no PEM'],
  ['a key that is no key', config({ user: { 'client-key-data': btoa(TOKEN) } }), 'cannot load the credentials'],
  ['a plugin with no command', config({ user: { exec: {} } }), 'no exec.command'],
  ...['gcp', 'azure', 'other'].map((name) => [
    `the auth provider ${name}`,
    config({ user: { 'auth-provider': { name, config: { 'access-token': TOKEN, expiry: '2999-01-01T00:00:00Z' } } } }),
    'Use an exec plugin',
  ]),
  ['a plugin that prints text', config({ user: { exec: { command: 'echo', args: [TOKEN] } } }), 'no ExecCredential'],
  ['a plugin that does not exist', config({ user: { exec: { command: './absent' } } }), 'ENOENT'],
])('a kubeconfig with %s gets an error that names the cause and not the token', async (_, content, cause) => {
  const error = await credentialsOf(content)
    .then((credentials) => credentials.get())
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(KubeconfigError);
  expect(error.message).toContain(cause);
  expect(error.message).not.toContain(TOKEN);
});

test("a plugin's credential is kept until it expires", async () => {
  const clock = new ManualClock();
  const script = `printf '{"status":{"token":"%s","expirationTimestamp":"1970-01-01T00:10:30Z"}}' $$`;
  const kubeconfig = file(config({ user: { exec: { command: 'sh', args: ['-c', script] } } }));
  const credentials = new CredentialProvider(await loadRestConfig({ kubeconfig }, {}), clock);
  const bearer = async () => (await credentials.get()).headers.authorization;
  const first = await bearer();
  clock.advance(600_000);
  expect(await bearer()).toBe(first);
  clock.advance(30_000);
  expect(await bearer()).not.toBe(first);
});

test('a plugin with no terminal is given up after 2 minutes', async () => {
  const clock = new ManualClock();
  const kubeconfig = file(config({ user: { exec: { command: 'sleep', args: ['600'], interactiveMode: 'Never' } } }));
  const loading = new CredentialProvider(await loadRestConfig({ kubeconfig }, {}), clock).get();
  await vi.waitFor(() => expect(clock.pending).toEqual([120_000]), 20_000);
  clock.advance(120_000);
  await expect(loading).rejects.toThrow('did not finish within 2m');
});

describe('a token file', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  async function start() {
    const tokenFile = file('first\n');
    const credentials = await credentialsOf(config({ user: { tokenFile } }));
    const bearer = async () => (await credentials.get()).headers.authorization;
    return { credentials, first: await credentials.get(), bearer, write: (token) => writeFileSync(tokenFile, token) };
  }

  test('is read again after a minute', async () => {
    const { bearer, write } = await start();
    write('second');
    vi.advanceTimersByTime(59_000);
    expect(await bearer()).toBe('Bearer first');
    vi.advanceTimersByTime(1_000);
    expect(await bearer()).toBe('Bearer second');
  });

  test('is read again after a 401, at most once a second', async () => {
    const { credentials, first, write } = await start();
    write('second');
    expect(await credentials.replace(first)).toBeUndefined();
    vi.advanceTimersByTime(1_000);
    expect((await credentials.replace(first)).headers.authorization).toBe('Bearer second');
  });

  test('that is empty for a while leaves the old token in use, until the server rejects that', async () => {
    const { credentials, first, bearer, write } = await start();
    write('');
    vi.advanceTimersByTime(60_000);
    expect(await bearer()).toBe('Bearer first');
    await expect(credentials.replace(first)).rejects.toThrow('is empty');
    write('second');
    vi.advanceTimersByTime(5_000);
    await vi.waitFor(async () => expect(await bearer()).toBe('Bearer second'), 20_000);
  });
});

test.each([
  [{ server: 'http://127.0.0.1:8001' }, `Bearer ${TOKEN}`],
  [{ server: 'http://a.example' }, undefined],
  [{ server: 'http://127.0.0.1:8001', 'proxy-url': 'http://proxy.example' }, undefined],
])('without TLS, a token goes no further than loopback: %j', async (cluster, authorization) => {
  const { headers } = await (await credentialsOf(config({ cluster }))).get();
  expect(headers.authorization).toBe(authorization);
});
