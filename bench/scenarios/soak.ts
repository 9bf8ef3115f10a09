// One process under churn and faults for a long time. At rest, it must then hold what it held at the start.
import { randomInt } from 'node:crypto';
import { readdirSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { anyCall, failWith, startHttpProxy, type HttpProxy } from '../../harness/faults/index.ts';
import {
  caSecret,
  fromSecret,
  makeCa,
  Metrics,
  validatingWebhook,
  withCa,
  type Api,
  type KubeObject,
  type Sample,
} from '../../harness/index.ts';
import { TARGET_LABEL } from '../arrivals.ts';
import type { Options } from '../options.ts';
import { progress } from '../progress.ts';
import { publicBundle } from '../public-bundle.ts';
import { figure, MIB, type Row, type Section, type Unit } from '../rows.ts';
import { withTestbed, type Injector, type Testbed } from '../testbed.ts';
import { churnSecrets } from '../unrelated.ts';
import { buildTarget, createSource, setCa } from '../workload.ts';
import { addTargets } from './side-by-side.ts';

const PROBE = ['--expose-gc', `--import=${new URL('../heap-probe.mjs', import.meta.url)}`];
const CHANGES_PER_FAULT = 20;
const PAUSE = 400;

/** Labels with a fixed set of values. A series with no others appears late, perhaps, but cannot multiply. */
const BOUNDED_LABELS = [
  'cause',
  'code',
  'controller',
  'host',
  'kind',
  'le',
  'method',
  'priority',
  'resource',
  'result',
];
const canMultiply = ({ labels }: Sample): boolean =>
  Object.keys(labels).some((label) => !BOUNDED_LABELS.includes(label));

type Fault = (proxy: HttpProxy) => unknown;

/** Lets a fault last for two seconds, while requests are being made. */
const failing = (status: number) => (proxy: HttpProxy) =>
  setTimeout(proxy.plant(anyCall, failWith(status, 1)).lift, 2000);

/** For two seconds, answers each patch before its body has been sent. */
const early = (status: number) => (proxy: HttpProxy) => {
  proxy.answerEarly(status);
  return setTimeout(() => proxy.restore(), 2000);
};

const FAULTS: Fault[] = [
  (proxy) => proxy.cut(),
  failing(429),
  (proxy) => proxy.endWatches(),
  failing(500),
  (proxy) => proxy.writeToWatches('not JSON\n'),
  failing(503),
  (proxy) => proxy.endWatches(anyCall, '{"type":"ERROR","object":{"code":410}}\n'),
  early(403),
  (proxy) => proxy.goAway(),
  early(429),
  (proxy) => proxy.cut(),
];

/** The public bundle in two configurations: one that just fits, and one that is far too large. */
interface LargeObjects {
  roots: string;
  source: KubeObject;
  fitting: KubeObject;
  oversized: KubeObject;
}

async function addLargeObjects(api: Api): Promise<LargeObjects> {
  const roots = await publicBundle();
  const source = await api.create(caSecret(roots));
  const add = (webhooks: number) =>
    api.create(validatingWebhook({ annotations: fromSecret(source), labels: { [TARGET_LABEL]: 'true' }, webhooks }));
  return { roots, source, fitting: await add(4), oversized: await add(30) };
}

class Churn {
  changes = 0;
  faults = 0;
  readonly #testbed: Testbed;
  readonly #proxy: HttpProxy;
  readonly #large: LargeObjects;

  constructor(testbed: Testbed, proxy: HttpProxy, large: LargeObjects) {
    this.#large = large;
    this.#testbed = testbed;
    this.#proxy = proxy;
  }

  /** Every fault once, each followed by changes that must arrive. */
  async cycle(): Promise<void> {
    await this.#refuseAsTooLarge();
    for (const fault of FAULTS) {
      fault(this.#proxy);
      this.faults++;
      await this.#changeLargeObjects();
      await churnSecrets(this.#testbed.cluster.api, 5);
      for (let count = 0; count < CHANGES_PER_FAULT; count += 2) {
        await this.#rotate();
        await this.#visit();
        await sleep(PAUSE);
      }
      this.#proxy.calls.length = 0;
    }
  }

  /** A write that gets a 413 is not retried soon, so it is the change after this one that must arrive. */
  async #refuseAsTooLarge(): Promise<void> {
    const { roots, source } = this.#large;
    this.#proxy.answerEarly(413);
    this.faults++;
    await this.#testbed.cluster.api.apply(withCa(source, roots + (await makeCa()).cert));
    await sleep(2000);
    this.#proxy.restore();
  }

  async #changeLargeObjects(): Promise<void> {
    const { roots, source, fitting, oversized } = this.#large;
    const { api } = this.#testbed.cluster;
    const { cert } = await makeCa();
    await api.annotate(oversized, { 'bench.example.com/edit': String(this.changes++) });
    await this.#testbed.time(() => api.apply(withCa(source, roots + cert)), [[fitting, cert]]);
  }

  async #rotate(): Promise<void> {
    const { workload, cluster, arrivals } = this.#testbed;
    const source = workload.sources[randomInt(workload.sources.length)];
    source.cert = (await makeCa()).cert;
    await setCa(cluster.api, source, source.cert);
    await arrivals.of(workload.expecting());
    this.changes++;
  }

  /** A target and a source that were never seen before come, are injected, and go. */
  async #visit(): Promise<void> {
    const { workload, cluster, arrivals } = this.#testbed;
    // Even, so that the source is a Secret alone.
    const number = 2 * (workload.targets.length + this.changes++);
    const source = await createSource(cluster.api, number);
    const target = await cluster.api.create(buildTarget(number + randomInt(2), source));
    await arrivals.of([[target, source.cert]]);
    await Promise.all([cluster.api.delete(target), cluster.api.delete(source.secret)]);
  }
}

