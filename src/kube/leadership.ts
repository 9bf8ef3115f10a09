/** Whether this process may write. */
export interface Leadership {
  /** Undefined on a standby. Otherwise a signal that aborts when the term ends: ask before each write, and pass it on. */
  term(): AbortSignal | undefined;
  /** Calls back at the start of each later term. */
  onElected(listener: (term: AbortSignal) => void): void;
  /** The admission webhook whose failed call made the last write to the Lease fail. */
  readonly lockedOutBy?: string;
  /** Calls back after each such write. */
  onLockedOut?(listener: () => void): void;
}

/** With no election: one term, as long as the signal. */
export function soleLeader(signal: AbortSignal): Leadership {
  return { term: () => (signal.aborted ? undefined : signal), onElected() {} };
}

/** For a run that never writes. */
export const neverLeader: Leadership = { term: () => undefined, onElected() {} };
