// Each kubeconfig goes to kubectl and to `status`. The API server's audit log says who each of them was.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startTunnel } from '../../../harness/faults/index.ts';
import { listen } from '../../../harness/faults/listen.ts';
import {
  eventually,
  Program,
  READ,
  rule,
  tempDir,
  toolOrSkip,
  uniqueName,
  useCluster,
} from '../../../harness/vitest.ts';

const RESOURCE = 'validatingwebhookconfigurations';
const API_VERSION = 'client.authentication.k8s.io/v1';
const RULES = [rule('admissionregistration.k8s.io', [RESOURCE], READ)];

const cluster = useCluster({
  permissions: {
    rules: [
      ...RULES,
      rule('', ['users', 'groups'], ['impersonate']),
      rule('authentication.k8s.io', ['*'], ['impersonate']),
    ],
  },
});

function file(content, name = 'file') {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return path;
}

const credential = (status) => JSON.stringify({ apiVersion: API_VERSION, kind: 'ExecCredential', status });

/** A user whose plugin is a shell script. `$OUT` holds a credential that works. */
const plugin = (script, more = {}) => ({
  exec: {
    apiVersion: API_VERSION,
    interactiveMode: 'IfAvailable',
    command: 'sh',
    args: ['-c', script],
    env: [{ name: 'OUT', value: credential({ token: cluster.controller.token }) }],
    ...more,
  },
});

/** Runs a program with a label selector of its own, and adds who the API server took it for if it succeeded. */
async function runAs(argsFor, options) {
  const label = uniqueName();
  const exit = await new Program(argsFor(`test=${label}`), options).exited;
  if (exit.code !== 0) return exit;
  const entry = () =>
    readFileSync(cluster.audit.path, 'utf8')
      .split('\n')
      .find((line) => line.includes(label));
  const { user, impersonatedUser } = await eventually(() => JSON.parse(entry()));
  return { ...exit, user: user.username, as: impersonatedUser };
}

const status = (options, ...args) => runAs((selector) => ['status', 'vwc', '-l', selector, ...args], options);

async function both(context, env, input?) {
  const executable = await toolOrSkip('kubectl', context);
  const kubectl = await runAs((selector) => ['get', RESOURCE, '-l', selector], { executable, env, input });
  return { kubectl, ours: await status({ env, input }) };
}

async function expectBothToBe(context, user, env) {
  const results = await both(context, env);
  for (const result of Object.values(results)) expect(result.user, result.output).toBe(user);
  return results;
}

async function expectBothToFail(context, env, message) {
  const { kubectl, ours } = await both(context, env);
  expect([kubectl.code, ours.code]).toEqual([1, 1]);
  expect(ours.stderr).toMatch(message);
  return { kubectl, ours };
}

const using = (entries, env = {}) => ({ KUBECONFIG: cluster.writeKubeconfig(entries), ...env });

describe('in a Pod', () => {
  /** kubectl reads the token from its standard place only, so it sees a Pod with none. */
  async function pod({ token = true, home = true } = {}) {
    const account = await cluster.identity({ rules: RULES });
    const dir = dirname(file(cluster.ca.cert, 'ca.crt'));
    if (token) writeFileSync(join(dir, 'token'), account.token);
    mkdirSync(join(dir, '.kube'));
    if (home) cpSync(cluster.controller.kubeconfig, join(dir, '.kube/config'));
    const service = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(cluster.port) };
    return { account, env: { ...service, HOME: dir, CAINJECTOR_SERVICE_ACCOUNT_DIR: dir } };
  }
  const others = ['mutatingwebhookconfigurations', 'customresourcedefinitions', 'apiservices'];
  const controller = (env) =>
    runAs(
      (selector) => [
        '--once',
        `--target-selector=${selector}`,
        ...others.map((kind) => `--enable-${kind}-injectable=false`),
      ],
      { env },
    );

  test('a command takes ~/.kube/config, and the controller the service account', async (context) => {
    const { account, env } = await pod();
    await expectBothToBe(context, 'cainjector', env);
    expect((await controller(env)).user).toBe(account.user);
  });

  test('with no token, all take ~/.kube/config', async (context) => {
    const { env } = await pod({ token: false });
    await expectBothToBe(context, 'cainjector', env);
    expect((await controller(env)).user).toBe('cainjector');
  });

  test('a command takes the service account when no kubeconfig selects a context', async () => {
    const { account, env } = await pod({ home: false });
    for (const KUBECONFIG of [undefined, '/dev/null', join(env.HOME, 'absent')])
      expect((await status({ env: { ...env, KUBECONFIG } })).user).toBe(account.user);
  });
});

