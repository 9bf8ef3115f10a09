// Operators' Certificates, issued and injected by us alone or by cert-manager's three programs.
import { bundlesOf, namespace, type KubeObject } from '../../harness/index.ts';
import type { Expectation } from '../arrivals.ts';
import { ourIssuer, theirIssuer, totalPeakRss, withCrdsOf, type Issuer } from '../issuers.ts';
import { allReady } from '../leaves.ts';
import { operator, type Operator } from '../operators.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Row, Section } from '../rows.ts';
import { above } from '../statistics.ts';
import type { Testbed } from '../testbed.ts';

/** `idle` is the peak RSS after one operator, which has loaded all the code. */
type Cost = Record<'time' | 'memory' | 'idle', number>;

const certificatesOf = (operators: Operator[]): KubeObject[] =>
  operators.flatMap(({ requests }) => requests.filter(({ kind }) => kind === 'Certificate'));

/** What is there before the clock starts: the namespaces and the targets. */
export async function prepare(testbed: Testbed, operators: Operator[]): Promise<void> {
  const { api } = testbed.cluster;
  await inParallel(operators, (each) => api.create(namespace(each.namespace)));
  await inParallel(
    operators.flatMap((each) => each.targets),
    (target) => api.create(target),
  );
  await testbed.serverIdle();
}

/** Milliseconds from the first Issuer's creation until all is issued and injected. */
export async function timeToIssued(testbed: Testbed, operators: Operator[]): Promise<number> {
  const { api } = testbed.cluster;
  const targets = operators.flatMap((each) => each.targets);
  const from = performance.now();
  const [injected, ready] = await Promise.all([
    testbed.arrivals.of(targets.map((target): Expectation => [target, 'CERTIFICATE'])),
    allReady(api, certificatesOf(operators)),
    inParallel(
      operators.flatMap((each) => each.requests),
      (object) => api.create(object),
    ),
  ]);

  await inParallel(operators, async ({ namespace, servingSecret, targets }) => {
    const ca = atob((await api.get(servingSecret)).data['ca.crt']);
    const bundles = (await Promise.all(targets.map((target) => api.get(target)))).flatMap(bundlesOf);
    if (!bundles.every((bundle) => bundle.includes(ca))) throw new Error(`${namespace} got another CA than its own.`);
  });
  return Math.max(injected, ready) - from;
}

export async function install(testbed: Testbed, operators: Operator[]): Promise<number> {
  await prepare(testbed, operators);
  return timeToIssued(testbed, operators);
}

function cost(issuer: Issuer, operators: Operator[]): Promise<Cost> {
  progress(`certificates: ${operators.length} operators, ${issuer.name}`);
  return withCrdsOf(issuer, (testbed) =>
    issuer.run(testbed, async (running) => {
      await install(testbed, [operator(0, 'first')]);
      const idle = totalPeakRss(running);
      const time = await install(testbed, operators);
      await testbed.quiet();
      return { time, memory: totalPeakRss(running), idle };
    }),
  );
}

export async function certificates(options: Options): Promise<Section> {
  const { ours, certManager, rounds, sized } = options;
  const [few, many] = [sized(30), 10 * sized(30)].map((count) => range(count).map((index) => operator(index)));
  const theirs: Cost[] = [];
  const once = await inTurn(rounds, async () => {
    if (certManager) theirs.push(await cost(theirIssuer(certManager), few));
    return cost(ourIssuer(ours), few);
  });
  const tenfold = await inTurn(rounds, () => cost(ourIssuer(ours), many));

  const of = (costs: Cost[], key: keyof Cost): number[] => costs.map((each) => each[key]);
  const added = (costs: Cost[]): number[] => above(of(costs, 'memory'), of(costs, 'idle'));
  const peer = (key: keyof Cost) => certManager && { label: 'cert-manager', samples: of(theirs, key) };
  const [small, large] = [few, many].map(({ length }) => `${length} operators`);
  const rows: Row[] = [
    { measure: `peak RSS, ${small}`, unit: 'MiB', ours: of(once, 'memory'), against: peer('memory'), atMost: '0.45' },
    {
      measure: `all issued and injected, ${small}`,
      unit: 'ms',
      ours: of(once, 'time'),
      against: peer('time'),
      atMost: '2/3',
    },
    { measure: `peak RSS, ${large}`, unit: 'MiB', ours: of(tenfold, 'memory') },
    {
      measure: `added peak RSS, ${large}`,
      unit: 'MiB',
      ours: added(tenfold),
      against: { label: small, samples: added(once) },
      atMost: '10',
    },
    {
      measure: `all issued and injected, ${large}`,
      unit: 'ms',
      ours: of(tenfold, 'time'),
      against: { label: small, samples: of(once, 'time') },
      atMost: '10',
    },
  ];
  const targets = few.flatMap((each) => each.targets).length;
  return {
    title: 'Certificates',
    rows,
    notes: [`${small} have ${certificatesOf(few).length} Certificates and ${targets} targets.`],
  };
}
