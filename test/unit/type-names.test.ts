import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const SRC = join(import.meta.dirname, '../../src');
const DECLARATION = /^ *(?:export )?(?:abstract )?(?:interface|class|type(?= \w+(?:<| =))) (\w+)/gm;

/** Each name that is declared more than once, with its files. */
function namesakesIn(sources: [file: string, text: string][]): string[] {
  const files = new Map<string, string[]>();
  for (const [file, text] of sources)
    for (const [, name] of text.matchAll(DECLARATION)) files.set(name!, [...(files.get(name!) ?? []), file]);
  return [...files].filter(([, each]) => each.length > 1).map(([name, each]) => `${name}: ${each.join(', ')}`);
}

test('no two types, interfaces or classes in src/ share a name', () => {
  // A declaration file describes a package, whose names are not ours to choose.
  const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((file) => /(?<!\.d)\.ts$/.test(file));
  expect(namesakesIn(files.map((file) => [file, readFileSync(join(SRC, file), 'utf8')]))).toEqual([]);
});

test('a namesake would be found, and an import is none', () => {
  const sources: [string, string][] = [
    ['a.ts', 'export interface Step<T> {}'],
    ['b.ts', "type Step = 'one';"],
    ['c.ts', 'export class Step extends Error {}'],
    ['d.ts', "import {\n  type Step,\n} from './a.ts';"],
  ];
  expect(namesakesIn(sources)).toEqual(['Step: a.ts, b.ts, c.ts']);
});
