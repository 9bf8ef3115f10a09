// What is wrong with a cluster's Certificates and issuers in a way that hurts others, whether or not a target names them.
import { type CertManagerKind, RESOURCES } from '../api/issuer.ts';
import { discover } from '../kube/discovery.ts';
import { keyOf } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { type ClusterContext, lookUpInScope } from './context.ts';
import { type Code, excerpt, ignoredBy } from './finding.ts';
import { reportedHealth } from './health.ts';
import { notChecked } from './injection/status.ts';
import type { ReportedFinding } from './report.ts';
import { readPause } from './standby.ts';
import { CERTIFICATE_SHAPE, ISSUER_SHAPE, whyUndecodable } from './undecodable.ts';

function findingsOf(kind: CertManagerKind, object: KubeObject): ReportedFinding[] {
  const about = { kind, name: keyOf(object.metadata) };
  const findings: ReportedFinding[] = [];
  const why = whyUndecodable(object.spec, kind === 'Certificate' ? CERTIFICATE_SHAPE : ISSUER_SHAPE);
  if (why) {
    const message =
      `${why}. Until that is corrected, or the object deleted, every Go program that lists ${kind}s here cannot start: ` +
      'cert-manager, and each operator that watches them.';
    findings.push({ ...about, severity: 'error', code: 'Undecodable', message });
  }
  const { permitted } = reportedHealth(object, 'any spec');
  if (permitted?.status === false)
    findings.push({ ...about, severity: 'warning', code: 'NotPermitted', message: excerpt(permitted.message) });
  // Whoever wrote the object may not hide that it could pose as someone else.
  const ignored = ignoredBy(object.metadata.annotations).filter((code) => code !== 'NotPermitted');
  return findings.filter(({ code }) => !ignored.includes(code));
}

async function checkKind(
  kind: CertManagerKind,
  context: ClusterContext,
  leaseNamespace: string,
): Promise<ReportedFinding[]> {
  const { client, signal } = context;
  const resource = RESOURCES[kind];
  if (!(await discover(client, resource, signal).catch(() => undefined))) return [];
  const objects = await lookUpInScope(context, kind, (object) => findingsOf(kind, object));
  // An empty name would fail `--strict`, for callers who may read all that a call depends on.
  const note = (code: Code, message: string): ReportedFinding => ({ severity: 'info', code, kind, name: '*', message });
  if (objects instanceof Error) return [note('NotChecked', notChecked('This kind was', objects, 'list', resource))];
  const pause = kind === 'Certificate' && objects.length > 0 && (await readPause(context, leaseNamespace));
  if (!pause) return objects.flat();
  // That condition is ours, and nobody keeps it up to date meanwhile.
  const findings = objects.flat().filter(({ code }) => code !== 'NotPermitted');
  return [...findings, note('StandingBy', `The built-in issuer, where it is on, stands by: ${pause.message}`)];
}

/** `leaseNamespace` is that of cert-manager's Lease. */
export async function checkCertificates(context: ClusterContext, leaseNamespace: string): Promise<ReportedFinding[]> {
  const kinds = Object.keys(RESOURCES) as CertManagerKind[];
  return (await Promise.all(kinds.map((kind) => checkKind(kind, context, leaseNamespace)))).flat();
}
