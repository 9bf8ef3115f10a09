import { keyOf } from '../../kube/names.ts';
import { SERVICES } from '../../kube/resource.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { notChecked } from '../injection/status.ts';
import { routedEndpoints } from '../route.ts';

const SERVICE_PROXY = { ...SERVICES, plural: 'services/proxy' };

/** What came of the API server's own call, under `--probe`. */
export function apiServerCannotReach({ server: { service }, route, probe, presented }: ServerFacts): Finding[] {
  if (!service || !probe) return [];
  const what = `Service ${keyOf(service)}`;
  if (probe instanceof Error)
    return [
      finding('info', 'NotChecked', notChecked(`The API server's way to ${what} was`, probe, 'get', SERVICE_PROXY)),
    ];
  if (probe.is === 'reached') return [];
  const number = route.port && routedEndpoints(route)[0]?.ports.get(route.port.name);
  const port = number ? `port ${number}` : 'the targetPort';
  const firewall = `open ${port} from the control plane to the Pods, in the firewall or security group and in any NetworkPolicy.`;
  const fix = /connection refused/.test(probe.cause)
    ? `See that the server listens on ${port} on the Pod's own address, not only on localhost; if it does, ${firewall}`
    : `${presented.length > 0 ? 'The server answers from here, so' : 'If the server runs,'} ${firewall}`;
  return [finding('error', 'APIServerCannotReach', `The API server cannot reach ${what} (${probe.cause}). ${fix}`)];
}
