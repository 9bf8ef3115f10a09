// The answer to a write can come after the watch's later events. No real API server can be made to keep that order.
import { expect, test } from 'vitest';
import { RequestIndex } from '../../../../src/issuer/controllers/requests/request-index.ts';

const request = (uid: string, version: number, ...types: string[]) => ({
  metadata: { namespace: 'team', name: 'web', uid, resourceVersion: `${version}` },
  status: { conditions: types.map((type) => ({ type, status: 'True' })) },
});

function watched(...events) {
  const [index, open] = [new RequestIndex(), new Map()];
  const listAndWatch = (_, { transform, changed }) => events.forEach((each) => changed('team/web', transform(each)));
  const changed = (key, _, after) => (after ? open.set(key, after) : open.delete(key));
  index.watch(
    { listAndWatch } as never,
    { ignoreNamespaces: [] } as never,
    { changed, listed() {} },
    AbortSignal.abort(),
  );
  return { index, open };
}

test('a late answer to our approval does not bring back a request that has been signed since', () => {
  const { index, open } = watched(request('a', 1), request('a', 2, 'Approved'), request('a', 3, 'Approved', 'Ready'));
  index.update(request('a', 2, 'Approved'));
  expect(open.size).toBe(0);
});

test('a late answer to our signature does not drop the next request of that name', () => {
  const { index, open } = watched(request('a', 1), request('a', 2, 'Approved', 'Ready'), request('b', 4));
  index.update(request('a', 2, 'Approved', 'Ready'));
  expect(open.get('team/web')).toMatchObject({ uid: 'b' });
});
