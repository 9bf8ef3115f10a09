import { timestamp } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { covers } from '../../pki/verify/verify.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { mayMountSecret, restartAdvice, whoPresents } from './presenter.ts';
import { isWrongServer } from './wrong-server.ts';

/** A Pod that presents an older certificate than its Secret holds. Its calls fail when that one expires. */
export function staleServer(server: ServerFacts): Finding[] {
  const { intended, stored } = server;
  if (!intended || !covers(intended.chain[0], server.server.host)) return [];
  const [held] = intended.chain;
  return server.presented.flatMap((presented) => {
    const [served] = presented.chain;
    const isNewer = (served.notBefore - held.notBefore || served.notAfter - held.notAfter) > 0;
    const isStored = stored.some(({ chain }) => chain[0].sha256 === served.sha256);
    // Such a Pod never had the Secret's certificate, and no restart would give it that.
    const isForeign =
      presented.verdict.errors.some(({ code }) => code === 'UnknownAuthority') && !mayMountSecret(presented, server);
    if (isNewer || isStored || isForeign || isWrongServer(presented, server)) return [];
    const message =
      `${whoPresents(presented, server)} an older certificate (it expires at ${timestamp(served.notAfter)}) than ` +
      `Secret ${keyOf(intended.secret)} holds (${timestamp(held.notAfter)}). Unless the Secret changed in the last ` +
      `two minutes, the server does not reload it: ${restartAdvice(presented, server)}, and have it watch its ` +
      'certificate files.';
    return [finding('error', 'StaleServer', message)];
  });
}
