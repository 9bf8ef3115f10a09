// Asks the API server what the caller may do, so that a rotation does not stop halfway for want of a permission.
import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { CERTIFICATES } from '../api/certificate.ts';
import { at } from '../base/json.ts';
import { distinctBy } from '../base/lists.ts';
import { memoize } from '../diagnose/memoize.ts';
import type { Served } from '../diagnose/served.ts';
import type { Settings } from '../injector/settings.ts';
import type { IssuedSecret } from '../injector/target-index.ts';
import { caSecretOf } from '../issuer/stores/secret-store.ts';
import type { Client } from '../kube/client/client.ts';
import {
  apiVersionOf,
  ENDPOINT_SLICES,
  nameOf,
  pathOf,
  PODS,
  type Resource,
  SECRETS,
  SERVICES,
} from '../kube/resource.ts';
import type { Consumer } from '../workloads/consumers.ts';
import { workloadOf, WORKLOADS } from '../workloads/workload.ts';
import { type Issued, secretNameOf } from './issued.ts';
import { paced } from './paced.ts';
import type { RotationSubject } from './subject.ts';

export interface Permission {
  verb: string;
  resource: Resource;
  subresource?: string;
  namespace?: string;
  name?: string;
}

const REVIEWS: Resource = { group: 'authorization.k8s.io', version: 'v1', plural: 'selfsubjectaccessreviews' };

/** For the Secrets and the targets. Finding the subject has already shown that its objects can be read. */
export function neededToRotate(
  { kind, root }: RotationSubject,
  below: readonly Issued[],
  settings: Settings,
  dropOld: boolean,
): Permission[] {
  const secret = secretNameOf(root);
  const secrets = [
    secret,
    ...(kind === 'Secret' ? [caSecretOf(secret)] : []),
    ...(dropOld ? below.map((each) => secretNameOf(each.secret)) : []),
  ];
  const fetched = [...settings.kinds.filter(({ watchMetadata }) => watchMetadata), ...settings.extraTargets];
  return [
    ...secrets.flatMap((name) => ['get', 'update'].map((verb) => ({ verb, resource: SECRETS, ...name }))),
    ...below
      .filter(({ isDenied }) => isDenied)
      .map((each) => ({ verb: 'get', resource: SECRETS, ...secretNameOf(each.secret) })),
    ...[...settings.kinds, ...settings.extraTargets].map(({ resource }) => ({ verb: 'list', resource })),
    ...fetched.map(({ resource }) => ({ verb: 'get', resource })),
  ];
}

/** What could help with the servers that a trial left unverified. One that can be dialled needs no port-forward. */
export function neededToVerify(servers: readonly Served[], mayForward: boolean): Permission[] {
  return servers.flatMap(({ service, isNoPod, unverified, down }) => {
    if (!unverified || down || !service) return [];
    const { namespace } = service;
    const forward = { resource: PODS, subresource: 'portforward', namespace };
    return [
      { verb: 'get', resource: SERVICES, ...service },
      { verb: 'list', resource: ENDPOINT_SLICES, namespace },
      ...(mayForward && !isNoPod ? ['get', 'create'].map((verb) => ({ verb, ...forward })) : []),
    ];
  });
}

/** For `--restart`. Any workload that takes one of the Secrets may turn out to need it. */
export function neededToRestart(secrets: readonly IssuedSecret[], consumers: readonly Consumer[]): Permission[] {
  return [
    ...secrets.flatMap(({ namespace, certificate }) =>
      [PODS, ...(certificate ? [CERTIFICATES] : [])].map((resource) => ({ verb: 'list', resource, namespace })),
    ),
    ...consumers.flatMap((consumer) => {
      const workload = workloadOf(consumer, consumer.pod.namespace);
      if (!workload) return [];
      const { kind, ...name } = workload;
      return ['get', 'patch'].map((verb) => ({ verb, resource: WORKLOADS[kind], ...name }));
    }),
  ];
}

function describe({ verb, resource, subresource, namespace, name }: Permission): string {
  const what = `${nameOf(resource)}${subresource ? `/${subresource}` : ''}${name ? ` ${name}` : ''}`;
  return `${verb} ${what}${namespace ? ` in the namespace ${namespace}` : ''}`;
}

/** Describes those that the caller lacks. What is allowed in the whole cluster, or a whole namespace, is asked once. */
export async function missing(client: Client, permissions: Permission[], signal: AbortSignal): Promise<string[]> {
  const isAllowed = memoize(describe, async ({ resource, ...attributes }: Permission) => {
    const spec = { resourceAttributes: { ...attributes, group: resource.group, resource: resource.plural } };
    const body: V1SelfSubjectAccessReview = {
      apiVersion: apiVersionOf(REVIEWS),
      kind: 'SelfSubjectAccessReview',
      spec,
    };
    const review = await client.json({ method: 'POST', path: pathOf({ resource: REVIEWS }), body, signal });
    return at(review, 'status', 'allowed') === true;
  });
  const answers = await paced(distinctBy(describe, permissions), async (permission) => {
    const inNamespace = { ...permission, name: undefined };
    for (const asked of [{ ...inNamespace, namespace: undefined }, inNamespace, permission])
      if (await isAllowed(asked)) return [];
    return [describe(permission)];
  });
  return answers.flat();
}
