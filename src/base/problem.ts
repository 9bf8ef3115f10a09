export const INJECTION_REASONS = [
  'InvalidAnnotation',
  'SourceNotFound',
  'SourceNotAllowed',
  'SourceForbidden',
  'SourceEmpty',
  'SourceInvalid',
  'SourceExpired',
  'StillTrusted',
  'NotInjectable',
  'Contested',
  'WriteFailed',
] as const;

export type Reason = (typeof INJECTION_REASONS)[number];

/** What is wrong with a target. The message names the object at fault and the fix. */
export interface Problem {
  reason: Reason;
  message: string;
  /** The failed request's own error, if one is behind it. */
  cause?: string;
  /** A source was refused because its namespace is over its budget. */
  overBudget?: boolean;
}
