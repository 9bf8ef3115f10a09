// Reads the fields of a spec. It may come from a file, or have been stored under a CRD that checked nothing.
import { parseDuration } from '../base/duration.ts';
import { at, isRecord } from '../base/json.ts';
import { nearest, quote } from '../base/text.ts';
import { isObjectName } from '../kube/names.ts';
import { checked, type Checked, IssuanceError, type IssuanceWarning } from './problem.ts';

/** A spec or its problem, and in either case the fields that were ignored. */
export type ReadSpec<T> = Checked<T> & { warnings: IssuanceWarning[] };

const MAX_SPEC_BYTES = 64 * 1024;
const MAX_WARNINGS = 5;

export function invalid(message: string): never {
  throw new IssuanceError('InvalidSpec', message);
}

export function unsupported(what: string): never {
  throw new IssuanceError('Unsupported', `${what} is not supported by cainjector: it needs cert-manager.`);
}

/** What a template leaves behind for an option that is not set. Go reads each of these as absent. */
function isEmpty(value: unknown): boolean {
  return value === null || value === '' || (Array.isArray(value) && value.length === 0);
}

/** One object of a spec. Each method throws an IssuanceError that names the field. */
export class SpecFields {
  constructor(
    private readonly value: unknown,
    readonly path: string,
    private readonly warnings: IssuanceWarning[],
  ) {
    if (value !== undefined && !isRecord(value)) invalid(`${path} must be an object.`);
  }

  has(name: string): boolean {
    return this.#get(name) !== undefined;
  }

  /** Warns of any other field. It is ignored, as cert-manager ignores it. */
  only(known: readonly string[]): this {
    for (const name of Object.keys(this.value ?? {})) {
      if (known.includes(name) || !this.has(name)) continue;
      const field = `${this.path}.${/^\w{1,60}$/.test(name) ? name : quote(name)}`;
      if (this.warnings.length === MAX_WARNINGS) continue;
      const guess = nearest(name.slice(0, 60), known);
      const fix = guess ? `Remove it, or correct it: the nearest field is ${guess}.` : 'Remove it.';
      this.warnings.push({
        reason: 'UnknownField',
        message: `${field} is no field of this API, and is ignored. ${fix}`,
      });
    }
    return this;
  }

  object(name: string): SpecFields {
    return new SpecFields(this.#get(name), `${this.path}.${name}`, this.warnings);
  }

  objects(name: string): SpecFields[] {
    return this.#list(name).map((item, index) => new SpecFields(item, `${this.path}.${name}[${index}]`, this.warnings));
  }

  string(name: string): string | undefined {
    const value = this.#get(name);
    return value === undefined || isText(value) ? value : invalid(`${this.path}.${name} must be a string.`);
  }

  required(name: string): string {
    return this.string(name) ?? this.missing(name);
  }

  missing(name: string): never {
    return invalid(`${this.path}.${name} is missing. Set it.`);
  }

  /** In milliseconds. */
  duration(name: string, min: number, minText: string): number | undefined {
    const text = this.string(name);
    if (text === undefined) return undefined;
    const is = `${this.path}.${name} is ${quote(text)}`;
    // cert-manager cannot read days, and one such Certificate would stop it from listing any.
    const duration = text.includes('d') ? undefined : parseDuration(text);
    if (duration === undefined)
      return invalid(`${is}. It must be a duration in h, m and s, such as 2160h for 90 days.`);
    return duration >= min ? duration : invalid(`${is}. It must be at least ${minText}.`);
  }

  secretName(field: string): string {
    const name = this.required(field);
    const must = `It must be a Secret's name: lower-case letters, digits, "-" and ".".`;
    return isObjectName(name) ? name : invalid(`${this.path}.${field} is ${quote(name)}. ${must}`);
  }

  boolean(name: string): boolean {
    const value = this.#get(name) ?? false;
    return typeof value === 'boolean' ? value : invalid(`${this.path}.${name} must be true or false, without quotes.`);
  }

  integer(name: string): number | undefined {
    const value = this.#get(name);
    if (value === undefined || (typeof value === 'number' && Number.isInteger(value))) return value;
    return invalid(`${this.path}.${name} must be a whole number, without quotes.`);
  }

  oneOf<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const value = this.string(name);
    if (value === undefined) return undefined;
    return (
      choices.find((choice) => choice === value) ??
      invalid(`${this.path}.${name} is ${quote(value)}. It must be one of ${choices.join(', ')}.`)
    );
  }

  /** `parse` gives undefined for an item that is not `expected`. */
  strings<T = string>(name: string, expected: string, parse: (text: string) => T | undefined): T[] {
    return this.#list(name).map((item, index) => {
      const field = `${this.path}.${name}[${index}]`;
      if (!isText(item)) return invalid(`${field} must be a string.`);
      return parse(item) ?? invalid(`${field} is ${quote(item)}. It must be ${expected}.`);
    });
  }

  stringMap(name: string): Record<string, string> {
    const map = this.object(name);
    // The API server drops a null under a typed CRD.
    const entries = Object.entries(map.value ?? {}).filter(([, value]) => value !== null);
    return Object.fromEntries(
      entries.map(([key, value]) => [
        key,
        isText(value) ? value : invalid(`${map.path}[${quote(key)}] must be a string. Put it in quotes.`),
      ]),
    );
  }

  #list(name: string): unknown[] {
    const value = this.#get(name) ?? [];
    return Array.isArray(value) ? value : invalid(`${this.path}.${name} must be a list.`);
  }

  #get(name: string): unknown {
    const value = at(this.value, name);
    return isEmpty(value) ? undefined : value;
  }
}

/** A lone surrogate has no UTF-8, so it would not read back from a certificate. */
function isText(value: unknown): value is string {
  return typeof value === 'string' && !/\p{Cs}/u.test(value);
}

export function readSpec<T>(spec: unknown, read: (fields: SpecFields) => T): ReadSpec<T> {
  const warnings: IssuanceWarning[] = [];
  const result = checked(() => {
    if (Buffer.byteLength(JSON.stringify(spec ?? {})) > MAX_SPEC_BYTES)
      throw new IssuanceError('LimitExceeded', `The spec is larger than ${MAX_SPEC_BYTES / 1024} KiB. Shorten it.`);
    return read(new SpecFields(spec ?? undefined, 'spec', warnings));
  });
  return { ...result, warnings };
}
