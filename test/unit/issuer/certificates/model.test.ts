// Years of a tree of CAs three deep, with crashes, restores, edits and rotations. Every Secret's every version is some
// peer's view for almost an overlap after it was replaced, and any two views must accept each other. The overlap and
// the cross-certificates can stand in for each other, so each is also checked without the other.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { KubeObject } from '../../../../harness/kinds.ts';
import { findPaths, parse } from '../../../../src/pki/verify/paths.ts';
import { DAY, HOUR, MINUTE, World } from './world.ts';

const OVERLAP = DAY;
/** The Certificates of a tree are written a few seconds apart, which the slowest peer must allow for. */
const DELAY = OVERLAP - MINUTE;
const PARENTS = { root: 'self', upper: 'root', lower: 'upper', a: 'root', b: 'upper', c: 'lower' };
const NAMES = Object.keys(PARENTS);
const LEAVES = ['a', 'b', 'c'];
const [REQUEST, DISTRUST] = ['cainjector/rotation-request', 'cainjector/distrust'];
const ids = (certificates): string[] => certificates.map(({ sha256 }) => sha256);

const name = fc.constantFrom(...NAMES, 'root');
const KINDS = ['nothing', 'renew', 'edit', 'rotate', 'drop', 'drop and restore', 'restore', 'delete'];
/** Each run has every kind, and some again. */
const kinds = fc
  .array(fc.constantFrom(...KINDS, 'restore'), { minLength: 4, maxLength: 4 })
  .chain((more) => fc.shuffledSubarray([...KINDS, ...more], { minLength: 12 }));
const action = fc.record({
  name,
  pick: fc.nat(),
  crashes: fc.array(fc.nat(8), { maxLength: 4 }),
  hoursAfter: fc.oneof(fc.integer({ min: 12, max: 48 }), fc.integer({ min: 48, max: 4000 })),
});
const spec = fc.record({
  duration: fc.constantFrom('2160h', '4000h', '8760h', '30000h'),
  privateKey: fc.record({
    algorithm: fc.constant('ECDSA'),
    rotationPolicy: fc.constantFrom('Always', 'Always', 'Never'),
  }),
});

const checked = { byOverlapAlone: 0, byCrossAlone: 0 };

class Peers {
  /** What some peer may still have loaded. */
  views: { name: string; chain; roots; replacedAt: number; waited: boolean }[] = [];
  readonly dropped = new Set<string>();
  /** What a user has restored is served as it is, until it can be replaced. */
  readonly restored = new Set<string>();
  /** When someone last asked for something. What is issued for that skips the overlap. */
  readonly askedAt: number[] = [];
  /** By SHA-256: the root whose place each one took in the root's Secret. */
  readonly #predecessors = new Map<string, string>();
  signer?: string;

  constructor(readonly world: World) {}

  #accept(client, server, time: number) {
    const [leaf, ...sent] = server.chain;
    const { paths, error } = findPaths(parse(leaf), sent, client.roots, time, Infinity);
    const isValid = paths.length > 0 && time <= leaf.notAfter;
    if (!isValid)
      expect.fail(`at ${new Date(time).toISOString()}, ${client.name} refuses ${server.name}: ${error?.text}`);
  }

  /** Call it after every write. */
  saw(name: string) {
    const { now } = this.world;
    if (!NAMES.includes(name)) return;
    const { chain, roots } = this.world.read(name);
    expect(roots.length).toBeLessThanOrEqual(12);
    expect(roots.filter(({ sha256 }) => this.dropped.has(sha256))).toEqual([]);
    if (name === 'root' && chain[0].sha256 !== this.signer) {
      if (this.signer) this.#predecessors.set(chain[0].sha256, this.signer);
      this.signer = chain[0].sha256;
    }
    if (!LEAVES.includes(name)) return;
    for (const view of this.views.filter((each) => each.name === name && each.replacedAt === Infinity)) {
      view.replacedAt = now;
      // Nothing expires in use.
      this.#accept(view, view, now + DELAY);
    }
    this.views = this.views.filter(({ replacedAt }) => now <= replacedAt + DELAY);
    if (this.restored.has(chain[0].sha256)) return;
    const waited = !this.askedAt.some((time) => Math.abs(chain[0].notBefore - time) < HOUR);
    const view = { name, chain, roots, replacedAt: Infinity, waited };
    this.views.push(view);
    for (const other of this.views) {
      this.#accept(view, other, now);
      this.#accept(other, view, now);
      if (!waited || other.roots[0].sha256 === roots[0].sha256) continue;
      expect(ids(other.roots), `${other.name} has the root of ${name}`).toContain(roots[0].sha256);
      checked.byOverlapAlone++;
    }
    const old = roots.find(({ sha256 }) => sha256 === this.#predecessors.get(roots[0].sha256));
    if (!old) return;
    this.#accept({ name: 'a client with only the old root', roots: [old] }, view, now);
    checked.byCrossAlone++;
  }
}

