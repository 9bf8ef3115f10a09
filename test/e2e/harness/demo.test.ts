import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Api, eventuallyPasses, Process, readCertificates, ref, ROOT, tempDir } from '../../../harness/index.ts';
import { descendants, survivors } from './process-table.ts';

const PATIENCE = { timeout: 150_000 };

function startDemo(args: string[] = [], env = {}) {
  // Other test files are running dist/, so the demo must not build it again.
  const demo = new Process('npm', ['run', '--silent', 'demo', '--', '--no-build', ...args], { cwd: ROOT, env });
  onTestFinished(async () => void (await demo.kill()));
  return demo;
}

/** A terminal sends Ctrl-C to the whole foreground process group. */
const pressCtrlC = (demo: Process) => process.kill(-demo.pid, 'SIGINT');

test('the demo shows the failure, the injection, a rotation, metrics, a Certificate and a leaked key, and exits 0', async () => {
  const { code, output } = await startDemo().exited;
  expect(output).toMatch(
    /x509: certificate signed by unknown authority.*Creating a ConfigMap works.*none failed.*cainjector_target_ready\{/s,
  );
  expect(output).toMatch(/no cert-manager runs.*Rotated\..*calls, none failed.*the leaked key is refused/s);
  expect(code, output).toBe(0);
});

test('with --keep the cluster stays usable through the printed KUBECONFIG, until Ctrl-C ends all of it', async () => {
  const demo = startDemo(['--keep']);
  await demo.waitForLog('Press Ctrl-C', PATIENCE);
  const kubeconfig = demo.lines('export KUBECONFIG=')[0].split('=')[1];
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const { server: url, 'certificate-authority-data': ca } = clusters[0].cluster;
  const api = new Api({ url, ca: atob(ca), token: users[0].user.token });
  const trusted = await readCertificates(api, ref('ValidatingWebhookConfiguration', 'demo'));
  expect(trusted.map(({ subject }) => subject)).toEqual(['CN=first CA', 'CN=second CA']);

  const family = await descendants(demo.pid);
  for (const program of ['etcd ', 'kube-apiserver ', 'cainjector.mjs ']) {
    expect(family.map(({ command }) => command)).toContainEqual(expect.stringContaining(program));
  }
  pressCtrlC(demo);
  await eventuallyPasses(async () => expect(await survivors(family)).toEqual([]));
  expect(existsSync(kubeconfig)).toBe(false);
});

test('Ctrl-C while the control plane starts leaves no process', async () => {
  const demo = startDemo();
  const family = await demo.waitFor(async () => {
    const found = await descendants(demo.pid);
    return found.some(({ command }) => command.includes('kube-apiserver ')) && found;
  }, PATIENCE);
  pressCtrlC(demo);
  expect((await demo.exited).code).not.toBe(0);
  await eventuallyPasses(async () => expect(await survivors(family)).toEqual([]));
});

test('a step that fails ends the demo with exit code 1 and the cause', async () => {
  const assets = tempDir();
  writeFileSync(join(assets, 'etcd'), '#!/bin/sh\necho the disk is full\nexit 1\n', { mode: 0o755 });
  writeFileSync(join(assets, 'kube-apiserver'), '#!/bin/sh\n', { mode: 0o755 });
  const { code, stderr } = await startDemo([], { KUBEBUILDER_ASSETS: assets }).exited;
  expect(stderr).toMatch(/The demo failed.*the disk is full/s);
  expect(code).toBe(1);
});
