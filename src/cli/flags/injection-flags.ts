// The flags that decide what is injected where. `status` and `check` take them too, so they judge as the controller does.
import { nearest } from '../../base/text.ts';
import type { Settings } from '../../injector/settings.ts';
import type { RestConfig } from '../../kube/client/kubeconfig.ts';
import { isObjectName, keyOf } from '../../kube/names.ts';
import { nameOf } from '../../kube/resource.ts';
import { isFileAlias } from '../../injector/sources/parse.ts';
import {
  API_SERVICES,
  BUILT_IN_KINDS,
  CONFIG_MAP_TARGETS,
  CRDS,
  type ExtraTarget,
  MUTATING_WEBHOOKS,
  VALIDATING_WEBHOOKS,
} from '../../injector/targets/kinds.ts';
import { parsePath } from '../../injector/targets/path.ts';
import { type Flags, UsageError, type Values, type ValueType } from './flags.ts';
import {
  boolean,
  commaList,
  duration,
  labelSelector,
  matching,
  namespacedName,
  namespaceName,
  oneOf,
  orEmpty,
  repeated,
  valueType,
} from './values.ts';

const FEATURE_GATES = ['CAInjectorMerging', 'ServerSideApply', 'AllAlpha', 'AllBeta'];

const featureGate: ValueType<[string, boolean]> = {
  placeholder: 'NAME=BOOL',
  parse(text) {
    const [name = '', value = ''] = text.split(/=(.*)/).map((part) => part.trim());
    if (!FEATURE_GATES.includes(name))
      throw new UsageError(`there is no such gate. Did you mean ${nearest(name, FEATURE_GATES)}?`);
    return [name, boolean.parse(value, undefined)];
  },
};

const fileSource = valueType<[string, string]>(
  'ALIAS=PATH',
  'ALIAS=PATH, with an alias of letters, digits, "-", "_" and "."',
  (text) => {
    const [alias = '', path] = text.split(/=(.*)/);
    return isFileAlias(alias) && path ? [alias, path] : undefined;
  },
);

const extraTarget: ValueType<ExtraTarget> = {
  placeholder: 'GROUP/VERSION/RESOURCE=PATH',
  parse(text) {
    const [, group = '', version, plural, pathText = ''] =
      /^(?:([^/=]*)\/)?([a-z0-9]+)\/([-a-z0-9]+)=(.*)$/.exec(text) ?? [];
    if (!version || !plural || (group && !isObjectName(group))) {
      throw new UsageError(
        'it must be GROUP/VERSION/RESOURCE=PATH, with the plural in lower case, such as example.com/v1/widgets=spec.caBundle.',
      );
    }
    const resource = { group: group === 'core' ? '' : group, version, plural };
    const path = parsePath(pathText);
    if (!path)
      throw new UsageError(
        'the path must be dotted keys, with [*] for every item of a list, such as spec.servers[*].ca:pem.',
      );
    if (['apiVersion', 'kind', 'metadata', 'status'].some((key) => key === path.steps[0])) {
      throw new UsageError('the path must not lead into apiVersion, kind, metadata or status.');
    }
    if (BUILT_IN_KINDS.some((kind) => nameOf(kind.resource) === nameOf(resource))) {
      throw new UsageError(`${plural} are built in; use --enable-${plural}-injectable.`);
    }
    return { resource, paths: [path] };
  },
};

function kindFlag(kind: string, key: string, on: string): { type: typeof boolean; default: string } & Flags[string] {
  return { type: boolean, default: on, key, group: 'Targets', help: `Inject into annotated ${kind}s.` };
}

