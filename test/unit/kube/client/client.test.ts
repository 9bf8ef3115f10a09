// The real client over real sockets, against servers that misbehave as no API server can be made to.
import * as http2 from 'node:http2';
import * as https from 'node:https';
import { constants as zlib, createGzip } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { makeCa } from '../../../../harness/certificates.ts';
import { eventually, eventuallyPasses } from '../../../../harness/eventually.ts';
import { listen } from '../../../../harness/faults/listen.ts';
import { ManualClock } from '../../../../harness/faults/manual-clock.ts';
import { sharedController } from '../../../../src/base/abort.ts';
import { MINUTE, SECOND } from '../../../../src/base/clock.ts';
import { silentLog } from '../../../../src/base/log.ts';
import { Client } from '../../../../src/kube/client/client.ts';
import { ApiError, ConnectionError, DeadlineError, MalformedError } from '../../../../src/kube/errors.ts';
import { SECRETS } from '../../../../src/kube/resource.ts';
import { list } from '../../../../src/kube/watch/list.ts';
import { watch } from '../../../../src/kube/watch/watch.ts';

const MIB = 1024 * 1024;
const { NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM } = http2.constants;
const ok = (_, response) => response.end('{}');

let ca, serving;
beforeAll(async () => {
  ca = await makeCa();
  const { cert, key } = await ca.issue({ hosts: ['127.0.0.1'] });
  serving = { cert, key };
});

/** A client, and a server whose `handle` may be changed. It allows few streams, so that leaked ones cost connections. */
async function start(protocol, handle = ok, options = {}, context = {}) {
  const settings = { maxConcurrentStreams: 4 };
  const listener =
    protocol === 'h2' ? http2.createSecureServer({ ...serving, settings, ...options }) : https.createServer(serving);
  const server = { ...(await listen(listener)), handle, open: new Set() };
  listener.on('request', (request, response) => {
    server.open.add(response);
    response.once('close', () => server.open.delete(response));
    server.handle(request, response);
  });
  const [clock, stop] = [new ManualClock(), sharedController()];
  onTestFinished(() => (stop.abort(), server.stop()));
  const config = { server: new URL(`https://${server.authority}`), cluster: { caData: btoa(ca.cert) }, user: {} };
  const client = await Client.open(config, { clock, log: silentLog, stop: stop.signal, ...context });
  const get = (path = '/', more = {}) => client.json({ method: 'GET', path, ...more });
  const put = (size) => client.json({ method: 'PUT', path: '/', body: 'x'.repeat(size) });
  /** Moves the clock on from one probe's pause to the next, until the condition holds. */
  const probeUntil = (condition) =>
    eventually(() => condition() || (clock.pending[0] <= 3 * SECOND && (clock.advance(clock.pending[0]), false)), {
      interval: 2,
    });
  return { server, clock, client, stop, get, put, probeUntil };
}

/** Writes until the client hangs up. */
function flood(response, start) {
  const chunk = 'x'.repeat(MIB);
  response.on('drain', () => response.write(chunk)).write(start + chunk);
}

