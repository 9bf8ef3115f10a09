// Whether the monitor's memory follows the webhooks, and not the cluster's Pods.
import { once } from 'node:events';
import { createServer, type Server } from 'node:tls';
import { Metrics, ref, type Api } from '../../harness/index.ts';
import { podAddress } from '../network.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { EVERYTHING, withTestbed, type Injector, type Testbed } from '../testbed.ts';
import { addUnrelated, addUnrelatedCrds, endpointSlice, pod } from '../unrelated.ts';
import type { Source } from '../workload.ts';
import { addTargets } from './side-by-side.ts';

const PORT = 9443;
const RUNS = 3;

/** A Service, and two Pods behind it that serve this certificate. */
export async function servePods(
  api: Api,
  { namespace, name }: { namespace: string; name: string },
  { cert, key }: { cert: string; key: string },
  index: number,
  servers: Server[],
): Promise<void> {
  const ports = [{ name: 'https', port: 443, targetPort: PORT }];
  await api.create({ ...ref('Service', name, namespace), spec: { selector: { app: name }, ports } });
  const pods = [0, 1].map((replica) => ({ name: `${name}-${replica}`, address: podAddress(2 * index + replica) }));
  for (const each of pods) {
    const server = createServer({ cert, key }, (socket) => socket.on('error', () => {}).resume());
    servers.push(server);
    await once(server.listen(PORT, each.address), 'listening');
    await api.create(pod({ name: each.name, namespace, labels: { app: name } }, PORT));
  }
  await api.create(endpointSlice({ name, namespace }, pods, PORT));
}

/** The Service that a source's targets call, with a certificate from that source. */
export async function serve(api: Api, { ca, service: name }: Source, index: number, servers: Server[]): Promise<void> {
  await servePods(
    api,
    { namespace: 'default', name },
    await ca.issue({ hosts: [`${name}.default.svc`] }),
    index,
    servers,
  );
}

export const scrape = async ({ url }: Injector): Promise<Metrics> =>
  new Metrics(await (await fetch(`${url}/metrics`)).text());

/** Waits for a few whole runs of the monitor, and returns how many servers it has verified. */
export async function afterRuns(injector: Injector): Promise<number> {
  const runs = new Set<number>();
  const done = async () => {
    const metrics = await scrape(injector);
    const lastRun = metrics.value('cainjector_monitor_last_run_timestamp_seconds');
    if (lastRun) runs.add(lastRun);
    const verified = metrics.sum('cainjector_servers', { state: 'verified' });
    return runs.size > RUNS && verified > 0 && verified;
  };
  return injector.waitFor(done, { what: 'the monitor to verify servers', interval: 10_000, timeout: 600_000 });
}

export async function peak(
  testbed: Testbed,
  { ours }: Options,
  args: string[],
  work: (injector: Injector) => Promise<unknown>,
) {
  await testbed.reset();
  return testbed.run(ours, { args }, async (injector) => {
    await testbed.timeToInjected(injector);
    await work(injector);
    return injector.peakRss();
  });
}

export function monitor(options: Options): Promise<Section> {
  const { sized, rounds } = options;
  progress('monitor');
  const servers: Server[] = [];
  const measure = async (testbed: Testbed): Promise<Section> => {
    const { cluster, workload } = testbed;
    await addTargets(testbed, options);
    await addUnrelated(cluster.api, 'Secret', sized(10_000));
    await addUnrelated(cluster.api, 'Pod', sized(5_000));
    await addUnrelated(cluster.api, 'EndpointSlice', sized(5_000));
    await addUnrelatedCrds(cluster.api, sized(500), { served: false });
    await inParallel([...workload.sources.entries()], ([index, source]) => serve(cluster.api, source, index, servers));

    progress('monitor: off, then on');
    const alone = await inTurn(rounds, () =>
      peak(testbed, options, [], (injector) => testbed.quiet().then(() => scrape(injector))),
    );
    const verified: number[] = [];
    const args = ['--enable-monitor', '--monitor-interval=10s'];
    const ours = await inTurn(rounds, () =>
      peak(testbed, options, args, async (injector) => verified.push(await afterRuns(injector))),
    );
    const rows: Row[] = [
      { measure: 'peak RSS', unit: 'MiB', ours, against: { label: 'injector alone', samples: alone }, atMost: '1.25' },
      { measure: 'servers verified', unit: '', ours: verified },
    ];
    const unrelated = `${figure(sized(5_000))} unrelated Pods and as many EndpointSlices`;
    const notes = [
      `The large cluster, with ${unrelated}. The targets call ${workload.sources.length} Services of two Pods.`,
    ];
    return { title: 'The monitor', rows, notes };
  };
  return withTestbed(measure, { permissions: EVERYTHING }).finally(() => servers.forEach((server) => server.close()));
}
