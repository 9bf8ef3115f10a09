// What CertificateRequests cost in memory, how soon they are signed, and how long their webhook takes.
import { eventually, type Api, type KubeObject } from '../../harness/index.ts';
import { keyOf as signingKey } from '../../harness/raw-certificates.ts';
import { certificateRequest, csrFor } from '../../harness/requests.ts';
import { ourIssuer, theirIssuer, totalPeakRss, withCrdsOf, withRequests, type Issuer } from '../issuers.ts';
import { allReady, CA, createLeaves, keyOf } from '../leaves.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Section } from '../rows.ts';
import { above, quantile } from '../statistics.ts';

const DRY_RUN = { dryRun: 'All' };
const LEAVES = 50;
/** The tail is the calls during the API server's garbage collections, and one pass meets only three or four. */
const PASSES = 4;

function requestFor(index: number): KubeObject {
  const csr = csrFor([`web-${index}.example`], { key: signingKey('P-256', index % 10) });
  return certificateRequest('team-0', { issuerRef: { name: CA } }, csr);
}

/** Resolves with the `performance.now()` at which the last of them had its certificate. */
async function allSigned(api: Api, requests: KubeObject[]): Promise<number> {
  const missing = new Set(requests.map(keyOf));
  const signal = AbortSignal.timeout(20 * 60_000);
  while (!signal.aborted) {
    for await (const { object } of await api.watch('CertificateRequest', { signal })) {
      if (object.status?.certificate) missing.delete(keyOf(object));
      if (missing.size === 0) return performance.now();
    }
  }
  throw new Error(`${missing.size} CertificateRequests were never signed.`);
}

/** `count` is 0 for an issuer that serves no requests. */
function cost(issuer: Issuer, count: number) {
  progress(`requests: ${issuer.name}, ${count}`);
  return withCrdsOf(issuer, (testbed) =>
    issuer.run(testbed, async (running) => {
      const { api } = testbed.cluster;
      await allReady(api, await createLeaves(api, LEAVES));
      if (count > 0) await eventually(() => api.create(requestFor(0), DRY_RUN));
      await testbed.quiet();
      const idle = totalPeakRss(running);
      if (count === 0) return { idle, p50: 0, p99: 0, time: 0, busy: idle };

      const requests = range(count).map(requestFor);
      const latencies: number[] = [];
      await testbed.serverIdle();
      for (const request of range(PASSES).flatMap(() => requests)) {
        const from = performance.now();
        await api.create(request, DRY_RUN);
        latencies.push(performance.now() - from);
      }
      await testbed.serverIdle();
      const from = performance.now();
      const [signed] = await Promise.all([allSigned(api, requests), inParallel(requests, (each) => api.create(each))]);
      return {
        idle,
        p50: quantile(latencies, 0.5),
        p99: quantile(latencies, 0.99),
        time: signed - from,
        busy: totalPeakRss(running),
      };
    }),
  );
}

export async function requests({ ours, certManager, rounds, sized }: Options): Promise<Section> {
  const count = sized(1000);
  const results = await inTurn(rounds, async () => ({
    their: certManager && (await cost(theirIssuer(certManager), count)),
    off: await cost(ourIssuer(ours), 0),
    on: await cost(withRequests(ours), count),
  }));
  type Key = keyof (typeof results)[number]['on'];
  const of = (who: 'on' | 'off' | 'their', key: Key) => results.flatMap((each) => each[who]?.[key] ?? []);
  const beside = (key: Key) => ({
    ours: of('on', key),
    against: certManager && { label: 'cert-manager', samples: of('their', key) },
  });
  const many = `${count.toLocaleString('en')} requests`;
  return {
    title: 'CertificateRequests',
    rows: [
      { measure: 'added peak RSS, turned on', unit: 'MiB', ours: above(of('on', 'idle'), of('off', 'idle')), limit: 6 },
      { measure: `peak RSS, after ${many}`, unit: 'MiB', ...beside('busy') },
      { measure: `${many} created, approved and signed`, unit: 'ms', ...beside('time'), atMost: '1' },
      { measure: 'a dry-run create through both webhooks, p50', unit: 'ms', ...beside('p50') },
      { measure: 'the same, p99', unit: 'ms', ...beside('p99'), atMost: '1' },
    ],
    notes: [
      `Each program has issued ${LEAVES} Certificates first. The requests are for P-256 keys and one \`ca\` Issuer.`,
    ],
  };
}
