import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeCa } from '../../../harness/certificates.ts';
import { validatingWebhook } from '../../../harness/objects.ts';
import { plan } from '../../../src/injector/plan.ts';
import { parseCertificate, toBundle } from '../../../src/pki/certificate.ts';
import { VALIDATING_WEBHOOKS } from '../../../src/injector/targets/kinds.ts';
import { toTarget } from '../../../src/injector/targets/target.ts';

const HOUR = 3_600_000;
const NOW = Date.parse('2030-01-01T00:00:00Z');
const make = async (hours) => parseCertificate((await makeCa({ notAfter: new Date(NOW + hours * HOUR) })).der);
const [old, current, short, expired] = await Promise.all([100, 200, 2, -1].map(make));

function planFor({ holds, source, partial = false, retired = undefined, now = NOW, room = Infinity, ...policy }) {
  const annotations = { 'cainjector/sources': 'apiserver', 'cainjector/retired': retired };
  const target = toTarget(VALIDATING_WEBHOOKS, validatingWebhook({ annotations, caBundle: toBundle(holds) }), 'whole');
  const result = plan(
    target,
    { ...target.body, room },
    { certificates: source, partial, results: [] },
    { rotation: 'merge', ...policy },
    now,
  );
  return { ...result, bundle: result.writes[0]?.bundle ?? holds };
}

const state = (since, version = 1) => JSON.stringify({ version, since: { [old.sha256]: since } });

test('a merge drops what has expired, and comes back when the next certificate does', () => {
  expect(planFor({ holds: [expired, short], source: [current, expired] })).toMatchObject({
    bundle: [short, current],
    recheckAt: short.notAfter + 1,
  });
});

test('a retained certificate goes that long after it left, and its record with it', () => {
  const settings = { holds: [old, current], source: [current], retain: HOUR };
  const first = planFor(settings);
  // This literal is format version 1, which every later release must read.
  expect(first.retired).toBe(`{"version":1,"since":{"${old.sha256}":"2030-01-01T00:00:00.000Z"}}`);
  expect(first.recheckAt).toBe(NOW + HOUR);
  expect(planFor({ ...settings, retired: first.retired, now: NOW + HOUR - 1 })).toMatchObject({
    writes: [],
    retired: first.retired,
  });
  expect(planFor({ ...settings, retired: first.retired, now: NOW + HOUR })).toMatchObject({
    bundle: [current],
    retired: undefined,
  });
});

test.each([
  ['is not JSON', '{"version":1,"sin'],
  ['is of an unknown version', state('2020-01-01T00:00:00.000Z', 2)],
  ['has a number for a time', state(0)],
  ['has a time that only Date.parse would take', state('1')],
  ['has the zero time', state('1970-01-01T00:00:00.000Z')],
  ['has a time far in the future', state('2099-01-01T00:00:00.000Z')],
  ['is null', 'null'],
])('retention state that %s starts the wait again', (_, retired) => {
  expect(planFor({ holds: [old, current], source: [current], retain: HOUR, retired })).toMatchObject({
    writes: [],
    retired: state(new Date(NOW).toISOString()),
  });
});

test('a certificate that returns to the source loses its record, in a partial read too', () => {
  const retired = state('2020-01-01T00:00:00.000Z');
  for (const partial of [false, true]) {
    expect(planFor({ holds: [old], source: [old], retain: HOUR, retired, partial })).toMatchObject({
      writes: [],
      retired: undefined,
    });
  }
});

test('a partial read neither starts a wait nor ends one', () => {
  const settings = { holds: [old, current], source: [current], retain: HOUR, partial: true };
  expect(planFor(settings).retired).toBeUndefined();
  const retired = state('2020-01-01T00:00:00.000Z');
  expect(planFor({ ...settings, retired })).toMatchObject({ writes: [], retired });
});

test('any plan is final once carried out, never empties a field, and removes nothing in a partial read', () => {
  const some = fc.shuffledSubarray([old, current, short, expired]);
  const cases = fc.record({
    holds: some,
    source: some,
    partial: fc.boolean(),
    rotation: fc.constantFrom('merge', 'replace'),
    retain: fc.constantFrom(undefined, 0, HOUR),
    retired: fc.constantFrom(undefined, 'x', state('2029-12-31T23:30:00.000Z'), state('2029-01-01T00:00:00.000Z')),
  });
  fc.assert(
    fc.property(cases, (given) => {
      const { bundle, retired } = planFor(given);
      const usable = given.source.filter((certificate) => certificate !== expired);
      expect(bundle).toEqual(expect.arrayContaining(usable));
      if (usable.length === 0) expect(bundle).toEqual(given.holds);
      else if (given.partial) expect(bundle).toEqual(expect.arrayContaining(given.holds));
      else if (given.rotation === 'replace') expect(bundle).toEqual(usable);
      else expect(bundle).not.toContain(expired);
      expect(planFor({ ...given, holds: bundle, retired })).toMatchObject({ writes: [], retired });
    }),
    { seed: 11, numRuns: 1000 },
  );
});

test('in any room the current CAs are all in or nothing is written, and only the oldest leftovers go', () => {
  const some = fc.shuffledSubarray([old, current, short]);
  fc.assert(
    fc.property(some, some, fc.boolean(), fc.integer({ min: 0, max: 2500 }), (holds, source, partial, room) => {
      const { bundle, writes, problem } = planFor({ holds, source, partial, room });
      const leftovers = holds.filter((certificate) => !source.includes(certificate));
      const needed = toBundle(partial ? [...leftovers, ...source] : source).length;
      if (source.every((certificate) => holds.includes(certificate)))
        return void expect([writes, problem]).toEqual([[], undefined]);
      if (needed > room) return void expect([writes, problem.reason]).toEqual([[], 'NotInjectable']);
      const kept = bundle.filter((certificate) => !source.includes(certificate));
      const lastDropped = leftovers.at(-kept.length - 1);
      expect(bundle).toEqual(expect.arrayContaining(source));
      expect(kept).toEqual(leftovers.slice(leftovers.length - kept.length));
      expect(toBundle(bundle).length).toBeLessThanOrEqual(room);
      if (lastDropped) expect(toBundle([lastDropped, ...bundle]).length).toBeGreaterThan(room);
    }),
    { seed: 12, numRuns: 1000 },
  );
});
