// What `status` and `check` print. All text passes through `printable` here, since most of it comes from the cluster.
import { styleText } from 'node:util';
import { printable } from '../../base/text.ts';
import type { Invocation } from '../command.ts';

export type Style = 'red' | 'yellow' | 'green' | 'dim' | 'bold';
export type Paint = (text: string, style?: Style) => string;

export interface Cell {
  text: string;
  style?: Style;
}

/** Makes text safe, and colours it if standard output is a terminal that wants colour. */
export function painter({ stdout, env }: Pick<Invocation, 'stdout' | 'env'>): Paint {
  const colour = stdout.isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  return (text, style) =>
    colour && style ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

/** Columns three spaces apart, as kubectl sets them. */
export function renderTable(rows: Cell[][], paint: Paint): string {
  const widthOf = ({ text }: Cell): number => printable(text).length;
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(cell))));
  const pad = (cell: Cell, column: number): string =>
    paint(cell.text, cell.style) + ' '.repeat((widths[column] ?? 0) - widthOf(cell) + 3);
  return rows.map((row) => `${row.map(pad).join('').trimEnd()}\n`).join('');
}

/** Every string is double-quoted on one line, so that the escapes of `printable` read back as the same text. */
export async function renderData(value: unknown, format: 'json' | 'yaml'): Promise<string> {
  const quoted = { forceQuotes: true, quotingType: '"', lineWidth: -1, noRefs: true } as const;
  const text =
    format === 'json' ? `${JSON.stringify(value, null, 2)}\n` : (await import('js-yaml')).dump(value, quoted);
  return text.split('\n').map(printable).join('\n');
}
