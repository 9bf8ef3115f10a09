// The monitor inside the controller. It is loaded only with --enable-monitor.
import { connectDirectly } from '../../../diagnose/dial.ts';
import { avoidingLinkLocal, resolveName } from '../../../base/link-local.ts';
import { exportMonitorGauges } from '../../../diagnose/monitor/gauges.ts';
import { Monitor } from '../../../diagnose/monitor/monitor.ts';
import { readSystemRoots } from '../../../diagnose/system-roots.ts';
import type { StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime, injector) => {
  const { values, manager, metrics } = runtime;
  const monitor = new Monitor(manager, {
    ...runtime,
    // `--once` starts the injector last, so there is nothing to wait for.
    injector: values.once ? { conditions: () => [], settled: () => true, release() {} } : injector,
    overlap: values['ca-overlap'],
    clusterResourceNamespace: values['cluster-resource-namespace'],
    interval: values['monitor-interval'],
    leaseNamespace: values['leader-election-namespace'],
    certificateIssuer: values['enable-certificate-issuer'],
    certificateRequests: values['enable-certificate-requests'],
    connect: avoidingLinkLocal(connectDirectly, resolveName),
    systemRoots: () => readSystemRoots(process.env.SSL_CERT_FILE),
  });
  exportMonitorGauges(monitor, metrics);
  return monitor;
};
