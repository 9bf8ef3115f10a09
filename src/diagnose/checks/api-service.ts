import { printable } from '../../base/text.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';

const MAX_MESSAGE = 400;

function fixFor(reason: string, message: string): string {
  if (reason !== 'FailedDiscoveryCheck') return 'Mend its Service or its Pods.';
  return /: 40[13]\b/.test(message)
    ? "The server does not accept the API server's front-proxy certificate. Bind its ServiceAccount to the Role " +
        'extension-apiserver-authentication-reader in kube-system and the ClusterRole system:auth-delegator, and restart it.'
    : "See the server's log, and that the control plane can reach its port (check --probe).";
}

/** The aggregator's own verdict. While it is False, the API server answers 503 for the whole group. */
export function apiServiceUnavailable(_: ServerFacts, { subject: { available } }: Facts): Finding[] {
  if (available?.status !== false) return [];
  const { reason, message } = available;
  const says = printable(`${reason}: ${message}`.slice(0, MAX_MESSAGE));
  return [finding('error', 'APIServiceUnavailable', `It has Available=False (${says}). ${fixFor(reason, message)}`)];
}
