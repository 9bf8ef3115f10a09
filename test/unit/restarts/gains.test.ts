import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../src/base/clock.ts';
import type { Certificate } from '../../../src/pki/certificate.ts';
import { changedSecretNeeds, type Gains, nextGains, readGains, writeGains } from '../../../src/restarts/gains.ts';
import type { RunningPod, TlsSecret } from '../../../src/restarts/need.ts';

const certificate = (name: string, notBefore = 0) =>
  ({ sha256: name.repeat(64), notBefore, notAfter: notBefore + 90 * DAY }) as Certificate;
const [leaf, cross, root, next] = [certificate('a', DAY), certificate('b'), certificate('c'), certificate('d')];
const secret = (overrides: Partial<TlsSecret> = {}): TlsSecret => ({
  name: 'tls',
  chain: [leaf, cross],
  roots: [root],
  distrusted: [],
  createdAt: DAY,
  ...overrides,
});
const stored = (text: string) =>
  readGains({ metadata: { name: '', annotations: { 'cainjector/restart-state': text } } });

/** Each state is seen a day after the one before, from day 2, by a process that has only the annotation. */
function after(...states: Partial<TlsSecret>[]): Gains {
  return [{}, ...states].reduce<Gains | undefined>(
    (gains, state, index) => stored(writeGains(nextGains(gains, secret(state), (index + 2) * DAY)!)),
    undefined,
  )!;
}

test.for([
  ['the first reading goes by the certificates', [], 1],
  ['a new leaf', [{ chain: [certificate('e')] }], 3],
  ['a new root', [{ roots: [root, next] }], 3],
  ["a new root, by the Secret's own time", [{ roots: [root, next], writtenAt: 2.5 * DAY }], 2.5],
  ['a root that begins to serve as the leaf', [{ roots: [root, next] }, { chain: [next], roots: [next, root] }], 4],
  ['a cross-certificate that leaves', [{ chain: [leaf] }], 1],
  ['a root that leaves', [{ roots: [root, next] }, { roots: [next] }], 3],
  ['a distrusted root that leaves', [{ roots: [root, next] }, { roots: [next], distrusted: [root.sha256] }], 4],
  [
    'a root that is distrusted after it left',
    [{ roots: [root, next] }, { roots: [next] }, { roots: [next], distrusted: [root.sha256] }],
    4,
  ],
  ['a distrusted root that was never there', [{ distrusted: [next.sha256] }], 1],
  ['a Secret that is emptied, and restored', [{ chain: undefined, roots: [] }, {}], 1],
] as [string, Partial<TlsSecret>[], number][])('%s', ([, states, day]) => {
  expect(after(...states).gainedAt).toBe(day * DAY);
});

test.for(['', '[]', '{"version":2,"secret":"tls","gainedAt":1}', '{"version":1,"secret":"tls","gainedAt":"1"}'])(
  'a record of %j is none',
  (text) => expect(stored(text)).toBeUndefined(),
);

test.for([
  ['is older', 3 * DAY, -HOUR, -HOUR, 1],
  ['is younger', 3 * DAY, SECOND, MINUTE, 0],
  ['started on a volume that may have lagged', 3 * DAY, -SECOND, MINUTE, 1],
  ['crashed long after', 3 * DAY, -HOUR, HOUR, 0],
  ['does not run yet', 3 * DAY, -HOUR, Infinity, 0],
  ['waited for the Secret to exist', DAY, -HOUR, 0, 0],
  ['ran before the Secret was made anew', DAY, -HOUR, -MINUTE, 1],
] as const)('a Pod that %s', ([, gainedAt, created, started, needs]) => {
  const pod = { secrets: ['tls'], createdAt: gainedAt + created, runningSince: gainedAt + started } as RunningPod;
  expect(changedSecretNeeds(secret(), { gainedAt, leaves: [] }, [pod], 0)).toHaveLength(needs);
});

test('a need is urgent by the certificate that its Pod started with', () => {
  const gains = after({ chain: [certificate('e', 3 * DAY)] }, { chain: [certificate('f', 4 * DAY)] });
  const pods = [2, 3.5].map(
    (day) => ({ secrets: ['tls'], createdAt: day * DAY, runningSince: day * DAY }) as RunningPod,
  );
  expect(changedSecretNeeds(secret(), gains, pods, 0).map(({ urgentAt }) => urgentAt / DAY)).toEqual([90, 92]);
});
