import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../src/base/clock.ts';
import { validityFrom } from '../../../../src/issuer/dedicated-ca/lifetime.ts';
import type { IssuePolicy } from '../../../../src/issuer/dedicated-ca/state.ts';
import { makeCa } from '../../../../src/pki/sign.ts';
import { START, World } from './world.ts';

/** A CA of 90 days, with an overlap of 15, that was made at time 0. */
function issued(policy: Partial<IssuePolicy> = {}) {
  const world = new World({
    hosts: ['a', 'b'],
    duration: 90 * DAY,
    caDuration: 90 * DAY,
    overlap: 15 * DAY,
    ...policy,
  });
  expect(world.settle(0).steps).toEqual(['create CA', 'issue']);
  return world;
}

const signerOf = (world: World) => world.state.authority.signer!.sha256;
const published = (world: World) => world.state.serving.published.map(({ sha256 }) => sha256);
const ROTATION = ['create next CA', 'publish', 'record publication'];

describe('a leaf', () => {
  test('is renewed at two thirds of its life, counted from its issue and not from its validity', () => {
    const world = issued({ duration: 3 * MINUTE });
    expect(world.state.serving.leaf!.notBefore).toBeLessThan(START);
    expect(world.settle(2 * MINUTE - 1)).toEqual({ steps: [], until: 2 * MINUTE, renewal: 2 * MINUTE });
    expect(world.settle(2 * MINUTE).steps).toEqual(['issue']);
  });

  test('of one second is renewed before it expires, once, at whichever part of a second it was issued', () => {
    const world = issued({ duration: SECOND });
    for (let time = world.settle(0).until; time < 10 * SECOND;) {
      expect(START + time).toBeLessThan(world.state.serving.leaf!.notAfter);
      const { steps, until } = world.settle(time);
      expect(steps).toEqual(['issue']);
      time = until + 137;
    }
  });

  test('that ends with its CA is not renewed by that CA', () => {
    const world = issued({ duration: 365 * DAY });
    expect(world.state.serving.leaf!.notAfter).toBe(START + 90 * DAY);
    expect(world.settle(0).renewal).toBe(75 * DAY);
    expect(world.settle(61 * DAY).steps).toEqual(ROTATION);
  });

  test('is reissued for other names, and not for another order or duration', () => {
    const world = issued();
    expect(world.settle(DAY, { hosts: ['b', 'a'], duration: HOUR }).steps).toEqual([]);
    expect(world.settle(DAY, { hosts: ['a'] }).steps).toEqual(['issue']);
  });

  test('that is not valid yet is left to the replica whose clock is ahead', () => {
    expect(issued().settle(-DAY).steps).toEqual([]);
  });
});

describe('a new CA', () => {
  test('is published at two thirds, signs after the overlap, and the old one stays until it expires', () => {
    const world = issued();
    const old = signerOf(world);
    expect(world.settle(60 * DAY - 1)).toMatchObject({ steps: [], until: 60 * DAY });
    expect(world.settle(60 * DAY)).toMatchObject({ steps: ROTATION, until: 75 * DAY });
    expect(world.settle(75 * DAY)).toMatchObject({ steps: ['promote', 'issue'], until: 90 * DAY });
    expect(published(world)).toEqual([old, signerOf(world)]);
    expect(world.settle(90 * DAY).steps).toEqual(['trust', 'publish']);
    expect(published(world)).toEqual([signerOf(world)]);
  });

  test('waits from when it was published, not from when it was made', () => {
    const world = issued();
    world.plan(60 * DAY).write();
    expect(world.settle(70 * DAY)).toMatchObject({ steps: ['publish', 'record publication'], until: 85 * DAY });
  });

  test('waits from when the write was seen, however long that took', () => {
    const world = issued();
    world.plan(60 * DAY).write();
    world.plan(60 * DAY).write();
    expect(world.settle(62 * DAY)).toMatchObject({ steps: ['record publication'], until: 77 * DAY });
  });

  test('waits again when ca.crt was gone for a time', () => {
    const world = issued();
    world.settle(60 * DAY);
    world.loseLeaf();
    expect(world.settle(70 * DAY)).toMatchObject({ steps: ['issue', 'record publication'], until: 85 * DAY });
  });

  test('is not dated before its making by a clock that is behind', () => {
    const world = issued();
    world.plan(60 * DAY).write();
    expect(world.settle(50 * DAY).until).toBe(75 * DAY - SECOND);
  });

  test('signs halfway to the expiry of a leaf that would not last the overlap', () => {
    expect(issued().settle(86 * DAY)).toMatchObject({ steps: ROTATION, until: 88 * DAY });
  });

  test('leaves the server time to load its leaf when the overlap only just fits', () => {
    expect(issued().settle(75 * DAY - SECOND).until).toBe(90 * DAY - 10 * MINUTE);
  });

  test('signs at once when all else has expired', () => {
    const world = issued();
    world.settle(60 * DAY);
    expect(world.settle(100 * DAY).steps).toEqual(['promote', 'issue']);
    expect(world.settle(1000 * DAY).steps).toEqual(['create CA', 'issue']);
    expect(published(world)).toEqual([signerOf(world)]);
  });
});

