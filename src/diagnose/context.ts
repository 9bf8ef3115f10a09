import { type CertManagerKind, RESOURCES } from '../api/issuer.ts';
import { onAbort } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import type { Settings } from '../injector/settings.ts';
import { excludedBy } from '../injector/sources/scope.ts';
import type { Query, Transform } from '../kube/watch/list.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';

/** What it takes to resolve sources as the controller does, in a cluster or in manifests. */
export interface CheckContext {
  listerWatcher: ListerWatcher;
  settings: Settings;
  clock: Clock;
  signal: AbortSignal;
}

/** Reads a query once, and gives its items or why they cannot be had. */
export function lookUp<T>(
  { listerWatcher, signal }: Pick<CheckContext, 'listerWatcher' | 'signal'>,
  query: Query,
  transform: Transform<T>,
): Promise<T[] | Error> {
  return new Promise((resolve) => {
    const stopListening = onAbort(signal, () => resolve(new Error('interrupted')));
    const end = (result: T[] | Error): void => {
      stopListening();
      resolve(result);
    };
    const replaced = (items: Map<string, T>): void => end([...items.values()]);
    listerWatcher.listAndWatch(query, { transform, replaced, changed() {}, failed: end }, signal);
  });
}

/** The Certificates, Issuers or ClusterIssuers in the controller's scope. */
export function lookUpInScope<T>(
  context: CheckContext,
  kind: CertManagerKind,
  transform: Transform<T>,
  selection?: Pick<Query, 'name' | 'labelSelector'>,
): Promise<T[] | Error> {
  const { scope } = context.settings;
  const within =
    kind === 'ClusterIssuer' ? {} : { namespace: scope.namespace, exceptNamespaces: scope.ignoreNamespaces };
  return lookUp(context, { resource: RESOURCES[kind], ...within, ...selection }, (object) => {
    const { namespace, name } = object.metadata;
    return namespace && excludedBy(scope, { namespace, name }) ? undefined : transform(object);
  });
}
