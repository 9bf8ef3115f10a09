import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { distance } from 'fastest-levenshtein';

/** Control characters, line and paragraph separators, and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;
const MAX_QUOTE = 120;

/** Makes text safe for one line of a log or a terminal. The escapes are valid inside a JSON string too. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Quotes a user's text for a message. PEM, plain or in base64, is withheld: it may be a key pasted by mistake. */
export function quote(text: string): string {
  if (/-----BEGIN|LS0tLS1CRUdJT/.test(text)) return '(PEM text, not shown)';
  return printable(JSON.stringify(text.length > MAX_QUOTE ? `${text.slice(0, MAX_QUOTE)}...` : text));
}

/** The candidate that is the fewest edits away, ignoring case. */
export function nearest(text: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewest = Infinity;
  for (const candidate of candidates) {
    const edits = distance(text.toLowerCase(), candidate.toLowerCase());
    if (edits < fewest) [best, fewest] = [candidate, edits];
  }
  return best;
}

/** `1 certificate`, `2 certificates`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** A certificate's date as Kubernetes writes times, in whole seconds. */
export function timestamp(time: number): string {
  return new Date(time).toISOString().replace('.000', '');
}

export function messageOf(error: unknown): string {
  // Node reports a host with several addresses as an AggregateError with no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join(', ');
  return error instanceof Error ? error.message : String(error);
}

/** Decodes a file as editors and shells save it: UTF-8, or UTF-16 with a byte order mark. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** The start of a user's text, for keeping. It is a copy, since a slice keeps the whole of its string in memory. */
export function cut(text: string, most: number): string {
  return text.length > most ? Buffer.from(text.slice(0, most)).toString() : text;
}
