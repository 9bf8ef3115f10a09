import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  /** Milliseconds before giving up. Default 30 s, since machines that run tests are often busy. */
  timeout?: number;
  /** Milliseconds between attempts. Default 50. */
  interval?: number;
  /** What is waited for, for the error message. */
  what?: string;
}

/** Thrown inside an `eventually` attempt when more waiting cannot help. */
export class Hopeless extends Error {}

/** A lookup that finds nothing gives `undefined`, which must not pass for success. */
export const isMet = (result: unknown) => result !== false && result !== undefined && result !== null;

/**
 * Calls `attempt` until it gives a value other than `false`, `undefined` or `null`, and returns that. At the deadline it
 * throws the last failure.
 */
export async function eventually<T>(attempt: () => T | Promise<T>, options: WaitOptions = {}) {
  const { timeout = 30_000, interval = 50, what } = options;
  const deadline = performance.now() + timeout;
  for (;;) {
    let failure: Error;
    try {
      const result = await attempt();
      if (isMet(result)) return result as Exclude<NonNullable<T>, false>;
      failure = new Error(`the condition stayed ${result}`);
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      failure = error as Error;
    }
    if (performance.now() > deadline) {
      const message = `Waited ${timeout / 1000} s${what ? ` for ${what}` : ''}: ${failure.message}`;
      throw new Error(message, { cause: failure });
    }
    await sleep(interval);
  }
}

/** Runs `assertions` until they no longer throw. */
export async function eventuallyPasses(assertions: () => void | Promise<void>, options?: WaitOptions): Promise<void> {
  await eventually(async () => {
    await assertions();
    return true;
  }, options);
}
