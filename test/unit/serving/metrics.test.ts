import { expect, test } from 'vitest';
import { exposition } from '../../../src/serving/exposition.ts';
import { MetricRegistry } from '../../../src/serving/registry.ts';
import { Metrics } from '../../../src/serving/metrics.ts';

test("a user's control characters are text in a label", async () => {
  const metrics = new Metrics();
  metrics.gauge('issuers', 'Issuers.', ['name'], () => [[{ name: 'a\u001b[2J\r\n\u202e"é' }, 1]]);
  expect(await metrics.registry.metrics()).toContain(String.raw`issuers{name="a\\u001b[2J\\u000d\\u000a\\u202e\"é"} 1`);
});

test.each([0, 1, 200, 1001])('a scrape of %i series comes in small pieces, which are the whole text', async (count) => {
  const metrics = new MetricRegistry();
  metrics.gauge('many', 'Many.', ['n'], () => Array.from({ length: count }, (_, n) => [{ n: String(n) }, n]));
  metrics.histogram('times', 'Times.', ['kind']).observe({ kind: 'a' }, 1);
  const pieces = [];
  for await (const piece of exposition(metrics.registry)) pieces.push(piece);
  expect(pieces.join('')).toBe(`${await metrics.registry.metrics()}\n`);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(5000);
});
