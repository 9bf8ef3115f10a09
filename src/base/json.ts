// Narrowing of data from outside.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value under a path of own keys, or undefined. */
export function at(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const key of path) found = isRecord(found) && Object.hasOwn(found, key) ? found[key] : undefined;
  return found;
}

export function stringAt(value: unknown, ...path: string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** Undefined when the text is not JSON. The parser's own error is dropped, since it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** About how many bytes a value takes as JSON, with `overhead` for the punctuation of each part. It allocates little. */
export function sizeOf(value: unknown, overhead = 3): number {
  if (typeof value === 'string') return Buffer.byteLength(value) + overhead;
  let size = overhead;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item, overhead);
  else if (isRecord(value)) for (const key in value) size += key.length + overhead + sizeOf(value[key], overhead);
  return size;
}
