import { expect, test, vi } from 'vitest';
import { memoize } from '../../../../src/issuer/lifecycle/memoize.ts';

test('a result in use is computed once, also an undefined one, and others are dropped', () => {
  const compute = vi.fn((name: string) => (name === 'ca' ? undefined : name.toUpperCase()));
  const read = memoize(compute, (name) => name);
  const timesComputed = (name) => compute.mock.calls.filter(([each]) => each === name).length;
  for (let index = 0; index < 1000; index++) {
    expect(read('ca')).toBeUndefined();
    expect(read(`leaf-${index}`)).toBe(`LEAF-${index}`);
  }
  read('leaf-0');
  read('leaf-999');
  expect(['ca', 'leaf-0', 'leaf-999'].map(timesComputed)).toEqual([1, 2, 1]);
});
