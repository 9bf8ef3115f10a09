import { SYNCED } from '../api/bundle.ts';
import { conditionOf } from '../api/status.ts';
import type { Metrics, Sample } from '../serving/metrics.ts';
import type { Bundles } from './bundles.ts';

/** A standby exports them too, from the stored condition and its own watches. */
export function exportBundleGauges(bundles: Bundles, metrics: Metrics): void {
  const ours = (): Bundles['states'] => (bundles.pause ? [] : bundles.states);
  metrics.gauge('cainjector_trust_bundle_synced', 'Whether a Bundle is synced, and why not.', ['name', 'reason'], () =>
    ours().map(({ name, object, condition }) => {
      const stored = conditionOf(object, SYNCED);
      const { status, reason = 'Pending' } = condition ?? (stored?.isStale ? undefined : stored) ?? {};
      return [{ name, reason: status ? '' : reason }, Number(status === true)];
    }),
  );
  metrics.gauge('cainjector_trust_bundle_copies', "A Bundle's copies, by state.", ['name', 'kind', 'state'], () =>
    ours().flatMap(({ name, wantedCopies }) =>
      wantedCopies.flatMap((copies) => {
        const lacking = [...copies.jobs.values()].filter(({ key }) => copies.lacks(key));
        const failed = lacking.filter(({ failure }) => failure).length;
        return Object.entries({ current: copies.current, pending: lacking.length - failed, failed }).map(
          ([state, amount]): Sample<'name' | 'kind' | 'state'> => [{ name, kind: copies.kind, state }, amount],
        );
      }),
    ),
  );
  metrics.gauge('cainjector_trust_bundles_paused', 'Why no Bundle is written; always 1.', ['reason'], () =>
    typeof bundles.pause === 'object' ? [[{ reason: bundles.pause.reason }, 1]] : [],
  );
}
