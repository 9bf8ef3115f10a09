// `check`: why a webhook fails or will fail, in a cluster or in manifests.
import { unlessAborted } from '../../../base/abort.ts';
import { quote } from '../../../base/text.ts';
import type { IssuerSetup } from '../../../diagnose/certificates/verdicts.ts';
import { checkCertificates } from '../../../diagnose/check-certificates.ts';
import { checkCluster, type CheckOptions } from '../../../diagnose/check-cluster.ts';
import { checkManifests } from '../../../diagnose/check-manifests.ts';
import { servesBundles } from '../../../diagnose/context.ts';
import { dialerFor } from '../../../diagnose/dial.ts';
import { prober } from '../../../diagnose/probe.ts';
import type { CheckReport } from '../../../diagnose/report.ts';
import { readSystemRoots } from '../../../diagnose/system-roots.ts';
import type { Settings } from '../../../injector/settings.ts';
import type { Trust } from '../../../pki/verify/verify.ts';
import type { Command, Invocation } from '../../command.ts';
import { requireAnAnswer, selectedSettings, withConnection, withInjectionConfig } from '../../connection.ts';
import { parseFlags, UsageError, withDefaults } from '../../flags/flags.ts';
import { ingressSettingsFrom } from '../../flags/ingress-flags.ts';
import { type Help, renderHelp } from '../../output/help.ts';
import { painter, renderData } from '../../output/terminal.ts';
import { CHECK_FLAGS, type CheckValues, CONTROLLER_FACTS } from './flags.ts';
import { readManifests } from './manifest-files.ts';
import { bySeverity, findingItem, type Mode, renderReport } from './output.ts';

function help(program: string): Help {
  return {
    introduction: `
Says why a webhook, a conversion webhook or an aggregated API fails or will fail, and how to mend
it. It follows each call: annotation, source, bundle, Service, port, and a TLS handshake with each
Pod. It only reads, and sends a webhook no request without --probe. It exits 1 for an error.
With no KIND it also names the Certificates, Ingresses and Gateways that will get no certificate.

Usage:
  ${program} check [KIND[/NAME]] [flags]

KIND is vwc, mwc, webhooks (both), crd, apiservice, cm, or a kind's full name.`,
    examples: [
      ['Check the whole cluster', `${program} check`],
      ['See whether a firewall keeps the API server from one webhook', `${program} check vwc/shop --probe`],
      ['Check a chart in CI', `helm template ./chart | ${program} check -f - --strict`],
      ['See whether the cluster can do without cert-manager', `${program} check --without-cert-manager`],
    ],
  };
}

function requireNamed({ targetName }: Settings, objects: number): void {
  if (targetName && objects === 0) throw new Error(`found no object of that kind with the name ${quote(targetName)}.`);
}

function commonOptions(values: CheckValues): CheckOptions & IssuerSetup {
  return {
    ignore: values.ignore ?? [],
    leaseNamespace: values['leader-election-namespace'] || 'kube-system',
    certificateIssuer: values['enable-certificate-issuer'],
    certificateRequests: values['enable-certificate-requests'],
    ingressCertificates: values['enable-ingress-certificates'],
    ingress: ingressSettingsFrom(values),
  };
}

async function ofFiles(
  files: string[],
  values: CheckValues,
  operands: string[],
  { clock, signal }: Invocation,
): Promise<CheckReport> {
  if (values.selector) throw new UsageError('--selector is for a cluster. With -f, choose by KIND/NAME.');
  if (values.probe) throw new UsageError('--probe is for a cluster. Leave it out, or leave out -f.');
  const settings = selectedSettings(values, operands);
  const options = { ...commonOptions(values), complete: values.complete, everything: operands.length === 0 };
  const report = await checkManifests(await readManifests(files, signal), { settings, clock, signal }, options);
  requireNamed(settings, report.objects);
  return report;
}

function ofCluster(values: CheckValues, operands: string[], invocation: Invocation): Promise<CheckReport> {
  if (values.complete) throw new UsageError('--complete is for manifests. Name them with -f.');
  const { clock, env } = invocation;
  const timeout = values['dial-timeout'];
  return withConnection(values, operands, invocation, async (connection) => {
    const { client, settings, signal } = connection;
    let roots: Promise<Trust> | undefined;
    const options: CheckOptions & IssuerSetup = {
      ...commonOptions(values),
      dialer: values['no-dial'] ? undefined : dialerFor(values.dial, client, { timeout, clock, signal, env }),
      // A handshake and a request. By default that makes the 10 s that a webhook has.
      probe: values.probe ? prober(client, 2 * timeout, signal) : undefined,
      systemRoots: () => (roots ??= readSystemRoots(env.SSL_CERT_FILE)),
    };
    const report = await unlessAborted(checkCluster(connection, options), signal);
    requireAnAnswer(connection, report.unlisted);
    requireNamed(settings, report.objects + report.unlisted.length);
    if (operands.length > 0 || settings.targetSelector) return report;
    const certManagerLeaseNamespace = values['cert-manager-lease-namespace'];
    const others = await unlessAborted(
      checkCertificates(connection, { ...options, covered: report.covered, certManagerLeaseNamespace }),
      signal,
    );
    if (await servesBundles(connection)) {
      const bundles = await (await import('../../../diagnose/bundles.ts')).checkBundles(connection);
      others.findings.push(...bundles.findings);
      others.objects += bundles.objects;
    }
    const kept = others.findings.filter(({ code }) => !options.ignore.includes(code));
    return { ...report, findings: [...report.findings, ...kept], objects: report.objects + others.objects };
  });
}

function fails({ findings, servers, verified, excused }: CheckReport, strict: boolean, mode: Mode): boolean {
  if (!strict) return findings.some(({ severity }) => severity === 'error');
  // A kind that could not be listed has no name, and none of its servers is verified.
  if (findings.some(({ severity, name }) => severity !== 'info' || name === '')) return true;
  return mode !== 'manifests' && verified + excused < servers;
}

export const run: Command = async (invocation) => {
  const { program, args, stdout } = invocation;
  const { given, operands } = parseFlags(CHECK_FLAGS, args);
  if (given.help) {
    stdout.write(renderHelp(help(program), CHECK_FLAGS));
    return 0;
  }
  const values = withDefaults(
    CHECK_FLAGS,
    await withInjectionConfig(given, Object.keys(CONTROLLER_FACTS), invocation.signal),
  );
  if (values['without-cert-manager'])
    return (await import('./without-cert-manager.ts')).withoutCertManager(values, operands, invocation);
  const { filename: files, output } = values;
  const report = await (files ? ofFiles(files, values, operands, invocation) : ofCluster(values, operands, invocation));
  const mode = files ? 'manifests' : values['no-dial'] ? 'undialled' : 'dialled';
  stdout.write(
    output
      ? await renderData({ findings: bySeverity(report.findings).map(findingItem) }, output)
      : renderReport(report, values.complete ? 'complete' : mode, painter(invocation)),
  );
  return fails(report, values.strict, mode) ? 1 : 0;
};
