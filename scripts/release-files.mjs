// Makes what a release publishes beside its image. It needs helm, kubectl and npm, and pushes nothing.
//   node scripts/release-files.mjs vVERSION REPOSITORY[@DIGEST] DIRECTORY
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, parseDocument, stringify } from 'yaml';

const root = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => readFileSync(resolve(root, path), 'utf8');
const run = (program, ...args) => execFileSync(program, args, { cwd: root, encoding: 'utf8' });

function fail(message) {
  console.error(message);
  process.exit(1);
}

const [tag, image, directory] = process.argv.slice(2);
if (!directory) fail('Usage: node scripts/release-files.mjs vVERSION REPOSITORY[@DIGEST] DIRECTORY');
const [repository, digest] = image.split('@');
const { version } = JSON.parse(read('package.json'));
const chartFile = parse(read('charts/cainjector/Chart.yaml'));
if (tag !== `v${version}`) fail(`The tag is ${tag}, but package.json has the version ${version}.`);
if (chartFile.version !== version || chartFile.appVersion !== version) fail(`Chart.yaml is not at version ${version}.`);
const notes = read('CHANGELOG.md')
  .split(/^## /m)
  .find((section) => section.startsWith(`${version}\n`));
if (!notes) fail(`CHANGELOG.md has no section "## ${version}".`);

const out = resolve(directory);
const [assets, work] = ['assets', 'work'].map((name) => join(out, name));
mkdirSync(assets, { recursive: true });
writeFileSync(join(out, 'notes.md'), notes.slice(version.length).trimStart());

// The chart names no digest: `helm upgrade --reuse-values` would keep it, and so run the old image.
cpSync(join(root, 'charts/cainjector'), join(work, 'chart'), { recursive: true });
const values = parseDocument(read('charts/cainjector/values.yaml'));
values.setIn(['image', 'repository'], repository);
writeFileSync(join(work, 'chart/values.yaml'), String(values));
// The alerts link to the docs under the chart's home.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: project } = process.env;
if (server && project) {
  writeFileSync(join(work, 'chart/Chart.yaml'), stringify({ ...chartFile, home: `${server}/${project}` }));
}
run('helm', 'package', join(work, 'chart'), `--destination=${join(out, 'chart')}`);

cpSync(join(root, 'config'), join(work, 'config'), { recursive: true });
for (const [file, base] of [
  ['cainjector.yaml', 'default'],
  ['cainjector-certificates.yaml', 'certificates'],
  ['cainjector-standalone.yaml', 'standalone'],
]) {
  const images = [{ name: 'cainjector', newName: repository, newTag: version, digest }];
  writeFileSync(join(work, 'kustomization.yaml'), JSON.stringify({ resources: [`config/${base}`], images }));
  writeFileSync(join(assets, file), run('kubectl', 'kustomize', work));
}

run('npm', 'pack', '--silent', `--pack-destination=${assets}`);

const checksum = (file) =>
  createHash('sha256')
    .update(readFileSync(join(assets, file)))
    .digest('hex');
const files = readdirSync(assets).filter((file) => file !== 'SHA256SUMS');
writeFileSync(join(assets, 'SHA256SUMS'), files.map((file) => `${checksum(file)}  ${file}\n`).join(''));
