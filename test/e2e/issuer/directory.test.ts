// `cainjector issue --dir`, which needs no cluster, and the command line.
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Program, tempDir } from '../../../harness/vitest.ts';
import { expectOneWinner, servedIn, treeOf } from './stored.ts';
import { version1 } from './version-1.ts';

const newPath = () => join(tempDir(), 'certs');
const HOST = '--host=localhost';

function start(...args: string[]): Program {
  const program = new Program(['issue', ...args]);
  onTestFinished(async () => void (await program.kill()));
  return program;
}

async function issue(dir: string, ...args: string[]) {
  const exit = await start(`--dir=${dir}`, ...args).exited;
  expect(exit.code, exit.output).toBe(0);
  return servedIn(dir);
}

describe('a directory as the store', () => {
  test("is made, with keys for the owner's eyes alone, and a second run changes nothing", async () => {
    const dir = join(newPath(), 'deeper');
    const { leaf } = await issue(dir, '--service=shop/web', '--host=127.0.0.1');
    expect(leaf.subjectAltName).toBe(
      'DNS:web, DNS:web.shop, DNS:web.shop.svc, DNS:web.shop.svc.cluster.local, IP Address:127.0.0.1',
    );
    expect(fs.readdirSync(dir).filter((name) => !name.startsWith('.'))).toEqual(['ca.crt', 'tls.crt', 'tls.key']);
    for (const name of ['tls.key', '.ca', '.ca/.cainjector/tls.key'])
      expect(fs.statSync(join(dir, name)).mode & 0o077).toBe(0);

    const before = treeOf(dir);
    await issue(dir, '--host=127.0.0.1', '--service=shop/web');
    expect(treeOf(dir)).toEqual(before);
  });

  test('gets a new leaf from the same CA when the names change', async () => {
    const dir = newPath();
    const first = await issue(dir, HOST);
    const second = await issue(dir, '--host=::1');
    expect(second.leaf.checkIP('::1')).toBeDefined();
    expect(second.leaf.checkHost('localhost')).toBeUndefined();
    expect(second.cas).toEqual(first.cas);
  });

  test('ends with one CA when five commands race', async () => {
    const dir = newPath();
    const exits = await Promise.all([1, 2, 3, 4, 5].map(() => start(`--dir=${dir}`, HOST).exited));
    expectOneWinner(exits);
    expect(servedIn(dir).cas).toHaveLength(1);
  });

  test('shows a reader the files of one generation, and keeps no old key', async () => {
    const dir = newPath();
    const replicas = [1, 2].map(() => start(`--dir=${dir}`, HOST, '--duration=1s', '--ca-duration=3s', '--watch'));
    await replicas[0].waitForLog('holds a certificate');
    const read = (name: string) => fs.readFileSync(join(dir, name), 'utf8');
    const signers = new Set<string>();
    for (const deadline = Date.now() + 60_000; signers.size < 3 && Date.now() < deadline;) {
      const before = read('tls.crt') + read('ca.crt');
      try {
        signers.add(servedIn(dir).signer);
      } catch (error) {
        // Three reads may straddle a switch, but then the certificate that was read first has gone.
        if (read('tls.crt') + read('ca.crt') === before) throw error;
      }
      await new Promise(setImmediate);
    }
    expect(signers.size).toBe(3);
    for (const { code } of await Promise.all(replicas.map((replica) => replica.stop()))) expect(code).toBe(0);
    expect(fs.readdirSync(dir).filter((name) => name.startsWith('.cainjector-'))).toHaveLength(1);
  });

  test('is mended by --watch, under the same CA', async () => {
    const dir = newPath();
    const program = start(`--dir=${dir}`, HOST, '--watch');
    await program.waitForLog('holds a certificate');
    const { cas } = servedIn(dir);
    const damages = [
      () => fs.rmSync(join(dir, 'tls.crt')),
      () => fs.writeFileSync(join(dir, 'tls.key'), 'garbage'),
      () => fs.truncateSync(join(dir, 'ca.crt')),
      () => fs.rmSync(join(dir, '.cainjector')),
      () => fs.rmSync(fs.realpathSync(join(dir, '.cainjector')), { recursive: true }),
      () => {
        fs.writeFileSync(join(dir, 'saved'), 'by an editor');
        fs.renameSync(join(dir, 'saved'), join(dir, 'tls.crt'));
      },
    ];
    for (const damage of damages) {
      damage();
      await program.waitForPass(() => expect(servedIn(dir).cas).toEqual(cas));
    }
  });

  test('heals after a kill just before or just after a writer won its turn', async () => {
    const dir = newPath();
    const first = await issue(dir, HOST);
    const present = fs.realpathSync(join(dir, '.cainjector'));
    const [winner, abandoned] = ['.cainjector-00000000000000aa', '.cainjector-00000000000000bb'];
    for (const name of [winner, abandoned]) fs.cpSync(present, join(dir, name), { recursive: true });
    fs.symlinkSync(winner, join(dir, winner, '.link'));
    fs.symlinkSync(winner, join(present, '.next'));
    for (const path of [present, join(dir, abandoned)]) fs.utimesSync(path, 0, 0);

    expect((await issue(dir, HOST)).cert).toBe(first.cert);
    expect(fs.readlinkSync(join(dir, '.cainjector'))).toBe(winner);
    expect((await issue(dir, '--host=other')).cas).toEqual(first.cas);
    expect(fs.readdirSync(dir).filter((name) => name.startsWith('.cainjector-'))).toHaveLength(1);
  });
});

