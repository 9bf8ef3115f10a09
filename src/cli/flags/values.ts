// The types of value that flags take.
import { parseDuration } from '../../base/duration.ts';
import { nearest } from '../../base/text.ts';
import { isNamespaceName, isObjectName, type NamespacedName, parseNamespacedName } from '../../kube/names.ts';
import type { ListenAddress } from '../../serving/listener.ts';
import { UsageError, type ValueType } from './flags.ts';

/** A type from a function that gives undefined for bad text. `expected` completes "it must be". */
export function valueType<T>(
  placeholder: string,
  expected: string,
  read: (text: string) => T | undefined,
): ValueType<T> {
  return {
    placeholder,
    parse(text) {
      const value = read(text);
      if (value === undefined) throw new UsageError(`it must be ${expected}.`);
      return value;
    },
  };
}

export function matching(placeholder: string, expected: string, test: (text: string) => boolean): ValueType<string> {
  return valueType(placeholder, expected, (text) => (test(text) ? text : undefined));
}

export function anyText(placeholder: string): ValueType<string> {
  return { placeholder, parse: (text) => text };
}

export const boolean: ValueType<boolean> = {
  parse(text) {
    if (!/^(1|t|true|0|f|false)$/i.test(text)) throw new UsageError('it must be true or false.');
    return /^[1t]/i.test(text);
  },
};

export const wholeNumber = valueType('N', 'a whole number, 0 or more', (text) =>
  /^\d{1,9}$/.test(text) ? Number(text) : undefined,
);

/** In milliseconds. */
export const duration = valueType('DURATION', 'a duration, such as 30s, 1m30s or 90d', parseDuration);

export const positiveDuration = valueType(
  'DURATION',
  'a duration above zero, such as 30s, 1m30s or 90d',
  (text) => parseDuration(text) || undefined,
);

/** Upstream's config file also takes a number, as nanoseconds. One below a millisecond was meant as something else. */
export const upstreamDuration: ValueType<number> = {
  ...duration,
  zeroIsUnset: true,
  fromNumber: (value) => (value >= 1e6 ? `${value}ns` : String(value)),
};

export function oneOf<const Choice extends string>(
  choices: readonly Choice[],
  placeholder = choices.join('|'),
): ValueType<Choice> {
  return {
    placeholder,
    parse(text) {
      const choice = choices.find((each) => each === text);
      if (choice !== undefined) return choice;
      const all = choices.length <= 6 ? `it must be one of ${choices.join(', ')}` : 'it is not a known name';
      throw new UsageError(`${all}. Did you mean ${nearest(text, choices)}?`);
    },
  };
}

/** Lets a flag be given as empty, as templates do, to mean that it is not set. */
export function orEmpty<T>(type: ValueType<T>): ValueType<T | ''> {
  return { ...type, parse: (text) => (text === '' ? '' : type.parse(text, undefined)) };
}

/** A flag that may repeat, one item each time. */
export function repeated<T>(item: ValueType<T>): ValueType<T[]> {
  return {
    placeholder: item.placeholder,
    repeats: true,
    parse: (text, previous = []) => (text === '' ? previous : [...previous, item.parse(text, undefined)]),
  };
}

/** A flag that may repeat, with items separated by commas. */
export function commaList<T>(item: ValueType<T>): ValueType<T[]> {
  const each = repeated(item);
  return {
    placeholder: `${item.placeholder},...`,
    repeats: true,
    parse: (text, previous = []) => text.split(',').reduce((list, part) => each.parse(part.trim(), list), previous),
  };
}

export const namespaceName = matching(
  'NS',
  'the name of a namespace: lower-case letters, digits and "-"',
  isNamespaceName,
);
export const objectName = matching('NAME', 'a name of lower-case letters, digits, "-" and "."', isObjectName);
export const namespacedName: ValueType<NamespacedName> = valueType(
  'NS/NAME',
  'NAMESPACE/NAME, in lower case',
  parseNamespacedName,
);

export const listenAddress = valueType<ListenAddress | 'off'>(
  'HOST:PORT',
  'HOST:PORT, [IPV6]:PORT, :PORT, or 0 for none',
  (text) => {
    if (text === '0' || text === '') return 'off';
    const [, bracketed, host = bracketed, port] = /^(?:\[([\w:.%]+)\]|([\w.-]+))?:(\d{1,5})$/.exec(text) ?? [];
    return port !== undefined && Number(port) <= 65535 ? { host, port: Number(port) } : undefined;
  },
);

const NAME = String.raw`[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?`;
const KEY = String.raw`(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}`;
const VALUE = String.raw`\s*(?:${NAME}\s*)?`;
const REQUIREMENT = new RegExp(
  String.raw`^(?:!\s*${KEY}|${KEY}(?:\s*(?:==?|!=)${VALUE}|\s*[<>]\s*\d+|\s+(?:not)?in\s*\(${VALUE}(?:,${VALUE})*\))?)$`,
);

export const labelSelector = matching(
  'LABELS',
  'a label selector, such as app=web,tier!=db or "env in (dev,test)"',
  (text) => text === '' || text.split(/,(?![^(]*\))/).every((requirement) => REQUIREMENT.test(requirement.trim())),
);
