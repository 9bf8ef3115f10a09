import { SECOND } from '../../base/clock.ts';
import type { Metrics, Sample } from '../../serving/metrics.ts';
import type { Monitor } from './monitor.ts';
import type { MonitorResult } from './result.ts';

/** The series follow the monitor's present results, so none outlives a finding, an object or a term. */
export function exportMonitorGauges(monitor: Monitor, metrics: Metrics): void {
  const results = (): [Record<'kind' | 'name', string>, MonitorResult][] =>
    monitor
      .objects()
      .flatMap(({ subject: { kind, name }, result }) => (result ? [[{ kind: kind.kind, name }, result]] : []));

  metrics.gauge(
    'cainjector_finding',
    'A finding of the monitor; always 1, and gone when it clears.',
    ['kind', 'namespace', 'name', 'code', 'severity'],
    () =>
      [
        ...results().flatMap(([labels, { findings }]) =>
          findings.map(({ code, severity }) => ({ ...labels, code, severity })),
        ),
        ...monitor.unreadKinds().map(({ kind }) => ({ kind, name: '', code: 'NotChecked', severity: 'info' })),
        ...monitor.otherFindings(),
      ].map((labels) => [{ namespace: '', ...labels }, 1]),
  );
  metrics.gauge(
    'cainjector_servers',
    'How many of the Pods and URLs that an object calls are verified, failing or unverified.',
    ['kind', 'name', 'state'],
    () =>
      results().flatMap(([labels, { servers }]) =>
        Object.entries(servers).map(([state, count]): Sample<'kind' | 'name' | 'state'> => [
          { ...labels, state },
          count,
        ]),
      ),
  );
  for (const [field, prefix, what] of [
    ['served', 'cainjector_served_certificate', "the first certificate to expire along any Pod's chain"],
    ['bundle', 'cainjector_bundle', "the last certificate to expire in an object's bundle"],
  ] as const) {
    const gauge = (name: string, help: string, of: (notBefore: number, notAfter: number) => number): void =>
      metrics.gauge(name, help, ['kind', 'name'], () =>
        results().flatMap(([labels, { [field]: validity }]) =>
          validity ? [[labels, of(validity.notBefore, validity.notAfter) / SECOND]] : [],
        ),
      );
    gauge(`${prefix}_expiry_timestamp_seconds`, `The expiry of ${what}.`, (_, notAfter) => notAfter);
    gauge(`${prefix}_lifetime_seconds`, `The whole lifetime of ${what}.`, (from, to) => to - from);
  }
  metrics.gauge(
    'cainjector_monitor_last_run_timestamp_seconds',
    'Every object has been checked since this time. 0 on a standby, and until the first run has ended.',
    [],
    () => [[{}, (monitor.lastRun() ?? 0) / SECOND]],
  );
}
