import { isExpired } from '../pki/certificate.ts';
import { whyUnusable } from '../pki/verify/verify.ts';
import type { Facts, ServerFacts } from './facts.ts';
import { isHeadless, lacksPort, type Peer, routedEndpoints, serviceOf } from './route.ts';
import { isBlank } from './server.ts';
import type { Obstacle } from './tls/outcome.ts';

/**
 * `failing`: calls fail now, all or some. `verified`: every endpoint that gets calls took the API server's TLS
 * settings, and presented a chain that it accepts. `unverified`: neither was seen.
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
    (route.endpoints !== undefined && routedEndpoints(route).length === 0) ||
    lacksTrust(server, facts) ||
    (!(probe instanceof Error) && probe?.is === 'unreachable') ||
    facts.subject.available?.status === false
  );
}

/** The best state that a server can be in, with this in the way. */
function stateBehind(
  obstacle: Obstacle | undefined,
  { server: { role } }: ServerFacts,
  { subject }: Facts,
): ServerState {
  if (!obstacle) return 'verified';
  if (obstacle.is !== 'client certificate') return obstacle.is === 'mismatch' ? 'failing' : 'unverified';
  if (role === 'conversion webhook') return 'failing';
  return subject.available?.status === true ? 'verified' : 'unverified';
}

function stateOfPeer(peer: Peer, server: ServerFacts, facts: Facts): ServerState {
  const { route, presented, probe, held } = server;
  const { handshake } = peer;
  if (handshake.is === 'failed')
    return ['not TLS', 'malformed', 'mismatch'].includes(handshake.failure) ? 'failing' : 'unverified';
  const atBest = stateBehind(handshake.obstacle, server, facts);
  const verdict = held && presented.find(({ peers }) => peers.includes(peer))?.verdict;
  if (atBest === 'failing' || verdict?.errors.length) return 'failing';
  if (!verdict) return 'unverified';
  const routeIsSeen =
    route.unread.length === 0 && !isHeadless(route) && !serviceOf(route)?.nodeLocal && !(probe instanceof Error);
  return routeIsSeen && !verdict.unjudged ? atBest : 'unverified';
}

/** One for each ready Pod or other endpoint that was dialled, or a single one if there is none. */
export function endpointStates(server: ServerFacts, facts: Facts): ServerState[] {
  if (facts.is === 'manifests') return ['unverified'];
  const states = server.peers.map((peer) => stateOfPeer(peer, server, facts));
  if (states.length === 0) states.push('unverified');
  return failsEverywhere(server, facts) ? states.fill('failing') : states;
}

/** That of its worst endpoint. */
export function stateOf(server: ServerFacts, facts: Facts): ServerState {
  const states = endpointStates(server, facts);
  return states.includes('failing') ? 'failing' : states.includes('unverified') ? 'unverified' : 'verified';
}
