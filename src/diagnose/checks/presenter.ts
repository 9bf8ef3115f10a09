// Wording that the checks of presented certificates share.
import type { PresentedChain, ServerFacts } from '../facts.ts';
import { describePeers } from '../route.ts';

/** Such as `Pod shop/a presents`, or `webhook.shop.svc presents` where the endpoint is not known. */
export function whoPresents({ peers }: PresentedChain, { server, peers: all }: ServerFacts): string {
  const who = all.length === 1 && !peers[0]?.pod ? server.host : describePeers(peers);
  return `${who} ${peers.length === 1 ? 'presents' : 'present'}`;
}

/** Such as `restart the Pods (kubectl -n shop rollout restart deployment/webhook)`. */
export function restartAdvice({ peers }: PresentedChain, { server, pods = [] }: ServerFacts): string {
  const names = new Set(peers.map(({ pod }) => pod?.name));
  const workloads = new Set(pods.filter(({ name }) => names.has(name)).map(({ workload }) => workload));
  const restartable = [...workloads].filter((workload) => /^(Deployment|StatefulSet|DaemonSet) /.test(workload));
  const operands = restartable.map((workload) => workload.toLowerCase().replace(' ', '/')).join(' ');
  if (!server.service) return 'restart the server';
  return `restart the Pods${operands && ` (kubectl -n ${server.service.namespace} rollout restart ${operands})`}`;
}
