import { VERSION } from '../../base/version.ts';
import type { Command } from '../command.ts';
import { HELP_FLAG } from '../flags/common-flags.ts';
import { parseFlags, refuseOperands } from '../flags/flags.ts';
import { boolean } from '../flags/values.ts';
import { describeSubcommands, SUBCOMMANDS } from '../subcommands.ts';

/** What the kubectl plugin does without a command. */
export const run: Command = ({ program, args, stdout }) => {
  const { given, operands } = parseFlags({ ...HELP_FLAG, version: { type: boolean } }, args);
  refuseOperands(operands, [...SUBCOMMANDS.keys()]);
  const help = `Usage: ${program} COMMAND [flags]\n\nCommands:\n${describeSubcommands()}\n\n"${program} COMMAND --help" says more.\n`;
  stdout.write(given.version ? `cainjector ${VERSION}\n` : help);
  return Promise.resolve(0);
};
