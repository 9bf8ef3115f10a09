import { BUNDLES } from '../api/bundle.ts';
import { type CertManagerKind, RESOURCES } from '../api/issuer.ts';
import type { Clock } from '../base/clock.ts';
import type { Settings } from '../injector/settings.ts';
import { excludedBy, namespacesOf } from '../injector/sources/scope.ts';
import type { Client } from '../kube/client/client.ts';
import { discover } from '../kube/discovery.ts';
import type { Query, Transform } from '../kube/watch/list.ts';
import { type ListerWatcher, lookUp } from '../kube/watch/lister-watcher.ts';

/** What it takes to resolve sources as the controller does, in a cluster or in manifests. */
export interface CheckContext {
  listerWatcher: ListerWatcher;
  settings: Settings;
  clock: Clock;
  signal: AbortSignal;
}

/** The same in a cluster, with the caller's own credentials. */
export interface ClusterContext extends CheckContext {
  client: Client;
}

/** The Certificates, Issuers or ClusterIssuers in the controller's scope. */
export function lookUpInScope<T>(
  context: CheckContext,
  kind: CertManagerKind,
  transform: Transform<T>,
  selection?: Pick<Query, 'name' | 'labelSelector'>,
): Promise<T[] | Error> {
  const { scope } = context.settings;
  const within = kind === 'ClusterIssuer' ? {} : namespacesOf(scope);
  return lookUp(context, { resource: RESOURCES[kind], ...within, ...selection }, (object) => {
    const { namespace, name } = object.metadata;
    return namespace && excludedBy(scope, { namespace, name }) ? undefined : transform(object);
  });
}

/** Asked first, so that the code for Bundles is loaded only where there can be any. */
export async function servesBundles({ client, signal }: Pick<ClusterContext, 'client' | 'signal'>): Promise<boolean> {
  return (await discover(client, BUNDLES, signal).catch(() => undefined)) !== undefined;
}
