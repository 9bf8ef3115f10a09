// The ValidatingAdmissionPolicy for cert-manager's own CRDs. Those check JSON types, and leave it to cert-manager's
// webhook to refuse what Go cannot decode. The policy takes over that one job.
import { definitions } from './definitions.mjs';
import { GO_TYPE, INT32, QUANTITY, TIME } from './fields.mjs';

const WHOLE = '(type(v) == int || double(int(v)) == v)';
const matches = (pattern) => `type(v) == string && v.matches('${pattern}')`;

/** For each Go type: a test of the value `v`, and what to write instead. */
const CHECKS = {
  duration: [
    `${matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$')} && duration(v) == duration(v)`,
    'a duration of at most 2562047h, in the units h, m and s. For 90 days, write 2160h',
  ],
  time: [matches(TIME), 'a time such as 2030-01-31T12:00:00Z'],
  quantity: [`type(v) == int || type(v) == double || ${matches(QUANTITY)}`, 'a quantity such as 100m or 64Mi'],
  int64: [WHOLE, 'a whole number'],
  int32: [`${WHOLE} && v >= ${INT32.minimum} && v <= ${INT32.maximum}`, 'a whole number that fits in 32 bits'],
  // Go reads 10,000 levels, and a list of objects adds two. No schema can limit depth, and CEL can only count.
  json: ["'%s'.format([v]).findAll('[[{]').size() < 9000", 'JSON with fewer than 9,000 lists and objects'],
  bytes: ['type(v) == string', 'one string, in base64'],
};

/** The fields that need a check. In a path, `[]` stands for each item of a list, and `*` for each value of a map. */
function fieldsOf(schema, path = []) {
  if (schema[GO_TYPE]) return [{ path, goType: schema[GO_TYPE] }];
  const children = { ...schema.properties, '[]': schema.items, '*': schema.additionalProperties };
  return Object.entries(children).flatMap(([step, child]) => (child ? fieldsOf(child, [...path, step]) : []));
}

/** CEL that is true if every value at this path below `from` passes the test. */
function everyValue(from, path, test) {
  const at = path.findIndex((step) => step === '[]' || step === '*');
  const selected = [from, ...(at < 0 ? path : path.slice(0, at))].join('.?');
  if (at < 0) return `[${selected}${path.length > 0 ? '.orValue(null)' : ''}].all(v, v == null || ${test})`;
  const name = `x${path.length}`;
  const [empty, item] = path[at] === '[]' ? ['[]', name] : ['{}', `${selected}.value()[${name}]`];
  return `${selected}.orValue(${empty}).all(${name}, ${everyValue(item, path.slice(at + 1), test)})`;
}

function validation({ path, goType }) {
  const [test, wanted] = CHECKS[goType];
  // What was stored earlier may stay, so that such an object can still get a status, and lose its finalizers.
  const top = path.slice(0, 2).join('.?');
  const unchanged = `variables.before.?${top} == variables.after.?${top}`;
  return {
    expression: `${unchanged} || ${everyValue('variables.after', path, test)}`,
    message: `${path.join('.').replaceAll('.[]', '[]')} must be ${wanted}`,
  };
}

const fields = definitions.flatMap(({ spec }) => fieldsOf(spec.versions[0].schema.openAPIV3Schema));
const distinct = new Map(fields.map((field) => [field.path.join(), field]));

export const policySpec = {
  // A duration that overflows is an error in CEL, and must be refused too.
  failurePolicy: 'Fail',
  matchConstraints: {
    resourceRules: [
      {
        apiGroups: ['cert-manager.io'],
        apiVersions: ['v1'],
        operations: ['CREATE', 'UPDATE'],
        resources: definitions.flatMap(({ spec }) => [spec.names.plural, `${spec.names.plural}/status`]),
      },
    ],
  },
  variables: [
    { name: 'before', expression: 'oldObject == null ? dyn({}) : dyn(oldObject)' },
    { name: 'after', expression: 'dyn(object)' },
  ],
  validations: [...distinct.values()].map(validation),
};
