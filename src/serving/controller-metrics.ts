import type { MetricRegistry, Sample } from './registry.ts';

export type ReconcileResult = 'success' | 'error' | 'requeue' | 'requeue_after';

export interface QueueState {
  name: string;
  workers: number;
  activeWorkers: number;
  /** By priority. */
  depths: ReadonlyMap<number, number>;
}

const RESULTS: ReconcileResult[] = ['success', 'error', 'requeue', 'requeue_after'];
const QUEUE = ['name', 'controller'];

/** The metrics of controller-runtime that upstream's dashboards read. */
export class ControllerMetrics {
  readonly #reconciles;
  readonly #errors;
  readonly #time;
  readonly #adds;
  readonly #retries;
  readonly #queueTime;
  readonly #workTime;

  constructor(private readonly metrics: MetricRegistry) {
    this.#reconciles = metrics.counter('controller_runtime_reconcile_total', 'Reconciles.', ['controller', 'result']);
    this.#errors = metrics.counter('controller_runtime_reconcile_errors_total', 'Reconciles that failed.', [
      'controller',
    ]);
    this.#time = metrics.histogram('controller_runtime_reconcile_time_seconds', 'Time that a reconcile takes.', [
      'controller',
    ]);
    this.#adds = metrics.counter('workqueue_adds_total', 'Keys that were queued.', QUEUE);
    this.#retries = metrics.counter('workqueue_retries_total', 'Keys queued again after a failure.', QUEUE);
    this.#queueTime = metrics.histogram(
      'workqueue_queue_duration_seconds',
      'Time that a key waits for a worker.',
      QUEUE,
    );
    this.#workTime = metrics.histogram('workqueue_work_duration_seconds', 'Time that a worker spends on a key.', QUEUE);
  }

  observeQueues(queues: () => QueueState[]): void {
    const { metrics } = this;
    metrics.gauge('workqueue_depth', 'Keys that wait for a worker.', ['name', 'controller', 'priority'], () =>
      queues().flatMap(({ name, depths }) =>
        [...depths]
          .filter(([priority, depth]) => priority === 0 || depth > 0)
          .map(([priority, depth]): Sample<string> => [{ name, controller: name, priority: String(priority) }, depth]),
      ),
    );
    metrics.gauge('controller_runtime_active_workers', 'Workers that are reconciling.', ['controller'], () =>
      queues().map(({ name, activeWorkers }) => [{ controller: name }, activeWorkers]),
    );
    metrics.gauge('controller_runtime_max_concurrent_reconciles', 'Workers.', ['controller'], () =>
      queues().map(({ name, workers }) => [{ controller: name }, workers]),
    );
  }

  /** Starts a controller's series at zero, so that `rate()` sees their first increase. */
  declare(controller: string): void {
    for (const result of RESULTS) this.#reconciles.inc({ controller, result }, 0);
    this.#errors.inc({ controller }, 0);
    this.#time.zero({ controller });
    for (const counter of [this.#adds, this.#retries]) counter.inc({ name: controller, controller }, 0);
    for (const histogram of [this.#queueTime, this.#workTime]) histogram.zero({ name: controller, controller });
  }

  added(controller: string): void {
    this.#adds.inc({ name: controller, controller });
  }

  reconciled(controller: string, result: ReconcileResult, secondsQueued: number, seconds: number): void {
    const queue = { name: controller, controller };
    this.#reconciles.inc({ controller, result });
    this.#time.observe({ controller }, seconds);
    this.#queueTime.observe(queue, secondsQueued);
    this.#workTime.observe(queue, seconds);
    if (result !== 'error') return;
    this.#errors.inc({ controller });
    this.#retries.inc(queue);
  }
}
