// The YAML or JSON documents of one file, read a few at a time and within limits that bound memory.
import type { EventType, State } from 'js-yaml';
import { KUBECTL_SCHEMA, loadYaml, YamlSyntaxError } from '../../../base/load-yaml.ts';
import { type ParsedNode, type Place, placeChildren } from './places.ts';

export interface Document {
  value: unknown;
  place: Place;
}

/** With the weights of `sizeOf`. 16 MiB of CRDs have about 600,000 values and 300,000 lines. */
const MAX_VALUES = 1_000_000;
const MAX_LINES = 1_000_000;
const DOCUMENT_SIZE = 10;
const BATCH_LENGTH = 64 * 1024;
const SPLIT = 'Split it into files.';

function countMatches(text: string, pattern: RegExp, limit = Infinity): number {
  let amount = 0;
  while (amount <= limit && pattern.test(text)) amount++;
  return amount;
}

/** Where each JSON object starts that follows another. jq writes them so, and YAML needs a marker between them. */
function* jsonStarts(text: string): Generator<number> {
  const object = /\s*\{/y;
  if (!object.test(text)) return;
  let [depth, quoted] = [1, false];
  for (let index = object.lastIndex; index < text.length; index++) {
    const character = text[index];
    if (character === '"') quoted = !quoted;
    else if (quoted) index += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) {
      object.lastIndex = index + 1;
      if (!object.test(text)) return;
      yield object.lastIndex - 1;
    }
  }
}

/** Cuts the text between documents. */
function* batchesOf(text: string): Generator<string> {
  let start = 0;
  for (const next of jsonStarts(text)) yield text.slice(start, (start = next));
  const marker = /[\r\n](?=---\s)/g;
  for (let from = start; ; from = marker.lastIndex) {
    marker.lastIndex = from + BATCH_LENGTH;
    if (!marker.test(text)) break;
    // A directive, such as %YAML 1.1, belongs to the document after the marker.
    if (!/^%/m.test(text.slice(from, marker.lastIndex))) yield text.slice(start, (start = marker.lastIndex));
  }
  yield text.slice(start);
}

/** What the parser has just read. An alias has no kind. */
interface ParserState extends Omit<State, 'kind' | 'result'> {
  kind: string | null;
  result: unknown;
  anchor: string | null;
}

/** How many values a node counts as, by the memory that it takes. Its children are counted on their own. */
function sizeOf({ result, kind, anchor }: ParserState): number {
  const length = typeof result === 'string' ? result.length : 0;
  if (kind === null) return 1 + length / 32;
  return (kind === 'scalar' ? 1 : 3) + (anchor === null ? 0 : 3) + length / 256;
}

/** The parser's strings are slices, which keep the whole file in memory, with its private keys and schemas. */
function detach(text: string): string {
  return ` ${text}`.slice(1);
}

/** Follows the parser through a file: notes each node's place, and counts values as if aliases were written out. */
class Recorder {
  firstLine = 1;
  documents: Document[] = [];
  #values = 0;
  readonly #open: { line: number; valuesBefore: number; nodes: ParsedNode[] }[] = [];
  readonly #anchorSizes = new WeakMap<object, number>();

  readonly listener = (event: EventType, state: State): void => {
    if (event === 'close') this.#close(state as State & ParserState);
    else this.#open.push({ line: this.firstLine + state.line, valuesBefore: this.#values, nodes: [] });
  };

  #count(values: number, isAlias = false): void {
    this.#values += values;
    if (this.#values <= MAX_VALUES) return;
    if (isAlias) throw new Error('it has aliases that expand without bound. Write their values out.');
    throw new Error(`it has too many keys and values (the limit is about a million). ${SPLIT}`);
  }

  #close(state: ParserState): void {
    const opened = this.#open.pop();
    if (!opened) return;
    const { line, valuesBefore, nodes } = opened;
    const collection = typeof state.result === 'object' && state.result ? state.result : undefined;
    // In a block, the parser first reads any node as a possible key. If no colon follows, it reports that node twice.
    let node = nodes.length === 1 && (!collection || nodes[0]?.value === collection) ? nodes[0] : undefined;
    if (node) node.value = state.result;
    else {
      const isAlias = state.kind === null && state.result !== null;
      this.#count((collection && this.#anchorSizes.get(collection)) ?? sizeOf(state), isAlias);
      if (typeof state.result === 'string') state.result = detach(state.result);
      node = { line, key: undefined, children: undefined, value: state.result };
      if (nodes.length > 0) node.children = placeChildren(node, nodes);
    }
    if (collection && state.anchor !== null) this.#anchorSizes.set(collection, this.#values - valuesBefore);
    const parent = this.#open.at(-1);
    if (parent) parent.nodes.push(node);
    else if (collection) {
      // A document takes as long to read as many values.
      this.#count(DOCUMENT_SIZE);
      this.documents.push({ value: collection, place: { line, key: undefined, children: node.children } });
    }
  }
}

/** Leaves out documents that are empty or a scalar. Throws, naming the line and never quoting it, for broken YAML. */
export function* readDocuments(text: string): Generator<Document[]> {
  // The parser joins a string from a piece for each line and escape, and each piece takes up to 100 bytes.
  if (countMatches(text, /\r\n?|\n|\\|''/g, MAX_LINES) > MAX_LINES) {
    throw new Error(`it has more than ${MAX_LINES} lines and escapes. ${SPLIT}`);
  }
  const recorder = new Recorder();
  for (const batch of batchesOf(text)) {
    try {
      // Charts repeat keys, and kubectl lets the last one win, as JSON does.
      loadYaml(batch, { schema: KUBECTL_SCHEMA, json: true, listener: recorder.listener }, recorder.firstLine);
    } catch (error) {
      if (error instanceof YamlSyntaxError) error.message += '. Correct it; if it is a template, render it first.';
      throw error;
    }
    yield recorder.documents.splice(0);
    recorder.firstLine += countMatches(batch, /\r\n?|\n/g);
  }
}
