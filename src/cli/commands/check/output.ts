import { count } from '../../../base/text.ts';
import type { Severity } from '../../../diagnose/finding.ts';
import type { CheckReport, ReportedFinding } from '../../../diagnose/report.ts';
import { wrap } from '../../output/help.ts';
import type { Paint, Style } from '../../output/terminal.ts';

export type Mode = 'dialled' | 'undialled' | 'manifests' | 'complete';

const FORWARDED = 'A port-forward does not show that the API server can reach the Pods. --probe does.';

const STYLES: Record<Severity, Style> = { error: 'red', warning: 'yellow', info: 'dim' };

/** The gravest first, and within a severity in the order in which they were found: a cause before its effects. */
export function bySeverity(findings: readonly ReportedFinding[]): ReportedFinding[] {
  return Object.keys(STYLES).flatMap((severity) => findings.filter((finding) => finding.severity === severity));
}

export function findingItem({ severity, code, kind, name, message, place }: ReportedFinding): object {
  return { severity, code, kind, name, message: place ? `${place}: ${message}` : message };
}

function summaryOf({ findings, objects, servers, verified, networkUnseen }: CheckReport, mode: Mode): string {
  const amount = (severity: Severity): number => findings.filter((finding) => finding.severity === severity).length;
  const skipped = findings.filter(({ code }) => code === 'NotChecked').length;
  const unchecked = skipped > 0 ? `, ${skipped} not checked` : '';
  const reach = {
    dialled: `A handshake verified ${verified} of ${count(servers, 'server')}.${networkUnseen ? `\n${FORWARDED}` : ''}`,
    undialled: 'No server was dialled.',
    manifests: 'What is not among the files was not checked.',
    complete: 'The files were taken to be everything.',
  }[mode];
  return `${count(objects, 'object')}: ${count(amount('error'), 'error')}, ${count(amount('warning'), 'warning')}${unchecked}. ${reach}`;
}

/** A block of lines for each. */
export function renderFindings(findings: readonly ReportedFinding[], paint: Paint): string[] {
  return bySeverity(findings).map(({ severity, code, kind, name, message, place }) => {
    const heading = [paint(severity, STYLES[severity]), paint(code, 'bold'), paint(`${kind}/${name || '*'}`)];
    return `${place ? paint(`${place}: `) : ''}${heading.join('  ')}\n${wrap(paint(message))}`;
  });
}

export function renderReport(report: CheckReport, mode: Mode, paint: Paint): string {
  return [...renderFindings(report.findings, paint), `${summaryOf(report, mode)}\n`].join('\n');
}
