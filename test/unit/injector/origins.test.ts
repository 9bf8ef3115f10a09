import { expect, test } from 'vitest';
import { distrusted } from '../../../src/injector/distrust.ts';
import { nextOrigins, writeOrigins } from '../../../src/injector/origins.ts';
import type { Certificate } from '../../../src/pki/certificate.ts';

const cas = (prefix: string, length: number) =>
  Array.from({ length }, (_, index) => ({ sha256: `${prefix}${index}` }) as Certificate);
const giving = (id: string, certificates: Certificate[], ...fingerprints: string[]) => ({
  source: { id },
  certificates,
  distrust: { fingerprints },
});
const recordOf = (text: string | undefined, results, held: Certificate[]) =>
  writeOrigins(nextOrigins(text, results, held), held);
const droppedBy = (text: string, results, held: Certificate[]) => [
  ...distrusted(undefined, results, nextOrigins(text, results, held)),
];

test('a private CA beside the public roots has its origin, and can remove none of them', () => {
  const [roots, own] = [cas('public', 140), cas('own', 1)];
  const held = [...own, ...roots];
  const record = recordOf(undefined, [giving('a', [...own, roots[0]]), giving('b', roots)], held);
  expect(record).toBe('{"version":1,"from":{"a":["own0"]}}');
  expect(droppedBy(record, [giving('a', [], 'own0', 'public0'), giving('b', [])], held)).toEqual(['own0']);
});

test('a certificate that two of three sources gave leaves once both distrust it', () => {
  const held = cas('ca', 1);
  const record = recordOf(undefined, [giving('a', held), giving('b', held), giving('c', [])], held);
  expect(droppedBy(record, [giving('a', [], 'ca0'), giving('b', []), giving('c', [])], held)).toEqual([]);
  expect(droppedBy(record, [giving('a', [], 'ca0'), giving('b', [], 'ca0'), giving('c', [])], held)).toEqual(['ca0']);
  // The other one that gave it is no source any more.
  expect(droppedBy(record, [giving('a', [], 'ca0'), giving('c', [])], held)).toEqual([]);
});

test('the record keeps the newest hundred, and is final once written', () => {
  const results = [giving('a', cas('a', 80)), giving('b', cas('b', 80))];
  const held = results.flatMap(({ certificates }) => certificates);
  const record = recordOf(undefined, results, held);
  expect(JSON.parse(record).from).toMatchObject({
    a: expect.toSatisfy(({ length }) => length === 20),
    b: expect.arrayContaining(['b0', 'b79']),
  });
  expect(recordOf(record, results, held)).toBe(record);
});

test.each(['{"version":1,"fr', '{"version":2,"from":{"a":["ca0"]}}', '{"version":1,"from":{"a":"ca0"}}', 'null'])(
  'the damaged record %s gives no source a certificate',
  (record) => {
    const held = cas('ca', 1);
    expect(droppedBy(record, [giving('a', held, 'ca0'), giving('b', [])], held)).toEqual([]);
  },
);
