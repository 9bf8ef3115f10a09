import type { ObservedStatus } from './injection/status.ts';

/** Every code that `--ignore` takes. docs/troubleshooting.md explains each. */
export const CODES = [
  // The injector's reasons.
  'InvalidAnnotation',
  'SourceNotFound',
  'SourceNotAllowed',
  'SourceForbidden',
  'SourceEmpty',
  'SourceInvalid',
  'SourceExpired',
  'NotInjectable',
  'Contested',
  'WriteFailed',
  'Pending',
  // The issuers' reasons.
  'InvalidSpec',
  'Unsupported',
  'LimitExceeded',
  'IssuerNotFound',
  'IssuerNotReady',
  'PasswordNotFound',
  'CannotRegenerateKey',
  'CannotSign',
  'NotPermitted',
  'UnknownField',
  'NotOwned',
  'NewerFormat',
  'ClockSkew',
  'AwaitingTrust',
  'SecretConflict',
  'NotIssued',
  // The checks' own.
  'NoBundle',
  'Placeholder',
  'BundleGrowing',
  'BlocksItself',
  'APIServiceUnavailable',
  'ServiceMissing',
  'PortMissing',
  'PlaintextPort',
  'NoEndpoints',
  'SelectorTooWide',
  'NetworkPolicyBlocks',
  'APIServerCannotReach',
  'Unreachable',
  'NotTLS',
  'TLSMismatch',
  'ClientCertificateRequired',
  'WrongServer',
  'UnknownAuthority',
  'NameMismatch',
  'ServingExpired',
  'UnusableCertificate',
  'StaleServer',
  'SubPathMount',
  'ExpiresSoon',
  'Undecodable',
  'StandingBy',
  'NotChecked',
] as const;

export type Code = (typeof CODES)[number] | Exclude<ObservedStatus['reason'], ''>;

/** An `error` means that a call fails or will. `info` is for `NotChecked` and `StandingBy`, which are no fault. */
export type Severity = 'error' | 'warning' | 'info';

/** What is wrong with one object. The message ends with the fix. */
export interface Finding {
  severity: Severity;
  code: Code;
  message: string;
  /** A JSON pointer to the part of the object that it is about. */
  pointer?: string;
}

export function finding(severity: Severity, code: Code, message: string, pointer?: string): Finding {
  return { severity, code, message, pointer };
}

/** The code for a reason that an issuer reported. cert-manager has many of its own. */
export function codeFor(reason: string): Code {
  return CODES.find((code) => code === reason) ?? 'NotIssued';
}

const IGNORE_FINDINGS = 'cainjector/ignore-findings';

/** The codes that an object's annotations silence. */
export function ignoredBy(annotations: Record<string, string> = {}): string[] {
  return annotations[IGNORE_FINDINGS]?.split(/[\s,]+/) ?? [];
}
