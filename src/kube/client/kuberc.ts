// Which credential plugins the user allows, by kubectl's preferences file.
import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, normalize } from 'node:path';
import { at, listAt, stringAt } from '../../base/json.ts';
import { readInput } from '../../base/read-input.ts';
import { decodeText, messageOf, printable, quote } from '../../base/text.ts';
import { loadYaml } from '../../base/load-yaml.ts';
import type { Environment } from './rest-config.ts';

export type PluginPolicy =
  { is: 'AllowAll' } | { is: 'DenyAll'; path: string } | { is: 'Allowlist'; path: string; commands: string[] };

const ALLOW_ALL: PluginPolicy = { is: 'AllowAll' };
const API_VERSION = /^kubectl\.config\.k8s\.io\/v1(?:alpha1|beta1)?$/;

/** As Go's filepath.Clean. */
function clean(path: string): string {
  return normalize(path).replace(/(?<=.)[/\\]$/, '');
}

/** The first document that kubectl would take. Undefined for an empty file. */
async function readPreference(path: string, signal: AbortSignal | undefined): Promise<unknown> {
  const bytes = await readInput(path, { mebibytes: 16, fix: 'Is it the right file?', signal });
  const documents = loadYaml(decodeText(bytes), { json: true }).filter((document) => document !== null);
  const preference = documents.find(
    (document) => at(document, 'kind') === 'Preference' && API_VERSION.test(stringAt(document, 'apiVersion') ?? ''),
  );
  if (!preference && documents.length > 0) throw new Error('it holds no Preference of kubectl.config.k8s.io');
  return preference;
}

/** Throws for a policy that kubectl refuses too: a mistake here must not let a plugin run. */
function policyIn(preference: unknown, path: string): PluginPolicy {
  // That version has no such fields.
  if (stringAt(preference, 'apiVersion')?.endsWith('alpha1')) return ALLOW_ALL;
  const invalid = (why: string): Error => new Error(`the kuberc ${path} ${why}`);
  const is = (at(preference, 'credentialPluginPolicy') ?? '') || 'AllowAll';
  if (is === 'AllowAll' || is === 'DenyAll') {
    if ((at(preference, 'credentialPluginAllowlist') ?? undefined) === undefined) return { is, path };
    throw invalid('has a credentialPluginAllowlist. Set its credentialPluginPolicy to Allowlist, or remove the list');
  }
  if (is !== 'Allowlist') throw invalid('has an unknown credentialPluginPolicy. Use AllowAll, DenyAll or Allowlist');
  const commands = listAt(preference, 'credentialPluginAllowlist').map((entry, index) => {
    // `name` is the older word for `command`.
    const [command, other] = new Set(['command', 'name'].map((key) => stringAt(entry, key)).filter(Boolean));
    if (command && !other && command === clean(command)) return command;
    throw invalid(`needs one command, with no "." or ".." in its path, in entry ${index + 1} of its allowlist`);
  });
  if (commands.length === 0) throw invalid('has no credentialPluginAllowlist. List the commands, or use DenyAll');
  return { is, path, commands };
}

/** From `KUBERC`, else `~/.kube/kuberc`. Like kubectl, it only warns of the second if that cannot be read. */
export async function readPluginPolicy(env: Environment, signal?: AbortSignal): Promise<PluginPolicy> {
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC?.toLowerCase() === 'false') return ALLOW_ALL;
  const path = env.KUBERC || join(env.HOME || homedir(), '.kube', 'kuberc');
  let preference: unknown;
  try {
    preference = await readPreference(path, signal);
  } catch (error) {
    const message = `cannot read the kuberc ${path}: ${messageOf(error)}`;
    if (env.KUBERC || signal?.aborted) throw new Error(message, { cause: error });
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') process.stderr.write(`Warning: ${printable(message)}\n`);
  }
  return policyIn(preference, path);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** As Go's exec.LookPath, which follows no symbolic link and takes no relative directory from PATH. */
function lookPath(command: string, env: Environment): string | undefined {
  const directories = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return (command.includes('/') ? [command] : directories.map((each) => join(each, command))).find(isExecutable);
}

/**
 * The program to run for a kubeconfig's command. Throws if the policy forbids it. Under an allowlist it is the path that
 * was judged, so that a PATH in the kubeconfig's `exec.env` cannot put another program in its place.
 */
export function allowedProgram(command: string, policy: PluginPolicy, env: Environment): string {
  if (policy.is === 'AllowAll') return command;
  const refused = `the credential plugin ${quote(command)} is not allowed`;
  if (policy.is === 'DenyAll')
    throw new Error(`${refused}: the kuberc ${policy.path} has credentialPluginPolicy: DenyAll`);
  const program = lookPath(clean(command), env);
  if (!program)
    throw new Error(
      `the credential plugin ${quote(command)} was not found. Install it, or correct the kubeconfig's exec.command`,
    );
  if (policy.commands.some((entry) => lookPath(entry, env) === program)) return program;
  throw new Error(`${refused}. If you trust it, add it to credentialPluginAllowlist in the kuberc ${policy.path}`);
}
