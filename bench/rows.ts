import { median, quantile } from './statistics.ts';

/** `×` is how many times longer something took, so it counts as a timing. */
export type Unit = 'ms' | '×' | 'MiB' | 'KiB' | '';

/** One line of the report: our samples, perhaps beside others, perhaps with a target. */
export interface Row {
  measure: string;
  unit: Unit;
  ours: number[];
  against?: { label: string; samples: number[] };
  /** The most that the ratio of the medians may be, as `1.15` or `1/3`. */
  atMost?: string;
  /** The most that any one of our samples may be. */
  limit?: number;
}

export interface Section {
  title: string;
  rows: Row[];
  /** Facts about the run that are no measurement of the program. */
  notes?: string[];
}

export type Verdict = 'met' | 'within the spread' | 'MISSED';

export const MIB = 2 ** 20;

/** Undefined when there is nothing to divide by. */
export function ratioOf({ ours, against }: Row): number | undefined {
  const base = against && median(against.samples);
  return base && base > 0 ? median(ours) / base : undefined;
}

/**
 * Undefined for a row without a target. A timing whose median misses is only `MISSED` if our lower quartile misses
 * against the other's upper one too. The extremes would not do: one slow sample of the other's would excuse anything.
 */
export function verdictOf({ unit, ours, against, atMost, limit }: Row): Verdict | undefined {
  const isTiming = unit === 'ms' || unit === '×';
  const judge = (met: boolean, metAtBest: boolean): Verdict =>
    met ? 'met' : isTiming && metAtBest ? 'within the spread' : 'MISSED';
  if (limit !== undefined) return judge(Math.max(...ours) <= limit, median(ours) <= limit);
  if (!atMost || !against) return undefined;
  const [numerator, denominator = 1] = atMost.split('/').map(Number);
  const holds = (ourShare: number, theirShare: number): boolean =>
    quantile(ours, ourShare) * denominator <= quantile(against.samples, theirShare) * numerator;
  return judge(holds(0.5, 0.5), holds(0.25, 0.75));
}

/** Three significant digits, but never fewer than the whole number has. */
export function figure(value: number): string {
  return value.toLocaleString(
    'en',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

const withUnit = (value: number, unit: Unit): string => `${figure(value)}${unit === '×' ? '' : ' '}${unit}`.trim();

function summary(samples: number[], unit: Unit): string {
  const [least, most] = [Math.min(...samples), Math.max(...samples)].map(figure);
  return withUnit(median(samples), unit) + (least === most ? '' : ` (${least}–${most})`);
}

function cells(row: Row): string[] {
  const { measure, unit, ours, against, atMost, limit } = row;
  const verdict = verdictOf(row);
  const target = limit === 0 ? '0' : `≤ ${limit === undefined ? atMost : withUnit(limit, unit)}`;
  return [
    measure,
    summary(ours, unit),
    against ? `${against.label}: ${summary(against.samples, unit)}` : '',
    ratioOf(row)?.toFixed(2) ?? '',
    verdict ? `${target}: ${verdict}` : '',
  ];
}

/** Markdown that also reads well in a terminal. Columns that no row fills are left out. */
export function renderSection({ title, rows, notes = [] }: Section): string {
  const filled = rows.map(cells);
  const table = [['measure', 'cainjector', 'against', 'ratio', 'target'], ...filled].map((line) =>
    line.filter((_, column) => filled.some((each) => each[column] !== '')),
  );
  const widths = table[0].map((_, column) => Math.max(3, ...table.map((line) => line[column].length)));
  const [head, ...body] = table.map((line) => line.map((cell, column) => cell.padEnd(widths[column])));
  const lines = [head, widths.map((width) => '-'.repeat(width)), ...body].map((line) => `| ${line.join(' | ')} |`);
  return [`### ${title}`, lines.join('\n'), ...notes].join('\n\n') + '\n';
}

/** The page with this section in place of the one of the same title, or at its end if it has none. */
export function withSection(page: string, section: Section): string {
  const parts = page.split(/^(?=#{2,3} )/m);
  const index = parts.findIndex((part) => part.startsWith(`### ${section.title}\n`));
  if (index < 0) return `${page}\n${renderSection(section)}`;
  return parts.with(index, renderSection(section) + (index < parts.length - 1 ? '\n' : '')).join('');
}
