// Flags that several commands share.
import type { Flags } from './flags.ts';
import { anyText, boolean, oneOf, wholeNumber } from './values.ts';

export const CONNECTION_FLAGS = {
  kubeconfig: {
    type: anyText('FILE'),
    key: 'kubeConfig',
    group: 'Connection',
    help: "The kubeconfig. Without it: KUBECONFIG, ~/.kube/config, the Pod's service account. The controller puts the Pod before ~/.kube/config.",
  },
  context: { type: anyText('NAME'), group: 'Connection', help: "The kubeconfig's context, if not its current one." },
} satisfies Flags;

export const LOG_FLAGS = {
  v: {
    type: wholeNumber,
    default: '0',
    short: 'v',
    key: 'logging.verbosity',
    group: 'Logging',
    help: 'How much to log: 0 problems, 1 injections too, 4 each reconcile, 6 each request.',
  },
  'logging-format': {
    type: oneOf(['text', 'json']),
    default: 'text',
    key: 'logging.format',
    group: 'Logging',
    help: 'The form of the log, which goes to standard error.',
  },
} satisfies Flags;

export const HELP_FLAG = {
  help: { type: boolean, default: 'false', short: 'h', group: 'General', help: 'Show this help.' },
} satisfies Flags;
