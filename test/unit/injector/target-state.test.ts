// Races between a watch and our own requests, which a real server cannot be made to show on demand.
import { expect, test } from 'vitest';
import { TargetState } from '../../../src/injector/target-state.ts';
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

test('the late echoes of two writes in a row are no change', () => {
  const state = new TargetState(at('first'));
  for (const version of ['second', 'third']) state.received(state.target, at(version));
  expect(['second', 'third'].map((version) => state.observed(at(version), 'watch'))).toEqual([false, false]);
  expect(state.target.version).toBe('third');
});

test("the response to a write does not hide someone else's change that overtook it", () => {
  const state = new TargetState(at('first'));
  const before = state.target;
  expect(state.observed(at('theirs'), 'watch')).toBe(true);
  state.received(before, at('ours'));
  expect(state.target.version).toBe('theirs');
});

test('a list that goes back to an earlier version is believed', () => {
  const state = new TargetState(at('first'));
  state.received(state.target, at('second'));
  expect(state.observed(at('first'), 'list')).toBe(true);
  expect(state.target.version).toBe('first');
});

test('a list that has another state under the same version is believed, and an unchanged one is no change', () => {
  const state = new TargetState(at('first'));
  expect(state.observed(at('first'), 'list')).toBe(false);
  expect(state.observed({ ...at('first'), body: undefined }, 'list')).toBe(false);
  expect(state.observed(at('first', 'file:other'), 'list')).toBe(true);
  expect(state.target.annotations).toEqual({ 'cainjector/sources': 'file:other' });
});