describe('a lost CA', () => {
  test('stays trusted, and its leaf in use, through the overlap', () => {
    const world = issued();
    const old = signerOf(world);
    world.loseCa();
    expect(world.settle(DAY)).toMatchObject({ steps: ROTATION, until: 16 * DAY });
    expect(world.settle(16 * DAY).steps).toEqual(['promote', 'issue']);
    expect(published(world)).toEqual([old, signerOf(world)]);
  });

  test('gives way when a short leaf is due', () => {
    const world = issued({ duration: 3 * DAY });
    world.loseCa();
    expect(world.settle(HOUR).until).toBe(2 * DAY);
  });

  test('gives way at once to new names, after the new CA is published', () => {
    const world = issued();
    world.loseCa();
    expect(world.settle(DAY, { hosts: ['c'] }).steps).toEqual([...ROTATION, 'promote', 'issue']);
  });
});

describe('a compromised CA', () => {
  test('is replaced after the overlap that was asked for, also by a replica with a longer one', () => {
    const world = issued();
    const request = { retire: signerOf(world), overlap: 5 * MINUTE };
    expect(world.settle(DAY, request).steps).toEqual(ROTATION);
    expect(world.settle(DAY, request).steps).toEqual([]);
    expect(world.settle(DAY + MINUTE, { dropOld: true })).toMatchObject({ steps: [], until: DAY + 5 * MINUTE });
    expect(world.settle(DAY + 5 * MINUTE, { dropOld: true }).steps).toEqual(['promote', 'issue', 'trust', 'publish']);
    expect(published(world)).toEqual([signerOf(world)]);
    expect(world.settle(2 * DAY).steps).toEqual([]);
  });

  test('need not wait out a rotation that was already under way', () => {
    const world = issued();
    world.settle(60 * DAY);
    expect(world.settle(61 * DAY, { overlap: 5 * MINUTE }).steps).toEqual(['promote', 'issue']);
  });

  test('is still replaced if its successor expired unused', () => {
    const world = issued();
    world.settle(DAY, { retire: signerOf(world), caDuration: HOUR });
    expect(world.settle(2 * DAY).steps).toEqual(ROTATION);
  });
});

describe('a requested rotation', () => {
  const request = { id: 'r1', requestedAt: START, old: [] };

  test('discards a pending CA, makes one key, and signs two seconds after the proof', () => {
    const world = issued();
    world.settle(60 * DAY);
    const [old, pending] = published(world);
    world.annotate({ request });
    world.view = { targets: [{ name: 'target', trusted: world.state.serving.published }] };
    expect(world.settle(61 * DAY).steps).toEqual(ROTATION);
    expect(published(world)).toEqual([old, world.state.serving.response!.ca]);
    expect(published(world)).not.toContain(pending);

    expect(world.settle(80 * DAY).steps).toEqual([]);
    world.view = { targets: [{ name: 'target', trusted: world.state.serving.published }] };
    expect(world.settle(80 * DAY)).toMatchObject({ steps: [], until: 80 * DAY + 2 * SECOND });
    expect(world.settle(80 * DAY + 2 * SECOND).steps).toEqual(['promote', 'issue']);
    expect(world.settle(81 * DAY).steps).toEqual([]);
  });

  test('with no view of the targets, waits for the command, however short the overlap', () => {
    const world = issued({ overlap: 0 });
    world.annotate({ request });
    expect(world.settle(DAY).steps).toEqual(ROTATION);
    expect(world.settle(2 * DAY).steps).toEqual([]);
    world.annotate({ request: { ...request, proven: world.state.serving.response!.ca } });
    expect(world.settle(2 * DAY).steps).toEqual([]);
    expect(world.settle(2 * DAY + 2 * SECOND).steps).toEqual(['promote', 'issue']);
  });
});

