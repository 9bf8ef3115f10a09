// Ten times the targets and sources.
import { makeCa } from '../../harness/index.ts';
import { naming, type Options, type Ours } from '../options.ts';
import { inTurn } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { above, ratios } from '../statistics.ts';
import { withTestbed, type Testbed } from '../testbed.ts';
import { barePatches } from './trial.ts';

interface Costs {
  /** On the first Node. */
  time: number[];
  /** For each Node. */
  memory: number[][];
}

async function start(testbed: Testbed, ours: Ours): Promise<{ time: number; memory: number }> {
  const hasTargets = testbed.workload.targets.length > 0;
  if (hasTargets) await testbed.reset();
  return testbed.run(ours, {}, async (injector) => {
    const time = await (hasTargets ? testbed.timeToInjected(injector) : injector.timeToReady());
    await testbed.quiet();
    return { time, memory: injector.peakRss() };
  });
}

async function costs(testbed: Testbed, { onEachNode, rounds }: Options): Promise<Costs> {
  progress(`scale: ${testbed.workload.targets.length} targets`);
  const starts = [];
  // Memory varies little, so one round is enough on the further Nodes.
  for (const ours of onEachNode)
    starts.push(await inTurn(starts.length === 0 ? rounds : 1, () => start(testbed, ours)));
  return { time: starts[0].map(({ time }) => time), memory: starts.map((each) => each.map(({ memory }) => memory)) };
}

/** The bare patches that give every target one new CA, as a start does. */
async function bareStarts(testbed: Testbed, count: number): Promise<number[]> {
  return barePatches(testbed, await inTurn(count + 1, async () => testbed.workload.expecting((await makeCa()).cert)));
}

export function scale(options: Options): Promise<Section> {
  const [targets, sources] = [options.sized(200), options.sized(100)];
  return withTestbed(async (testbed) => {
    const idle = await costs(testbed, options);
    await testbed.workload.add(targets, sources);
    const once = await costs(testbed, options);
    const bareOnce = await bareStarts(testbed, options.changes.fanOut);
    await testbed.workload.add(9 * targets, 9 * sources);
    const tenfold = await costs(testbed, options);
    const bareTenfold = await bareStarts(testbed, options.rounds);

    const [few, many] = [targets, 10 * targets].map((count) => `${figure(count)} targets`);
    const rows: Row[] = [
      { measure: 'start to ready, no targets', unit: 'ms', ours: idle.time },
      {
        measure: `start to all injected, ${many}`,
        unit: 'ms',
        ours: tenfold.time,
        against: { label: few, samples: once.time },
      },
      // The API server's own cost for each write grows with the number of webhooks and CRDs.
      {
        measure: 'growth of the added time',
        unit: '×',
        ours: ratios(above(tenfold.time, idle.time), above(once.time, idle.time)),
        against: { label: 'bare patches', samples: ratios(bareTenfold, bareOnce) },
        atMost: '1',
      },
      {
        measure: `added peak RSS, ${many}`,
        unit: 'MiB',
        ours: above(tenfold.memory[0], idle.memory[0]),
        against: { label: few, samples: above(once.memory[0], idle.memory[0]) },
        atMost: '10',
      },
      ...options.onEachNode.flatMap((ours, node): Row[] => [
        {
          measure: naming(`peak RSS, ${many}`, ours),
          unit: 'MiB',
          ours: tenfold.memory[node],
          against: { label: 'no targets', samples: idle.memory[node] },
        },
        {
          measure: naming('for each further target', ours),
          unit: 'KiB',
          ours: above(tenfold.memory[node], once.memory[node]).map((mib) => (mib * 1024) / (9 * targets)),
          limit: 15,
        },
      ]),
    ];
    return { title: 'Ten times the targets', rows, notes: ['There is one source for every two targets.'] };
  });
}
