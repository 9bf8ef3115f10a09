import { distance } from 'fastest-levenshtein';
import { SOURCE_ANNOTATIONS } from '../base/annotations.ts';
import { nearest, quote } from '../base/text.ts';
import type { Metadata } from '../kube/resource.ts';
import { pointerTo } from '../injector/targets/path.ts';
import { SERVING_SECRET } from '../issuer/controllers/services/service.ts';

export interface Misnamed {
  message: string;
  pointer: string;
}

const OLD_GROUP = 'certmanager.k8s.io/';
const MAX_EDITS = 3;

/** The source annotation that a key was meant to be, if any. */
function meantBy(key: string): string | undefined {
  // cert-manager's names give themselves away in any group. "sources" is too common a word for that.
  const regrouped = key.toLowerCase().replace(/^(.*\/)?(?=inject)/, 'cert-manager.io/');
  const meant = nearest(regrouped, SOURCE_ANNOTATIONS) ?? '';
  return distance(regrouped, meant) <= MAX_EDITS ? meant : undefined;
}

/** An attempt at a source annotation that no injector reads, on an object that has no proper one. */
export function misnamedAnnotation({ annotations = {}, labels = {} }: Metadata): Misnamed | undefined {
  for (const key of Object.keys(annotations)) {
    const meant = meantBy(key);
    if (!meant || meant === key) continue;
    const fault = key.startsWith(OLD_GROUP) ? 'is of the old certmanager.k8s.io group' : 'is misspelt';
    return {
      message: `The annotation ${quote(key)} ${fault}, so nothing is injected. Rename it to ${meant}.`,
      pointer: pointerTo('/metadata/annotations', key),
    };
  }
  for (const key of Object.keys(labels)) {
    const meant = meantBy(key);
    if (!meant) continue;
    return {
      message: `${quote(key)} is set as a label, so nothing is injected. Make it the annotation ${meant}.`,
      pointer: pointerTo('/metadata/labels', key),
    };
  }
  return undefined;
}

/** An attempt at `cainjector/serving-secret` that the issuer does not read, on a Service that has no proper one. */
export function misnamedServingSecret({ annotations = {}, labels = {} }: Metadata): string | undefined {
  if (annotations[SERVING_SECRET] !== undefined) return undefined;
  const isNear = (key: string): boolean => distance(key.toLowerCase(), SERVING_SECRET) <= MAX_EDITS;
  const [annotation, label] = [annotations, labels].map((map) => Object.keys(map).find(isNear));
  if (annotation)
    return `has the misspelt annotation ${quote(annotation)}, so nothing is issued. Rename it to ${SERVING_SECRET}.`;
  return label && `has ${quote(label)} as a label, so nothing is issued. Make it the annotation ${SERVING_SECRET}.`;
}
