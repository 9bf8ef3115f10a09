import { parseFingerprint } from '../../../injector/distrust.ts';
import { CONNECTION_AND_SCOPE_FLAGS, IGNORED_CONTROLLER_FLAGS } from '../../connection.ts';
import { CERT_MANAGER_LEASE_FLAG } from '../../flags/controller-flags.ts';
import type { Flags, Values } from '../../flags/flags.ts';
import { boolean, oneOf, positiveDuration, valueType } from '../../flags/values.ts';
import type { Help } from '../../output/help.ts';
import { SORT_KEYS } from './output.ts';

export const STATUS_FLAGS = {
  ...IGNORED_CONTROLLER_FLAGS,
  output: {
    type: oneOf(['wide', 'json', 'yaml']),
    short: 'o',
    group: 'General',
    help: 'A table with the subjects and messages, or data for scripts.',
  },
  'not-ready': { type: boolean, default: 'false', group: 'General', help: 'List only the targets that are not ready.' },
  trusts: {
    type: valueType(
      'SHA256',
      'the SHA-256 of a certificate: 64 hexadecimal digits, with or without colons',
      parseFingerprint,
    ),
    group: 'General',
    help: 'List what holds this CA: targets, annotated or not, and issued Secrets. Also what could not be read.',
  },
  'sort-by': { type: oneOf(SORT_KEYS), default: 'kind', group: 'General', help: 'The order of the list.' },
  'no-headers': { type: boolean, default: 'false', group: 'General', help: "Leave out the table's first line." },
  wait: {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'Exit 0 once every target is ready, or 1 at --timeout.',
  },
  timeout: { type: positiveDuration, default: '1m', group: 'General', help: 'When to give up.' },
  ...CERT_MANAGER_LEASE_FLAG,
  ...CONNECTION_AND_SCOPE_FLAGS,
} satisfies Flags;

export type StatusValues = Values<typeof STATUS_FLAGS>;

export function statusHelp(program: string): Help {
  return {
    introduction: `
Lists the annotated targets, each with its source, state, reason and CA expiry. It only reads, and
needs no running controller. Give it the controller's flags: it takes them all, and uses those for
the scope, the targets, the sources and the bundles.

Usage:
  ${program} status [KIND[/NAME]] [flags]

KIND is vwc, mwc, webhooks (both), crd, apiservice, cm, or a kind's full name. The kinds service and
certificate show what is issued, and bundle shows Bundles. These are listed only when they are named.`,
    examples: [
      ['What is not ready, and why', `${program} status --not-ready -o wide`],
      ['Which CA expires first', `${program} status --sort-by=expiry`],
      ['Who still trusts a CA', `${program} status --trusts="$(openssl x509 -in old.crt -noout -fingerprint -sha256)"`],
      ['What the issuers have made', `${program} status service,certificate`],
      ['Wait in an install script', `${program} status -l app=shop --wait --timeout=2m`],
    ],
  };
}
