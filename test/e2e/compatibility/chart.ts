import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { isolatedEnv, ROOT, runOk, tool, type KubeObject } from '../../../harness/index.ts';

const CHART = join(ROOT, 'charts/cainjector');

/** The defaults of the chart. Those of `resources` follow the measured use, and are no promise. */
export function defaultValues() {
  const values = parse(readFileSync(join(CHART, 'values.yaml'), 'utf8'));
  // A switch that is not set follows `standalone`.
  for (const feature of ['certificateIssuer', 'monitor']) values[feature].enabled ??= values.standalone;
  return { ...values, resources: {} };
}

/** The chart's CRDs, whole. */
export function readCrds(): KubeObject[] {
  const directory = join(CHART, 'files/crds');
  return readdirSync(directory).map((name) => parse(readFileSync(join(directory, name), 'utf8')));
}

/** One line for each thing that a role allows, however its rules are grouped. */
export function permissionsOf({ kind, metadata, rules }: KubeObject): string[] {
  const where = kind === 'Role' ? `in ${metadata.namespace}` : 'everywhere';
  return rules.flatMap(({ apiGroups, resources, verbs, resourceNames = ['*'] }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((resource) =>
        resourceNames.flatMap((name) => verbs.map((verb) => `${where}: ${group}/${resource}/${name} ${verb}`)),
      ),
    ),
  );
}

/** The built-in role, such as `view`, that a ClusterRole adds to. */
const aggregatedTo = ({ metadata }: KubeObject) =>
  /aggregate-to-(\w+)/.exec(Object.keys(metadata.labels ?? {}).join())?.[1];

/** What the chart makes of these values, for the release `cainjector` in the namespace `system`. */
export async function render(values: KubeObject) {
  const args = ['template', 'cainjector', CHART, '--namespace=system', '--values=-'];
  const text = await runOk(await tool('helm'), args, { env: isolatedEnv(), input: JSON.stringify(values) });
  const objects: KubeObject[] = parseAllDocuments(text).map((document) => document.toJS());
  const roles = objects.filter(({ rules }) => rules);
  return {
    objects: Object.fromEntries(
      objects.map((object) => [`${object.kind} ${object.metadata.namespace ?? ''}/${object.metadata.name}`, object]),
    ),
    permissions: [...new Set(roles.filter((role) => !aggregatedTo(role)).flatMap(permissionsOf))].sort(),
    userPermissions: roles
      .filter(aggregatedTo)
      .flatMap((role) => permissionsOf(role).map((line) => `${aggregatedTo(role)} ${line}`))
      .sort(),
  };
}

/**
 * Leaves out what a release is free to change: its version, sizes, wording, queries and the schemas of its CRDs. Rules
 * are compared apart.
 */
export function withoutDetails(objects: Record<string, KubeObject>, values: KubeObject) {
  const free = ['app.kubernetes.io/version', 'helm.sh/chart', 'expr', 'summary', 'description', 'data'];
  free.push('schema', 'selectableFields');
  if (!values.resources) free.push('resources');
  if (!values.image?.tag) free.push('image');
  const keep = function (key: string, value: unknown) {
    return free.includes(key) || (key === 'rules' && /Role$/.test(this.kind)) ? undefined : value;
  };
  return JSON.parse(JSON.stringify(objects, keep));
}
