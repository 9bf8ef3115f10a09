import type { Fields } from '../../../base/log.ts';
import { VERSION } from '../../../base/version.ts';
import { isLimited } from '../../../injector/sources/scope.ts';
import type { MetricsTls } from '../../../issuer/controllers/metrics-tls.ts';
import { podNamespace } from '../../../kube/client/in-cluster.ts';
import type { Component } from '../../../runtime/manager.ts';
import { keyPairFromFiles, type KeyPairSource } from '../../../serving/key-files.ts';
import { listen } from '../../../serving/listener.ts';
import { tlsOptions } from '../../../serving/tls-settings.ts';
import type { Invocation } from '../../command.ts';
import { CONTROLLER_FLAGS } from '../../flags/controller-flags.ts';
import { loadFeatures } from './features.ts';
import { isElected, type Runtime } from './wiring.ts';

function metricsKeys({ values, clock, log }: Runtime): KeyPairSource | undefined {
  const { 'metrics-tls-cert-file': certFile, 'metrics-tls-private-key-file': keyFile } = values;
  return certFile && keyFile ? keyPairFromFiles(certFile, keyFile, clock, log) : undefined;
}

async function dynamicTls(runtime: Runtime): Promise<MetricsTls | undefined> {
  const { values } = runtime;
  const namespace = values['metrics-dynamic-serving-ca-secret-namespace'];
  const name = values['metrics-dynamic-serving-ca-secret-name'];
  if (!namespace || !name || values['metrics-listen-address'] === 'off') return undefined;
  return (await import('./issuer.ts')).metricsTls(runtime, { namespace, name });
}

/** Opens the listeners, and returns their URLs. */
async function openListeners(
  runtime: Runtime,
  keys: KeyPairSource | undefined,
  missing: () => string[],
): Promise<Fields> {
  const { values, metrics, client } = runtime;
  const health = { missing, unhealthy: (): string | undefined => client.reachability.wedged };
  const { signal } = runtime.manager;
  const { 'metrics-listen-address': metricsAddress, 'health-probe-bind-address': probeAddress } = values;
  const urls: Fields = {};
  if (probeAddress !== 'off')
    urls.probes = await listen({ address: probeAddress, flag: '--health-probe-bind-address', ...health }, signal);
  if (metricsAddress === 'off') return urls;
  const tls = keys && {
    keys,
    options: tlsOptions(values['metrics-tls-cipher-suites'], values['metrics-tls-min-version'] || undefined),
  };
  urls.metrics = await listen(
    { address: metricsAddress, flag: '--metrics-listen-address', ...health, registry: metrics.registry, tls },
    signal,
  );
  return urls;
}

/** Outside a Pod no Service leads here, so it listens only when it is given an address. A dry run writes no certificate. */
async function openWebhook(
  runtime: Runtime,
  namespace: string | undefined,
): Promise<{ start(): Component } | undefined> {
  const { values } = runtime;
  const address = values['webhook-listen-address'] ?? (namespace ? { port: 10250 } : 'off');
  if (!values['enable-certificate-requests'] || values['dry-run'] || address === 'off') return undefined;
  return (await import('./admission.ts')).open(runtime, address, namespace);
}

function warnOfSharedLease({ values, settings, log }: Runtime): void {
  const scoped = isLimited(settings.scope) || Boolean(settings.targetSelector);
  if (!isElected(values) || !scoped || values['leader-election-id'] !== CONTROLLER_FLAGS['leader-election-id'].default)
    return;
  log.warn(
    'This copy has a scope of its own but the default Lease, so it stands by while any other injector holds that. ' +
      'If another one runs, set --leader-election-id.',
  );
}

/** Runs the controller until the signal aborts. */
export async function serve(runtime: Runtime, { signal, env }: Invocation): Promise<number> {
  const { values, client, log, manager } = runtime;
  const dynamic = await dynamicTls(runtime);
  const features = await loadFeatures(values);
  let notReady = (): string[] => ['starting'];
  // A port in use must end the program before it has written anything.
  const urls = await openListeners(runtime, dynamic?.keys ?? metricsKeys(runtime), () => notReady());
  const webhook = await openWebhook(runtime, podNamespace(env));
  log.info('Started.', { version: VERSION, server: client.config.server.origin, ...urls });
  warnOfSharedLease(runtime);

  const injector = runtime.createInjector();
  injector.start();
  for (const start of features) manager.add(start(runtime, injector));
  if (webhook) manager.add(webhook.start());
  if (dynamic) manager.add(dynamic).start(manager.signal);
  notReady = () => manager.notReady();
  await manager.run(signal);
  log.detail(1, 'Stopped.');
  return 0;
}
