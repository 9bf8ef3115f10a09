import { someOf } from '../../pki/verify/verify.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { type NetworkPolicy, type Pod, resolvePort } from '../inputs/objects.ts';
import { selects } from '../../kube/labels.ts';

function opens({ ports }: NetworkPolicy, pod: Pod, number: number): boolean {
  return ports.some(({ port, endPort }) => {
    if (port === undefined) return true;
    const first = resolvePort(pod, port);
    return first !== undefined && number >= first && number <= (endPort ?? first);
  });
}

/**
 * Policies select the Pods, and none opens their port to anyone. It is a warning, since a network plugin may not
 * enforce policies, or may exempt the control plane.
 */
export function networkPolicyBlocks({ server, route: { port }, pods = [], policies = [] }: ServerFacts): Finding[] {
  if (!server.service || !port) return [];
  const { namespace } = server.service;
  return pods.flatMap((pod) => {
    const number = resolvePort(pod, port.targetPort);
    const selecting = policies.filter(({ podSelector }) => selects(podSelector, pod.labels));
    if (pod.hostNetwork || !number || selecting.length === 0 || selecting.some((each) => opens(each, pod, number)))
      return [];
    const names = someOf(selecting.map(({ name }) => `${namespace}/${name}`));
    const mixedUp = selecting.some((each) => opens(each, pod, port.port))
      ? ` A policy names the Pod's port, not the Service's ${port.port}.`
      : '';
    const message =
      `NetworkPolicy ${names} isolates the Pods of ${pod.workload}, and no rule admits their port ${number}.${mixedUp} ` +
      `Add an ingress rule with ports: [{port: ${number}}].`;
    return [finding('warning', 'NetworkPolicyBlocks', message)];
  });
}
