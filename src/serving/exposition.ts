// The text of a scrape, in pieces. With thousands of Certificates, the whole of it would be the process's peak of memory.
import type { Registry } from 'prom-client';

const SERIES_IN_A_PIECE = 200;

interface Family {
  values: Iterable<unknown>;
}

interface Collected {
  get(): Family | Promise<Family>;
  /** A histogram's. */
  getForPromString?(): Promise<Family>;
}

/** What prom-client's types leave out. */
interface Printer {
  getMetricsAsArray(): Collected[];
  getMetricsAsString(metric: Collected): Promise<string>;
}

export async function* exposition(registry: Registry): AsyncGenerator<string> {
  const printer = registry as unknown as Printer;
  for (const metric of printer.getMetricsAsArray()) {
    const family = await (metric.getForPromString?.() ?? metric.get());
    const print = (values: unknown[]): Promise<string> =>
      printer.getMetricsAsString({ get: () => ({ ...family, values }) });
    const head = await print([]);
    let text = head;
    const piece: unknown[] = [];
    for (const series of family.values) {
      if (piece.push(series) < SERIES_IN_A_PIECE) continue;
      yield text + (await print(piece.splice(0))).slice(head.length);
      text = '';
    }
    yield `${text}${(await print(piece)).slice(head.length)}\n\n`;
  }
}
