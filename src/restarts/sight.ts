// What one round of handshakes shows of a server, and which of its Pods that proves to be stale. Pure.
import { firstToExpire } from '../diagnose/checks/expiry.ts';
import { isWrongServer } from '../diagnose/checks/wrong-server.ts';
import type { Facts, ServerFacts } from '../diagnose/facts.ts';
import { serviceOf } from '../diagnose/route.ts';
import type { Server } from '../diagnose/server.ts';
import { endpointStates } from '../diagnose/state.ts';
import { describe } from '../injector/targets/target.ts';
import { type Chain, covers, type Trust } from '../pki/verify/verify.ts';
import { aboutToExpireAt, type Need, revisionOf, type RunningPod, type TlsSecret } from './need.ts';

export interface PodSight {
  name: string;
  address: string;
  /** The SHA-256 of the certificate that it presented. */
  leaf?: string;
  fails: boolean;
  /** It presented another certificate than its Secret holds. */
  isStale: boolean;
  urgentAt: number;
}

export interface ServerSight extends Pick<Server, 'host' | 'interceptors'> {
  /** Such as `ValidatingWebhookConfiguration shop`. */
  target: string;
  /** Of its Service. */
  namespace?: string;
  /** What the API server trusts for it now. */
  trust?: Trust;
  kubernetesMinor?: number;
  /** Some or all of its calls fail now. */
  fails: boolean;
  /** The Secret beside its Pods that it is meant to serve, and what that holds. */
  stored?: { secret: string; chain: Chain };
  pods: PodSight[];
  /** Why its Pods are not known. */
  unread?: string;
}

function sightOf(each: ServerFacts, facts: Facts): ServerSight {
  const { server, route, peers, presented, intended, held } = each;
  const namespace = server.service?.namespace;
  // A Pod takes Secrets from its own namespace alone, so no other namespace's Secret can have it restarted.
  const own = intended?.secret.namespace === namespace && !intended?.isAnothers ? intended : undefined;
  const isExpected = [facts.subject, serviceOf(route)].some((object) => object?.ignored.includes('StaleServer'));
  const states = endpointStates(each, facts);
  const pods = peers.flatMap((peer, index): PodSight[] => {
    if (!peer.pod) return [];
    const shown = presented.find((chain) => chain.peers.includes(peer));
    const leaf = shown?.chain[0];
    const isStored = each.stored.some(({ chain }) => chain[0].sha256 === leaf?.sha256);
    const expiring = firstToExpire([leaf, shown?.verdict.signer]);
    // Calls that would fail with the Secret's certificate too are no reason to interrupt the Pod's other callers.
    const isCurable = shown?.verdict.errors.length && !own?.verdict.errors.length;
    const urgentAt = isCurable ? 0 : expiring ? aboutToExpireAt(expiring) : Infinity;
    const isStale = Boolean(own && shown && !isStored && !isExpected && !isWrongServer(shown, each));
    return [
      {
        name: peer.pod.name,
        address: peer.address,
        leaf: leaf?.sha256,
        fails: states[index] === 'failing',
        isStale,
        urgentAt,
      },
    ];
  });
  return {
    target: describe(facts.subject),
    host: server.host,
    interceptors: server.interceptors,
    namespace,
    trust: held,
    kubernetesMinor: facts.kubernetesMinor,
    fails: states.includes('failing'),
    stored: own && { secret: own.secret.name, chain: own.chain },
    pods,
    unread: route.unread[0],
  };
}

export function sightsOf(facts: Facts): ServerSight[] {
  return facts.servers.map((server) => sightOf(server, facts));
}

/** Whoever may write an EndpointSlice can put any Pod's name to an address, so both must fit. */
export function sightOfPod({ namespace, pods }: ServerSight, pod: RunningPod): PodSight | undefined {
  if (namespace !== pod.namespace) return undefined;
  return pods.find(({ name, address }) => name === pod.name && pod.addresses.includes(address));
}

/** Whether the server would present this Secret's certificate, if its Pods loaded it. */
export function isFor({ chain, name }: TlsSecret, { host, stored }: ServerSight): boolean {
  return stored?.secret === name || (chain !== undefined && covers(chain[0], host));
}

/** `dueAt` gives the end of a Pod's time to load a certificate. */
export function staleServerNeeds(
  servers: readonly ServerSight[],
  pods: readonly RunningPod[],
  secrets: ReadonlyMap<string, TlsSecret>,
  dueAt: (id: string, revision: string) => number,
): Need[] {
  return servers.flatMap((server) => {
    const secret = secrets.get(server.stored?.secret ?? '');
    const leaf = secret?.chain?.[0];
    // If it has changed since the handshakes, they prove nothing of it.
    if (!secret || !leaf || leaf.sha256 !== server.stored?.chain[0].sha256) return [];
    const revision = revisionOf([leaf]);
    const taking = pods.filter((pod) => pod.secrets.includes(secret.name));
    return taking.flatMap((pod): Need[] => {
      const { isStale, urgentAt = Infinity, leaf: served } = sightOfPod(server, pod) ?? {};
      // A Pod that has moved on to some other certificate does reload, so its time starts again.
      const id = `${pod.uid} ${served}`;
      return isStale ? [{ cause: 'StaleServer', pod, secret, revision, dueAt: dueAt(id, revision), urgentAt }] : [];
    });
  });
}
