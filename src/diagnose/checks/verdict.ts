import { type Chain, nameIn, type Verdict, type VerifyError } from '../../pki/verify/verify.ts';
import { type Finding, finding, type Severity } from '../finding.ts';
import { expiresSoon } from './expiry.ts';

/** The findings in a verdict on a chain. `what` names its leaf, as the subject of a sentence. */
export function verdictFindings(
  what: string,
  { chain, verdict: { errors, unjudged, signer } }: { chain: Chain; verdict: Verdict },
  severity: Severity,
  now: number,
  fixFor = (error: VerifyError): string => error.fix,
): Finding[] {
  if (errors.length > 0)
    return errors.map((error) => finding(severity, error.code, `${what} ${error.text} ${fixFor(error)}`));
  return [
    ...(unjudged ? [finding('info', 'NotChecked', `${what} ${unjudged}`)] : []),
    ...expiresSoon(what, chain[0], now),
    ...(signer ? expiresSoon(`The CA ${nameIn(signer.subject)}`, signer, now) : []),
  ];
}
