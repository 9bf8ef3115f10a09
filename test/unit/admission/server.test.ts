import { once } from 'node:events';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { makeLeaf } from '../../../harness/certificates.ts';
import { certificateRequest } from '../../../harness/requests.ts';
import { judge, readReview, requesterPatch } from '../../../src/admission/review.ts';
import { AdmissionServer, MAX_REVIEW_BYTES } from '../../../src/admission/server.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { MetricRegistry } from '../../../src/serving/registry.ts';
import { FUZZ, fuzz } from '../fuzz.ts';

const object = certificateRequest('team', { issuerRef: { name: 'ca' }, username: 'ann' });
const approved = { ...object, status: { conditions: [{ type: 'Approved', status: 'True' }] } };
const review = (operation: string, now: unknown, oldObject?: unknown) => ({
  kind: 'AdmissionReview',
  request: {
    ...{ uid: '1', namespace: 'team', resource: { group: 'cert-manager.io', resource: 'certificaterequests' } },
    ...{ userInfo: { username: 'ann' }, operation, object: now, oldObject },
  },
});

const whyNot = vi.fn();
const log = { warn: vi.fn() };
const server = new AdmissionServer({
  approvers: { whyNot },
  metrics: new MetricRegistry(),
  clock: systemClock,
  log,
} as never);
let ca: string;

beforeAll(async () => {
  const { cert, key } = await makeLeaf({ hosts: ['127.0.0.1'] });
  server.https.setSecureContext({ cert: (ca = cert), key });
  await once(server.https.listen(0, '127.0.0.1'), 'listening');
});
afterAll(() => server.https.close().closeAllConnections());

async function post(path: string, body: string | undefined, headers = {}) {
  const { port } = server.https.address() as AddressInfo;
  const call = request({ host: '127.0.0.1', port, ca, method: 'POST', path, headers }).on('error', () => {});
  if (body === undefined) call.flushHeaders();
  else call.end(body);
  const [response] = await once(call, 'response');
  return { status: response.statusCode, body: await text(response) };
}

test('what is no review gets an error, and one that is too large gets it before it is sent', async () => {
  expect((await post('/other', '{}')).status).toBe(404);
  for (const body of ['', '{', '[]', '{"kind":"AdmissionReview"}'])
    expect((await post('/validate', body)).status).toBe(400);
  expect((await post('/validate', undefined, { 'content-length': MAX_REVIEW_BYTES + 1 })).status).toBe(413);
  expect(JSON.parse((await post('/validate', JSON.stringify(review('CREATE', object)))).body).response.allowed).toBe(
    true,
  );
});

test('a body with no stated length is cut off at the limit, and callers that hang up leave nothing held', async () => {
  const { port } = server.https.address() as AddressInfo;
  const begin = (bytes: number) => {
    const call = request({ host: '127.0.0.1', port, ca, method: 'POST', path: '/validate', agent: false });
    call.on('error', () => {}).write(Buffer.alloc(bytes, ' '));
    return call;
  };
  const statusOf = async (call) => (await once(call, 'response'))[0].statusCode;
  expect(await statusOf(begin(MAX_REVIEW_BYTES + 1))).toBe(413);

  const usual = JSON.stringify(review('CREATE', object));
  const large = async () => (await post('/validate', usual.padEnd(40_000))).status;
  const stalled = [1, 2, 3, 4].map(() => begin(MAX_REVIEW_BYTES - 1000));
  await expect.poll(large, { timeout: 8000 }).toBe(429);
  expect((await post('/validate', usual)).status).toBe(200);
  for (const call of stalled) call.destroy();
  await expect.poll(large, { timeout: 8000 }).toBe(200);
}, 30_000);

test('an approval is refused while the API server cannot say who may approve', async () => {
  whyNot.mockRejectedValue(new Error('no answer'));
  const { body } = await post('/validate?timeout=10s', JSON.stringify(review('UPDATE', approved, object)));
  expect(JSON.parse(body).response).toMatchObject({ uid: '1', allowed: false, status: { code: 500 } });
  expect(log.warn).toHaveBeenCalledOnce();
});

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, each]) => [[key], ...pathsIn(each).map((path) => [key, ...path])]);
}

test('any JSON in any field gives a verdict, and no new approval passes unasked', FUZZ, () => {
  const full = {
    ...approved,
    spec: { ...object.spec, duration: '1h', usages: ['any'], groups: ['a'], extra: { a: ['b'] } },
  };
  const samples = [review('CREATE', full), review('UPDATE', full, { ...full, status: {} })];
  const edit = fc.tuple(fc.constantFrom(...pathsIn(samples[1])), fc.jsonValue({ maxDepth: 2 }));
  fuzz(
    fc.property(fc.constantFrom(...samples), fc.array(edit, { maxLength: 3 }), (sample, edits) => {
      const changed = JSON.parse(JSON.stringify(sample));
      for (const [path, value] of edits) {
        const parent = path.slice(0, -1).reduce((at, key) => at?.[key], changed);
        if (typeof parent === 'object' && parent) parent[path.at(-1)!] = value;
      }
      const read = readReview(changed);
      if (!read) return;
      requesterPatch(read);
      const { refusals, decides } = judge(read);
      expect(refusals.join(' ')).toMatch(/^[^\n]{0,2000}$/);
      const has = (each: unknown) => JSON.stringify(each ?? {}).includes('"conditions":[{"type":"Approved"');
      if (read.operation === 'update' && has(read.object) && !has(read.oldObject)) expect(decides).toBe(true);
    }),
    600,
  );
});
