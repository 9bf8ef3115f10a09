// The kinds of field that the CRDs are made of. Each accepts only what its Go type can decode, because one object that
// does not decode stops every Go program that lists its kind.

/** The key under which a field names a Go type that decodes less than its JSON type allows. It is not written out. */
export const GO_TYPE = Symbol('Go type');

const field = (schema) => (description, more) => ({ description, ...schema, ...more });

export const INT32 = { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };

/** The format `date-time` checks the calendar, but allows a lower-case t and z and any offset, which Go does not. */
export const TIME =
  '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.,][0-9]+)?(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))$';

/** Go refuses an exponent with a fraction, and takes minutes to round one such as e-999999999. */
export const QUANTITY = '^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,4})?$';

/** The API server lets a list pass for a string that has a `format`. Under `allOf`, the type is checked as well. */
const formatted = (format) => ({ type: 'string', allOf: [{ format }] });

export const string = field({ type: 'string' });
export const boolean = field({ type: 'boolean' });
export const int32 = field({ type: 'integer', format: 'int32', ...INT32, [GO_TYPE]: 'int32' });
export const int64 = field({ type: 'integer', format: 'int64', [GO_TYPE]: 'int64' });
export const bytes = field({ ...formatted('byte'), [GO_TYPE]: 'bytes' });
export const time = field({ ...formatted('date-time'), pattern: TIME, [GO_TYPE]: 'time' });
export const anyJson = field({ 'x-kubernetes-preserve-unknown-fields': true, [GO_TYPE]: 'json' });
export const quantity = field({
  'x-kubernetes-int-or-string': true,
  anyOf: [{ type: 'integer' }, { type: 'string' }],
  pattern: QUANTITY,
  [GO_TYPE]: 'quantity',
});

/** No pattern can tell an overflow, so each duration also needs one of its kind's rules. */
export const duration = field({ type: 'string', [GO_TYPE]: 'duration' });

/**
 * CEL that is true if a value, or one inside it, is not of its schema's type: such a value equals nothing. The API
 * server's own check takes 1.0000000001 for an integer, and Go does not. So each integer needs a rule with this.
 */
export const mistyped = (value) => `${value} != ${value}`;

export const choice = (values, description) => string(description, { enum: values });
export const list = (items, description, more) => ({ description, type: 'array', ...more, items });
export const map = (values, description) => ({ description, type: 'object', additionalProperties: values });
export const strings = (description) => list(string(), description);
export const stringMap = (description) => map(string(), description);

/** A name that ends in `!` is required. */
export function object(fields, description) {
  const bare = (name) => name.replace(/!$/, '');
  const required = Object.keys(fields).filter((name) => name.endsWith('!'));
  return {
    description,
    type: 'object',
    required: required.length > 0 ? required.map(bare) : undefined,
    properties: Object.fromEntries(Object.entries(fields).map(([name, schema]) => [bare(name), schema])),
  };
}

/** Several fields of one kind, from their names with spaces between. */
export const each = (kind, names) => Object.fromEntries(names.split(' ').map((name) => [name, kind()]));

export const secretKey = (description) => object({ 'name!': string(), key: string() }, description);
export const serviceAccount = () => object({ 'name!': string(), audiences: strings() });

export const conditions = (description) =>
  list(
    object({
      'type!': string('What the condition is about, such as Ready.'),
      'status!': choice(['True', 'False', 'Unknown'], 'Whether it holds.'),
      reason: string('The cause, in one word.'),
      message: string('The cause and the fix, for people.'),
      lastTransitionTime: time('When status last changed.'),
      observedGeneration: int64('The metadata.generation that was judged.'),
    }),
    description,
    { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] },
  );
