// The Certificates come back before their Secrets, on the injected clock.
import { expect, test } from 'vitest';
import { findPaths, parse } from '../../../../src/pki/verify/paths.ts';
import { DAY, HOUR, MINUTE, SECOND, World } from './world.ts';

const NAMES = ['root', 'middle', 'near', 'far'];

async function tree(start?: number) {
  const world = new World();
  world.now = start ?? world.now;
  world.issuer('self', { selfSigned: {} });
  world.ca('root', 'self');
  world.ca('middle', 'root');
  world.certificate('near', 'root');
  world.certificate('far', 'middle');
  await world.settle();
  return world;
}

const ordersOf = (names: string[]): string[][] =>
  names.length === 0
    ? [[]]
    : names.flatMap((name) => ordersOf(names.filter((each) => each !== name)).map((rest) => [name, ...rest]));

/** Whether a client that holds only the lost cluster's root accepts the leaf. */
function isAccepted(lost: World, world: World, name: string) {
  const [leaf, ...sent] = world.read(name).chain;
  return findPaths(parse(leaf), sent, lost.read('root').roots, world.now, Infinity).paths.length > 0;
}

test.each([SECOND, 10 * MINUTE])('in any order, %i ms apart, the late Secrets bring back both CAs', async (gap) => {
  const lost = await tree();
  for (const order of ordersOf(NAMES)) {
    const world = await tree(lost.now + DAY);
    await world.run(MINUTE);
    for (const name of order) {
      world.putSecret(lost.secrets.get(name));
      await world.run(gap);
    }
    await world.run(HOUR);
    for (const name of ['root', 'middle']) expect(world.read(name).key, `${order}`).toBe(lost.read(name).key);
    for (const name of ['near', 'far']) expect(isAccepted(lost, world, name), `${order}`).toBe(true);
    await world.run(2 * DAY);
    for (const name of NAMES) expect(world.read(name).ca, `${order}`).toBe(lost.read('root').ca);
  }
});

test('leaves that are not in the backup go back to the restored CA after as long as its stand-in has signed', async () => {
  const lost = await tree();
  const world = await tree(lost.now + DAY);
  await world.run(10 * MINUTE);
  for (const name of ['root', 'middle']) world.putSecret(lost.secrets.get(name));
  const accepted = () => ['near', 'far'].map((name) => isAccepted(lost, world, name));
  await world.run(9 * MINUTE);
  expect(accepted()).toEqual([false, false]);
  await world.run(2 * MINUTE);
  expect(accepted()).toEqual([true, true]);
});
