import { describe, expect, test } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../src/base/clock.ts';
import { type GateInput, trustGate } from '../../../../src/issuer/lifecycle/gate.ts';
import * as protocol from '../../../../src/issuer/stores/rotation-request.ts';

const OLD = { sha256: 'a'.repeat(64), subject: 'CN=old' };
const NEW = { sha256: 'b'.repeat(64), subject: 'CN=new' };
const current = { name: 'APIService current', trusted: [OLD, NEW] };
const behind = { name: 'APIService behind', trusted: [OLD] };

/** The CA was published at time 0, and the served certificate lasts 30 days more. */
const gate = (now: number, input: Partial<GateInput> = {}) =>
  trustGate({ ca: NEW, publishedAt: 0, servedUntil: 30 * DAY, view: { targets: [current] }, ...input }, now);
const proof = { ca: NEW.sha256, at: 0 };

describe('the gate', () => {
  test('opens two seconds after the proof, and not after the proof of another CA', () => {
    const first = { is: 'closed', until: DAY + 2 * SECOND, proof: { ca: NEW.sha256, at: DAY } };
    expect(gate(DAY)).toEqual(first);
    expect(gate(DAY + 1999, { proof: first.proof })).toEqual(first);
    expect(gate(DAY + 2000, { proof: first.proof })).toEqual({ is: 'open' });
    expect(gate(DAY, { proof: { ca: OLD.sha256, at: 0 } })).toEqual(first);
  });

  test('names the targets that lag, after a moment, and forgets an earlier proof', () => {
    const view = { targets: [current, behind], unread: ['customresourcedefinitions'] };
    expect(gate(SECOND, { view })).toEqual({ is: 'closed', until: 2 * SECOND });
    expect(gate(DAY, { view, proof })).toEqual({
      is: 'closed',
      until: 30 * DAY - 10 * MINUTE,
      problem: {
        reason: 'AwaitingTrust',
        message: expect.stringContaining('not been seen in APIService behind, customresourcedefinitions.'),
      },
    });
  });

  test('goes ahead just before the served certificate expires, and says whose calls fail', () => {
    expect(gate(30 * DAY - 10 * MINUTE, { view: { targets: [behind] } })).toEqual({
      is: 'open',
      warning: { reason: 'RotatedWithoutTrust', message: expect.stringMatching(/about to expire.*APIService behind/) },
    });
  });

  test.each([undefined, DAY])('is open when nothing usable is served (%s)', (servedUntil) => {
    expect(gate(DAY, { servedUntil, view: { targets: [behind] } })).toEqual({ is: 'open' });
  });

  test('keeps the overlap of a scheduled rotation, and not of a requested one', () => {
    expect(gate(DAY, { proof, notBefore: 15 * DAY })).toEqual({ is: 'closed', until: 15 * DAY, proof });
    expect(gate(DAY, { proof, notBefore: 15 * DAY, request: {} })).toEqual({ is: 'open' });
  });

  test('when forced, still gives the targets a moment', () => {
    const input = { view: { targets: [behind] }, request: { force: true } };
    expect(gate(SECOND, input)).toEqual({ is: 'closed', until: 2 * SECOND });
    expect(gate(2 * SECOND, input)).toMatchObject({ warning: { message: expect.stringContaining('forced') } });
  });
});

describe('a copy that cannot see all targets', () => {
  const view = { targets: [current], blindSpot: '--target-selector' };

  test('also waits out an overlap, and says so', () => {
    expect(gate(MINUTE, { view, proof })).toMatchObject({
      until: 10 * MINUTE,
      problem: { message: expect.stringMatching(/--target-selector.*until 1970-01-01T00:10:00Z/) },
    });
    expect(gate(10 * MINUTE, { view, proof })).toEqual({ is: 'open' });
    expect(gate(MINUTE, { view, proof, servedUntil: 4 * MINUTE })).toMatchObject({ until: 2 * MINUTE });
  });

  test("takes the command's proof for one Secret under a CA as no proof for another", () => {
    const request = { proven: NEW.sha256, provenFor: ['a/b'] };
    expect(gate(DAY, { view: { ...view, secret: 'a/b' }, proof, request }).is).toBe('open');
    expect(gate(DAY, { view: { ...view, secret: 'a/c' }, proof, request }).is).toBe('closed');
  });

  test("relies on the command's proof for a requested rotation, but not against its own", () => {
    const request = { proven: NEW.sha256 };
    expect(gate(DAY, { view, proof, request: { proven: OLD.sha256 } }).is).toBe('closed');
    expect(gate(3 * SECOND, { view, proof, request }).is).toBe('open');
    expect(gate(DAY, { view: { ...view, targets: [behind] }, proof, request }).is).toBe('closed');
  });
});

describe('the request and the response', () => {
  const request = {
    id: 'r1',
    requestedAt: DAY,
    old: [OLD.sha256],
    proven: NEW.sha256,
    provenFor: ['a/b'],
    force: true,
  };
  const response = { id: 'r1', ca: NEW.sha256 };
  const version1 = {
    'cainjector/rotation-request': `{"version":1,"id":"r1","requestedAt":"1970-01-02T00:00:00.000Z","old":["${OLD.sha256}"],"proven":"${NEW.sha256}","provenFor":["a/b"],"force":true}`,
    'cainjector/rotation-response': `{"version":1,"id":"r1","ca":"${NEW.sha256}"}`,
  };

  test('are read and written in version 1', () => {
    expect([protocol.readRequest(version1), protocol.readResponse(version1)]).toEqual([request, response]);
    expect([protocol.writeRequest(request), protocol.writeResponse(response)]).toEqual(Object.values(version1));
  });

  test.each(['', 'true', '{"version":2,"id":"r1"}', '{"version":1}', '{"version":1,"id":"a b"}'])(
    'ask for nothing as %j',
    (text) => expect(protocol.readRequest({ 'cainjector/rotation-request': text })).toBeUndefined(),
  );

  test('give one key for one id, and lift the overlap for that key alone', () => {
    expect(protocol.needsNewCa(request, undefined)).toBe(true);
    expect(protocol.needsNewCa(request, response)).toBe(false);
    expect(protocol.needsNewCa({ ...request, id: 'r2' }, response)).toBe(true);
    expect(protocol.requestFor(NEW.sha256, request, response)).toBe(request);
    expect(protocol.requestFor(OLD.sha256, request, response)).toBeUndefined();
  });
});
