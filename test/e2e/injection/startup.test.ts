import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  caSecret,
  freePort,
  fromSecret,
  INJECT_APISERVER_CA,
  makeCa,
  ROOT,
  tempDir,
  useCluster,
  validatingWebhook,
  waitForBundle,
  type ControllerOptions,
} from '../../../harness/vitest.ts';

const cluster = useCluster();

function file(content: string, directory = tempDir(), name = 'config'): string {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

/** Starts the controller, sees it inject, and returns it. */
async function expectInjection(options: ControllerOptions) {
  const controller = await cluster.startController([], options);
  const ca = await makeCa();
  const source = await cluster.api.create(caSecret(ca.cert));
  await waitForBundle(cluster.api, await cluster.api.create(validatingWebhook({ annotations: fromSecret(source) })), [
    ca,
  ]);
  return controller;
}

test("--version and the metric give the package's version", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await cluster.run(['--version'])).toMatchObject({ code: 0, stdout: expect.stringContaining(version) });
  const controller = await cluster.startController();
  expect((await controller.metrics()).value('cainjector_build_info', { version })).toBe(1);
});

test.for(['SIGTERM', 'SIGINT'] as const)('%s ends a working controller with exit code 0', async (signal) => {
  const controller = await expectInjection({});
  controller.signal(signal);
  expect(await controller.exited).toMatchObject({ code: 0 });
});

test('SIGTERM ends a controller that has not reached the API server with exit code 0', async () => {
  const kubeconfig = cluster.writeKubeconfig({ cluster: { server: `https://127.0.0.1:${await freePort()}` } });
  const controller = await cluster.startController([], { kubeconfig, ready: false });
  await controller.waitForLog('ECONNREFUSED');
  expect(await controller.stop()).toMatchObject({ code: 0 });
});

test('KUBECONFIG stands in for --kubeconfig', async () => {
  await expectInjection({ kubeconfig: null, env: { KUBECONFIG: cluster.controller.kubeconfig } });
});

test("in a Pod it uses the service account, and follows the file of the API server's CA", async () => {
  const account = tempDir();
  file(cluster.controller.token, account, 'token');
  file('default', account, 'namespace');
  const caFile = file(cluster.ca.cert, account, 'ca.crt');
  const env = {
    CAINJECTOR_SERVICE_ACCOUNT_DIR: account,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(cluster.port),
  };
  await expectInjection({ kubeconfig: null, env });

  const target = await cluster.api.create(validatingWebhook({ annotations: { [INJECT_APISERVER_CA]: 'true' } }));
  await waitForBundle(cluster.api, target, [cluster.ca]);
  const next = await makeCa();
  renameSync(file(cluster.ca.cert + next.cert, account, 'next'), caFile);
  await waitForBundle(cluster.api, target, [cluster.ca, next]);
});

describe('an unusable kubeconfig ends the program with one line that names the cause', () => {
  const edited = (change: object) => {
    const config = JSON.parse(readFileSync(cluster.controller.kubeconfig, 'utf8'));
    return file(JSON.stringify({ ...config, ...change }));
  };
  const withCluster = (entry: object) => cluster.writeKubeconfig({ cluster: entry });
  const absent = join(tempDir(), 'absent');

  test.for([
    ['none anywhere', () => null, /--kubeconfig/],
    ['a file that does not exist', () => absent, absent],
    ['a directory', () => tempDir(), /directory/],
    ['an empty file', () => file(''), /empty|context/],
    ['broken YAML', () => file('clusters:\n  - name: [\nusers: {'), /YAML|line/],
    ['a context that does not exist', () => edited({ 'current-context': 'gone' }), 'gone'],
    ['a context whose cluster does not exist', () => cluster.writeKubeconfig({ context: { cluster: 'gone' } }), 'gone'],
    ['a server that is no URL', () => withCluster({ server: 'https://not a url' }), 'server is not a URL'],
    [
      'a CA file that does not exist',
      () => withCluster({ 'certificate-authority-data': undefined, 'certificate-authority': absent }),
      absent,
    ],
    [
      'a client key that does not exist',
      () => cluster.writeKubeconfig({ user: { 'client-certificate': cluster.caFile, 'client-key': absent } }),
      absent,
    ],
  ] as const)('%s', async ([, kubeconfig, cause]) => {
    const program = await cluster.startController([], { kubeconfig: kubeconfig(), ready: false });
    await program.waitFor(() => !program.running, { what: 'the program to exit' });
    const { code, stderr } = await program.exited;
    expect(program.lines()).toHaveLength(1);
    expect(stderr).toMatch(cause);
    expect(code).toBeGreaterThan(0);
  });

  test('without quoting the token from a broken file', async () => {
    const kubeconfig = file('users:\n  - user:\n      token: "very-secret-token\n  - {');
    const { code, output } = await (await cluster.startController([], { kubeconfig, ready: false })).exited;
    expect(code).toBeGreaterThan(0);
    expect(output).toContain(kubeconfig);
    expect(output).not.toContain('very-secret-token');
  });
});
