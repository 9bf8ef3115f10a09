// One definition gives a flag in pflag's syntax and its key in upstream's config file. No library reads both.
import { nearest, quote } from '../../base/text.ts';

/** A mistake on the command line or in the config file. It ends the program with one line and exit code 2. */
export class UsageError extends Error {}

/** How the text of a flag becomes a value. */
export interface ValueType<T> {
  /** Stands for the value in the help. A type without one is boolean: the bare flag means true. */
  placeholder?: string;
  /** `previous` is the value so far when the flag repeats. Throws a UsageError that says what was expected. */
  parse(text: string, previous: T | undefined): T;
  /** Whether the config file may give it as a list or a map. */
  repeats?: boolean;
  /** Reads a number in the config file, if that differs from reading its text. */
  fromNumber?(value: number): string;
  /** Whether zero in the config file leaves the default. */
  zeroIsUnset?: boolean;
}

export interface Flag<T> {
  type: ValueType<T>;
  /** The default, as it would be typed. */
  default?: string;
  /** Flags without it are not shown. */
  help?: string;
  /** The heading that it stands under in the help. */
  group?: string;
  short?: string;
  /** Its dotted key in the config file. */
  key?: string;
}

/** Flags by their long name. */
export type Flags = Record<string, Flag<unknown>>;

type ValueOf<F> = F extends Flag<infer T> ? T : never;
export type Given<F extends Flags> = { [Name in keyof F]?: ValueOf<F[Name]> };
export type Values<F extends Flags> = {
  [Name in keyof F]: F[Name] extends { default: string } ? ValueOf<F[Name]> : ValueOf<F[Name]> | undefined;
};

/** Parses one value, and names its origin if it is bad. */
export function parseValue<T>(origin: string, type: ValueType<T>, text: string, previous: T | undefined): T {
  try {
    return type.parse(text, previous);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(`invalid value ${quote(text)} for ${origin}: ${error.message}`);
  }
}

/** Splits `--name=value`, `-n=value` and `-nvalue`. */
function identify(flags: Flags, argument: string): { name: string; flag: Flag<unknown>; value?: string } {
  const [, dashes, typed = '', value] = /^(--?)([^=]*)(?:=([^]*))?$/.exec(argument) ?? [];
  const entries = Object.entries(flags);
  // klog spells its flags with underscores.
  const long = entries.find(([name]) => name === typed.replaceAll('_', '-'));
  if (dashes === '--' && long) return { name: long[0], flag: long[1], value };
  const short = dashes === '-' && (!long || typed.length === 1) && entries.find(([, flag]) => flag.short === typed[0]);
  if (short && typed.length === 1) return { name: short[0], flag: short[1], value };
  if (short && short[1].type.placeholder) return { name: short[0], flag: short[1], value: argument.slice(2) };
  const suggestion = nearest(typed, Object.keys(flags));
  throw new UsageError(`unknown flag ${quote(`${dashes}${typed}`)}. Did you mean --${suggestion}?`);
}

/** Reads arguments as Go's pflag does. A boolean flag takes a value only after `=`. */
export function parseFlags<F extends Flags>(
  flags: F,
  args: readonly string[],
): { given: Given<F>; operands: string[] } {
  const given: Record<string, unknown> = {};
  const operands: string[] = [];
  const rest = [...args];
  for (let argument = rest.shift(); argument !== undefined; argument = rest.shift()) {
    if (argument === '--') operands.push(...rest.splice(0));
    else if (argument === '-' || !argument.startsWith('-')) operands.push(argument);
    else {
      const { name, flag, value } = identify(flags, argument);
      const text = value ?? (flag.type.placeholder ? rest.shift() : 'true');
      if (text === undefined) throw new UsageError(`--${name} needs a value: --${name}=${flag.type.placeholder}`);
      given[name] = parseValue(`--${name}`, flag.type, text, given[name]);
    }
  }
  return { given: given as Given<F>, operands };
}

export function withDefaults<F extends Flags>(flags: F, given: Given<F>): Values<F> {
  const values = Object.entries(flags).map(([name, flag]) => [
    name,
    given[name] ?? (flag.default === undefined ? undefined : flag.type.parse(flag.default, undefined)),
  ]);
  return Object.fromEntries(values) as Values<F>;
}

/** For a command that takes no operands. */
export function refuseOperands([operand]: readonly string[], commands: readonly string[] = []): void {
  if (operand === undefined) return;
  const command = nearest(operand, commands);
  const hint = /^(true|false)$/i.test(operand)
    ? ` A boolean flag takes its value after "=", as in --flag=${operand}.`
    : command && ` Did you mean the command "${command}"?`;
  throw new UsageError(`unexpected argument ${quote(operand)}.${hint ?? ''}`);
}
