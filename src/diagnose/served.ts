// What every ready Pod behind some targets serves now. `rotate` waits on this.
import PQueue from 'p-queue';
import { distinctBy } from '../base/lists.ts';
import type { TargetKind } from '../injector/targets/kinds.ts';
import type { Client } from '../kube/client/client.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { listOnce, lookUp } from '../kube/watch/lister-watcher.ts';
import type { Chain } from '../pki/verify/verify.ts';
import { type Dialer, dialerFor, type DialMode, type DialOptions } from './dial.ts';
import { notChecked } from './injection/status.ts';
import { clusterInputs } from './inputs/cluster.ts';
import type { Inputs } from './inputs/inputs.ts';
import { describePeers, dialRoute, lacksPort, type Peer, resolveRoute, type Route, routedEndpoints } from './route.ts';
import { type Server, serversOf } from './server.ts';

/** It has either `chain` or `unverified`. */
export interface Served {
  /** `Pod NS/NAME`, a host and port, or the Service or target that could not be followed. */
  what: string;
  /** The name that the API server asks for; empty when the target could not be read. */
  host: string;
  /** The Service that is called, unless the target has a URL. */
  service?: NamespacedName;
  pod?: NamespacedName;
  /** It was dialled at an address that is no Pod's, so a port-forward cannot reach it. */
  isNoPod?: boolean;
  chain?: Chain;
  /** Why no certificate was seen, as a sentence. */
  unverified?: string;
  /** The Service does not exist or has no ready endpoint, so no call works now whatever is served. */
  down?: boolean;
}

const CONCURRENT_TARGETS = 16;

/** A Pod that is being deleted still gets calls until every kube-proxy has heard of that, so it counts while it answers. */
async function dialLeaving(server: Server, route: Route, dialer: Dialer): Promise<Peer[]> {
  const routed = routedEndpoints(route);
  const leaving = (route.endpoints ?? []).filter((each) => each.terminating && each.pod && !routed.includes(each));
  if (leaving.length === 0) return [];
  const endpoints = leaving.map((each) => ({ ...each, ready: true }));
  const peers = await dialRoute(server, { ...route, endpoints }, { ...dialer, clusterIpFallback: false });
  return peers.filter(({ handshake }) => handshake.is === 'done');
}

async function servedAt(server: Server, inputs: Inputs, dialer: Dialer): Promise<Served[]> {
  const { host, service } = server;
  const what = service ? `Service ${keyOf(service)}` : host;
  const route = await resolveRoute(server, inputs);
  if (route.unread[0]) return [{ what, host, service, unverified: route.unread[0] }];
  const down = (why: string): Served[] => [{ what, host, service, unverified: `${what} ${why}.`, down: true }];
  if (route.service === 'missing') return down('does not exist');
  if (lacksPort(route)) return down(`has no TCP port ${server.port}`);
  if (route.endpoints && routedEndpoints(route).length === 0) return down('has no ready endpoint');
  const peers = (await Promise.all([dialRoute, dialLeaving].map((dial) => dial(server, route, dialer)))).flat();
  if (peers.length === 0)
    return [{ what, host, service, unverified: `${what} is headless, and its endpoint is no Pod.` }];
  return peers.map(({ handshake, ...peer }) => {
    const who = describePeers([peer]);
    const served = { what: who, host, service, pod: peer.pod, isNoPod: !peer.pod };
    return handshake.is === 'done'
      ? { ...served, chain: handshake.chain }
      : { ...served, unverified: `${who} completed no TLS handshake (${handshake.cause}).` };
  });
}

/** Reads and dials afresh on each call. A target that is gone, or that verifies no certificate, adds nothing. */
export async function servedBy<T extends { kind: TargetKind; name: string }>(
  client: Client,
  targets: readonly T[],
  options: DialOptions & { dial: DialMode; env: Record<string, string | undefined> },
): Promise<Map<T, Served[]>> {
  const context = { listerWatcher: listOnce(client), signal: options.signal };
  const [inputs, dialer] = [clusterInputs(context), dialerFor(options.dial, client, options)];
  const behind = async ({ kind, name }: T): Promise<Served[]> => {
    const { resource } = kind;
    const found = await lookUp(context, { resource, name }, (object) => serversOf(kind, object));
    const what = `${kind.kind} ${name}`;
    if (found instanceof Error)
      return [{ what, host: '', unverified: notChecked(`${what} was`, found, 'get', resource) }];
    const servers = found.flat().filter(({ bundle }) => bundle);
    const served = await Promise.all(servers.map((server) => servedAt(server, inputs, dialer)));
    // Two ports of one Pod may serve different certificates, and both count.
    return distinctBy(({ what, host, chain }) => `${what} ${host} ${chain?.[0].sha256}`, served.flat());
  };
  const queue = new PQueue({ concurrency: CONCURRENT_TARGETS });
  return new Map(await queue.addAll(targets.map((target) => async () => [target, await behind(target)] as const)));
}
