import { expect, test } from 'vitest';
import { MINUTE, World } from './world.ts';

test('a new issuer whose Secret does not come is Unknown for five minutes, and then False', async () => {
  const world = new World();
  const ready = () => world.issuers.get('ca').status.conditions[0];
  world.issuer('ca');
  await world.run(4 * MINUTE);
  expect(ready()).toMatchObject({ status: 'Unknown', reason: 'ErrGetKeyPair' });
  await world.run(MINUTE);
  expect(ready()).toMatchObject({ status: 'False', reason: 'ErrGetKeyPair' });
});
