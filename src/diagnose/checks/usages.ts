// For manifests: a Certificate whose `usages` will make the API server refuse the server's certificate.
import { keyOf } from '../../kube/names.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import type { Similar } from '../inputs/manifests/similar.ts';
import type { CertificateFacts } from '../inputs/objects.ts';

/** Those that the Pods mount. Failing that, any that has the name, if the object's bundle comes from a Secret or Certificate. */
function mayBeServed(
  { server, pods = [] }: ServerFacts,
  { sources }: Facts,
  similar: Similar,
): readonly CertificateFacts[] {
  const named = similar.certificatesFor(server.host);
  const secrets = new Set(pods.flatMap(({ mounts }) => mounts.map(({ secret }) => secret)));
  const mounted = named.filter(
    ({ namespace, secretName }) => secrets.has(secretName) && ['', server.service?.namespace].includes(namespace),
  );
  return mounted.length > 0 || sources.length === 0 ? mounted : named;
}

/** Go applies a CA's extended key usages to all that it signs. */
export function notForServers(facts: Facts, similar: Similar): Finding[] {
  return facts.servers.flatMap((server) => {
    const { bundle, host, prefix, pointer } = server.server;
    const leaves = bundle ? mayBeServed(server, facts, similar) : [];
    const barredBy = (leaf: CertificateFacts): CertificateFacts | undefined =>
      [leaf, ...similar.signersOf(leaf)].find(({ allowsServers }) => !allowsServers);
    const barred = leaves[0] && leaves.every(barredBy) ? barredBy(leaves[0]) : undefined;
    if (!barred || barred.ignored.includes('UnknownAuthority')) return [];
    const which = barred === leaves[0] ? 'it' : 'the certificate under it';
    const message =
      `Certificate ${keyOf(barred)} has extended key usages without "server auth", so the API server will refuse ` +
      `${which} for ${host}. Add "server auth" to its usages.`;
    return [finding('error', 'UnknownAuthority', prefix + message, pointer)];
  });
}
