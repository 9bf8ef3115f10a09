import { setFlagsFromString } from 'node:v8';
import { onAbort, sharedController } from '../base/abort.ts';
import { SECOND, systemClock } from '../base/clock.ts';
import { messageOf, printable } from '../base/text.ts';
import type { Command } from './command.ts';
import { UsageError } from './flags/flags.ts';
import { SUBCOMMANDS } from './subcommands.ts';

/**
 * For a process that stays, and mostly waits for the network. They are set here rather than on node's command line,
 * so that they hold however the program is started.
 */
const V8_FLAGS = [
  // Left alone, the young generation grows to tens of megabytes while a large cluster is listed.
  '--semi-space-growth-factor=1',
  // With so small a young generation, waking other threads for it costs more than they save.
  '--no-parallel-scavenge',
  // Each HTTP/2 stream outlives the young generation. Left alone, that garbage may reach three times the live heap.
  // With these two it is collected at a fifth of the live heap, or at about 2 MB. Node 20 leaves more for each
  // request, and saves 1 MB by collecting twice as often; on later ones that only costs time.
  '--heap-growing-percent=100',
  `--incremental-marking-hard-trigger=${process.versions.node.startsWith('20.') ? 10 : 20}`,
  // Each full collection then compacts the heap, and gives the free pages back.
  '--optimize-for-size',
  // Little code runs hot. V8's compilers take 12 MB, and about as much time as they save.
  '--max-optimized-bytecode-size=0',
  '--no-maglev',
  '--no-sparkplug',
];

/** They end soon and may have much to parse, so V8's defaults suit them. */
const BRIEF_COMMANDS = ['status', 'check', 'rotate'];

const FLUSH_TIMEOUT = SECOND;

/** Finds the subcommand, which may stand after flags, as it may for kubectl. */
function choose(args: string[]): { name?: string; args: string[] } {
  if (args[0] === 'help') return choose([...args.slice(1), '--help']);
  if (args[0] === 'version') return { args: ['--version'] };
  const index = args.findIndex((word, at) => SUBCOMMANDS.has(word) && !/^-[^=]+$/.test(args[at - 1] ?? ''));
  return index < 0 ? { args } : { name: args[index], args: args.toSpliced(index, 1) };
}

/** Runs the command that the arguments name, else the default one, and ends the process. */
export async function start(program: string, loadDefault: () => Promise<{ run: Command }>): Promise<never> {
  const { stdout, stderr, env } = process;
  const stop = sharedController();
  // The same signal a second time ends the process at once.
  for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.once(name, () => stop.abort());
  // A reader that has seen enough, such as `head`, closes the pipe.
  for (const stream of [stdout, stderr]) stream.on('error', () => {});
  const { name = '', args } = choose(process.argv.slice(2));
  if (!BRIEF_COMMANDS.includes(name)) for (const flag of V8_FLAGS) setFlagsFromString(flag);

  let code: number;
  try {
    const { run } = await (SUBCOMMANDS.get(name)?.load() ?? loadDefault());
    code = await run({ program, args, env, stdout, stderr, clock: systemClock, signal: stop.signal });
  } catch (error) {
    stderr.write(`${program}: ${printable(messageOf(error).replace(/\s*\n\s*/g, ' '))}\n`);
    code = error instanceof UsageError ? 2 : 1;
  }
  // A pager may take its time. But once told to stop, we do not wait for a reader that has stopped reading.
  onAbort(stop.signal, () => systemClock.after(FLUSH_TIMEOUT, () => process.exit(code)));
  await Promise.all([stdout, stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))));
  process.exit(code);
}
