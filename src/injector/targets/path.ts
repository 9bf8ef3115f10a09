import { at, isRecord } from '../../base/json.ts';
import { type Field, readFieldValue } from '../../pki/field.ts';

/** Where bundles are in an object, and how they are stored there. */
export interface FieldPath {
  /** Keys, and `EACH` for every item of a list. The last is a key. */
  steps: readonly (string | typeof EACH)[];
  encoding: 'base64' | 'pem';
}

/** One place for a bundle in one object. */
export interface Slot {
  /** A JSON pointer. */
  pointer: string;
  /** Pointers to the maps above it that do not exist yet, outermost first. */
  absentParents: readonly string[];
  encoding: FieldPath['encoding'];
  field: Field;
  /** The length of its value in the object's JSON. */
  size: number;
}

export const EACH = Symbol('each');
export const MAX_SLOTS = 5000;

const NO_PARENTS: readonly string[] = [];
const STEP = /(?:^|(?<!^)\.)([-\w$/]+)|\["([^"]+)"\]|(\[\*\])/gy;

/** Reads `a.b[*].c`, with `["x.y"]` for a key that has dots and an optional `:pem`. Undefined for anything else. */
export function parsePath(text: string): FieldPath | undefined {
  const path = text.replace(/:pem$/, '');
  const matches = [...path.matchAll(STEP)];
  const steps = matches.map(([, key, quoted]) => key ?? quoted ?? EACH);
  const whole = matches.map(([step]) => step).join('') === path;
  if (!whole || typeof steps[0] !== 'string' || steps.at(-1) === EACH) return undefined;
  return { steps, encoding: path === text ? 'base64' : 'pem' };
}

export function pointerTo(parent: string, key: string): string {
  return `${parent}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/**
 * The slots that a path selects. Maps that the object lacks can be made; list items cannot, so a missing list has no
 * slots. `misfit` is the pointer to a value of the wrong type, which a write would destroy. It stops after one more than
 * `MAX_SLOTS`.
 */
export function slotsAt(object: unknown, { steps, encoding }: FieldPath): { slots: Slot[]; misfit?: string } {
  const slots: Slot[] = [];
  let misfit: string | undefined;
  function visit(value: unknown, depth: number, pointer: string, absentParents: readonly string[]): void {
    if (slots.length > MAX_SLOTS) return;
    const step = steps[depth];
    const absent = value === undefined || value === null;
    if (step === undefined && (absent || typeof value === 'string')) {
      const field = readFieldValue(value ?? '', encoding === 'pem' ? 'utf8' : 'base64');
      slots.push({ pointer, absentParents, encoding, field, size: value?.length ?? 0 });
    } else if (step === EACH && (absent || Array.isArray(value))) {
      (value ?? []).forEach((item: unknown, index) => visit(item, depth + 1, `${pointer}/${index}`, absentParents));
    } else if (typeof step === 'string' && (isRecord(value) || (absent && steps[depth - 1] !== EACH))) {
      visit(at(value, step), depth + 1, pointerTo(pointer, step), absent ? [...absentParents, pointer] : absentParents);
    } else misfit ??= pointer;
  }
  visit(object, 0, '', NO_PARENTS);
  return { slots, misfit };
}
