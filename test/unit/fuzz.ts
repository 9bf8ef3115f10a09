// Seeded fuzzing. FUZZ_SECONDS runs each property for that long, and FUZZ_SEED gives it other input.
import fc from 'fast-check';

const { FUZZ_SECONDS, FUZZ_SEED = 7 } = process.env;

/** Test options under which a long run does not time out. */
export const FUZZ = FUZZ_SECONDS ? { timeout: 0 } : {};

export function fuzz(property, numRuns = 2000) {
  const length = FUZZ_SECONDS ? { numRuns: Infinity, interruptAfterTimeLimit: FUZZ_SECONDS * 1000 } : { numRuns };
  const result = fc.check(property, { seed: Number(FUZZ_SEED), ...length });
  if (result.counterexample) throw new Error(fc.defaultReportMessage(result), { cause: result.errorInstance });
  if (FUZZ_SECONDS) console.log(`${result.numRuns} runs`);
}

/** Text made of these pieces, with a stray character now and then. */
export const soup = (...pieces) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 12 }, fc.string({ unit: 'binary', maxLength: 2 })),
      { maxLength: 12 },
    )
    .map((parts) => parts.join(''));
