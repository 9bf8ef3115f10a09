// Peers that loaded their Secrets before, during and after a change of CA accept each other, in other TLS stacks than Go's.
import { beforeAll, expect, test } from 'vitest';
import { eventually, tempDir, toolOrSkip } from '../../../harness/vitest.ts';
import { ON, renew, Tenant, useIssuerCluster } from '../certificates/objects.ts';
import { servedIn } from '../issuer/stored.ts';
import { type Connection, withJava, withOpenSsl } from './stacks.ts';

const cluster = useIssuerCluster();
const cases: (Connection & { name: string; accepted: boolean })[] = [];

/** A leaf's Secret before its CA is renewed, in the overlap, and under the new root. Both roots have one subject. */
async function stagesOf(algorithm: string, rotationPolicy: string) {
  const tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
  const ca = await tenant.ca('ca', { privateKey: { algorithm, rotationPolicy } });
  const leaf = await tenant.certificate('peer', {
    issuerRef: { name: 'ca' },
    privateKey: { algorithm },
    ipAddresses: ['127.0.0.1'],
    usages: ['digital signature', 'server auth', 'client auth'],
  });
  const [oldCa, before] = [await tenant.issued(ca), await tenant.issued(leaf)];
  await renew(cluster.api, ca);
  const newCa = await tenant.reissued(ca, oldCa);
  await eventually(async () => (await tenant.read(leaf)).roots.length === 2);
  const during = await tenant.read(leaf);
  await renew(cluster.api, leaf);
  const after = await tenant.reissued(leaf, before);

  const reused = rotationPolicy === 'Never';
  expect(newCa.leaf.subject).toBe(oldCa.leaf.subject);
  expect(newCa.leaf.publicKey.equals(oldCa.leaf.publicKey)).toBe(reused);
  expect(during.cert).toBe(before.cert);
  expect(after.leaf.verify(newCa.leaf.publicKey)).toBe(true);
  expect(after.chain).toHaveLength(reused ? 1 : 2);
  return { secrets: { before, during, after }, oldRoot: oldCa.cert, newRoot: newCa.cert, reused };
}

async function addCertificates(algorithm: string, rotationPolicy: string) {
  const { secrets, oldRoot, newRoot, reused } = await stagesOf(algorithm, rotationPolicy);
  const trusts = {
    'their own ca.crt': undefined,
    'the old root': oldRoot,
    'the new root': newRoot,
    'old and new': oldRoot + newRoot,
    'new and old': newRoot + oldRoot,
  };
  for (const [trust, ca] of Object.entries(trusts)) {
    // `during` differs from `before` only in its ca.crt.
    const stages = ca ? (['before', 'after'] as const) : (['before', 'during', 'after'] as const);
    for (const [server, client] of stages.flatMap((one) => stages.map((other) => [one, other]))) {
      const peer = (stage: typeof server) => ({ ...secrets[stage], ca: ca ?? secrets[stage].ca });
      cases.push({
        name: `${algorithm}, ${rotationPolicy}: a server from ${server} and a client from ${client} that trust ${trust}`,
        server: peer(server),
        client: peer(client),
        // Nothing leads from an old leaf to a root with a new key.
        accepted: reused || ca !== newRoot || ![server, client].includes('before'),
      });
    }
  }
}

/** The leaf of `issue` is a server's only. After four more CAs, three cross-certificates do not reach the first. */
async function addIssued() {
  const directory = tempDir();
  const roots: string[] = [];
  for (const generation of [0, 1, 2, 3, 4]) {
    const rotate = generation > 0 ? ['--rotate-ca', '--ca-overlap=0'] : [];
    const { code, output } = await cluster.run(['issue', `--dir=${directory}`, '--host=127.0.0.1', ...rotate]);
    expect(code, output).toBe(0);
    const { cert, key, bundle } = servedIn(directory);
    roots.push(bundle.slice(roots.join('').length));
    for (const [index, ca] of [...roots, bundle].entries()) {
      cases.push({
        name: `issue: a server under CA ${generation} and a client that trusts ${roots[index] ? `CA ${index}` : 'ca.crt'}`,
        server: { cert, key, ca: bundle },
        client: { ca },
        accepted: generation - index <= 3,
      });
    }
  }
}

beforeAll(async () => {
  const controller = await cluster.startController([ON]);
  const algorithms = ['RSA', 'ECDSA', 'Ed25519'];
  await Promise.all([
    addIssued(),
    ...algorithms.flatMap((each) => ['Always', 'Never'].map((policy) => addCertificates(each, policy))),
  ]);
  await controller.stop();
});

function expectVerdicts(results: string[]) {
  expect(results).toHaveLength(170);
  const wrong = cases.flatMap(({ name, accepted }, index) =>
    (results[index] === 'ok') === accepted ? [] : [`${name}: ${results[index]}`],
  );
  expect(wrong).toEqual([]);
}

test('OpenSSL', async () => expectVerdicts(await withOpenSsl(cases)));

test('Java', async (context) => expectVerdicts(await withJava(await toolOrSkip('javac', context), cases)));
