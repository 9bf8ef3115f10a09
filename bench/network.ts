// A network namespace with no way out. cert-manager's webhook listens on every address, and the monitor dials Pods,
// whose addresses Kubernetes does not allow to be loopback ones.
import { spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';

const GATEWAY = '10.244.0.1';

/** An address that is local inside the namespace. */
export const podAddress = (index: number): string => `10.244.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;

export function isIsolated(): boolean {
  const { lo = [], ...others } = networkInterfaces();
  return Object.keys(others).length === 0 && lo.some(({ address }) => address === GATEWAY);
}

/** Runs this command again in a new namespace, and returns its exit code. */
export function rerunIsolated(): number {
  const setUp = `ip link set lo up && ip address add ${GATEWAY}/16 dev lo`;
  const inNamespace = (script: string, ...args: string[]) =>
    spawnSync('unshare', ['--user', '--map-root-user', '--net', 'sh', '-c', script, 'sh', ...args], {
      stdio: 'inherit',
    });
  if (inNamespace(setUp).status !== 0)
    throw new Error(
      'Cannot make a network namespace with unshare and ip. --help says which options and scenarios need one.',
    );
  return (
    inNamespace(`${setUp} && exec "$@"`, process.execPath, ...process.execArgv, ...process.argv.slice(1)).status ?? 2
  );
}
