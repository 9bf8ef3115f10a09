// The default command: the controller.
import { onAbort, sharedController } from '../../../base/abort.ts';
import { VERSION } from '../../../base/version.ts';
import { boundedWriter, createLog } from '../../../serving/log.ts';
import type { Command } from '../../command.ts';
import { describeSubcommands, SUBCOMMANDS } from '../../subcommands.ts';
import { CONTROLLER_FLAGS, controllerValues, inertFlags, withConfigFile } from '../../flags/controller-flags.ts';
import { parseFlags, refuseOperands } from '../../flags/flags.ts';
import { type Help, renderHelp } from '../../output/help.ts';
import { runOnce } from './once.ts';
import { assemble } from './wiring.ts';
import { serve } from './serve.ts';

function help(): Help {
  return {
    introduction: `
Keeps the caBundle of annotated webhook configurations, CRDs and APIServices right.

Usage:
  cainjector [flags]            run the controller
  cainjector COMMAND [flags]    "cainjector COMMAND --help" says more

Commands:
${describeSubcommands()}

Switch a boolean flag off with --flag=false. The profiling and klog flags of cert-manager's
cainjector are accepted, and have no effect.`,
    examples: [
      [
        'Run against the cluster of your kubeconfig',
        'cainjector --leader-elect=false --metrics-listen-address=127.0.0.1:9402',
      ],
      ['See what would change', 'cainjector --once --dry-run'],
      ['Inject from an install script, and wait until it is done', 'cainjector --once --timeout=2m'],
      [
        'Serve one operator, beside another injector',
        'cainjector --only-sources=shop/webhook-tls --leader-election-namespace=shop --leader-election-id=shop-injector',
      ],
    ],
  };
}

export const run: Command = async (invocation) => {
  const { args, stdout, stderr, clock } = invocation;
  const { given, operands } = parseFlags(CONTROLLER_FLAGS, args);
  refuseOperands(operands, [...SUBCOMMANDS.keys()]);
  if (given.help || given.version) {
    stdout.write(given.help ? renderHelp(help(), CONTROLLER_FLAGS) : `cainjector ${VERSION}\n`);
    return 0;
  }
  const values = controllerValues(await withConfigFile(given, invocation.signal), invocation.env);
  const log = createLog({ format: values['logging-format'], verbosity: values.v }, clock, boundedWriter(stderr));
  const inert = inertFlags(values);
  if (inert.length > 0)
    log.warn(`These settings are accepted for compatibility and have no effect: ${inert.join(', ')}.`);

  const alive = sharedController();
  // Until the controller runs, only a credential plugin can take long, and there is nothing to drain.
  const stopListening = onAbort(invocation.signal, () => alive.abort());
  const cancelTimeout = values.once ? clock.after(values.timeout, () => alive.abort()) : undefined;
  try {
    const runtime = await assemble(values, invocation, log, alive.signal);
    stopListening();
    cancelTimeout?.();
    return await (values.once ? runOnce(runtime, invocation) : serve(runtime, invocation));
  } catch (error) {
    if (alive.signal.aborted && invocation.signal.aborted && !values.once) return 0;
    throw error;
  } finally {
    alive.abort();
  }
};
