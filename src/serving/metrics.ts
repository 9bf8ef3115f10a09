import { Gauge } from 'prom-client';
import heapSizes from 'prom-client/lib/metrics/heapSizeAndUsed.js';
import residentMemory from 'prom-client/lib/metrics/osMemoryHeap.js';
import cpuTime from 'prom-client/lib/metrics/processCpuTotal.js';
import maxFiles from 'prom-client/lib/metrics/processMaxFileDescriptors.js';
import openFiles from 'prom-client/lib/metrics/processOpenFileDescriptors.js';
import startTime from 'prom-client/lib/metrics/processStartTime.js';
import { VERSION } from '../base/version.ts';
import { ControllerMetrics } from './controller-metrics.ts';
import { MetricRegistry } from './registry.ts';

export type { Sample } from './registry.ts';

/** The process's metrics. A feature that may be off adds its own metrics when it starts. */
export class Metrics extends MetricRegistry {
  readonly writes = this.counter('cainjector_writes_total', 'Patches sent to targets.', ['kind', 'result']);
  readonly injectionDuration = this.histogram(
    'cainjector_injection_duration_seconds',
    'Time from seeing a change to the bundle being written.',
    ['kind'],
  );
  readonly watchRestarts = this.counter('cainjector_watch_restarts_total', 'Watches that were started again.', [
    'resource',
    'cause',
  ]);
  readonly watches = new Gauge({
    name: 'cainjector_watches',
    help: 'Queries that are being watched.',
    labelNames: ['resource'],
    registers: [this.registry],
  });
  readonly requests = this.counter('rest_client_requests_total', 'Requests to the API server.', [
    'code',
    'method',
    'host',
  ]);
  readonly controllers = new ControllerMetrics(this);

  constructor() {
    super();
    for (const collector of [cpuTime, startTime, residentMemory, openFiles, maxFiles, heapSizes])
      collector(this.registry, {});
    this.gauge('cainjector_build_info', 'The running version; always 1.', ['version'], () => [
      [{ version: VERSION }, 1],
    ]);
  }

  /** Starts a kind's series at zero, so that `rate()` sees their first increase. */
  declareKind(kind: string): void {
    for (const result of ['success', 'conflict', 'rejected', 'error']) this.writes.inc({ kind, result }, 0);
    this.injectionDuration.zero({ kind });
  }
}
