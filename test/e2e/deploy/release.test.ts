// What the release workflow does, short of pushing.
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ref, ROOT, run, runOk, tempDir, toolOrSkip, useCluster } from '../../../harness/vitest.ts';
import { freshCopy } from './checkout.ts';
import { helm, kubectl, validationFlag } from './clients.ts';

const cluster = useCluster();
const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const REPOSITORY = 'registry.example.com/owner/cainjector';
const DIGEST = `sha256:${'0'.repeat(64)}`;

test('every workflow passes actionlint', async (context) => {
  const directory = join(ROOT, '.github/workflows');
  const workflows = readdirSync(directory).map((name) => join(directory, name));
  await runOk(await toolOrSkip('actionlint', context), workflows, { cwd: ROOT });
});

test("a tag that is not the package's version is refused", async () => {
  const exit = await run(process.execPath, [join(ROOT, 'scripts/release-files.mjs'), 'v9.9.9', REPOSITORY, tempDir()]);
  expect(exit).toMatchObject({ code: 1, stderr: expect.stringContaining(`has the version ${version}`) });
});

test('the chart and the manifests name the published image, and the manifests apply', async (context) => {
  const tools = [await toolOrSkip('helm', context), await toolOrSkip('kubectl', context)];
  const [cwd, out] = [freshCopy(), tempDir()];
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  const env = {
    PATH: [...tools.map(dirname), process.env.PATH].join(delimiter),
    GITHUB_SERVER_URL: 'https://git.example.com',
    GITHUB_REPOSITORY: 'owner/cainjector',
  };
  await runOk(process.execPath, ['scripts/release-files.mjs', `v${version}`, `${REPOSITORY}@${DIGEST}`, out], {
    cwd,
    env,
  });

  const checked = await runOk('sha256sum', ['--check', 'SHA256SUMS'], { cwd: join(out, 'assets') });
  expect(checked).toContain(`cainjector-${version}.tgz: OK`);
  const notes = readFileSync(join(out, 'notes.md'), 'utf8');
  expect(readFileSync(join(ROOT, 'CHANGELOG.md'), 'utf8')).toContain(`## ${version}\n\n${notes}## `);
  const rendered = await helm(undefined, ['template', join(out, `chart/cainjector-${version}.tgz`)], {
    prometheusRule: { enabled: true },
  });
  expect(rendered).toContain(
    `https://git.example.com/owner/cainjector/blob/v${version}/docs/alerts.md#cainjectornoleader`,
  );
  expect(rendered).toContain(`image: "${REPOSITORY}:${version}"`);

  for (const file of ['cainjector.yaml', 'cainjector-certificates.yaml', 'cainjector-standalone.yaml']) {
    await kubectl(cluster, 'apply', await validationFlag(cluster), '--filename', join(out, 'assets', file));
    const { spec } = await cluster.api.get(ref('Deployment', 'cainjector', 'cainjector-system'));
    const [{ image, args }] = spec.template.spec.containers;
    expect(image).toBe(`${REPOSITORY}:${version}@${DIGEST}`);
    expect(args.join().includes('--enable-certificate-issuer')).toBe(file !== 'cainjector.yaml');
    expect(args.includes('--enable-restarts=true')).toBe(file.includes('standalone'));
  }
});
