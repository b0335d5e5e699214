/** The items by key, each list in the order given. An item is listed under every key that it has. */
export function groupBy<T, K>(items: Iterable<T>, keysOf: (item: T) => K | K[]): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const keys = keysOf(item);
    for (const key of Array.isArray(keys) ? keys : [keys]) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return groups;
}

/** Each value once, in the order in which it first appears. */
export function distinct<T>(values: Iterable<T>): T[] {
  return [...new Set(values)];
}
