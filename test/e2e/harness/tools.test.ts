import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { runOk, tempDir, tool, type ToolName } from '../../../harness/index.ts';
import { PLATFORM } from '../../../harness/tools/envtest.ts';

/** A local stand-in for the place where envtest releases are published. */
const files = new Map<string, string | Buffer>();
let requested: string[];
const mirror = createServer((request, response) => {
  requested.push(request.url!);
  const body = files.get(request.url!);
  response.statusCode = body ? 200 : 404;
  response.end(body);
});
const mirrorUrl = () => `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`;

let env: Record<string, string>;
let progress: string[];
const find = (name: ToolName) => tool(name, { env, progress: (line) => progress.push(line) });
const cacheEntries = () => readdirSync(join(env.CAINJECTOR_CACHE_DIR, PLATFORM));

function writeScript(path: string, body: string): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** Publishes releases in the layout of the real ones. Each program prints its name and version. */
async function publish(versions: string[], platform = PLATFORM) {
  const releases = {};
  for (const version of versions) {
    const directory = tempDir();
    for (const name of ['etcd', 'kube-apiserver', 'kubectl']) {
      writeScript(join(directory, 'controller-tools/envtest', name), `echo ${name} ${version}`);
    }
    const file = `envtest-${version}-${platform}.tar.gz`;
    await runOk('tar', ['-czf', file, 'controller-tools'], { cwd: directory });
    const archive = readFileSync(join(directory, file));
    files.set(`/${file}`, archive);
    const hash = createHash('sha512').update(archive).digest('hex');
    releases[version] = { [file]: { hash, selfLink: `${mirrorUrl()}/${file}` } };
  }
  files.set('/index.yaml', stringify({ releases }));
}

beforeAll(() => once(mirror.listen(0, '127.0.0.1'), 'listening').then(() => {}));
afterAll(() => void mirror.close());
beforeEach(async () => {
  env = { PATH: tempDir(), CAINJECTOR_CACHE_DIR: tempDir(), CAINJECTOR_ENVTEST_INDEX: `${mirrorUrl()}/index.yaml` };
  [progress, requested] = [[], []];
  await publish(['v1.34.2']);
});

test('KUBEBUILDER_ASSETS comes before PATH, and nothing is installed', async () => {
  env.KUBEBUILDER_ASSETS = tempDir();
  const preferred = writeScript(join(env.KUBEBUILDER_ASSETS, 'etcd'), '');
  writeScript(join(env.PATH, 'etcd'), '');
  const onPath = writeScript(join(env.PATH, 'kube-apiserver'), '');
  expect([await find('etcd'), await find('kube-apiserver')]).toEqual([preferred, onPath]);
  expect(requested).toEqual([]);
});

test.for(['micromamba', 'mamba', 'conda'])('%s installs from conda-forge, once', async (conda) => {
  const log = join(tempDir(), 'calls');
  const install = 'mkdir -p "$4/bin" && cp "$0" "$4/bin/kube-apiserver"';
  symlinkSync(writeScript(join(tempDir(), 'conda'), `echo "$@" >> ${log} && ${install}`), join(env.PATH, conda));

  const path = await find('kube-apiserver');
  expect(path).toBe(join(env.CAINJECTOR_CACHE_DIR, PLATFORM, 'kubernetes-server-1.34/bin/kube-apiserver'));
  expect(await find('kube-apiserver')).toBe(path);
  expect(readFileSync(log, 'utf8')).toMatch(/^create .* --override-channels -c conda-forge kubernetes-server=1.34\n$/);
  expect(requested).toEqual([]);
});

test('when conda fails, the envtest release is used', async () => {
  writeScript(join(env.PATH, 'micromamba'), 'mkdir -p "$4/bin"; exit 1');
  expect(await runOk(await find('etcd'))).toBe('etcd v1.34.2\n');
  expect(cacheEntries()).toEqual(['envtest-1.34']);
});

test('a Kubernetes that conda-forge lacks comes from envtest, and then so does etcd', async () => {
  writeScript(
    join(env.PATH, 'micromamba'),
    'case "$*" in *etcd) mkdir -p "$4/bin"; cp "$0" "$4/bin/etcd";; *) exit 1;; esac',
  );
  await publish(['v1.37.0']);
  env.CAINJECTOR_KUBERNETES_VERSION = '1.37';
  expect(await find('etcd')).toBe(join(env.CAINJECTOR_CACHE_DIR, PLATFORM, 'etcd/bin/etcd'));
  expect(await runOk(await find('kube-apiserver'))).toBe('kube-apiserver v1.37.0\n');
  expect(await runOk(await find('etcd'))).toBe('etcd v1.37.0\n');
});

test('the newest patch release is downloaded, once, with progress', async () => {
  await publish(['v1.34.9', 'v1.35.0', 'v1.34.10', 'v1.34.11-rc.0', 'v1.3.4']);
  expect(await runOk(await find('kube-apiserver'))).toBe('kube-apiserver v1.34.10\n');
  expect(await runOk(await find('kubectl'))).toBe('kubectl v1.34.10\n');
  expect(requested).toEqual(['/index.yaml', `/envtest-v1.34.10-${PLATFORM}.tar.gz`]);
  expect(progress.at(-1)).toContain('100%');
});

test('CAINJECTOR_KUBERNETES_VERSION picks the version', async () => {
  await publish(['v1.29.4', 'v1.29.5', 'v1.34.2']);
  env.CAINJECTOR_KUBERNETES_VERSION = '1.29.4';
  expect(await runOk(await find('kube-apiserver'))).toBe('kube-apiserver v1.29.4\n');
});

test('concurrent callers end with one whole install', async () => {
  const paths = await Promise.all(Array.from({ length: 5 }, () => find('etcd')));
  for (const path of paths) expect(await runOk(path)).toBe('etcd v1.34.2\n');
  expect(cacheEntries()).toEqual(['envtest-1.34']);
});

test('an archive that does not match its checksum is refused, and nothing is cached', async () => {
  await publish(['v1.34.1']);
  const other = files.get(`/envtest-v1.34.1-${PLATFORM}.tar.gz`)!;
  await publish(['v1.34.2']);
  files.set(`/envtest-v1.34.2-${PLATFORM}.tar.gz`, other);
  await expect(find('etcd')).rejects.toThrow('does not match its SHA-512 checksum');
  expect(cacheEntries()).toEqual([]);
});

test('a tool that cannot be had is an error that says what was tried and what to do', async () => {
  await publish(['v1.34.2'], 'plan9-mips');
  await expect(find('etcd')).rejects.toThrow(`lists no Kubernetes 1.34 for ${PLATFORM}. Put it on PATH`);
  files.delete('/index.yaml');
  await expect(find('etcd')).rejects.toThrow('index.yaml answered 404');
  await expect(find('promtool')).rejects.toThrow('It comes with Prometheus');
});
