import { dirname, resolve } from 'node:path';
import { isRecord } from '../../base/json.ts';
import { readInput } from '../../base/read-input.ts';
import { messageOf, nearest, quote } from '../../base/text.ts';
import { parseYamlDocument } from '../../base/yaml.ts';
import { type Flag, type Flags, type Given, parseValue, UsageError } from './flags.ts';
import { boolean } from './values.ts';

const HEADER = { apiVersion: 'cainjector.config.cert-manager.io/v1alpha1', kind: 'CAInjectorConfiguration' };

/** A value of the file as the texts that would be given to its flag. */
function textsOf(key: string, { type }: Flag<unknown>, value: unknown): string[] {
  const scalar = (item: unknown): string => {
    // Upstream reads YAML 1.1, where these are booleans.
    if (
      typeof item === 'string' &&
      (type === boolean || (isRecord(value) && key === 'featureGates')) &&
      /^(y|yes|on|n|no|off)$/i.test(item)
    )
      return String(/^(y|on)/i.test(item));
    if (typeof item === 'number') return type.fromNumber?.(item) ?? String(item);
    if (typeof item === 'string' || typeof item === 'boolean') return String(item);
    throw new UsageError(`${key} must be ${type.repeats ? 'a list of plain values' : 'a single value'}.`);
  };
  if (type.repeats && Array.isArray(value)) return value.map(scalar);
  if (type.repeats && isRecord(value)) return Object.entries(value).map(([name, item]) => `${name}=${scalar(item)}`);
  return [scalar(value)];
}

function readKeys(flags: Flags, document: Record<string, unknown>, folder: string): Record<string, unknown> {
  const byKey = new Map(
    Object.entries(flags).flatMap(([name, flag]) => (flag.key ? [[flag.key, { name, flag }] as const] : [])),
  );
  const keys = [...byKey.keys()];
  const given: Record<string, unknown> = {};
  function visit(key: string, value: unknown): void {
    const known = byKey.get(key);
    if (!known && !keys.some((each) => each.startsWith(`${key}.`))) {
      // A mapping was meant for a section, and anything else for a key with a value.
      const sections = [...byKey].map(([each, { flag }]) => (flag.type.repeats ? each : each.replace(/\.?\w+$/, '')));
      const suggestion = nearest(key, isRecord(value) ? sections.filter(Boolean) : keys);
      throw new UsageError(`unknown key ${quote(key)}. Did you mean ${suggestion}?`);
    }
    // As for upstream, an empty value leaves the default.
    if (value === null || value === '') return;
    if (!known) {
      if (!isRecord(value)) throw new UsageError(`${key} must be a mapping.`);
      for (const [child, item] of Object.entries(value)) visit(`${key}.${child}`, item);
      return;
    }
    const { name, flag } = known;
    // A flag with no help has no effect either, so any shape will do.
    if (!flag.help && flag.type !== boolean) return void (given[name] = value);
    for (const text of textsOf(key, flag, value)) {
      given[name] = parseValue(
        key,
        flag.type,
        flag.type.placeholder === 'FILE' ? resolve(folder, text) : text,
        given[name],
      );
    }
    if (flag.type.zeroIsUnset && given[name] === 0) delete given[name];
  }
  for (const [key, value] of Object.entries(document)) if (!Object.hasOwn(HEADER, key)) visit(key, value);
  return given;
}

/** Reads upstream's config file as values for the flags. A file named in it is relative to the config file. */
export async function readConfigFile<F extends Flags>(flags: F, path: string, signal?: AbortSignal): Promise<Given<F>> {
  try {
    const document = await parseYamlDocument(
      await readInput(path, { mebibytes: 1, fix: 'Is it the right file?', signal }),
    );
    for (const [key, expected] of Object.entries(HEADER)) {
      if (!isRecord(document) || document[key] !== expected)
        throw new UsageError(`it must have "${key}: ${expected}".`);
    }
    return readKeys(flags, document as Record<string, unknown>, dirname(path)) as Given<F>;
  } catch (error) {
    throw new UsageError(`config file ${path}: ${messageOf(error)}`);
  }
}