describe.each(['h2', 'http/1.1'])('over %s', (protocol) => {
  test('an error that comes before the body is read is reported, and the rest is never sent', async () => {
    const size = 12 * MIB;
    const { server, get, put } = await start(protocol);
    for (const status of [403, 413, 429, 500, 403]) {
      let unread;
      // A first read keeps Node's server from draining the body by itself.
      server.handle = (request, response) =>
        request.once('data', () => ((unread = request.pause()), response.writeHead(status).end('{"message":"early"}')));
      await expect(put(size)).rejects.toMatchObject({ status, message: 'early' });
      let received = 0;
      const carrier = unread.stream ?? unread.socket;
      unread.on('data', (chunk) => (received += chunk.length)).resume();
      await eventually(() => carrier.destroyed);
      expect(received).toBeLessThan(size - MIB);
    }
    server.handle = ok;
    expect(await get()).toEqual({});
    if (protocol === 'h2') expect(server.attempts).toHaveLength(1);
  });

  test.each([
    ['an object', '{"a":"', ({ get }) => get()],
    ['an item of a list', '{"items":[{"a":"', ({ client }) => list(client, { resource: SECRETS }, () => 1)],
    ['the metadata of a list', '{"metadata":{"a":"', ({ client }) => list(client, { resource: SECRETS }, () => 1)],
    ['a watch event', '{"a":"', ({ client, stop }) => watch(client, { resource: SECRETS }, '1', {}, stop.signal)],
  ])('%s with no end is refused, and its stream closed', async (_, opening, ask) => {
    const scene = await start(protocol, (_, response) => flood(response, opening));
    await expect(ask(scene)).rejects.toThrow(/larger than 32 MiB/);
    await eventually(() => scene.server.open.size === 0);
  });

  test.each(['text/html', 'application/json'])('an error in %s with no end still gives its status', async (type) => {
    const { server, get } = await start(protocol, (_, response) =>
      flood(response.writeHead(500, { 'content-type': type }), ''),
    );
    await expect(get()).rejects.toMatchObject({ status: 500 });
    await eventually(() => server.open.size === 0);
  });

  test('a compressed response is bounded by what it expands to', async () => {
    const { get } = await start(protocol, (_, response) => {
      const gzip = createGzip({ flush: zlib.Z_SYNC_FLUSH });
      gzip.pipe(response.writeHead(200, { 'content-encoding': 'gzip' }));
      flood(gzip, '"');
    });
    await expect(get()).rejects.toThrow(MalformedError);
  });

  test.each([
    ['before its headers', () => {}],
    ['inside its body', (response) => response.write('{')],
    ['inside an error', (response) => response.writeHead(500).write('{')],
  ])('a response that stalls %s is closed at the deadline, or when the caller gives up', async (_, stall) => {
    const { server, clock, get } = await start(protocol, (_, response) => stall(response));
    for (const giveUp of [() => clock.advance(SECOND), (caller) => caller.abort(new DeadlineError())]) {
      const caller = new AbortController();
      const failure = get('/', { signal: caller.signal, deadline: SECOND }).catch((error) => error);
      await eventually(() => server.open.size === 1);
      giveUp(caller);
      expect(await failure).toBeInstanceOf(DeadlineError);
      await eventually(() => server.open.size === 0);
    }
  });

  test('a response that is reset halfway is no success', async () => {
    const { get } = await start(protocol, (_, response) =>
      response.write('{}', () => response.destroy(new Error('reset'))),
    );
    await expect(get()).rejects.toThrow(ConnectionError);
  });

  test('a connection on which a gateway answers only 503 is replaced', async () => {
    let pinned;
    const { server, get, probeUntil } = await start(protocol, (request, response) => {
      pinned ??= request.socket.remotePort;
      response.writeHead(request.socket.remotePort === pinned ? 503 : 200).end('{}');
    });
    await expect(get()).rejects.toThrow(ApiError);
    const before = server.attempts.length;
    await probeUntil(() => server.attempts.length > before);
    await eventuallyPasses(async () => expect(await get()).toEqual({}));
  });

  test("the server's time is its last Date header, and moves on", async () => {
    const date = 'Tue, 01 Jan 2030 00:00:00 GMT';
    const { client, clock, get } = await start(protocol, (_, response) => response.writeHead(200, { date }).end('{}'));
    expect(client.serverTime()).toBeUndefined();
    await get();
    clock.advance(SECOND);
    expect(client.serverTime()).toBe(Date.parse(date) + SECOND);
  });
});

