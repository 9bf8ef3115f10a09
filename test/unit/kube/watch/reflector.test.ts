// What takes minutes on a real server: the real client and reflector on a paused clock, over a scripted transport.
import { PassThrough } from 'node:stream';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { sharedController } from '../../../../src/base/abort.ts';
import { MINUTE, SECOND, systemClock } from '../../../../src/base/clock.ts';
import { silentLog } from '../../../../src/base/log.ts';
import { Client } from '../../../../src/kube/client/client.ts';
import { ConnectionError } from '../../../../src/kube/errors.ts';
import { SECRETS } from '../../../../src/kube/resource.ts';
import { Transport } from '../../../../src/kube/client/transport.ts';
import { Reflector } from '../../../../src/kube/watch/reflector.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const pass = (time) => vi.advanceTimersByTimeAsync(time);
const gaps = (requests) => requests.slice(1).map(({ time }, index) => time - requests[index].time);
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
const bookmark = (resourceVersion) => line('BOOKMARK', { metadata: { resourceVersion } });
const never = () => new Promise(() => {});
const unreachable = () => Promise.reject(new ConnectionError('refused'));

/** With no text, the body stays open. */
function answer(text?, status = 200) {
  const body = new PassThrough();
  if (text !== undefined) body.end(text);
  return { status, headers: {}, body };
}

const HEALTHY = {
  probe: () => answer('{}'),
  list: () => answer('{"metadata":{"resourceVersion":"listed"},"items":[]}'),
  watch: () => answer(),
};

/** Follows so many queries. `server` says how each kind of request is answered, and may be changed later. */
async function follow(script = {}, queries = 1) {
  const server = { ...HEALTHY, ...script };
  const seen = { probe: [], list: [], watch: [] };
  vi.spyOn(Transport.prototype, 'send').mockImplementation(async function ({ path }) {
    this.dials++;
    const query = new URLSearchParams(path.split('?')[1]);
    const kind = path === '/version' ? 'probe' : query.has('watch') ? 'watch' : 'list';
    const request = { time: Date.now(), from: query.get('resourceVersion'), seconds: +query.get('timeoutSeconds') };
    seen[kind].push(request);
    return (request.answer = await server[kind]());
  });
  const complaints = [];
  const log = { ...silentLog, warn: (text) => complaints.push(text), error: (text) => complaints.push(text) };
  const stop = sharedController();
  const context = { clock: systemClock, log, stop: stop.signal };
  const client = await Client.open({ server: new URL('https://127.0.0.1'), cluster: {}, user: {} }, context);
  const reflector = new Reflector(client, context);
  const handler = { transform: (object) => object, replaced: vi.fn(), changed: vi.fn(), failed: vi.fn() };
  for (let index = 0; index < queries; index++)
    reflector.listAndWatch({ resource: SECRETS, name: `s${index}` }, handler, stop.signal);
  await pass(0);
  return { reflector, server, seen, complaints, handler, stop, body: () => seen.watch.at(-1).answer.body };
}

test('a watch that the server closes resumes from its last bookmark, with no list', async () => {
  const { seen, body } = await follow();
  body().write(bookmark('later'));
  await pass(5 * MINUTE);
  body().end();
  await pass(0);
  expect(seen.watch.map(({ from }) => from)).toEqual(['listed', 'later']);
  expect(seen.list).toHaveLength(1);
});

test('a whole watch with no event or bookmark is followed by a list', async () => {
  const { seen, body, complaints } = await follow();
  await pass(5 * MINUTE);
  body().end();
  await pass(0);
  expect(seen.list).toHaveLength(2);
  expect(complaints).toEqual([]);
});

test('watches ask to end after 5 to 10 minutes, not all at once', async () => {
  const seconds = (await follow({}, 50)).seen.watch.map((request) => request.seconds);
  expect(Math.min(...seconds)).toBeGreaterThanOrEqual(300);
  expect(Math.max(...seconds)).toBeLessThanOrEqual(600);
  expect(new Set(seconds).size).toBeGreaterThan(20);
});

test('a watch that the server never ends is given up 30 s after its time', async () => {
  const { seen } = await follow();
  await pass((seen.watch[0].seconds + 29) * SECOND);
  expect(seen.list).toHaveLength(1);
  await pass(2 * SECOND);
  expect(seen.list).toHaveLength(2);
});

