import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import heapSizes from 'prom-client/lib/metrics/heapSizeAndUsed.js';
import residentMemory from 'prom-client/lib/metrics/osMemoryHeap.js';
import cpuTime from 'prom-client/lib/metrics/processCpuTotal.js';
import maxFiles from 'prom-client/lib/metrics/processMaxFileDescriptors.js';
import openFiles from 'prom-client/lib/metrics/processOpenFileDescriptors.js';
import startTime from 'prom-client/lib/metrics/processStartTime.js';
import { VERSION } from '../base/version.ts';

export type ReconcileResult = 'success' | 'error' | 'requeue' | 'requeue_after';
export type Sample<Label extends string> = [labels: Record<Label, string>, value: number];

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const RESULTS: ReconcileResult[] = ['success', 'error', 'requeue', 'requeue_after'];

/** Our own metrics, and those of controller-runtime that upstream's dashboards read. */
export class Metrics {
  readonly registry = new Registry();
  readonly writes = this.#counter('cainjector_writes_total', 'Patches sent to targets.', ['kind', 'result']);
  readonly injectionDuration = this.#histogram(
    'cainjector_injection_duration_seconds',
    'Time from seeing a change to the bundle being written.',
    ['kind'],
  );
  readonly watchRestarts = this.#counter('cainjector_watch_restarts_total', 'Watches that were started again.', [
    'resource',
    'cause',
  ]);
  readonly watches = new Gauge({
    name: 'cainjector_watches',
    help: 'Queries that are being followed.',
    labelNames: ['resource'],
    registers: [this.registry],
  });
  readonly requests = this.#counter('rest_client_requests_total', 'Requests to the API server.', [
    'code',
    'method',
    'host',
  ]);
  readonly #reconciles = this.#counter('controller_runtime_reconcile_total', 'Reconciles.', ['controller', 'result']);
  readonly #errors = this.#counter('controller_runtime_reconcile_errors_total', 'Reconciles that failed.', [
    'controller',
  ]);
  readonly #time = this.#histogram('controller_runtime_reconcile_time_seconds', 'Time that a reconcile takes.', [
    'controller',
  ]);
  readonly #retries = this.#counter('workqueue_retries_total', 'Keys queued again after a failure.', [
    'name',
    'controller',
  ]);

  constructor() {
    for (const collector of [cpuTime, startTime, residentMemory, openFiles, maxFiles, heapSizes])
      collector(this.registry, {});
    this.gauge('cainjector_build_info', 'The running version; always 1.', ['version'], () => [
      [{ version: VERSION }, 1],
    ]);
  }

  /** A gauge whose series are taken from the present state at each scrape, so that none outlives its object. */
  gauge<Label extends string>(name: string, help: string, labelNames: Label[], samples: () => Sample<Label>[]): void {
    new Gauge<Label>({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset();
        for (const [labels, value] of samples()) this.set(labels, value);
      },
    });
  }

  /** Starts a kind's series at zero, so that `rate()` sees their first increase. */
  declareKind(kind: string): void {
    const controller = kind.toLowerCase();
    for (const result of RESULTS) this.#reconciles.inc({ controller, result }, 0);
    for (const result of ['success', 'conflict', 'rejected', 'error']) this.writes.inc({ kind, result }, 0);
    this.#errors.inc({ controller }, 0);
    this.#retries.inc({ name: controller, controller }, 0);
    this.#time.zero({ controller });
    this.injectionDuration.zero({ kind });
  }

  reconciled(kind: string, result: ReconcileResult, seconds: number): void {
    const controller = kind.toLowerCase();
    this.#reconciles.inc({ controller, result });
    this.#time.observe({ controller }, seconds);
    if (result !== 'error') return;
    this.#errors.inc({ controller });
    this.#retries.inc({ name: controller, controller });
  }

  #counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #histogram<Label extends string>(name: string, help: string, labelNames: Label[]): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }
}
