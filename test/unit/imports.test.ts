import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const SRC = join(import.meta.dirname, '../../src');

/** Each file's imports of other files. Dynamic ones count, and so do those of types alone. */
function importGraph(): Map<string, string[]> {
  const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const importsOf = (file: string) =>
    readFileSync(join(SRC, file), 'utf8').match(/(?<=(?:from |import |import\()')\.[^']+/g) ?? [];
  return new Map(files.map((file) => [file, importsOf(file).map((path) => join(dirname(file), path))]));
}

function circlesIn(graph: Map<string, string[]>): string[] {
  const circles: string[] = [];
  const done = new Set<string>();
  function visit(file: string, trail: string[]) {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file].join(' -> '));
    if (trail.includes(file) || done.has(file)) return;
    for (const next of graph.get(file) ?? []) visit(next, [...trail, file]);
    done.add(file);
  }
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

test('src/ has no import circle', () => {
  expect(circlesIn(importGraph())).toEqual([]);
});

test('a circle would be found', () => {
  const graph = importGraph();
  graph.get('cli/start.ts')!.push('main.ts');
  expect(circlesIn(graph).join()).toMatch(/main\.ts -> cli\/start\.ts|cli\/start\.ts -> main\.ts/);
});