test('a watch that is never answered is given up after 90 s', async () => {
  const { seen } = await follow({ watch: never });
  await pass(89 * SECOND);
  expect(seen.list).toHaveLength(1);
  await pass(2 * SECOND);
  expect(seen.list).toHaveLength(2);
});

test('failures back off from 0.8 s to 30 s, and from the start again once a watch has held', async () => {
  const { server, seen, body } = await follow({ list: () => answer('', 500) });
  await pass(3 * MINUTE);
  const waits = gaps(seen.list);
  expect(waits.length).toBeGreaterThan(9);
  for (const [index, wait] of waits.entries()) {
    const full = Math.min(30_000, 800 * 2 ** index);
    expect(wait).toBeGreaterThanOrEqual(0.75 * full - 1);
    expect(wait).toBeLessThanOrEqual(full + 1);
  }
  server.list = HEALTHY.list;
  await pass(MINUTE);
  body().write('garbage\n');
  await pass(801);
  expect(seen.watch).toHaveLength(2);
});

test('a fault that all queries meet is logged once, and again when it returns', async () => {
  const { server, seen, complaints } = await follow({ list: () => answer('', 500) }, 50);
  await pass(2 * MINUTE);
  expect(complaints).toHaveLength(1);
  server.list = HEALTHY.list;
  await pass(MINUTE);
  for (const request of seen.watch) request.answer.body.write(line('ERROR', { code: 500 }));
  await pass(MINUTE);
  expect(complaints).toHaveLength(2);
});

test.each([
  ['with nothing', '', 10],
  ['after a bookmark', bookmark('1'), 61],
  ['with a 410', line('ERROR', { code: 410 }), 10],
])('a server that closes each watch at once %s is asked at a slow pace', async (_, text, mostInAMinute) => {
  // It takes a moment to answer, so that a busy loop would fail this test and not hang it.
  const { seen } = await follow({ watch: () => new Promise((resolve) => setTimeout(resolve, 20, answer(text))) });
  await pass(MINUTE);
  expect(seen.watch.length).toBeGreaterThan(4);
  expect(seen.watch.length).toBeLessThanOrEqual(mostInAMinute);
});

test("a watch's own request for a pause is obeyed, for 5 minutes at most", async () => {
  const { seen } = await follow({
    watch: () => answer(line('ERROR', { code: 429, details: { retryAfterSeconds: 1e9 } })),
  });
  await pass(6 * MINUTE);
  expect(gaps(seen.list)).toEqual([5 * MINUTE]);
});

test('through an hour of outage one probe runs at most 3 s apart, and then all queries watch again', async () => {
  const { server, seen, complaints, handler } = await follow({}, 100);
  Object.assign(server, { probe: unreachable, list: unreachable });
  for (const request of seen.watch) request.answer.body.destroy();
  await pass(60 * MINUTE);
  expect(Math.min(...gaps(seen.probe))).toBeGreaterThanOrEqual(299);
  expect(Math.max(...gaps(seen.probe))).toBeLessThanOrEqual(3001);
  expect(seen.list).toHaveLength(100);
  Object.assign(server, HEALTHY);
  // The next probe, and then 4 ms for each watch after the first 50.
  await pass(3001 + 50 * 4);
  expect(seen.watch).toHaveLength(200);
  expect(complaints).toHaveLength(1);
  expect(handler.failed).not.toHaveBeenCalled();
});

test('the 403s of an API server that is starting are not taken for lost permissions', async () => {
  const { server, seen, handler } = await follow({ probe: unreachable, list: unreachable });
  await pass(MINUTE);
  server.probe = server.list = () => answer('', 403);
  await pass(8 * SECOND);
  Object.assign(server, HEALTHY);
  await pass(3001);
  expect(seen.watch).toHaveLength(1);
  expect(handler.failed).not.toHaveBeenCalled();
});

test('a gateway that always denies the probe does not keep an outage going', async () => {
  const { server, seen } = await follow({ probe: unreachable, list: unreachable });
  await pass(MINUTE);
  Object.assign(server, HEALTHY, { probe: () => answer('', 403) });
  await pass(17 * SECOND);
  expect(seen.watch).toHaveLength(1);
});