async function atRest(testbed: Testbed, proxy: HttpProxy, injector: Injector) {
  // Long enough for every backoff to end, and for a spare connection to be closed.
  await sleep(35_000);
  await testbed.quiet();
  const descriptors = `/proc/${injector.pid}/fd`;
  const sockets = readdirSync(descriptors).filter((fd) => readlinkSync(`${descriptors}/${fd}`).startsWith('socket:'));
  const samples = new Metrics(await (await fetch(`${injector.url}/metrics`)).text()).samples.filter(canMultiply);
  const earlier = injector.lines('heap-probe').length;
  injector.signal('SIGUSR2');
  const line = await injector.waitFor(() => injector.lines('heap-probe')[earlier] ?? false);
  return {
    heap: Number(line.split(' ')[1]) / MIB,
    sockets: sockets.length,
    watches: proxy.watches.length,
    series: samples.length,
    names: samples.map(({ name, labels }) => `${name}${JSON.stringify(labels)}`),
  };
}

export function soak(options: Options): Promise<Section> {
  const [node, program] = options.ours.command;
  const probed = { ...options.ours, command: [node, ...PROBE, program] };
  return withTestbed(async (testbed) => {
    await addTargets(testbed, options);
    const large = await addLargeObjects(testbed.cluster.api);
    const proxy = await startHttpProxy(testbed.cluster);
    // Merged bundles would grow with each change, and the heap rightly with them.
    const setting = { kubeconfig: proxy.kubeconfig, args: ['--rotation=replace'] };
    const soaked = testbed.run(probed, setting, async (injector) => {
      await testbed.timeToInjected(injector);
      // Code is compiled, and a counter gets its series, when it is first needed. Neither is a leak.
      progress('soak: warming up with every fault once');
      await new Churn(testbed, proxy, large).cycle();
      const start = await atRest(testbed, proxy, injector);
      let unhealthy = 0;
      const probe = () =>
        fetch(`${injector.url}/healthz`).then(
          ({ ok }) => ok,
          () => false,
        );
      const probing = setInterval(() => void probe().then((ok) => ok || unhealthy++), 1000).unref();
      const churn = new Churn(testbed, proxy, large);
      const from = performance.now();
      const minutes = () => (performance.now() - from) / 60_000;
      while (minutes() < options.soakMinutes) {
        progress(`soak: ${minutes().toFixed(1)} of ${options.soakMinutes} minutes`);
        await churn.cycle();
      }
      const notes = [
        `${figure(minutes())} minutes, ${churn.faults} faults, ${figure(churn.changes)} changes; all arrived.`,
      ];
      clearInterval(probing);
      const end = await atRest(testbed, proxy, injector);

      const row = (
        key: 'heap' | 'sockets' | 'watches' | 'series',
        measure: string,
        unit: Unit,
        atMost: string,
      ): Row => {
        return { measure, unit, ours: [end[key]], against: { label: 'at the start', samples: [start[key]] }, atMost };
      };
      const rows: Row[] = [
        row('heap', 'heap after a full collection', 'MiB', '1.05'),
        row('sockets', 'sockets', '', '1'),
        row('watches', 'watches', '', '1'),
        row('series', 'metric series that name an object', '', '1'),
        { measure: 'failed probes of `/healthz`', unit: '', ours: [unhealthy], limit: 0 },
        { measure: 'peak RSS', unit: 'MiB', ours: [injector.peakRss()] },
      ];
      const added = end.names.filter((name) => !start.names.includes(name));
      return { title: 'Soak', rows, notes: [...notes, ...added.map((name) => `- New series: \`${name}\``)] };
    });
    return soaked.finally(() => proxy.stop());
  });
}
