// Operators' Certificates, issued and injected by us alone or by cert-manager's three programs.
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import { bundlesOf, eventually, namespace, type Api, type KubeObject } from '../../harness/index.ts';
import type { Expectation } from '../arrivals.ts';
import { installCertManagerCrds, startCertManager } from '../cert-manager.ts';
import { operator, type Operator } from '../operators.ts';
import type { CertManager, Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Row, Section } from '../rows.ts';
import { above } from '../statistics.ts';
import { EVERYTHING, peakRssOf, withTestbed, type Testbed } from '../testbed.ts';

/** `idle` is the peak RSS after one operator, which has loaded all the code. */
type Cost = Record<'time' | 'memory' | 'idle', number>;

const certificatesOf = (operators: Operator[]): KubeObject[] =>
  operators.flatMap(({ requests }) => requests.filter(({ kind }) => kind === 'Certificate'));

/** Resolves with the `performance.now()` at which the last of these Certificates became Ready. */
async function allReady(api: Api, certificates: KubeObject[]): Promise<number> {
  const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;
  const missing = new Set(certificates.map(keyOf));
  const signal = AbortSignal.timeout(300_000);
  while (!signal.aborted) {
    for await (const { object } of await api.watch('Certificate', { signal })) {
      const conditions: KubeObject[] = object.status?.conditions ?? [];
      if (conditions.some(({ type, status }) => type === 'Ready' && status === 'True')) missing.delete(keyOf(object));
      if (missing.size === 0) return performance.now();
    }
  }
  throw new Error(`${missing.size} Certificates never became Ready, such as ${[...missing][0]}.`);
}

/** Milliseconds from the first Issuer's creation until all is issued and injected. */
async function install(testbed: Testbed, operators: Operator[]): Promise<number> {
  const { api } = testbed.cluster;
  const targets = operators.flatMap((each) => each.targets);
  await inParallel(operators, (each) => api.create(namespace(each.namespace)));
  await inParallel(targets, (target) => api.create(target));
  await testbed.serverIdle();

  const from = performance.now();
  const [injected, ready] = await Promise.all([
    testbed.arrivals.of(targets.map((target): Expectation => [target, 'CERTIFICATE'])),
    allReady(api, certificatesOf(operators)),
    // Refused until cert-manager's webhook is up, which the first operator waits out.
    inParallel(
      operators.flatMap((each) => each.requests),
      (object) => eventually(() => api.create(object)),
    ),
  ]);

  await inParallel(operators, async ({ namespace, servingSecret, targets }) => {
    const ca = atob((await api.get(servingSecret)).data['ca.crt']);
    const bundles = (await Promise.all(targets.map((target) => api.get(target)))).flatMap(bundlesOf);
    if (!bundles.every((bundle) => bundle.includes(ca))) throw new Error(`${namespace} got another CA than its own.`);
  });
  return Math.max(injected, ready) - from;
}

async function cost(testbed: Testbed, pids: number[], operators: Operator[]): Promise<Cost> {
  const peak = (): number => pids.reduce((sum, pid) => sum + peakRssOf(pid), 0);
  await install(testbed, [operator(0, 'first')]);
  const idle = peak();
  const time = await install(testbed, operators);
  await testbed.quiet();
  return { time, memory: peak(), idle };
}

function ourCost({ ours }: Options, operators: Operator[]): Promise<Cost> {
  progress(`certificates: ${operators.length} operators`);
  const args = ['--enable-certificate-issuer'];
  return withTestbed((testbed) => testbed.run(ours, { args }, ({ pid }) => cost(testbed, [pid], operators)), {
    permissions: EVERYTHING,
    installCrds: installCertificateCrds,
  });
}

function theirCost(certManager: CertManager, operators: Operator[]): Promise<Cost> {
  progress(`certificates: ${operators.length} operators, cert-manager`);
  const measure = async (testbed: Testbed): Promise<Cost> => {
    const programs = await startCertManager(testbed.cluster, certManager);
    const ended = programs.map(async (program) => {
      await program.exited;
      throw new Error(`${program.commandLine} ended:\n${program.tail()}`);
    });
    const pids = programs.map(({ pid }) => pid);
    try {
      return await Promise.race([cost(testbed, pids, operators), ...ended]);
    } finally {
      await Promise.all(programs.map((program) => program.kill()));
    }
  };
  return withTestbed(measure, {
    permissions: EVERYTHING,
    installCrds: (api) => installCertManagerCrds(api, certManager),
  });
}

export async function certificates(options: Options): Promise<Section> {
  const { certManager, rounds, sized } = options;
  const [few, many] = [sized(30), 10 * sized(30)].map((count) => range(count).map((index) => operator(index)));
  const theirs: Cost[] = [];
  const once = await inTurn(rounds, async () => {
    if (certManager) theirs.push(await theirCost(certManager, few));
    return ourCost(options, few);
  });
  const tenfold = await inTurn(rounds, () => ourCost(options, many));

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
