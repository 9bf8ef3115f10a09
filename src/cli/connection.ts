// What `status` and `check` share: their flags, and a connection with the caller's own credentials.
import { onAbort, sharedController } from '../base/abort.ts';
import { formatDuration } from '../base/duration.ts';
import { silentLog } from '../base/log.ts';
import type { ClusterContext } from '../diagnose/context.ts';
import type { Unlisted } from '../injector/snapshot.ts';
import type { Settings } from '../injector/settings.ts';
import { Client } from '../kube/client/client.ts';
import { ConnectionError, hasStatus } from '../kube/errors.ts';
import { type RestConfig, loadRestConfig } from '../kube/client/kubeconfig.ts';
import { listOnce } from '../kube/watch/lister-watcher.ts';
import type { Invocation } from './command.ts';
import { CONNECTION_FLAGS, HELP_FLAG } from './flags/common-flags.ts';
import { CONTROLLER_FLAGS, withConfigFile } from './flags/controller-flags.ts';
import type { Flag, Flags, Given, Values } from './flags/flags.ts';
import { INJECTION_FLAGS, settingsFrom } from './flags/injection-flags.ts';
import { select } from './flags/selection.ts';
import { anyText, boolean, labelSelector } from './flags/values.ts';

export const CONNECTION_AND_SCOPE_FLAGS = {
  selector: { type: labelSelector, short: 'l', group: 'General', help: 'Only the targets with these labels.' },
  config: {
    type: anyText('FILE'),
    group: 'General',
    help: "The controller's config file, for its scope, targets, sources and bundles. A flag beats the file.",
  },
  ...HELP_FLAG,
  ...CONNECTION_FLAGS,
  ...INJECTION_FLAGS,
  namespace: { ...INJECTION_FLAGS.namespace, short: 'n' },
  // kubectl's habit, and the default here.
  'all-namespaces': { type: boolean, short: 'A' },
} satisfies Flags;

/**
 * The controller's other flags, accepted with any value and to no effect, so that its arguments can be given to `status`
 * as they are. Spread them first: a command's own flag of the same name must win.
 */
export const IGNORED_CONTROLLER_FLAGS: object = Object.fromEntries(
  Object.entries<Flag<unknown>>(CONTROLLER_FLAGS)
    .filter(([name]) => !(name in CONNECTION_AND_SCOPE_FLAGS))
    .map(([name, { type, short }]) => [name, { type: type.placeholder ? anyText(type.placeholder) : boolean, short }]),
);

type ConnectionValues = Values<typeof CONNECTION_AND_SCOPE_FLAGS>;

/**
 * Adds the injection flags in the controller's config file, and those named in `also`. Its kubeconfig and timeout are the
 * controller's, not the caller's.
 */
export async function withInjectionConfig<G extends Given<typeof CONNECTION_AND_SCOPE_FLAGS>>(
  given: G,
  also: readonly string[] = [],
  signal?: AbortSignal,
): Promise<G> {
  const merged = Object.entries(await withConfigFile(given, signal));
  return { ...given, ...Object.fromEntries(merged.filter(([name]) => name in INJECTION_FLAGS || also.includes(name))) };
}

export function selectedSettings(values: ConnectionValues, operands: readonly string[], config?: RestConfig): Settings {
  const targetSelector = [values['target-selector'], values.selector].filter(Boolean).join(',');
  return select({ ...settingsFrom(values, config), targetSelector }, operands);
}

/** Connects, runs `ask`, and closes the connection. Its signal aborts at the timeout or on Ctrl-C, and says which. */
export async function withConnection<T>(
  values: ConnectionValues & { timeout: number },
  operands: readonly string[],
  invocation: Invocation,
  ask: (connection: ClusterContext) => Promise<T>,
): Promise<T> {
  const { env, clock } = invocation;
  // A mistake on the command line is reported before a missing kubeconfig.
  selectedSettings(values, operands);
  const config = await loadRestConfig(values, env, { signal: invocation.signal });
  const run = sharedController();
  const late = new Error(
    `no full answer from ${config.server.origin} within --timeout=${formatDuration(values.timeout)}.`,
  );
  const cancelTimeout = clock.after(values.timeout, () => run.abort(late));
  onAbort(invocation.signal, () => run.abort(new Error('interrupted.')));
  try {
    const client = await Client.open(config, { clock, log: silentLog, stop: run.signal }).catch((error: Error) => {
      throw run.signal.reason === late
        ? new Error(`${error.message} at --timeout=${formatDuration(values.timeout)}.`)
        : error;
    });
    const settings = selectedSettings(values, operands, config);
    return await ask({ client, listerWatcher: listOnce(client), settings, clock, signal: run.signal });
  } finally {
    cancelTimeout();
    run.abort();
  }
}

/** Throws when no kind at all could be listed: an empty answer would pass for a healthy one. */
export function requireAnAnswer({ client, settings }: ClusterContext, unlisted: readonly Unlisted[]): void {
  const error = unlisted[0]?.error;
  if (!error || unlisted.length < settings.kinds.length + settings.extraTargets.length) return;
  const { origin } = client.config.server;
  if (hasStatus(error, 403)) throw new Error(`nothing was checked: ${error.message}. Ask for that permission.`);
  if (hasStatus(error, 401)) throw new Error(`${origin} does not accept your credentials. Log in again.`);
  const unnamed = error instanceof ConnectionError && !error.message.includes(origin);
  const cause = unnamed ? `cannot reach the API server at ${origin}: ${error.message}` : error.message;
  throw new Error(`${cause}. Is this the right --kubeconfig and --context?`);
}
