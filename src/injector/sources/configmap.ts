import type { NamespacedName } from '../../kube/names.ts';
import { CONFIG_MAP, readDataObject } from './data-object.ts';
import { objectSource } from './object.ts';
import type { Source } from './source.ts';

export function configMapSource(object: NamespacedName, key: string): Source {
  const advice = 'Create it, or correct the name in the annotation.';
  return objectSource('configmap', object, key, (get, { scope }) =>
    readDataObject({ kind: CONFIG_MAP, object, key, advice }, get, scope),
  );
}
