// Peak memory where Node itself, many CRDs or large bundles decide it.
import { fileURLToPath } from 'node:url';
import { caSecret, fromSecret, makeCa, validatingWebhook, withCa } from '../../harness/index.ts';
import { TARGET_LABEL, type Expectation } from '../arrivals.ts';
import { naming, type Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { publicBundle } from '../public-bundle.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { withTestbed, type Contender, type Testbed } from '../testbed.ts';
import { addUnrelatedCrds, describeSize } from '../unrelated.ts';
import { addTargets } from './side-by-side.ts';

const BARE_NODE = fileURLToPath(new URL('../bare-node.mjs', import.meta.url));

async function peakAfterStart(testbed: Testbed, contender: Contender): Promise<number> {
  await testbed.reset();
  return testbed.run(contender, {}, async (injector) => {
    await testbed.timeToInjected(injector);
    await testbed.quiet();
    return injector.peakRss();
  });
}

/** A row for each Node, beside the peer. */
async function besidePeer(options: Options, atMost: string, peak: (contender: Contender) => Promise<number>) {
  const { onEachNode, peer, rounds } = options;
  const against = peer && { label: 'peer', samples: await inTurn(rounds, () => peak(peer)) };
  const rows: Row[] = [];
  for (const ours of onEachNode) {
    const samples = await inTurn(rounds, () => peak(ours));
    rows.push({ measure: naming('peak RSS', ours), unit: 'MiB', ours: samples, against, atMost });
  }
  return rows;
}

export function floor(options: Options): Promise<Section> {
  progress('floor');
  return withTestbed(async (testbed) => {
    await addTargets(testbed, options);
    const rows: Row[] = [];
    for (const ours of options.onEachNode) {
      const bare = await inTurn(options.rounds, () =>
        testbed.run({ name: 'peer', command: [ours.command[0], BARE_NODE] }, {}, async (node) => {
          await node.waitForLog('ADDED');
          await testbed.quiet();
          return node.peakRss();
        }),
      );
      const samples = await inTurn(options.rounds, () => peakAfterStart(testbed, ours));
      const against = { label: 'bare Node', samples: bare };
      const atMost = ours.nodeVersion.startsWith('24.') ? '1.2' : '1.25';
      rows.push({ measure: naming('peak RSS', ours), unit: 'MiB', ours: samples, against, atMost });
    }
    return { title: 'Against a bare Node', rows, notes: [`${testbed.workload.targets.length} targets.`] };
  });
}

export function amongCrds(options: Options): Promise<Section> {
  progress('crds');
  return withTestbed(async (testbed) => {
    await addTargets(testbed, options);
    // Serving this many would cost the API server gigabytes, and an injector reads the same either way.
    const crds = await addUnrelatedCrds(testbed.cluster.api, options.sized(2_000), { served: false });
    const rows = await besidePeer(options, '1/10', (contender) => peakAfterStart(testbed, contender));
    const notes = [`The small cluster, and ${figure(crds.length)} unrelated CRDs, each ${describeSize(crds[0])}.`];
    return { title: 'Many CRDs', rows, notes };
  });
}

export function largeBundles(options: Options): Promise<Section> {
  progress('bundles');
  return withTestbed(async (testbed) => {
    const { api } = testbed.cluster;
    const [roots, first, second] = await Promise.all([publicBundle(), makeCa(), makeCa()]);
    const source = caSecret(roots + first.cert);
    const metadata = { annotations: fromSecret(source), labels: { [TARGET_LABEL]: 'true' } };
    const count = options.sized(19);

    const rows = await besidePeer(options, '1', async (contender) => {
      const targets = range(count).map(() => validatingWebhook({ ...metadata, webhooks: 5 }));
      const holding = ({ cert }: { cert: string }) => targets.map((target): Expectation => [target, cert]);
      await api.apply(source);
      await inParallel(targets, (target) => api.create(target));
      const peak = await testbed.run(contender, {}, async (injector) => {
        await testbed.arrivals.of(holding(first));
        await testbed.quiet();
        await testbed.time(() => api.apply(withCa(source, roots + second.cert)), holding(second));
        await testbed.quiet();
        return injector.peakRss();
      });
      await inParallel(targets, (target) => api.delete(target));
      return peak;
    });
    const notes = [
      `150 public roots (${figure(roots.length / 1000)} KB) and one CA, in ${count} configurations of 5 webhooks.`,
    ];
    return { title: 'Large bundles', rows, notes };
  });
}
