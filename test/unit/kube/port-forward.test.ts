// Against a stand-in for the API server and the kubelet behind it.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { makeCa } from '../../../harness/certificates.ts';
import { eventually } from '../../../harness/eventually.ts';
import { listen } from '../../../harness/faults/listen.ts';
import { sharedController } from '../../../src/base/abort.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { silentLog } from '../../../src/base/log.ts';
import { Client } from '../../../src/kube/client/client.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { portForward, PortForwardError } from '../../../src/kube/port-forward.ts';

const frame = (channel, payload) => Buffer.concat([Buffer.of(channel), Buffer.from(payload)]);

/** `pod` gets the WebSocket once both channels are open. Any token but `right` gets a 403. */
async function start(pod, token = 'right') {
  const ca = await makeCa();
  const { cert, key } = await ca.issue({ hosts: ['127.0.0.1'] });
  const listener = createServer({ cert, key });
  const verifyClient = ({ req }, done) => done(req.headers.authorization === 'Bearer right', 403, '{"message":"no"}');
  new WebSocketServer({ server: listener, verifyClient }).on('connection', (socket, request) => {
    for (const channel of [0, 1]) socket.send(frame(channel, [0xfb, 0x20]));
    pod(socket, request);
  });
  const server = await listen(listener);
  const stop = sharedController();
  onTestFinished(() => (stop.abort(), server.stop()));
  const config = {
    server: new URL(`https://${server.authority}/prefix`),
    cluster: { caData: btoa(ca.cert) },
    user: { token },
  };
  const client = await Client.open(config, { clock: systemClock, log: silentLog, stop: stop.signal });
  const forward = (signal = stop.signal) => portForward(client, { namespace: 'shop', name: 'web' }, 8443, signal);
  return { forward, closed: () => eventually(() => server.sockets.size === 0) };
}

test('bytes pass both ways, until the Pod closes', async () => {
  const { forward, closed } = await start((socket, { url }) =>
    socket.on('message', (message) => (socket.send(frame(0, `${url} `)), socket.send(message), socket.close())),
  );
  const stream = await forward();
  stream.write('hello');
  expect(await text(stream)).toBe('/prefix/api/v1/namespaces/shop/pods/web/portforward?ports=8443 hello');
  await closed();
});

test('a 403 is an ApiError', async () => {
  const { forward, closed } = await start(() => {}, 'wrong');
  const error = await forward().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ApiError);
  expect(error).toMatchObject({ status: 403, message: 'no' });
  await closed();
});

test.each([
  ['dial tcp4 127.0.0.1:8443: connect: connection refused', true],
  ['network namespace for sandbox is closed', false],
])('%j reaches a TLS socket as a PortForwardError', async (message, refused) => {
  const { forward, closed } = await start((socket) => socket.send(frame(1, message)));
  const [error] = await once(connect({ socket: await forward() }), 'error');
  expect(error).toBeInstanceOf(PortForwardError);
  expect(error.refused).toBe(refused);
  await closed();
});

test('the signal closes an open stream', async () => {
  const { forward, closed } = await start(() => {});
  const caller = new AbortController();
  const stream = await forward(caller.signal);
  caller.abort();
  await expect(text(stream)).rejects.toBe(caller.signal.reason);
  await closed();
});
