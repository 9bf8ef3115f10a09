/** The value below which `share` of the samples lie, interpolated between the two nearest. */
export function quantile(samples: number[], share: number): number {
  if (samples.length === 0) throw new Error('There are no samples.');
  const sorted = samples.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const [lower, upper] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return lower + (upper - lower) * (position % 1);
}

export const median = (samples: number[]) => quantile(samples, 0.5);

/** Each of the samples divided by each of the bases, so that the result has the spread of both. */
export const ratios = (samples: number[], bases: number[]): number[] =>
  samples.flatMap((sample) => bases.map((base) => sample / base));

/** The samples less the median of what costs the same at any size, which would flatter a ratio. */
export const above = (samples: number[], fixed: number[]): number[] => samples.map((each) => each - median(fixed));
