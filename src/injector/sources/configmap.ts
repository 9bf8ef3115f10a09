import type { NamespacedName } from '../../kube/names.ts';
import { CONFIG_MAP, readDataObject } from './data-object.ts';
import { sourceId } from './object.ts';
import type { Source } from './source.ts';

export function configMapSource(object: NamespacedName, key: string): Source {
  const advice = 'Create it, or correct the name in the annotation.';
  return {
    kind: 'configmap',
    id: sourceId('configmap', object, key),
    object,
    key,
    read: (get, { scope }) => readDataObject({ kind: CONFIG_MAP, object, key, advice }, get, scope),
  };
}
