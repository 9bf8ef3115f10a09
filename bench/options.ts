import { execFileSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { PROGRAM } from '../harness/index.ts';
import type { Contender } from './testbed.ts';

/** In the order in which they run. */
const SCENARIOS = {
  small: '200 targets: memory, bytes and times',
  large: 'the same among 10,000 Secrets and 500 CRDs',
  applied: 'the same with last-applied-configuration on the CRDs',
  floor: 'memory against a bare Node',
  scale: 'ten times the targets',
  crds: 'memory among 2,000 CRDs',
  bundles: 'memory with the public bundle in 95 webhooks',
  reconnect: 'requests after a cut connection',
  configmaps: 'memory among unrelated ConfigMaps',
  services: 'memory among unrelated Services',
  ingresses: 'memory among unrelated Ingresses',
  limits: 'one namespace at every limit',
  certificates: "30 and 300 operators' Certificates",
  standalone: '30 operators and a Bundle, with everything on',
  rotate: 'rotate --drop-old-ca on 500 and 5,000 leaves',
  'issuer-requests': 'requests to issue and renew 400 leaves',
  'issuer-time': '1,000 leaves, from a start to all Ready',
  'issuer-memory': 'memory with 5,000 leaves',
  'trust-bundle': 'a Bundle in 500 and 5,000 namespaces',
  requests: '1,000 CertificateRequests, and their webhook',
  monitor: 'memory with the monitor, among 5,000 Pods',
  restarts: "what restarts add to the monitor's memory",
  manifests: 'check -f on large input',
  agreement: 'the same bundles as the peer, byte for byte',
  soak: 'leaks under faults; only when named',
  'monitor-soak': "the monitor's RSS over many handshakes; only when named",
};
export type Scenario = keyof typeof SCENARIOS;

const NAMES = Object.keys(SCENARIOS) as Scenario[];
const QUICK: Scenario[] = ['small', 'floor', 'bundles', 'reconnect', 'limits', 'certificates', 'manifests'];

export const USAGE = `Usage: npm run bench -- [options]

  --peer PATH               another injector to compare with; it must take upstream's flags
  --cert-manager DIR        holds cert-manager's programs: controller, webhook and cainjector
  --cert-manager-crds PATH  its CRDs, as a YAML file or a directory of them
  --trust-manager PATH      trust-manager's program, for the scenarios trust-bundle and standalone
  --scenarios LIST          some of those below (default: all but the soaks)
  --quick                   about five minutes: one round, fewer changes, and by default
                            ${QUICK.join(', ')}
  --rounds N                runs of each program in each scenario (default 5)
  --soak-minutes N          the length of each soak (default 20)
  --size FACTOR             multiplies the number of objects (default 1; the targets are set for 1)
  --node PATH               the Node that runs our program (default: this one). Repeat it for memory on others too
  --program PATH            our program (default: dist/cainjector.mjs, built first)
  --update PATH             a Markdown page in which to replace the sections that are measured
  --chart PATH              where to write the chart, an SVG; needs --peer

Scenarios:
${NAMES.map((name) => `  ${name.padEnd(17)}${SCENARIOS[name]}`).join('\n')}

With --cert-manager, --trust-manager or the scenario monitor, restarts or standalone, it runs in a network namespace of its own, and needs unshare and ip.
Exits 0 when no target is missed, 1 when one is, and 2 when it could not measure.
`;

/** Our program on one Node. */
export interface Ours extends Contender {
  /** Such as `24.16.0`. */
  nodeVersion: string;
}

export interface CertManager {
  programs: Record<'controller' | 'webhook' | 'cainjector', string>;
  crds: string;
}

export interface Options {
  /** On the first Node. */
  ours: Ours;
  /** On each Node, the first included. */
  onEachNode: Ours[];
  peer?: Contender;
  certManager?: CertManager;
  trustManager?: string;
  scenarios: Set<Scenario>;
  rounds: number;
  /** In one round: how often each source with a single target changes, and how often the source of all targets. */
  changes: { single: number; fanOut: number };
  soakMinutes: number;
  /** A number of objects at the chosen size. */
  sized(count: number): number;
  build: boolean;
  update?: string;
  chart?: string;
}

function existing(flag: string, path: string, what = 'a program', mode = constants.X_OK): string {
  try {
    accessSync(path, mode);
    return resolve(path);
  } catch (cause) {
    throw new Error(`--${flag} needs the path of ${what}: ${(cause as Error).message}`, { cause });
  }
}

function positive(flag: string, text: string, isAllowed = Number.isFinite): number {
  if (Number(text) > 0 && isAllowed(Number(text))) return Number(text);
  throw new Error(`--${flag} needs a ${isAllowed === Number.isInteger ? 'whole ' : ''}number above 0, not "${text}".`);
}

function scenariosIn(list: string | undefined, hasPeer: boolean, quick = false): Set<Scenario> {
  if (list === undefined)
    return new Set(quick ? QUICK : NAMES.filter((name) => !name.endsWith('soak') && (hasPeer || name !== 'agreement')));
  const names = list.split(',') as Scenario[];
  const unknown = names.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no scenario "${unknown}". Choose from ${NAMES.join(', ')}.`);
  if (names.includes('agreement') && !hasPeer) throw new Error('The scenario "agreement" needs --peer.');
  return new Set(NAMES.filter((name) => names.includes(name)));
}

function certManagerIn(directory?: string, crds?: string): CertManager | undefined {
  if (!directory && !crds) return undefined;
  if (!directory || !crds) throw new Error('--cert-manager and --cert-manager-crds need each other.');
  const program = (name: string): string => existing('cert-manager', join(directory, name), `a directory with ${name}`);
  return {
    programs: { controller: program('controller'), webhook: program('webhook'), cainjector: program('cainjector') },
    crds: existing('cert-manager-crds', crds, 'a file or directory', constants.R_OK),
  };
}

function onNode(path: string, program: string): Ours {
  const node = existing('node', path);
  const nodeVersion = execFileSync(node, ['--version'], { encoding: 'utf8' }).trim().slice(1);
  return { name: 'ours', command: [node, program], nodeVersion };
}

/** `measure, Node 24`, for a row that each Node has. */
export const naming = (measure: string, { nodeVersion }: Ours): string => `${measure}, Node ${parseInt(nodeVersion)}`;

/** Undefined when help is asked for. */
export function parseOptions(args: string[]): Options | undefined {
  const { values } = parseArgs({
    args,
    options: {
      peer: { type: 'string' },
      'cert-manager': { type: 'string' },
      'cert-manager-crds': { type: 'string' },
      'trust-manager': { type: 'string' },
      scenarios: { type: 'string' },
      quick: { type: 'boolean' },
      rounds: { type: 'string' },
      'soak-minutes': { type: 'string', default: '20' },
      size: { type: 'string', default: '1' },
      node: { type: 'string', multiple: true, default: [process.execPath] },
      program: { type: 'string' },
      update: { type: 'string' },
      chart: { type: 'string' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return undefined;
  const scenarios = scenariosIn(values.scenarios, Boolean(values.peer), values.quick);
  if (values.chart && !(values.peer && (scenarios.has('small') || scenarios.has('large'))))
    throw new Error('--chart needs --peer, and the scenario "small" or "large".');
  const size = positive('size', values.size);
  const program = values.program ? existing('program', values.program, 'a program', constants.R_OK) : PROGRAM;
  const onEachNode = values.node.map((node) => onNode(node, program));
  return {
    ours: onEachNode[0],
    onEachNode,
    peer: values.peer ? { name: 'peer', command: [existing('peer', values.peer)] } : undefined,
    certManager: certManagerIn(values['cert-manager'], values['cert-manager-crds']),
    trustManager: values['trust-manager'] && existing('trust-manager', values['trust-manager']),
    scenarios,
    rounds: positive('rounds', values.rounds ?? (values.quick ? '1' : '5'), Number.isInteger),
    // With 40 such sources, ten changes each put five samples at or above p99.
    changes: values.quick ? { single: 3, fanOut: 3 } : { single: 10, fanOut: 4 },
    soakMinutes: positive('soak-minutes', values['soak-minutes']),
    sized: (count) => Math.ceil(count * size),
    build: !values.program,
    update: values.update && existing('update', values.update, 'a page', constants.W_OK),
    chart: values.chart,
  };
}
