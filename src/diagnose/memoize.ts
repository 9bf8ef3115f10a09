/** Caches a function's results by id. Many objects share a Service, a Secret or a server, which is then asked once. */
export function memoize<Key, T extends object | boolean>(
  idOf: (key: Key) => string,
  read: (key: Key) => T,
): (key: Key) => T {
  const known = new Map<string, T>();
  return (key) => {
    const id = idOf(key);
    const value = known.get(id) ?? read(key);
    known.set(id, value);
    return value;
  };
}
