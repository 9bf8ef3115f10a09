// `cainjector issue --secret`.
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  ALLOW_INJECTION,
  ApiError,
  base64,
  eventually,
  freePort,
  makeCa,
  makeLeaf,
  READ,
  rule,
  secret,
  tempDir,
  useCluster,
} from '../../../harness/vitest.ts';
import { expectOneWinner, SecretPair, servedIn, textOf } from './stored.ts';
import { version1 } from './version-1.ts';

const cluster = useCluster();
const HOST = '--host=localhost';
const newPair = () => new SecretPair(cluster.api);

async function issue(pair: SecretPair, ...args: string[]) {
  const exit = await cluster.run(['issue', pair.flag, ...args]);
  expect(exit.code, exit.output).toBe(0);
  return { ...(await pair.served()), output: exit.output };
}

async function watch(pair: SecretPair, ...args: string[]) {
  const program = cluster.spawn(['issue', pair.flag, HOST, '--watch', ...args]);
  await program.waitForLog('holds a certificate');
  return program;
}

describe('one run', () => {
  test("makes a TLS Secret for injection, keeps the CA's key apart, and a second run writes nothing", async () => {
    const pair = newPair();
    const dir = tempDir();
    const { cert, key, bundle, output } = await issue(pair, HOST, `--dir=${dir}`);
    const [leaf, ca] = await Promise.all([cluster.api.get(pair.leaf), cluster.api.get(pair.ca)]);
    expect(leaf).toMatchObject({ type: 'kubernetes.io/tls', metadata: { annotations: { [ALLOW_INJECTION]: 'true' } } });
    expect(Object.keys(leaf.data)).toEqual(['ca.crt', 'tls.crt', 'tls.key']);
    expect(ca.metadata.annotations).not.toHaveProperty([ALLOW_INJECTION]);
    expect(textOf(ca, 'tls.crt')).toBe(bundle);
    expect(servedIn(dir)).toMatchObject({ cert, key, bundle });
    expect(existsSync(join(dir, '.ca'))).toBe(false);
    expect(output).not.toContain('PRIVATE');

    const versions = await pair.versions();
    await issue(pair, HOST);
    expect(await pair.versions()).toEqual(versions);
  });

  test('leaves the keys and labels that others added', async () => {
    const pair = newPair();
    await issue(pair, HOST);
    const added = { metadata: { labels: { team: 'a' }, annotations: { note: 'b' } }, data: { extra: base64('c') } };
    await cluster.api.patch(pair.leaf, added);
    expect((await issue(pair, '--host=other')).leaf.subjectAltName).toBe('DNS:other');
    expect(await cluster.api.get(pair.leaf)).toMatchObject(added);
  });

  test('recovers at once after everything has expired', async () => {
    const pair = newPair();
    const old = await issue(pair, HOST, '--ca-duration=2s');
    await eventually(() => Date.now() > Date.parse(old.leaf.validTo));
    const fresh = await issue(pair, HOST);
    expect(fresh.cas).toEqual([fresh.signer]);
    expect(Date.parse(fresh.leaf.validTo)).toBeGreaterThan(Date.now() + 300 * 86_400_000);
  });
});

describe('replicas and crashes', () => {
  test('five racing replicas end with one CA, and serve the same files', async () => {
    const pair = newPair();
    const dirs = [1, 2, 3, 4, 5].map(() => tempDir());
    // Each replica's first write waits for the others', so all five have seen that there is no CA.
    const writers = new Set<number>();
    const exits = await Promise.all(
      dirs.map(async (dir, index) => {
        const kubeconfig = await gateway({ before: () => eventually(() => writers.add(index).size === 5) });
        return cluster.run(['issue', pair.flag, HOST, `--dir=${dir}`, kubeconfig]);
      }),
    );
    expectOneWinner(exits);
    const { cert, key, bundle, cas } = await pair.served();
    expect(cas).toHaveLength(1);
    for (const dir of dirs) expect(servedIn(dir)).toMatchObject({ cert, key, bundle });
  });

  /** Runs the command, and kills it when the API server has taken this many writes. False if it made fewer. */
  async function killAfter(writes: number, args: string[]): Promise<boolean> {
    const kubeconfig = await gateway({ after: () => --writes === 0 && program.kill() });
    const program = cluster.spawn(['issue', ...args, kubeconfig]);
    return (await program.exited).signal === 'SIGKILL';
  }

  test('a SIGKILL between the first two writes heals under the CA that was stored', async () => {
    const pair = newPair();
    expect(await killAfter(1, [pair.flag, HOST])).toBe(true);
    expect(await cluster.api.find(pair.leaf)).toBeUndefined();
    const stored = textOf(await cluster.api.get(pair.ca), 'tls.crt');
    expect((await issue(pair, HOST)).bundle).toBe(stored);
  });

  test('a SIGKILL between any two writes of a rotation leaves a working leaf, and heals', async () => {
    const pair = newPair();
    let { signer: old } = await issue(pair, HOST);
    let writes = 1;
    for (; await killAfter(writes, [pair.flag, '--rotate-ca', '--overlap=0', '--drop-old-ca']); writes++) {
      await pair.served();
      const { signer, cas } = await issue(pair, '--drop-old-ca');
      expect(signer).not.toBe(old);
      expect(cas).toEqual([signer]);
      old = signer;
    }
    expect(writes - 1).toBe(7);
  });
});

