// Operators and a Bundle, served by us with everything on, or by cert-manager and trust-manager together.
import { readFileSync } from 'node:fs';
import type { Server } from 'node:tls';
import { parse } from 'yaml';
import { eventually, installCrd, Metrics, ref, type Api } from '../../harness/index.ts';
import { bundleCrd } from '../../harness/trust-bundles.ts';
import { theirIssuer, totalPeakRss, withCrdsOf, withRequests, type Issuer, type Running } from '../issuers.ts';
import { operator, type Operator } from '../operators.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Section } from '../rows.ts';
import { cpuTimeOf, type Testbed } from '../testbed.ts';
import { TRUST, withTrustManager } from '../trust-manager.ts';
import { install, prepare, timeToIssued } from './certificates.ts';
import { servePods } from './monitor.ts';
import { addRoots, publicRoots, timeToSynced } from './trust-bundle.ts';

/** The switches of `standalone=true`. */
function everythingOn(): string[] {
  const { spec } = parse(readFileSync(new URL('../../config/standalone/deployment.yaml', import.meta.url), 'utf8'));
  return (spec.template.spec.containers[0].args as string[]).filter((flag) => flag.startsWith('--enable-'));
}

function withBundles(issuer: Issuer): Issuer {
  return { ...issuer, installCrds: (api) => Promise.all([issuer.installCrds(api), installCrd(api, bundleCrd())]) };
}

function besideTrustManager(issuer: Issuer, executable: string): Issuer {
  return {
    ...issuer,
    run: (testbed, use) =>
      withTrustManager(executable, testbed, (pid) =>
        issuer.run(testbed, (running) => use({ ...running, pids: [...running.pids, pid] })),
      ),
  };
}

async function startWebhook(api: Api, { namespace, servingSecret }: Operator, index: number, servers: Server[]) {
  const { data } = await api.get(servingSecret);
  const pair = { cert: atob(data['tls.crt']), key: atob(data['tls.key']) };
  await api.apply(ref('ServiceAccount', 'default', namespace));
  await servePods(api, { namespace, name: 'webhook' }, pair, index, servers);
}

/** Each target calls two Pods. */
async function allVerified({ metricsUrl }: Running, operators: Operator[]): Promise<void> {
  const pods = 2 * operators.flatMap(({ targets }) => targets).length;
  const verified = async () =>
    new Metrics(await (await fetch(metricsUrl)).text()).sum('cainjector_servers', { state: 'verified' }) >= pods;
  await eventually(verified, { what: 'the monitor to verify every Pod', interval: 2000, timeout: 180_000 });
}

async function spentOn(testbed: Testbed, running: Running, operators: Operator[]) {
  const { api } = testbed.cluster;
  await addRoots(api, await publicRoots());
  await install(testbed, [operator(0, 'first')]);
  await prepare(testbed, operators);
  const names = (await api.list('Namespace')).map(({ metadata }) => metadata.name);
  const cpuTime = (): number => running.pids.reduce((sum, pid) => sum + cpuTimeOf(pid), 0);
  const before = cpuTime();
  const times = await Promise.all([timeToIssued(testbed, operators), timeToSynced(api, names)]);
  return { time: Math.max(...times), cpu: cpuTime() - before };
}

function cost(issuer: Issuer, operators: Operator[]) {
  progress(`standalone: ${issuer.name}`);
  const servers: Server[] = [];
  return withCrdsOf(withBundles(issuer), (testbed) =>
    issuer.run(testbed, async (running) => {
      const spent = await spentOn(testbed, running, operators);
      await inParallel([...operators.entries()], ([index, each]) =>
        startWebhook(testbed.cluster.api, each, index, servers),
      );
      if (issuer.name === 'ours') await allVerified(running, operators);
      await testbed.quiet();
      return { ...spent, memory: totalPeakRss(running) };
    }),
  ).finally(() => servers.forEach((server) => server.close()));
}

export async function standalone({ ours, certManager, trustManager, rounds, sized }: Options): Promise<Section> {
  const operators = range(sized(30)).map((index) => operator(index));
  const both = certManager && trustManager ? besideTrustManager(theirIssuer(certManager), trustManager) : undefined;
  const results = await inTurn(rounds, async () => ({
    their: both && (await cost(both, operators)),
    our: await cost(withRequests(ours, ...everythingOn(), `--trust-namespace=${TRUST}`), operators),
  }));
  const of = (key: 'time' | 'cpu' | 'memory') => ({
    ours: results.map(({ our }) => our[key]),
    against: both && { label: 'both', samples: results.flatMap(({ their }) => their?.[key] ?? []) },
  });
  return {
    title: 'Everything on',
    rows: [
      { measure: 'peak RSS', unit: 'MiB', ...of('memory'), atMost: '0.4' },
      { measure: 'all issued, injected and copied', unit: 'ms', ...of('time'), atMost: '1/2' },
      { measure: 'own CPU', unit: 'ms', ...of('cpu') },
    ],
    notes: [
      `\`standalone=true\`, against cert-manager and trust-manager together. ${operators.length} operators, and a Bundle of the public roots ` +
        'in every namespace. Memory is read once our monitor has verified two Pods for each operator.',
    ],
  };
}
