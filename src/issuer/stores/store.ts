/** What one Secret or one directory holds. */
export interface Contents {
  files: Record<string, Buffer | undefined>;
  /** A Secret's annotations. */
  annotations: Record<string, string | undefined>;
  /** A Secret's labels. */
  labels?: Record<string, string | undefined>;
  /** Writing it again would mend something that the files and annotations do not show. */
  damaged?: boolean;
}

/** A store as it was read. */
export interface StoreSnapshot {
  /** Absent when nothing is stored. */
  contents?: Contents;
  /** A Secret's field managers, in order. */
  managers?: string[];
  /**
   * Sets the given files, annotations and labels together, and removes those given as undefined. False, with nothing written, when
   * the store has changed since it was read.
   */
  replace(contents: Contents, signal: AbortSignal): Promise<boolean>;
}

/** A place for one half of the issuer's state. */
export interface Store {
  /** For messages: `Secret NS/NAME`, or `The directory PATH`. */
  readonly name: string;
  read(signal: AbortSignal): Promise<StoreSnapshot>;
  /** Finds out whether writing can work, before anything is written anywhere. */
  prepare?(): Promise<void>;
  /** Calls back when it may have changed, until the signal aborts. */
  watch(changed: () => void, signal: AbortSignal): void;
}

/** Trying again cannot help until someone acts. The message names the cause and the fix. */
export class PermanentError extends Error {
  constructor(
    readonly reason: 'NotOwned' | 'NewerFormat' | 'WriteFailed' | 'LimitExceeded',
    message: string,
  ) {
    super(message);
  }
}
