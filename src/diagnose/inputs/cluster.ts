import { CERTIFICATES } from '../../api/certificate.ts';
import { RESOURCES } from '../../api/issuer.ts';
import { at, listAt, stringAt } from '../../base/json.ts';
import type { Client } from '../../kube/client/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { EVENTS } from '../../kube/events.ts';
import { isNamespaceName, isObjectName, keyOf, type NamespacedName, type ObjectName } from '../../kube/names.ts';
import {
  ENDPOINT_SLICES,
  ENDPOINTS,
  NAMESPACES,
  NETWORK_POLICIES,
  pathOf,
  PODS,
  type Resource,
  SECRETS,
  SERVICES,
} from '../../kube/resource.ts';
import type { Query, Transform } from '../../kube/watch/list.ts';
import { lookUp } from '../../kube/watch/lister-watcher.ts';
import type { CheckContext } from '../context.ts';
import { existing, writersOf } from '../issuance.ts';
import { toLabels } from '../../kube/labels.ts';
import { memoize } from '../memoize.ts';
import type { Inputs, Lookup } from './inputs.ts';
import {
  type Endpoint,
  fromEndpoints,
  fromEndpointSlice,
  toCertificate,
  toIssuer,
  toNetworkPolicy,
  toPod,
  toSecret,
  toService,
} from './objects.ts';

/** Reads each object at most once, so make a new one for each run. `listerWatcher` is usually `listOnce(client)`. */
export function clusterInputs(context: Pick<CheckContext, 'listerWatcher' | 'signal'>): Inputs {
  function byName<T>(resource: Resource, transform: Transform<T>): (name: ObjectName) => Lookup<T> {
    return memoize(keyOf, async ({ namespace, name }) => {
      // No object has an illegal name, and no such text may reach a URL.
      if (!isObjectName(name) || (namespace !== undefined && !isNamespaceName(namespace))) return 'missing';
      const found = await lookUp(context, { resource, namespace, name }, transform);
      if (found instanceof Error) return hasStatus(found, 404) ? 'missing' : found;
      return found[0] ?? 'missing';
    });
  }

  function lister<T>(transform: Transform<T>): (query: Query) => Promise<T[] | Error> {
    return memoize(JSON.stringify, (query: Query) => lookUp(context, query, transform));
  }

  /**
   * EndpointSlices decide, as they do for kube-proxy. Where there are none, or they may not be read, the Endpoints
   * object does: older API servers route by it, and it is mirrored into slices.
   */
  async function readEndpoints({ namespace, name }: NamespacedName): Promise<Endpoint[] | Error> {
    const labelSelector = `kubernetes.io/service-name=${name}`;
    const slices = await lookUp(context, { resource: ENDPOINT_SLICES, namespace, labelSelector }, fromEndpointSlice);
    if (Array.isArray(slices) && slices.length > 0) return slices.flat();
    const endpoints = await lookUp(context, { resource: ENDPOINTS, namespace, name }, fromEndpoints);
    if (Array.isArray(endpoints) && endpoints.length > 0) return endpoints.flat();
    // With no Endpoints object, slices that could not be read may still exist.
    return slices instanceof Error ? slices : [];
  }

  const [pods, policies] = [lister(toPod), lister(toNetworkPolicy)];
  const secret = byName(SECRETS, toSecret);
  const namespaces = byName(NAMESPACES, ({ metadata }) => toLabels(metadata.labels));
  const [issuer, clusterIssuer] = [byName(RESOURCES.Issuer, toIssuer), byName(RESOURCES.ClusterIssuer, toIssuer)];
  return {
    is: 'cluster',
    complete: true,
    service: byName(SERVICES, toService),
    endpoints: memoize<NamespacedName, Promise<Endpoint[] | Error>>(keyOf, readEndpoints),
    pods: (namespace, selector) =>
      pods({ resource: PODS, namespace, labelSelector: [...selector].map((pair) => pair.join('=')).join() }),
    networkPolicies: (namespace) => policies({ resource: NETWORK_POLICIES, namespace }),
    namespaceLabels: (name) => namespaces({ name }),
    secret,
    certificate: byName(CERTIFICATES, toCertificate),
    issuer: ({ kind, namespace, name }) => (kind === 'Issuer' ? issuer({ namespace, name }) : clusterIssuer({ name })),
    // The Secret's annotations name whoever wrote it, so nothing has to be listed.
    async claimants(name) {
      const writers = writersOf(existing(await secret(name))?.annotations ?? {});
      return writers.map((writer) => ({ ...writer, namespace: name.namespace }));
    },
  };
}

/** Some of the Service issuer's problems show only to the controller. Events that cannot be read add nothing. */
export function serviceWarnings(client: Client, signal: AbortSignal): NonNullable<Inputs['lastWarning']> {
  return memoize(keyOf, async ({ namespace, name }: NamespacedName) => {
    const query = { fieldSelector: `involvedObject.kind=Service,involvedObject.name=${name},source=cainjector` };
    const path = pathOf({ resource: EVENTS, namespace });
    const events = listAt(await client.json({ method: 'GET', path, query, signal }).catch(() => undefined), 'items');
    // Times are whole seconds. Within one, the later write has the higher version.
    const rank = (event: unknown): string =>
      `${stringAt(event, 'lastTimestamp')} ${stringAt(event, 'metadata', 'resourceVersion')?.padStart(20, '0')}`;
    const last = events.sort((a, b) => rank(a).localeCompare(rank(b))).at(-1);
    const [reason = '', message, time] = ['reason', 'message', 'lastTimestamp'].map((key) => stringAt(last, key));
    const isWarning = at(last, 'type') === 'Warning' || reason === 'AwaitingTrust';
    return isWarning ? { reason, message: `${message} (Told by the controller at ${time}.)` } : undefined;
  });
}
