import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventuallyPasses, Process, ROOT, run } from '../../../harness/index.ts';
import { descendants, survivors } from './process-table.ts';

// It starts a child that ignores SIGTERM and has a child of its own. SIGUSR2 makes it end by the given statement.
const parentScript = (ending: string) => `
  import { tempDir } from './harness/leftovers.ts';
  import { Process } from './harness/process.ts';
  process.on('SIGUSR2', () => { ${ending} });
  await new Process('sh', ['-c', 'trap "" TERM INT; sleep 600 & echo started; wait']).waitForLog('started');
  console.log(tempDir());`;

test.for([
  ['exits', 'SIGUSR2', 'process.exit(0)'],
  ['throws', 'SIGUSR2', 'throw new Error()'],
  ['gets Ctrl-C', 'SIGINT', ''],
  ['is killed', 'SIGKILL', ''],
] as const)('no process or directory is left when the parent %s', async ([, signal, ending]) => {
  const args = ['--import', 'tsx', '--input-type=module', '--eval', parentScript(ending)];
  const parent = new Process(process.execPath, args, { cwd: ROOT });
  const directory = await parent.waitForLog('cainjector-');
  const family = await descendants(parent.pid);
  expect(family.map(({ command }) => command)).toContain('sleep 600');
  expect(existsSync(directory)).toBe(true);

  parent.signal(signal);
  await eventuallyPasses(async () => expect(await survivors(family)).toEqual([]));
  expect(existsSync(directory)).toBe(false);
});

test('waiting for a log line fails at once, with the output, when the process ends without it', async () => {
  const child = new Process('sh', ['-c', 'echo the real cause >&2; exit 3']);
  await expect(child.waitForLog('ready', { timeout: 600_000 })).rejects.toThrow('the real cause');
  expect(await child.exited).toMatchObject({ code: 3, stderr: 'the real cause\n' });
});

test('an executable that does not exist is a failed run that names it', async () => {
  const { code, stderr } = await run('/no/such/program');
  expect(code).not.toBe(0);
  expect(stderr).toContain('/no/such/program ENOENT');
});
