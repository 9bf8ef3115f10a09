import { quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import type { Pod } from '../inputs/objects.ts';

/** A Service that also selects another workload, such as another operator with `control-plane: controller-manager`. */
export function selectorTooWide({ server: { service }, route: { port }, pods = [], peers }: ServerFacts): Finding[] {
  if (!service || !port) return [];
  const { targetPort } = port;
  const handshakes = new Map(peers.map(({ pod, handshake }) => [pod?.name, handshake]));
  // A container may listen on a port that it does not declare.
  const hasPort = ({ name, ports }: Pod): boolean =>
    ports.some((each) => each.port === targetPort || each.name === targetPort) || handshakes.get(name)?.is === 'done';
  const having = new Set(pods.filter(hasPort).map(({ workload }) => workload));
  const strays = pods.filter(({ workload }) => !having.has(workload));
  if (having.size === 0 || strays.length === 0) return [];

  const refuses = strays.some(({ name }) => {
    const handshake = handshakes.get(name);
    return handshake?.is === 'failed' && handshake.failure === 'refused';
  });
  const effect =
    typeof targetPort === 'string'
      ? `no port ${quote(targetPort)}. They get no calls, until one of them gives a port that name`
      : `no port ${targetPort}. The calls that go there ${refuses ? 'are refused' : 'fail, unless they listen on it all the same'}`;
  const others = someOf([...new Set(strays.map(({ workload }) => workload))]);
  const message =
    `Service ${keyOf(service)} selects ${someOf([...having])}, and also the Pods of ${others}, which declare ${effect}. ` +
    "Add a label to its selector that only the webhook's Pods have.";
  return [finding(refuses ? 'error' : 'warning', 'SelectorTooWide', message)];
}
