import { podNamespace } from '../../kube/client/in-cluster.ts';
import { CIPHER_SUITES, TLS_VERSIONS } from '../../serving/tls-settings.ts';
import { CONNECTION_FLAGS, HELP_FLAG, LOG_FLAGS } from './common-flags.ts';
import { readConfigFile } from './config-file.ts';
import { type Flags, type Given, UsageError, type Values, withDefaults } from './flags.ts';
import { INGRESS_FLAGS } from './ingress-flags.ts';
import { INJECTION_FLAGS, settingsFrom } from './injection-flags.ts';
import { REQUEST_FLAGS } from './request-flags.ts';
import {
  anyText,
  boolean,
  duration,
  commaList,
  listenAddress,
  namespaceName,
  objectName,
  oneOf,
  orEmpty,
  positiveDuration,
  upstreamDuration,
} from './values.ts';

const ignored = { type: anyText('VALUE') };

/** Upstream's flags and keys that are accepted and have no effect. */
const INERT_FLAGS = {
  'enable-profiling': { type: boolean, key: 'enablePprof' },
  'profiler-address': { ...ignored, key: 'pprofAddress' },
  vmodule: { ...ignored, key: 'logging.vmodule' },
  'log-flush-frequency': { ...ignored, key: 'logging.flushFrequency' },
  'logging-options': { ...ignored, key: 'logging.options' },
  'add-dir-header': { type: boolean },
  alsologtostderr: { type: boolean },
  'log-backtrace-at': ignored,
  'log-dir': ignored,
  'log-file': ignored,
  'log-file-max-size': ignored,
  logtostderr: { type: boolean },
  'one-output': { type: boolean },
  'skip-headers': { type: boolean },
  'skip-log-headers': { type: boolean },
  stderrthreshold: ignored,
} satisfies Flags;

const ELECTION = 'Leader election';
const METRICS = 'Metrics and health';

