// Memory with thousands of Certificates: while they are issued, when the metrics are read, and after a restart.
import { eventually } from '../../harness/index.ts';
import { compare, totalPeakRss, withCrdsOf, type Issuer, type Running } from '../issuers.ts';
import { allReady, createLeaves, issuedSecrets } from '../leaves.ts';
import type { Options } from '../options.ts';
import { inTurn } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Section } from '../rows.ts';

const SCRAPES = 5;

async function readyInMetrics({ metricsUrl }: Running): Promise<number> {
  const text = await (await fetch(metricsUrl)).text();
  return text.match(/^certmanager_certificate_ready_status\{.*condition="True".*\} 1$/gm)?.length ?? 0;
}

function memory(issuer: Issuer, count: number) {
  progress(`issuer-memory: ${issuer.name}`);
  return withCrdsOf(issuer, async (testbed) => {
    const { api } = testbed.cluster;
    const leaves = await createLeaves(api, count);
    const scrape = async (running: Running): Promise<number> => {
      const isComplete = async () => (await readyInMetrics(running)) === count;
      await eventually(isComplete, { what: 'all to be Ready in the metrics', interval: 5_000, timeout: 300_000 });
      await inTurn(SCRAPES - 1, () => readyInMetrics(running));
      return totalPeakRss(running);
    };
    const first = await issuer.run(testbed, async (running) => {
      await allReady(api, leaves);
      await testbed.quiet();
      return { issued: totalPeakRss(running), scraped: await scrape(running) };
    });
    await issuedSecrets(api, leaves);
    return issuer.name === 'ours' ? { ...first, restarted: await issuer.run(testbed, scrape) } : first;
  });
}

export async function issuerMemory(options: Options): Promise<Section> {
  const count = options.sized(5_000);
  const row = await compare<'issued' | 'scraped' | 'restarted'>(options, (issuer) => memory(issuer, count));
  return {
    title: 'Memory for many Certificates',
    rows: [
      row('issued', 'peak RSS, all issued', 'MiB', { limit: 140 }),
      row('scraped', `peak RSS, after ${SCRAPES} scrapes too`, 'MiB', { limit: 140 }),
      row('restarted', 'peak RSS, restarted and scraped', 'MiB', { limit: 140 }),
    ],
    notes: [`${figure(count)} ECDSA leaves.`],
  };
}
