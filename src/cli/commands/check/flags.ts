import { DIAL_MODES } from '../../../diagnose/dial.ts';
import { CODES } from '../../../diagnose/finding.ts';
import { CONNECTION_AND_SCOPE_FLAGS } from '../../connection.ts';
import { CERT_MANAGER_LEASE_FLAG, CONTROLLER_FLAGS } from '../../flags/controller-flags.ts';
import type { Flags, Values, ValueType } from '../../flags/flags.ts';
import { INGRESS_FLAGS } from '../../flags/ingress-flags.ts';
import { boolean, commaList, matching, namespaceName, oneOf, positiveDuration } from '../../flags/values.ts';

const path = matching('FILE|DIR|-', 'a file, a directory, or - for standard input', (text) => text !== '');
/** Unlike other lists it refuses an empty value: `-f "$UNSET"` must not turn to a cluster. */
const paths: ValueType<string[]> = {
  ...path,
  parse: (text, previous = []) => [...previous, path.parse(text, undefined)],
};

const off = { type: boolean, default: 'false', group: 'General' };

export const DIAL_FLAGS = {
  dial: {
    type: oneOf(DIAL_MODES),
    default: 'auto',
    group: 'General',
    help: "How to reach each Pod: through the API server's port-forward, at its address, or whichever works.",
  },
  'dial-timeout': { type: positiveDuration, default: '5s', group: 'General', help: 'How long one handshake may take.' },
} satisfies Flags;

/** Flags of the controller that change a finding. `--config` gives them too. */
export const CONTROLLER_FACTS = {
  'leader-election-namespace': {
    ...CONTROLLER_FLAGS['leader-election-namespace'],
    group: 'General',
    help: "Where the controller's Lease is, which no webhook should block.",
  },
  ...CERT_MANAGER_LEASE_FLAG,
  'enable-certificate-issuer': {
    ...off,
    help: 'The built-in issuer fulfils Certificates, so what only cert-manager supports is a finding.',
  },
  'enable-certificate-requests': { ...off, help: 'The built-in issuer also serves CertificateRequests and Vault.' },
  ...INGRESS_FLAGS,
} satisfies Flags;

export const CHECK_FLAGS = {
  filename: {
    type: paths,
    short: 'f',
    group: 'General',
    help: 'Check these manifests, and use no cluster. Repeatable.',
  },
  complete: { ...off, help: 'With -f: the files are everything, so what they lack is missing.' },
  'without-cert-manager': {
    ...off,
    help: 'Say instead what would stop if cert-manager were removed, and which chart values the rest needs.',
  },
  'cluster-resource-namespace': {
    type: namespaceName,
    group: 'General',
    help: "With --without-cert-manager: where its ClusterIssuers' Secrets are, if its Deployment does not show that.",
  },
  output: { type: oneOf(['json', 'yaml']), short: 'o', group: 'General', help: 'Data for scripts.' },
  strict: { ...off, help: 'Exit 1 for a warning or an unverified server too.' },
  ignore: { type: commaList(oneOf(CODES, 'CODE')), group: 'General', help: 'Leave out the findings with these codes.' },
  probe: { ...off, help: 'Also have the API server send each Service a GET, which shows a firewall.' },
  'no-dial': { ...off, help: 'Make no TLS handshake with any server.' },
  ...DIAL_FLAGS,
  timeout: { type: positiveDuration, default: '2m', group: 'General', help: 'When to give up on a cluster.' },
  ...CONTROLLER_FACTS,
  ...CONNECTION_AND_SCOPE_FLAGS,
} satisfies Flags;

export type CheckValues = Values<typeof CHECK_FLAGS>;
