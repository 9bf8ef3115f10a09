import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { printable } from '../../../../src/base/text.ts';
import { renderData } from '../../../../src/cli/output/terminal.ts';

const AWKWARD = [
  '',
  'no',
  'y',
  '0644',
  '1e3',
  '2030-01-01T00:00:00Z',
  'null',
  '- a: #b',
  'a\nb\n',
  '\u001b[2J\u202e\u0085',
];

test('YAML is printable, and another parser reads it back as the same data, by YAML 1.1 and 1.2', async () => {
  const texts = [
    ...AWKWARD,
    'long '.repeat(100),
    ...fc.sample(fc.string({ unit: 'binary' }), { seed: 1, numRuns: 300 }),
  ];
  const shared = { ready: true, sources: [] };
  const data = { items: texts.map((message) => ({ message, shared })) };
  const text = await renderData(data, 'yaml');
  for (const version of ['1.1', '1.2'] as const) expect(parse(text, { version, maxAliasCount: 0 })).toEqual(data);
  expect(text.split('\n').map(printable)).toEqual(text.split('\n'));
});
