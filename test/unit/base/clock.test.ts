import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DAY, systemClock } from '../../../src/base/clock.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

// One timer of Node's lasts 24.8 days at most.
test.each([1, 25, 60, 365])('calls back after %i days, once and no sooner', (days) => {
  const callback = vi.fn();
  systemClock.after(days * DAY, callback);
  vi.advanceTimersByTime(days * DAY - 1);
  expect(callback).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(callback).toHaveBeenCalledOnce();
  expect(vi.getTimerCount()).toBe(0);
});

test.each([0, 30, 55])('a delay of 60 days can be cancelled after %i', (days) => {
  const cancel = systemClock.after(60 * DAY, vi.fn());
  vi.advanceTimersByTime(days * DAY);
  cancel();
  expect(vi.getTimerCount()).toBe(0);
});
