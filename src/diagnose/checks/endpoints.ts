import { count, quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { type Endpoint, type Pod, resolvePort, type ServicePort } from '../inputs/objects.ts';
import { readyEndpoints } from '../route.ts';

const NAME_A_PORT = 'Make its targetPort name a port of the Pods.';

function whyNoneIsReady(endpoints: Endpoint[], port: ServicePort): string {
  if (endpoints.some(({ ready }) => ready))
    return `has ready endpoints, but none with its port ${port.name ? quote(port.name) : port.port}. ${NAME_A_PORT}`;
  if (endpoints.length === 0) return 'has no endpoints. Start its Pods, or make its selector match their labels.';
  const pods = someOf([...new Set(endpoints.flatMap(({ pod }) => pod?.name ?? []))]);
  return `has ${count(endpoints.length, 'endpoint')}, and none is ready. See why its Pods${pods && ` (${pods})`} fail their readiness probe.`;
}

function whyNoneWillBe(pods: Pod[], { targetPort }: ServicePort, complete: boolean): string | undefined {
  if (pods.length === 0)
    return complete ? "selects no workload among the files. Make its selector match the Pods' labels." : undefined;
  if (pods.some((pod) => resolvePort(pod, targetPort))) return undefined;
  const workloads = someOf(pods.map(({ workload }) => workload));
  return `has the targetPort ${quote(String(targetPort))}, which is no port of ${workloads}. ${NAME_A_PORT}`;
}

/** Whether a ready Pod stands behind the port, or for manifests whether one can. */
export function noEndpoints({ server: { service }, route, pods }: ServerFacts, { is, complete }: Facts): Finding[] {
  const { port, endpoints } = route;
  if (!service || !port) return [];
  const why =
    is === 'manifests'
      ? pods && whyNoneWillBe(pods, port, complete)
      : endpoints && readyEndpoints(route).length === 0 && whyNoneIsReady(endpoints, port);
  return why ? [finding(complete ? 'error' : 'warning', 'NoEndpoints', `Service ${keyOf(service)} ${why}`)] : [];
}
