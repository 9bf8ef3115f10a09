// Runs the uninstalls in docs/install.md. None may take a CRD, or the namespace with the ClusterIssuers' keys.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { certificateCrds, installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { namespace, ref, ROOT, tempDir, toolOrSkip, useCluster } from '../../../harness/vitest.ts';
import { applyKustomization, CHART, helm, kubectl } from './clients.ts';
import { commandsOf, yamlBlocksOf } from './examples.ts';

const cluster = useCluster();
const HOME = 'cainjector-system';
const KEPT = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};
const [byHelm, byDirectory, byLabel] = commandsOf('docs/install.md', 'Uninstall').map(([, ...args]) =>
  args.map((arg) => (arg.startsWith('config/') ? join(ROOT, arg) : arg)),
);

beforeAll(() => installCertificateCrds(cluster.api));

beforeEach(async (context) => {
  await toolOrSkip('helm', context);
  await toolOrSkip('kubectl', context);
});

async function expectOnlyControllerGone(where: string) {
  const { api } = cluster;
  expect(await api.find(ref('Deployment', 'cainjector', where))).toBeUndefined();
  const bindings = await api.list('ClusterRoleBinding');
  expect(bindings.filter(({ subjects = [] }) => subjects.some((subject) => subject.namespace === where))).toEqual([]);
  // No controller manager runs, so a deleted namespace would stay, with a deletionTimestamp.
  for (const object of [ref('Namespace', where), ...certificateCrds()])
    expect((await api.get(object)).metadata.deletionTimestamp, object.metadata.name).toBeUndefined();
}

test.for(['certificates/existing-crds', 'certificates', 'default'])(
  'config/%s, whose namespace Argo CD and Flux are told to keep',
  async (directory) => {
    for (const uninstall of directory === 'default' ? [byLabel] : [byDirectory, byLabel]) {
      await applyKustomization(cluster, join(ROOT, 'config', directory));
      await cluster.api.get(ref('Deployment', 'cainjector', HOME));
      expect((await cluster.api.get(ref('Namespace', HOME))).metadata.annotations).toMatchObject(KEPT);
      await kubectl(cluster, ...uninstall, '--wait=false');
      await expectOnlyControllerGone(HOME);
    }
  },
);

test('both copies of the Namespace are alike, and the CRDs are kept as it is', () => {
  const read = (directory: string) => readFileSync(join(ROOT, 'config', directory, 'namespace.yaml'), 'utf8');
  expect(read('certificates/namespace')).toBe(read('default'));
  for (const { metadata } of certificateCrds()) expect(metadata.annotations).toMatchObject(KEPT);
});

test('an overlay in another namespace; and a Helm release beside it stays until its own uninstall', async () => {
  const directory = tempDir();
  const [overlay] = yamlBlocksOf('docs/install.md', 'With kustomize');
  overlay.resources = [relative(directory, join(ROOT, 'config/certificates'))];
  writeFileSync(join(directory, 'kustomization.yaml'), JSON.stringify(overlay));
  await applyKustomization(cluster, directory);
  await cluster.api.get(ref('Deployment', 'cainjector', overlay.namespace));
  const where = (await cluster.api.create(namespace())).metadata.name;
  await helm(cluster, ['install', 'cainjector', CHART, `--namespace=${where}`], {
    certificateIssuer: { enabled: true },
  });

  await kubectl(cluster, ...byLabel);
  await expectOnlyControllerGone(overlay.namespace);
  await cluster.api.get(ref('Deployment', 'cainjector', where));
  await helm(
    cluster,
    byHelm.map((arg) => arg.replace(HOME, where)),
  );
  await expectOnlyControllerGone(where);
});
