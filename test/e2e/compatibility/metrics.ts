import {
  caSecret,
  fromSecret,
  makeCa,
  ref,
  rule,
  startController,
  startUrlWebhook,
  validatingWebhook,
  waitForBundle,
  type ControlPlane,
} from '../../../harness/index.ts';
import { certificate, certManagerLease, issuer } from './certificates.ts';

/** Their values depend on the run. */
const VARYING_LABELS = ['host', 'version', 'code', 'method'];

const PAUSED = 'cainjector_certificate_issuer_paused';

/** Starts a controller that has something to report in every metric. The cluster needs the Certificate CRDs. */
export async function startReporting(cluster: ControlPlane, args: string[]) {
  const { api } = cluster;
  // It may not read ConfigMaps, so the watch of one is restarted.
  const groups = [
    'admissionregistration',
    'apiextensions',
    'apiregistration',
    'coordination',
    'discovery',
    'networking',
  ];
  const { kubeconfig } = await cluster.identity({
    rules: [
      ...[...groups.map((group) => `${group}.k8s.io`), 'cert-manager.io'].map((group) => rule(group, ['*'], ['*'])),
      rule('', ['secrets', 'services', 'events', 'endpoints', 'pods', 'namespaces'], ['*']),
    ],
  });
  const ca = await makeCa();
  const source = await api.apply(caSecret(ca.cert, { name: 'metrics' }));
  const labels = { scene: 'metrics' };
  const server = await startUrlWebhook({ ca });
  const { clientConfig } = server;
  const ready = validatingWebhook({ name: 'metrics-ready', labels, clientConfig, annotations: fromSecret(source) });
  const forbidden = { 'cainjector/sources': 'configmap:default/roots' };
  await api.delete(ready);
  await api.create(ready);
  await api.apply(validatingWebhook({ name: 'metrics-not-ready', labels, annotations: forbidden }));
  const annotations = { 'cainjector/serving-secret': 'metrics-tls' };
  const metadata = { name: 'metrics', namespace: 'default', annotations };
  await api.apply({ ...ref('Service'), metadata, spec: { ports: [{ port: 443 }] } });
  await api.apply(issuer('default', 'self'));
  await api.apply(
    certificate('default', 'issued', { issuerRef: { name: 'self', kind: 'Issuer', group: 'cert-manager.io' } }),
  );
  await api.apply(certificate('default', 'unissued', { issuerRef: { name: 'absent' } }));
  await api.apply(certManagerLease('kube-public'));

  const start = (...flags: string[]) => startController({ kubeconfig, args: [...flags, '--namespace=default'] });
  // A paused issuer reports on no Certificate, so that metric takes a controller of its own.
  const pausedArgs = ['--enable-certificate-issuer', '--cert-manager-lease-namespace=kube-public'];
  const [controller, paused] = await Promise.all([
    start(...args, '--target-selector=scene=metrics'),
    args.includes(pausedArgs[0]) ? start(...pausedArgs, '--target-selector=scene=none') : undefined,
  ]);
  await waitForBundle(api, ready, [ca]);

  /** The type of each metric, and the labels of each of its series. */
  async function scrape() {
    const { text, samples } = await controller.metrics();
    const types = Object.fromEntries(
      [...text.matchAll(/^# TYPE (\S+) (\S+)$/gm)].map(([, name, type]) => [name, type]),
    );
    const series: Record<string, object[]> = {};
    for (const { name, labels } of [...samples, ...((await paused?.metrics())?.all(PAUSED) ?? [])]) {
      for (const label of VARYING_LABELS) if (label in labels) labels[label] = '*';
      if (labels.le && labels.le !== '+Inf') continue;
      series[name] ??= [];
      if (!series[name].some((other) => JSON.stringify(other) === JSON.stringify(labels))) series[name].push(labels);
    }
    return { types, series };
  }
  const stop = () => Promise.all([controller.stop(), paused?.stop(), server.stop()]);
  return { controller, scrape, stop };
}
