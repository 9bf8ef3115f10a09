// The orders in which answers and watch events can cross, which a real server cannot be made to show.
import { expect, test, vi } from 'vitest';
import { SecretCache } from '../../../../src/issuer/stores/secret-cache.ts';
import { ApiError } from '../../../../src/kube/errors.ts';

const NAME = { namespace: 'n', name: 's' };
const { signal } = new AbortController();
const secret = (version: number) => ({
  metadata: { ...NAME, resourceVersion: `${version}`, labels: { 'controller.cert-manager.io/fao': 'true' } },
});

function setUp(
  first: (handler) => void = (handler) => handler.replaced(new Map([['n/s', handler.transform(secret(5))]])),
) {
  const client = { get: vi.fn().mockResolvedValue(undefined), update: vi.fn() };
  const handlers = [];
  const listAndWatch = (_, handler) => void (handlers.push(handler) === 1 && first(handler));
  const changed = vi.fn();
  const cache = new SecretCache(
    { client, listerWatcher: { listAndWatch }, within: {}, isNamed: () => true, changed },
    signal,
  );
  const got: string[] = [];
  const read = () => cache.read(NAME, ({ id }) => void got.push(id), signal);
  return {
    client,
    changed,
    got,
    read,
    version: async () => Number((await read()).object?.metadata.resourceVersion),
    event: (version?: number) => handlers[0].changed('n/s', version && handlers[0].transform(secret(version))),
    list: (version: number) => handlers[0].replaced(new Map([['n/s', handlers[0].transform(secret(version))]])),
  };
}

const NOTHING = { files: {}, annotations: {} };

test('the late echo of an earlier write does not undo a later one, and nothing is asked for', async () => {
  const { client, read, version, event } = setUp();
  for (const answer of [6, 7]) {
    client.update.mockResolvedValue(secret(answer));
    await (await read()).replace(NOTHING, signal);
  }
  event(6);
  expect(await version()).toBe(7);
  expect(client.get).not.toHaveBeenCalled();
});

test('the late answer to a write does not bring back a Secret that was deleted since', async () => {
  const { client, read, version, event } = setUp();
  client.update.mockImplementation(async () => (event(6), event(undefined), secret(6)));
  await (await read()).replace(NOTHING, signal);
  expect(await version()).toBeNaN();
  expect(client.get).toHaveBeenCalledOnce();
});

test('after a conflict, and after a list from a restored etcd, the API server is asked', async () => {
  const { client, read, version, list } = setUp();
  client.update.mockRejectedValue(new ApiError(409, 'conflict'));
  client.get.mockResolvedValue(secret(8));
  expect(await (await read()).replace(NOTHING, signal)).toBe(false);
  expect(await version()).toBe(8);
  client.get.mockResolvedValue(secret(3));
  list(3);
  expect(await version()).toBe(3);
});

test('a list that brings nothing new wakes nobody', async () => {
  const { changed, read, list } = setUp();
  await read();
  changed.mockClear();
  list(5);
  expect(changed).not.toHaveBeenCalled();
});

test('where RBAC denies the watch by label, a Secret is watched by name', async () => {
  const { client, version, got } = setUp((handler) => handler.failed(new ApiError(403, 'forbidden')));
  client.get.mockResolvedValue(secret(5));
  expect(await version()).toBe(5);
  expect(got).toContain('by name n/s');
});
