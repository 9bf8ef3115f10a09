import { ALLOW_INJECTION } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import type { NamespacedName } from '../../kube/names.ts';
import { type DataObject, readDataObject, SECRET } from './data-object.ts';
import { objectSource } from './object.ts';
import type { Source } from './source.ts';

function refusal({ optIn, optInIsLabel }: DataObject): string | undefined {
  if (optIn === 'true') return undefined;
  if (optIn !== undefined) return `has ${ALLOW_INJECTION}: ${quote(optIn)}. The value must be exactly "true".`;
  if (optInIsLabel) return `has ${ALLOW_INJECTION} as a label. It must be an annotation, with the value "true".`;
  return `does not allow injection. Give it the annotation ${ALLOW_INJECTION}: "true".`;
}

export function secretSource(object: NamespacedName, key: string): Source {
  const advice = 'Create it, or correct the name in the annotation.';
  return objectSource('secret', object, key, (get, { scope }) =>
    readDataObject({ kind: SECRET, object, key, advice, refusal }, get, scope),
  );
}
