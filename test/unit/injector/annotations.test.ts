// Seeded fuzzing of the parsers of annotations and paths.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDistrust } from '../../../src/injector/distrust.ts';
import { readRetired, writeRetired } from '../../../src/injector/retention.ts';
import { parseSources } from '../../../src/injector/sources/parse.ts';
import { EACH, parsePath, slotsAt } from '../../../src/injector/targets/path.ts';
import { FUZZ, fuzz, soup } from '../fuzz.ts';

const check = (...args) => fuzz(fc.property(...args));
const HEX = 'ab'.repeat(32);

test('sources are legal names that read back as themselves, or a problem in printable text', FUZZ, () => {
  const text = soup(
    'secret:a/b',
    'configmap:a/',
    'certificate:',
    'file:',
    'apiserver',
    'a',
    '/',
    '.',
    '..',
    ',',
    ' ',
    '\n',
    '\r',
    '=',
    '%2f',
    '__proto__',
    '\u202e',
    '{{',
  );
  const name = fc.constantFrom(
    'cainjector/sources',
    'cert-manager.io/inject-ca-from',
    'cert-manager.io/inject-ca-from-secret',
    'cert-manager.io/inject-apiserver-ca',
  );
  check(name, text, (annotation, value) => {
    const sources = parseSources({ [annotation]: value });
    if (!Array.isArray(sources)) return void expect(sources.message).not.toMatch(/[\p{Cc}\u202e]/u);
    const ids = sources.map(({ id }) => id);
    for (const id of ids)
      expect(id).toMatch(/^(apiserver|file:[-.\w]+|\w+:[-a-z0-9]+\/[a-z0-9][-.a-z0-9]*(\/[-.\w]+)?)$/);
    expect(parseSources({ 'cainjector/sources': ids.join() }).map(({ id }) => id)).toEqual(ids);
  });
});

test('distrust gives fingerprints that read back as themselves, and drops no entry in silence', FUZZ, () => {
  check(
    soup(
      HEX,
      HEX.toUpperCase().replace(/(..)(?!$)/g, '$1:'),
      'sha256:',
      'SHA256 Fingerprint=',
      ',',
      ', ',
      '\n',
      'a',
      ':',
    ),
    (value) => {
      const { fingerprints, error = '' } = parseDistrust(value);
      expect(parseDistrust(fingerprints.join())).toEqual({ fingerprints });
      expect(error).not.toMatch(/\p{Cc}/u);
      if (/[^\s,]/.test(value.replace(/sha256 fingerprint=/gi, '')))
        expect(fingerprints.length > 0 || error !== '').toBe(true);
    },
  );
});

test('any retention record reads as times that are not in the future, and writes back the same', FUZZ, () => {
  const now = Date.parse('2030-01-01');
  const time = fc.oneof(
    fc.date({ noInvalidDate: true }).map((date) => date.toISOString()),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const record = fc
    .dictionary(fc.oneof(fc.constantFrom(HEX, '__proto__'), fc.string()), time, { maxKeys: 3 })
    .map((since) => JSON.stringify({ version: 1, since }));
  check(fc.oneof(record, fc.json({ maxDepth: 2 }), fc.string()), (text) => {
    const retired = readRetired(text, now);
    for (const since of retired.values()) expect(since).toBeLessThanOrEqual(now + 300_000);
    expect(readRetired(writeRetired(retired), now)).toEqual(retired);
  });
});

test('a path reads back as itself, and selects in any object only strings or what is absent', FUZZ, () => {
  const key = fc.constantFrom('a', 'b', 'x.y', '~/', 'constructor');
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, '', 'text', 1, false),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('object'),
    ),
    object: fc.dictionary(key, tie('value'), { maxKeys: 3 }),
  }));
  check(
    soup('a', '.a', '.b', '[*]', '["x.y"]', '["~/"]', '.constructor', ':pem', '.', '[', '"'),
    object,
    (text, value) => {
      const path = parsePath(text);
      if (!path) return;
      const written = path.steps.map((step) => (step === EACH ? '[*]' : `["${step}"]`)).join('');
      expect(parsePath(`${written}${path.encoding === 'pem' ? ':pem' : ''}`)).toEqual(path);
      for (const { pointer } of slotsAt(value, path).slots) {
        const steps = pointer
          .split('/')
          .slice(1)
          .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
        const found = steps.reduce(
          (parent, step) => (parent && Object.hasOwn(parent, step) ? parent[step] : undefined),
          value,
        );
        expect([steps.length, typeof (found ?? '')]).toEqual([path.steps.length, 'string']);
      }
    },
  );
});
