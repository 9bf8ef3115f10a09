// The kinds in cert-manager's API groups.
import { GROUP } from '../../api/certificate.ts';
import { stringAt } from '../../base/json.ts';
import { nearest, quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { ignoredBy } from '../finding.ts';
import type { Manifest } from '../inputs/manifests/parse.ts';
import type { ReportedFinding } from '../report.ts';
import { findingAbout } from './survey.ts';
import type { IssuerSetup } from './verdicts.ts';

const ACME = `acme.${GROUP}`;
const TRUST_GROUP = `trust.${GROUP}`;

const API_VERSIONS = new Map([
  ...['Certificate', 'Issuer', 'ClusterIssuer', 'CertificateRequest'].map((kind) => [kind, `${GROUP}/v1`] as const),
  ...['Order', 'Challenge'].map((kind) => [kind, `${ACME}/v1`] as const),
  ['Bundle', `${TRUST_GROUP}/v1alpha1`],
]);

/** A kind of one of cert-manager's add-ons, such as approver-policy or an external issuer. */
export function isAddOn(group: string, kind: string): boolean {
  const isItsGroup = (group === GROUP || group.endsWith(`.${GROUP}`)) && !group.endsWith(`.config.${GROUP}`);
  return isItsGroup && !API_VERSIONS.get(kind)?.startsWith(`${group}/`);
}

/** Why no cluster will take this manifest, if it is of cert-manager's own groups. */
export function whyUnknown({ group, kind, object }: Manifest): string | undefined {
  const apiVersion = stringAt(object, 'apiVersion') ?? '';
  if (![GROUP, ACME, TRUST_GROUP, 'certmanager.k8s.io'].includes(group) || API_VERSIONS.get(kind) === apiVersion)
    return undefined;
  const meant = nearest(kind.slice(0, 60), API_VERSIONS.keys()) ?? '';
  return `There is no kind ${quote(kind)} in ${quote(apiVersion)}, so it cannot be applied. The nearest is ${meant} in ${API_VERSIONS.get(meant)}.`;
}

export function unknownKinds(
  manifests: readonly Manifest[],
  setup: Pick<IssuerSetup, 'certificateIssuer' | 'certificateRequests'>,
): ReportedFinding[] {
  return manifests.flatMap((manifest) => {
    const { group, kind, object, placeOf } = manifest;
    const unknown = whyUnknown(manifest);
    const isRequest = group === GROUP && kind === 'CertificateRequest';
    const isUnserved = setup.certificateIssuer && (isRequest ? !setup.certificateRequests : group === ACME);
    const code = unknown ? 'UnknownKind' : 'Unsupported';
    if ((!unknown && !isUnserved) || ignoredBy(object.metadata.annotations).includes(code)) return [];
    const about = { kind, name: keyOf(object.metadata), place: placeOf('/kind') };
    return [
      findingAbout(
        about,
        'error',
        code,
        unknown ??
          `The kind ${kind} needs ${isRequest ? '--enable-certificate-requests (chart: certificateRequests.enabled), or ' : ''}cert-manager.`,
      ),
    ];
  });
}
