import PQueue from 'p-queue';

/** API Priority and Fairness queues a few requests of one user, and answers hundreds with 429. */
const CONCURRENCY = 8;

/** Does the work for a few items at a time. After a failure no more is started. */
export async function paced<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const queue = new PQueue({ concurrency: CONCURRENCY });
  try {
    return await queue.addAll(items.map((item) => () => work(item)));
  } finally {
    queue.clear();
  }
}
