// Servers that the API server cannot call, or may not be able to, whatever their certificate.
import { groupBy } from '../../base/lists.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { describePeers, type Peer } from '../route.ts';
import type { Server } from '../server.ts';
import type { Mismatch, Obstacle } from '../tls/outcome.ts';

function obstacleOf({ handshake }: Peer): Obstacle | undefined {
  return handshake.is === 'done' || handshake.failure === 'mismatch' ? handshake.obstacle : undefined;
}

function fixFor({ about }: Mismatch, { host }: Server): string {
  if (about === 'protocol') return 'Have it serve HTTP/1.1 too.';
  if (about === 'name') return `Have it serve ${host}.`;
  return "Allow TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM; X25519 or P-256; and its library's usual signature algorithms.";
}

/** An aggregated API gets the front proxy's certificate, and its `Available` condition says how that went. */
function clientCertificate(who: string, { role }: Server, { subject }: Facts): Finding[] {
  const start = `The server at ${who} requires a client certificate`;
  if (role === 'aggregated API') {
    const message = `${start}. Whether it takes the API server's was not checked: it has no Available condition yet.`;
    return subject.available ? [] : [finding('info', 'NotChecked', message)];
  }
  if (role === 'conversion webhook') {
    const message = `${start}, and the API server never sends one to a conversion webhook. Make it optional there.`;
    return [finding('error', 'ClientCertificateRequired', message)];
  }
  const message =
    `${start}, so it is not verified. The API server sends one only if its --admission-control-config-file names a ` +
    'kubeconfig with one for this webhook. See that it does, or make the certificate optional.';
  return [finding('warning', 'ClientCertificateRequired', message)];
}

function describe(obstacle: Obstacle, peers: Peer[], server: Server, facts: Facts): Finding[] {
  const who = describePeers(peers);
  if (obstacle.is === 'client certificate') return clientCertificate(who, server, facts);
  if (obstacle.is === 'hangs up') {
    const message = `The server at ${who} does not wait for a request after the TLS handshake, so it is not verified. See its log, and that it serves HTTP/1.1.`;
    return [finding('warning', 'Unreachable', message)];
  }
  const message = `The server at ${who} ${obstacle.text}, so the API server cannot call it. ${fixFor(obstacle, server)}`;
  return [finding('error', 'TLSMismatch', message)];
}

export function obstacles({ server, peers, presented }: ServerFacts, facts: Facts): Finding[] {
  // A server whose key Go cannot use refuses Go's offer too. The key is the cause.
  const unusable = presented.filter(({ verdict }) => verdict.errors.some(({ code }) => code === 'UnusableCertificate'));
  const explained = new Set(unusable.flatMap((each) => each.peers));
  const blocked = peers.flatMap((peer) => {
    const obstacle = obstacleOf(peer);
    return obstacle && !explained.has(peer) ? [{ ...peer, obstacle }] : [];
  });
  const groups = groupBy(({ obstacle }) => JSON.stringify(obstacle), blocked);
  return groups.flatMap((group) => describe(group[0].obstacle, group, server, facts));
}
