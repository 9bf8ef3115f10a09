// What restarts add to the monitor's memory, and whether that follows the cluster's other Pods.
import type { Server } from 'node:tls';
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import { type Api, makeLeaf, objectPath, ref, secret } from '../../harness/index.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { EVERYTHING, type Injector, type Testbed, withTestbed } from '../testbed.ts';
import { addUnrelated } from '../unrelated.ts';
import { afterRuns, peak, scrape, serve } from './monitor.ts';
import { addTargets } from './side-by-side.ts';

const MONITOR = ['--enable-monitor', '--monitor-interval=10s'];

/** A bare Pod that is older than its annotated Certificate. It is never restarted, so its namespace is surveyed each interval. */
async function addLastingNeed(api: Api): Promise<void> {
  const { cert, key } = await makeLeaf();
  const metadata = { name: 'client', namespace: 'default' };
  const annotations = { 'cert-manager.io/certificate-name': 'client' };
  await api.create(secret({ 'tls.crt': cert, 'tls.key': key }, { ...metadata, annotations }));
  await api.create({
    ...ref('Certificate'),
    metadata: { ...metadata, annotations: { 'cainjector/restart': 'true' } },
    spec: { secretName: 'client', commonName: 'client', issuerRef: { name: 'elsewhere' } },
  });
  const containers = [{ name: 'app', image: 'app:1', envFrom: [{ secretRef: { name: 'client' } }] }];
  const pod = await api.create({ ...ref('Pod'), metadata, spec: { containers } });
  const state = { running: { startedAt: '2020-01-01T00:00:00Z' } };
  const containerStatuses = [{ name: 'app', image: 'app:1', imageID: '', ready: true, restartCount: 0, state }];
  await api.request('PUT', `${objectPath(pod)}/status`, { body: { ...pod, status: { containerStatuses } } });
}

async function afterSurveys(injector: Injector): Promise<void> {
  const isFound = async () => (await scrape(injector)).sum('cainjector_finding', { code: 'NotRestarted' }) > 0;
  await afterRuns(injector);
  await injector.waitFor(isFound, { what: 'the finding NotRestarted', interval: 10_000 });
}

export function restarts(options: Options): Promise<Section> {
  const { sized, rounds } = options;
  progress('restarts');
  const servers: Server[] = [];
  const measure = async (testbed: Testbed): Promise<Section> => {
    const { cluster, workload } = testbed;
    await installCertificateCrds(cluster.api);
    await cluster.api.apply(ref('ServiceAccount', 'default', 'default'));
    await addTargets(testbed, options);
    await inParallel([...workload.sources.entries()], ([index, source]) => serve(cluster.api, source, index, servers));
    await addLastingNeed(cluster.api);
    const withRestarts = () =>
      inTurn(rounds, () => peak(testbed, options, [...MONITOR, '--enable-restarts'], afterSurveys));
    const few = await withRestarts();
    await addUnrelated(cluster.api, 'Pod', sized(5_000));
    progress('restarts: off, then on');
    const alone = await inTurn(rounds, () => peak(testbed, options, MONITOR, afterRuns));
    const ours = await withRestarts();
    const rows: Row[] = [
      {
        measure: 'peak RSS',
        unit: 'MiB',
        ours,
        against: { label: 'the monitor alone', samples: alone },
        atMost: '1.05',
      },
      {
        measure: 'peak RSS, by other Pods',
        unit: 'MiB',
        ours,
        against: { label: 'with none', samples: few },
        atMost: '1.05',
      },
    ];
    const notes = [
      `The small cluster, with ${figure(sized(5_000))} unrelated Pods. The targets call ${workload.sources.length} Services of two Pods. ` +
        'One Pod beside them cannot be restarted, so all of them are checked a second time in each interval.',
    ];
    return { title: 'Restarts', rows, notes };
  };
  return withTestbed(measure, { permissions: EVERYTHING }).finally(() => servers.forEach((server) => server.close()));
}
