import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { Controller, whyUnlisted } from '../../../src/runtime/controller.ts';
import { Manager } from '../../../src/runtime/manager.ts';
import { EVENT_REFRESH, Reporter } from '../../../src/runtime/reporter.ts';
import { Watches } from '../../../src/runtime/watches.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const pass = (time = 10) => vi.advanceTimersByTimeAsync(time);

function setUp(options = {}) {
  const [lines, recorded, stop] = [[], [], new AbortController()];
  const line = (level) => (message) => lines.push(`${level} ${message}`);
  const log = { error: line('error'), warn: line('warn'), info: line('info'), detail() {} };
  const events = { record: ({ reason }) => recorded.push(reason), flush: async () => {} };
  const manager = new Manager({ clock: systemClock, log, events, signal: stop.signal, ...options });
  const control = (reconcile, more) =>
    new Controller(manager, { workers: 2, added: (item) => item, reconcile, ...more });
  return { manager, control, lines, recorded, stop };
}

/** An elector whose terms the test starts and ends. */
function election() {
  let term;
  const listeners = [];
  const elector = {
    released: false,
    term: () => (term?.signal.aborted ? undefined : term?.signal),
    onElected: (listener) => listeners.push(listener),
    run: (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve)),
    release: async () => void (elector.released = true),
    win: () => ((term = new AbortController()), listeners.forEach((listener) => listener(term.signal))),
    lose: () => term.abort(),
  };
  return elector;
}

test('a reconcile that throws is logged once, and tried again until it works', async () => {
  const { control, lines } = setUp();
  const failures = [];
  control((_, attempt) => {
    if (failures.push(attempt.failures) < 4) throw new Error('boom');
    return Promise.resolve({ is: 'done' });
  }).set('a', 1);
  await pass(60_000);
  expect(failures).toEqual([0, 1, 2, 3]);
  expect(lines).toEqual(['error A reconcile failed, and will be tried again: boom']);
});

test('an abort ends the attempts and the timers, and removes every state', async () => {
  const { control, stop } = setUp();
  const [signals, removed] = [[], []];
  const controller = control(
    (state, { signal }) =>
      state === 'hangs' ? new Promise(() => signals.push(signal)) : Promise.resolve({ is: 'again', after: 1e6 }),
    { removed: (state) => removed.push(state) },
  );
  for (const key of ['hangs', 'rests']) controller.set(key, key);
  await pass();
  expect([signals[0].aborted, vi.getTimerCount()]).toEqual([false, 1]);
  stop.abort();
  expect([signals[0].aborted, vi.getTimerCount(), removed]).toEqual([true, 0, ['hangs', 'rests']]);
});

test('a list replaces the objects, and only what is new or changed is reconciled', async () => {
  const { control } = setUp();
  const [seen, removed] = [[], []];
  const { handler } = control(async (state) => (seen.push(state), { is: 'done', recheckAfter: 1e6 }), {
    updated: (state, item) => (state === item ? 'unchanged' : 'replaced'),
    removed: (state) => removed.push(state),
  });
  handler.replaced(new Map(Object.entries({ a: 'a1', b: 'b1', c: 'c1' })));
  await pass();
  handler.replaced(new Map(Object.entries({ a: 'a1', b: 'b2' })));
  await pass();
  expect([seen, removed.sort(), vi.getTimerCount()]).toEqual([['a1', 'b1', 'c1', 'b2'], ['b1', 'c1'], 2]);
});

test('after the first list only a lost permission makes it unready', () => {
  const controller = setUp().control(async () => ({ is: 'done' }));
  const why = () => whyUnlisted({ group: '', version: 'v1', plural: 'services' }, controller.listState, 'Grant it.');
  expect(why()).toEqual(['services have not been listed yet']);
  controller.handler.failed(new ApiError(500, 'down'));
  expect(why()).toEqual(['services cannot be listed: down.']);
  controller.handler.replaced(new Map());
  controller.handler.failed(new ApiError(500, 'down'));
  expect(why()).toEqual([]);
  controller.handler.failed(new ApiError(403, 'denied'));
  expect(why()).toEqual(['services cannot be listed: denied. Grant it.']);
});

test('a leader-only controller reconciles at each election, and its attempt ends with the term', async () => {
  const elector = election();
  const signals = [];
  const reconcile = (_, { signal }) =>
    new Promise((_, reject) => (signals.push(signal), signal.addEventListener('abort', reject)));
  const { control, lines } = setUp({ elector });
  control(reconcile, { leaderOnly: true }).set('a', 1);
  await pass();
  expect(signals).toEqual([]);
  for (const step of [elector.win, elector.lose, elector.win]) await (step(), pass());
  expect([signals.map(({ aborted }) => aborted), lines]).toEqual([[true, false], []]);
});

test('what the reconciles of a leader have started ends with its term', async () => {
  const elector = election();
  const { control, stop } = setUp({ elector });
  const started = [];
  const session = { id: 'session', start: (_emit, _context, signal) => started.push(signal) };
  const watches = new Watches({}, (wake) => wake(), stop.signal);
  control(async (_, { get }) => (get(session), { is: 'wait' }), { leaderOnly: true, watches }).set('a', 1);
  for (const step of [elector.win, elector.lose]) await (step(), pass());
  expect(started.map(({ aborted }) => aborted)).toEqual([true]);
  await (elector.win(), pass());
  expect(started.map(({ aborted }) => aborted)).toEqual([true, false]);
});

test.each([
  [500, 500],
  [60_000, 2000],
])('a stop during a reconcile of %i ms releases the Lease after %i ms', async (duration, expected) => {
  const elector = election();
  const { manager, control } = setUp({ elector });
  const stop = new AbortController();
  control(() => new Promise((resolve) => setTimeout(resolve, duration, { is: 'done' }))).set('a', 1);
  void manager.run(stop.signal);
  await pass(0);
  stop.abort();
  await pass(expected - 1);
  expect(elector.released).toBe(false);
  await pass(1);
  expect(elector.released).toBe(true);
});

test('a problem is logged once, and its Event is kept alive until it ends', async () => {
  const { manager, lines, recorded } = setUp();
  const reporter = new Reporter(manager);
  const object = { apiVersion: 'v1', kind: 'Service', namespace: 'a', name: 'b' };
  for (let repeat = 0; repeat < 3; repeat++) reporter.problems(object, [{ reason: 'Broken', message: 'It is.' }]);
  await pass(3 * EVENT_REFRESH);
  expect(recorded).toEqual(Array(4).fill('Broken'));
  for (let repeat = 0; repeat < 2; repeat++) reporter.problems(object, [], 'Fine again.');
  await pass(3 * EVENT_REFRESH);
  expect([lines, recorded.length, vi.getTimerCount()]).toEqual([['warn It is.', 'info Fine again.'], 4, 0]);
});