test('a server that takes 25 s for each answer does not count as down for ever', async () => {
  const { server, seen, body } = await follow();
  for (const [kind, respond] of Object.entries(HEALTHY))
    server[kind] = () => new Promise((resolve) => setTimeout(resolve, 25 * SECOND, respond()));
  body().destroy();
  await pass(2 * MINUTE);
  expect(seen.watch).toHaveLength(2);
});

test.each([
  ['watching', {}],
  ['backing off', { list: () => answer('', 500) }],
  ['waiting for a CRD', { list: () => answer('', 404) }],
  ['waiting for the server', { list: unreachable, probe: unreachable }],
])('queries that are stopped while %s leave no timer behind', async (_, script) => {
  const { stop } = await follow(script, 20);
  await pass(5 * SECOND);
  expect(vi.getTimerCount()).toBeGreaterThan(0);
  stop.abort();
  await pass(0);
  expect(vi.getTimerCount()).toBe(0);
});

test("a namespace with hundreds of slow sources does not delay another's", async () => {
  const { reflector, server, seen, handler, stop } = await follow({ list: never }, 0);
  const start = (namespace, name) =>
    reflector.listAndWatch({ resource: SECRETS, namespace, name }, handler, stop.signal);
  for (let index = 0; index < 256; index++) start('busy', `s${index}`);
  await pass(0);
  expect(seen.list).toHaveLength(4);
  server.list = HEALTHY.list;
  start('other', 's');
  await pass(0);
  expect(handler.replaced).toHaveBeenCalledOnce();
});

describe('a named watch that loses its connection', () => {
  const secret = (resourceVersion) => ({ metadata: { name: 's0', resourceVersion } });
  const listOf = (...items) => answer(JSON.stringify({ metadata: { resourceVersion: '50' }, items }));

  /** Cuts the watches. Each new one that has no version starts with this text. */
  async function cut(listed, initial, queries = 1) {
    const followed = await follow({ list: () => listOf(...listed) }, queries);
    const { server, seen, handler } = followed;
    await pass(MINUTE);
    server.watch = () => {
      const response = answer();
      if (seen.watch.at(-1).from === '0') response.body.write(initial);
      return response;
    };
    seen.list.length = 0;
    handler.replaced.mockClear();
    for (const request of seen.watch.splice(0)) request.answer.body.destroy();
    await pass(MINUTE);
    return followed;
  }

  test.each([
    ['is as it was', '7'],
    ['has changed', '60'],
  ])('needs no list if its object %s', async (_, version) => {
    const { seen, handler } = await cut([secret('7')], line('ADDED', secret(version)));
    expect([seen.list.length, seen.watch.length]).toEqual([0, 1]);
    expect(handler.replaced.mock.calls).toEqual([[new Map([['s0', secret(version)]])]]);
  });

  test('needs no list if its object is still absent', async () => {
    const { seen } = await cut([], '');
    expect([seen.list.length, seen.watch.length]).toEqual([0, 1]);
  });

  test.each([
    ['older than it was', [secret('7')], line('ADDED', secret('6'))],
    ['missing', [secret('7')], ''],
    ['missing before a bookmark', [secret('7')], bookmark('60')],
    ['new', [], line('ADDED', secret('6'))],
  ])('believes only a list if its object is %s', async (_, listed, initial) => {
    const { seen, handler, complaints } = await cut(listed, initial);
    expect(seen.list).toHaveLength(1);
    expect(handler.replaced.mock.calls.map(([items]) => [...items.values()])).toEqual([listed]);
    expect(handler.changed).not.toHaveBeenCalled();
    expect(complaints).toEqual([]);
  });

  test("is renewed with one request too, and not from its object's old version", async () => {
    const { seen, body } = await cut([secret('7')], line('ADDED', secret('7')));
    body().end();
    await pass(0);
    expect(seen.watch.map(({ from }) => from)).toEqual(['0', '0']);
    expect(seen.list).toEqual([]);
  });

  test('waits its turn among hundreds', async () => {
    const { seen } = await cut([secret('7')], line('ADDED', secret('7')), 300);
    expect([seen.list.length, seen.watch.length]).toEqual([0, 300]);
    expect(seen.watch.at(-1).time - seen.watch[0].time).toBe(250 * 4);
  });
});
