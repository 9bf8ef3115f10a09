// `check`: why a webhook fails or will fail, in a cluster or in manifests.
import { unlessAborted } from '../../../base/abort.ts';
import { quote } from '../../../base/text.ts';
import type { Settings } from '../../../injector/settings.ts';
import { checkCluster } from '../../../diagnose/check-cluster.ts';
import { checkManifests } from '../../../diagnose/check-manifests.ts';
import { dialler } from '../../../diagnose/handshake.ts';
import type { Report } from '../../../diagnose/report.ts';
import { readSystemRoots } from '../../../diagnose/system-roots.ts';
import type { Trust } from '../../../pki/verify.ts';
import type { CheckContext } from '../../../diagnose/context.ts';
import { listOnce } from '../../../kube/watch/lister-watcher.ts';
import { bySeverity, findingItem, renderReport } from './output.ts';
import type { Command, Invocation } from '../../command.ts';
import { type Flags, parseFlags, UsageError, type Values, type ValueType, withDefaults } from '../../flags/flags.ts';
import { type Help, renderHelp } from '../../output/help.ts';
import {
  withConnection,
  CONNECTION_AND_SCOPE_FLAGS,
  selectedSettings,
  requireAnAnswer,
  withInjectionConfig,
} from '../../connection.ts';
import { readManifests } from './manifest-files.ts';
import { painter, renderData } from '../../output/terminal.ts';
import { boolean, matching, oneOf, positiveDuration } from '../../flags/values.ts';

const path = matching('FILE|DIR|-', 'a file, a directory, or - for standard input', (text) => text !== '');
/** Unlike other lists it refuses an empty value: `-f "$UNSET"` must not turn to a cluster. */
const paths: ValueType<string[]> = {
  ...path,
  parse: (text, previous = []) => [...previous, path.parse(text, undefined)],
};

const FLAGS = {
  filename: {
    type: paths,
    short: 'f',
    group: 'General',
    help: 'Check these manifests, and use no cluster. Repeatable.',
  },
  output: { type: oneOf(['json', 'yaml']), short: 'o', group: 'General', help: 'Data for scripts.' },
  'no-dial': { type: boolean, default: 'false', group: 'General', help: 'Make no TLS handshake with any server.' },
  'dial-timeout': { type: positiveDuration, default: '5s', group: 'General', help: 'How long one handshake may take.' },
  timeout: { type: positiveDuration, default: '2m', group: 'General', help: 'When to give up on a cluster.' },
  ...CONNECTION_AND_SCOPE_FLAGS,
} satisfies Flags;

type CheckValues = Values<typeof FLAGS>;

function help(program: string): Help {
  return {
    introduction: `
Says why a webhook, a conversion webhook or an aggregated API fails or will fail, and how to mend
it. It follows each call: annotation, source, bundle, Service, port, endpoints, TLS handshake.
It only reads, and sends no request to a webhook. It exits 1 when it finds an error.

Usage:
  ${program} check [KIND[/NAME]] [flags]

KIND is vwc, mwc, webhooks (both), crd, apiservice, cm, or a kind's full name.`,
    examples: [
      ['Check the whole cluster', `${program} check`],
      ['Check one object, from outside the cluster', `${program} check vwc/shop --no-dial`],
      ['Check a chart in CI', `helm template ./chart | ${program} check -f -`],
    ],
  };
}

function requireNamed({ targetName }: Settings, { objects, findings }: Report): void {
  if (targetName && objects + findings.length === 0)
    throw new Error(`found no object of that kind with the name ${quote(targetName)}.`);
}

async function ofFiles(
  files: string[],
  values: CheckValues,
  operands: string[],
  { clock, signal }: Invocation,
): Promise<Report> {
  if (values.selector) throw new UsageError('--selector is for a cluster. With -f, choose by KIND/NAME.');
  const settings = selectedSettings(values, operands);
  const report = await checkManifests(await readManifests(files, signal), { settings, clock, signal });
  requireNamed(settings, report);
  return report;
}

function ofCluster(values: CheckValues, operands: string[], invocation: Invocation): Promise<Report> {
  const { clock, env } = invocation;
  return withConnection(values, operands, invocation, async (inquiry) => {
    const { client, settings, signal } = inquiry;
    let roots: Promise<Trust> | undefined;
    const world: CheckContext = {
      is: 'cluster',
      listerWatcher: listOnce(client),
      settings,
      clock,
      signal,
      dial: values['no-dial'] ? undefined : dialler(values['dial-timeout'], clock),
      systemRoots: () => (roots ??= readSystemRoots(env.SSL_CERT_FILE)),
    };
    const report = await unlessAborted(checkCluster(client, world), signal);
    requireAnAnswer(inquiry, report.unlisted);
    requireNamed(settings, report);
    return report;
  });
}

export const run: Command = async (invocation) => {
  const { program, args, stdout } = invocation;
  const { given, operands } = parseFlags(FLAGS, args);
  if (given.help) {
    stdout.write(renderHelp(help(program), FLAGS));
    return 0;
  }
  const values = withDefaults(FLAGS, await withInjectionConfig(given));
  const { filename: files, output } = values;
  const report = await (files ? ofFiles(files, values, operands, invocation) : ofCluster(values, operands, invocation));
  const mode = files ? 'manifests' : values['no-dial'] ? 'undialled' : 'dialled';
  stdout.write(
    output
      ? await renderData({ findings: bySeverity(report.findings).map(findingItem) }, output)
      : renderReport(report, mode, painter(invocation)),
  );
  return report.findings.some(({ severity }) => severity === 'error') ? 1 : 0;
};
