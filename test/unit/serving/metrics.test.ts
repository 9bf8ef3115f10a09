import { expect, test } from 'vitest';
import { Metrics } from '../../../src/serving/metrics.ts';

test("a user's control characters are text in a label", async () => {
  const metrics = new Metrics();
  metrics.gauge('issuers', 'Issuers.', ['name'], () => [[{ name: 'a\u001b[2J\r\n\u202e"é' }, 1]]);
  expect(await metrics.registry.metrics()).toContain(String.raw`issuers{name="a\\u001b[2J\\u000d\\u000a\\u202e\"é"} 1`);
});
