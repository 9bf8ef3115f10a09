// `rotate --drop-old-ca` on a CA with many leaves, as a cluster-admin whom API Priority and Fairness limits.
import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import {
  certificatesIn,
  eventually,
  fromCertificate,
  namespace,
  Program,
  readBundle,
  ref,
  setPermissions,
  validatingWebhook,
  type KubeObject,
} from '../../harness/index.ts';
import type { Options, Ours } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { above } from '../statistics.ts';
import { EVERYTHING, peakRssOf, withTestbed, type Testbed } from '../testbed.ts';

/** `idle` is the command's peak RSS on the CA alone. `memory` is the command's too. */
type Cost = Record<'time' | 'memory' | 'idle' | 'controller', number>;

const HOME = 'pki';
/** A namespace may have 1,000 Certificates. */
const PER_NAMESPACE = 250;
const PER_WEBHOOK = 100;
const PATIENT = { timeout: 3_600_000, interval: 1000 };

function issuing(kind: string, name: string, where: string | undefined, spec: object): KubeObject {
  return { apiVersion: 'cert-manager.io/v1', kind, metadata: { name, namespace: where }, spec };
}

function certificate(name: string, where: string, spec: object): KubeObject {
  return issuing('Certificate', name, where, { secretName: name, privateKey: { algorithm: 'ECDSA' }, ...spec });
}

function leaf(index: number): KubeObject {
  const spec = { dnsNames: [`leaf-${index}.example`], issuerRef: { kind: 'ClusterIssuer', name: 'root' } };
  return certificate(`leaf-${index}`, `tenant-${Math.floor(index / PER_NAMESPACE)}`, spec);
}

async function runCommand({ command: [executable, ...leading] }: Ours, kubeconfig: string) {
  const args = ['rotate', `--namespace=${HOME}`, 'certificate/root', '--drop-old-ca', '--timeout=1h'];
  const from = performance.now();
  const command = new Program([...leading, ...args], { executable, env: { KUBECONFIG: kubeconfig } });
  let memory = 0;
  for (; command.running; await sleep(100)) memory = peakRssOf(command.pid, memory);
  if ((await command.exited).code !== 0) throw new Error(`rotate did not finish:\n${command.tail()}`);
  return { time: performance.now() - from, memory };
}

async function measure(testbed: Testbed, ours: Ours, count: number): Promise<Omit<Cost, 'controller'>> {
  const { api } = testbed.cluster;
  // A person has the priority level global-default, which has a fifth of the ServiceAccounts' share.
  await setPermissions(api, 'operator', EVERYTHING);
  const kubeconfig = testbed.cluster.writeKubeconfig({ user: await testbed.cluster.clientCertificate('operator') });
  const secretOf = ({ metadata }: KubeObject) => ref('Secret', metadata.name, metadata.namespace);
  const root = certificate('root', HOME, { isCA: true, commonName: 'root', issuerRef: { name: 'self' } });
  await api.create(namespace(HOME));
  await api.create(issuing('Issuer', 'self', HOME, { selfSigned: {} }));
  await api.create(issuing('ClusterIssuer', 'root', undefined, { ca: { secretName: 'root' } }));
  await api.create(root);
  await eventually(() => api.get(secretOf(root)), PATIENT);
  const { memory: idle } = await runCommand(ours, kubeconfig);

  const leaves = range(count).map(leaf);
  const targets = leaves
    .filter((_, index) => index % PER_WEBHOOK === 0)
    .map((each) => validatingWebhook({ annotations: fromCertificate(each) }));
  for (const name of new Set(leaves.map(({ metadata }) => metadata.namespace))) await api.create(namespace(name));
  await inParallel([...targets, ...leaves], (object) => api.create(object));
  await inParallel(leaves, (each) => eventually(() => api.get(secretOf(each)), PATIENT));
  await testbed.quiet();
  const old = new X509Certificate(atob((await api.get(secretOf(root))).data['tls.crt']));

  progress(`rotate: ${count} leaves are issued`);
  const cost = await runCommand(ours, kubeconfig);
  progress(`rotate: ${count} leaves took ${figure(cost.time)} ms`);
  const made = new X509Certificate(atob((await api.get(secretOf(root))).data['tls.crt']));
  const secrets = (await api.list('Secret')).filter(({ metadata }) => metadata.name.startsWith('leaf-'));
  const bundles = [
    ...secrets.map(({ data }) => atob(data['ca.crt'])),
    ...(await Promise.all(targets.map((target) => readBundle(api, target)))),
  ];
  const isRight =
    made.fingerprint256 !== old.fingerprint256 &&
    secrets.length === count &&
    secrets.every(({ data }) => new X509Certificate(atob(data['tls.crt'])).verify(made.publicKey)) &&
    bundles.every((bundle) => certificatesIn(bundle).join() === made.toString());
  if (!isRight) throw new Error('rotate exited 0, but not everything is under the new CA alone.');
  return { ...cost, idle };
}

function costOf({ ours }: Options, count: number): Promise<Cost> {
  progress(`rotate: ${count} leaves`);
  const args = ['--enable-certificate-issuer', `--cluster-resource-namespace=${HOME}`];
  const use = (testbed: Testbed) =>
    testbed.run(ours, { args }, async ({ pid }) => ({
      ...(await measure(testbed, ours, count)),
      controller: peakRssOf(pid),
    }));
  return withTestbed(use, { permissions: EVERYTHING, installCrds: installCertificateCrds });
}

export async function rotate(options: Options): Promise<Section> {
  const counts = [options.sized(500), 10 * options.sized(500)];
  const few = await inTurn(options.rounds, () => costOf(options, counts[0]));
  const many = await inTurn(options.rounds, () => costOf(options, counts[1]));
  const [small, large] = counts.map((count) => `${figure(count)} leaves`);
  const of = (key: keyof Cost) => (costs: Cost[]) => costs.map((each) => each[key]);
  const row = (measure: string, unit: Row['unit'], read: (costs: Cost[]) => number[], atMost?: string): Row => ({
    measure: `${measure}, ${large}`,
    unit,
    ours: read(many),
    against: { label: small, samples: read(few) },
    atMost,
  });
  return {
    title: '`rotate`',
    rows: [
      row('the whole command', 'ms', of('time'), '10'),
      row('its peak RSS', 'MiB', of('memory')),
      row('its added peak RSS', 'MiB', (costs) => above(of('memory')(costs), of('idle')(costs)), '10'),
      row("the controller's peak RSS", 'MiB', of('controller')),
    ],
    notes: [
      `\`rotate --drop-old-ca\` on a ClusterIssuer's CA, as a cluster-admin outside \`system:masters\`. The leaves have ECDSA keys, and ` +
        `there are ${PER_NAMESPACE} to a namespace. One in ${PER_WEBHOOK} has a webhook configuration, and none has a Pod. "Added" is over the CA alone.`,
    ],
  };
}
