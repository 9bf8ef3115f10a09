import type { Flag, Flags } from '../flags/flags.ts';

export interface Help {
  /** Paragraphs before the flags, as they are to be shown. */
  introduction: string;
  /** What each does, and its command line. */
  examples: [purpose: string, command: string][];
}

const WIDTH = 100;
const INDENT = ' '.repeat(6);

export function wrap(text: string): string {
  const lines = text.match(new RegExp(`\\S.{0,${WIDTH - INDENT.length - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => `${INDENT}${line}\n`).join('');
}

function describeFlag(name: string, flag: Flag<unknown>): string {
  const { placeholder } = flag.type;
  const shownDefault = flag.default && flag.default !== 'false' ? ` Default: ${flag.default}.` : '';
  return `  ${flag.short ? `-${flag.short}, ` : ''}--${name}${placeholder ? `=${placeholder}` : ''}\n${wrap(`${flag.help}${shownDefault}`)}`;
}

/** The text of `--help`: the flags under their groups, in the order of first mention, then the examples. */
export function renderHelp({ introduction, examples }: Help, flags: Flags): string {
  const groups = new Map<string, string>();
  for (const [name, flag] of Object.entries(flags)) {
    const { group = 'Flags', help } = flag;
    if (help) groups.set(group, `${groups.get(group) ?? `${group}:\n`}${describeFlag(name, flag)}`);
  }
  const shown = examples.map(([purpose, command]) => `  # ${purpose}\n  ${command}\n`).join('\n');
  return [`${introduction.trim()}\n`, ...groups.values(), `Examples:\n${shown}`].join('\n');
}
