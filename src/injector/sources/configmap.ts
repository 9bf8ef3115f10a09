import type { NamespacedName } from '../../kube/names.ts';
import { CONFIG_MAP, readHolder } from './holder.ts';
import { sourceId } from './object.ts';
import type { Source } from './source.ts';

export function configMapSource(object: NamespacedName, key: string): Source {
  const advice = 'Create it, or correct the name in the annotation.';
  return {
    id: sourceId('configmap', object, key),
    object,
    read: (look, { scope }) => readHolder({ kind: CONFIG_MAP, object, key, advice }, look, scope),
  };
}
