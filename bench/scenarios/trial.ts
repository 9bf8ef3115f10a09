// What is done to each injector in one round of the side-by-side comparison.
import { setTimeout as sleep } from 'node:timers/promises';
import { Api, isWrite, makeCa, Program } from '../../harness/index.ts';
import type { Expectation } from '../arrivals.ts';
import { startMeter } from '../meter.ts';
import type { Options } from '../options.ts';
import { inParallel, range } from '../parallel.ts';
import { MIB } from '../rows.ts';
import { quantile } from '../statistics.ts';
import type { Contender, Testbed } from '../testbed.ts';
import { churnSecrets } from '../unrelated.ts';
import { bundlePatch, setCa } from '../workload.ts';

/** Lets the echo of one change die down before the next. */
const PAUSE = 15;
const CHURNED_SECRETS = 100;

const newCa = async () => (await makeCa()).cert;

/** Changes, one at a time, each source that has a single target. Many take turns, since writes to one are damped. */
async function singleChanges(testbed: Testbed, perTarget: number): Promise<number[]> {
  const { targets } = testbed.workload;
  const alone = targets.filter(({ source }) => targets.filter((other) => other.source === source).length === 1);
  const times = [];
  for (const { object, source } of range(perTarget).flatMap(() => alone)) {
    const cert = await newCa();
    await sleep(PAUSE);
    times.push(await testbed.time(() => setCa(testbed.cluster.api, source, cert), [[object, cert]]));
  }
  return times;
}

/** Points every target at one source, and changes that. `bundles` are the targets' before, and after each change. */
async function fanOuts(testbed: Testbed, count: number): Promise<{ fanOut: number[]; bundles: Expectation[][] }> {
  const { workload, cluster, arrivals } = testbed;
  const held = () => workload.targets.map(({ object }): Expectation => [object, arrivals.bundleOf(object)]);
  const source = workload.sources.at(-1)!;
  await testbed.time(() => workload.pointAllAt(source), workload.expecting(source.cert));
  const [fanOut, bundles] = [[] as number[], [held()]];
  while (fanOut.length < count) {
    const cert = await newCa();
    await testbed.quiet();
    await testbed.serverIdle();
    fanOut.push(await testbed.time(() => setCa(cluster.api, source, cert), workload.expecting(cert)));
    bundles.push(held());
  }
  return { fanOut, bundles };
}

async function requestsDuring({ cluster }: Testbed, act: () => Promise<unknown>) {
  const mark = cluster.audit.mark();
  await act();
  return (await cluster.controller.requests(mark)).filter(({ resource }) => resource !== 'leases');
}

/** One life of an injector, from empty bundles, connected directly. */
export async function life(testbed: Testbed, contender: Contender, { changes }: Options) {
  await testbed.reset();
  return testbed.run(contender, {}, async (injector) => {
    const start = await testbed.timeToInjected(injector);
    await testbed.quiet();
    const churn = await requestsDuring(testbed, async () => {
      await churnSecrets(testbed.cluster.api, CHURNED_SECRETS);
      await testbed.quiet();
    });
    const singles = await singleChanges(testbed, changes.single);
    const { fanOut, bundles } = await fanOuts(testbed, changes.fanOut);
    const [p50, p99] = [quantile(singles, 0.5), quantile(singles, 0.99)];
    return { start, churnRequests: churn.length, p50, p99, fanOut, bundles, peakRss: injector.peakRss() };
  });
}

/** A start through the meter, which is kept out of all timings, and then a restart on the settled cluster. */
export async function meteredStart(testbed: Testbed, contender: Contender) {
  await testbed.reset();
  const meter = await startMeter(testbed.cluster);
  const bytes = await testbed
    .run(contender, { kubeconfig: meter.kubeconfig }, async (injector) => {
      await testbed.timeToInjected(injector);
      const read = meter.bytes() / MIB;
      await testbed.quiet();
      return read;
    })
    .finally(meter.stop);

  // One change, whose writes are not counted, shows that the restarted injector is at work.
  const [{ object, source }] = testbed.workload.targets;
  const cert = await newCa();
  await setCa(testbed.cluster.api, source, cert);
  const requests = await requestsDuring(testbed, () =>
    testbed.run(contender, {}, async () => {
      await testbed.arrivals.of([[object, cert]]);
      await testbed.quiet();
    }),
  );
  const writes = requests.filter((request) => isWrite(request) && request.name !== object.metadata.name);
  return { bytes, restartWrites: writes.length };
}

/**
 * The floor: the patches of CA changes alone, 16 at a time, with the injectors' identity and with no injector. The API
 * server takes longer over larger bundles, so the caller says what each target holds before, and after each change.
 */
export async function barePatches(testbed: Testbed, [before, ...changes]: Expectation[][]): Promise<number[]> {
  const { cluster } = testbed;
  const api = new Api({ url: cluster.url, ca: cluster.ca.cert, token: cluster.controller.token });
  const send = (bundles: Expectation[]) =>
    testbed.time(() => inParallel(bundles, ([object, pem]) => api.patch(object, bundlePatch(object, pem))), bundles);
  try {
    await testbed.reset();
    // This opens the connections, as a running injector has its own.
    await send(before);
    const times = [];
    for (const bundles of changes) {
      await testbed.serverIdle();
      times.push(await send(bundles));
    }
    return times;
  } finally {
    api.close();
  }
}

/** `status` and a controller's start to ready, both on a cluster where all is injected. */
export async function statusAndReady(testbed: Testbed, ours: Contender) {
  const ready = await testbed.run(ours, {}, async (injector) => {
    const time = await injector.timeToReady();
    await testbed.quiet();
    return time;
  });
  const [executable, ...leading] = ours.command;
  const args = [...leading, 'status', '-o', 'json', `--kubeconfig=${testbed.cluster.controller.kubeconfig}`];
  const from = performance.now();
  const { code, stdout, stderr } = await new Program(args, { executable }).exited;
  const status = performance.now() - from;
  const readyTargets = code === 0 && JSON.parse(stdout).items.filter((item: { ready: boolean }) => item.ready).length;
  if (readyTargets !== testbed.workload.targets.length)
    throw new Error(`status lists too few ready targets. ${stderr}`);
  return { ready, status };
}
