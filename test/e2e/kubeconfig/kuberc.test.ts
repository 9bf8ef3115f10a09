// kubectl's preferences decide which credential plugins may run. The cases follow client-go's exec package.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Exit, tempDir, useCluster } from '../../../harness/vitest.ts';

const cluster = useCluster();
const API_VERSION = 'client.authentication.k8s.io/v1';
const preference = (fields: string, version = 'v1beta1'): string =>
  `apiVersion: kubectl.config.k8s.io/${version}\nkind: Preference\n${fields}\n`;
const allowing = (entries: string): string =>
  preference(`credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: ${entries}`);
const DENY_ALL = preference('credentialPluginPolicy: DenyAll');

interface Case {
  /** `BIN` stands for the directory of the plugin `login`, here and in `command`. */
  kuberc: string;
  command?: string;
  env?: Record<string, string>;
}

/** Runs `check` with a plugin that is on PATH. The kubeconfig's own PATH leads to another of that name. */
async function run({ kuberc, command = 'login', env }: Case): Promise<Exit & { ran: string[] }> {
  const home = tempDir();
  const credential = { apiVersion: API_VERSION, kind: 'ExecCredential', status: { token: cluster.controller.token } };
  for (const name of ['.kube', 'bin', 'other']) mkdirSync(join(home, name));
  for (const name of ['bin', 'other']) {
    const script = `#!/bin/sh\n: > ${home}/${name}/ran\necho '${JSON.stringify(credential)}'\n`;
    writeFileSync(join(home, name, 'login'), script, { mode: 0o755 });
  }
  const fill = (text: string): string => text.replaceAll('BIN', join(home, 'bin'));
  writeFileSync(join(home, '.kube/kuberc'), fill(kuberc));
  const decoy = kuberc.includes('Allowlist') ? [{ name: 'PATH', value: join(home, 'other') }] : [];
  const exec = { apiVersion: API_VERSION, interactiveMode: 'Never', command: fill(command), env: decoy };
  const exit = await cluster.run(['check', 'vwc'], {
    env: {
      HOME: home,
      PATH: fill(`BIN:${process.env.PATH}`),
      KUBECONFIG: cluster.writeKubeconfig({ user: { exec } }),
      ...env,
    },
  });
  return { ...exit, ran: ['bin', 'other'].filter((name) => existsSync(join(home, name, 'ran'))) };
}

test.for<[string, Case]>([
  ['no policy', { kuberc: preference('aliases: []') }],
  ['DenyAll with KUBERC=off', { kuberc: DENY_ALL, env: { KUBERC: 'off' } }],
  ['its name', { kuberc: allowing('[{command: login}]') }],
  ['its path, under the older key', { kuberc: allowing('[{name: BIN/login}]') }],
  ['its name, where the kubeconfig has its path', { kuberc: allowing('[{command: login}]'), command: 'BIN/login' }],
])('the plugin is run under %s', async ([, given]) => {
  expect(await run(given)).toMatchObject({ code: 0, stderr: '', ran: ['bin'] });
});

test.for<[string, Case, string]>([
  ['DenyAll', { kuberc: DENY_ALL }, 'credentialPluginPolicy: DenyAll'],
  [
    'DenyAll in the first document that is known',
    { kuberc: `${preference('', 'v9')}---\n${preference('credentialPluginPolicy: DenyAll', 'v1')}` },
    'DenyAll',
  ],
  ['a list without it', { kuberc: allowing('[{command: sh}]') }, 'add it to credentialPluginAllowlist'],
  ['a namesake elsewhere', { kuberc: allowing('[{command: login}]'), command: 'BIN/../other/login' }, 'not allowed'],
  ['an empty list', { kuberc: allowing('[]') }, 'has no credentialPluginAllowlist'],
  ['a path with ".."', { kuberc: allowing('[{command: BIN/../bin/login}]') }, 'entry 1'],
  ['a list with no policy', { kuberc: preference('credentialPluginAllowlist: [{command: login}]') }, 'Set its'],
  ['a misspelt policy', { kuberc: preference('credentialPluginPolicy: denyall') }, 'unknown credentialPluginPolicy'],
  ['a KUBERC that does not exist', { kuberc: '', env: { KUBERC: '/no/such/kuberc' } }, 'cannot read the kuberc'],
])('no plugin is run under %s', async ([, given, message]) => {
  expect(await run(given)).toMatchObject({ code: 1, stderr: expect.stringContaining(message), ran: [] });
});

test('a damaged ~/.kube/kuberc is a warning, as it is for kubectl', async () => {
  expect(await run({ kuberc: '[' })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Warning/),
    ran: ['bin'],
  });
});
