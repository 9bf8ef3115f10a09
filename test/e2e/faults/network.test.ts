import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { about, anyCall, delayBy, failWith, holdBack, targetWrite } from '../../../harness/faults/index.ts';
import { eventsOf, useCluster, waitForEvent } from '../../../harness/vitest.ts';
import { complaints, restarts, stage, watching } from './scene.ts';

const cluster = useCluster();

const OUTAGE = 'cannot reach the API server';
const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);
const mostInASecond = (times) =>
  Math.max(...times.map((from) => times.filter((time) => time >= from && time < from + 1000).length));

// The tests that wait longest come first, so that the others run meanwhile.
describe.concurrent('on a faulty connection to the API server', () => {
  test('a change arrives within 30 s when several connections are dropped in silence', async (context) => {
    const scene = await stage(cluster, context);
    const gateway = await scene.httpProxy({ maxStreams: 3 });
    const proxy = await scene.tcpProxy({ port: gateway.port });
    const controller = await scene.start(proxy);
    await watching(controller, gateway, scene);
    expect(proxy.connections).toBeGreaterThan(2);
    proxy.drop();
    const droppedAt = Date.now();
    await scene.rotate();
    await scene.arrived();
    expect(gateway.calls.findLast(targetWrite).time - droppedAt).toBeLessThan(30_000);
  });

  test('a connection that is dropped in silence after a GOAWAY is replaced too', async (context) => {
    const scene = await stage(cluster, context);
    const gateway = await scene.httpProxy();
    const proxy = await scene.tcpProxy({ port: gateway.port });
    const controller = await scene.start(proxy);
    await watching(controller, gateway, scene);
    gateway.goAway();
    await scene.rotate();
    await scene.arrived();
    proxy.drop();
    await scene.rotate();
    await scene.arrived();
  });

  test('a black hole, which swallows new connections too, is outlasted', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const controller = await scene.start(proxy);
    proxy.blackHole();
    proxy.cut();
    await scene.rotate();
    await controller.waitForLog(OUTAGE);
    proxy.restore();
    await scene.arrived();
    expect(complaints(controller)).toHaveLength(1);
  });

  test('a server that takes 3 s for each answer is used, also after a lost connection', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.httpProxy();
    await scene.start(proxy);
    proxy.plant(anyCall, delayBy(3_000));
    proxy.cut();
    await scene.rotate();
    await scene.arrived();
  });

  for (const protocol of ['h2', 'http/1.1']) {
    test(`an outage costs a few connections a second and one log line, with 120 sources on ${protocol}`, async (context) => {
      const scene = await stage(cluster, context, 120);
      const gateway = await scene.httpProxy({ protocol });
      const proxy = await scene.tcpProxy({ port: gateway.port });
      const controller = await scene.start(proxy);
      await watching(controller, gateway, scene);
      const before = proxy.attempts.length;
      proxy.refuse();
      await scene.rotate();
      await controller.waitFor(() => proxy.attempts.length >= before + 5);
      expect(mostInASecond(proxy.attempts.slice(before))).toBeLessThanOrEqual(4);
      expect((await controller.probe('/healthz')).status).toBe(200);
      proxy.restore();
      await scene.arrived();
      expect(complaints(controller)).toEqual([expect.stringContaining(OUTAGE)]);
      expect(controller.lines('answers again')).toHaveLength(1);
    });
  }

  test('a cut connection is replaced without a word in the log', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const controller = await scene.start(proxy);
    proxy.drop();
    await scene.rotate();
    proxy.cut();
    await scene.arrived();
    expect(complaints(controller)).toEqual([]);
  });

  test('an event that is cut off in the middle is not lost', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const controller = await scene.start(proxy);
    await scene.rotate();
    await scene.arrived();
    const cut = proxy.cutAfter(100_000);
    await scene.rotate((pem) => `${pem}# ${randomBytes(150_000).toString('hex')}\n`);
    await cut;
    await scene.arrived();
    expect(await restarts(controller, 'connection')).toBeGreaterThan(0);
  });

  test('a GOAWAY restarts no watch and fails no write', async (context) => {
    const scene = await stage(cluster, context, 5);
    const proxy = await scene.httpProxy();
    const controller = await scene.start(proxy);
    await watching(controller, proxy, scene);
    proxy.plant(targetWrite, () => proxy.goAway());
    for (let round = 0; round < 3; round++) {
      await scene.rotate();
      await scene.arrived();
    }
    expect(proxy.attempts.length).toBeGreaterThanOrEqual(3);
    expect(await restarts(controller)).toBe(0);
    expect((await controller.metrics()).sum('cainjector_writes_total', { result: 'error' })).toBe(0);
    await controller.waitForPass(() => expect(proxy.connections).toBeLessThanOrEqual(2));
  });

  test('a gateway that greets each connection with a GOAWAY is not hammered', async (context) => {
    const scene = await stage(cluster, context, 5);
    const proxy = await scene.httpProxy();
    const controller = await scene.start(proxy);
    await watching(controller, proxy, scene);
    const before = proxy.attempts.length;
    proxy.drain();
    proxy.cut();
    await scene.rotate();
    await controller.waitFor(() => proxy.attempts.length >= before + 6);
    expect(mostInASecond(proxy.attempts.slice(before))).toBeLessThanOrEqual(4);
    proxy.restore();
    await scene.arrived();
  });

  test('more sources than a connection has streams are spread over a few connections', async (context) => {
    const scene = await stage(cluster, context, 60);
    const proxy = await scene.httpProxy({ maxStreams: 10 });
    const controller = await scene.start(proxy);
    await watching(controller, proxy, scene);
    await scene.rotate();
    await scene.arrived();
    expect(proxy.connections).toBeGreaterThanOrEqual(7);
    expect(proxy.connections).toBeLessThanOrEqual(11);
    expect(await restarts(controller)).toBe(0);
  });

  for (const [what, match, seconds] of [
    ['a write', targetWrite, 2],
    ['a list', about('secrets'), 2],
    ['a list, for long', about('secrets'), 6],
  ]) {
    test(`a 429 on ${what} is tried again no sooner than Retry-After says`, async (context) => {
      const scene = await stage(cluster, context);
      const proxy = await scene.httpProxy();
      const fault = proxy.plant(match, failWith(429, seconds));
      const controller = await scene.launch(proxy);
      await controller.waitFor(() => fault.hits.length > 0);
      await scene.rotate();
      await controller.waitFor(() => fault.hits.length > 1);
      fault.lift();
      await scene.arrived();
      expect(Math.min(...gaps(fault.hits.map(({ time }) => time)))).toBeGreaterThan(seconds * 1000 - 50);
    });
  }

  for (const status of [500, 503]) {
    test(`a ${status} on every request is outlasted, and logged once`, async (context) => {
      const scene = await stage(cluster, context, 20);
      const proxy = await scene.httpProxy();
      const controller = await scene.start(proxy);
      await watching(controller, proxy, scene);
      await waitForEvent(cluster.api, scene.targets[0], 'Injected');
      const fault = proxy.plant(anyCall, failWith(status));
      proxy.endWatches();
      await scene.rotate();
      await controller.waitFor(() => fault.hits.length > 0 && fault.hits.at(-1).time - fault.hits[0].time > 2000);
      fault.lift();
      await scene.arrived();
      expect(complaints(controller)).toHaveLength(1);
    });
  }

  test('a write that gets a 500 is reported, and made later', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.httpProxy();
    await scene.start(proxy);
    const fault = proxy.plant(targetWrite, failWith(500));
    await scene.rotate();
    await waitForEvent(cluster.api, scene.targets[0], 'WriteFailed');
    fault.lift();
    await scene.arrived();
  });

  test('a change that comes while a write is under way is written too', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.httpProxy();
    const controller = await scene.start(proxy);
    const fault = proxy.plant(targetWrite, holdBack);
    await scene.rotate();
    await controller.waitFor(() => fault.hits.length > 0);
    await scene.rotate();
    fault.lift();
    await scene.arrived();
  });

  for (const [what, spoil] of Object.entries({
    'a line that is not JSON': (proxy) => proxy.writeToWatches('<html>\u0000\n'),
    'JSON that is no event': (proxy) => proxy.writeToWatches('null\n'),
    'an event with no object': (proxy) => proxy.writeToWatches('{"type":"DELETED","object":{}}\n'),
    'half a line, then its end': (proxy) => proxy.endWatches(anyCall, '{"type":"MODIFIED","obj'),
  })) {
    test(`a watch that sends ${what} is started again`, async (context) => {
      const scene = await stage(cluster, context);
      const proxy = await scene.httpProxy();
      const controller = await scene.start(proxy);
      await watching(controller, proxy, scene);
      spoil(proxy);
      await scene.rotate();
      await scene.arrived();
      expect(await restarts(controller, 'malformed')).toBe(5);
      expect(complaints(controller)).toHaveLength(1);
    });
  }

  test("a gateway's page in the place of a list is not taken for a deletion", async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.httpProxy();
    const controller = await scene.start(proxy);
    const pages = ['{}', '<html>Sign in</html>', '', '{"items":[{"metadata":'];
    const fault = proxy.plant(anyCall, () => ({ status: 200, body: pages[fault.hits.length % pages.length] }));
    proxy.cut();
    await scene.rotate();
    await controller.waitFor(() => fault.hits.filter(about('secrets')).length >= 3);
    expect((await controller.metrics()).all('cainjector_target_ready').map(({ value }) => value)).toEqual([1]);
    fault.lift();
    await scene.arrived();
  });

  for (const protocol of ['http/1.1', 'plain']) {
    test(`an endpoint with no HTTP/2 (${protocol}) serves lists, watches and patches, also after a cut`, async (context) => {
      const scene = await stage(cluster, context, 5);
      const proxy = await scene.httpProxy({ protocol });
      const controller = await scene.start(proxy);
      await watching(controller, proxy, scene);
      await scene.rotate();
      await scene.arrived();
      expect(await restarts(controller)).toBe(0);
      proxy.cut();
      await scene.rotate();
      await scene.arrived();
    });
  }

  for (const [what, interference] of Object.entries({
    hang: holdBack,
    fail: failWith(503),
    'are denied': failWith(403),
  })) {
    test(`injections do not wait for Events that ${what}`, async (context) => {
      const scene = await stage(cluster, context);
      const proxy = await scene.httpProxy();
      const fault = proxy.plant(about('events'), interference);
      // Nor for the probe that a 503 sets off.
      const probes = proxy.plant(({ path }) => path === '/version', holdBack);
      const controller = await scene.start(proxy);
      await controller.waitFor(() => fault.hits.length > 0 && (what !== 'fail' || probes.hits.length > 0));
      await scene.rotate();
      await scene.arrived();
      if (what !== 'are denied') expect((what === 'hang' ? fault : probes).hits[0].open).toBe(true);
      expect(await eventsOf(cluster.api, scene.targets[0])).toEqual([]);
    });
  }
});
