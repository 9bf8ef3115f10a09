// trust-manager's Bundles: our CRD, the permissions to fulfil them, and a builder.
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import type { KubeObject } from './kinds.ts';
import { uniqueName } from './objects.ts';
import { READ, rule } from './rbac.ts';

export const bundleCrd = () =>
  load(readFileSync(new URL('../config/bundles/crd.yaml', import.meta.url), 'utf8')) as KubeObject;

export const BUNDLE_RULES = [
  rule('trust.cert-manager.io', ['bundles'], READ),
  rule('trust.cert-manager.io', ['bundles/status'], ['patch']),
  rule('', ['namespaces'], ['list', 'watch']),
  rule('', ['configmaps'], [...READ, 'create', 'update', 'patch', 'delete']),
  rule('certificates.k8s.io', ['clustertrustbundles'], [...READ, 'create', 'patch', 'delete']),
];

/** By default it writes the key ca.crt of a ConfigMap in every namespace. */
export function trustBundle(sources: object[], target: object = {}, metadata: object = {}): KubeObject {
  return {
    apiVersion: 'trust.cert-manager.io/v1alpha1',
    kind: 'Bundle',
    metadata: { name: uniqueName('bundle'), ...metadata },
    spec: { sources, target: { configMap: { key: 'ca.crt' }, ...target } },
  };
}
