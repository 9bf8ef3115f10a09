import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../../harness/faults/listen.ts';
import { Http1Pool } from '../../../../src/kube/client/http1.ts';

test('a connection that is busy when the client certificate changes is not used again', async () => {
  const responses = [];
  const { port, authority, attempts, stop } = await listen(
    createServer((_, response) => {
      responses.push(response);
      response.flushHeaders();
    }),
  );
  const pool = new Http1Pool(authority, async () => connect(port, '127.0.0.1'));
  onTestFinished(stop);
  async function ask(meanwhile = () => {}) {
    const { body } = await pool.send({ method: 'GET', path: '/', headers: {}, signal: new AbortController().signal });
    meanwhile();
    responses.pop().end('whole');
    expect(await text(body)).toBe('whole');
    await new Promise(setImmediate);
  }
  await ask();
  await ask(() => pool.retire());
  expect(attempts).toHaveLength(1);
  await ask();
  expect(attempts).toHaveLength(2);
});
