/** Time, passed in so that timing can be tested on a paused clock. All values are milliseconds. */
export interface Clock {
  /** The wall clock, for certificate dates. */
  now(): number;
  /** A clock that never jumps, for intervals. */
  monotonic(): number;
  /** Calls back once after the delay. Returns a function that cancels the call. */
  after(delay: number, callback: () => void): () => void;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** setTimeout fires at once when given more than this. */
const MAX_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  // `performance.now()` reads the same clock, but loads ten of Node's modules.
  monotonic: () => Number(process.hrtime.bigint()) / 1e6,
  after(delay, callback) {
    if (delay > MAX_TIMEOUT) return afterLongDelay(delay, callback);
    const timer = setTimeout(callback, Math.max(0, delay));
    return () => clearTimeout(timer);
  },
};

function afterLongDelay(delay: number, callback: () => void): () => void {
  let cancel = systemClock.after(MAX_TIMEOUT, () => (cancel = systemClock.after(delay - MAX_TIMEOUT, callback)));
  return () => cancel();
}

/** Resolves after the delay, or as soon as the signal aborts. Never rejects. */
export function sleep(clock: Clock, delay: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(delay, wake);
    signal.addEventListener('abort', wake);
  });
}

/** The next whole second, unless it is one. */
export function ceilToSecond(time: number): number {
  return Math.ceil(time / SECOND) * SECOND;
}
