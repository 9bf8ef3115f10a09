import { DAY } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Validity } from '../../pki/sign.ts';
import { finding, type Finding } from '../finding.ts';

const MAX_NOTICE = 14 * DAY;
/** Issuers renew with a third of the lifetime left, and a new CA takes over with a sixth left. */
const LAST_PART = 1 / 6;

/** Only its dates, so that keeping the answer keeps no certificate. */
export function firstToExpire(certificates: (Validity | undefined)[]): Validity | undefined {
  const [first] = certificates.filter((each) => each !== undefined).sort((a, b) => a.notAfter - b.notAfter);
  return first && { notBefore: first.notBefore, notAfter: first.notAfter };
}

/** A warning for a certificate that should have been renewed by now. */
export function expiresSoon(what: string, certificate: Certificate | undefined, now: number): Finding[] {
  if (!certificate) return [];
  const { notBefore, notAfter } = certificate;
  if (notAfter < now || notAfter - now > Math.min(MAX_NOTICE, (notAfter - notBefore) * LAST_PART)) return [];
  const fix = 'Renew it, or see that whatever renews it runs.';
  return [finding('warning', 'ExpiresSoon', `${what} expires at ${timestamp(notAfter)}. ${fix}`)];
}
