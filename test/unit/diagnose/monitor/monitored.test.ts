import { expect, test } from 'vitest';
import { finding } from '../../../../src/diagnose/finding.ts';
import { Monitored, STALE_GRACE } from '../../../../src/diagnose/monitor/monitored.ts';
import { VALIDATING_WEBHOOKS } from '../../../../src/injector/targets/kinds.ts';

/** Returns a function that records a result, and gives the reasons of its Events. */
function recorder() {
  let reasons;
  const reporter = { problems: (_, problems) => (reasons = problems.map(({ reason }) => reason)) };
  const object = new Monitored({ kind: VALIDATING_WEBHOOKS, name: 'shop' }, '1', reporter, { detail() {} });
  return (findings, now = 0, injectorSays = undefined) => (object.record({ findings, injectorSays }, now), reasons);
}

test('an error is an Event, unless it is a lag or the injector has reported it', () => {
  const findings = [
    finding('error', 'NoEndpoints', 'none is ready'),
    finding('error', 'SourceNotFound', 'no Secret'),
    finding('error', 'Pending', 'not yet'),
    finding('warning', 'Unreachable', 'no route'),
    finding('info', 'NotChecked', 'denied'),
  ];
  expect(recorder()(findings, 0, 'no Secret')).toEqual(['NoEndpoints']);
});

test('a stale server is an Event only once its kubelet has had time, after each renewal anew', () => {
  const record = recorder();
  const stale = [finding('error', 'StaleServer', 'older')];
  expect(record(stale, 0)).toEqual([]);
  expect(record(stale, STALE_GRACE - 1)).toEqual([]);
  expect(record(stale, STALE_GRACE)).toEqual(['StaleServer']);
  expect(record([], 2 * STALE_GRACE)).toEqual([]);
  expect(record(stale, 3 * STALE_GRACE)).toEqual([]);
});
