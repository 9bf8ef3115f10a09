// How `check -f` reads its input: beside kubectl, from links and pipes, and within its memory.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Program, runOk, tempDir, toolOrSkip } from '../../../harness/vitest.ts';
import { parseManifests } from '../../../src/diagnose/inputs/manifests/parse.ts';

const HEAD = 'apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n';
const WEBHOOK = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: shop }
webhooks:
  - name: a.example.com
    clientConfig: { service: { namespace: shop, name: webhook } }
`;
const check = (cwd: string, ...args: string[]) => new Program(['check', ...args], { cwd });

test.for([
  ['flow items level with their key', `${HEAD}spec:\n  a: [\n  b,\n  {c: d,\ne: f}\n  ]\n`],
  ["quoted strings continued at the key's column", `${HEAD}spec:\n  a: "b\n  c"\n  d: 'e\nf'\n`],
  ['a comment that touches its value', `${HEAD}spec:\n  a: "b"# note\n  c: [d]# note\n`],
  ['the booleans of YAML 1.1', `${HEAD}spec: [yes, No, ON, off, y, "yes", yES, ~, Null]\n`],
  [
    'dates, times and numbers',
    `${HEAD}spec: [2026-01-02, 2026-01-02T03:04:05Z, 1:30, 0x1f, 1e3, 0644, 1_000, +1, 1.2.3]\n`,
  ],
  ['merges', `${HEAD}a: &a {b: 1, c: 2}\nspec:\n  <<: [*a, {d: 3}]\n  c: 4\n`],
  ['tags', `${HEAD}spec: [!!str 1, !!binary Cg==, !own a, !own [b], !own {c: d}]\n`],
  ['a repeated key', `${HEAD}spec: 1\nspec: 2\n`],
  ['tabs after a colon and before a comment', `${HEAD}spec:\ta\t# note\n`],
  [
    'thousands of anchors',
    `${HEAD}spec:\n${Array.from({ length: 3000 }, (_, n) => `- &a${n} x\n- *a${n}\n`).join('')}`,
  ],
  ['comments and empty documents', `# a\n--- # b\n---\n${HEAD}spec: 1\n...\n---\n${HEAD}spec: 2`],
  [
    'JSON objects with nothing between them',
    '{"apiVersion":"v1","kind":"A","metadata":{"name":"a"},"spec":"\\/\\ud83d\\ude00"}'.repeat(2),
  ],
  ['a typed list', 'apiVersion: v1\nkind: ThingList\nitems:\n- metadata: {name: a}\n  spec: 1\n'],
])('reads %s as kubectl does', async ([, text], context) => {
  const executable = await toolOrSkip('kubectl', context);
  const args = ['annotate', '--local', '-f', '-', 'a=b', '-o', 'json'];
  const { stdout, stderr } = await new Program(args, { executable, input: text }).exited;
  expect(stderr).toBe('');
  const theirs = stdout.split(/^(?=\{)/m).flatMap((json) => JSON.parse(json).items ?? JSON.parse(json));
  const ours = (await parseManifests('a.yaml', Buffer.from(text))).map(({ object }) => object);
  expect(ours.map(({ kind, spec }) => ({ kind, spec }))).toEqual(theirs.map(({ kind, spec }) => ({ kind, spec })));
});

test('follows a linked directory, once, and ends a loop', async () => {
  const cwd = tempDir();
  for (const name of ['overlay', 'base']) mkdirSync(join(cwd, name));
  writeFileSync(join(cwd, 'base/webhook.yaml'), WEBHOOK);
  const links = {
    'overlay/base': '../base',
    'overlay/twice': '../base',
    'base/loop': '../overlay',
    'base/broken': 'x',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(cwd, path));
  const { stdout, stderr } = await check(cwd, '-f', 'overlay').exited;
  expect(stderr).toBe('');
  expect(stdout.match(/^\S+: warning {2}NoBundle/gm)).toEqual(['overlay/base/webhook.yaml:6: warning  NoBundle']);
});

test('refuses a FIFO in a directory, a FIFO with no writer, and an endless device', async () => {
  const cwd = tempDir();
  await runOk('mkfifo', [join(cwd, 'pipe.yaml')]);
  const refusals = {
    '.': 'pipe.yaml is not a regular file',
    'pipe.yaml': 'nothing writes to',
    '/dev/zero': 'larger than 16 MiB',
  };
  for (const [path, text] of Object.entries(refusals)) {
    expect(await check(cwd, '-f', path).exited).toMatchObject({ code: 2, stderr: expect.stringContaining(text) });
  }
});

/** Starts `check -f` on a FIFO, and returns once the program is reading it. */
async function readingPipe(text: string) {
  const cwd = tempDir();
  await runOk('mkfifo', [join(cwd, 'pipe')]);
  const writer = await open(join(cwd, 'pipe'), 'r+');
  onTestFinished(() => writer.close());
  const program = check(cwd, '-f', 'pipe');
  // More than a pipe holds.
  await writer.writeFile(`# ${'.'.repeat(1 << 20)}\n${text}`);
  return { program, writer };
}

test('reads a FIFO that is named, and exits on SIGTERM while it waits for one', async () => {
  const finished = await readingPipe(WEBHOOK);
  await finished.writer.close();
  expect((await finished.program.exited).stdout).toContain('pipe:7: warning  NoBundle');
  const { program } = await readingPipe(WEBHOOK);
  program.signal('SIGTERM');
  expect(await program.exited).toMatchObject({ code: 1, stderr: 'cainjector: interrupted.\n' });
});

function largeCrd(name: string): string {
  const field = (n: number) =>
    `          field${n}:\n            description: |-\n              What field ${n} of ${name} is for, and\n              what it’s set to by default.\n            type: string\n`;
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: ${name}.example.com }
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
${Array.from({ length: 3000 }, (_, n) => field(n)).join('')}`;
}

test('a signal ends the parse of a long file at the next document', async () => {
  const stop = new AbortController();
  const broken = `${largeCrd('a')}---\n${largeCrd('b')}---\n: [`;
  const parsing = parseManifests('a.yaml', Buffer.from(broken), stop.signal);
  stop.abort();
  await expect(parsing).rejects.toMatchObject({ name: 'AbortError' });
});

test('100 CRDs of 0.5 MB take at most 200 MiB', async () => {
  const cwd = tempDir();
  for (let n = 0; n < 100; n++) writeFileSync(join(cwd, `${n}.yaml`), largeCrd(`things${n}`));
  const probe = "process.on('exit', () => require('fs').writeFileSync('peak', `${process.resourceUsage().maxRSS}`))";
  writeFileSync(join(cwd, 'probe.cjs'), probe);
  const env = { NODE_OPTIONS: '--require ./probe.cjs' };
  expect(await new Program(['check', '-f', '.'], { cwd, env }).exited).toMatchObject({ code: 0, stderr: '' });
  expect(Number(readFileSync(join(cwd, 'peak'), 'utf8')) / 1024).toBeLessThan(200);
});
