// The issuer's parts inside the controller. They are loaded only when a flag asks for one.
import { quote } from '../../../base/text.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { MetricsTls } from '../../../issuer/controllers/metrics-tls.ts';
import { exportIssuerGauges } from '../../../issuer/controllers/services/gauges.ts';
import { ServiceIssuer } from '../../../issuer/controllers/services/service-issuer.ts';
import { SecretStore } from '../../../issuer/stores/secret-store.ts';
import type { NamespacedName } from '../../../kube/names.ts';
import { parseHost } from '../../../pki/hosts.ts';
import { UsageError } from '../../flags/flags.ts';
import type { Runtime, StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime, { index }) => {
  const { settings, manager, metrics, client, log } = runtime;
  const clock = apiServerClock(runtime.clock, client, log);
  const issuer = new ServiceIssuer(manager, {
    ...runtime,
    clock,
    index,
    scope: settings.scope,
    caOverlap: runtime.values['ca-overlap'],
  });
  exportIssuerGauges(() => issuer.statuses(), manager.leadership, metrics);
  return issuer;
};

export function metricsTls(runtime: Runtime, secret: NamespacedName): MetricsTls {
  const { values, manager, clock, client, log } = runtime;
  const hosts = values['metrics-dynamic-serving-dns-names'].map((name) => {
    const host = parseHost(name);
    if (host) return host;
    throw new UsageError(
      `invalid value ${quote(name)} for --metrics-dynamic-serving-dns-names: it must be a DNS name.`,
    );
  });
  return new MetricsTls(manager, {
    store: new SecretStore(runtime, secret, 'Opaque'),
    hosts: [...new Set(hosts)],
    duration: values['metrics-dynamic-serving-leaf-duration'],
    clock: apiServerClock(clock, client, log),
  });
}
