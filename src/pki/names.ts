// The names that a certificate can be asked to have, apart from their encoding.

/** The OIDs of a subject's attributes, in the order in which they are written. */
export const ATTRIBUTES = {
  countries: '2.5.4.6',
  provinces: '2.5.4.8',
  localities: '2.5.4.7',
  streetAddresses: '2.5.4.9',
  postalCodes: '2.5.4.17',
  organizations: '2.5.4.10',
  organizationalUnits: '2.5.4.11',
  commonName: '2.5.4.3',
  serialNumber: '2.5.4.5',
};
export type SubjectName = Partial<Record<keyof typeof ATTRIBUTES, string[]>>;

/** An attribute of a subject, or an otherName. */
export interface TypedValue {
  oid: string;
  value: string;
}

/** A relative distinguished name: one step of a subject, whose attributes have no order. */
export type Rdn = readonly TypedValue[];

const ATTRIBUTE_NAMES = new Map(Object.entries(ATTRIBUTES).map(([name, oid]) => [oid, name as keyof SubjectName]));

/** The values of one attribute share an RDN. */
export function rdnsOf(subject: SubjectName): Rdn[] {
  return Object.entries(ATTRIBUTES)
    .map(([name, oid]) => (subject[name as keyof SubjectName] ?? []).map((value) => ({ oid, value })))
    .filter((rdn) => rdn.length > 0);
}

/** Without their order, and without the attributes that have no name here. */
export function subjectOf(rdns: readonly Rdn[]): SubjectName {
  const subject: SubjectName = {};
  for (const { oid, value } of rdns.flat()) {
    const name = ATTRIBUTE_NAMES.get(oid);
    if (name) (subject[name] ??= []).push(value);
  }
  return subject;
}

/** The one spelling of an object identifier; undefined unless Go can read it back from a certificate. */
export function parseOid(text: string): string | undefined {
  if (!/^\d+(\.\d+)+$/.test(text)) return undefined;
  const [first = 0, second = 0, ...rest] = text.split('.').map(Number);
  const fits =
    (first < 2 ? second < 40 : first === 2) && [first * 40 + second, ...rest].every((part) => part < 2 ** 31);
  return fits ? [first, second, ...rest].join('.') : undefined;
}
