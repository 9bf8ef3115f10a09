// The issuer's parts inside the controller. They are loaded only when a flag asks for one.
import { count, printable, quote } from '../../../base/text.ts';
import { MetricsTls } from '../../../issuer/metrics-tls.ts';
import type { Step } from '../../../issuer/rotation/schedule.ts';
import { SecretStore } from '../../../issuer/stores/secret-store.ts';
import { ServiceIssuer } from '../../../issuer/services/service-issuer.ts';
import { exportIssuerGauges, type ServiceStatus } from '../../../issuer/services/service.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { parseHost } from '../../../pki/hosts.ts';
import { UsageError } from '../../flags/flags.ts';
import type { Runtime, StartFeature } from './wiring.ts';

const INTENTIONS: Record<Exclude<Step['is'], 'rest'>, string> = {
  found: 'make a CA and issue a certificate',
  prepare: 'make the next CA',
  promote: 'switch to the next CA',
  trust: 'change the trusted CAs',
  issue: 'issue a certificate',
  publish: 'write ca.crt',
  note: 'note that the next CA is published',
};

function troubleLines({ trouble, ...service }: ServiceStatus): string[] {
  return trouble ? [`Service ${keyOf(service)}: ${trouble.reason}: ${trouble.message}`] : [];
}

/** One line for each thing that keeps a Service from its certificate. */
export function issuerFailures(issuer: ServiceIssuer): string[] {
  return [...issuer.unlisted(), ...issuer.statuses().flatMap(troubleLines)];
}

/** Prints what would be done for each Service and what is wrong with it, whenever that changes. */
function previewPrinter(write: (text: string) => void): (status: ServiceStatus, step?: Step) => void {
  const printed = new Map<string, string | undefined>();
  return (status, step) => {
    const key = keyOf(status);
    const [line] =
      step && step.is !== 'rest'
        ? [`Service ${key}: would ${INTENTIONS[step.is]} in Secret ${status.namespace}/${status.secret}`]
        : troubleLines(status);
    if (line && line !== printed.get(key)) write(`${printable(line)}\n`);
    printed.set(key, line);
  };
}

export const start: StartFeature = (runtime) => {
  const { settings, manager, metrics } = runtime;
  const { leadership, signal, events = { record() {} } } = manager;
  const preview = manager.dryRun ? previewPrinter((text) => runtime.print(text)) : undefined;
  const progressed = (): void => manager.progressed();
  const issuer = new ServiceIssuer(
    { ...runtime, leadership, events, scope: settings.scope, preview, progressed },
    signal,
  );
  exportIssuerGauges(() => issuer.statuses(), leadership, metrics);
  return {
    notReady: () => issuer.unlisted(),
    settled: () => issuer.settled,
    failures: () => issuerFailures(issuer),
    summary: () => count(issuer.statuses().length, 'certificate'),
  };
};

export function metricsTls(runtime: Runtime, secret: NamespacedName): MetricsTls {
  const { values, clock, log } = runtime;
  const hosts = values['metrics-dynamic-serving-dns-names'].map((name) => {
    const host = parseHost(name);
    if (host) return host;
    throw new UsageError(
      `invalid value ${quote(name)} for --metrics-dynamic-serving-dns-names: it must be a DNS name.`,
    );
  });
  return new MetricsTls({
    store: new SecretStore(runtime, secret, 'Opaque'),
    hosts: [...new Set(hosts)],
    duration: values['metrics-dynamic-serving-leaf-duration'],
    dryRun: values['dry-run'],
    clock,
    log,
  });
}
