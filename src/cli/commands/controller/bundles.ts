// Bundles inside the controller. They are loaded only with --enable-bundles.
import { count, printable } from '../../../base/text.ts';
import type { BundleState } from '../../../bundles/bundle-state.ts';
import { Bundles } from '../../../bundles/bundles.ts';
import { exportBundleGauges } from '../../../bundles/gauges.ts';
import type { Runtime, StartFeature } from './wiring.ts';

/** Prints what would be done for each Bundle and what is wrong with it, whenever that changes. */
function previewPrinter(runtime: Runtime): (state: BundleState) => void {
  const printed = new Map<string, string>();
  return ({ name, copies, problem }) => {
    const all = [...copies.values()];
    if (all.some(({ listState }) => listState === 'pending')) return;
    const changes = all.flatMap((each) => {
      const writes = [...each.jobs.keys()].filter((key) => each.lacks(key)).length;
      return Object.entries({ write: writes, remove: each.jobs.size - writes }).flatMap(([verb, amount]) =>
        amount > 0 ? `would ${verb} ${count(amount, each.kind)}` : [],
      );
    });
    const line = [...changes, ...(problem ? [`${problem.reason}: ${problem.message}`] : [])].join(', ');
    if (line && line !== printed.get(name)) runtime.print(`${printable(`Bundle ${name}: ${line}`)}\n`);
    printed.set(name, line);
  };
}

export const start: StartFeature = (runtime, injector) => {
  const { values, settings, client, listerWatcher, manager, metrics } = runtime;
  const writes = metrics.counter('cainjector_trust_bundle_writes_total', 'Writes and removals of copies.', [
    'kind',
    'result',
  ]);
  for (const result of ['success', 'rejected', 'error']) writes.inc({ kind: 'ConfigMap', result }, 0);
  const bundles = new Bundles(manager, {
    client,
    listerWatcher,
    settings,
    trustNamespace: () => values['trust-namespace'],
    secretTargets: values['secret-targets-enabled'],
    index: injector.index,
    wrote: (kind, result) => writes.inc({ kind, result }),
    reviewed: manager.dryRun ? previewPrinter(runtime) : undefined,
  });
  exportBundleGauges(bundles, metrics);
  return bundles;
};
