import type { Clock } from '../base/clock.ts';

/** All that a command gets from the process. */
export interface Invocation {
  /** What the user typed to start it: `cainjector` or `kubectl cainjector`. */
  program: string;
  args: readonly string[];
  env: Record<string, string | undefined>;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  clock: Clock;
  /** Aborts on SIGTERM or SIGINT. */
  signal: AbortSignal;
}

/** Resolves with the exit code. A rejection is shown as one line, and exits 2 for a UsageError, else 1. */
export type Command = (invocation: Invocation) => Promise<number>;
