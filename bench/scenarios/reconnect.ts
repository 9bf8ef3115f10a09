// What one cut connection costs the API server, when each source has a watch of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { startTcpProxy, type TcpProxy } from '../../harness/faults/index.ts';
import { caSecret, fromSecret, makeCa, validatingWebhook, withCa, type KubeObject } from '../../harness/index.ts';
import { TARGET_LABEL, type Expectation } from '../arrivals.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section, type Unit } from '../rows.ts';
import { withTestbed, type Contender, type Testbed } from '../testbed.ts';
import { churnSecrets } from '../unrelated.ts';

interface Pair {
  source: KubeObject;
  target: KubeObject;
}

type Recovery = Record<'requests' | 'forSources' | 'busiestSecond' | 'time' | 'errors', number>;

/** Long enough for a request that follows a resumed watch, such as a relist, to be counted. */
const AFTERMATH = 3_000;

function recoveries(testbed: Testbed, contender: Contender, proxy: TcpProxy, pairs: Pair[], cuts: number) {
  const { api, audit, controller } = testbed.cluster;
  const requestsSince = async (mark: number) =>
    (await controller.requests(mark)).filter(({ resource }) => resource !== 'leases');
  const openSince = async (mark: number) => (await requestsSince(mark)).filter(({ open }) => open).length;
  const change = async ({ source, target }: Pair): Promise<void> => {
    const { cert } = await makeCa();
    await testbed.time(() => api.apply(withCa(source, cert)), [[target, cert]]);
    await testbed.quiet();
  };

  const started = audit.mark();
  return testbed.run(contender, { kubeconfig: proxy.kubeconfig }, async (injector) => {
    await testbed.arrivals.of(pairs.map(({ target }): Expectation => [target, 'CERTIFICATE']));
    await change(pairs[0]);
    await sleep(AFTERMATH);
    await testbed.quiet();
    const watches = await openSince(started);
    const errors = (): number => injector.lines(/^([EW]\d{4}|\S+ (ERROR|WARN)) /).length;

    return inTurn(cuts, async (): Promise<Recovery> => {
      // The version at which each watch resumes is then no longer the newest.
      await churnSecrets(api, 10);
      const [mark, cutAt, errorsBefore] = [audit.mark(), Date.now(), errors()];
      proxy.cut();
      const resumed = async () => (await openSince(mark)) >= watches;
      await injector.waitFor(resumed, { what: `${watches} watches to resume`, interval: 500, timeout: 180_000 });
      await sleep(AFTERMATH);
      await testbed.quiet();
      const requests = await requestsSince(mark);
      const times = requests.map(({ time }) => time);
      await change(pairs.at(-1)!);
      return {
        requests: requests.length,
        forSources: requests.filter(({ resource }) => resource === 'secrets').length,
        busiestSecond: Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + 1000).length)),
        time: Math.max(...times) - cutAt,
        errors: errors() - errorsBefore,
      };
    });
  });
}

export function reconnect({ ours, peer, rounds, sized }: Options): Promise<Section> {
  progress('reconnect');
  return withTestbed(async (testbed) => {
    const { api } = testbed.cluster;
    const { cert } = await makeCa();
    const pairs = range(sized(1_000)).map((): Pair => {
      const source = caSecret(cert);
      return {
        source,
        target: validatingWebhook({
          annotations: fromSecret(source),
          labels: { [TARGET_LABEL]: 'true' },
          caBundle: cert,
        }),
      };
    });
    await inParallel(pairs, ({ source, target }) => api.create(source).then(() => api.create(target)));
    const proxy = await startTcpProxy(testbed.cluster);
    try {
      const our = await recoveries(testbed, ours, proxy, pairs, rounds);
      const their = peer && (await recoveries(testbed, peer, proxy, pairs, rounds));
      const row = (key: keyof Recovery, measure: string, unit: Unit, limit?: number): Row => {
        const against = their && { label: 'peer', samples: their.map((each) => each[key]) };
        return { measure, unit, ours: our.map((each) => each[key]), against, limit };
      };
      const rows = [
        row('requests', 'requests', ''),
        row('forSources', 'requests for sources', '', pairs.length),
        row('busiestSecond', 'requests in the busiest second', '', 500),
        row('time', 'cut to the last request', 'ms'),
        row('errors', 'errors and warnings logged', '', 0),
      ];
      return { title: 'A cut connection', rows, notes: [`${figure(pairs.length)} Secrets, each with one target.`] };
    } finally {
      await proxy.stop();
    }
  });
}
