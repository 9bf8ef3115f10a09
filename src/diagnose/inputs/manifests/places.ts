// Where each value of a document is written. A place holds no value, and so keeps none of the file's text in memory.
import { isRecord } from '../../../base/json.ts';

export interface Place {
  /** Of the key, or of the list item. */
  line: number;
  key: string | undefined;
  /** None for a scalar or an alias. A list has one for each item, by index. */
  children: Place[] | undefined;
}

/** A node that the parser has read. Its parent takes the value out. */
export interface ParsedNode extends Place {
  value: unknown;
}

/** The parser reports a mapping's keys and values in turn, but no node for an empty item or a key with no colon. */
export function placeChildren({ value, line }: ParsedNode, nodes: ParsedNode[]): Place[] | undefined {
  let children: Place[] | undefined;
  if (Array.isArray(value)) {
    let next = 0;
    const empty = { line, key: undefined, children: undefined };
    children = value.map((item) => (Object.is(nodes[next]?.value, item) ? nodes[next++] : undefined) ?? empty);
  } else if (isRecord(value)) {
    children = [];
    for (let index = 0, node; (node = nodes[index]); index++) {
      if (typeof node.value !== 'string' || !Object.hasOwn(value, node.value)) continue;
      node.key = node.value;
      if (Object.is(nodes[index + 1]?.value, value[node.key])) node.children = nodes[++index]?.children;
      children.push(node);
    }
    // An array that has grown has room to spare, and a copy has none.
    children = children.slice();
  }
  for (const node of nodes) node.value = undefined;
  return children;
}

export function childOf({ children }: Place, step: string): Place | undefined {
  if (children?.[0]?.key === undefined) return children?.[Number(step)];
  return children.findLast(({ key }) => key === step);
}

/** The line of what the steps lead to, or of the nearest thing above it. */
export function lineOf(root: Place, steps: readonly string[]): number {
  let place = root;
  for (const step of steps) {
    const child = childOf(place, step);
    if (!child) break;
    place = child;
  }
  return place.line;
}
