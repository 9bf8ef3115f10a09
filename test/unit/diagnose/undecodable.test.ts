import { expect, test } from 'vitest';
import { certificateCrds } from '../../../harness/certificate-crds.ts';
import { CERTIFICATE_SHAPE, whyUndecodable } from '../../../src/diagnose/undecodable.ts';

const { spec } = certificateCrds().find((each) => each.spec.names.kind === 'Certificate')!.spec.versions[0].schema
  .openAPIV3Schema.properties;

/** For each field of a schema, a value that has only that field, with the wrong type. */
function* spoilt(schema, path: string): Generator<[string, unknown]> {
  yield [path, schema.type === 'boolean' ? 'yes' : true];
  if (schema.items) for (const [at, item] of spoilt(schema.items, `${path}[0]`)) yield [at, [item]];
  if (schema.additionalProperties) yield [`${path}["a"]`, { a: 1 }];
  for (const [field, each] of Object.entries(schema.properties ?? {}))
    for (const [at, value] of spoilt(each, `${path}.${field}`)) yield [at, { [field]: value }];
}

test("a wrong type is found in every field of the Certificate's CRD", () => {
  const cases = [...spoilt(spec, 'spec')];
  expect(cases.length).toBeGreaterThan(80);
  for (const [path, value] of cases) expect(whyUndecodable(value, CERTIFICATE_SHAPE)).toContain(`${path} must be`);
});

test.each([{ duration: '-1.5h' }, { duration: '0' }, { dnsNames: null }, { dnsNames: [null] }, { other: 1 }])(
  'Go decodes %j',
  (value) => expect(whyUndecodable(value, CERTIFICATE_SHAPE)).toBeUndefined(),
);

test.each(['90d', '', '1', '9999999h'])('it does not decode the duration %j', (duration) =>
  expect(whyUndecodable({ duration }, CERTIFICATE_SHAPE)).toContain('must be a duration'),
);
