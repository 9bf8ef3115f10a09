import PQueue from 'p-queue';

export const range = (length: number) => Array.from({ length }, (_, index) => index);

/** Works through the items, 16 at a time unless told otherwise. */
export async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>, concurrency = 16): Promise<void> {
  const discardingResult = (item: T) => async () => void (await work(item));
  await new PQueue({ concurrency }).addAll(items.map(discardingResult));
}

/** The results of doing something so many times, one after another. */
export async function inTurn<T>(times: number, work: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await work());
  return results;
}
