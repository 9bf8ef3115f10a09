// The resolver and the connection are both stand-ins: nothing here opens a socket or asks DNS.
import { expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { dialWith } from '../../../src/diagnose/dial.ts';
import { avoidingLinkLocal } from '../../../src/base/link-local.ts';
import { offerTo } from '../../../src/diagnose/tls/offer.ts';

const { signal } = new AbortController();
const at = (address) => ({ address, port: 443, host: 'hook.example' });

function setUp(answers = []) {
  const connect = vi.fn(async ({ address }) => address);
  const resolve = vi.fn(async () => answers);
  const dialled = () => connect.mock.calls.map(([{ address }]) => address);
  return { connect, resolve, dialled, guarded: avoidingLinkLocal(connect, resolve) };
}

test.each([
  '169.254.0.0',
  '169.254.7.7',
  '169.254.255.255',
  'fe80::1',
  'FEBF::1',
  'fe80::1%eth0',
  '::ffff:169.254.7.7',
  '::ffff:a9fe:707',
  '0:0:0:0:0:ffff:a9fe:0707',
  'fd00:ec2::7',
])('%s is not dialled, as an address or as the answer for a name', async (address) => {
  const { guarded, dialled } = setUp([address]);
  await expect(guarded(at(address), signal)).rejects.toThrow('never dials a link-local address');
  await expect(guarded(at('hook.example'), signal)).rejects.toThrow('never dials a link-local address');
  expect(dialled()).toEqual([]);
});

test.each(['169.253.255.255', '169.255.0.0', '192.0.2.1', '2001:db8::1', 'fec0::1', '::ffff:192.0.2.1'])(
  '%s is dialled, with no lookup',
  async (address) => {
    const { guarded, resolve } = setUp();
    expect(await guarded(at(address), signal)).toBe(address);
    expect(resolve).not.toHaveBeenCalled();
  },
);

test('an address in a form that only the resolver reads is judged by what it resolves to', async () => {
  const { guarded, dialled } = setUp(['169.254.7.7']);
  await expect(guarded(at('0xa9fe0707'), signal)).rejects.toThrow('link-local');
  expect(dialled()).toEqual([]);
});

test("a name's other addresses are tried in turn, and the name itself is never passed on", async () => {
  const { guarded, connect, dialled } = setUp(['169.254.7.7', '2001:db8::1', '192.0.2.1', '192.0.2.2']);
  connect.mockRejectedValueOnce(new Error('no route'));
  expect(await guarded(at('hook.example'), signal)).toBe('192.0.2.1');
  expect(dialled()).toEqual(['2001:db8::1', '192.0.2.1']);
  expect(connect.mock.lastCall[0].host).toBe('hook.example');
});

test('a lookup that hangs is not repeated, and one that has ended is', async () => {
  const { guarded, resolve } = setUp(['192.0.2.2']);
  let answer;
  resolve.mockReturnValueOnce(new Promise((done) => (answer = done)));
  const both = [guarded(at('hook.example'), signal), guarded(at('hook.example'), signal)];
  answer(['192.0.2.1']);
  expect(await Promise.all(both)).toEqual(['192.0.2.1', '192.0.2.1']);
  expect(await guarded(at('hook.example'), signal)).toBe('192.0.2.2');
});

test('to the checks, a link-local server is one that cannot be reached', async () => {
  const dial = dialWith(setUp().guarded, { timeout: 60_000, clock: systemClock, signal });
  expect(await dial(at('169.254.7.7'), offerTo({ role: 'admission webhook', host: '' }))).toMatchObject({
    is: 'failed',
    failure: 'unreachable',
  });
});
