import { hasStatus } from '../kube/errors.ts';
import type { Query, Transform } from '../kube/watch/list.ts';
import type { Watch } from './watches.ts';

/** A watch on the few objects that a query selects and `transform` keeps, by key. */
export function collectionOf<T>(
  id: string,
  query: Query,
  transform: Transform<T>,
): Required<Omit<Watch<ReadonlyMap<string, T>>, 'cost'>> {
  return {
    id,
    start(emit, { listerWatcher }, signal) {
      let known: Map<string, T> | undefined;
      const replaced = (items: Map<string, T>): void => emit({ is: 'found', value: (known = items) });
      const changed = (key: string, item: T | undefined): void => {
        const items = new Map(known);
        if (item !== undefined) replaced(items.set(key, item));
        else if (items.delete(key)) replaced(items);
      };
      const failed = (error: Error): void => {
        if (hasStatus(error, 403, 404)) emit({ is: error.status === 403 ? 'forbidden' : 'unserved' });
        // While the cluster fails, the last state that was read stays in use.
        else if (!known) emit({ is: 'failed', cause: error.message });
      };
      listerWatcher.listAndWatch(query, { transform, replaced, changed, failed }, signal);
    },
  };
}
