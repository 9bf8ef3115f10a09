// Both injectors in turn on one cluster, which grows from small to large between the comparisons.
import type { Options } from '../options.ts';
import { range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section, type Unit } from '../rows.ts';
import { withTestbed, type Testbed } from '../testbed.ts';
import { addLastApplied, addUnrelated, addUnrelatedCrds, describeSize } from '../unrelated.ts';
import { barePatches, life, meteredStart, statusAndReady } from './trial.ts';

type Trial = Omit<Awaited<ReturnType<typeof life>>, 'bundles'> & Awaited<ReturnType<typeof meteredStart>>;

interface Samples {
  ours: Trial[];
  peer: Trial[];
  bare: number[];
  status: { ready: number; status: number }[];
}

const BARE = 'bare patches';
const READ = 'read until all is injected';

/** What is compared with the peer, and the most that the ratio may be on the large cluster. */
const COMPARED: [key: keyof Trial, measure: string, unit: Unit, atMost: string][] = [
  ['peakRss', 'peak RSS', 'MiB', '1/3'],
  ['bytes', READ, 'MiB', '1/5'],
  ['start', 'start to all injected', 'ms', '1/2'],
  ['fanOut', 'one change to all targets', 'ms', '2/3'],
  ['p50', 'one change to one target, p50', 'ms', '1'],
  ['p99', 'one change to one target, p99', 'ms', '1'],
];

const COUNTED: [key: keyof Trial, measure: string][] = [
  ['restartWrites', 'writes after a restart'],
  ['churnRequests', 'requests from unrelated churn'],
];

/** Four fifths of the sources have a single target each. The other targets share the rest. */
export function addTargets({ workload }: Testbed, { sized }: Options): Promise<void> {
  const [alone, shared] = [sized(40), sized(10)];
  const sourceOf = (target: number) => (target < alone ? target : alone + (target % shared));
  return workload.add(Math.max(sized(200), alone + 2 * shared), alone + shared, sourceOf);
}

async function sample(testbed: Testbed, name: string, options: Options): Promise<Samples> {
  const { ours, peer, rounds } = options;
  const samples: Samples = { ours: [], peer: [], bare: [], status: [] };
  for (const round of range(rounds)) {
    const order = !peer ? [ours] : round % 2 === 0 ? [peer, ours] : [ours, peer];
    for (const contender of order) {
      progress(`${name}: round ${round + 1} of ${rounds}, ${contender.name}`);
      const { bundles, ...lived } = await life(testbed, contender, options);
      if (contender === ours) samples.bare.push(...(await barePatches(testbed, bundles)));
      samples[contender.name].push({ ...lived, ...(await meteredStart(testbed, contender)) });
      if (contender === ours && name === 'large') samples.status.push(await statusAndReady(testbed, ours));
    }
  }
  return samples;
}

function rowsOf({ ours, peer, bare, status }: Samples, small?: Samples): Row[] {
  const of = (trials: Trial[], key: keyof Trial) => trials.flatMap((trial) => trial[key]);
  const beside = (key: keyof Trial) => ({
    ours: of(ours, key),
    against: peer.length > 0 ? { label: 'peer', samples: of(peer, key) } : undefined,
  });
  const versus = (key: keyof Trial, label: string, samples: number[], atMost: string): Row => {
    const [, measure, unit] = COMPARED.find(([compared]) => compared === key)!;
    return { measure, unit, ours: of(ours, key), against: { label, samples }, atMost };
  };
  const rows: Row[] = [
    ...COMPARED.map(([key, measure, unit, atMost]) => ({ measure, unit, atMost, ...beside(key) })),
    ...COUNTED.map(([key, measure]): Row => ({ measure, unit: '', limit: 0, ...beside(key) })),
    versus('fanOut', BARE, bare, '1.25'),
  ];
  if (small) rows.push(versus('peakRss', 'small cluster', of(small.ours, 'peakRss'), '1.15'));
  if (status.length > 0) {
    const against = { label: 'start to ready', samples: status.map(({ ready }) => ready) };
    rows.push({ measure: '`status`', unit: 'ms', ours: status.map((each) => each.status), against, atMost: '2' });
  }
  return rows;
}

export function sideBySide(options: Options, report: (section: Section) => void): Promise<void> {
  const { scenarios, sized } = options;
  return withTestbed(async (testbed) => {
    const { api } = testbed.cluster;
    await addTargets(testbed, options);
    const small = scenarios.has('small') ? await sample(testbed, 'small', options) : undefined;
    if (small) {
      const { targets, sources } = testbed.workload;
      // The targets against the peer are set for the large cluster.
      const rows = rowsOf(small).map((row) => (row.against?.label === BARE ? row : { ...row, atMost: undefined }));
      report({ title: 'Small cluster', rows, notes: [`${targets.length} targets on ${sources.length} sources.`] });
    }
    if (!scenarios.has('large') && !scenarios.has('applied')) return;

    progress('adding the unrelated Secrets and CRDs');
    await addUnrelated(api, 'Secret', sized(10_000));
    const crds = await addUnrelatedCrds(api, sized(500));
    if (scenarios.has('large')) {
      const added = `${figure(sized(10_000))} unrelated Secrets and ${crds.length} unrelated CRDs`;
      const notes = [`The small cluster, and ${added}. One CRD is ${describeSize(crds[0])}.`];
      report({ title: 'Large cluster', rows: rowsOf(await sample(testbed, 'large', options), small), notes });
    }
    if (!scenarios.has('applied')) return;

    progress('adding last-applied-configuration to the CRDs');
    await addLastApplied(api, crds);
    const title = 'Large cluster, applied on the client side';
    // The annotation is metadata, which every injector has to read, so the bytes have no target here.
    const rows = rowsOf(await sample(testbed, 'applied', options), small);
    const notes = ['Each CRD has a copy of itself in its `last-applied-configuration` annotation.'];
    report({ title, notes, rows: rows.map((row) => (row.measure === READ ? { ...row, atMost: undefined } : row)) });
  });
}
