// Dashboards and alerts that were written against a release keep their series.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { useCluster } from '../../../harness/vitest.ts';
import { startReporting } from './metrics.ts';
import { missingFrom, recordsOf } from './records.ts';

const cluster = useCluster();
beforeAll(() => installCertificateCrds(cluster.api));

test.for(recordsOf('metrics'))('every metric of $version is there, with its type and labels', async ({ record }) => {
  const { args, ...recorded } = record;
  const { controller, scrape, stop } = await startReporting(cluster, args);
  onTestFinished(async () => void (await stop()));
  await controller.waitForPass(async () => expect(missingFrom(await scrape(), recorded)).toEqual([]));
});
