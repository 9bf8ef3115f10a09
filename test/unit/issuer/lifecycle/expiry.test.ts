import { expect, test } from 'vitest';
import { DAY } from '../../../../src/base/clock.ts';
import { nextRenewal } from '../../../../src/issuer/lifecycle/expiry.ts';

const lasting = (days: number) => ({ sha256: String(days), notBefore: 0, notAfter: days * DAY });

test("under the policy Disabled, a CA's renewal counts only while the certificate lasts", () => {
  const under = (days: number) =>
    nextRenewal({ renewal: 'Disabled' }, { leaf: lasting(30), intermediates: [], root: lasting(days) }, [{}]);
  expect(under(36)).toBe(24 * DAY);
  expect(under(90)).toBe(Infinity);
});