describe('a distrusted CA', () => {
  test('that signs is replaced at once, with its pending successor, and signs nothing more', () => {
    const world = issued();
    world.settle(60 * DAY);
    const [old, pending] = published(world);
    world.annotate({ distrusted: [old] });
    world.view = { targets: [{ name: 'target', trusted: [] }] };
    expect(world.settle(61 * DAY).steps).toEqual(ROTATION);
    expect(world.state.authority.signer).toBeUndefined();
    expect(published(world)).toEqual([old, expect.not.stringMatching(pending)]);
    expect(world.settle(62 * DAY, { hosts: ['c'] }).steps).toEqual([]);

    world.view = { targets: [{ name: 'target', trusted: world.state.serving.published }] };
    world.settle(62 * DAY);
    expect(world.settle(62 * DAY + 2 * SECOND).steps).toEqual(['promote', 'issue', 'trust', 'publish']);
    expect(published(world)).toEqual([signerOf(world)]);
    expect(world.state.authority.cross).toEqual([]);
  });

  test('that is pending never signs', () => {
    const world = issued();
    world.settle(60 * DAY);
    const [old, pending] = published(world);
    world.annotate({ distrusted: [pending] });
    expect(world.settle(61 * DAY).steps).toEqual(ROTATION);
    expect(published(world)).toEqual([old, expect.not.stringMatching(pending)]);
  });
});

describe('the overlap', () => {
  const YEARS = { duration: 365 * DAY, caDuration: 3600 * DAY, overlap: undefined };

  test.each([
    [{}, DAY],
    [{ defaultOverlap: HOUR }, HOUR],
    [{ defaultOverlap: HOUR, annotatedOverlap: 7 * DAY }, 7 * DAY],
    // Half of what the CA has left.
    [{ annotatedOverlap: 3000 * DAY }, 600 * DAY],
  ])('of a renewal with %j is %d ms', (policy, overlap) => {
    const world = issued({ ...YEARS, ...policy });
    world.settle(2400 * DAY);
    expect(world.plan(2400 * DAY).step).toMatchObject({
      pending: { wait: { waitingFor: 'overlap', due: START + 2400 * DAY + overlap } },
    });
  });

  test('is at most a third of the time between renewals, and by default a sixth of a short life', () => {
    const long = issued({ ...YEARS, duration: 3600 * DAY, annotatedOverlap: 3000 * DAY });
    expect(long.settle(0, { retire: signerOf(long) }).renewal).toBe(800 * DAY);
    expect(issued({ duration: 6 * HOUR, caDuration: 6 * HOUR, overlap: undefined }).settle(0).renewal).toBe(5 * HOUR);
  });

  test("that is under way follows the Service's annotation, and not the controller's flag", () => {
    const world = issued(YEARS);
    world.settle(2400 * DAY);
    expect(world.settle(2400 * DAY, { defaultOverlap: HOUR }).until).toBe(2401 * DAY);
    expect(world.settle(2400 * DAY, { annotatedOverlap: HOUR }).until).toBe(2400 * DAY + HOUR);
    expect(world.settle(2400 * DAY, { annotatedOverlap: 2 * DAY }).until).toBe(2402 * DAY);
  });

  test('is a sixth of the life of a CA that may sign no cross-certificate, and none is made', () => {
    const world = new World({ hosts: ['a'], ...YEARS, duration: 3600 * DAY, defaultOverlap: DAY });
    const signer = makeCa(validityFrom(START, 3600 * DAY));
    world.state = { ...world.state, authority: { signer, trusted: [signer] } };
    expect(world.settle(0).renewal).toBe(3000 * DAY);
    expect(world.settle(2400 * DAY).until).toBe(3000 * DAY);
    expect(world.settle(3000 * DAY)).toMatchObject({ steps: ['promote', 'issue'], until: 3030 * DAY });
    expect(world.state.serving.cross).toEqual([]);
  });
});