describe('an HTTP/2 connection', () => {
  test("outlives more unsent bodies than Node's session has memory for", async () => {
    const { server, get, put } = await start('h2', (_, response) => response.writeHead(413).end());
    for (let round = 0; round < 40; round++) await expect(put(8 * MIB)).rejects.toMatchObject({ status: 413 });
    server.handle = ok;
    await get();
    await eventually(() => server.sockets.size === 1);
  });

  test('that refuses every stream is replaced, and the request sent again', async () => {
    let first;
    const { server, get } = await start('h2', ({ stream }, response) =>
      (first ??= stream.session) === stream.session ? stream.close(NGHTTP2_REFUSED_STREAM) : response.end('{}'),
    );
    expect(await get()).toEqual({});
    expect(server.attempts).toHaveLength(2);
  });

  test('whose requests all time out is replaced, and its watches end a minute later', async () => {
    const { server, clock, client, get } = await start('h2', (_, response) => response.write('\n'));
    let heard = false;
    const watching = client.stream({ method: 'GET', path: '/', lifetime: 10 * MINUTE }, () => (heard = true));
    const ended = watching.catch((error) => error);
    await eventually(() => heard);
    server.handle = () => {};
    for (let round = 0; round < 3; round++) {
      const failure = get('/', { deadline: SECOND }).catch((error) => error);
      await eventually(() => server.open.size === 2);
      clock.advance(SECOND);
      expect(await failure).toBeInstanceOf(DeadlineError);
      await eventually(() => server.open.size === 1);
    }
    server.handle = ok;
    await get();
    expect(server.attempts).toHaveLength(2);
    expect(server.open.size).toBe(1);
    for (let second = 0; second < 60; second++) {
      clock.advance(SECOND);
      // A ping's deadline is pending until it is answered.
      await get();
    }
    expect((await ended).message).toContain('kept failing');
  });

  test.each([
    ['', () => {}],
    [', also after a GOAWAY', (session) => session.close()],
  ])('that is quiet is kept for as long as it answers pings%s', async (_, meanwhile) => {
    const { server, clock, client } = await start('h2', (_, response) => response.write('a'));
    let text = '';
    const watching = client.stream({ method: 'GET', path: '/', lifetime: 10 * MINUTE }, (chunk) => (text += chunk));
    await eventually(() => text === 'a');
    const [response] = server.open;
    meanwhile(response.stream.session);
    response.write('b');
    await eventually(() => text === 'ab');
    for (let round = 0; round < 4; round++) {
      clock.advance(15 * SECOND);
      expect(clock.pending[0]).toBe(10 * SECOND);
      await eventually(() => clock.pending[0] === 15 * SECOND);
    }
    response.end('c');
    await watching;
    expect([text, server.attempts.length]).toEqual(['abc', 1]);
  });
});

describe('a wedged client', () => {
  test('is not what an outage of the server makes', async () => {
    let probes = 0;
    const { client, get, probeUntil } = await start('h2', ({ stream }) => {
      probes++;
      stream.close(NGHTTP2_INTERNAL_ERROR);
    });
    await expect(get()).rejects.toThrow(ConnectionError);
    await probeUntil(() => (expect(client.reachability.wedged).toBeUndefined(), probes > 35));
  });

  test('is one that keeps failing where a new one works, until it recovers', async () => {
    // It settles for HTTP/1.1, and then the server comes to serve only HTTP/2.
    let protocols = ['http/1.1'];
    const ALPNCallback = (offer) => protocols.find((protocol) => offer.protocols.includes(protocol));
    const { server, client, get, probeUntil } = await start('h2', ok, { allowHTTP1: true, ALPNCallback });
    await get();
    protocols = ['h2'];
    for (const socket of server.sockets) socket.destroy();
    await expect(get()).rejects.toThrow(ConnectionError);
    await probeUntil(() => client.reachability.wedged);
    expect(client.reachability.wedged).toContain('a new client can reach it');
    protocols = ['http/1.1'];
    await probeUntil(() => !client.reachability.wedged);
    expect(await get()).toEqual({});
  });
});

test.each([
  ['base64', `"${btoa('x'.repeat(900_000))}"`],
  ["Go's bytes", `[]byte{${'0x2d, '.repeat(900_000)}0xa}`],
  ['prose', 'a word '.repeat(900_000)],
])('an error that quotes a large value in %s keeps the field and the cause', async (_, value) => {
  const message = `spec.caBundle: Invalid value: ${value}: unable to load root certificates`;
  const { get } = await start('h2', (_, response) =>
    response.writeHead(422, { 'content-type': 'application/json' }).end(JSON.stringify({ message })),
  );
  await expect(get()).rejects.toThrow(/^spec.caBundle: Invalid value: .{3,600}: unable to load root certificates$/);
});

test('a client that waits when throttled sends a write again as often as it takes, after Retry-After', async () => {
  let requests = 0;
  const throttle = (_, response) =>
    ++requests > 5 ? ok(_, response) : response.writeHead(429, { 'retry-after': '2' }).end('{}');
  const { clock, put } = await start('h2', throttle, {}, { waitsWhenThrottled: true });
  const answer = put(1);
  for (let sent = 1; sent <= 5; sent++) {
    await eventually(() => requests === sent && clock.pending.filter((left) => left === 2 * SECOND).length > 0);
    clock.advance(2 * SECOND);
  }
  expect(await answer).toEqual({});
});
