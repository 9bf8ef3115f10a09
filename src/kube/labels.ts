import { at, isRecord, listAt, stringAt } from '../base/json.ts';

export type Labels = ReadonlyMap<string, string>;

interface Requirement {
  key: string;
  operator: string;
  values: unknown[];
}

/** A `metav1.LabelSelector`. An empty one selects everything. */
export type Selector = readonly Requirement[];

export function toLabels(map: unknown): Labels {
  return new Map(Object.entries(isRecord(map) ? map : {}).map(([key, value]) => [key, String(value)]));
}

export function toSelector(selector: unknown): Selector {
  return [
    ...[...toLabels(at(selector, 'matchLabels'))].map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...listAt(selector, 'matchExpressions').map((expression) => ({
      key: stringAt(expression, 'key') ?? '',
      operator: stringAt(expression, 'operator') ?? '',
      values: listAt(expression, 'values'),
    })),
  ];
}

function satisfies({ key, operator, values }: Requirement, labels: Labels): boolean {
  const holds = operator === 'In' || operator === 'NotIn' ? values.includes(labels.get(key)) : labels.has(key);
  return operator === 'In' || operator === 'Exists' ? holds : !holds;
}

export function selects(selector: Selector, labels: Labels): boolean {
  return selector.every((requirement) => satisfies(requirement, labels));
}

/** An object's labels. With `partial`, it may have others too. */
export interface KnownLabels {
  labels: Labels;
  partial: boolean;
}

/** Undefined when the answer depends on a label that is not known. */
export function maySelect(selector: Selector, { labels, partial }: KnownLabels): boolean | undefined {
  const decidable = partial ? selector.filter(({ key }) => labels.has(key)) : selector;
  if (!selects(decidable, labels)) return false;
  return decidable.length === selector.length || undefined;
}
