/** One item for each id: the last, in the place of the first. */
export function distinctBy<T>(idOf: (item: T) => string, items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [idOf(item), item])).values()];
}

/** The items that share an id, in the order in which the ids first appear. */
export function groupBy<T>(idOf: (item: T) => string, items: readonly T[]): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(idOf(item));
    if (group) group.push(item);
    else groups.set(idOf(item), [item]);
  }
  return [...groups.values()];
}
