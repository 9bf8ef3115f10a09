import { expect, test } from 'vitest';
import { NamespaceQuota } from '../../../src/runtime/quota.ts';

test("a namespace's youngest are refused until there is room, in whatever order they come, and no other's", () => {
  const quota = new NamespaceQuota<string>(2);
  for (const rank of ['3', '1', '2']) quota.set(`busy/${rank}`, { namespace: 'busy', rank });
  quota.set('other/9', { namespace: 'other', rank: '9' });
  expect(quota.settle()).toEqual(['busy/3']);
  quota.set('busy/0', { namespace: 'busy', rank: '0' });
  expect(quota.settle()).toEqual(['busy/2']);
  for (const key of ['busy/0', 'busy/1']) quota.delete(key, 'busy');
  expect(quota.settle().sort()).toEqual(['busy/2', 'busy/3']);
  expect(['busy/2', 'busy/3', 'other/9'].filter((key) => quota.refuses(key))).toEqual([]);
});

test('objects that take the same share it', () => {
  const quota = new NamespaceQuota<string>(2);
  for (const [rank, takes] of ['ab', 'c', 'b'].entries())
    quota.set(takes, { namespace: 'n', rank: `${rank}`, takes: [...takes] });
  expect(quota.settle()).toEqual(['c']);
});