describe('--watch', () => {
  test("restores a deleted or damaged leaf under the same CA, with the sample's permissions", async () => {
    const pair = newPair();
    const names = [pair.name, `${pair.name}-ca`];
    const rules = [rule('', ['secrets'], [...READ, 'update'], names), rule('', ['secrets'], ['create'])];
    const identity = await cluster.identity({ namespaceRules: { default: rules } });
    const dir = join(tempDir(), 'serving');
    const program = await watch(pair, `--dir=${dir}`, `--kubeconfig=${identity.kubeconfig}`);
    const { cas } = await pair.served();
    const stranger = await makeLeaf({ hosts: ['localhost'] });
    const set = (data: Record<string, string>) => () => cluster.api.patch(pair.leaf, { data: secret(data).data });
    const damages = [
      () => cluster.api.delete(pair.leaf),
      set({ 'tls.crt': 'garbage' }),
      set({ 'tls.key': stranger.key }),
      set({ 'tls.crt': stranger.cert, 'tls.key': stranger.key, 'ca.crt': stranger.cert }),
      set({ 'ca.crt': '' }),
      () => cluster.api.annotate(pair.leaf, { [ALLOW_INJECTION]: null }),
      () => rmSync(dir, { recursive: true }),
    ];
    for (const damage of damages) {
      await damage();
      await program.waitForPass(async () => {
        const { cert, key, bundle, ...now } = await pair.served();
        expect(now.cas).toEqual(cas);
        expect(servedIn(dir)).toMatchObject({ cert, key, bundle });
        expect((await cluster.api.get(pair.leaf)).metadata.annotations[ALLOW_INJECTION]).toBe('true');
      });
    }
    expect((await program.stop()).code).toBe(0);
    expect((await identity.requests()).filter(({ status }) => status === 403)).toEqual([]);
  });

  test('answers a lost CA Secret with a rotation that keeps the old CA trusted', async () => {
    const pair = newPair();
    const program = await watch(pair, '--overlap=2s');
    const old = await pair.served();
    const lostAt = Date.now();
    await cluster.api.delete(pair.ca);
    await program.waitFor(async () => (await pair.served()).signer !== old.signer);
    expect(Date.now() - lostAt).toBeGreaterThanOrEqual(2000);
    const { cas, signer } = await pair.served();
    expect(cas).toEqual([old.signer, signer]);
  });

  test('carries on a rotation that --rotate-ca started, and does not bring back what --drop-old-ca took', async () => {
    const pair = newPair();
    const program = await watch(pair);
    const old = await pair.served();
    await issue(pair, '--rotate-ca', '--overlap=2s');
    await program.waitFor(async () => (await pair.served()).signer !== old.signer);
    const { signer, cas } = await issue(pair, '--drop-old-ca');
    expect(cas).toEqual([signer]);

    await cluster.api.delete(pair.leaf);
    expect(await program.waitFor(() => pair.served())).toMatchObject({ cas: [signer] });
  });
});

test('while a rotation is pending, --rotate-ca does nothing and --drop-old-ca says that the old CA stays', async () => {
  const pair = newPair();
  const old = await issue(pair, HOST);
  const pending = await issue(pair, '--rotate-ca', '--overlap=5m');
  expect(pending).toMatchObject({ cert: old.cert, cas: [old.signer, expect.any(String)] });
  const versions = await pair.versions();
  await issue(pair, '--rotate-ca', '--overlap=5m');
  expect((await issue(pair, '--drop-old-ca')).output).toMatch(/WARN .*the old one signs, and stays/);
  expect(await pair.versions()).toEqual(versions);
});

