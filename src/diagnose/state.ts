import { isExpired } from '../pki/certificate.ts';
import { whyUnusable } from '../pki/verify/verify.ts';
import { answered } from './dial.ts';
import type { Facts, ServerFacts } from './facts.ts';
import { isHeadless, lacksPort, type Peer, readyEndpoints } from './route.ts';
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

/** Whichever Pod takes the call, it fails. */
function failsEverywhere(server: ServerFacts, facts: Facts): boolean {
  const { route, probe } = server;
  return (
    route.service === 'missing' ||
    lacksPort(route) ||
    (route.endpoints !== undefined && readyEndpoints(route).length === 0) ||
    lacksTrust(server, facts) ||
    (!(probe instanceof Error) && probe?.is === 'unreachable') ||
    facts.subject.available?.status === 'False'
  );
}

function stateOfPeer(peer: Peer, { route, presented, probe, held }: ServerFacts): ServerState {
  if (peer.handshake.is === 'failed') return answered(peer.handshake) ? 'failing' : 'unverified';
  const verdict = held && presented.find(({ peers }) => peers.includes(peer))?.verdict;
  if (!verdict) return 'unverified';
  if (verdict.errors.length > 0) return 'failing';
  const routeIsSeen = route.unread.length === 0 && !isHeadless(route) && !(probe instanceof Error);
  return routeIsSeen && !verdict.unjudged ? 'verified' : 'unverified';
}

/** One for each ready Pod or other endpoint that was dialled, or a single one if there is none. */
export function endpointStates(server: ServerFacts, facts: Facts): ServerState[] {
  if (facts.is === 'manifests') return ['unverified'];
  const states = server.peers.map((peer) => stateOfPeer(peer, server));
  if (states.length === 0) states.push('unverified');
  return failsEverywhere(server, facts) ? states.fill('failing') : states;
}

/** That of its worst endpoint. */
export function stateOf(server: ServerFacts, facts: Facts): ServerState {
  const states = endpointStates(server, facts);
  return states.includes('failing') ? 'failing' : states.includes('unverified') ? 'unverified' : 'verified';
}