test('with targets and servers that lag without bound, no call fails until the served certificate is about to expire', () => {
  const event = fc.oneof(
    { weight: 40, arbitrary: fc.record({ is: fc.constantFrom('read', 'write', 'step', 'step'), which: fc.nat(1) }) },
    { weight: 14, arbitrary: fc.record({ is: fc.constantFrom('inject', 'reload'), which: fc.nat(1) }) },
    { weight: 12, arbitrary: fc.record({ is: fc.constant('wait'), which: fc.constantFrom(1, 1, 3, 3, 600, 9000) }) },
    {
      weight: 3,
      arbitrary: fc.record({ is: fc.constantFrom('request', 'drop', 'drop', 'restart'), which: fc.nat(1) }),
    },
    { weight: 1, arbitrary: fc.record({ is: fc.constant('lose CA'), which: fc.nat(1) }) },
  );
  const seen = { rotations: 0, heldBack: 0, drops: 0 };

  const run = (events: { is: string; which: number }[]) => {
    const world = new World({ hosts: ['a'], duration: 12 * HOUR, caDuration: 12 * HOUR, overlap: 10 * MINUTE });
    world.settle(0);
    // The first merges and the second replaces. An API server acts on a bundle a second after it is written.
    const targets = ['merge', 'replace'].map((name) => ({
      name,
      trusted: world.state.serving.published,
      since: new Map([[signerOf(world), -Infinity]]),
    }));
    const servers = [0, 1].map(() => world.state.serving.leaf!);
    const plans = new Map<number, ReturnType<World['plan']>>();
    world.view = { targets };
    let time = 0;
    let requests = 0;

    for (const { is, which } of events) {
      const { leaf, published: bundle, distrusted = [] } = world.state.serving;
      if (is === 'read' || is === 'step') plans.set(which, world.plan(time, {}, which));
      const { step, write } = (is === 'write' || is === 'step' ? plans.get(which) : undefined) ?? {};
      // Only the last moments of the served certificate excuse a CA that signs without proof.
      if (step?.is === 'promote' && (step.warning || leaf!.notAfter - (START + time) <= 10 * MINUTE)) {
        expect(leaf!.notAfter - (START + time)).toBeLessThanOrEqual(10 * MINUTE);
        return;
      }
      if (step?.is === 'create CA') return void expect(leaf!.notAfter).toBeLessThanOrEqual(START + time);
      if (step?.is === 'idle' && step.pending?.problem) seen.heldBack++;
      write?.();
      if (write) plans.delete(which);
      if (world.state.serving.leaf!.signedBy !== leaf!.signedBy) seen.rotations++;

      if (is === 'inject') {
        const target = targets[which];
        const kept = target.name === 'merge' ? target.trusted.filter(({ sha256 }) => !distrusted.includes(sha256)) : [];
        target.trusted = [...new Set([...kept, ...bundle])];
        for (const { sha256 } of bundle) if (!target.since.has(sha256)) target.since.set(sha256, time + SECOND);
      }
      if (is === 'reload') servers[which] = leaf!;
      if (is === 'request') world.annotate({ request: { id: `r${++requests}`, requestedAt: START + time, old: [] } });
      // As the command does: only CAs from before the signer, and only once no server needs them.
      if (is === 'drop' && servers.every(({ signedBy }) => signedBy === leaf!.signedBy)) {
        const older = bundle.slice(
          0,
          bundle.findIndex(({ sha256 }) => sha256 === leaf!.signedBy),
        );
        world.annotate({ distrusted: [...distrusted, ...older.map(({ sha256 }) => sha256)] });
        seen.drops += older.length;
      }
      if (is === 'restart') world.proofs.delete(which);
      if (is === 'lose CA') world.loseCa();
      if (is === 'wait' || is === 'lose CA') plans.clear();
      if (is === 'wait') time += which * SECOND;

      for (const { signedBy = '', notAfter } of [...servers, world.state.serving.leaf!]) {
        if (notAfter <= START + time) continue;
        for (const { trusted, since } of targets) {
          expect(trusted.map(({ sha256 }) => sha256)).toContain(signedBy);
          expect(since.get(signedBy)).toBeLessThanOrEqual(time);
        }
      }
    }
  };

  const scenario = fc.array(event, { minLength: 250, maxLength: 250 });
  const [seed, numRuns] = [Number(process.env.SEED ?? 14), Number(process.env.RUNS ?? 20)];
  fc.assert(fc.property(scenario, run), { seed, numRuns, endOnFailure: true });
  for (const times of Object.values(seen)) expect(times).toBeGreaterThan(5);
});

