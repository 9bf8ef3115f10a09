// A Service's two Secrets over the years, as the real rotator reads and writes them, seen by peers that load them late.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Clock, DAY, HOUR, MINUTE } from '../../../../src/base/clock.ts';
import type { IssuerEvent } from '../../../../src/issuer/dedicated-ca/change.ts';
import { Rotator } from '../../../../src/issuer/dedicated-ca/rotator.ts';
import type { IssuePolicy } from '../../../../src/issuer/dedicated-ca/state.ts';
import { certificatesIn, signerAmong } from '../../../../src/issuer/lifecycle/chain.ts';
import { ROTATION_REQUEST, writeRequest } from '../../../../src/issuer/stores/rotation-request.ts';
import type { Contents, Store } from '../../../../src/issuer/stores/store.ts';
import type { Certificate } from '../../../../src/pki/certificate.ts';
import { verify } from '../../../../src/pki/verify/verify.ts';
import { START } from './world.ts';

const DISTRUST = 'cainjector/distrust';
const [SEED, RUNS] = [Number(process.env.SEED ?? 22), Number(process.env.RUNS ?? 6)];
const { signal } = new AbortController();

/** One state of the serving Secret that the issuer wrote, and the time at which the next took its place. */
interface Version {
  chain: Certificate[];
  roots: Certificate[];
  signer: string;
  from: number;
  to: number;
}

const shas = (certificates: readonly Certificate[]) => certificates.map(({ sha256 }) => sha256);

class Scene {
  now = START;
  readonly secrets: { leaf?: Contents; ca?: Contents } = {};
  readonly versions: Version[] = [];
  readonly events: IssuerEvent[] = [];
  /** The roots that have left `ca.crt`. */
  readonly gone = new Set<string>();
  /** The process dies before its write with this number. */
  crashIn = Infinity;
  crashes = 0;
  /** Called whenever something has changed, and just before the next change. */
  check = () => {};
  #rotator?: Rotator;
  #requests = 0;
  readonly #verdicts = new Map<string, boolean>();

  readonly clock: Clock = {
    now: () => this.now,
    monotonic: () => this.now,
    after: (delay, callback) => {
      this.now += delay;
      queueMicrotask(callback);
      return () => {};
    },
  };

  constructor(readonly policy: IssuePolicy) {}

  get current(): Version {
    return this.versions.at(-1)!;
  }

  /** As an update of a Secret: other keys and annotations stay. */
  put(half: 'leaf' | 'ca', { files = {}, annotations = {} }: Partial<Contents>) {
    const before = this.secrets[half];
    this.secrets[half] = {
      files: { ...before?.files, ...files },
      annotations: { ...before?.annotations, ...annotations },
    };
  }

  #store(half: 'leaf' | 'ca'): Store {
    const replace = async (contents: Contents) => {
      if (this.crashIn-- === 0) throw new Error('killed');
      this.put(half, contents);
      if (half === 'leaf') this.#written();
      return true;
    };
    return { name: half, watch() {}, read: async () => ({ contents: this.secrets[half], replace }) };
  }

  #written() {
    const [chain, roots] = ['tls.crt', 'ca.crt'].map((name) => certificatesIn(this.secrets.leaf!.files[name]));
    expect(
      shas(roots).filter((sha256) => this.gone.has(sha256)),
      'roots that came back',
    ).toEqual([]);
    for (const sha256 of shas(this.current?.roots ?? [])) if (!shas(roots).includes(sha256)) this.gone.add(sha256);
    if (this.current) this.current.to = this.now;
    this.versions.push({ chain, roots, signer: signerAmong(roots, chain[0])!.sha256, from: this.now, to: Infinity });
    this.check();
  }

  /** Lets the time pass, with a rotator that wakes only when it asked to. */
  async pass(duration: number) {
    for (const end = this.now + duration; ;) {
      this.#rotator ??= new Rotator({
        owner: 'Service/web',
        leaf: this.#store('leaf'),
        ca: this.#store('ca'),
        policy: () => this.policy,
        targets: () => ({ targets: [{ name: 'webhook', trusted: this.current.roots }] }),
        clock: this.clock,
        report: (event) => this.events.push(event),
      });
      const idle = await this.#rotator.ensure(signal).catch((error: Error) => {
        if (error.message !== 'killed') throw error;
        this.#rotator = undefined;
        this.crashes++;
      });
      if (idle && this.now >= end) return idle;
      this.now = (idle ? Math.min(idle.until, end) : this.now + MINUTE) - 1;
      if (this.current) this.check();
      this.now++;
    }
  }

  /** As `cainjector rotate` does it. */
  async rotate() {
    const request = writeRequest({ id: `r${++this.#requests}`, requestedAt: this.now, old: [] });
    this.put('leaf', { annotations: { [ROTATION_REQUEST]: request } });
    await this.pass(5 * MINUTE);
    this.put('leaf', { annotations: { [ROTATION_REQUEST]: undefined } });
  }

  async distrust(roots: string[]) {
    const all = [...roots, this.secrets.leaf!.annotations[DISTRUST]].filter(Boolean).join();
    this.put('leaf', { annotations: { [DISTRUST]: all } });
    await this.pass(5 * MINUTE);
  }

  accepts(roots: Certificate[], { chain }: Version): boolean {
    const key = [roots, chain]
      .map((each) => each.map(({ sha256, notAfter }) => sha256 + (this.now > notAfter)))
      .join(';');
    if (!this.#verdicts.has(key))
      this.#verdicts.set(key, verify(chain, 'web', { anchors: roots, what: 'ca.crt' }, this.now).errors.length === 0);
    return this.#verdicts.get(key)!;
  }
}

