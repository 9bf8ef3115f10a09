import { type Clock, SECOND } from '../base/clock.ts';
import type { Fields, Log } from '../base/log.ts';
import type { EventRecorder, ObjectReference } from '../kube/events.ts';
import type { Leadership } from '../kube/leadership.ts';
import type { Metrics } from '../serving/metrics.ts';
import type { Observer } from './reconcile.ts';
import { describeChange, type TargetStatus } from './status.ts';

export interface ReportContext {
  clock: Clock;
  log: Log;
  metrics: Metrics;
  events: Pick<EventRecorder, 'record'>;
  leadership: Leadership;
}

const WRITE_RESULTS = { written: 'success', stale: 'conflict', rejected: 'rejected', failed: 'error' } as const;

function subjectOf({ apiVersion, kind, namespace, name, uid }: TargetStatus): ObjectReference {
  return { apiVersion, kind, namespace, name, uid };
}

function fieldsOf({ kind, namespace, name }: TargetStatus): Fields {
  return { kind, namespace, name };
}

/** Tells what the controller does in the log, in Events and in metrics. Each problem is told once. */
export function reporter({ clock, log, metrics, events, leadership }: ReportContext): Observer {
  return {
    status(tracked, status) {
      const { reason, message } = status;
      const problem = reason === '' ? undefined : `${reason} ${message}`;
      // A standby leaves the telling to the leader. A lag neither starts a problem nor ends one.
      if (reason === 'Pending' || problem === tracked.reported || !leadership.term()) return;
      tracked.reported = problem;
      if (!problem) return log.info('The target is ready again.', fieldsOf(status));
      log.warn(message, { reason, ...fieldsOf(status) });
      events.record({ involvedObject: subjectOf(status), type: 'Warning', reason, message });
    },
    wrote(target, result) {
      metrics.writes.inc({ kind: target.kind.kind, result: WRITE_RESULTS[result] });
    },
    injected(tracked, status, change, elapsed) {
      metrics.injectionDuration.observe({ kind: status.kind }, elapsed / SECOND);
      // In a fight, Contested has said all there is to say.
      if (tracked.damper.fight(clock.monotonic())) return;
      const message = `Injected the CA bundle from ${status.sources.join(', ')}: ${describeChange(change)}.`;
      log.detail(1, message, { reason: 'Injected', ...fieldsOf(status) });
      events.record({ involvedObject: subjectOf(status), type: 'Normal', reason: 'Injected', message });
    },
    tidyingFailed(_, { message }) {
      log.warn(`${message} Its bundle is right; only its managedFields or retention times are behind.`);
    },
    reconciled({ target, status }, outcome, elapsed) {
      if (status === 'foreign') return;
      // A ready target comes back when a certificate expires, which dashboards should not take for a requeue.
      const result =
        outcome.is === 'retry' ? 'error' : outcome.is === 'again' && !status?.ready ? 'requeue_after' : 'success';
      metrics.reconciled(target.kind.kind, result, elapsed / SECOND);
      log.detail(4, 'reconciled', {
        kind: target.kind.kind,
        namespace: target.namespace,
        name: target.name,
        outcome: outcome.is,
      });
    },
  };
}
