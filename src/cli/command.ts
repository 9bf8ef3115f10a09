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

interface Subcommand {
  summary: string;
  /** Each is loaded only when it runs, so that none adds to the controller's memory. */
  load(): Promise<{ run: Command }>;
}

export const SUBCOMMANDS = new Map<string, Subcommand>([
  [
    'status',
    {
      summary: 'List the annotated targets, and whether each is ready',
      load: () => import('./commands/status/command.ts'),
    },
  ],
  [
    'check',
    {
      summary: 'Say why a webhook fails or will fail, and how to mend it',
      load: () => import('./commands/check/command.ts'),
    },
  ],
  [
    'issue',
    { summary: 'Make and rotate a CA and a serving certificate', load: () => import('./commands/issue/command.ts') },
  ],
]);

export function describeSubcommands(): string {
  return [...SUBCOMMANDS].map(([name, { summary }]) => `  ${name.padEnd(8)}${summary}`).join('\n');
}
