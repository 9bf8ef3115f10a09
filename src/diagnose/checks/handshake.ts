import { groupBy } from '../../base/lists.ts';
import type { ServerFacts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import { describePeers, type Peer } from '../route.ts';
import type { Failure } from '../tls/outcome.ts';

function fixForUnreachable(failure: Failure, { server, probe }: ServerFacts, [peer]: Peer[]): string {
  if (failure === 'no handshake') return 'See that it serves TLS on that port.';
  if (failure === 'alert')
    return "Its log says why. It may have no certificate yet, or take only algorithms that this Node's OpenSSL lacks.";
  if (failure === 'key exchange') return 'The API server has it. To verify the server, use Node 24, as the image does.';
  if (!server.service) return 'The API server may have another way to it; else see that it runs.';
  if (failure === 'forbidden') return 'Ask for get and create on pods/portforward, or run check in a Pod.';
  if (failure === 'forward refused')
    return `A port-forward reaches only a Pod's loopback address. See that the server listens on port ${peer?.port}${probe ? '' : ', or pass --probe'}.`;
  if (failure === 'refused') return `See that the server listens on port ${peer?.port}, on the Pod's own address.`;
  return peer?.pod
    ? 'From outside the cluster it takes a port-forward; inside, a NetworkPolicy may admit the API server alone.'
    : 'That is usual outside the cluster: run check in a Pod, or pass --no-dial.';
}

function describeFailure(
  { failure, cause }: { failure: Failure; cause: string },
  peers: Peer[],
  server: ServerFacts,
): Finding {
  const who = describePeers(peers);
  const one = peers.length === 1;
  if (failure === 'not TLS') {
    const fix = server.server.service ? "make the Service's targetPort its TLS port" : 'put its TLS port in the URL';
    const text = `${who} ${one ? 'answers' : 'answer'} on port ${peers[0]?.port} in plain HTTP, or something else that is not TLS`;
    return finding(
      'error',
      'NotTLS',
      `${text}. The API server always calls with TLS: have the server serve it, or ${fix}.`,
    );
  }
  if (failure === 'malformed') {
    const text = `${who} ${one ? 'presents' : 'present'} a certificate that is not valid DER, so Go ends the handshake`;
    return finding('error', 'UnusableCertificate', `${text}. Issue it again, with cainjector issue or openssl.`);
  }
  const what = ['no handshake', 'alert', 'key exchange'].includes(failure)
    ? `${one ? 'takes a connection from here but completes' : 'take a connection from here but complete'} no TLS handshake`
    : 'cannot be dialled from here';
  const unverified = one ? 'its certificate is' : 'their certificates are';
  const fix = fixForUnreachable(failure, server, peers);
  return finding('warning', 'Unreachable', `${who} ${what} (${cause}), so ${unverified} not verified. ${fix}`);
}

/** Handshakes that gave no certificate. Only an answer that rules out TLS is an error; silence proves nothing. */
export function handshakeFailed(server: ServerFacts): Finding[] {
  const failed = server.peers.flatMap(({ handshake, ...peer }) =>
    handshake.is === 'done' || handshake.failure === 'mismatch' ? [] : [{ ...peer, handshake }],
  );
  return groupBy(({ handshake }) => handshake.failure, failed).map((peers) =>
    describeFailure(peers[0].handshake, peers, server),
  );
}
