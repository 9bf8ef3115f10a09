import { isExpired } from '../pki/certificate.ts';
import { whyUnusable } from '../pki/verify/verify.ts';
import { answered } from './dial.ts';
import type { Facts, ServerFacts } from './facts.ts';
import { isHeadless, lacksPort, readyEndpoints } from './route.ts';
import { isBlank } from './server.ts';

/**
 * `failing`: calls fail now, all or some. `verified`: every ready endpoint presented a chain that the API server
 * accepts. `unverified`: neither was seen.
 */
export type ServerState = 'verified' | 'failing' | 'unverified';

function lacksTrust({ server: { bundle, service }, held }: ServerFacts, { now, kubernetesMinor }: Facts): boolean {
  if (held) return held.anchors.every((anchor) => isExpired(anchor, now) || whyUnusable(anchor, kubernetesMinor));
  // The system's roots may do for a URL.
  return bundle !== undefined && (service !== undefined || !isBlank(bundle));
}

function isFailing(server: ServerFacts, facts: Facts): boolean {
  const { route, peers, presented, probe, held } = server;
  return (
    route.service === 'missing' ||
    lacksPort(route) ||
    (route.endpoints !== undefined && readyEndpoints(route).length === 0) ||
    lacksTrust(server, facts) ||
    peers.some(({ handshake }) => handshake.is === 'failed' && answered(handshake)) ||
    (held !== undefined && presented.some(({ verdict }) => verdict.errors.length > 0)) ||
    (!(probe instanceof Error) && probe?.is === 'unreachable') ||
    facts.subject.available?.status === 'False'
  );
}

export function stateOf(server: ServerFacts, facts: Facts): ServerState {
  if (facts.is === 'manifests') return 'unverified';
  if (isFailing(server, facts)) return 'failing';
  const { route, peers, presented, probe, held } = server;
  const seenWhole =
    held !== undefined &&
    route.unread.length === 0 &&
    !isHeadless(route) &&
    !(probe instanceof Error) &&
    peers.length > 0 &&
    peers.every(({ handshake }) => handshake.is === 'done') &&
    presented.every(({ verdict }) => !verdict.unjudged);
  return seenWhole ? 'verified' : 'unverified';
}
