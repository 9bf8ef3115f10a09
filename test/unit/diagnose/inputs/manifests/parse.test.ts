import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isMap, isSeq, LineCounter, parseDocument, stringify } from 'yaml';
import { parseManifests } from '../../../../../src/diagnose/inputs/manifests/parse.ts';

const HEAD = 'apiVersion: v1\nkind: Thing\n';
const parse = (text: string) => parseManifests('a.yaml', Buffer.from(text));

test('every key and item has the line that another parser gives it', async () => {
  const key = fc.constantFrom('a', 'b', 'c', 'a/b', 'a key of some length');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('a', 'b', 1, true, 'two\nlines\n', 'some words '.repeat(12)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const write = fc.constantFrom(
    (object) => stringify(object),
    (object) => stringify(object, { indentSeq: false }).replaceAll('\n', '\r\n'),
    (object) => `# comment\n---\n${stringify(object, { collectionStyle: 'flow' })}`,
    (object) => JSON.stringify(object, null, 2),
  );
  let compared = 0;
  const property = fc.asyncProperty(value, write, async (spec, toText) => {
    const text = toText({ apiVersion: 'v1', kind: 'Thing', spec });
    const [{ object, placeOf }] = await parse(text);
    expect(object.spec).toEqual(spec);
    const lineCounter = new LineCounter();
    function compare(node, pointer: string) {
      const children = isMap(node)
        ? node.items.map(({ key, value }) => [key.value.replace('/', '~1'), key, value])
        : isSeq(node)
          ? node.items.map((item, index) => [index, item, item])
          : [];
      for (const [step, { range }, child] of children) {
        expect(placeOf(`${pointer}/${step}`), text).toBe(`a.yaml:${lineCounter.linePos(range[0]).line}`);
        compared++;
        compare(child, `${pointer}/${step}`);
      }
    }
    compare(parseDocument(text, { lineCounter }).contents, '');
  });
  await fc.assert(property, { seed: 7, numRuns: 500 });
  expect(compared).toBeGreaterThan(2000);
});

test.for([
  ['a repeated key', 'a: 1\na: 2\n', '/a', 4],
  ['an item after empty ones', 'a:\n-\n-\n- b: 1\n  c: 2\n', '/a/2/c', 7],
  ['a key after one with no value', 'a: {b,\n  c: 1}\n', '/a/c', 4],
  ['what is absent, by its parent', 'a:\n  b: 1\n', '/a/c/d', 3],
  ['a part of an alias, by the alias', 'a: &a\n  b: 1\nc: *a\n', '/c/b', 5],
] as const)('the place of %s', async ([, text, pointer, line]) => {
  expect((await parse(HEAD + text))[0].placeOf(pointer)).toBe(`a.yaml:${line}`);
});

test.for([
  ['YAML', `---\n${HEAD}`, 3],
  ['YAML with CR line ends', `---\n${HEAD}`.replaceAll('\n', '\r'), 3],
  ['YAML with directives', `%YAML 1.1\n---\n${HEAD}...\n`, 5],
  ['JSON', '{"apiVersion": "v1", "a": "\\"}{",\n"kind": "Thing"}', 1],
] as const)('lines stay right through a long file of %s', async ([, document, lines]) => {
  const manifests = await parse(document.repeat(5000));
  const first = document.split(/[\r\n]/).findIndex((line) => line.includes('kind')) + 1;
  expect(manifests.map(({ placeOf }) => placeOf('/kind'))).toEqual(
    Array.from({ length: 5000 }, (_, index) => `a.yaml:${first + index * lines}`),
  );
});

test('an error names its line, far into a file too', async () => {
  await expect(parse(`${`---\n${HEAD}`.repeat(5000)}a: b: c\n`)).rejects.toThrow('line 15001 is not valid YAML');
});

test.for(['*hush', '!hush!x a', '!<hush^> a', '"\\hush"', '|hush', '!%hush a', '"hush'])(
  'the error for the value %s does not quote it',
  async (value) => {
    await expect(parse(`${HEAD}password: ${value}\n`)).rejects.toThrow(/^line \d is not valid YAML (?!.*hush)/);
  },
);

test('no form of a private key is kept, and no schema of a CRD', async () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"data":{"tls.key":"hush"}}' };
  const secrets = ['data', 'stringData'].map((map) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: map, annotations },
    [map]: { 'tls.key': 'hush', key: 'hush' },
  }));
  const versions = [{ name: 'v1', schema: { description: 'hush' } }];
  const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', spec: { versions } };
  const kept = (await parse(JSON.stringify([...secrets, crd]))).map(({ object }) => object);
  const data = { 'tls.key': '', key: '' };
  expect(kept).toMatchObject([{ data }, { data }, { spec: { versions: [{ name: 'v1' }] } }]);
  expect(JSON.stringify(kept)).not.toContain('hush');
});

test.for([
  ['lines', `a: |\n${' a\n'.repeat(1_000_000)}`, 'lines and escapes'],
  ['escapes', `a: "${'\\n'.repeat(1_000_000)}"`, 'lines and escapes'],
  ['values', `a: [${'{},'.repeat(400_000)}]`, 'too many keys and values'],
  ['objects', `---\n${HEAD}`.repeat(50_000), 'more than 50000 objects'],
  ['aliases of a long string', `a: &a ${'a'.repeat(100_000)}\nb: [${'*a,'.repeat(1000)}]`, 'expand without bound'],
  ['levels', `a: ${'['.repeat(600)}${']'.repeat(600)}`, 'nested too deeply'],
])('a file with too many %s is refused', async ([, text, message]) => {
  await expect(parse(HEAD + text)).rejects.toThrow(message);
});
