import { INJECTION_REASONS } from '../base/problem.ts';
import { printable } from '../base/text.ts';

/** Every code that `--ignore` takes. docs/troubleshooting.md explains each. */
export const CODES = [
  ...INJECTION_REASONS,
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
  'RequestDenied',
  'RequestFailed',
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
  'NotRestarted',
  'SubPathMount',
  'ExpiresSoon',
  'Undecodable',
  'UnknownKind',
  'CRDNotKept',
  'NeedsBundles',
  'BundleNotSynced',
  'NeedsRequests',
  'RequestWaiting',
  'StandingBy',
  'NotChecked',
] as const;

export type Code = (typeof CODES)[number];

/** An `error` means that a call fails or will, or that a Certificate is not issued. `info` is no fault. */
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

const MAX_EXCERPT = 600;

/** Text from an object's status, made short and safe for a message. */
export function excerpt(text: string): string {
  return printable(text.slice(0, MAX_EXCERPT));
}