test('through races, crashes, losses and skewed clocks, the served leaf chains to a bundle published earlier', () => {
  const SKEW = 2 * SECOND;
  const event = fc.oneof(
    { weight: 60, arbitrary: fc.record({ is: fc.constantFrom('read', 'write', 'step'), replica: fc.nat(2) }) },
    { weight: 15, arbitrary: fc.record({ is: fc.constant('wait'), share: fc.integer({ min: 1, max: 300 }) }) },
    { weight: 1, arbitrary: fc.record({ is: fc.constantFrom('lose CA', 'lose leaf') }) },
  );
  const scenario = fc.record({
    duration: fc.integer({ min: 10, max: 400 }),
    overlap: fc.integer({ min: 10, max: 99 }),
    skews: fc.array(fc.integer({ min: 0, max: SKEW }), { minLength: 3, maxLength: 3 }),
    events: fc.array(event, { minLength: 150, maxLength: 150 }),
  });
  let fullOverlaps = 0;

  const run = ({ duration, overlap, skews, events }) => {
    const policy = { hosts: ['a'], duration: duration * SECOND, caDuration: 300 * SECOND, overlap: overlap * SECOND };
    const world = new World(policy);
    const plans = new Map<number, () => void>();
    const publishedAt = new Map<string, number>();
    let time = 0;

    const write = (replica: number) => {
      const before = world.state.serving.leaf;
      plans.get(replica)?.();
      plans.delete(replica);
      const { leaf } = world.state.serving;
      if (!leaf) return;
      const bundle = published(world);
      const now = START + time;
      // No clock may take a certificate for expired while another does not.
      const lasts = (certificate: { notAfter: number }) => certificate.notAfter > now + SKEW;
      if (lasts(leaf)) expect(bundle).toContain(leaf.signedBy);
      if (before && lasts(before)) expect(bundle).toContain(before.signedBy);
      if (before && lasts(before) && leaf.signedBy !== before.signedBy) {
        const since = publishedAt.get(leaf.signedBy!) ?? Infinity;
        expect(since).toBeLessThanOrEqual(now);
        // The overlap runs from the note, and only the leaf's expiry shortens it.
        const left = before.notAfter - since;
        expect(now - since).toBeGreaterThanOrEqual(Math.min(policy.overlap, left / 2) - SKEW);
        if (policy.overlap < left * 0.95 && now - since >= policy.overlap - SKEW) fullOverlaps++;
      }
      for (const sha256 of bundle) if (!publishedAt.has(sha256)) publishedAt.set(sha256, now);
    };

    for (const { is, replica, share } of events) {
      if (is === 'read' || is === 'step') plans.set(replica, world.plan(time + skews[replica]).write);
      if (is === 'write' || is === 'step') write(replica);
      if (is === 'lose CA') world.loseCa();
      if (is === 'lose leaf') world.loseLeaf();
      // A write whose request would have timed out is a crash.
      if (is !== 'read' && is !== 'write' && is !== 'step') plans.clear();
      if (is === 'wait') time += share * 200;
    }

    // The replicas do not fight: once each has had its turn, none has anything to do.
    for (const skew of [...skews, ...skews]) world.settle(time + skew);
    for (const skew of skews) expect(world.settle(time + skew).steps).toEqual([]);
    expect(world.state.serving.leaf!.notAfter).toBeGreaterThan(START + time + Math.max(...skews));
  };

  fc.assert(fc.property(scenario, run), { seed: 6, numRuns: 30, endOnFailure: true });
  expect(fullOverlaps).toBeGreaterThan(10);
});
