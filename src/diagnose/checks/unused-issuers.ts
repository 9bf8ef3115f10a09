// An issuer that no Certificate names may still serve CertificateRequests or an Ingress, which need cert-manager.
import { CERTIFICATES } from '../../api/certificate.ts';
import { RESOURCES } from '../../api/issuer.ts';
import { keyOf } from '../../kube/names.ts';
import type { ManifestIndex } from '../inputs/manifests/manifest-index.ts';
import { toCertificate, toIssuer } from '../inputs/objects.ts';
import type { ReportedFinding } from '../report.ts';

/** Those that the built-in issuer does not support. Any other issuer is reported with its Certificates. */
export function unusedIssuers(index: ManifestIndex): ReportedFinding[] {
  const used = new Set(
    index.all(CERTIFICATES).map(({ object }) => {
      const { issuer } = toCertificate(object);
      return issuer && index.find(RESOURCES[issuer.kind], issuer);
    }),
  );
  const unused = [...index.all(RESOURCES.Issuer), ...index.all(RESOURCES.ClusterIssuer)].filter(
    (each) => !used.has(each),
  );
  return unused.flatMap(({ kind, object, placeOf }): ReportedFinding[] => {
    const { problem, ignored } = toIssuer(object);
    if (problem?.reason !== 'Unsupported' || ignored.includes('Unsupported')) return [];
    const name = kind === 'Issuer' ? keyOf(object.metadata) : object.metadata.name;
    const message = `${kind} ${name}: ${problem.message}`;
    return [{ severity: 'warning', code: 'Unsupported', message, kind, name, place: placeOf('/spec') }];
  });
}