export const INJECTION_FLAGS = {
  namespace: {
    type: orEmpty(namespaceName),
    key: 'namespace',
    group: 'Scope',
    help: 'Read sources, and namespaced targets, in this namespace only.',
  },
  'ignore-namespaces': {
    type: commaList(namespaceName),
    default: '',
    key: 'ignoreNamespaces',
    group: 'Scope',
    help: 'Read nothing in these namespaces.',
  },
  'only-sources': {
    type: commaList(namespacedName),
    default: '',
    key: 'onlySources',
    group: 'Scope',
    help: "Read only the Secrets, Certificates and ConfigMaps of these names. List a Certificate's Secret too. A target whose sources all lie outside the scope is left to another injector.",
  },
  'target-selector': {
    type: labelSelector,
    key: 'targetSelector',
    group: 'Scope',
    help: 'Watch only the targets with these labels.',
  },

  'enable-validatingwebhookconfigurations-injectable': kindFlag(
    VALIDATING_WEBHOOKS.kind,
    'enableInjectableConfig.validatingWebhookConfigurations',
    'true',
  ),
  'enable-mutatingwebhookconfigurations-injectable': kindFlag(
    MUTATING_WEBHOOKS.kind,
    'enableInjectableConfig.mutatingWebhookConfigurations',
    'true',
  ),
  'enable-customresourcedefinitions-injectable': kindFlag(
    CRDS.kind,
    'enableInjectableConfig.customResourceDefinitions',
    'true',
  ),
  'enable-apiservices-injectable': kindFlag(API_SERVICES.kind, 'enableInjectableConfig.apiServices', 'true'),
  'enable-configmaps-injectable': kindFlag(CONFIG_MAP_TARGETS.kind, 'enableConfigmapsInjectable', 'false'),
  'extra-target': {
    type: repeated(extraTarget),
    default: '',
    key: 'extraTarget',
    group: 'Targets',
    help: 'Inject into annotated objects of another resource too, at a dotted path with [*] for every list item. The value is base64, or plain PEM if the path ends in :pem. Repeatable.',
  },

  'enable-certificates-data-source': {
    type: boolean,
    default: 'true',
    key: 'enableDataSourceConfig.certificates',
    group: 'Sources',
    help: 'Read cert-manager Certificates. Their CRD need not be installed.',
  },
  'file-source': {
    type: repeated(fileSource),
    default: '',
    key: 'fileSource',
    group: 'Sources',
    help: 'Let targets read this file as file:ALIAS. Repeatable.',
  },

  rotation: {
    type: oneOf(['merge', 'replace']),
    key: 'rotation',
    group: 'Bundles',
    help: "Whether an old CA stays in a bundle (merge, the default) or the bundle equals its source (replace). A target's cainjector/rotation overrides it.",
  },
  retain: {
    type: orEmpty(duration),
    key: 'retain',
    group: 'Bundles',
    help: "In merge, drop a CA this long after it left the source, rather than when it expires. A target's cainjector/retain overrides it.",
  },
  'feature-gates': {
    type: commaList(featureGate),
    default: '',
    key: 'featureGates',
    group: 'Bundles',
    help: 'CAInjectorMerging=false means --rotation=replace. ServerSideApply changes nothing.',
  },
  'field-manager': {
    type: matching('NAME', '1 to 128 printable characters', (text) => /^[\x20-\x7e]{1,128}$/.test(text)),
    default: 'cainjector',
    key: 'fieldManager',
    group: 'Bundles',
    help: 'The name that our writes have in managedFields.',
  },
} satisfies Flags;

export type InjectionValues = Values<typeof INJECTION_FLAGS>;

/** One resource may be named several times, with a path each time. */
function mergeExtraTargets(targets: ExtraTarget[]): ExtraTarget[] {
  const merged = new Map<string, ExtraTarget>();
  for (const { resource, paths } of targets) {
    const name = nameOf(resource);
    const earlier = merged.get(name);
    if (earlier && earlier.resource.version !== resource.version)
      throw new UsageError(`--extra-target names ${name} in two versions. Choose one.`);
    merged.set(name, { resource, paths: [...(earlier?.paths ?? []), ...paths] });
  }
  return [...merged.values()];
}

/** Throws a UsageError for flags that contradict each other. Without `config`, the API server's CA is not known. */
export function settingsFrom(values: InjectionValues, config?: RestConfig): Settings {
  if (values.namespace && values['ignore-namespaces'].length > 0) {
    throw new UsageError('--namespace and --ignore-namespaces exclude each other. Drop one.');
  }
  const files = new Map(values['file-source']);
  const twice = values['file-source'].find(([alias, path]) => files.get(alias) !== path);
  if (twice) throw new UsageError(`--file-source gives the alias ${twice[0]} to two files. Rename one.`);
  const switches: Record<string, unknown> = values;
  const merging = new Map(values['feature-gates']).get('CAInjectorMerging') ?? true;
  return {
    kinds: BUILT_IN_KINDS.filter(({ resource }) => switches[`enable-${resource.plural}-injectable`]),
    extraTargets: mergeExtraTargets(values['extra-target']),
    targetSelector: values['target-selector'],
    scope: {
      namespace: values.namespace || undefined,
      ignoreNamespaces: values['ignore-namespaces'],
      onlySources: values['only-sources'].map(keyOf),
    },
    certificates: values['enable-certificates-data-source'],
    files,
    apiServerCa: { file: config?.cluster.caFile, data: config?.cluster.caData },
    policy: {
      rotation: values.rotation ?? (merging ? 'merge' : 'replace'),
      retain: values.retain === '' ? undefined : values.retain,
    },
    fieldManager: values['field-manager'],
  };
}
