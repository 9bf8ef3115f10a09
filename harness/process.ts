import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { basename } from 'node:path';
import { eventually, Hopeless, isMet, type WaitOptions } from './eventually.ts';
import { killAtExit, killGroup } from './leftovers.ts';

export interface ProcessOptions {
  /** Laid over this process's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** All of its standard input. Default: none. */
  input?: string | Buffer;
  uid?: number;
  gid?: number;
}

export interface Exit {
  /** `null` when a signal ended it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** Both streams, as they arrived. */
  output: string;
}

/** A child process with its output captured. Neither it nor its own children outlive this process. */
export class Process {
  stdout = '';
  stderr = '';
  /** Both streams, as they arrived. */
  output = '';
  running = true;
  readonly pid: number;
  readonly commandLine: string;
  /** Settles when it has ended and all output is read. Never rejects. */
  readonly exited: Promise<Exit>;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(executable: string, args: string[] = [], { env, input, ...options }: ProcessOptions = {}) {
    this.commandLine = [basename(executable), ...args].join(' ');
    const child = spawn(executable, args, { ...options, env: { ...process.env, ...env }, detached: true });
    this.#child = child;
    this.pid = child.pid!;
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text: string) => this.#record(stream, text));
    }
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(input);
    child.on('error', (error) => this.#record('stderr', `${error.message}\n`));
    if (child.pid !== undefined) {
      const release = killAtExit(child.pid);
      child.once('exit', () => {
        killGroup(this.pid);
        release();
      });
    }
    this.exited = new Promise((resolve) => {
      child.once('close', (code, signal) => {
        this.running = false;
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr, output: this.output });
      });
    });
  }

  #record(stream: 'stdout' | 'stderr', text: string) {
    this[stream] += text;
    this.output += text;
  }

  /** The lines of output so far; with a pattern, those that contain or match it. */
  lines(pattern: string | RegExp = ''): string[] {
    const matches = (line: string) => (typeof pattern === 'string' ? line.includes(pattern) : line.match(pattern));
    return this.output.split('\n').filter((line) => line !== '' && matches(line));
  }

  /** Like `eventuallyPasses`, but fails at once, showing the output, if the process ends first. */
  async waitForPass(assertions: () => void | Promise<void>, options?: WaitOptions): Promise<void> {
    await this.waitFor(async () => (await assertions(), true), options);
  }

  /** Like `eventually`, but fails at once, showing the output, if the process ends first. */
  waitFor<T>(attempt: () => T | Promise<T>, options?: WaitOptions) {
    return eventually(async () => {
      const ended = !this.running;
      try {
        const result = await attempt();
        if (isMet(result) || !ended) return result;
      } catch (error) {
        if (!ended) throw error;
      }
      throw new Hopeless(`${this.commandLine}\nended while waiting for ${options?.what ?? 'it'}:\n${this.tail()}`);
    }, options);
  }

  /** Waits for a line of output that contains or matches `pattern`, and returns it. Earlier lines count. */
  waitForLog(pattern: string | RegExp, options?: WaitOptions): Promise<string> {
    return this.waitFor(() => this.lines(pattern)[0] ?? false, { what: `a line with ${pattern}`, ...options });
  }

  /** The last lines of output. */
  tail(count = 40): string {
    return this.lines().slice(-count).join('\n');
  }

  /** Sends a signal, such as SIGSTOP or SIGCONT, and does not wait. */
  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  /** Sends SIGTERM and waits for the end. After `grace` milliseconds it sends SIGKILL. */
  async stop(grace = 20_000): Promise<Exit> {
    this.signal('SIGTERM');
    this.signal('SIGCONT');
    const timer = setTimeout(() => this.signal('SIGKILL'), grace);
    return this.exited.finally(() => clearTimeout(timer));
  }

  /** Sends SIGKILL and waits for the end. */
  kill(): Promise<Exit> {
    this.signal('SIGKILL');
    return this.exited;
  }
}

/** Runs an executable to its end, whatever its exit code. */
export function run(executable: string, args: string[] = [], options?: ProcessOptions): Promise<Exit> {
  return new Process(executable, args, options).exited;
}

/** Runs an executable and returns its standard output. Throws, with the output, unless it exits 0. */
export async function runOk(executable: string, args: string[] = [], options?: ProcessOptions): Promise<string> {
  const child = new Process(executable, args, options);
  const { code, signal, stdout } = await child.exited;
  if (code !== 0) throw new Error(`${child.commandLine}\nended with ${code ?? signal}:\n${child.tail()}`);
  return stdout;
}
