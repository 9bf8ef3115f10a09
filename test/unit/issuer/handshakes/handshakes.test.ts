// Peers that loaded their Secrets before, during and after a change of CA accept each other, in other TLS stacks than Go's.
import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { tempDir, toolOrSkip } from '../../../../harness/vitest.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { Rotator } from '../../../../src/issuer/dedicated-ca/rotator.ts';
import { directoryStores } from '../../../../src/issuer/stores/directory-store.ts';
import { DAY, HOUR, World } from '../certificates/world.ts';
import { type Connection, withJava, withOpenSsl } from './stacks.ts';

const cases: (Connection & { name: string; accepted: boolean })[] = [];

/** A leaf's Secret before its CA of 9 days is renewed on schedule, in the overlap, and under the new root. */
async function stagesOf(algorithm: string, rotationPolicy: string, age: number, caSpec = {}) {
  const world = new World();
  world.now = Math.floor((Date.now() - age) / 1000) * 1000;
  world.issuer('self', { selfSigned: {} });
  world.ca('ca', 'self', { duration: '216h', privateKey: { algorithm, rotationPolicy }, ...caSpec });
  world.certificate('peer', 'ca', {
    privateKey: { algorithm },
    ipAddresses: ['127.0.0.1'],
    usages: ['digital signature', 'server auth', 'client auth'],
  });
  const after = async (duration: number) => {
    await world.run(duration);
    const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => world.read('peer').file(name).toString());
    return { ...world.read('peer'), cert, key, ca };
  };
  const secrets = { before: await after(0), during: await after(5.5 * DAY), after: await after(DAY) };

  const reused = rotationPolicy === 'Never';
  const [[oldRoot], [newRoot]] = [secrets.before.roots, secrets.after.roots];
  expect(secrets.during).toMatchObject({ cert: secrets.before.cert, roots: [oldRoot, newRoot] });
  expect(newRoot.subject).toBe(oldRoot.subject);
  expect(createPublicKey(newRoot.pem).equals(createPublicKey(oldRoot.pem))).toBe(reused);
  expect(secrets.after.chain).toHaveLength(reused ? 1 : 2);
  return { secrets, oldRoot, newRoot, reused };
}

async function addCertificates(algorithm: string, rotationPolicy: string) {
  const { secrets, oldRoot, newRoot, reused } = await stagesOf(algorithm, rotationPolicy, 7 * DAY);
  const trusts = {
    'their own ca.crt': undefined,
    'the old root': oldRoot.pem,
    'the new root': newRoot.pem,
    'old and new': oldRoot.pem + newRoot.pem,
    'new and old': newRoot.pem + oldRoot.pem,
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
        accepted: reused || ca !== newRoot.pem || ![server, client].includes('before'),
      });
    }
  }
}

/** Peers that go on with what they loaded while the old root was valid. */
async function addExpired(rotationPolicy: string) {
  const { secrets, oldRoot, newRoot } = await stagesOf('ECDSA', rotationPolicy, 9 * DAY + HOUR);
  expect(oldRoot.notAfter).toBeLessThan(Date.now());
  for (const [trust, ca] of [
    ['new and old', secrets.after.ca],
    ['old and new', oldRoot.pem + newRoot.pem],
  ]) {
    const peer = { ...secrets.after, ca };
    const name = `${rotationPolicy}: peers that trust ${trust}, of which the old has expired`;
    cases.push({ name, server: peer, client: peer, accepted: true });
  }
}

/** In a cross-certificate, Java would hold the constraint against the common name "peer". */
async function addConstrained() {
  const nameConstraints = { critical: true, permitted: { dnsDomains: ['example'] } };
  const { before, after } = (await stagesOf('ECDSA', 'Always', 7 * DAY, { nameConstraints })).secrets;
  cases.push({ name: 'a root with name constraints', server: after, client: before, accepted: true });
}

/** The leaf of `issue` is a server's only. After four more CAs, three cross-certificates do not reach the first. */
async function addIssued() {
  const directory = tempDir();
  const roots: string[] = [];
  let retire: string | undefined;
  for (const generation of [0, 1, 2, 3, 4]) {
    const rotator = new Rotator({
      ...directoryStores(directory, 'command', systemClock),
      owner: 'command',
      policy: () => ({ hosts: ['127.0.0.1'], duration: DAY, caDuration: 9 * DAY, overlap: 0, retire }),
      clock: systemClock,
      report() {},
    });
    const { signal } = new AbortController();
    await rotator.ensure(signal);
    const { signer } = (await rotator.preview(signal)).state.authority;
    retire = signer.sha256;
    roots.push(signer.pem);
    const [cert, key, bundle] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) =>
      readFileSync(join(directory, name), 'utf8'),
    );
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
  for (const rotationPolicy of ['Always', 'Never']) {
    for (const algorithm of ['RSA', 'ECDSA', 'Ed25519']) await addCertificates(algorithm, rotationPolicy);
    await addExpired(rotationPolicy);
  }
  await addConstrained();
  await addIssued();
}, 120_000);

function expectVerdicts(results: string[]) {
  expect(results).toHaveLength(175);
  const wrong = cases.flatMap(({ name, accepted }, index) =>
    (results[index] === 'ok') === accepted ? [] : [`${name}: ${results[index]}`],
  );
  expect(wrong).toEqual([]);
}

test('OpenSSL', async () => expectVerdicts(await withOpenSsl(cases)));

test('Java', async (context) => expectVerdicts(await withJava(await toolOrSkip('javac', context), cases)), 180_000);
