/** Enough for the Certificates that are being reconciled at one time, and their CAs. */
const MAX_RESULTS = 64;

/** Remembers a pure function's latest results. Issuing a certificate reads and verifies the same chain many times. */
export function memoize<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
  keyOf: (...args: Args) => string,
): (...args: Args) => Result {
  const results = new Map<string, Result>();
  return (...args) => {
    const key = keyOf(...args);
    const result = results.has(key) ? (results.get(key) as Result) : compute(...args);
    results.delete(key);
    results.set(key, result);
    if (results.size > MAX_RESULTS) results.delete(results.keys().next().value ?? '');
    return result;
  };
}

/** The key of a result that depends on these certificates alone. */
export function fingerprints(...certificates: readonly { sha256: string }[]): string {
  return certificates.map(({ sha256 }) => sha256).join();
}
