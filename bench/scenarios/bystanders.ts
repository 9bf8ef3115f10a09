// Whether a feature that watches a kind pays for that kind's unrelated objects.
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import {
  configMap,
  eventually,
  INJECT,
  ref,
  rule,
  UPSTREAM_PERMISSIONS,
  waitForBundle,
  type Api,
} from '../../harness/index.ts';
import type { Options } from '../options.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { withTestbed, type Testbed } from '../testbed.ts';
import { addUnrelated, ingress, type UnrelatedKind } from '../unrelated.ts';
import type { Source } from '../workload.ts';
import { addTargets } from './side-by-side.ts';

interface Feature {
  kind: UnrelatedKind;
  flag: string;
  rules: ReturnType<typeof rule>[];
  /** Gives the feature one job. The result resolves once the job is done, which needs the whole list. */
  assign(api: Api, source: Source): Promise<() => Promise<unknown>>;
}

export const CONFIG_MAPS: Feature = {
  kind: 'ConfigMap',
  flag: '--enable-configmaps-injectable',
  rules: [rule('', ['configmaps'], INJECT)],
  async assign(api, source) {
    const target = await api.create(configMap({}, { annotations: source.annotations }));
    return () => waitForBundle(api, target, [source]).then(() => api.delete(target));
  },
};

export const SERVICES: Feature = {
  kind: 'Service',
  flag: '--enable-issuer',
  rules: [rule('', ['services'], INJECT), rule('', ['secrets'], [...INJECT, 'create'])],
  async assign(api) {
    const metadata = { namespace: 'default', name: 'webhook', annotations: { 'cainjector/serving-secret': 'tls' } };
    await api.apply({ ...ref('Service'), metadata, spec: { ports: [{ port: 443 }] } });
    for (const name of ['tls', 'tls-ca']) await api.delete(ref('Secret', name, 'default'));
    return () => eventually(() => api.get(ref('Secret', 'tls', 'default')), { what: 'the serving Secret' });
  },
};

export const INGRESSES: Feature = {
  kind: 'Ingress',
  flag: '--enable-certificate-issuer --enable-ingress-certificates',
  rules: [
    rule('cert-manager.io', ['*'], ['*']),
    rule('', ['secrets'], ['*']),
    rule('coordination.k8s.io', ['leases'], INJECT),
    rule('networking.k8s.io', ['ingresses'], INJECT),
    rule('gateway.networking.k8s.io', ['gateways', 'listenersets'], INJECT),
  ],
  async assign(api) {
    await installCertificateCrds(api);
    const metadata = { namespace: 'default', name: 'web' };
    await api.apply({ apiVersion: 'cert-manager.io/v1', kind: 'Issuer', metadata, spec: { selfSigned: {} } });
    await api.apply(ingress({ ...metadata, annotations: { 'cert-manager.io/issuer': 'web' } }));
    for (const kind of ['Certificate', 'Secret']) await api.delete(ref(kind, 'web-tls', 'default'));
    return () => eventually(() => api.get(ref('Secret', 'web-tls', 'default')), { what: "the Ingress's Secret" });
  },
};

async function peaks(testbed: Testbed, feature: Feature, { ours, rounds }: Options): Promise<number[]> {
  const samples: number[] = [];
  while (samples.length < rounds) {
    await testbed.reset();
    const done = await feature.assign(testbed.cluster.api, testbed.workload.sources[0]);
    await testbed.run(ours, { args: feature.flag.split(' ') }, async (injector) => {
      await testbed.timeToInjected(injector);
      await done();
      await testbed.quiet();
      samples.push(injector.peakRss());
    });
  }
  return samples;
}

export function bystanders(feature: Feature, options: Options): Promise<Section> {
  const { kind, flag, rules } = feature;
  const plural = kind.replace(/s$/, 'se') + 's';
  const count = options.sized(10_000);
  const permissions = { ...UPSTREAM_PERMISSIONS, rules: [...UPSTREAM_PERMISSIONS.rules, ...rules] };
  progress(`${flag}, without and with unrelated ${plural}`);
  return withTestbed(
    async (testbed) => {
      await addTargets(testbed, options);
      const against = { label: 'with none', samples: await peaks(testbed, feature, options) };
      await addUnrelated(testbed.cluster.api, kind, count);
      const ours = await peaks(testbed, feature, options);
      const rows: Row[] = [{ measure: 'peak RSS', unit: 'MiB', ours, against, atMost: '1.15' }];
      return {
        title: `Unrelated ${plural}`,
        rows,
        notes: [`The small cluster with \`${flag}\`, and ${figure(count)} of them.`],
      };
    },
    { permissions },
  );
}
