// Reads the examples that users copy, so that the tests run those very ones.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { ROOT, type KubeObject } from '../../../harness/vitest.ts';

export const SAMPLES = join(ROOT, 'config/samples');

const texts = () => readdirSync(SAMPLES).map((name) => readFileSync(join(SAMPLES, name), 'utf8'));

export function objectsOfSamples(): KubeObject[] {
  return texts().flatMap((text) => parseAllDocuments(text).map((document) => document.toJS()));
}

/** The union of what the samples' comments list under "Chart values:". */
export function chartValuesOfSamples(): object {
  const values: Record<string, object> = {};
  for (const text of texts()) {
    const comment = /^# Chart values:\n((?:#.*\n)+)/m.exec(text)?.[1] ?? '{}';
    for (const [key, section] of Object.entries<object>(parse(comment.replaceAll(/^#/gm, '')))) {
      values[key] = { ...values[key], ...section };
    }
  }
  return values;
}

function blocksOf(path: string, heading: string, language: string): string[] {
  const section = readFileSync(join(ROOT, path), 'utf8')
    .split(/^#{2,} /m)
    .find((part) => part.startsWith(heading));
  return section!.match(new RegExp(`(?<=\`{3}${language}\\n)[^\`]*`, 'g'))!;
}

/** The YAML examples under one heading of a document. */
export const yamlBlocksOf = (path: string, heading: string) =>
  blocksOf(path, heading, 'yaml').map((block) => parse(block));

/** The commands under one heading of a document, each as its words. No word may have a space in it. */
export const commandsOf = (path: string, heading: string) =>
  blocksOf(path, heading, 'sh').map((block) => block.replaceAll(/['\\]/g, '').trim().split(/\s+/));