export const CONTROLLER_FLAGS = {
  config: {
    type: anyText('FILE'),
    group: 'General',
    help: 'A CAInjectorConfiguration, in YAML or JSON. A flag beats the file.',
  },
  once: {
    type: boolean,
    default: 'false',
    key: 'once',
    group: 'General',
    help: 'Inject everything and exit, with no Lease or listener: 0 when every target is ready, 1 when --timeout passes first.',
  },
  timeout: { type: positiveDuration, default: '1m', key: 'timeout', group: 'General', help: 'How long --once waits.' },
  'dry-run': {
    type: boolean,
    default: 'false',
    key: 'dryRun',
    group: 'General',
    help: 'Print what would change, and write nothing at all. Add --once to exit afterwards.',
  },
  'enable-issuer': {
    type: boolean,
    default: 'false',
    key: 'enableIssuer',
    group: 'General',
    help: 'Issue and rotate a certificate for each Service annotated cainjector/serving-secret.',
  },
  'ca-overlap': {
    type: duration,
    default: '24h',
    key: 'caOverlap',
    group: 'General',
    help: 'How long a new root is in ca.crt before it signs, so that every client has time to load it.',
  },
  'enable-certificate-issuer': {
    type: boolean,
    default: 'false',
    key: 'enableCertificateIssuer',
    group: 'Certificates',
    help: "Fulfil cert-manager.io Certificates whose issuer is selfSigned or ca, while cert-manager's controller does not run.",
  },
  'cluster-resource-namespace': {
    type: namespaceName,
    default: 'kube-system',
    key: 'clusterResourceNamespace',
    group: 'Certificates',
    help: "Where a ClusterIssuer's Secret is.",
  },
  'cert-manager-lease-namespace': {
    type: namespaceName,
    default: 'kube-system',
    key: 'certManagerLeaseNamespace',
    group: 'Certificates',
    help: "Where cert-manager's controller keeps its Lease, cert-manager-controller.",
  },
  ...REQUEST_FLAGS,
  ...INGRESS_FLAGS,
  'enable-bundles': {
    type: boolean,
    default: 'false',
    key: 'enableBundles',
    group: 'Trust Bundles',
    help: 'Fulfil trust.cert-manager.io Bundles, while trust-manager is not installed.',
  },
  'trust-namespace': {
    type: namespaceName,
    default: 'cert-manager',
    key: 'trustNamespace',
    group: 'Trust Bundles',
    help: "The only namespace in which a Bundle's sources are read.",
  },
  'secret-targets-enabled': {
    type: boolean,
    default: 'false',
    key: 'secretTargetsEnabled',
    group: 'Trust Bundles',
    help: 'Let Bundles write Secrets too.',
  },
  'enable-monitor': {
    type: boolean,
    default: 'false',
    key: 'enableMonitor',
    group: 'Monitor',
    help: 'Run the checks of "cainjector check" on every webhook and aggregated API, and export the findings as metrics.',
  },
  'monitor-interval': {
    type: positiveDuration,
    default: '1m',
    key: 'monitorInterval',
    group: 'Monitor',
    help: 'How often each of them is checked when nothing changes.',
  },
  'enable-restarts': {
    type: boolean,
    default: 'false',
    key: 'enableRestarts',
    group: 'Monitor',
    help: 'Restart a workload whose Pods are proven not to load their new certificate. Needs --enable-monitor.',
  },
  'restart-delay': {
    type: positiveDuration,
    default: '3m',
    key: 'restartDelay',
    group: 'Monitor',
    help: 'How long a Pod has to load a new certificate by itself. A kubelet takes up to 2m to update its volume.',
  },
  version: { type: boolean, default: 'false', group: 'General', help: 'Show the version.' },
  ...HELP_FLAG,
  ...CONNECTION_FLAGS,
  ...INJECTION_FLAGS,

  'leader-elect': {
    type: boolean,
    default: 'true',
    key: 'leaderElectionConfig.enabled',
    group: ELECTION,
    help: 'Write only while holding the Lease.',
  },
  'leader-election-namespace': {
    type: orEmpty(namespaceName),
    default: 'kube-system',
    key: 'leaderElectionConfig.namespace',
    group: ELECTION,
    help: "The Lease's namespace. Empty means the Pod's own.",
  },
  'leader-election-id': {
    type: objectName,
    default: 'cert-manager-cainjector-leader-election',
    key: 'leaderElectionId',
    group: ELECTION,
    help: "The Lease's name. A copy with a scope of its own needs its own.",
  },
  'leader-election-lease-duration': {
    type: upstreamDuration,
    default: '60s',
    key: 'leaderElectionConfig.leaseDuration',
    group: ELECTION,
    help: 'How long a standby waits for a silent leader.',
  },
  'leader-election-renew-deadline': {
    type: upstreamDuration,
    default: '40s',
    key: 'leaderElectionConfig.renewDeadline',
    group: ELECTION,
    help: 'How long a leader that cannot renew goes on writing.',
  },
  'leader-election-retry-period': {
    type: upstreamDuration,
    default: '15s',
    key: 'leaderElectionConfig.retryPeriod',
    group: ELECTION,
    help: 'How often the Lease is renewed, or tried for.',
  },

  'metrics-listen-address': {
    type: listenAddress,
    default: '0.0.0.0:9402',
    key: 'metricsListenAddress',
    group: METRICS,
    help: 'Where to serve /metrics, /healthz and /readyz; 0 for nowhere.',
  },
  'health-probe-bind-address': {
    type: listenAddress,
    default: '',
    key: 'healthProbeBindAddress',
    group: METRICS,
    help: 'Where else to serve /healthz and /readyz, always without TLS.',
  },
  'metrics-tls-cert-file': {
    type: anyText('FILE'),
    key: 'metricsTLSConfig.filesystem.certFile',
    group: METRICS,
    help: 'Serve metrics over TLS with this certificate. It is read again when it changes.',
  },
  'metrics-tls-private-key-file': {
    type: anyText('FILE'),
    key: 'metricsTLSConfig.filesystem.keyFile',
    group: METRICS,
    help: "That certificate's key.",
  },
  'metrics-dynamic-serving-ca-secret-namespace': {
    type: orEmpty(namespaceName),
    key: 'metricsTLSConfig.dynamic.secretNamespace',
    group: METRICS,
    help: 'Serve metrics over TLS with a certificate of our own making, whose CA is in a Secret in this namespace.',
  },
  'metrics-dynamic-serving-ca-secret-name': {
    type: orEmpty(objectName),
    key: 'metricsTLSConfig.dynamic.secretName',
    group: METRICS,
    help: "That Secret's name. It is made if it does not exist.",
  },
  'metrics-dynamic-serving-dns-names': {
    type: commaList(anyText('NAME')),
    default: '',
    key: 'metricsTLSConfig.dynamic.dnsNames',
    group: METRICS,
    help: 'The names on that certificate.',
  },
  'metrics-dynamic-serving-leaf-duration': {
    type: upstreamDuration,
    default: '168h',
    key: 'metricsTLSConfig.dynamic.leafDuration',
    group: METRICS,
    help: "That certificate's life.",
  },
  'metrics-tls-cipher-suites': {
    type: commaList(oneOf(CIPHER_SUITES, 'SUITE')),
    default: '',
    key: 'metricsTLSConfig.cipherSuites',
    group: METRICS,
    help: "The cipher suites for TLS 1.2, by Go's names.",
  },
  'metrics-tls-min-version': {
    type: orEmpty(oneOf(Object.keys(TLS_VERSIONS) as (keyof typeof TLS_VERSIONS)[], 'VERSION')),
    key: 'metricsTLSConfig.minTLSVersion',
    group: METRICS,
    help: 'VersionTLS12, the default, or VersionTLS13.',
  },
  ...LOG_FLAGS,
  ...INERT_FLAGS,
} satisfies Flags;

