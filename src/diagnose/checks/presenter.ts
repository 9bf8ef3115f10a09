// What the checks of presented certificates share.
import type { PresentedChain, ServerFacts } from '../facts.ts';
import type { Pod } from '../inputs/objects.ts';
import { describePeers } from '../route.ts';

/** Such as `Pod shop/a presents`, or `webhook.shop.svc presents` where the endpoint is not known. */
export function whoPresents({ peers }: PresentedChain, { server, peers: all }: ServerFacts): string {
  const who = all.length === 1 && !peers[0]?.pod ? server.host : describePeers(peers);
  return `${who} ${peers.length === 1 ? 'presents' : 'present'}`;
}

function podsOf({ peers }: PresentedChain, { pods = [] }: ServerFacts): Pod[] {
  const names = new Set(peers.map(({ pod }) => pod?.name));
  return pods.filter(({ name }) => names.has(name));
}

/** False if the Pods that present the chain are known, and none of them mounts the server's Secret. */
export function mayMountSecret(presented: PresentedChain, server: ServerFacts): boolean {
  const pods = podsOf(presented, server);
  const mountsIt = ({ mounts }: Pod): boolean => mounts.some(({ secret }) => secret === server.intended?.secret.name);
  return pods.length === 0 || pods.some(mountsIt);
}

/** Such as `restart the Pods (kubectl -n shop rollout restart deployment/webhook)`. */
export function restartAdvice(presented: PresentedChain, facts: ServerFacts): string {
  const { server } = facts;
  const operands = [...new Set(podsOf(presented, facts).flatMap(({ restartable }) => restartable ?? []))].join(' ');
  if (!server.service) return 'restart the server';
  return `restart the Pods${operands && ` (kubectl -n ${server.service.namespace} rollout restart ${operands})`}`;
}
