import { expect, test } from 'vitest';
import { faultOf, reportedHealth } from '../../../src/diagnose/health.ts';

const certificate = (...conditions: object[]) => ({ metadata: { name: 'a', generation: 2 }, status: { conditions } });

test.each([
  ['True', 'Renewing', undefined],
  ['True', 'AwaitingTrust', 'AwaitingTrust'],
  ['False', 'CannotSign', 'CannotSign'],
])('Issuing=%s for the reason %s holds it up by %s', (status, reason, heldUpBy) => {
  expect(reportedHealth(certificate({ type: 'Issuing', status, reason }), 'any spec').heldUp?.reason).toBe(heldUpBy);
});

test('a condition of an earlier generation says nothing of the current spec', () => {
  const edited = certificate({ type: 'Ready', status: 'True', observedGeneration: 1 });
  expect(reportedHealth(edited, 'current spec').ready).toBeUndefined();
  expect(reportedHealth(edited, 'any spec').ready?.status).toBe(true);
});

test('a Secret is at fault when it is missing or outside its validity, and not when it is unknown', () => {
  expect([9, 10, 19, 20].map((now) => faultOf({ notBefore: 10, notAfter: 20 }, now))).toEqual([
    { is: 'not yet valid', at: 10 },
    undefined,
    undefined,
    { is: 'expired', at: 20 },
  ]);
  expect([faultOf('missing', 0), faultOf(undefined, 0)]).toEqual([{ is: 'missing' }, undefined]);
});
