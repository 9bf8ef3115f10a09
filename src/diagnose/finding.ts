import type { ObservedStatus } from './injection/status.ts';

export type Code =
  | Exclude<ObservedStatus['reason'], ''>
  | 'NoBundle'
  | 'Placeholder'
  | 'ServiceMissing'
  | 'PortMissing'
  | 'NoEndpoints'
  | 'PlaintextPort'
  | 'UnknownAuthority'
  | 'NameMismatch'
  | 'ServingExpired'
  | 'StaleServer'
  | 'Unreachable'
  | 'ExpiresSoon';

/** `info` is for `NotChecked` alone, which says nothing of the cluster. */
export type Severity = 'error' | 'warning' | 'info';

/** What is wrong with one object. The message ends with the fix. */
export interface Remark {
  severity: Severity;
  code: Code;
  message: string;
  /** A JSON pointer to the part of the object that it is about. */
  pointer?: string;
}

export interface Finding extends Omit<Remark, 'pointer'> {
  kind: string;
  /** `NAME` or `NS/NAME`; empty for a whole kind. */
  name: string;
  /** `FILE:LINE`, for a manifest. */
  place?: string;
}

export function remark(severity: Severity, code: Code, message: string, pointer?: string): Remark {
  return { severity, code, message, pointer };
}