async function settled(policy: Partial<IssuePolicy> = {}) {
  const scene = new Scene({ hosts: ['web'], duration: 200 * DAY, caDuration: 600 * DAY, ...policy });
  await scene.pass(0);
  return scene;
}

test('a client with only the old root is served for 30 days, through three more CAs', async () => {
  const scene = await settled();
  const first = scene.current.roots;
  await scene.pass(401 * DAY + MINUTE);
  const replacedAt = scene.current.from;
  for (const length of [2, 3, 4]) {
    expect(scene.current.chain).toHaveLength(length);
    expect(scene.accepts(first, scene.current)).toBe(true);
    if (length < 4) await scene.rotate();
  }
  // The cross-certificates outlive the loss of either Secret.
  for (const half of ['leaf', 'ca'] as const) {
    scene.secrets[half] = undefined;
    await scene.pass(HOUR);
    expect(scene.accepts(first, scene.current)).toBe(true);
  }
  await scene.pass(replacedAt + 30 * DAY - 1 - scene.now);
  expect(scene.current.roots).toContain(first[0]);
  await scene.pass(1);
  expect(scene.current.roots).not.toContain(first[0]);
  await scene.pass(2 * DAY);
  expect(scene.current).toMatchObject({ chain: [expect.anything()], roots: [expect.anything()] });
});

test.each(['leaf', 'ca'] as const)('a distrusted root stays out when the %s Secret is restored', async (half) => {
  const scene = await settled();
  const [backup, leaked] = [scene.secrets[half], scene.current.signer];
  await scene.rotate();
  await scene.distrust([leaked]);
  const { signer } = scene.current;
  scene.secrets[half] = backup;
  await scene.pass(HOUR);
  expect(scene.current.signer).toBe(signer);
  expect(shas(scene.current.roots)).not.toContain(leaked);
  // The injector goes by this, for the targets that took the restored ca.crt.
  expect(scene.secrets.leaf!.annotations[DISTRUST]).toBe(leaked);
  const warnings = scene.events.filter(({ type }) => type === 'Warning').map(({ message }) => message);
  expect(warnings).toEqual(half === 'ca' ? [expect.stringContaining('a restore from an old backup')] : []);
});

test('a lost CA that is restored signs again, and what signed meanwhile stays trusted', async () => {
  const scene = await settled();
  const [backup, original] = [scene.secrets.ca, scene.current.signer];
  scene.secrets.ca = undefined;
  await scene.pass(2 * DAY);
  const interim = scene.current.signer;
  expect(interim).not.toBe(original);
  scene.secrets.ca = backup;
  await scene.pass(29 * DAY);
  expect([scene.current.signer, shas(scene.current.roots)]).toEqual([original, [original, interim]]);
  await scene.pass(2 * DAY);
  expect(shas(scene.current.roots)).toEqual([original]);
});

test('both Secrets can be restored, one after the other, over those of an unrelated CA', async () => {
  const [backup, scene] = [await settled(), await settled()];
  for (const half of ['leaf', 'ca'] as const) {
    scene.secrets[half] = backup.secrets[half];
    await scene.pass(MINUTE);
  }
  expect(shas(scene.current.roots)).toEqual([backup.current.signer]);
});

