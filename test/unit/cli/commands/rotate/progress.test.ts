import { expect, test } from 'vitest';
import { Progress } from '../../../../../src/cli/commands/rotate/progress.ts';
import type { RotationStep } from '../../../../../src/rotation/steps.ts';

const first: RotationStep = { goal: 'one', result: 'One is done.', obstacles: [], advice: '' };
const second: RotationStep = { goal: 'two', result: 'Two is done.', obstacles: [], advice: 'Look there.' };
const waiting = { ...second, obstacles: ['Pod a/\u001bb lags'] };

/** Shows a rotation that waits eleven seconds at its second step. */
function output(isTTY: boolean) {
  let [text, now] = ['', 0];
  const stdout = { isTTY, columns: 30, write: (more: string) => (text += more) };
  const progress = new Progress({ stdout, env: { NO_COLOR: '1' }, clock: { monotonic: () => now } } as never);
  for (now of [0, 1000, 11_000]) progress.show([first, waiting], 2);
  progress.show([first, second], 2);
  return text;
}

test('elsewhere than on a terminal, each change is one plain line, and advice comes after a while', () => {
  expect(output(false).split('\n')).toEqual([
    '[1/2] One is done.',
    '[2/2] Waiting for two: Pod a/\\u001bb lags.',
    '[2/2] Waiting for two: Pod a/\\u001bb lags. Look there.',
    '[2/2] Two is done.',
    '',
  ]);
});

test('on a terminal, the waiting line counts the time, and is erased with all the rows that it wrapped to', () => {
  const erase = (rows: number) => `\u001b[${rows}A\u001b[0J`;
  expect(output(true).split('\n')).toEqual([
    '[1/2] One is done.',
    '[2/2] Waiting for two (0s): Pod a/\\u001bb lags.',
    `${erase(2)}[2/2] Waiting for two (1s): Pod a/\\u001bb lags.`,
    `${erase(2)}[2/2] Waiting for two (11s): Pod a/\\u001bb lags. Look there.`,
    `${erase(2)}[2/2] Two is done.`,
    '',
  ]);
});
