import { quote } from '../../../base/text.ts';
import { isObjectName } from '../../../kube/names.ts';
import type { Operand } from '../../../rotation/subject.ts';
import { CONNECTION_FLAGS, HELP_FLAG } from '../../flags/common-flags.ts';
import { CERT_MANAGER_LEASE_FLAG, CONTROLLER_FLAGS } from '../../flags/controller-flags.ts';
import { type Flags, UsageError, type Values } from '../../flags/flags.ts';
import { INJECTION_FLAGS } from '../../flags/injection-flags.ts';
import { issuedKindNamed, parseOperands } from '../../flags/selection.ts';
import { boolean, namespaceName, positiveDuration } from '../../flags/values.ts';
import type { Help } from '../../output/help.ts';
import { DIAL_FLAGS } from '../check/flags.ts';

export const ROTATE_FLAGS = {
  namespace: { type: namespaceName, short: 'n', group: 'General', help: "Its namespace. Default: the context's." },
  'drop-old-ca': {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'At the end, take the old CA out of ca.crt and out of every target. Use it for a leaked key.',
  },
  restart: {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'Restart the workloads whose Pods do not load the new certificate, one at a time, where that is safe.',
  },
  'restart-delay': { ...CONTROLLER_FLAGS['restart-delay'], group: 'General' },
  force: {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'Go on despite a target that lags or is not annotated, and a Pod that is unverified or has not reloaded. Their calls fail.',
  },
  timeout: {
    type: positiveDuration,
    default: '10m',
    group: 'General',
    help: 'When to stop waiting. Nothing is broken then, and the next run carries on.',
  },
  ...DIAL_FLAGS,
  ...CERT_MANAGER_LEASE_FLAG,
  ...HELP_FLAG,
  ...CONNECTION_FLAGS,
  'enable-configmaps-injectable': {
    ...INJECTION_FLAGS['enable-configmaps-injectable'],
    help: 'With --drop-old-ca, also wait for the old CA to leave annotated ConfigMaps.',
  },
  'extra-target': {
    ...INJECTION_FLAGS['extra-target'],
    help: "With --drop-old-ca, also wait for it to leave this resource. It is the controller's flag. Repeatable.",
  },
} satisfies Flags;

export type RotateValues = Values<typeof ROTATE_FLAGS>;

const FORMS = 'service/NAME, certificate/NAME or secret/NAME';

export function parseOperand(operands: readonly string[]): Operand {
  if (operands.length === 0) throw new UsageError(`say whose CA to replace: ${FORMS}.`);
  const { kinds, name = '' } = parseOperands(operands);
  const word = kinds.join();
  const kind = /^secrets?$/i.test(word) ? 'Secret' : issuedKindNamed(word);
  if (!kind || !isObjectName(name)) throw new UsageError(`${quote(operands.join(' '))} must be ${FORMS}.`);
  return { kind, name };
}

export function rotateHelp(program: string): Help {
  return {
    introduction: `
Replaces a CA of the built-in issuer with one that has a new key, and fails no call. Each step waits
for proof of the one before: the new CA is published; every target holds it; it signs; every ready
Pod serves the new certificate; and with --drop-old-ca, the old CA has left every target.

Usage:
  ${program} rotate [-n NAMESPACE] service/NAME | certificate/NAME | secret/NAME [flags]

secret/NAME is a Secret of "cainjector issue". For a certificate under a ca Issuer, name the CA's
Certificate. If the command is interrupted or times out, run it again.`,
    examples: [
      ['The key has leaked', `${program} rotate -n shop service/webhook --drop-old-ca`],
      [
        'The same, for a server that never reloads',
        `${program} rotate -n shop service/webhook --drop-old-ca --restart`,
      ],
      ['Replace a root, and every certificate under it', `${program} rotate -n shop certificate/root-ca`],
    ],
  };
}
