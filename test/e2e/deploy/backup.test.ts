// Runs the commands of docs/backup.md, from one cluster into another.
import { readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { bundleCrd, trustBundle } from '../../../harness/trust-bundles.ts';
import {
  installCrd,
  isolatedEnv,
  namespace,
  PROGRAM,
  ref,
  ROOT,
  runOk,
  tempDir,
  toolOrSkip,
  useCluster,
} from '../../../harness/vitest.ts';
import { PERMISSIONS, Tenant } from '../certificates/objects.ts';

const [source, destination] = [useCluster({ permissions: PERMISSIONS }), useCluster({ permissions: PERMISSIONS })];
const [backUp, restore] = readFileSync(join(ROOT, 'docs/backup.md'), 'utf8').match(/(?<=```sh\n)[^`]*/g)!;

test('a restore into an empty cluster ends on the same keys and certificates', async (context) => {
  const [cwd, bin] = [tempDir(), tempDir()];
  symlinkSync(PROGRAM, join(bin, 'cainjector'));
  symlinkSync(await toolOrSkip('kubectl', context), join(bin, 'kubectl'));
  const shell = ({ admin }: typeof source, script: string) =>
    runOk('sh', ['-ec', script], {
      cwd,
      env: { ...isolatedEnv(), KUBECONFIG: admin.kubeconfig, PATH: bin + delimiter + process.env.PATH },
    });
  for (const cluster of [source, destination]) {
    await Promise.all([installCertificateCrds(cluster.api), installCrd(cluster.api, bundleCrd())]);
    await cluster.api.create(namespace('shop'));
    await cluster.startController(['--enable-certificate-issuer']);
  }
  const shop = new Tenant(source.api, 'shop');
  await shop.issuer('self');
  const certificates = [await shop.ca('root'), await shop.certificate('leaf', { issuerRef: { name: 'root' } })];
  await shop.issued(certificates[1]);
  const bundle = await source.api.create(trustBundle([{ useDefaultCAs: true }]));

  await shell(source, backUp);
  await shell(destination, restore);
  for (const { spec } of certificates) {
    const secret = ref('Secret', spec.secretName, 'shop');
    expect((await destination.api.get(secret)).data).toEqual((await source.api.get(secret)).data);
  }
  expect((await destination.api.get(bundle)).spec).toEqual(bundle.spec);
});
