// Follows a call as the API server makes it: Service, port, endpoints, and a handshake with whatever is behind them.
import { isIPv6 } from 'node:net';
import { keyOf } from '../kube/names.ts';
import { ENDPOINT_SLICES, SERVICES } from '../kube/resource.ts';
import { someOf } from '../pki/verify/verify.ts';
import { answered, type Destination, type Dialer } from './dial.ts';
import { notChecked } from './injection/status.ts';
import type { Inputs } from './inputs/inputs.ts';
import type { Endpoint, Service, ServicePort } from './inputs/objects.ts';
import type { Server } from './server.ts';
import { offerTo } from './tls/offer.ts';
import type { Handshake } from './tls/outcome.ts';

/** Each part is absent when it does not apply or is not known. */
export interface Route {
  service?: Service | 'missing';
  /** The Service's port that takes the call. */
  port?: ServicePort;
  endpoints?: Endpoint[];
  /** What could not be read, as `NotChecked` messages. */
  unread: string[];
}

export async function resolveRoute({ service: name, port: number }: Server, inputs: Inputs): Promise<Route> {
  if (!name) return { unread: [] };
  const what = `Service ${keyOf(name)}`;
  const service = await inputs.service(name);
  if (service instanceof Error)
    return { unread: [notChecked(`${what} and its server were`, service, 'get', SERVICES)] };
  if (service === 'missing') return { service, unread: [] };
  const port = service.ports.find((each) => each.port === number && each.protocol === 'TCP');
  if (!port || service.externalName) return { service, port, unread: [] };
  const endpoints = await inputs.endpoints(name);
  return endpoints instanceof Error
    ? { service, port, unread: [notChecked(`The endpoints of ${what} were`, endpoints, 'list', ENDPOINT_SLICES)] }
    : { service, port, endpoints, unread: [] };
}

export function serviceOf({ service }: Route): Service | undefined {
  return service === 'missing' ? undefined : service;
}

/** The API server dials an ExternalName at the port that it was given, declared or not. */
export function lacksPort(route: Route): boolean {
  const service = serviceOf(route);
  return service !== undefined && !service.externalName && !route.port;
}

export function isHeadless(route: Route): boolean {
  return serviceOf(route)?.clusterIp === 'None';
}

/**
 * The endpoints to which kube-proxy sends the port's calls: the ready ones, or with none of those, the terminating ones
 * that still serve. A dual-stack Pod counts once, by the family of the cluster IP.
 */
export function routedEndpoints(route: Route): Endpoint[] {
  const { endpoints = [], port } = route;
  const withPort = endpoints.filter(({ ports }) => port && ports.has(port.name));
  const ready = withPort.filter((endpoint) => endpoint.ready);
  const routed = ready.length > 0 ? ready : withPort.filter(({ terminating }) => terminating === 'serving');
  const isPrimary = ({ address }: Endpoint): boolean => isIPv6(address) === isIPv6(serviceOf(route)?.clusterIp ?? '');
  const distinct = new Map<string, Endpoint>();
  for (const endpoint of routed) {
    const id = endpoint.pod ? keyOf(endpoint.pod) : endpoint.address;
    if (!distinct.has(id) || isPrimary(endpoint)) distinct.set(id, endpoint);
  }
  return [...distinct].sort(([a], [b]) => a.localeCompare(b)).map(([, endpoint]) => endpoint);
}

/** One place that a call can end up, and what a handshake there showed. */
export interface Peer extends Destination {
  handshake: Handshake;
}

/** Such as `Pod shop/a`, `Pods shop/a, shop/b`, or the host where no Pod is known. */
export function describePeers(peers: readonly Destination[]): string {
  const pods = peers.flatMap(({ pod }) => (pod ? [keyOf(pod)] : []));
  if (pods.length === peers.length) return `${pods.length === 1 ? 'Pod' : 'Pods'} ${someOf(pods)}`;
  const describe = ({ pod, host, address, port }: Destination): string =>
    pod ? `Pod ${keyOf(pod)}` : `${host}:${port}${address === host ? '' : ` (${address})`}`;
  return someOf(peers.map(describe));
}

/** Dials every endpoint that gets calls. Where the endpoints are not known, it dials the cluster IP, which reaches just one. */
export async function dialRoute(
  server: Server,
  route: Route,
  { dial, clusterIpFallback }: Dialer,
  kubernetesMinor?: number,
): Promise<Peer[]> {
  const { host } = server;
  const offer = offerTo(server, kubernetesMinor);
  const peerAt = async (destination: Destination): Promise<Peer> => ({
    ...destination,
    handshake: await dial(destination, offer),
  });
  const at = (address: string): Promise<Peer> => peerAt({ address, port: server.port, host });
  const service = serviceOf(route);
  if (!server.service) return [await at(host)];
  if (service?.externalName) return [await at(service.externalName)];
  if (!service || !route.port) return [];
  const clusterIp = isHeadless(route) ? undefined : service.clusterIp;
  const routed = routedEndpoints(route);
  // A lone endpoint that is no Pod is dialled as the API server dials it.
  if (!route.endpoints || (routed.length === 1 && !routed[0]?.pod)) return clusterIp ? [await at(clusterIp)] : [];

  const { name } = route.port;
  const peers = await Promise.all(
    routed.map(({ address, ports, pod }) => peerAt({ address, port: ports.get(name) || server.port, host, pod })),
  );
  if (!clusterIp || !clusterIpFallback || peers.length === 0 || peers.some(({ handshake }) => answered(handshake)))
    return peers;
  const fallback = await at(clusterIp);
  if (!answered(fallback.handshake)) return peers;
  // With one endpoint it is certain who answered. With more, each of them stays unverified.
  const [only, ...others] = peers;
  return only && others.length === 0 ? [{ ...only, handshake: fallback.handshake }] : [...peers, fallback];
}
