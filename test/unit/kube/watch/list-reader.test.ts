import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MalformedError } from '../../../../src/kube/errors.ts';
import { ListReader } from '../../../../src/kube/watch/list-reader.ts';
import { FUZZ, fuzz } from '../../fuzz.ts';

/** Mostly the characters that could be taken for structure. */
const tricky = fc.string({ unit: fc.constantFrom(...'{}[]"\\,:\n aé😀\u2028') });
const item = fc.dictionary(tricky, fc.oneof(tricky, fc.array(tricky), fc.jsonValue({ maxDepth: 3 })), { maxKeys: 4 });
const listText = fc
  .tuple(fc.array(item, { maxLength: 5 }), item, fc.boolean(), fc.constantFrom(0, 2))
  .map(([items, metadata, itemsFirst, indent]) =>
    JSON.stringify(itemsFirst ? { items, metadata } : { kind: 'List', metadata, items }, null, indent),
  );
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

function read(text, sizes = [Infinity]) {
  const items = [];
  const reader = new ListReader((found) => items.push(found));
  for (let at = 0, turn = 0; at < text.length; turn++) reader.push(text.slice(at, (at += sizes[turn % sizes.length])));
  return { ...reader.end(), items };
}

test('a list reads as JSON.parse reads it, however it is chunked', FUZZ, () => {
  const property = fc.property(listText, chunkSizes, (text, sizes) => {
    for (const chunking of [sizes, [1], [Infinity]]) expect(read(text, chunking)).toEqual(JSON.parse(text));
  });
  fuzz(property, 300);
});

test('a list that is cut off anywhere is refused', FUZZ, () => {
  const property = fc.property(listText, fc.nat(), chunkSizes, (text, length, sizes) => {
    expect(() => read(text.slice(0, length % text.length), sizes)).toThrow(MalformedError);
  });
  fuzz(property, 300);
});

test('a list with a stray character is refused whenever JSON.parse refuses it', FUZZ, () => {
  const property = fc.property(listText, fc.nat(), fc.constantFrom(...'{}[]"\\,x'), (text, index, stray) => {
    const spoilt = [...text].toSpliced(index % text.length, 0, stray).join('');
    try {
      JSON.parse(spoilt);
    } catch {
      expect(() => read(spoilt, [7])).toThrow(MalformedError);
    }
  });
  fuzz(property, 300);
});

test('`items: null` is an empty list', () => {
  expect(read('{"metadata":{"resourceVersion":"7"},"items":null}')).toEqual({
    metadata: { resourceVersion: '7' },
    items: [],
  });
});

test('an item of megabytes of escapes is read', () => {
  const list = { items: [{ applied: '{"a":["\\"]}'.repeat(150_000) }] };
  for (const size of [65_536, Infinity]) expect(read(JSON.stringify(list), [size])).toEqual(list);
});
