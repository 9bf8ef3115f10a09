import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { printable } from '../base/text.ts';

export type Sample<Label extends string> = [labels: Record<Label, string>, value: number];

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** A label may hold a user's text, which must not reach a terminal or an alert as control characters. */
function printableLabels<Label extends string>(labels: Record<Label, string>): Record<Label, string> {
  const entries = Object.entries(labels).map(([name, value]) => [name, printable(String(value))]);
  return Object.fromEntries(entries) as Record<Label, string>;
}

/** A registry, and how each type of metric is added to it. */
export class MetricRegistry {
  readonly registry = new Registry();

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

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  histogram<Label extends string>(name: string, help: string, labelNames: Label[]): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }
}