describe('refusals', () => {
  const marks = (owner: string, role: string, format = '1') => ({
    'cainjector/owner': owner,
    'cainjector/role': role,
    'cainjector/format': format,
  });

  test.each([
    ['leaf', {}, "was not made by cainjector's issuer"],
    ['ca', {}, "was not made by cainjector's issuer"],
    ['leaf', marks('Service/web', 'leaf'), 'belongs to "Service/web"'],
    ['leaf', marks('command', 'ca'), 'has the role "ca"'],
    ['ca', marks('command', 'ca', '2'), 'Upgrade cainjector'],
  ] as const)('a %s Secret marked %j is left alone, and nothing is made', async (half, annotations, message) => {
    const pair = newPair();
    const { name } = pair[half].metadata;
    await cluster.api.create(secret({ 'ca.crt': (await makeCa()).cert }, { name, annotations }));
    const versions = await pair.versions();
    const dir = join(tempDir(), 'serving');
    const { code, stderr } = await cluster.run(['issue', pair.flag, HOST, `--dir=${dir}`, '--watch']);
    expect(stderr).toContain(`Secret default/${name} `);
    expect(stderr).toContain(message);
    expect(code).toBe(1);
    expect(await pair.versions()).toEqual(versions);
    expect(existsSync(dir)).toBe(false);
  });

  test('a directory that cannot be made is an error before any Secret is', async () => {
    const pair = newPair();
    const file = join(tempDir(), 'file');
    writeFileSync(file, '');
    const { code, stderr } = await cluster.run(['issue', pair.flag, HOST, `--dir=${file}/serving`]);
    expect(stderr).toContain(`The directory ${file}/serving cannot be used: ENOTDIR`);
    expect(code).toBe(1);
    expect(await pair.versions()).toEqual([undefined, undefined]);
  });

  test('--timeout ends the wait with the reason', async () => {
    const { kubeconfig } = await cluster.identity();
    const away = cluster.writeKubeconfig({ cluster: { server: `https://127.0.0.1:${await freePort()}` } });
    for (const [args, reason] of [
      [[newPair().flag, `--kubeconfig=${kubeconfig}`, '--watch'], /forbidden.*Grant get, list, watch and update/],
      [['--secret=absent/tls'], /namespaces "absent" not found/],
      [[newPair().flag, `--kubeconfig=${away}`], /ECONNREFUSED/],
    ] as const) {
      const { code, stderr } = await cluster.run(['issue', HOST, '--timeout=3s', ...args]);
      expect(stderr.trimEnd().split('\n').at(-1)).toMatch(new RegExp(`not in place after 3s: .*${reason.source}`));
      expect(code).toBe(1);
    }
  });
});

test('Secrets of version 1 are used as they are, and their rotation is carried on', async () => {
  async function store(minutesAgo: number) {
    const pair = newPair();
    const { leaf, ca, next } = await version1(minutesAgo);
    const type = 'kubernetes.io/tls';
    await cluster.api.create({ ...secret(leaf.files, { name: pair.name, annotations: leaf.marks }), type });
    await cluster.api.create(secret(ca.files, { name: `${pair.name}-ca`, annotations: ca.marks }));
    return { pair, signer: next, bundle: leaf.files['ca.crt'] };
  }
  const waiting = await store(30);
  const versions = await waiting.pair.versions();
  await issue(waiting.pair, HOST);
  expect(await waiting.pair.versions()).toEqual(versions);

  const { pair, ...expected } = await store(61);
  expect(await issue(pair, HOST)).toMatchObject(expected);
});

/** Stands between a command and the API server, to act before and after each write. Returns the flag that leads there. */
async function gateway({ before, after }: { before?(): unknown; after?(): unknown }): Promise<string> {
  const server = createServer(async (request, response) => {
    const body = request.method === 'GET' ? undefined : await json(request);
    if (body) await before?.();
    const answer = await cluster.api.request(request.method!, request.url!, { body }).catch((error) => error);
    if (body) await after?.();
    response.writeHead(answer instanceof ApiError ? answer.status : 200).end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return `--kubeconfig=${cluster.writeKubeconfig({ cluster: { server: url, 'insecure-skip-tls-verify': true } })}`;
}
