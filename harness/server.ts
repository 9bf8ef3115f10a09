import { isolatedEnv } from './isolation.ts';
import { Process } from './process.ts';

/** A server of the control plane, which can be stopped and started again on the same ports and data. */
export class Server {
  /** The latest run: its pid, output and signals. */
  process!: Process;
  readonly executable: string;
  readonly #args: string[];
  readonly #check: () => Promise<boolean>;

  constructor(executable: string, args: string[], check: () => Promise<boolean>) {
    this.executable = executable;
    this.#args = args;
    this.#check = check;
  }

  /** Starts it, unless it runs, and waits until it is ready. `extraArgs` hold for this run only. */
  async start(extraArgs: string[] = []): Promise<void> {
    if (!this.process?.running) {
      this.process = new Process(this.executable, [...this.#args, ...extraArgs], { env: isolatedEnv() });
    }
    await this.waitUntilReady();
  }

  async waitUntilReady(): Promise<void> {
    await this.process.waitFor(this.#check, {
      what: `${this.executable} to be ready`,
      timeout: 180_000,
      interval: 100,
    });
  }

  /** SIGTERM, and SIGKILL after 5 s: the API server would wait a minute for open watches. */
  async stop(): Promise<void> {
    await this.process?.stop(5_000);
  }

  /** SIGKILL. */
  async kill(): Promise<void> {
    await this.process?.kill();
  }
}
