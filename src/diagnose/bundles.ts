// Bundles, as rows of `status` and as findings of `check`.
import { BUNDLES } from '../api/bundle.ts';
import { type BundleReport, readBundles } from '../bundles/snapshot.ts';
import type { ClusterContext } from './context.ts';
import { excerpt, ignoredBy } from './finding.ts';
import { notChecked } from './injection/status.ts';
import type { CheckReport, ReportedFinding } from './report.ts';
import { BLANK_ROW, type Row, type StatusContext } from './status/row.ts';

const KIND = 'Bundle';

function rowOf({ name, uid, condition, sources, given, held, isRead, stale }: BundleReport): Row {
  const ready = condition.status === true;
  const [reason, message] = ready ? ['', ''] : [condition.reason, excerpt(condition.message)];
  const holdsMore = !isRead || held.length === 0 || stale.length > 0;
  return { kind: KIND, name, uid, sources, ready, reason, message, certificates: given, held, mayHoldMore: holdsMore };
}

export async function bundleRows(context: StatusContext): Promise<Row[]> {
  const reports = await readBundles(context);
  if (!(reports instanceof Error)) return reports.map(rowOf);
  const message = notChecked('This kind was', reports, 'list', BUNDLES);
  return [{ ...BLANK_ROW, kind: KIND, reason: 'NotChecked', message, error: reports }];
}

function findingsOf({ name, annotations, condition, refused }: BundleReport): ReportedFinding[] {
  if (condition.status || ignoredBy(annotations).includes('BundleNotSynced')) return [];
  const severity = refused || condition.reason === 'Pending' ? 'warning' : 'error';
  const message = `${excerpt(condition.reason)}: ${excerpt(condition.message)}`;
  return [{ kind: KIND, name, severity, code: 'BundleNotSynced', message }];
}

export async function checkBundles(context: ClusterContext): Promise<Pick<CheckReport, 'findings' | 'objects'>> {
  const reports = await readBundles(context);
  const note = { severity: 'info', kind: KIND, name: '*' } as const;
  if (reports instanceof Error) {
    const message = notChecked('This kind was', reports, 'list', BUNDLES);
    return { findings: [{ ...note, code: 'NotChecked', message }], objects: 0 };
  }
  const pause = reports[0]?.pause;
  if (pause) return { findings: [{ ...note, code: 'StandingBy', message: pause.message }], objects: 0 };
  return { findings: reports.flatMap(findingsOf), objects: reports.length };
}
