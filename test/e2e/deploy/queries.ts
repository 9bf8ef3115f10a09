// Holds the alerts' and the dashboard's queries against a real scrape.
import type { Metrics } from '../../../harness/vitest.ts';

/** The metrics of Bundles and CertificateRequests. standalone.test.ts covers these, and install.test.ts the rest. */
export const OF_STANDALONE = /cainjector_(trust_bundle|certificate_requests|admission)/;

/** The metrics that a query selects, and the labels of ours that it groups by. */
export function needsOf(query: string) {
  const grouped = [...query.matchAll(/by \(([^)]*)\)/g)].flatMap(([, list]) => list.split(', '));
  // The scrape adds these three, and renames ours where they clash.
  const labels = grouped.filter((label) => !['job', 'namespace', 'service'].includes(label));
  return { metrics: query.match(/\w+(?=\{)/g) ?? [], labels: labels.map((label) => label.replace('exported_', '')) };
}

/** The metrics and labels that the queries ask for, and the scrape does not have. */
export function missingIn(scrape: Metrics, queries: string[]) {
  return queries.map(needsOf).flatMap(({ metrics, labels }) => {
    const present = metrics.flatMap((name) => scrape.all(name)).flatMap((sample) => Object.keys(sample.labels));
    const absentLabels = labels.filter((label) => !present.includes(label)).map((label) => `${metrics}{${label}}`);
    return [...metrics.filter((name) => scrape.all(name).length === 0), ...absentLabels];
  });
}
