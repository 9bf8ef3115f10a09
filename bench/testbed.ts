import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  certificateCrd,
  freePort,
  installCrd,
  Program,
  ref,
  rule,
  startControlPlane,
  type Api,
  type ControlPlane,
  type Permissions,
} from '../harness/index.ts';
import { Arrivals, type Expectation } from './arrivals.ts';
import { MIB } from './rows.ts';
import { Workload } from './workload.ts';

/** An injector under measurement. */
export interface Contender {
  name: 'ours' | 'peer';
  /** The executable, and any arguments that come before the flags. */
  command: string[];
}

interface Setting {
  args?: string[];
  /** Default: straight to the API server. */
  kubeconfig?: string;
}

/** The kernel's high-water mark of a process's resident memory, in MiB. Once it has ended: `ifEnded`, or an error. */
export function peakRssOf(pid: number, ifEnded?: number): number {
  try {
    const [, kib] = /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))!;
    return (Number(kib) * 1024) / MIB;
  } catch (cause) {
    if (ifEnded === undefined) throw new Error(`Process ${pid} has ended.`, { cause });
    return ifEnded;
  }
}

/** The milliseconds of CPU that a process has used, in all its threads. The kernel counts hundredths of a second. */
export function cpuTimeOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

/** A running injector, seen from outside. */
export class Injector extends Program {
  readonly startedAt: number;
  readonly url: string;

  constructor({ command: [executable, ...leading] }: Contender, port: number, { args = [], kubeconfig }: Setting) {
    // The peer accepts --kubeconfig, but reads only the variable.
    const env = { KUBECONFIG: kubeconfig };
    const startedAt = performance.now();
    super([...leading, `--metrics-listen-address=127.0.0.1:${port}`, ...args], { executable, env });
    this.startedAt = startedAt;
    this.url = `http://127.0.0.1:${port}`;
  }

  peakRss(): number {
    return peakRssOf(this.pid);
  }

  /** Milliseconds from its start until /readyz says yes. */
  async timeToReady(): Promise<number> {
    const ready = async () => (await fetch(`${this.url}/readyz`)).ok;
    await this.waitFor(ready, { what: 'readiness', interval: 10, timeout: 120_000 });
    return performance.now() - this.startedAt;
  }

  /** Settles as the promise does, or rejects with the output if the process ends first. */
  during<T>(promise: Promise<T>): Promise<T> {
    const ended = this.exited.then(() => Promise.reject(new Error(`${this.commandLine} ended:\n${this.tail()}`)));
    return Promise.race([promise, ended]);
  }
}

const LEASE = ref('Lease', 'cert-manager-cainjector-leader-election', 'kube-system');
/** Longer than we wait before writing Events. */
const QUIET = 700;

/** A control plane with a workload on it, where one injector runs at a time. */
export class Testbed {
  readonly cluster: ControlPlane;
  readonly workload: Workload;
  readonly arrivals: Arrivals;

  constructor(cluster: ControlPlane, arrivals: Arrivals) {
    this.cluster = cluster;
    this.arrivals = arrivals;
    this.workload = new Workload(cluster.api);
  }

  /** Runs an injector for as long as `use` takes, with leader election and all else at its default. */
  async run<T>(contender: Contender, setting: Setting, use: (injector: Injector) => Promise<T>): Promise<T> {
    // Nobody is to wait for the Lease of the one before.
    await this.cluster.api.delete(LEASE);
    const { kubeconfig } = this.cluster.controller;
    const injector = new Injector(contender, await freePort(), { kubeconfig, ...setting });
    try {
      return await injector.during(use(injector));
    } finally {
      await injector.stop();
    }
  }

  /** Empties every bundle, and waits until the API server has digested that. */
  async reset(): Promise<void> {
    await this.workload.reset();
    await this.arrivals.of(this.workload.expecting(''));
    await this.serverIdle();
  }

  /** Milliseconds from an injector's start until every target has its bundle. */
  async timeToInjected({ startedAt }: Injector): Promise<number> {
    return (await this.arrivals.of(this.workload.expecting())) - startedAt;
  }

  /** Milliseconds from just before `act` until the bundles have arrived. */
  async time(act: () => Promise<unknown>, expectations: Expectation[]): Promise<number> {
    const arrived = this.arrivals.of(expectations);
    const from = performance.now();
    await act();
    return (await arrived) - from;
  }

  /** Waits until the injector has stopped making requests. */
  async quiet(): Promise<void> {
    const { audit } = this.cluster;
    for (let mark = -1, since = 0; mark !== audit.mark() || performance.now() - since < QUIET; await sleep(50))
      if (mark !== audit.mark()) [mark, since] = [audit.mark(), performance.now()];
  }

  /** The API server works on after a change to CRDs. Waits until it uses under a fifth of a core, or 30 s. */
  async serverIdle(): Promise<void> {
    const { pid } = this.cluster.apiServer.process;
    for (let attempt = 0; attempt < 150; attempt++) {
      const before = cpuTimeOf(pid);
      await sleep(200);
      if (cpuTimeOf(pid) - before < 40) return;
    }
  }
}

/** For the features that upstream's injector has no role for. Unlike system:masters, it is audited and rate-limited. */
export const EVERYTHING: Permissions = { rules: [rule('*', ['*'], ['*'])] };

interface TestbedOptions {
  /** Default: those of upstream's injector. */
  permissions?: Permissions;
  /** Default: the Certificate CRD, which the peer cannot start without. */
  installCrds?(api: Api): Promise<unknown>;
}

/** Gives `use` a fresh control plane. */
export async function withTestbed<T>(use: (testbed: Testbed) => Promise<T>, options: TestbedOptions = {}): Promise<T> {
  const { permissions, installCrds = (api) => installCrd(api, certificateCrd()) } = options;
  const cluster = await startControlPlane({ permissions });
  let arrivals: Arrivals | undefined;
  try {
    await installCrds(cluster.api);
    arrivals = await Arrivals.watch(cluster.api);
    return await use(new Testbed(cluster, arrivals));
  } finally {
    arrivals?.stop();
    await cluster.stop();
  }
}
