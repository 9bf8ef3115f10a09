// The annotations that set a field of the Certificates of an Ingress, a Gateway or a ListenerSet.
import { distance } from 'fastest-levenshtein';
import { HOUR, MINUTE, SECOND } from '../base/clock.ts';
import { parseDuration } from '../base/duration.ts';
import { isRecord, parseJson } from '../base/json.ts';
import { nearest, quote } from '../base/text.ts';
import { invalid } from './fields.ts';
import { CLUSTER_ISSUER, IGNORE_LISTENERS, ISSUER, ISSUER_GROUP, ISSUER_KIND } from './ingress.ts';

/** `read` gives undefined for text that is not `expected`. */
interface Syntax {
  expected: string;
  read(text: string): unknown;
}

const text: Syntax = { expected: 'text', read: (value) => value };
const word: Syntax = { expected: 'set to something, or removed', read: (value) => value || undefined };
const list: Syntax = { expected: 'a list', read: (value) => (value ? value.split(',') : []) };

const usages: Syntax = {
  expected: 'a list',
  read: (value) => value.split(',').map((usage) => usage.replace(/^ +/, '').replace(/(?<! ) +$/, '')),
};

const integer: Syntax = {
  expected: 'a whole number',
  read: (value) => (/^[-+]?\d{1,9}$/.test(value) ? Number(value) : undefined),
};

/** Written as Go prints it, which is how cert-manager stores it. */
const duration: Syntax = {
  expected: 'a duration in h, m and s, such as 2160h for 90 days',
  read(value) {
    const time = value.includes('d') ? undefined : parseDuration(value);
    if (time === undefined) return undefined;
    const [hours, minutes] = [Math.floor(time / HOUR), Math.floor((time % HOUR) / MINUTE)];
    return `${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${Math.round(time % MINUTE) / SECOND}s`;
  },
};

const CSV_FIELD = /,(?:"((?:[^"]|"")*)"|([^",\n]*))(?=,|$)/gy;

const csv: Syntax = {
  expected: 'one line of values with commas between them. Put a value that has a comma in double quotes',
  read(value) {
    const line = value.replaceAll('\r\n', '\n').replace(/^\n+|(?<!\n)\n+$/g, '');
    const fields = [...`,${line}`.matchAll(CSV_FIELD)];
    if (!line || fields.map(([field]) => field).join('') !== `,${line}`) return undefined;
    return fields.map(([, quoted, plain]) => plain ?? quoted?.replaceAll('""', '"'));
  },
};

const secretTemplate: Syntax = {
  expected: 'JSON such as {"labels": {"a": "b"}, "annotations": {"c": "d"}}',
  read(value) {
    const parsed = parseJson(value);
    if (!isRecord(parsed)) return undefined;
    // Go ignores the case of a field's name.
    const parts = Object.entries(parsed).map(([key, map]) => [key.toLowerCase(), map ?? {}] as const);
    if (!parts.every(([key, map]) => ['labels', 'annotations'].includes(key) && isRecord(map))) return undefined;
    return Object.fromEntries(parts.filter(([, map]) => Object.keys(map).length > 0));
  },
};

/** Each annotation after `cert-manager.io/`, and the field of the spec that it sets. */
const FIELDS: [annotation: string, field: string, syntax: Syntax][] = [
  ['common-name', 'commonName', text],
  ['alt-names', 'dnsNames', list],
  ['ip-sans', 'ipAddresses', list],
  ['email-sans', 'emailAddresses', list],
  ['subject-organizations', 'subject.organizations', csv],
  ['subject-organizationalunits', 'subject.organizationalUnits', csv],
  ['subject-countries', 'subject.countries', csv],
  ['subject-provinces', 'subject.provinces', csv],
  ['subject-localities', 'subject.localities', csv],
  ['subject-postalcodes', 'subject.postalCodes', csv],
  ['subject-streetaddresses', 'subject.streetAddresses', csv],
  ['subject-serialnumber', 'subject.serialNumber', text],
  ['duration', 'duration', duration],
  ['renew-before', 'renewBefore', duration],
  ['renew-before-percentage', 'renewBeforePercentage', integer],
  ['usages', 'usages', usages],
  ['revision-history-limit', 'revisionHistoryLimit', integer],
  ['private-key-algorithm', 'privateKey.algorithm', word],
  ['private-key-encoding', 'privateKey.encoding', word],
  ['private-key-size', 'privateKey.size', integer],
  ['private-key-rotation-policy', 'privateKey.rotationPolicy', word],
  ['secret-template', 'secretTemplate', secretTemplate],
];

export const ANNOTATED_FIELDS = FIELDS.map(([, field]) => field);

const KEYS = [
  ...[ISSUER, CLUSTER_ISSUER, ISSUER_KIND, ISSUER_GROUP, IGNORE_LISTENERS],
  ...FIELDS.map(([suffix]) => `cert-manager.io/${suffix}`),
];
const MAX_EDITS = 2;
const MAX_MISSPELLINGS = 3;

/** A message for each annotation that is nearly one of ours. */
export function misspellings(annotations: Record<string, string> = {}): string[] {
  const suspects = Object.keys(annotations).filter((key) => /^cert/i.test(key) && !KEYS.includes(key));
  const messages = suspects.flatMap((key) => {
    const meant = nearest(key, KEYS) ?? '';
    const isNear = distance(key.toLowerCase(), meant) <= MAX_EDITS && !(meant in annotations);
    return isNear ? [`The annotation ${quote(key)} is misspelt, and has no effect. Rename it to ${meant}.`] : [];
  });
  return messages.slice(0, MAX_MISSPELLINGS);
}

/** Go leaves such a field out. */
export function isBlank(value: unknown): boolean {
  return (
    value === undefined ||
    value === null ||
    value === '' ||
    (typeof value === 'object' && Object.keys(value).length === 0)
  );
}

/** The part of a spec that the annotations give. It throws an IssuanceError that names the one that cannot be read. */
export function specFromAnnotations(annotations: Record<string, string>): Record<string, unknown> {
  const spec: Record<string, unknown> = {};
  for (const [suffix, field, syntax] of FIELDS) {
    const key = `cert-manager.io/${suffix}`;
    const written = annotations[key];
    if (written === undefined) continue;
    const value = syntax.read(written) ?? invalid(`${key} is ${quote(written)}. It must be ${syntax.expected}.`);
    if (isBlank(value)) continue;
    const [outer = '', inner] = field.split('.');
    spec[outer] = inner ? { ...(spec[outer] as object), [inner]: value } : value;
  }
  return spec;
}

/** Rewords a message about a spec for whoever wrote the annotations. What it quotes stays as it is. */
export function inTermsOfAnnotations(message: string): string {
  return message.replace(
    /"(?:[^"\\]|\\.)*"|spec\.(\w+(?:\.\w+)*)(\[\d+\])?/g,
    (whole, path?: string, index?: string) => {
      if (path === 'issuerRef.kind') return 'cert-manager.io/issuer-kind';
      const [suffix] = FIELDS.find(([, field]) => path === field || path?.startsWith(`${field}.`)) ?? [];
      return suffix ? `${index ? 'An entry of ' : ''}cert-manager.io/${suffix}` : whole;
    },
  );
}
