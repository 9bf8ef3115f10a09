import { BUNDLES, readBundleSpec } from '../../api/bundle.ts';
import { ignoredBy } from '../finding.ts';
import type { ManifestIndex } from '../inputs/manifests/manifest-index.ts';
import type { ReportedFinding } from '../report.ts';

/** The Bundles among the manifests that neither we nor trust-manager would fulfil. */
export function invalidBundles(index: ManifestIndex): ReportedFinding[] {
  return index.all(BUNDLES).flatMap(({ object, placeOf }): ReportedFinding[] => {
    const { name, annotations } = object.metadata;
    const { problem } = readBundleSpec(object);
    if (!problem || ignoredBy(annotations).includes('InvalidSpec')) return [];
    return [
      {
        kind: 'Bundle',
        name,
        place: placeOf('/spec'),
        severity: 'error',
        code: 'InvalidSpec',
        message: problem.message,
      },
    ];
  });
}
