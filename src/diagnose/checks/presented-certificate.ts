import { keyOf } from '../../kube/names.ts';
import type { VerifyError } from '../../pki/verify/verify.ts';
import type { Facts, PresentedChain, ServerFacts } from '../facts.ts';
import type { Finding } from '../finding.ts';
import { mayMountSecret, restartAdvice, whoPresents } from './presenter.ts';
import { verdictFindings } from './verdict.ts';
import { isWrongServer } from './wrong-server.ts';

/** A server that merely has not loaded its new certificate needs a restart, and no change to the bundle. */
function fixFor(error: VerifyError, presented: PresentedChain, server: ServerFacts): string {
  const { intended, held } = server;
  const [leaf] = presented.chain;
  const restart = restartAdvice(presented, server);
  if (intended && intended.verdict.errors.length === 0 && intended.chain[0].sha256 !== leaf.sha256) {
    const fix = mayMountSecret(presented, server)
      ? restart
      : 'mount and serve it there, or take that Pod out of the Service';
    return `Secret ${keyOf(intended.secret)} holds a good one: ${fix}.`;
  }
  // Helm's genCA makes a new CA and a new certificate at each upgrade, and leaves the Pods running.
  const isBundleNewer = held?.anchors.every(({ notBefore }) => notBefore >= leaf.notBefore);
  if (error.code !== 'UnknownAuthority' || intended || !isBundleNewer || !server.server.service) return error.fix;
  return `If the CA and the server's Secret were replaced together, ${restart}. If not: ${error.fix}`;
}

/** Whether the API server accepts what each Pod presents. */
export function presentedCertificate(server: ServerFacts, { now }: Facts): Finding[] {
  return server.presented
    .filter((presented) => !isWrongServer(presented, server))
    .flatMap((presented) =>
      verdictFindings(`The certificate that ${whoPresents(presented, server)}`, presented, 'error', now, (error) =>
        fixFor(error, presented, server),
      ),
    );
}
