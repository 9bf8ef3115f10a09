// For manifests: the fields of Certificates and issuers that nothing will read.
import { readCertificateSpec } from '../../api/certificate-spec.ts';
import { RESOURCES } from '../../api/issuer.ts';
import { at } from '../../base/json.ts';
import { keyOf } from '../../kube/names.ts';
import { ignoredBy } from '../finding.ts';
import type { ManifestIndex } from '../inputs/manifests/manifest-index.ts';
import { readAnyIssuerSpec } from '../issuer-spec.ts';
import type { ReportedFinding } from '../report.ts';

export function unknownFields(index: ManifestIndex): ReportedFinding[] {
  const manifests = Object.values(RESOURCES).flatMap((resource) => index.all(resource));
  return manifests.flatMap(({ kind, object, placeOf }) => {
    if (ignoredBy(object.metadata.annotations).includes('UnknownField')) return [];
    const { warnings } = (kind === 'Certificate' ? readCertificateSpec : readAnyIssuerSpec)(at(object, 'spec'));
    const name = kind === 'ClusterIssuer' ? object.metadata.name : keyOf(object.metadata);
    return warnings.map(({ message }): ReportedFinding => ({
      severity: 'warning',
      code: 'UnknownField',
      message,
      kind,
      name,
      place: placeOf('/spec'),
    }));
  });
}
