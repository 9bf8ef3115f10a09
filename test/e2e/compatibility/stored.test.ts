// What each release stored opens whole, at every stage of a rotation.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  caSecret,
  fromSecret,
  namespace,
  readBundle,
  ref,
  tempDir,
  useCluster,
  validatingWebhook,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { recordsOf } from './records.ts';
import { annotatedService, ISSUE_ARGS, readPair, readTree, writePair, writeTree } from './stored.ts';

const cluster = useCluster();
const SECRET = '--secret=shop/webhook-tls';

beforeAll(async () => {
  await cluster.api.create(namespace('shop'));
  await cluster.api.create(annotatedService('shop'));
});

async function succeed(...args: string[]) {
  const { code, output } = await cluster.run(args);
  expect(code, output).toBe(0);
}

/** The leaf is whole and signed by `signer`, and no CA has left `ca.crt`. */
function expectServed(files: Record<string, string>, signer: string, bundle: string) {
  const leaf = new X509Certificate(files['tls.crt']);
  expect(leaf.checkPrivateKey(createPrivateKey(files['tls.key']))).toBe(true);
  expect(leaf.verify(new X509Certificate(signer).publicKey)).toBe(true);
  expect(files['ca.crt']).toBe(bundle);
}

const RESTING = ['settled', 'waiting', 'caLost', 'rotated'];

describe.for(recordsOf('stored'))('written by $version', ({ record }) => {
  const { secrets, service, directories, copy, retired } = record;

  const ownedByService = (pair: KubeObject) => {
    const owned = (half: string) => ({
      ...service[half],
      annotations: { ...pair[half].annotations, ...service[half].annotations },
      files: pair[half].files,
    });
    return { leaf: owned('leaf'), ca: owned('ca') };
  };

  describe.for([
    { owner: 'issue', adapt: (pair: KubeObject) => pair, args: ['issue', SECRET, ...ISSUE_ARGS] },
    { owner: 'a Service', adapt: ownedByService, args: ['--once', '--enable-issuer', '--namespace=shop'] },
  ])('the Secrets of $owner', ({ adapt, args }) => {
    async function open(pair: KubeObject) {
      await writePair(cluster.api, 'shop', adapt(pair));
      await succeed(...args);
      return readPair(cluster.api, 'shop');
    }

    test.for(RESTING)('%s: stay as they are', async (stage) => {
      expect(await open(secrets[stage])).toEqual(adapt(secrets[stage]));
    });

    test('past the stored overlap: the stored next CA signs', async () => {
      const before = secrets.due.ca.files;
      const { leaf, ca } = await open(secrets.due);
      expectServed(leaf.files, before['next.crt'], before['ca.crt']);
      expect(ca.files).toEqual(secrets.rotated.ca.files);
    });

    test('stopped after the next CA was made: that CA is published, and does not sign yet', async () => {
      const { leaf, ca } = await open({ leaf: secrets.settled.leaf, ca: secrets.waiting.ca });
      expect(leaf.files).toEqual(secrets.waiting.leaf.files);
      expect(ca.files).toEqual(secrets.waiting.ca.files);
    });

    test('stopped after the next CA took over: it signs a leaf', async () => {
      const { leaf, ca } = await open({ leaf: secrets.due.leaf, ca: secrets.rotated.ca });
      expectServed(leaf.files, secrets.rotated.ca.files['tls.crt'], secrets.rotated.ca.files['ca.crt']);
      expect(ca.files).toEqual(secrets.rotated.ca.files);
    });
  });

  describe('a directory', () => {
    async function open(tree, ...args: string[]) {
      const directory = writeTree(tempDir(), tree);
      await succeed('issue', `--dir=${directory}`, ...ISSUE_ARGS, ...args);
      return directory;
    }

    test.for(RESTING)('%s: stays as it is', async (stage) => {
      expect(readTree(await open(directories[stage]))).toEqual(directories[stage]);
    });

    test('past the stored overlap: the stored next CA signs', async () => {
      const read = (directory: string, name: string) => readFileSync(join(directory, name), 'utf8');
      const [before, after] = [writeTree(tempDir(), directories.due), await open(directories.due)];
      const files = Object.fromEntries(['tls.crt', 'tls.key', 'ca.crt'].map((name) => [name, read(after, name)]));
      expectServed(files, read(before, '.ca/.cainjector/next.crt'), read(before, 'ca.crt'));
    });

    test('that copies a Secret stays as it is', async () => {
      await writePair(cluster.api, 'shop', secrets.rotated);
      expect(readTree(await open(copy, SECRET))).toEqual(copy);
    });
  });

  test('cainjector/retired: the wait counts from the stored time', async () => {
    const { api } = cluster;
    const source = await api.create(caSecret(retired.source));
    const annotations = { ...fromSecret(source), 'cainjector/retired': retired.annotation };
    const { metadata } = await api.create(validatingWebhook({ annotations, caBundle: retired.bundle }));
    const target = ref('ValidatingWebhookConfiguration', metadata.name);
    const inject = (retain: string) =>
      succeed('--once', `--only-sources=default/${source.metadata.name}`, `--retain=${retain}`);

    await inject('90000d');
    expect((await api.get(target)).metadata.resourceVersion).toBe(metadata.resourceVersion);

    const [since] = Object.values<string>(JSON.parse(retired.annotation).since);
    await inject(`${Date.now() - Date.parse(since)}ms`);
    expect(await readBundle(api, target)).toBe(retired.source);
    expect((await api.get(target)).metadata.annotations).not.toHaveProperty(['cainjector/retired']);
  });
});
