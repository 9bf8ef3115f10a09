import { DISTRUST } from '../../base/annotations.ts';
import { MINUTE, SECOND, sleep } from '../../base/clock.ts';
import { stringAt } from '../../base/json.ts';
import { messageOf } from '../../base/text.ts';
import type { Client } from '../../kube/client/client.ts';
import { discover } from '../../kube/discovery.ts';
import { nameOf, type Resource } from '../../kube/resource.ts';
import { readSourceData } from '../../pki/source-data.ts';
import { collectionOf } from '../../runtime/collection.ts';
import type { Watch } from '../../runtime/watches.ts';
import { distrustProblem, parseDistrust } from '../distrust.ts';
import { type ReadResult, type Source, unusable } from './source.ts';

const inVersion = (version: string): Resource => ({
  group: 'certificates.k8s.io',
  version,
  plural: 'clustertrustbundles',
});

export const NOT_SERVED =
  'this cluster serves no ClusterTrustBundles. Before Kubernetes 1.37, switch on their feature gate and their API on the API server.';

async function newestServed(client: Client, signal: AbortSignal): Promise<Resource | undefined> {
  for (const resource of ['v1', 'v1beta1', 'v1alpha1'].map(inVersion))
    if (await discover(client, resource, signal)) return resource;
  return undefined;
}

/** The version in which the cluster serves ClusterTrustBundles. An upgrade may change that, so it is asked again. */
export const CLUSTER_TRUST_BUNDLE_API: Watch<Resource> = {
  id: 'the version of ClusterTrustBundles',
  start(emit, { client, clock, listerWatcher }, signal) {
    if (!client) return emit({ is: 'found', value: inVersion('v1') });
    void (async (): Promise<void> => {
      let answered = false;
      do {
        try {
          const value = await newestServed(client, signal);
          emit(value ? { is: 'found', value } : { is: 'unserved' });
          answered = true;
        } catch (error) {
          if (!answered) emit({ is: 'failed', cause: messageOf(error) });
        }
        if (listerWatcher.live) await sleep(clock, answered ? MINUTE : 2 * SECOND, signal);
      } while (listerWatcher.live && !signal.aborted);
    })();
  },
};

/** They are few, and public, so one watch serves every target. */
function everyOne(resource: Resource): Watch<ReadonlyMap<string, ReadResult>> {
  return collectionOf(`${nameOf(resource)} ${resource.version}`, { resource }, (object): ReadResult => {
    const what = `ClusterTrustBundle ${object.metadata.name}`;
    const data = readSourceData(Buffer.from(stringAt(object, 'spec', 'trustBundle') ?? ''));
    const distrust = parseDistrust(object.metadata.annotations?.[DISTRUST]);
    return { is: 'read', what, data, distrust, annotationProblem: distrustProblem(what, distrust) };
  });
}

export function clusterTrustBundleSource(name: string): Source {
  const what = `ClusterTrustBundle ${name}`;
  return {
    kind: 'clustertrustbundle',
    id: `clustertrustbundle:${name}`,
    read(get) {
      const api = get(CLUSTER_TRUST_BUNDLE_API);
      const all = api.is === 'found' ? get(everyOne(api.value)) : api;
      switch (all.is) {
        case 'pending':
          return all;
        case 'found':
          return (
            all.value.get(name) ??
            unusable('SourceNotFound', `${what} does not exist. Create it, or correct the name in the annotation.`)
          );
        case 'forbidden':
          return unusable(
            'SourceForbidden',
            `RBAC denies reading ${what}. Grant list and watch on ${nameOf(inVersion('v1'))}.`,
          );
        case 'failed':
          return unusable('WriteFailed', `${what} cannot be read: ${all.cause}. It will be tried again.`);
        default:
          return unusable('SourceNotFound', `${what} does not exist: ${NOT_SERVED}`);
      }
    },
  };
}
