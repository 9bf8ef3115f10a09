import {
  caSecret,
  fromSecret,
  makeCa,
  ref,
  rule,
  startController,
  validatingWebhook,
  waitForBundle,
  type ControlPlane,
} from '../../../harness/index.ts';

/** Their values depend on the run. */
const VARYING_LABELS = ['host', 'version', 'code', 'method'];

/** Starts a controller that has something to report in every metric. */
export async function startReporting(cluster: ControlPlane, args: string[]) {
  const { api } = cluster;
  // It may not read ConfigMaps, so the watch of one is restarted.
  const groups = ['admissionregistration', 'apiextensions', 'apiregistration', 'coordination', 'discovery'];
  const { kubeconfig } = await cluster.identity({
    rules: [
      ...[...groups.map((group) => `${group}.k8s.io`), 'cert-manager.io'].map((group) => rule(group, ['*'], ['*'])),
      rule('', ['secrets', 'services', 'events'], ['*']),
    ],
  });
  const ca = await makeCa();
  const source = await api.apply(caSecret(ca.cert, { name: 'metrics' }));
  const labels = { scene: 'metrics' };
  const ready = validatingWebhook({ name: 'metrics-ready', labels, annotations: fromSecret(source) });
  const forbidden = { 'cainjector/sources': 'configmap:default/roots' };
  await api.delete(ready);
  await api.create(ready);
  await api.apply(validatingWebhook({ name: 'metrics-not-ready', labels, annotations: forbidden }));
  const annotations = { 'cainjector/serving-secret': 'metrics-tls' };
  const metadata = { name: 'metrics', namespace: 'default', annotations };
  await api.apply({ ...ref('Service'), metadata, spec: { ports: [{ port: 443 }] } });
  const controller = await startController({
    kubeconfig,
    args: [...args, '--namespace=default', '--target-selector=scene=metrics'],
  });
  await waitForBundle(api, ready, [ca]);

  /** The type of each metric, and the labels of each of its series. */
  async function scrape() {
    const { text, samples } = await controller.metrics();
    const types = Object.fromEntries(
      [...text.matchAll(/^# TYPE (\S+) (\S+)$/gm)].map(([, name, type]) => [name, type]),
    );
    const series: Record<string, object[]> = {};
    for (const { name, labels } of samples) {
      for (const label of VARYING_LABELS) if (label in labels) labels[label] = '*';
      if (labels.le && labels.le !== '+Inf') continue;
      series[name] ??= [];
      if (!series[name].some((other) => JSON.stringify(other) === JSON.stringify(labels))) series[name].push(labels);
    }
    return { types, series };
  }
  return { controller, scrape };
}
