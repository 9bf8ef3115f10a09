// What each release offered, as record.ts wrote it down. Users depend on it, so a record is never edited.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const RELEASES = join(import.meta.dirname, 'releases');

export type RecordName = 'flags' | 'chart' | 'metrics' | 'stored' | 'renewals' | 'crds';

/** One kind of record, from every release that has it. */
export function recordsOf(name: RecordName) {
  const path = (version: string) => join(RELEASES, version, `${name}.json`);
  return readdirSync(RELEASES)
    .filter((version) => existsSync(path(version)))
    .map((version) => ({ version, record: JSON.parse(readFileSync(path(version), 'utf8')) }));
}

/**
 * Lists what `recorded` has and `actual` lacks. A release may add keys and list items, but not change or remove one.
 * An item of a list may move.
 */
export function missingFrom(actual, recorded, path = ''): string[] {
  const differs = [`${path}: was ${JSON.stringify(recorded)}, is ${JSON.stringify(actual)}`];
  if (typeof recorded !== 'object' || recorded === null) return actual === recorded ? [] : differs;
  if (typeof actual !== 'object' || actual === null || Array.isArray(actual) !== Array.isArray(recorded))
    return differs;
  if (!Array.isArray(recorded)) {
    return Object.entries(recorded).flatMap(([key, value]) => missingFrom(actual[key], value, `${path}.${key}`));
  }
  return recorded.flatMap((item, index) => {
    if (typeof item !== 'object') return actual.includes(item) ? [] : [`${path}: lacks ${JSON.stringify(item)}`];
    const candidates = actual.map((other) => missingFrom(other, item, `${path}[${index}]`));
    return candidates.sort((a, b) => a.length - b.length)[0] ?? [`${path}: lacks ${JSON.stringify(item)}`];
  });
}