test(
  'over years of crashes, restores, edits and rotations, any two peers accept each other',
  async () => {
    const kinds = { wait: 12, crash: 5, 'back up': 4, restore: 3, lose: 1, edit: 2, rotate: 3, drop: 2 };
    const event = fc.record({
      is: fc.oneof(...Object.entries(kinds).map(([is, weight]) => ({ weight, arbitrary: fc.constant(is) }))),
      which: fc.noBias(fc.nat(999)),
    });
    const scenario = fc.record({
      overlap: fc.constantFrom(HOUR, DAY, DAY, 40 * DAY),
      events: fc.array(event, { minLength: 50, maxLength: 50 }),
    });
    const seen = { years: 0, renewals: 0, crashes: 0, restores: 0, refusedRestores: 0, drops: 0, byCrossOnly: 0 };

    const run = async ({ overlap, events }) => {
      const scene = await settled({ defaultOverlap: overlap });
      const stay = Math.max(30 * DAY, 3 * overlap);
      const backups: Scene['secrets'][] = [];
      const distrusted = new Set<string>();
      let [lastFault, rotations] = [-Infinity, [] as number[]];

      scene.check = () => {
        const { now, current, versions } = scene;
        expect(scene.accepts(current.roots, current)).toBe(true);
        const inUse = versions.filter(({ to }) => to > now - overlap);
        for (const server of inUse) {
          expect(server.chain[0].notAfter).toBeGreaterThan(now);
          for (const client of inUse) {
            if (shas(client.roots).includes(server.signer) && server !== current) continue;
            // To drop a root is to refuse what it has signed, and to stop vouching for its successor with it.
            if (distrusted.has(server.signer) || distrusted.has(client.signer)) continue;
            expect(scene.accepts(client.roots, server)).toBe(true);
            if (!shas(client.roots).includes(server.signer)) seen.byCrossOnly++;
          }
        }
        // Only one root that has never signed waits, and the others leave on time. A fault may start that time again.
        const recent = versions.filter(({ to }) => to > now - stay - HOUR).map(({ signer }) => signer);
        const others = shas(current.roots).filter((sha256) => !recent.includes(sha256));
        expect(others.length).toBeLessThanOrEqual(now - lastFault > 200 * DAY + stay ? 1 : 4);
      };

      for (const { is, which } of events) {
        const half = which % 2 === 0 ? 'leaf' : 'ca';
        rotations = rotations.filter((time) => time > scene.now - overlap - HOUR);
        // A rotation skips the overlap, so a late peer relies on the cross-certificates: at most three, from keys that we hold.
        const canCrossSign =
          rotations.length < 2 && scene.now - lastFault > 2 * overlap && scene.secrets.ca!.files['tls.key'];
        const quiet = scene.now - lastFault > 2 * overlap && rotations.length === 0;
        if (is === 'wait') await scene.pass([HOUR, 13 * HOUR, 9 * DAY, 70 * DAY, 401 * DAY][which % 5]);
        if (is === 'crash') scene.crashIn = which % 5;
        if (is === 'back up') backups.push({ ...scene.secrets });
        if (((is === 'restore' && backups.length > 0) || is === 'lose') && quiet) {
          scene.secrets[half] = is === 'lose' ? undefined : backups[(which >> 1) % backups.length][half];
          lastFault = scene.now;
          seen.restores++;
        }
        if (is === 'edit') {
          scene.policy.hosts = scene.secrets.ca!.files['tls.key'] ? ['web', `name-${which}`] : scene.policy.hosts;
          scene.policy.annotatedOverlap = half === 'ca' ? 1.5 * overlap : undefined;
        }
        if (is === 'rotate' && canCrossSign) {
          rotations.push(scene.now);
          await scene.rotate();
        }
        if (is === 'drop' && canCrossSign) {
          const { roots, signer } = scene.current;
          const old = shas(roots).slice(0, shas(roots).indexOf(signer) + (which % 2));
          for (const sha256 of old) distrusted.add(sha256);
          await scene.distrust(old);
          expect(shas(scene.current.roots).filter((sha256) => distrusted.has(sha256))).toEqual([]);
          seen.drops += old.length;
        }
        await scene.pass(MINUTE);
      }
      const told = (text: string) => scene.events.filter(({ message }) => message.includes(text)).length;
      seen.years += (scene.now - START) / (365 * DAY);
      seen.renewals += told('the CA is two thirds');
      seen.refusedRestores += told('a restore from an old backup');
      seen.crashes += scene.crashes;
    };

    await fc.assert(fc.asyncProperty(scenario, run), { seed: SEED, numRuns: RUNS, endOnFailure: true });
    for (const [name, times] of Object.entries(seen)) expect(times, name).toBeGreaterThan(1);
  },
  RUNS * 20_000,
);