describe('the format of a directory', () => {
  async function layOut(minutesAgo: number, format = '1') {
    const dir = newPath();
    const stored = await version1(minutesAgo);
    for (const [path, { files, marks }] of [
      [dir, stored.leaf],
      [join(dir, '.ca'), stored.ca],
    ] as const) {
      const generation = join(path, '.cainjector-0123456789abcdef');
      fs.mkdirSync(generation, { recursive: true });
      for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(generation, name), text);
      fs.writeFileSync(join(generation, 'marks.json'), JSON.stringify({ ...marks, 'cainjector/format': format }));
      fs.symlinkSync('.cainjector-0123456789abcdef', join(path, '.cainjector'));
    }
    for (const name of ['tls.crt', 'tls.key', 'ca.crt']) fs.symlinkSync(`.cainjector/${name}`, join(dir, name));
    return { dir, ...stored };
  }

  test('version 1 is used as it is, and its rotation is carried on', async () => {
    const waiting = await layOut(30);
    const before = treeOf(waiting.dir);
    await issue(waiting.dir, HOST);
    expect(treeOf(waiting.dir)).toEqual(before);

    const due = await layOut(61);
    expect(await issue(due.dir, HOST)).toMatchObject({ signer: due.next, bundle: due.leaf.files['ca.crt'] });
  });

  test('a newer version is refused, and left alone', async () => {
    const { dir } = await layOut(61, '2');
    const before = treeOf(dir);
    const exit = await start(`--dir=${dir}`, HOST).exited;
    expect(exit).toMatchObject({ code: 1, stderr: expect.stringMatching(/format "2".*Upgrade cainjector/) });
    expect(treeOf(dir)).toEqual(before);
  });

  test("someone else's files are refused, and left alone", async () => {
    const dir = tempDir();
    fs.writeFileSync(join(dir, 'tls.key'), 'mine');
    const exit = await start(`--dir=${dir}`, HOST).exited;
    expect(exit).toMatchObject({ code: 1, stderr: expect.stringContaining('tls.key that cainjector did not put') });
    expect(treeOf(dir)).toEqual({ 'tls.key': 'mine' });
  });
});

describe('the command line', () => {
  test.each([
    [['--host=not a host'], 'invalid value "not a host" for --host'],
    [['--service=web'], 'NAMESPACE/NAME'],
    [[HOST, `--secret=a/${'x'.repeat(251)}`], 'at most 250 characters'],
    [[], 'needs a name'],
    [['--rotate-ca'], 'needs a name'],
    [[HOST, '--dir='], 'needs a place'],
    [[HOST, '--duration=500ms'], 'a second or more'],
    [[HOST, '--duration=2h', '--ca-duration=1h'], '--duration must not be longer than --ca-duration (1h)'],
    [[HOST, '--ca-duration=3h', '--overlap=1h'], '--overlap must be less than a third'],
    [[HOST, '--watch', '--rotate-ca'], '--rotate-ca cannot go with --watch'],
    [[HOST, '--watch', '--drop-old-ca'], '--drop-old-ca cannot go with --watch'],
  ])('%j is refused in one line, and nothing is made', async (args, message) => {
    const dir = newPath();
    const { code, stderr } = await start(`--dir=${dir}`, ...args).exited;
    expect(stderr.trimEnd().split('\n')).toEqual([expect.stringContaining(message)]);
    expect(code).toBe(2);
    expect(fs.existsSync(dir)).toBe(false);
  });

  test('--help shows the flags and examples', async () => {
    const { code, stdout } = await start('--help').exited;
    expect(stdout).toMatch(/--ca-duration=DURATION\n.*Default: 3650d[^]*Examples:/);
    expect(code).toBe(0);
  });
});
