import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeCa } from '../../../harness/certificates.ts';
import { nextBundle } from '../../../src/pki/bundle.ts';
import { parseCertificate, toBundle } from '../../../src/pki/certificate.ts';
import { readField } from '../../../src/pki/field.ts';

const cas = await Promise.all(Array.from({ length: 5 }, () => makeCa()));
const certificates = cas.map(({ der }) => parseCertificate(der));
const [a] = cas;
const field = (data) => readField(Buffer.from(data));
const MERGE = { mode: 'merge', stays: () => true } as const;

test.each([
  ['CRLF', a.cert.replaceAll('\n', '\r\n')],
  ['no final line end', a.cert.trimEnd()],
  ['comments around it', `# ours\n${a.cert}trailing text`],
  ['spaces after each line', a.cert.replaceAll('\n', ' \t\n')],
  ['an indented body', a.cert.replace(/^(?!-)/gm, '  ')],
  ['a cut-off block before it', `${cas[1].cert.slice(0, 100)}\n${a.cert}`],
])('Go reads a field with %s, so a merge leaves it and a replace makes it canonical', (_, text) => {
  expect(nextBundle(field(text), [certificates[0]], MERGE)).toBeUndefined();
  expect(toBundle(nextBundle(field(text), [certificates[0]], { mode: 'replace' }))).toBe(a.cert);
});

test.each([
  ['is indented', a.cert.replace(/^/gm, ' ')],
  ['has a BOM', `\ufeff${a.cert}`],
  ['is DER', a.der],
  ['has CR line ends', a.cert.replaceAll('\n', '\r')],
  ['has text after its END line', `${a.cert.trimEnd()} x\n`],
  ['has a header', a.cert.replace('\n', '\nComment: x\n')],
  ['has an END line that Go takes for a header', `-----BEGIN X-----\n-----END a: b\n${a.cert}`],
  ['holds it twice', a.cert + a.cert],
  ['holds a key too', a.cert + a.key],
  ['is the placeholder', '\n'],
])('a field that %s is written again', (_, text) => {
  expect(toBundle(nextBundle(field(text), [certificates[0]], MERGE))).toBe(a.cert);
});

test('merging keeps the order of the field, adds what is wanted once, and is idempotent', () => {
  const pieces = fc.array(fc.constantFrom(...cas.map(({ cert }) => cert), a.key, 'noise\n', '\n'));
  const rules = fc.oneof(
    fc.constant({ mode: 'replace' }),
    fc
      .subarray(certificates)
      .map((staying) => ({ mode: 'merge', stays: (certificate) => staying.includes(certificate) })),
  );
  fc.assert(
    fc.property(pieces, fc.shuffledSubarray(certificates, { minLength: 1 }), rules, (before, wanted, rule) => {
      const old = field(before.join(''));
      const next = nextBundle(old, wanted, rule);
      const after = next ? field(toBundle(next)) : old;
      const staying = rule.mode === 'merge' ? old.certificates.filter(rule.stays) : [];
      expect(after.certificates).toEqual([...new Set([...staying, ...wanted])]);
      expect(after.otherBlocks).toBe(false);
      // The plan never drops a wanted certificate, and neither does this second pass.
      const again =
        rule.mode === 'merge' ? { ...rule, stays: (each) => rule.stays(each) || wanted.includes(each) } : rule;
      expect(nextBundle(after, wanted, again)).toBeUndefined();
    }),
    { seed: 7, numRuns: 500 },
  );
});

test('with nothing wanted, no rule empties a field', () => {
  expect(nextBundle(field(a.cert), [], { mode: 'replace' })).toBeUndefined();
  expect(nextBundle(field(a.cert), [], { mode: 'merge', stays: () => false })).toBeUndefined();
});
