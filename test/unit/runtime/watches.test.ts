import { expect, test, vi } from 'vitest';
import { changesOf, Watches } from '../../../src/runtime/watches.ts';

function setUp() {
  const changed = vi.fn();
  const started: { change(): void; signal: AbortSignal }[] = [];
  const watch = changesOf('secret', (change, signal) => void started.push({ change, signal }));
  return { changed, started, watch, watches: new Watches<string>({}, changed, new AbortController().signal) };
}

test('a watch runs once, wakes all who got it, and stops when the last no longer does', () => {
  const { changed, started, watch, watches } = setUp();
  for (const user of ['one', 'other']) expect(watches.track(user, (get) => get(watch))).toEqual({ is: 'pending' });
  started[0].change();
  expect(changed.mock.calls).toEqual([['one'], ['other']]);
  watches.release('one');
  expect(started.map(({ signal }) => signal.aborted)).toEqual([false]);
  watches.track('other', () => {});
  expect(started[0].signal.aborted).toBe(true);
});

test('a reader that did not finish keeps what it got before', () => {
  const { changed, watches } = setUp();
  watches.track('one', (get) => get({ id: 'issuer' }));
  watches.begin('one').end(true);
  watches.notify('issuer');
  watches.begin('one').end();
  watches.notify('issuer');
  expect(changed).toHaveBeenCalledOnce();
});
