// Races between a watch and our own requests, which a real server cannot be made to show on demand.
import { expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { Neighbours } from '../../../src/injector/neighbours.ts';
import { TargetSet } from '../../../src/injector/target-set.ts';
import { CONFIG_MAP_TARGETS } from '../../../src/injector/targets/kinds.ts';
import { toTarget } from '../../../src/injector/targets/target.ts';

function at(resourceVersion, sources = 'apiserver') {
  const metadata = {
    namespace: 'a',
    name: 'b',
    uid: '1',
    resourceVersion,
    annotations: { 'cainjector/sources': sources },
  };
  return toTarget(CONFIG_MAP_TARGETS, { metadata }, 'whole');
}

function scene() {
  const neighbours = new Neighbours();
  const context = {
    clock: systemClock,
    neighbours,
    reconcile: async () => ({ is: 'done' }),
    forgotten() {},
    progressed() {},
  };
  const { listener, targets, queue } = new TargetSet(CONFIG_MAP_TARGETS.resource, 'ConfigMap', context);
  listener.replaced(new Map([['a/b', at('first')]]));
  return { listener, neighbours, tracked: targets.get('a/b'), queued: vi.spyOn(queue, 'add') };
}

test('the late echoes of two writes in a row cause no work', () => {
  const { listener, tracked, queued } = scene();
  for (const version of ['second', 'third']) tracked.learned(tracked.target, at(version));
  for (const version of ['second', 'third']) listener.changed('a/b', at(version));
  expect(queued).not.toHaveBeenCalled();
  expect(tracked.target.version).toBe('third');
});

test("the answer to a write does not hide someone else's change that overtook it", () => {
  const { listener, tracked, queued } = scene();
  const before = tracked.target;
  listener.changed('a/b', at('theirs'));
  tracked.learned(before, at('ours'));
  expect(queued).toHaveBeenCalled();
  expect(tracked.target.version).toBe('theirs');
});

test('a list that goes back to an earlier version is believed', () => {
  const { listener, tracked, queued } = scene();
  tracked.learned(tracked.target, at('second'));
  listener.replaced(new Map([['a/b', at('first')]]));
  expect(queued).toHaveBeenCalled();
  expect(tracked.target.version).toBe('first');
});

test('annotations that a fetch brought before the watch did still count for loops and the quota', () => {
  const { listener, tracked, neighbours } = scene();
  tracked.learned(tracked.target, at('second', 'configmap:a/b'));
  listener.changed('a/b', at('second', 'configmap:a/b'));
  expect(neighbours.around(tracked).feedsItself).toBe(true);
});

test('a list that has another state under the same version is believed, and an unchanged one causes no work', () => {
  const { listener, tracked, queued } = scene();
  listener.replaced(new Map([['a/b', at('first')]]));
  listener.replaced(new Map([['a/b', { ...at('first'), body: undefined }]]));
  expect(queued).not.toHaveBeenCalled();
  listener.replaced(new Map([['a/b', at('first', 'file:other')]]));
  expect(queued).toHaveBeenCalled();
  expect(tracked.target.annotations).toEqual({ 'cainjector/sources': 'file:other' });
});
