import { OVER_BUDGET_EVENT, RETAIN, ROTATION } from '../base/annotations.ts';
import { SECOND } from '../base/clock.ts';
import type { Problem } from '../base/problem.ts';
import type { Manager } from '../runtime/manager.ts';
import { Reporter } from '../runtime/reporter.ts';
import type { Planned } from './assess.ts';
import { changeOf, describeChange, referenceTo, type TargetStatus } from './status.ts';
import type { TargetState } from './target-state.ts';
import { describe, type Target } from './targets/target.ts';
import type { WriteResult } from './write.ts';

/** Hears what the injector does. */
export interface Observer {
  status(state: TargetState, status: TargetStatus): void;
  wrote(target: Target, result: WriteResult['is'] | 'failed'): void;
  injected(state: TargetState, planned: Planned): void;
  /** A patch failed that would not have changed a bundle. */
  tidyingFailed(problem: Problem): void;
  /** The target is gone, or belongs to another injector now. */
  removed(target: Target): void;
}

const WRITE_RESULTS = { written: 'success', stale: 'conflict', rejected: 'rejected', failed: 'error' } as const;

/** Reports in the log, in Events and in metrics. */
export function reportingObserver(manager: Manager): Observer {
  const { clock, log, metrics, leadership } = manager;
  const reporter = new Reporter(manager);
  return {
    status({ target }, { reason, message, overBudget }) {
      // `Pending` is not reported, and does not clear the last Warning. A standby reports nothing.
      if (reason === 'Pending' || (reason && !leadership.term())) return;
      const recovered = leadership.term() && 'The target is ready again.';
      const annotations = overBudget ? { [OVER_BUDGET_EVENT]: 'true' } : undefined;
      reporter.problems(referenceTo(target), reason ? [{ reason, message, annotations }] : [], recovered);
    },
    wrote(target, result) {
      metrics?.writes.inc({ kind: target.kind.kind, result: WRITE_RESULTS[result] });
    },
    injected({ target, changedAt, limiter }, { sources, plan }) {
      const now = clock.monotonic();
      metrics?.injectionDuration.observe({ kind: target.kind.kind }, (now - (changedAt ?? now)) / SECOND);
      if (plan.size?.trimmed) {
        const message =
          `${describe(target)} had no room for the current CA, so the oldest certificates that no source gives any more ` +
          `were removed. Set ${RETAIN} or ${ROTATION}: replace to keep the bundle small.`;
        reporter.event(referenceTo(target), 'Warning', { reason: 'BundleTrimmed', message });
      }
      if (!leadership.term())
        log.warn(`${describe(target)} was injected without the Lease, since its webhook keeps us from taking it.`);
      // While the target is Contested, each write would be one more Event.
      if (limiter.fight(now)) return;
      const from = sources.map(({ id }) => id).join(', ');
      const message = `Injected the CA bundle from ${from}: ${describeChange(changeOf(plan.writes))}.`;
      reporter.event(referenceTo(target), 'Normal', { reason: 'Injected', message });
    },
    tidyingFailed({ message }) {
      log.warn(`${message} Its bundle is right; only its managedFields or our records on it are behind.`);
    },
    removed(target) {
      reporter.problems(referenceTo(target), []);
    },
  };
}