describe('trust', () => {
  const noCa = { cluster: { 'certificate-authority-data': undefined } };

  test('with no CA, SSL_CERT_FILE and SSL_CERT_DIR count', async (context) => {
    await expectBothToFail(context, using(noCa), /certificate/);
    // On macOS Go asks the keychain alone.
    if (process.platform !== 'linux') return;
    const path = file(cluster.ca.cert);
    await expectBothToBe(context, 'cainjector', using(noCa, { SSL_CERT_FILE: path }));
    await expectBothToBe(context, 'cainjector', using(noCa, { SSL_CERT_DIR: `/absent:${dirname(path)}` }));
  });

  test("with a CA, the system's roots do not count", async (context) => {
    const other = (await cluster.ca.issue({ name: 'other' })).cert;
    const entries = { cluster: { 'certificate-authority-data': btoa(other) } };
    await expectBothToFail(context, using(entries, { SSL_CERT_FILE: file(cluster.ca.cert) }), /certificate/);
  });

  test("an https:// proxy may have a certificate from the cluster's CA", async (context) => {
    const tunnel = await startTunnel(cluster, 'https');
    context.onTestFinished(() => tunnel.stop());
    await expectBothToBe(context, 'cainjector', using({ cluster: { 'proxy-url': tunnel.url } }));
    expect(tunnel.destinations.length).toBeGreaterThanOrEqual(2);
  });

  test('`insecure-skip-tls-verify: yes` is true', async (context) => {
    const json = readFileSync(
      cluster.writeKubeconfig({ cluster: { ...noCa.cluster, 'insecure-skip-tls-verify': true } }),
    );
    const KUBECONFIG = file(`# YAML\n${String(json).replace(': true', ': yes')}`);
    await expectBothToBe(context, 'cainjector', { KUBECONFIG });
  });
});

describe('a credential plugin', () => {
  test('shows its prompt, and gets no input that is not a terminal', async (context) => {
    const user = plugin('echo Open the sign-in page >&2; test -z "$(cat)" && echo "$OUT"');
    for (const result of Object.values(await both(context, using({ user }), 'not for the plugin\n'))) {
      expect(result.stderr).toContain('Open the sign-in page');
      expect(result.user).toBe('cainjector');
    }
  });

  test('that needs a terminal is refused without one', async (context) => {
    const user = plugin('echo "$OUT"', { interactiveMode: 'Always' });
    await expectBothToFail(context, using({ user }), /standard input is not a terminal/);
  });

  test('that is missing has its installHint shown', async (context) => {
    const user = plugin('', { command: 'absent-plugin', installHint: 'Ask the platform team.' });
    const { kubectl } = await expectBothToFail(
      context,
      using({ user }),
      /"absent-plugin" was not found.*Ask the platform/,
    );
    expect(kubectl.stderr).toContain('Ask the platform team.');
  });

  test.for([
    ['an empty status', `echo '${credential({})}'`, /neither a token nor a certificate/],
    ['no status', `echo '${credential(undefined)}'`, /neither a token nor a certificate/],
    ['half a key pair', `echo '${credential({ clientKeyData: 'x' })}'`, /only one of a certificate and its key/],
    ['an exit code', 'echo "$OUT"; echo Session expired >&2; exit 3', /Session expired[^]*exit code 3/],
  ])('that gives %s is an error', async ([, script, message], context) => {
    const { ours } = await expectBothToFail(context, using({ user: plugin(script) }), message);
    expect(ours.output).not.toContain(cluster.controller.token);
  });

  test('that prints without end is stopped', async () => {
    const { code, stderr } = await status({ env: using({ user: plugin('yes') }) });
    expect([code, stderr]).toEqual([1, expect.stringContaining('more than 1 MiB')]);
  });

  test.for([
    ['status', ['status', '--timeout=3s'], undefined],
    ['--once', ['--once', '--timeout=3s'], undefined],
    ['the controller', ['--leader-elect=false', '--metrics-listen-address=0'], 'SIGTERM'],
  ])('that hangs is killed, with its children, when %s ends', async ([, args, signal]) => {
    const pidFile = join(tempDir(), 'pid');
    const env = using({ user: plugin(`sleep 600 & echo $! > ${pidFile}; wait`) });
    const program = cluster.spawn(args, { env });
    await eventually(() => existsSync(pidFile));
    if (signal) program.signal(signal);
    // The end of its output means that the child, which shares its standard error, has gone too.
    await eventually(() => !program.running);
    if (signal) expect(await program.exited).toMatchObject({ code: 0 });
    else
      expect(await program.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('"sh" had not finished') });
  });

  test('is told of the cluster under provideClusterInfo', async (context) => {
    const log = join(tempDir(), 'info');
    const tunnel = await startTunnel(cluster, 'http');
    context.onTestFinished(() => tunnel.stop());
    const env = using({
      user: plugin(`printenv KUBERNETES_EXEC_INFO >> ${log}; echo "$OUT"`, { provideClusterInfo: true }),
      cluster: {
        'certificate-authority-data': undefined,
        'certificate-authority': cluster.caFile,
        'tls-server-name': 'localhost',
        'proxy-url': tunnel.url,
        'disable-compression': true,
        extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }],
      },
    });
    await expectBothToBe(context, 'cainjector', env);
    const infos = () =>
      readFileSync(log, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    // kubectl 1.29 runs the plugin twice, so ours is counted alone.
    const [kubectls] = infos();
    writeFileSync(log, '');
    await status({ env });
    expect(infos()).toEqual([kubectls]);
    expect(kubectls.spec.cluster.config).toEqual({ audience: 'shop' });
  });
});

