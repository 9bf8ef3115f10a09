import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WaitOptions } from './eventually.ts';
import { isolatedEnv } from './isolation.ts';
import { tempDir } from './leftovers.ts';
import { Metrics } from './metrics.ts';
import { freePort } from './ports.ts';
import { Process, runOk, type ProcessOptions } from './process.ts';

/** The root of the checkout. */
export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** The built program. */
export const PROGRAM = `${ROOT}dist/cainjector.mjs`;

/** Builds dist/ from the sources. */
export async function build(): Promise<void> {
  await runOk(process.execPath, [`${ROOT}scripts/build.mjs`]);
}

export interface ProgramOptions extends ProcessOptions {
  /** Default: the built program. */
  executable?: string;
}

/** The built program, or another executable, run with exactly these arguments and no way to the developer's clusters. */
export class Program extends Process {
  constructor(args: string[], { executable = PROGRAM, env, ...options }: ProgramOptions = {}) {
    const [file, ...rest] = /\.(m?js|ts)$/.test(executable)
      ? [process.execPath, executable, ...args]
      : [executable, ...args];
    super(file, rest, { ...options, env: { ...isolatedEnv(), ...env } });
  }
}

/** Options under which the program's clock is so many seconds ahead. */
export function clockAhead(seconds: number): ProgramOptions {
  const file = join(tempDir(), 'clock.cjs');
  writeFileSync(file, `const { now } = Date; Date.now = () => now() + ${seconds * 1000};`);
  return { env: { NODE_OPTIONS: `--require=${file}` } };
}

export interface ControllerOptions extends ProgramOptions {
  /** They follow the defaults, and so override them. */
  args?: string[];
  /** The path for `--kubeconfig`; `null` leaves the flag out. */
  kubeconfig?: string | null;
  /** Whether to wait for /readyz. Default true. */
  ready?: boolean;
}

/** A running controller, with its metrics listener at `url`. */
export class Controller extends Program {
  readonly url: string;

  constructor(port: number, { args = [], kubeconfig, ...options }: ControllerOptions) {
    const defaults = ['--leader-elect=false', `--metrics-listen-address=127.0.0.1:${port}`];
    super([...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []), ...defaults, ...args], options);
    this.url = `http://127.0.0.1:${port}`;
  }

  /** Asks the metrics listener for a path, such as /readyz. */
  async probe(path: string): Promise<{ status: number; body: string }> {
    const response = await fetch(this.url + path, { signal: AbortSignal.timeout(20_000) });
    return { status: response.status, body: await response.text() };
  }

  /** Scrapes /metrics. */
  async metrics(): Promise<Metrics> {
    const { status, body } = await this.probe('/metrics');
    if (status !== 200) throw new Error(`/metrics answered ${status}: ${body}`);
    return new Metrics(body);
  }

  /** Waits until /readyz answers 200. */
  async waitUntilReady(options?: WaitOptions): Promise<void> {
    const ready = async () => {
      const { status, body } = await this.probe('/readyz');
      if (status !== 200) throw new Error(`/readyz answered ${status}: ${body}`);
    };
    await this.waitForPass(ready, { what: 'the controller to be ready', timeout: 60_000, ...options });
  }
}

/** Starts the controller without leader election, with metrics on a free loopback port, and waits until it is ready. */
export async function startController(
  options: ControllerOptions,
  onStart?: (controller: Controller) => void,
): Promise<Controller> {
  const controller = new Controller(await freePort(), options);
  onStart?.(controller);
  try {
    if (options.ready !== false) await controller.waitUntilReady();
    return controller;
  } catch (error) {
    await controller.kill();
    // Something took the port between its choice and its use.
    const { host } = new URL(controller.url);
    if (controller.lines(host).join().includes('already in use')) return startController(options, onStart);
    throw error;
  }
}
