import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROGRAM, ROOT, run, tempDir } from '../../../harness/vitest.ts';

test('against itself, the program is measured alike and misses the targets that ask for less', async () => {
  const chart = join(tempDir(), 'chart.svg');
  const args = [
    `--program=${PROGRAM}`,
    `--peer=${PROGRAM}`,
    `--chart=${chart}`,
    '--scenarios=large',
    '--rounds=1',
    '--size=0.02',
  ];
  const { code, stdout, stderr } = await run(process.execPath, ['--import=tsx', 'bench/main.ts', ...args], {
    cwd: ROOT,
  });
  expect(code, stderr).toBe(1);

  const cellsOf = (measure) => {
    const line = stdout.split('\n').find((each) => each.startsWith(`| ${measure} `));
    const [ours, , ratio, target] = line.split(/ *\| */).slice(2);
    return { ours, ratio: Number(ratio), target };
  };
  for (const measure of ['peak RSS', 'read until all is injected']) {
    expect(cellsOf(measure).ratio).toBeGreaterThan(0.6);
    expect(cellsOf(measure).ratio).toBeLessThan(1.6);
    expect(cellsOf(measure).target).toContain('MISSED');
    expect(readFileSync(chart, 'utf8')).toContain(`>${cellsOf(measure).ours}<`);
  }
  expect(cellsOf('writes after a restart').target).toBe('0: met');
  expect(cellsOf('requests from unrelated churn').target).toBe('0: met');
  expect(cellsOf('`status`').ratio).toBeGreaterThan(0);
}, 300_000);

test('issuing, renewing and reconnecting stay within their numbers of requests', async () => {
  const args = [`--program=${PROGRAM}`, '--scenarios=issuer-requests', '--rounds=1', '--size=0.05'];
  const { code, stdout, output } = await run(process.execPath, ['--import=tsx', 'bench/main.ts', ...args], {
    cwd: ROOT,
  });
  expect(code, output).toBe(0);
  expect(stdout.match(/: met /g)).toHaveLength(5);
  expect(stdout).toMatch(/^\| to issue one +\| [1-4] /m);
}, 300_000);
