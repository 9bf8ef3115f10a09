// Makes objects that Go cannot decode, by spoiling one field of a good object.
import fc from 'fast-check';
import type { KubeObject } from '../../../harness/vitest.ts';
import { SAMPLE } from './objects.ts';

type Path = (string | number)[];

const SEED = Number(process.env.FUZZ_SEED ?? 1);

const JSON_TYPES = {
  string: fc.constantFrom('yes', 'a.example', '1', ''),
  number: fc.oneof(fc.integer(), fc.constant(1.5)),
  boolean: fc.boolean(),
  array: fc.constantFrom(['a'], [1000], [{}], [[]]),
  object: fc.constantFrom({}, { a: 'b' }),
};

/** Values that cert-manager's own CRDs let through, such as a list for a time, or a number that is nearly whole. */
const UNDECODABLE = {
  duration: ['90d', '1w', '3600', '', '1h ', '1H', '.h', '1.2.3h', '2562048h', '2562047h48m', `${'9'.repeat(20)}s`],
  time: ['2030-01-31t12:00:00z', '2030-01-31T12:00:00+99:00', '2030-01-31T12:00:00x5Z', '2030-01-31T12:00:00ZT', ['a']],
  bytes: [['a']],
  quantity: ['1e1.5', '1e-999999999', `1e${'9'.repeat(20)}`],
  int32: [2 ** 31, -(2 ** 31) - 1, 2 ** 40, 1.0000000001],
  int64: [256.0000000001, 2_000_000_000.5],
};

/** Values of the right JSON type that those CRDs refuse themselves. */
const MALFORMED = {
  time: ['2030-02-30T12:00:00Z', '2030-01-31T24:00:00Z', '2030-01-31', 'tomorrow'],
  bytes: ['-----BEGIN CERTIFICATE-----', 'UEV', 'UE-_'],
  quantity: ['64MB', 'Mi', ''],
  int32: [1.5],
  int64: [1.5, 1e19, -1e19],
};

const isJson = (value: unknown) => JSON.stringify(value) === JSON.stringify(SAMPLE.json);
const jsonTypeOf = (value: unknown) => (Array.isArray(value) ? 'array' : typeof value);

function goTypeOf(value): string {
  if (SAMPLE.durations.includes(value)) return 'duration';
  const named = Object.keys(SAMPLE).find((type) => SAMPLE[type] === value);
  return named ?? (typeof value === 'number' ? 'int64' : jsonTypeOf(value));
}

/** Every value at or below `value`, with its path. Where any JSON is allowed, nothing can be wrong. */
function valuesIn(value, path: Path): { path: Path; value: unknown }[] {
  if (value === undefined || isJson(value)) return [];
  const children = typeof value !== 'object' ? [] : Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return [{ path, value }, ...children.flatMap(([key, child]) => valuesIn(child, [...path, key]))];
}

function spoil(objects: KubeObject[], badValues: (good: unknown, index: number) => unknown[]) {
  return objects.flatMap((good) =>
    ['spec', 'status']
      .flatMap((part) => valuesIn(good[part], [part]))
      .flatMap(({ path, value }, index) =>
        badValues(value, index).map((bad) => {
          const object = structuredClone(good);
          path.slice(0, -1).reduce((parent, key) => parent[key], object)[path.at(-1)!] = bad;
          return { object, path, title: `${good.kind} ${path.join('.')}: ${JSON.stringify(bad)}` };
        }),
      ),
  );
}

export type Spoilt = ReturnType<typeof spoil>[number];

/** For each field, one value of another JSON type. */
export const withWrongTypes = (objects: KubeObject[]) =>
  spoil(objects, (good, index) => {
    const allowed = [jsonTypeOf(good), goTypeOf(good) === 'quantity' && 'number'];
    const others = Object.entries(JSON_TYPES).flatMap(([type, values]) => (allowed.includes(type) ? [] : [values]));
    return fc.sample(fc.oneof(...others), { seed: SEED + index, numRuns: 1 });
  });

export const withUndecodableValues = (objects: KubeObject[]) =>
  spoil(objects, (good) => UNDECODABLE[goTypeOf(good)] ?? []);

export const withMalformedValues = (objects: KubeObject[]) => spoil(objects, (good) => MALFORMED[goTypeOf(good)] ?? []);
