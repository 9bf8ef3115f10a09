// What a `vault` issuer needs besides a valid spec. Pure.
import { VAULT_IS_OFF } from '../../issuer/signers/types.ts';
import type { ReportedFinding } from '../report.ts';
import { findingAbout, issuerFor, issuersIn, type Survey } from './survey.ts';

/** For manifests, and a controller without the flag. In a cluster the issuer's status says so. */
export function vaultsTurnedOff(survey: Survey): ReportedFinding[] {
  const used = new Set(survey.certificates.all.map((certificate) => issuerFor(certificate, survey)));
  return issuersIn(survey)
    .filter(({ vault, ignored }) => vault && !ignored.includes('Unsupported'))
    .map((issuer) => findingAbout(issuer.about, used.has(issuer) ? 'error' : 'warning', 'Unsupported', VAULT_IS_OFF));
}

/** A Role that was bound to cert-manager's ServiceAccount does not pass to ours. */
export function vaultGrants(survey: Survey): ReportedFinding[] {
  return issuersIn(survey).flatMap(({ about, vault }) => {
    if (!vault?.serviceAccount) return [];
    const message =
      `It logs in to Vault as ServiceAccount ${vault.serviceAccount}. Its certificates are renewed only once the Role that ` +
      "lets cert-manager create that account's tokens is bound to cainjector's ServiceAccount too.";
    return [findingAbout(about, 'warning', 'IssuerNotReady', message)];
  });
}
