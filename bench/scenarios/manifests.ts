// `check -f` on large input. It needs no cluster.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { crd, Program, ref, tempDir, validatingWebhook, type KubeObject } from '../../harness/index.ts';
import { operator } from '../operators.ts';
import type { Options } from '../options.ts';
import { inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, MIB, type Row, type Section } from '../rows.ts';
import { schemaOfSize } from '../schema.ts';
import { above } from '../statistics.ts';
import { peakRssOf, type Contender } from '../testbed.ts';

interface Run {
  time: number;
  memory: number;
  /** Exit code 2: it would not read the input. */
  refused: boolean;
}

const toYaml = (object: KubeObject): string => `---\n${stringify(object, { aliasDuplicateObjects: false })}`;

function crdOfSize(bytes: number): string {
  const definition = crd();
  // As YAML, with its indentation, a schema is about half as long again as its JSON.
  definition.spec.versions[0].schema = { openAPIV3Schema: schemaOfSize(bytes * 0.65) };
  return toYaml(definition);
}

/** A kind that `check` has to read, so that it cannot skip the document. */
const HEAD =
  'apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata:\n  name: large\n';

/** Text of just under so many bytes: a head, numbered items, and a tail. */
function filled(bytes: number, head: string, item: (index: number) => string, tail = ''): string {
  const parts = [head];
  for (let size = head.length + tail.length, next = item(0); (size += next.length) < bytes; next = item(parts.length))
    parts.push(next);
  return parts.join('') + tail;
}

const SHAPES: Record<string, (bytes: number) => string> = {
  'many CRDs': (bytes) => {
    const one = crdOfSize(Math.min(bytes / 2, 500_000));
    return filled(bytes, '', (index) => one.replaceAll('.example.com', `-${index}.example.com`));
  },
  'many configurations': (bytes) => {
    const one = toYaml(validatingWebhook({ name: 'NAME' }));
    return filled(bytes, '', (index) => one.replace('NAME', `hook-${index}`));
  },
  'empty documents': (bytes) => filled(bytes, '', () => '---\n'),
  'a flow sequence': (bytes) => filled(bytes, `${HEAD}x: [`, () => '1,', '1]\n'),
  'a block sequence': (bytes) => filled(bytes, `${HEAD}x:\n`, () => '- a\n'),
  'a mapping': (bytes) => filled(bytes, `${HEAD}x:\n`, (index) => ` k${index}: a\n`),
  aliases: (bytes) => filled(bytes, `${HEAD}a: &a [1]\nx:\n`, () => '- *a\n'),
  nesting: (bytes) => filled(bytes, `${HEAD}x: `, () => '[[[[[[[['),
  'one scalar': (bytes) => filled(bytes, `${HEAD}x: |\n`, () => ' a\n'),
  comments: (bytes) => filled(bytes, HEAD, () => '# \n'),
  'a JSON List': (bytes) => filled(bytes, '{"apiVersion":"v1","kind":"List","items":[', () => '{},', '{}]}'),
};

/** Files of 100 operators each, since one file for thousands is past the limit on keys and values. */
function operatorManifests(count: number): string[] {
  const manifests = range(count).map((index) => {
    const { namespace, requests, targets } = operator(index);
    const service = { ...ref('Service', 'webhook', namespace), spec: { ports: [{ port: 443 }] } };
    return [service, ...requests, ...targets].map(toYaml).join('');
  });
  return range(Math.ceil(count / 100)).map((file) => manifests.slice(100 * file, 100 * (file + 1)).join(''));
}

async function check({ command: [executable, program] }: Contender, path: string): Promise<Run> {
  const from = performance.now();
  const child = new Program([program, 'check', '-f', path], { executable });
  const ended = child.exited.then(() => performance.now());
  let memory = 0;
  // The high-water mark goes with the process, so it is read until then.
  for (; child.running; await sleep(5)) memory = peakRssOf(child.pid, memory);
  const { code, signal } = await child.exited;
  if (signal) throw new Error(`${child.commandLine} ended with ${signal}, at ${figure(memory)} MiB.`);
  return { time: (await ended) - from, memory, refused: code === 2 };
}

export async function manifests({ ours, rounds, sized }: Options): Promise<Section> {
  const directory = join(tempDir(), 'manifests');
  const checkFiles = (what: string, files: string[], times: number): Promise<Run[]> => {
    progress(`manifests: ${what}`);
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory);
    files.forEach((text, index) => writeFileSync(join(directory, `${index}.yaml`), text));
    return inTurn(times, () => check(ours, directory));
  };
  const read = async (what: string, files: string[], times = rounds): Promise<Run[]> => {
    const runs = await checkFiles(what, files, times);
    if (runs.some(({ refused }) => refused)) throw new Error(`check -f refused ${what}.`);
    return runs;
  };
  const of = (runs: Run[], key: 'time' | 'memory'): number[] => runs.map((run) => run[key]);

  const definition = crdOfSize(500_000);
  const folder = range(sized(100)).map((index) => definition.replaceAll('.example.com', `-${index}.example.com`));
  const crdsName = `${folder.length} CRDs of ${figure(definition.length / 1000)} KB`;
  const crds = await read(crdsName, folder);

  const shapes: (Run & { name: string })[] = [];
  const bytes = sized(16 * MIB);
  for (const [name, make] of Object.entries(SHAPES))
    shapes.push({ name, ...(await checkFiles(name, [make(bytes)], 1))[0] });
  const refusals = shapes.filter(({ refused }) => refused);
  const worst = shapes.reduce((a, b) => (b.memory > a.memory ? b : a));

  const few = sized(300);
  const times: number[][] = [];
  for (const count of [1, few, 10 * few])
    times.push(of(await read(`${count} operators`, operatorManifests(count), Math.max(3, rounds)), 'time'));
  const [fixed, once, tenfold] = times;

  const file = `one file of ${figure(bytes / MIB)} MiB`;
  const rows: Row[] = [
    { measure: `peak RSS, ${crdsName}`, unit: 'MiB', ours: of(crds, 'memory'), limit: 200 },
    { measure: `time, ${crdsName}`, unit: 'ms', ours: of(crds, 'time') },
    ...[
      { outcome: 'read', runs: shapes.filter(({ refused }) => !refused) },
      { outcome: 'refuse', runs: refusals },
    ]
      .filter(({ runs }) => runs.length > 0)
      .flatMap(({ outcome, runs }): Row[] => {
        const what = `to ${outcome} ${file}, ${runs.length} of ${shapes.length} shapes`;
        return [
          { measure: `peak RSS ${what}`, unit: 'MiB', ours: of(runs, 'memory'), limit: 400 },
          { measure: `time ${what}`, unit: 'ms', ours: of(runs, 'time') },
        ];
      }),
    {
      measure: `added time, ${figure(10 * few)} operators`,
      unit: 'ms',
      ours: above(tenfold, fixed),
      against: { label: `${few} operators`, samples: above(once, fixed) },
      atMost: '10',
    },
  ];
  const refused = refusals.map(({ name }) => name).join(', ') || 'none';
  return { title: '`check -f`', rows, notes: [`The shape that needs most: ${worst.name}. Refused: ${refused}.`] };
}
