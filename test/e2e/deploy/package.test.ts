// The program as it is shipped: by npm, and as the files of the image.
import { chmodSync, cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import {
  caSecret,
  freePort,
  fromSecret,
  isolatedEnv,
  makeCa,
  Process,
  ROOT,
  run,
  runOk,
  tempDir,
  useCluster,
  validatingWebhook,
  waitForBundle,
  type ProcessOptions,
} from '../../../harness/vitest.ts';
import { freshCopy } from './checkout.ts';
import { inClusterEnv } from './workload.ts';

const cluster = useCluster();
const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

const npm = (cwd: string, ...args: string[]) => runOk('npm', [...args, '--prefer-offline', '--no-audit'], { cwd });

/** Runs a command with the arguments of cert-manager's chart, and sees it inject and stop. */
async function expectInjection([executable, ...args]: string[], options: ProcessOptions) {
  const ca = await makeCa();
  const source = await cluster.api.create(caSecret(ca.cert));
  const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source) }));
  args.push(
    '--v=2',
    '--leader-election-namespace=kube-system',
    `--metrics-listen-address=127.0.0.1:${await freePort()}`,
  );
  const program = cluster.own(new Process(executable, args, { ...options, env: { ...isolatedEnv(), ...options.env } }));
  await waitForBundle(cluster.api, target, [ca]);
  expect((await program.stop()).code).toBe(0);
}

async function expectWorkingBins(directory: string) {
  const options = { cwd: tempDir(), env: { KUBECONFIG: cluster.controller.kubeconfig } };
  await expectInjection([join(directory, 'cainjector')], options);
  expect(await runOk(join(directory, 'kubectl-cainjector'), ['--version'], options)).toContain(version);
}

test('installed from the tarball of npm pack, the program injects', async () => {
  const [copy, prefix] = [freshCopy(), tempDir()];
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await npm(copy, 'pack', `--pack-destination=${prefix}`);
  await npm(prefix, 'install', '--global', `--prefix=${prefix}`, `./cainjector-${version}.tgz`);
  await expectWorkingBins(join(prefix, 'bin'));

  const installed = join(prefix, 'lib/node_modules/cainjector');
  expect(readdirSync(installed).sort()).toEqual(['LICENSE', 'README.md', 'dist', 'package.json']);
  const licenses = readFileSync(join(installed, 'dist/THIRD-PARTY-LICENSES.txt'), 'utf8');
  for (const name of ['@kubernetes/client-node', 'node-forge', 'p-queue', 'prom-client']) {
    const text = readdirSync(join(ROOT, 'node_modules', name)).find((file) => /^license$/i.test(file))!;
    expect(licenses).toContain(readFileSync(join(ROOT, 'node_modules', name, text), 'utf8').trim());
  }
});

async function gitUrl(): Promise<string> {
  const repository = freshCopy();
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '--message=test']]) {
    await runOk('git', args, { cwd: repository, env: isolatedEnv() });
  }
  return `git+file://${repository}`;
}

test('installed from a git URL into a project, it injects, and comes alone', { timeout: 400_000 }, async () => {
  const project = tempDir();
  writeFileSync(join(project, 'package.json'), '{}');
  await npm(project, 'install', await gitUrl());
  await expectWorkingBins(join(project, 'node_modules/.bin'));
  expect(readdirSync(join(project, 'node_modules')).filter((name) => name[0] !== '.')).toEqual(['cainjector']);
  const script = "console.log(Object.keys(await import('cainjector/tls')).join())";
  expect(await runOk(process.execPath, ['--input-type=module', '-e', script], { cwd: project })).toBe(
    'watchCertificate\n',
  );
});

test('installed globally from a git URL, the program injects', { timeout: 400_000 }, async () => {
  const prefix = tempDir();
  await npm(prefix, 'install', '--global', `--prefix=${prefix}`, await gitUrl());
  await expectWorkingBins(join(prefix, 'bin'));
});

/** Follows the Dockerfile's instructions with directories for stages. The checkout's node_modules stands in for `npm ci`. */
async function buildImage() {
  const context = readFileSync(join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).*/gm);
  const stages: Record<string, string> = {};
  const image = { root: '', workdir: '/', user: '', entrypoint: [] as string[] };
  for (const line of readFileSync(join(ROOT, 'Dockerfile'), 'utf8').split('\n')) {
    const [instruction, ...words] = line.split(' ');
    const cwd = join(image.root, image.workdir);
    if (instruction === 'FROM') Object.assign(image, { root: (stages[words.at(-1)!] = tempDir()), workdir: '/' });
    if (instruction === 'WORKDIR') image.workdir = words[0];
    if (instruction === 'USER') image.user = words[0];
    if (instruction === 'ENTRYPOINT') image.entrypoint = JSON.parse(words.join(' '));
    if (instruction === 'RUN' && words[1] === 'ci') symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
    else if (instruction === 'RUN') await runOk(words[0], words.slice(1), { cwd });
    if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') ? stages[words.shift()!.slice('--from='.length)] : ROOT;
      const to = words.pop()!;
      for (const source of words) {
        if (from === ROOT) expect(context).toContain(source);
        const destination = join(to.startsWith('/') ? image.root : cwd, to, to.endsWith('/') ? basename(source) : '');
        cpSync(join(from, source), destination, { recursive: true });
      }
    }
  }
  return image;
}

test("the image's files alone, run as its user in a bare directory, inject with upstream's arguments", async () => {
  const { root, user, entrypoint } = await buildImage();
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  expect(
    files
      .map(({ name }) => name)
      .filter((name) => !/\.(mjs|mts)$/.test(name))
      .sort(),
  ).toEqual(['LICENSE', 'THIRD-PARTY-LICENSES.txt']);

  const [uid, gid] = user.split(':').map(Number);
  expect(uid).toBeGreaterThan(0);
  // Only root can become the image's user; anyone else is a non-root user already.
  const identity = process.getuid!() === 0 ? { uid, gid } : {};
  chmodSync(root, 0o755);
  const env = inClusterEnv(cluster, cluster.controller.token, 'default', join(root, 'serviceaccount'));
  const options = { ...identity, cwd: root, env: { ...env, HOME: '/nonexistent' } };

  // The base image's Node. Ours may lie in a home directory that the image's user cannot enter.
  const [node, ...script] = entrypoint.map((path) => join(root, path));
  const reachable = (await run(process.execPath, ['--version'], options)).code === 0;
  if (!reachable) cpSync(process.execPath, node);
  await expectInjection([reachable ? process.execPath : node, ...script], options);
});
