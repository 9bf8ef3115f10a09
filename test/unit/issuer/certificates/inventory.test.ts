import { expect, test, vi } from 'vitest';
import { Dependencies } from '../../../../src/issuer/controllers/certificates/dependencies.ts';
import { Inventory, MAX_PER_NAMESPACE } from '../../../../src/issuer/controllers/certificates/inventory.ts';
import { certificateItem } from '../../../../src/issuer/controllers/certificates/items.ts';

test("a namespace's limit turns away the latest, until there is room, and no other namespace's", () => {
  const dependencies = new Dependencies(new AbortController().signal);
  const inventory = new Inventory(dependencies);
  const add = (namespace: string, name: string) => {
    const item = certificateItem({ metadata: { namespace, name, uid: name } })!;
    inventory.setCertificate(`${namespace}/${name}`, item);
    return item;
  };
  const items = Array.from({ length: MAX_PER_NAMESPACE + 1 }, (_, index) => add('busy', `c${index}`));
  const wake = vi.fn();
  const check = (item = items[MAX_PER_NAMESPACE]) =>
    inventory.checkQuota(item, (dependency) => dependencies.add(wake, dependency));
  for (const item of [items[MAX_PER_NAMESPACE - 1], add('other', 'c')]) expect(() => check(item)).not.toThrow();
  expect(check).toThrow('more than 1000');
  inventory.setCertificate('busy/c0', undefined);
  expect(wake).toHaveBeenCalledOnce();
  expect(check).not.toThrow();
});

test('a watch runs once, for as long as anyone depends on it', () => {
  const dependencies = new Dependencies(new AbortController().signal);
  const signals: AbortSignal[] = [];
  const dependency = { id: 'secret', watch: (_: unknown, signal: AbortSignal) => void signals.push(signal) };
  const [one, other] = [vi.fn(), vi.fn()];
  for (const wake of [one, other]) dependencies.add(wake, dependency);
  dependencies.release(one);
  dependencies.release(other, new Set(['secret']));
  expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
  dependencies.release(other);
  expect(signals[0].aborted).toBe(true);
});
