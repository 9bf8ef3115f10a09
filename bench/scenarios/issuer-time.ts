// How long it takes to issue Certificates that are all there at the start, and what the writes alone would take.
import { Api, objectPath, type KubeObject } from '../../harness/index.ts';
import { compare, totalPeakRss, withCrdsOf, type Issuer } from '../issuers.ts';
import { allReady, createLeaves, issuedSecrets, keyOf } from '../leaves.ts';
import type { Options } from '../options.ts';
import { inParallel } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Section } from '../rows.ts';
import { cpuTimeOf, type Testbed } from '../testbed.ts';

/** What was written for one Certificate. */
interface Written {
  certificate: KubeObject;
  secret: KubeObject;
}

const cpuOf = (pids: number[]): number => pids.reduce((sum, pid) => sum + cpuTimeOf(pid), 0);
const serversCpu = ({ cluster }: Testbed): number => cpuOf([cluster.apiServer.process.pid, cluster.etcd.process.pid]);

async function issue(testbed: Testbed, issuer: Issuer, leaves: KubeObject[]) {
  const { api } = testbed.cluster;
  const before = serversCpu(testbed);
  const cost = await issuer.run(testbed, async (running) => ({
    time: (await allReady(api, leaves)) - running.startedAt,
    cpu: cpuOf(running.pids),
    serversCpu: serversCpu(testbed) - before,
    memory: totalPeakRss(running),
  }));
  const certificates = new Map((await api.list('Certificate')).map((each) => [keyOf(each), each]));
  const secrets = await issuedSecrets(api, leaves);
  return {
    cost,
    written: leaves.map((leaf, at) => ({ certificate: certificates.get(keyOf(leaf))!, secret: secrets[at] })),
  };
}

/** The floor: each Secret and each status as we wrote it, 16 at a time, with our identity and with no issuer. */
async function bareWrites(testbed: Testbed, written: Written[]) {
  const { cluster } = testbed;
  const api = new Api({ url: cluster.url, ca: cluster.ca.cert, token: cluster.controller.token });
  const write = async ({ certificate, secret }: Written): Promise<void> => {
    const { namespace, name, labels, annotations } = secret.metadata;
    await api.create({ ...secret, metadata: { namespace, name, labels, annotations } });
    await api.request('PATCH', `${objectPath(certificate)}/status`, {
      body: [{ op: 'add', path: '/status', value: certificate.status }],
      headers: { 'content-type': 'application/json-patch+json' },
    });
  };
  const certificates = written.map(({ certificate }) => certificate);
  try {
    const [from, before] = [performance.now(), serversCpu(testbed)];
    const [readyAt] = await Promise.all([allReady(cluster.api, certificates), inParallel(written, write)]);
    return { bareTime: readyAt - from, bareServersCpu: serversCpu(testbed) - before };
  } finally {
    api.close();
  }
}

async function measure(issuer: Issuer, count: number) {
  const amongLeaves = <T>(use: (testbed: Testbed, leaves: KubeObject[]) => Promise<T>): Promise<T> =>
    withCrdsOf(issuer, async (testbed) => {
      const leaves = await createLeaves(testbed.cluster.api, count);
      await testbed.serverIdle();
      return use(testbed, leaves);
    });
  progress(`issuer-time: ${issuer.name}`);
  const { cost, written } = await amongLeaves((testbed, leaves) => issue(testbed, issuer, leaves));
  if (issuer.name !== 'ours') return cost;
  progress('issuer-time: bare writes');
  return { ...cost, ...(await amongLeaves((testbed) => bareWrites(testbed, written))) };
}

export async function issuerTime(options: Options): Promise<Section> {
  const count = options.sized(1_000);
  type Key = 'time' | 'cpu' | 'serversCpu' | 'memory' | 'bareTime' | 'bareServersCpu';
  const row = await compare<Key>(options, (issuer) => measure(issuer, count));
  const bare = (key: Key) => ({ against: { label: 'bare writes', samples: row(key, '', 'ms').ours } });
  const servers = 'CPU of the API server and etcd';
  return {
    title: 'Time for many Certificates',
    rows: [
      ...(options.certManager ? [row('time', 'start to all Ready', 'ms', { atMost: '1/3' })] : []),
      row('time', 'start to all Ready', 'ms', bare('bareTime')),
      row('cpu', 'own CPU', 'ms'),
      ...(options.certManager ? [row('serversCpu', servers, 'ms')] : []),
      row('serversCpu', servers, 'ms', bare('bareServersCpu')),
      row('memory', 'peak RSS', 'MiB'),
    ],
    notes: [`${figure(count)} ECDSA leaves.`],
  };
}
