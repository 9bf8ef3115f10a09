// The flags and the chart of every release are still there. A failure here breaks users: change the code, not the record.
import { describe, expect, test } from 'vitest';
import { Program, toolOrSkip } from '../../../harness/vitest.ts';
import { defaultValues, render } from './chart.ts';
import { readFlags } from './flags.ts';
import { missingFrom, recordsOf } from './records.ts';

test('every released command and flag is there, with its short form, choices and default', async () => {
  const flags = await readFlags();
  for (const { version, record } of recordsOf('flags')) expect(missingFrom(flags, record), version).toEqual([]);
});

test('--version and --help exit 0, and a bad flag, value or config file exits 2', async () => {
  const exitCode = async (...args: string[]) => (await new Program(args).exited).code;
  expect(await exitCode('--version')).toBe(0);
  expect(await exitCode('-h')).toBe(0);
  for (const command of [[], ['status'], ['check'], ['issue'], ['rotate']]) {
    expect(await exitCode(...command, '--no-such-flag'), `${command}`).toBe(2);
  }
  expect(await exitCode('rotate', 'vwc/shop')).toBe(2);
  expect(await exitCode('--rotation=sideways')).toBe(2);
  expect(await exitCode('--config=/nonexistent')).toBe(2);
  expect(await exitCode('check', '-f', '/nonexistent')).toBe(2);
  expect(await exitCode('--kubeconfig=/nonexistent', '--metrics-listen-address=0')).toBe(1);
});

describe.for(recordsOf('chart'))('the chart of $version', ({ record }) => {
  test('every value keeps its default', () => {
    expect(missingFrom(defaultValues(), record.defaults)).toEqual([]);
  });

  test.for(Object.keys(record.cases))(
    'the values "%s" give the same objects and permissions',
    async (name, context) => {
      await toolOrSkip('helm', context);
      const recorded = record.cases[name];
      const { objects, permissions, userPermissions } = await render(recorded.values);
      expect(missingFrom(objects, recorded.objects)).toEqual([]);
      // No more, either: whoever upgrades may not be allowed to grant more.
      expect(permissions).toEqual(recorded.permissions);
      expect(userPermissions).toEqual(recorded.userPermissions ?? []);
    },
  );

  // `helm upgrade --reuse-values` renders the new templates with the old chart's defaults.
  test('its whole values.yaml is still valid input', async (context) => {
    await toolOrSkip('helm', context);
    expect((await render(record.defaults)).permissions).toEqual(record.cases.defaults.permissions);
  });
});
