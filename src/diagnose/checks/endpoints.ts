import { count, quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { type Endpoint, type Pod, resolvePort, type ServicePort } from '../inputs/objects.ts';
import { routedEndpoints } from '../route.ts';

const NAME_A_PORT = 'Make its targetPort name a port of the Pods.';

const REPLACE = 'See why no new Pod is ready to replace them.';

function namesOf(endpoints: Endpoint[]): string {
  const pods = someOf([...new Set(endpoints.flatMap(({ pod }) => pod?.name ?? []))]);
  return pods && ` (${pods})`;
}

function whyNoneIsReady(endpoints: Endpoint[], port: ServicePort, pods: Pod[] = []): string {
  if (endpoints.some(({ ready }) => ready))
    return `has ready endpoints, but none with its port ${port.name ? quote(port.name) : port.port}. ${NAME_A_PORT}`;
  if (endpoints.length === 0 && pods.length > 0)
    return `has no endpoints. See why its Pods (${someOf(pods.map(({ name }) => name))}) have not started: "kubectl describe pod" says.`;
  if (endpoints.length === 0) return 'has no endpoints. Start its Pods, or make its selector match their labels.';
  const staying = endpoints.filter(({ terminating }) => !terminating);
  if (staying.length === 0) return `has only terminating Pods${namesOf(endpoints)}, and none takes calls. ${REPLACE}`;
  return `has ${count(endpoints.length, 'endpoint')}, and none is ready. See why its Pods${namesOf(staying)} fail their readiness probe.`;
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
  const routed = routedEndpoints(route);
  if (routed.length > 0 && !routed.some(({ ready }) => ready)) {
    const message =
      `Service ${keyOf(service)} has no ready Pod. kube-proxy sends its calls to the terminating ones${namesOf(routed)} ` +
      `until they stop, but an API server with --enable-aggregator-routing does not. ${REPLACE}`;
    return [finding('warning', 'NoEndpoints', message)];
  }
  const why =
    is === 'manifests'
      ? pods && whyNoneWillBe(pods, port, complete)
      : endpoints && routed.length === 0 && whyNoneIsReady(endpoints, port, pods);
  return why ? [finding(complete ? 'error' : 'warning', 'NoEndpoints', `Service ${keyOf(service)} ${why}`)] : [];
}
