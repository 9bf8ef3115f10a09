import { SECOND } from '../../../base/clock.ts';
import { formatDuration, parseDuration } from '../../../base/duration.ts';
import { CA_DURATION, LEAF_DURATION } from '../../../issuer/dedicated-ca/lifetime.ts';
import type { NamedTarget } from '../../../issuer/controllers/named-targets.ts';
import { isServingSecretName } from '../../../issuer/stores/secret-store.ts';
import { isNamespaceName, isObjectName, type NamespacedName, parseNamespacedName } from '../../../kube/names.ts';
import { parseHost } from '../../../pki/hosts.ts';
import { CONNECTION_FLAGS, HELP_FLAG, LOG_FLAGS } from '../../flags/common-flags.ts';
import { type Flags, type Given, UsageError, type Values, type ValueType, withDefaults } from '../../flags/flags.ts';
import { kindsNamed } from '../../flags/selection.ts';
import type { Help } from '../../output/help.ts';
import { anyText, boolean, commaList, duration, positiveDuration, valueType } from '../../flags/values.ts';

function named(expected: string, isLegal: (name: string) => boolean): ValueType<NamespacedName> {
  return valueType('NS/NAME', `NAMESPACE/NAME in lower case, ${expected}`, (text) => {
    const object = parseNamespacedName(text);
    return object && isLegal(object.name) ? object : undefined;
  });
}

const lifetime = valueType('DURATION', 'a duration of a second or more, such as 30s, 12h or 90d', (text) => {
  const value = parseDuration(text) ?? 0;
  return value >= SECOND ? value : undefined;
});

const host = valueType(
  'NAME_OR_IP',
  'an IP address, or a DNS name of ASCII letters, digits, "-" and ".", with no scheme or port',
  parseHost,
);

const target = valueType<NamedTarget>(
  'KIND/NAME',
  'KIND/NAME, where KIND is vwc, mwc, crd or apiservice, such as vwc/shop',
  (text) => {
    const [word = '', name = '', ...rest] = text.split('/');
    const [kind, ...others] = kindsNamed(word);
    return kind?.readByApiServer && others.length + rest.length === 0 && isObjectName(name)
      ? { kind, name }
      : undefined;
  },
);

export const ISSUE_FLAGS = {
  secret: {
    type: named('with a NAME of at most 250 characters', isServingSecretName),
    group: 'Where to store it',
    help: "A Secret with tls.crt, tls.key and ca.crt, marked for injection. The CA's key goes to the Secret NAME-ca.",
  },
  dir: {
    type: anyText('PATH'),
    group: 'Where to store it',
    help: "A directory with the same three files, made if missing. Without --secret it holds the CA's key too.",
  },
  service: {
    type: commaList(named('with no dot in NAME', isNamespaceName)),
    default: '',
    group: 'Names',
    help: 'Adds NAME, NAME.NS, NAME.NS.svc and NAME.NS.svc.cluster.local. Repeatable.',
  },
  host: { type: commaList(host), default: '', group: 'Names', help: 'Adds a DNS name or an IP address. Repeatable.' },
  duration: {
    type: lifetime,
    default: formatDuration(LEAF_DURATION),
    group: 'Rotation',
    help: "The certificate's life. It is renewed at two thirds of that, and never outlives its CA.",
  },
  'ca-duration': { type: lifetime, default: formatDuration(CA_DURATION), group: 'Rotation', help: "The CA's life." },
  'ca-overlap': {
    type: duration,
    group: 'Rotation',
    help: 'How long a new CA is in ca.crt before it signs. Less than a third of --ca-duration; by default 24h, or a sixth if that is less.',
  },
  overlap: { type: duration, group: 'Rotation', help: 'Another name for --ca-overlap.' },
  'trusted-by': {
    type: commaList(target),
    default: '',
    group: 'Rotation',
    help: 'A new CA also waits until this webhook configuration, CRD or APIService holds it. Repeatable.',
  },
  'rotate-ca': {
    type: boolean,
    default: 'false',
    group: 'Rotation',
    help: 'Start a rotation now, unless one is under way. Without names, the present ones stay.',
  },
  'drop-old-ca': {
    type: boolean,
    default: 'false',
    group: 'Rotation',
    help: 'Take every CA that no longer signs out of ca.crt. Without names, the present ones stay.',
  },
  watch: {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'Stay, renew, and restore what is deleted or damaged.',
  },
  timeout: {
    type: positiveDuration,
    default: '1m',
    group: 'General',
    help: 'Fail, with the reason, if the first certificate is not in place by then.',
  },
  ...HELP_FLAG,
  ...CONNECTION_FLAGS,
  ...LOG_FLAGS,
} satisfies Flags;

export type IssueValues = Values<typeof ISSUE_FLAGS>;

export const NO_NAMES = 'the certificate needs a name. Give --service=NS/NAME or --host=NAME_OR_IP.';

export function issueValues(given: Given<typeof ISSUE_FLAGS>): IssueValues {
  const values = withDefaults(ISSUE_FLAGS, given);
  const { 'ca-overlap': overlap = values.overlap, 'ca-duration': caDuration } = values;
  if (values.overlap !== undefined && values.overlap !== overlap)
    throw new UsageError('--overlap is another name for --ca-overlap. Give only one of them.');
  const oneOff = (['rotate-ca', 'drop-old-ca'] as const).find((name) => values[name]);
  if (!values.secret && !values.dir)
    throw new UsageError('the certificate needs a place. Give --secret=NS/NAME, --dir=PATH or both.');
  if (oneOff && values.watch)
    throw new UsageError(`--${oneOff} cannot go with --watch: each restart would do it again. Run it once, by itself.`);
  if (!oneOff && values.service.length + values.host.length === 0) throw new UsageError(NO_NAMES);
  const ca = `--ca-duration (${formatDuration(caDuration)})`;
  // The default yields to a short CA.
  if (given.duration !== undefined && given.duration > caDuration)
    throw new UsageError(`--duration must not be longer than ${ca}: no certificate outlives its CA.`);
  if (overlap !== undefined && overlap * 3 >= caDuration)
    throw new UsageError(
      `--${values.overlap === undefined ? 'ca-overlap' : 'overlap'} must be less than a third of ${ca}: a CA has only that left when the next is made.`,
    );
  return { ...values, overlap };
}

export function issueHelp(program: string): Help {
  return {
    introduction: `
Makes a CA and a serving certificate, and keeps both fresh. One run makes sure of them and exits.

Usage:
  ${program} issue [--secret NS/NAME] [--dir PATH] [--service NS/NAME]... [--host NAME_OR_IP]... [flags]`,
    examples: [
      ['From a Job', `${program} issue --secret=shop/webhook-tls --service=shop/webhook`],
      ['As a sidecar', `${program} issue --secret=shop/webhook-tls --service=shop/webhook --dir=/tls/serving --watch`],
      ['For a webhook on a laptop, with no cluster', `${program} issue --dir=certs --host=localhost --host=127.0.0.1`],
      [
        'Let a new CA sign only once the webhook trusts it',
        `${program} issue --secret=shop/webhook-tls --service=shop/webhook --trusted-by=vwc/shop --watch`,
      ],
      ['Replace a leaked CA', `${program} rotate -n shop secret/webhook-tls --drop-old-ca`],
    ],
  };
}