async function play(specs, kinds, actions) {
  const world = new World(OVERLAP);
  const peers = new Peers(world);
  const backups: KubeObject[] = [];
  const watch = (written: string) => (peers.saw(written), backups.push(world.secrets.get(written)));
  world.wrote = watch;
  world.issuer('self', { selfSigned: {} });
  for (const [index, each] of NAMES.entries())
    world[LEAVES.includes(each) ? 'certificate' : 'ca'](each, PARENTS[each], specs[index]);
  await world.run(HOUR);

  for (const [step, { name, pick, crashes, hoursAfter }] of actions.entries()) {
    const is = kinds[step];
    const drops = is.startsWith('drop');
    const rootBefore = world.secrets.get('root');
    const isRootsOwn = name === 'root' && (is === 'renew' || is === 'edit');
    if (is !== 'nothing' && !isRootsOwn) peers.askedAt.push(world.now);
    const left = [...crashes];
    const run = (time: number) =>
      world.run(time, () => world.crashAfter === Infinity && (world.crashAfter = left.pop() ?? Infinity));
    world.crashAfter = left.pop() ?? Infinity;
    if (is === 'renew') world.renew(name);
    if (is === 'edit') world.certificate(name, PARENTS[name], { commonName: `${name} ${step}` });
    if (is === 'delete' && LEAVES.includes(name)) world.deleteSecret(name);
    if (is === 'rotate' || drops) {
      const old = ids(world.read('root').roots);
      world.annotate('root', { [REQUEST]: JSON.stringify({ version: 1, id: `id-${step}` }) });
      // The command drops the old CA once it has seen every Pod serve the new certificate.
      await run(drops ? OVERLAP + HOUR : HOUR);
      const before = world.read('root').annotations[DISTRUST]?.split(',') ?? [];
      world.annotate('root', {
        [REQUEST]: undefined,
        ...(drops && { [DISTRUST]: [...old, ...before].join() }),
      });
      await run(HOUR);
      if (drops) for (const sha256 of old) peers.dropped.add(sha256);
    }
    if (is.endsWith('restore')) {
      const own = backups.filter(({ metadata }) => metadata.name === name && !metadata.annotations[REQUEST]);
      world.wrote = () => {};
      const { metadata } = world.putSecret(drops ? rootBefore : own.at(-1 - (pick % Math.min(own.length, 6))));
      peers.restored.add(world.read(metadata.name).chain[0].sha256);
      peers.signer = world.read('root').chain[0].sha256;
      world.wrote = watch;
      // With the key that has signed lost, nothing can vouch for what is asked for before the tree has followed.
      await run(3 * OVERLAP);
    }
    await run(hoursAfter * HOUR);
    for (const each of NAMES) expect(world.condition(each, 'Ready'), each).toMatchObject({ status: 'True' });
  }
  await world.run(400 * DAY);
  for (const each of NAMES.filter((other) => world.read(other).roots[0].sha256 === world.read('root').roots[0].sha256))
    expect(world.read(each).ca, each).toBe(world.read('root').ca);
}

test('any two peers accept each other at every step, ca.crt stays bounded, and a dropped root never returns', async () => {
  const [specs, actions] = [
    fc.array(spec, { minLength: 6, maxLength: 6 }),
    fc.array(action, { minLength: 12, maxLength: 12 }),
  ];
  await fc.assert(fc.asyncProperty(specs, kinds, actions, play), {
    seed: Number(process.env.CAINJECTOR_MODEL_SEED ?? 1),
    numRuns: Number(process.env.CAINJECTOR_MODEL_RUNS ?? 2),
    endOnFailure: true,
  });
  for (const [what, times] of Object.entries(checked)) expect(times, what).toBeGreaterThan(0);
}, 900_000);
