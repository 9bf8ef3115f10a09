// The Certificate issuer inside the controller. It is loaded only with --enable-certificate-issuer.
import { printable } from '../../../base/text.ts';
import type { Injector } from '../../../injector/injector.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { CertificateIssuer } from '../../../issuer/controllers/certificates/certificate-issuer.ts';
import type { RequestRouting } from '../../../issuer/controllers/certificates/context.ts';
import { exportCertificateGauges } from '../../../issuer/controllers/certificates/gauges.ts';
import { describe, type Item } from '../../../issuer/controllers/certificates/items.ts';
import type { Summary } from '../../../issuer/controllers/certificates/job.ts';
import { TrustViews } from '../../../issuer/controllers/trust-view.ts';
import type { Runtime } from './wiring.ts';

function previewOf({ kind }: Item, { problem, would }: Summary): string | undefined {
  if (!problem) return would && `would ${would}`;
  if (!problem.expected) return `${problem.reason}: ${problem.message}`;
  return kind === 'Certificate' ? 'would be issued once its issuer is ready' : undefined;
}

/** Prints what would be done for each object and what is wrong with it, whenever that changes. */
function previewPrinter(runtime: Runtime): (item: Item, summary: Summary) => void {
  const printed = new Map<string, string | undefined>();
  return (item, summary) => {
    const [name, line] = [describe(item), previewOf(item, summary)];
    if (line && line !== printed.get(name)) runtime.print(`${printable(`${name}: ${line}`)}\n`);
    printed.set(name, line);
  };
}

export function start(runtime: Runtime, injector: Injector, requests?: RequestRouting): CertificateIssuer {
  const { values, settings, client, listerWatcher, log, manager, metrics } = runtime;
  const clock = apiServerClock(runtime.clock, client, log);
  const namespace = values['metrics-dynamic-serving-ca-secret-namespace'];
  const name = values['metrics-dynamic-serving-ca-secret-name'];
  const issuer = new CertificateIssuer(
    manager,
    {
      client,
      listerWatcher,
      clock,
      scope: settings.scope,
      kinds: settings.kinds.filter(({ readByApiServer }) => readByApiServer),
      trust: new TrustViews(injector.index, clock),
      fieldManager: settings.fieldManager,
      clusterResourceNamespace: values['cluster-resource-namespace'],
      certManagerLeaseNamespace: values['cert-manager-lease-namespace'],
      overlap: values['ca-overlap'],
      requests,
      metricsSecret: namespace && name ? { namespace, name } : undefined,
    },
    previewPrinter(runtime),
  );
  exportCertificateGauges(issuer, metrics);
  return issuer;
}
