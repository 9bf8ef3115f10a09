import { runOk } from '../../../harness/index.ts';

async function processTable() {
  const rows = (await runOk('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args='])).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(' ') }));
}

/** Every living process that descends from `root`. */
export async function descendants(root: number) {
  const table = await processTable();
  const below = (pid: number): typeof table =>
    table.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...below(child.pid)]);
  return below(root);
}

/** Those of `processes` that still live. */
export async function survivors(processes: { pid: number; command: string }[]) {
  const table = await processTable();
  return processes.filter(({ pid, command }) => table.some((row) => row.pid === pid && row.command === command));
}
