// `npm run bench`: measures the built program from outside, and prints Markdown.
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { build, runOk, tool } from '../harness/index.ts';
import { renderChart } from './chart.ts';
import { isIsolated, rerunIsolated } from './network.ts';
import { parseOptions, USAGE, type Options, type Scenario } from './options.ts';
import { progress } from './progress.ts';
import { renderSection, verdictOf, withSection, type Section } from './rows.ts';
import { agreement } from './scenarios/agreement.ts';
import { bystanders, CONFIG_MAPS, INGRESSES, SERVICES } from './scenarios/bystanders.ts';
import { certificates } from './scenarios/certificates.ts';
import { issuerMemory } from './scenarios/issuer-memory.ts';
import { issuerRequests } from './scenarios/issuer-requests.ts';
import { issuerTime } from './scenarios/issuer-time.ts';
import { limits } from './scenarios/limits.ts';
import { manifests } from './scenarios/manifests.ts';
import { amongCrds, floor, largeBundles } from './scenarios/memory.ts';
import { monitor } from './scenarios/monitor.ts';
import { monitorSoak } from './scenarios/monitor-soak.ts';
import { reconnect } from './scenarios/reconnect.ts';
import { requests } from './scenarios/requests.ts';
import { restarts } from './scenarios/restarts.ts';
import { rotate } from './scenarios/rotate.ts';
import { scale } from './scenarios/scale.ts';
import { sideBySide } from './scenarios/side-by-side.ts';
import { soak } from './scenarios/soak.ts';
import { standalone } from './scenarios/standalone.ts';
import { trustBundleCopies } from './scenarios/trust-bundle.ts';

/** The other scenarios share a cluster, in `sideBySide`. */
const SELF_CONTAINED: Partial<Record<Scenario, (options: Options) => Promise<Section>>> = {
  floor,
  scale,
  crds: amongCrds,
  bundles: largeBundles,
  reconnect,
  configmaps: (options) => bystanders(CONFIG_MAPS, options),
  services: (options) => bystanders(SERVICES, options),
  ingresses: (options) => bystanders(INGRESSES, options),
  limits,
  certificates,
  standalone,
  rotate,
  'issuer-requests': issuerRequests,
  'issuer-time': issuerTime,
  'issuer-memory': issuerMemory,
  'trust-bundle': trustBundleCopies,
  requests,
  monitor,
  restarts,
  manifests,
  agreement: ({ ours, peer }) => agreement(ours, peer!),
  soak,
  'monitor-soak': monitorSoak,
};

const WITH_PODS: Scenario[] = ['monitor', 'restarts', 'standalone'];

async function describeMachine(): Promise<string> {
  const version = async (executable: string) => /\d+\.\d+\.\d+/.exec(await runOk(executable, ['--version']))?.[0];
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB`;
  return `${machine}; kube-apiserver ${await version(await tool('kube-apiserver'))}, etcd ${await version(await tool('etcd'))}.\n`;
}

/** Returns the exit code. A scenario that fails does not stop the others. */
async function measure(options: Options): Promise<number> {
  const { scenarios, ours, rounds, update, chart } = options;
  const sections: Section[] = [];
  const report = ({ title, rows, notes: [first, ...more] = [] }: Section): void => {
    const setting = `Node ${ours.nodeVersion}; ${rounds === 1 || title.startsWith('Soak') ? 'one round' : `${rounds} rounds`}.`;
    const section = { title, rows, notes: [[first, setting].join(' ').trim(), ...more] };
    sections.push(section);
    console.log(renderSection(section));
    if (update) writeFileSync(update, withSection(readFileSync(update, 'utf8'), section));
  };
  let failed = false;
  const fail = (error: Error): void => {
    failed = true;
    console.error(`bench: ${error.message}`);
  };

  if ([...scenarios].some((name) => !SELF_CONTAINED[name])) await sideBySide(options, report).catch(fail);
  if (chart && !failed) writeFileSync(chart, renderChart(sections));
  for (const name of scenarios) await SELF_CONTAINED[name]?.(options).then(report).catch(fail);
  progress('done');
  if (failed) return 2;
  return sections.some(({ rows }) => rows.some((row) => verdictOf(row) === 'MISSED')) ? 1 : 0;
}

async function main(options: Options): Promise<number> {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it needs Linux.');
  // This installs the servers if need be, which cannot be done from inside the namespace.
  const machine = await describeMachine();
  const { scenarios, certManager } = options;
  const needsNamespace = WITH_PODS.some((name) => scenarios.has(name)) || certManager || options.trustManager;
  if (needsNamespace && !isIsolated()) return rerunIsolated();
  if (options.build) await build();
  console.log(machine);
  return measure(options);
}

try {
  const options = parseOptions(process.argv.slice(2));
  if (options) process.exitCode = await main(options);
  else console.log(USAGE);
} catch (error) {
  console.error(`bench: ${(error as Error).message}`);
  process.exit(2);
}
