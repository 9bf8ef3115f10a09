import { at, listAt, stringAt } from '../base/json.ts';
import { count, quote } from '../base/text.ts';
import type { NamespacedName } from '../kube/names.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { type Remark, remark } from './finding.ts';
import type { ServicePort } from './service.ts';
import { notChecked } from './injection/status.ts';
import { lookUp, type CheckContext } from './context.ts';

/** Addresses that share their ports: an EndpointSlice, or a subset of an Endpoints object. */
export interface Backends {
  portNames: string[];
  ready: number;
  unready: number;
}

const SLICES: Resource = { group: 'discovery.k8s.io', version: 'v1', plural: 'endpointslices' };
const ENDPOINTS: Resource = { group: '', version: 'v1', plural: 'endpoints' };

function portNamesOf(holder: unknown): string[] {
  return listAt(holder, 'ports').map((port) => stringAt(port, 'name') ?? '');
}

function fromSlice(slice: KubeObject): Backends {
  const endpoints = listAt(slice, 'endpoints');
  const unready = endpoints.filter((endpoint) => at(endpoint, 'conditions', 'ready') === false).length;
  return { portNames: portNamesOf(slice), ready: endpoints.length - unready, unready };
}

function fromEndpoints(endpoints: KubeObject): Backends[] {
  return listAt(endpoints, 'subsets').map((subset) => ({
    portNames: portNamesOf(subset),
    ready: listAt(subset, 'addresses').length,
    unready: listAt(subset, 'notReadyAddresses').length,
  }));
}

/**
 * EndpointSlices decide, as they do for kube-proxy. Where there are none, or they may not be read, the Endpoints object
 * does: older API servers route by it, and it is mirrored into slices.
 */
export async function readBackends(
  world: CheckContext,
  { namespace, name }: NamespacedName,
): Promise<Backends[] | Error> {
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const slices = await lookUp(world, { resource: SLICES, namespace, labelSelector }, fromSlice);
  if (Array.isArray(slices) && slices.length > 0) return slices;
  const endpoints = await lookUp(world, { resource: ENDPOINTS, namespace, name }, fromEndpoints);
  // With no Endpoints object, slices that could not be read may still exist.
  return Array.isArray(endpoints) && endpoints.length > 0 ? endpoints.flat() : slices;
}

export function endpointRemarks(what: string, backends: Backends[] | Error, port: ServicePort): Remark[] {
  if (backends instanceof Error)
    return [remark('info', 'NotChecked', notChecked(`The endpoints of ${what} were`, backends, 'list', SLICES))];
  const ready = backends.filter((each) => each.ready > 0);
  if (ready.some(({ portNames }) => portNames.includes(port.name))) return [];
  const unready = backends.reduce((sum, each) => sum + each.unready, 0);
  const why =
    ready.length > 0
      ? `has ready endpoints, but none with its port ${port.name ? quote(port.name) : port.port}. Make its targetPort name a port of the Pods.`
      : unready > 0
        ? `has ${count(unready, 'endpoint')}, and none is ready. See why its Pods fail their readiness probe.`
        : 'has no endpoints. Start its Pods, or make its selector match their labels.';
  return [remark('error', 'NoEndpoints', `${what} ${why}`)];
}