export type ControllerValues = Values<typeof CONTROLLER_FLAGS>;
type FlagName = keyof ControllerValues;

/** Flags that work only together. True when they are given. */
function allOrNone(values: ControllerValues, names: FlagName[]): boolean {
  const isSet = (name: FlagName): boolean => [values[name] ?? []].flat().some(Boolean);
  const [given, missing] = [names.find(isSet), names.find((name) => !isSet(name))];
  if (given && missing) throw new UsageError(`--${given} needs --${missing} too.`);
  return given !== undefined;
}

function checkBundleScope(values: ControllerValues): void {
  if (values.namespace || values['only-sources'].length > 0)
    throw new UsageError('--enable-bundles writes to every namespace. Drop --namespace and --only-sources.');
  if (values['ignore-namespaces'].includes(values['trust-namespace']))
    throw new UsageError('--trust-namespace is among --ignore-namespaces. Take it out of there.');
}

function checkCombinations(values: ControllerValues): void {
  settingsFrom(values);
  if (values['enable-certificate-requests'] && !values['enable-certificate-issuer'])
    throw new UsageError('--enable-certificate-requests needs --enable-certificate-issuer too.');
  if (values['enable-certificate-requests'] && values['only-sources'].length > 0)
    throw new UsageError('--enable-certificate-requests and --only-sources exclude each other. Use --namespace.');
  if (!values['auto-approve'] && !values['enable-certificate-requests'])
    throw new UsageError(
      '--auto-approve=false needs --enable-certificate-requests too. Without it nothing waits for approval.',
    );
  if (values['enable-ingress-certificates'] && !values['enable-certificate-issuer'])
    throw new UsageError('--enable-ingress-certificates needs --enable-certificate-issuer too.');
  if (values['enable-ingress-certificates'] && values['only-sources'].length > 0)
    throw new UsageError('--enable-ingress-certificates and --only-sources exclude each other. Use --namespace.');
  if (values['enable-bundles']) checkBundleScope(values);
  if (values['enable-restarts'] && !values['enable-monitor'])
    throw new UsageError('--enable-restarts needs --enable-monitor too.');
  const files = allOrNone(values, ['metrics-tls-cert-file', 'metrics-tls-private-key-file']);
  const dynamic = allOrNone(values, [
    'metrics-dynamic-serving-ca-secret-namespace',
    'metrics-dynamic-serving-ca-secret-name',
    'metrics-dynamic-serving-dns-names',
  ]);
  if (files && dynamic)
    throw new UsageError('--metrics-tls-cert-file and --metrics-dynamic-serving-* exclude each other. Drop one.');
  if (!values['leader-elect']) return;
  if (values['leader-election-retry-period'] === 0)
    throw new UsageError('--leader-election-retry-period must be above zero.');
  if (!values['leader-election-namespace'] && !values.once && !values['dry-run'])
    throw new UsageError(
      "an empty --leader-election-namespace means the Pod's own, and this is not a Pod. Name a namespace.",
    );
  for (const [longer, shorter] of [
    ['leader-election-lease-duration', 'leader-election-renew-deadline'],
    ['leader-election-renew-deadline', 'leader-election-retry-period'],
  ] as const) {
    if (values[longer] <= values[shorter]) throw new UsageError(`--${longer} must be longer than --${shorter}.`);
  }
}

/** For the commands that tell whether cert-manager has the Certificates. */
export const CERT_MANAGER_LEASE_FLAG = {
  'cert-manager-lease-namespace': { ...CONTROLLER_FLAGS['cert-manager-lease-namespace'], group: 'General' },
} satisfies Flags;

/** Adds the config file to the flags, of which each beats the file. Feature gates do so one by one. */
export async function withConfigFile(
  given: Given<typeof CONTROLLER_FLAGS>,
  signal?: AbortSignal,
): Promise<Given<typeof CONTROLLER_FLAGS>> {
  const file = given.config ? await readConfigFile(CONTROLLER_FLAGS, given.config, signal) : {};
  return { ...file, ...given, 'feature-gates': [...(file['feature-gates'] ?? []), ...(given['feature-gates'] ?? [])] };
}

export function controllerValues(given: Given<typeof CONTROLLER_FLAGS>, env = process.env): ControllerValues {
  const values = withDefaults(CONTROLLER_FLAGS, {
    ...given,
    'metrics-dynamic-serving-leaf-duration': given['metrics-dynamic-serving-leaf-duration'] || undefined,
  });
  values['leader-election-namespace'] ||= podNamespace(env) ?? '';
  checkCombinations(values);
  return values;
}

/** The flags that were set to no effect. */
export function inertFlags(values: ControllerValues): string[] {
  const asWeDo = (name: string): boolean => name === 'logtostderr' && values.logtostderr === true;
  return (Object.keys(INERT_FLAGS) as FlagName[])
    .filter((name) => values[name] && !asWeDo(name))
    .map((name) => `--${name}`);
}
