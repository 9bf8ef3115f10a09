// `check --without-cert-manager`: what would stop if cert-manager were removed, and the chart values for the rest.
import { unlessAborted } from '../../../base/abort.ts';
import { count } from '../../../base/text.ts';
import { addOnsAmong, addOnsIn, otherWorkloadsAmong } from '../../../diagnose/certificates/dependants.ts';
import { checkMove, type MoveReport } from '../../../diagnose/certificates/move.ts';
import { clusterLister, manifestLister } from '../../../diagnose/certificates/survey.ts';
import { isOf } from '../../../diagnose/inputs/manifests/manifest-index.ts';
import type { Manifest } from '../../../diagnose/inputs/manifests/parse.ts';
import type { Resource } from '../../../kube/resource.ts';
import type { Invocation } from '../../command.ts';
import { withConnection } from '../../connection.ts';
import { UsageError } from '../../flags/flags.ts';
import { ingressSettingsFrom } from '../../flags/ingress-flags.ts';
import { type Paint, painter, renderData } from '../../output/terminal.ts';
import type { CheckValues } from './flags.ts';
import { readManifests } from './manifest-files.ts';
import { bySeverity, findingItem, renderFindings } from './output.ts';

const NARROWING = ['selector', 'ignore', 'namespace', 'ignore-namespaces', 'only-sources'] as const;

async function ask(values: CheckValues, invocation: Invocation): Promise<MoveReport> {
  const given = {
    ingress: ingressSettingsFrom(values),
    clusterResourceNamespace: values['cluster-resource-namespace'],
    leaseNamespace: values['cert-manager-lease-namespace'],
  };
  if (values.filename) {
    const manifests = await readManifests(values.filename, invocation.signal);
    // Of several with one name, as in the overlays for several clusters, any may be the one that is applied.
    const all = (resource: Resource): Manifest[] => manifests.filter((manifest) => isOf(resource, manifest));
    const others = [...addOnsAmong(manifests), ...otherWorkloadsAmong(manifests)];
    return checkMove(manifestLister({ all }, values.complete), given, others);
  }
  if (values.complete) throw new UsageError('--complete is for manifests. Name them with -f.');
  return withConnection(values, [], invocation, (connection) => {
    const lister = clusterLister(connection);
    const report = addOnsIn(connection, lister).then((addOns) => checkMove(lister, given, addOns));
    return unlessAborted(report, connection.signal);
  });
}

/** The values come from a cluster, and the line is for a shell. */
function shellWord(text: string): string {
  return /^[-\w.=/]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

function render({ safe, complete, objects, findings, values }: MoveReport, paint: Paint): string {
  const stopping = findings.filter(({ severity }) => severity === 'error').length;
  const verdict = safe
    ? 'All can do without cert-manager.'
    : `Keep cert-manager: ${[
        ...(stopping > 0 ? [`${stopping} would stop without it`] : []),
        ...(complete ? [] : ['the answer is incomplete']),
      ].join(', and ')}.`;
  const sets = Object.entries(values).map(([key, value]) => `  --set ${paint(shellWord(`${key}=${value}`))}`);
  const advice =
    sets.length > 0
      ? [`${safe ? 'Install cainjector with' : 'The rest needs'} these chart values:\n${sets.join(' \\\n')}\n`]
      : [];
  return [...renderFindings(findings, paint), ...advice, `${count(objects, 'object')}. ${verdict}\n`].join('\n');
}

export async function withoutCertManager(
  values: CheckValues,
  operands: string[],
  invocation: Invocation,
): Promise<number> {
  const narrowing = NARROWING.find((name) => values[name]?.length);
  if (narrowing || operands.length > 0)
    throw new UsageError(
      `--without-cert-manager looks at everything. Leave out ${narrowing ? `--${narrowing}` : 'the KIND'}.`,
    );
  const report = await ask(values, invocation);
  const { safe, complete, findings } = report;
  invocation.stdout.write(
    values.output
      ? await renderData(
          { safe, complete, values: report.values, findings: bySeverity(findings).map(findingItem) },
          values.output,
        )
      : render(report, painter(invocation)),
  );
  return safe ? 0 : 1;
}
