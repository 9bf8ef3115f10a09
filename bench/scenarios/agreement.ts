// The same situations, put to both injectors in turn. Their bundles must be equal byte for byte.
import { isDeepStrictEqual } from 'node:util';
import { bundlesOf, certificatesIn, eventually, type KubeObject } from '../../harness/index.ts';
import { inParallel } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Section } from '../rows.ts';
import { withTestbed, type Contender, type Testbed } from '../testbed.ts';
import { situations, type Situation } from './situations.ts';

/** Upstream's flags that change what is injected. Every situation is tried under each set. */
const FLAG_SETS = [
  [],
  ['--feature-gates=CAInjectorMerging=false'],
  ['--namespace=kube-public'],
  ['--ignore-namespaces=default'],
  ['--enable-certificates-data-source=false', '--enable-apiservices-injectable=false'],
];

/** For each situation, its target's bundles after the start and after the change. */
async function outcomes(testbed: Testbed, contender: Contender, flags: string[], cases: Situation[]) {
  const { api } = testbed.cluster;
  const objects = cases.flatMap(({ sources, target }) => [...sources, target]);
  const read = (target: KubeObject) => api.get(target).then(bundlesOf);
  const observe = async () => {
    await testbed.quiet();
    return Promise.all(cases.map(({ target }) => read(target)));
  };
  await inParallel(objects, (object) => api.create(object));
  const seen = await testbed.run(contender, { args: flags }, async () => {
    // Under every set of flags this target is injected, which shows that the injector is at work.
    await testbed.arrivals.of([[cases[0].target, testbed.cluster.ca.cert]]);
    const atStart = await observe();
    await inParallel(cases, async ({ later = [], change }) => {
      for (const object of later) await api.create(object);
      await change?.(api);
    });
    const afterChange = await observe();
    return atStart.map((bundles, index) => [bundles, afterChange[index]]);
  });
  await inParallel([...objects, ...cases.flatMap(({ later = [] }) => later)], async (object) => {
    await api.delete(object);
    // A CRD lingers until the API server has removed its finalizer.
    await eventually(async () => !(await api.find(object)));
  });
  return seen;
}

function describe(moments: string[][]): string {
  const bundle = (pem: string) => `[${certificatesIn(pem).map(({ subject }) => subject)}] (${pem.length} bytes)`;
  return moments.map((bundles) => bundles.map(bundle).join(' and ')).join(', then ');
}

export function agreement(ours: Contender, peer: Contender): Promise<Section> {
  return withTestbed(async (testbed) => {
    const cases = await situations();
    const disagreements: string[] = [];
    let [compared, injected] = [0, 0];
    for (const flags of FLAG_SETS) {
      const under = flags.join(' ') || 'default flags';
      progress(`agreement: ${under}`);
      const mine = await outcomes(testbed, ours, flags, cases);
      const theirs = await outcomes(testbed, peer, flags, cases);
      cases.forEach(({ name, target, differsUnder }, index) => {
        if (differsUnder && flags.some((flag) => flag.includes(differsUnder))) return;
        compared++;
        if (!isDeepStrictEqual(mine[index][1], bundlesOf(target))) injected++;
        if (!isDeepStrictEqual(mine[index], theirs[index]))
          disagreements.push(`- ${name}, ${under}: ours ${describe(mine[index])}; peer ${describe(theirs[index])}`);
      });
    }
    const extent = `${cases.length} situations under ${FLAG_SETS.length} sets of flags`;
    return {
      title: 'Agreement with the peer',
      rows: [{ measure: 'cases in which the bundles differ', unit: '', ours: [disagreements.length], limit: 0 }],
      notes: [`${compared} cases, from ${extent}. In ${injected} of them we changed a bundle.`, ...disagreements],
    };
  });
}
