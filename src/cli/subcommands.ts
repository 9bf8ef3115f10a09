import type { Command } from './command.ts';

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
  ['rotate', { summary: 'Replace a CA now, and fail no call', load: () => import('./commands/rotate/command.ts') }],
]);

export function describeSubcommands(): string {
  return [...SUBCOMMANDS].map(([name, { summary }]) => `  ${name.padEnd(8)}${summary}`).join('\n');
}
