// Runs a kubeconfig's credential plugin as client-go does. client-node's runner hides the plugin's prompts, drops the
// cluster's details, and cannot stop a plugin that hangs.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { isatty } from 'node:tty';
import { onAbort } from '../../base/abort.ts';
import { type Clock, MINUTE } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import { at, parseJson, stringAt } from '../../base/json.ts';
import { quote } from '../../base/text.ts';
import type { Cluster, ExecConfig } from './rest-config.ts';

export interface PluginCredentials {
  token?: string;
  cert?: string;
  key?: string;
  /** Without it they serve until the server rejects them. */
  expiresAt?: number;
}

/** For a plugin with no terminal. A person who signs in may take longer. */
const DEADLINE = 2 * MINUTE;
const MAX_OUTPUT = 1024 * 1024;

export async function runExecPlugin(
  exec: ExecConfig,
  cluster: Cluster,
  ca: Buffer | undefined,
  clock: Clock,
  stop: AbortSignal | undefined,
): Promise<PluginCredentials> {
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive)
    throw failed('its interactiveMode is Always, and standard input is not a terminal');
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined, interactive };
  const info = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  return parseCredential(await run(exec, info, interactive, clock, stop));
}

function failed(cause: string): Error {
  return new Error(`the credential plugin failed: ${cause}`);
}

function clusterInfo(cluster: Cluster, ca: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.execConfig ?? null,
  };
}

/** The output is never quoted, since it holds the credential. */
function parseCredential(output: string): PluginCredentials {
  const credential = parseJson(output.trim());
  if (at(credential, 'status') === undefined && at(credential, 'kind') !== 'ExecCredential')
    throw failed('it printed no ExecCredential');
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
    (field) => stringAt(credential, 'status', field) || undefined,
  );
  if (!cert !== !key) throw failed('it gave only one of a certificate and its key');
  if (!token && !cert) throw failed('its status has neither a token nor a certificate');
  return { token, cert, key, expiresAt: Date.parse(expiry ?? '') || undefined };
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has ended.
  }
}

/** Resolves with the plugin's standard output. Its standard error is ours, so that a sign-in prompt is seen. */
function run(
  exec: ExecConfig,
  info: string,
  interactive: boolean,
  clock: Clock,
  stop: AbortSignal | undefined,
): Promise<string> {
  // In a session of its own it can be killed with its children, but cannot prompt on the terminal.
  const detached = process.platform !== 'win32' && !hasTerminal();
  const child = spawn(exec.command, exec.args, {
    env: { ...process.env, ...exec.env, KUBERNETES_EXEC_INFO: info },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    detached,
  });
  const kill = (): void => void (detached ? killGroup(child) : child.kill('SIGKILL'));
  process.once('exit', kill);
  const cleanups = [(): void => void process.off('exit', kill)];
  return new Promise<string>((resolve, reject) => {
    const giveUp = (cause: string): void => {
      kill();
      child.stdout.destroy();
      reject(failed(`${quote(exec.command)} ${cause}`));
    };
    cleanups.push(onAbort(stop, () => giveUp('had not finished')));
    if (!interactive)
      cleanups.push(clock.after(DEADLINE, () => giveUp(`did not finish within ${formatDuration(DEADLINE)}`)));
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if ((output += text).length > MAX_OUTPUT) giveUp('printed more than 1 MiB');
    });
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const hint = exec.installHint ?? "Install it, or correct the kubeconfig's exec.command.";
      giveUp(code === 'ENOENT' ? `was not found (ENOENT). ${hint}` : `cannot be run (${code})`);
    });
    child.on('close', (code, signal) => {
      if (code === 0) resolve(output);
      else reject(failed(`${quote(exec.command)} ended with ${signal ?? `exit code ${code}`}`));
    });
  }).finally(() => cleanups.forEach((cleanup) => cleanup()));
}
