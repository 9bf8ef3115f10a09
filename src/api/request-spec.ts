// A CertificateRequest's spec, with cert-manager's rules and defaults. Pure.
import { DAY } from '../base/clock.ts';
import { parseDuration } from '../base/duration.ts';
import { quote } from '../base/text.ts';
import { type Csr, CsrError, parseCsr } from '../pki/parse/csr.ts';
import { isExternal, type IssuerRef, issuerRefOf } from './certificate.ts';
import { bytesAt } from './certificate-request.ts';
import { checkIssuerGroup } from './certificate-spec.ts';
import { invalid, SpecFields } from './fields.ts';
import { checked, type Checked } from './problem.ts';
import { CERT_SIGN, DEFAULT_USAGES, usageBits, usageName, USAGES } from './usages.ts';

export interface RequestSpec {
  issuerRef: IssuerRef;
  /** As written, and as read. */
  pem: string;
  csr: Csr;
  /** In milliseconds. cert-manager admits one that is not positive. */
  duration: number;
  isCa: boolean;
  keyUsages: number[];
  extendedKeyUsages: string[];
}

function readIssuerRef(spec: SpecFields, value: unknown): IssuerRef {
  const fields = spec.object('issuerRef');
  fields.required('name');
  checkIssuerGroup(fields);
  const issuerRef = issuerRefOf(value);
  if (isExternal(issuerRef) || ['', 'Issuer', 'ClusterIssuer'].includes(issuerRef.kind)) return issuerRef;
  const must = 'It must be Issuer or ClusterIssuer. For an external issuer, set spec.issuerRef.group too.';
  return invalid(`spec.issuerRef.kind is ${quote(issuerRef.kind)}. ${must}`);
}

function readDuration(spec: SpecFields): number {
  const text = spec.string('duration');
  if (text === undefined) return 90 * DAY;
  const duration = text.includes('d') ? undefined : parseDuration(text.replace(/^-(?!\+)/, ''));
  if (duration === undefined)
    return invalid(`spec.duration is ${quote(text)}. It must be a duration in h, m and s, such as 2160h for 90 days.`);
  return text.startsWith('-') ? -duration : duration;
}

function readCsr(pem: Buffer): Csr {
  try {
    return parseCsr(pem);
  } catch (error) {
    if (error instanceof CsrError) invalid(`spec.request ${error.message}.`);
    throw error;
  }
}

function namesOf(usages: readonly (number | string)[]): string {
  const names = usages.map((usage) => [...USAGES].findLast(([, value]) => value === usage)?.[0] ?? usage);
  return names.join(', ') || 'none';
}

/** An approver reads the spec, so the request must not say anything else. Usages with no name are never granted. */
function checkAgreement({ csr, isCa, keyUsages, extendedKeyUsages }: RequestSpec): void {
  if (csr.basicConstraints && csr.basicConstraints.isCa !== isCa)
    invalid(`spec.request asks for ${isCa ? 'no' : 'a'} CA, and spec.isCA is ${isCa}. Make the two agree.`);
  if (csr.keyUsage === undefined && csr.extendedKeyUsage === undefined) return;
  const extended = new Set(csr.extendedKeyUsage?.filter((oid) => usageName(oid) !== oid));
  const [asked, listed] = [
    [...usageBits(csr.keyUsage ?? 0), ...extended],
    [...keyUsages, ...extendedKeyUsages],
  ];
  if (asked.length !== listed.length || !asked.every((usage) => listed.includes(usage)))
    invalid(
      `spec.request has the usages ${namesOf(asked)}, and spec.usages means ${namesOf(listed)}. Make the two agree.`,
    );
}

export function readRequestSpec(value: unknown): Checked<RequestSpec> {
  return checked(() => {
    const spec = new SpecFields(value ?? undefined, 'spec', []);
    const issuerRef = readIssuerRef(spec, value);
    const isCa = spec.boolean('isCA');
    const asked = spec.strings('usages', `one of ${[...USAGES.keys()].join(', ')}`, (text) => USAGES.get(text));
    const usages = [...new Set([...(asked.length > 0 ? asked : DEFAULT_USAGES), ...(isCa ? [CERT_SIGN] : [])])];
    spec.required('request');
    const pem = bytesAt(value, 'request');
    const request = {
      issuerRef,
      duration: readDuration(spec),
      csr: readCsr(pem),
      pem: pem.toString(),
      isCa,
      keyUsages: usages.filter((usage) => typeof usage === 'number').sort(),
      extendedKeyUsages: usages.filter((usage) => typeof usage === 'string'),
    };
    checkAgreement(request);
    return request;
  });
}
