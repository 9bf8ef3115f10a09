import { Program } from '../../../harness/index.ts';

async function help(command: string): Promise<string> {
  const { code, stdout, output } = await new Program(command === 'controller' ? ['--help'] : [command, '--help'])
    .exited;
  if (code !== 0) throw new Error(output);
  return stdout;
}

function flagsIn(text: string) {
  const entries = [...text.matchAll(/^ {2}(?:-(\w), )?--([\w-]+)(?:=(\S+))?\n((?: {6}.*\n)+)/gm)];
  return Object.fromEntries(
    entries.map(([, short, name, placeholder, description]) => [
      name,
      {
        short,
        boolean: !placeholder,
        choices: placeholder?.match(/^[a-z]+(\|[a-z]+)+$/)?.[0].split('|'),
        default: /Default:\s+(\S+)\.\n$/.exec(description)?.[1] ?? '',
      },
    ]),
  );
}

/** The flags of the controller and of each command, from their `--help`. */
export async function readFlags() {
  const commands = /^Commands:\n((?: .*\n)+)/m.exec(await help('controller'))![1].match(/(?<=^ {2})\w+/gm)!;
  const flags = {};
  for (const command of ['controller', ...commands]) flags[command] = flagsIn(await help(command));
  return flags;
}
