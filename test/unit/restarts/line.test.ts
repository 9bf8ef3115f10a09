import { expect, test } from 'vitest';
import { ManualClock } from '../../../harness/faults/manual-clock.ts';
import { HOUR, MINUTE } from '../../../src/base/clock.ts';
import { Line } from '../../../src/restarts/line.ts';
import type { SurveyContext } from '../../../src/restarts/survey.ts';

test('a rollout that hangs, and keeps renewing its record, has ten minutes and then goes to the back', async () => {
  const clock = new ManualClock();
  clock.advance(HOUR);
  const annotations = () => ({ 'cainjector/restarts': JSON.stringify({ restarts: [{ at: new Date(clock.now()) }] }) });
  const get = async () => ({ metadata: { name: 'a', generation: 2, annotations: annotations() } });
  const context = { clock, client: { get } } as unknown as SurveyContext;
  const line = new Line(clock);
  const take = (namespace: string) => line.take({ kind: 'Deployment', namespace, name: 'a' }, async () => undefined);

  expect(await take('tenant')).toBe(true);
  line.leave('tenant');
  expect(await take('shop')).toBe(false);
  clock.advance(9 * MINUTE);
  expect([await line.holds('tenant', context), await line.holds('shop', context)]).toEqual([true, true]);
  clock.advance(MINUTE);
  expect(await line.holds('tenant', context)).toBe(false);
  expect([await take('tenant'), await take('shop')]).toEqual([false, true]);
});
