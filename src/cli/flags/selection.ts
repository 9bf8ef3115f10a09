// The operand of `status`, `check` and `rotate`: KIND[/NAME], spelt as kubectl takes it.
import { nearest, quote } from '../../base/text.ts';
import type { IssuedKind } from '../../diagnose/inputs/inputs.ts';
import type { Settings } from '../../injector/settings.ts';
import {
  API_SERVICES,
  BUILT_IN_KINDS,
  CONFIG_MAP_TARGETS,
  CRDS,
  MUTATING_WEBHOOKS,
  type TargetKind,
  VALIDATING_WEBHOOKS,
} from '../../injector/targets/kinds.ts';
import { nameOf, type Resource } from '../../kube/resource.ts';
import { refuseOperands, UsageError } from './flags.ts';

/** The first is the one that tables show. */
const SHORT_NAMES = new Map<TargetKind, string[]>([
  [VALIDATING_WEBHOOKS, ['ValidatingWebhook', 'validating', 'vwc', 'webhook']],
  [MUTATING_WEBHOOKS, ['MutatingWebhook', 'mutating', 'mwc', 'webhook']],
  [API_SERVICES, ['APIService']],
  [CRDS, ['CRD']],
  [CONFIG_MAP_TARGETS, ['ConfigMap', 'cm']],
]);

export function shortName(kind: string): string {
  return [...SHORT_NAMES].find(([each]) => each.kind === kind)?.[1][0] ?? kind;
}

function namesOf(resource: Resource): string[] {
  const { plural, group } = resource;
  const short = [...SHORT_NAMES].find(([kind]) => kind.resource === resource)?.[1] ?? [];
  const full = [plural, plural.replace(/ies$/, 'y').replace(/s$/, ''), plural.replace(/(?<=s|x|ch|sh)es$/, '')];
  return [...full.flatMap((name) => [name, `${name}.${group}`]), ...short.flatMap((name) => [name, `${name}s`])].map(
    (name) => name.toLowerCase(),
  );
}

/** The built-in kinds that a word names: none, one, or for `webhooks` two. */
export function kindsNamed(word: string): TargetKind[] {
  return BUILT_IN_KINDS.filter(({ resource }) => namesOf(resource).includes(word.toLowerCase()));
}

export function issuedKindNamed(word: string): IssuedKind | undefined {
  if (/^(services?|svc)$/i.test(word)) return 'Service';
  return /^(certs?|certificates?(\.cert-manager\.io)?)$/i.test(word) ? 'Certificate' : undefined;
}

/** Reads `KIND[,KIND]`, `KIND/NAME` or `KIND NAME`. */
export function parseOperands([first = '', ...rest]: readonly string[]): { kinds: string[]; name?: string } {
  const [kinds = '', name = rest.shift(), ...more] = first.split('/');
  refuseOperands(rest);
  if (name === '' || more.length > 0)
    throw new UsageError(`${quote(first)} must be KIND or KIND/NAME. Give a namespace with --namespace.`);
  return { kinds: kinds.split(','), name };
}

const namesBundles = (word: string): boolean => /^bundles?(\.trust\.cert-manager\.io)?$/i.test(word);

/** Parts Bundles and the issued kinds from the others. `targets` is the operands for `select`, unless no target kind is named. */
export function splitIssued(operands: readonly string[]): {
  issued: IssuedKind[];
  bundles?: boolean;
  targets?: string[];
  name?: string;
} {
  if (operands.length === 0) return { issued: [], targets: [] };
  const { kinds, name } = parseOperands(operands);
  const others = kinds.filter((word) => !issuedKindNamed(word) && !namesBundles(word));
  return {
    issued: [...new Set(kinds.flatMap((word) => issuedKindNamed(word) ?? []))],
    bundles: kinds.some(namesBundles),
    targets: others.length > 0 ? [others.join(','), ...(name ? [name] : [])] : undefined,
    name,
  };
}

/** Narrows the settings to the targets that the operands name. */
export function select(settings: Settings, operands: readonly string[]): Settings {
  if (operands.length === 0) return settings;
  const { kinds, name } = parseOperands(operands);
  const known = [...BUILT_IN_KINDS, ...settings.extraTargets].map(({ resource }) => resource);
  const enabled = [...settings.kinds, ...settings.extraTargets].map(({ resource }) => resource);
  const chosen = kinds.flatMap((word) => {
    const named = known.filter((resource) => namesOf(resource).includes(word.toLowerCase()));
    if (!named[0]) {
      const suggestion = nearest(word, known.flatMap(namesOf));
      throw new UsageError(`unknown kind ${quote(word)}. Did you mean ${suggestion}? Other kinds need --extra-target.`);
    }
    if (!named.some((resource) => enabled.includes(resource)))
      throw new UsageError(`${nameOf(named[0])} are switched off. Add --enable-${named[0].plural}-injectable.`);
    return named;
  });
  const isChosen = ({ resource }: { resource: Resource }): boolean => chosen.includes(resource);
  return {
    ...settings,
    kinds: settings.kinds.filter(isChosen),
    extraTargets: settings.extraTargets.filter(isChosen),
    targetName: name,
  };
}
