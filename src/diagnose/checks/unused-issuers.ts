// An issuer that no Certificate names may still serve CertificateRequests or an Ingress, which need cert-manager.
import { CERTIFICATES } from '../../api/certificate.ts';
import { keyOf } from '../../kube/names.ts';
import { ISSUERS } from '../inputs/inputs.ts';
import type { ManifestIndex } from '../inputs/manifests/manifest-index.ts';
import { toCertificate, toIssuer } from '../inputs/objects.ts';
import type { ReportedFinding } from '../report.ts';

/** Those that the built-in issuer does not support. Any other issuer is reported with its Certificates. */
export function unusedIssuers(index: ManifestIndex): ReportedFinding[] {
  const used = new Set(
    index.all(CERTIFICATES).map(({ object }) => {
      const { issuer } = toCertificate(object);
      return issuer && index.find(ISSUERS[issuer.kind], { namespace: object.metadata.namespace, name: issuer.name });
    }),
  );
  const unused = Object.values(ISSUERS).flatMap((resource) => index.all(resource).filter((each) => !used.has(each)));
  return unused.flatMap(({ kind, object, placeOf }): ReportedFinding[] => {
    const { problem, ignored } = toIssuer(object);
    if (problem?.reason !== 'Unsupported' || ignored.includes('Unsupported')) return [];
    const name = kind === 'Issuer' ? keyOf(object.metadata) : object.metadata.name;
    const message = `${kind} ${name}: ${problem.message}`;
    return [{ severity: 'warning', code: 'Unsupported', message, kind, name, place: placeOf('/spec') }];
  });
}
