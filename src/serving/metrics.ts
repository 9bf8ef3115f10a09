import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import heapSizes from 'prom-client/lib/metrics/heapSizeAndUsed.js';
import residentMemory from 'prom-client/lib/metrics/osMemoryHeap.js';
import cpuTime from 'prom-client/lib/metrics/processCpuTotal.js';
import maxFiles from 'prom-client/lib/metrics/processMaxFileDescriptors.js';
import openFiles from 'prom-client/lib/metrics/processOpenFileDescriptors.js';
import startTime from 'prom-client/lib/metrics/processStartTime.js';
import { printable } from '../base/text.ts';
import { VERSION } from '../base/version.ts';
import { ControllerMetrics } from './controller-metrics.ts';

export type Sample<Label extends string> = [labels: Record<Label, string>, value: number];

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** A label may hold a user's text, which must not reach a terminal or an alert as control characters. */
function printableLabels<Label extends string>(labels: Record<Label, string>): Record<Label, string> {
  const entries = Object.entries(labels).map(([name, value]) => [name, printable(String(value))]);
  return Object.fromEntries(entries) as Record<Label, string>;
}

/** The process's registry. A feature that may be off adds its own metrics when it starts. */
export class Metrics {
  readonly registry = new Registry();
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
    for (const collector of [cpuTime, startTime, residentMemory, openFiles, maxFiles, heapSizes])
      collector(this.registry, {});
    this.gauge('cainjector_build_info', 'The running version; always 1.', ['version'], () => [
      [{ version: VERSION }, 1],
    ]);
  }

  /**
   * A gauge whose series are taken from the present state at each scrape, so that none outlives its object. Only such
   * a gauge may have a user's text in a label.
   */
  gauge<Label extends string>(name: string, help: string, labelNames: Label[], samples: () => Sample<Label>[]): void {
    new Gauge<Label>({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset();
        for (const [labels, value] of samples()) this.set(printableLabels(labels), value);
      },
    });
  }

  /** Starts a kind's series at zero, so that `rate()` sees their first increase. */
  declareKind(kind: string): void {
    for (const result of ['success', 'conflict', 'rejected', 'error']) this.writes.inc({ kind, result }, 0);
    this.injectionDuration.zero({ kind });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  histogram<Label extends string>(name: string, help: string, labelNames: Label[]): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }
}