describe('a user', () => {
  test('with a token or a certificate does not ask its plugin', async (context) => {
    const { token, user } = await cluster.identity({ rules: RULES });
    for (const own of [{ token }, { tokenFile: file(token) }, await cluster.clientCertificate(user)])
      await expectBothToBe(context, user, using({ user: { ...own, ...plugin('echo "$OUT"') } }));
  });

  test('with a token and a tokenFile takes the file, if it can be read', async (context) => {
    const { token, user } = await cluster.identity({ rules: RULES });
    const own = { token: cluster.controller.token };
    await expectBothToBe(context, user, using({ user: { ...own, tokenFile: file(token) } }));
    await expectBothToBe(context, 'cainjector', using({ user: { ...own, tokenFile: 'absent' } }));
  });

  test('impersonates a name, a UID, groups and extras', async (context) => {
    const user = {
      token: cluster.controller.token,
      as: 'zoë',
      'as-uid': '1234',
      'as-groups': ['system:masters', 'a, b'],
      'as-user-extra': { 'example.com/scopes': ['read', 'write'], 'example.com/%': ['x'] },
    };
    const { kubectl, ours } = await expectBothToBe(context, 'cainjector', using({ user }));
    expect(ours.as).toEqual(kubectl.as);
    expect(ours.as).toMatchObject({ username: 'zoë', uid: '1234', extra: user['as-user-extra'] });
  });
});

describe('an OIDC auth-provider', () => {
  const jwt = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;
  const oidc = (config) => ({ 'auth-provider': { name: 'oidc', config: { 'client-id': 'a', ...config } } });

  test('with an expired token says how to refresh it, and that works', async (context) => {
    const { token, user } = await cluster.identity({ rules: RULES });
    const { cert, key } = await cluster.ca.issue({ hosts: ['127.0.0.1'] });
    // One document serves for discovery and for the refresh. A ServiceAccount's token stands in for the ID token.
    const issuer = await listen(
      createServer({ cert, key }, (_, response) => {
        const document = { token_endpoint: `https://${issuer.authority}/token`, access_token: 'a', id_token: token };
        response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(document));
      }),
    );
    context.onTestFinished(() => issuer.stop());
    const config = {
      'id-token': jwt(1e9),
      'refresh-token': 'once',
      'idp-issuer-url': `https://${issuer.authority}`,
      'idp-certificate-authority': cluster.caFile,
    };
    const env = using({ user: oidc(config) });
    const { code, stderr } = await status({ env });
    expect([code, issuer.attempts]).toEqual([1, []]);
    const [, advice] = /expired at 2001-09-09T01:46:40Z\. Run "kubectl (.+?)"/.exec(stderr);
    await new Program(advice.split(' '), { executable: await toolOrSkip('kubectl', context), env }).exited;
    expect((await status({ env })).user).toBe(user);
  });

  test('with an expired token and no refresh-token is an error', async (context) => {
    const user = oidc({ 'id-token': jwt(1e9), 'idp-issuer-url': cluster.url });
    await expectBothToFail(context, using({ user }), /no refresh-token, so sign in again/);
  });
});
