// @streamparser/json does the same, and takes 40 times as long.
import { parseJson } from '../../base/json.ts';
import { MAX_OBJECT, tooLarge } from '../client/message.ts';
import { MalformedError } from '../errors.ts';

const STRING_BODY = String.raw`[^"\\]*(?:\\[^][^"\\]*)*`;
/** Runs up to the next bracket outside a string, or to a string that does not end in this chunk. */
const TO_BRACKET = new RegExp(String.raw`(?:[^"{}[\]]+|"${STRING_BODY}")*`, 'y');
/** Runs up to a string's closing quote, or to a backslash that ends the chunk. */
const TO_QUOTE = new RegExp(STRING_BODY, 'y');

function skip(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  pattern.test(text);
  return pattern.lastIndex;
}

/**
 * Parses a JSON list an item at a time as its text arrives, so that memory follows the largest object and not the
 * page. It only finds where items begin and end; `JSON.parse` reads and checks all the text.
 */
export class ListReader {
  /** The text around the items, with a 0 in the place of each. */
  #envelope = '';
  #item: string | undefined;
  #depth = 0;
  #inList = false;
  #inString = false;
  #escaped = false;

  constructor(private readonly take: (item: unknown) => void) {}

  push(text: string): void {
    let start = 0;
    let position = 0;
    while (position < text.length) {
      if (this.#escaped) {
        this.#escaped = false;
        position++;
        continue;
      }
      position = skip(this.#inString ? TO_QUOTE : TO_BRACKET, text, position);
      const character = text[position++];
      if (character === '\\') this.#escaped = true;
      else if (character === '"') this.#inString = !this.#inString;
      else if (character === '{' || character === '[') {
        this.#depth++;
        if (this.#depth === 2) this.#inList = character === '[';
        if (this.#depth === 3 && this.#inList) {
          this.#envelope += `${text.slice(start, position - 1)}0`;
          this.#item = '';
          start = position - 1;
        }
      } else if (character !== undefined && --this.#depth === 2 && this.#item !== undefined) {
        this.take(parse(this.#item + text.slice(start, position)));
        this.#item = undefined;
        start = position;
      }
    }
    if (this.#item === undefined) this.#envelope += text.slice(start);
    else this.#item += text.slice(start);
    if (this.#envelope.length + (this.#item?.length ?? 0) > MAX_OBJECT) throw tooLarge('an item of a list');
  }

  /** The list without its items. Throws if the text so far is not a whole list. */
  end(): unknown {
    return parse(this.#envelope);
  }
}

function parse(text: string): unknown {
  const value = parseJson(text);
  if (value === undefined) throw new MalformedError('a list is not valid JSON');
  return value;
}
