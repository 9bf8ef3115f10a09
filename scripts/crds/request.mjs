// The schemas of CertificateRequest and Challenge.
import { solver } from './acme-solver.mjs';
import { issuerRef, USAGES } from './certificate.mjs';
import {
  boolean,
  bytes,
  choice,
  conditions,
  duration,
  list,
  map,
  mistyped,
  object,
  string,
  strings,
  time,
} from './fields.mjs';

export const request = {
  spec: object(
    {
      'request!': bytes(
        'A certificate signing request (PKCS#10) in PEM, in base64. Its names go into the certificate.',
      ),
      'issuerRef!': issuerRef,
      duration: duration('How long the certificate is to last, in h, m and s. The default is 2160h, which is 90 days.'),
      isCA: boolean('Whether the certificate may sign others. This adds the usage cert sign.'),
      usages: list(
        choice(USAGES),
        'What the key may be used for. The default is digital signature and key encipherment.',
      ),
      username: string('Who created it. The admission webhook writes this, and the next three.'),
      uid: string("That user's UID."),
      groups: { ...strings("That user's groups."), 'x-kubernetes-list-type': 'atomic' },
      extra: map(strings(), 'What else the authenticator said of that user.'),
    },
    'What is asked for. It cannot be changed.',
  ),
  status: object(
    {
      conditions: conditions(
        'Approved or Denied is final. Ready says whether it was signed, is pending, or has failed.',
      ),
      certificate: bytes('The certificate and its intermediates, in PEM.'),
      ca: bytes("The issuer's roots in PEM, if it gives any."),
      failureTime: time('When it failed or was denied.'),
    },
    'What came of it.',
  ),
  rules: [
    {
      fieldPath: '.spec.duration',
      rule: '!has(self.spec.duration) || duration(self.spec.duration) == duration(self.spec.duration)',
      message: 'duration must be at most 2562047h, in the units h, m and s. For 90 days, write 2160h',
    },
  ],
};

const WAIT = 'self.spec.solver.waitInsteadOfSelfCheck';

export const challenge = {
  spec: object(
    {
      'url!': string("The challenge's URL on the ACME server."),
      'authorizationURL!': string('The URL of the authorization that it belongs to.'),
      'dnsName!': string('The name to prove control of, without a wildcard.'),
      wildcard: boolean('Whether it is for the wildcard under that name.'),
      'type!': choice(['HTTP-01', 'DNS-01'], 'How control is proven.'),
      'token!': string("The ACME server's token."),
      'key!': string('What is to be served over HTTP, or put into DNS.'),
      'solver!': solver,
      'issuerRef!': issuerRef,
    },
    'The proof that an ACME server has asked for.',
  ),
  status: object(
    {
      processing: boolean('Whether it is being worked on.'),
      presented: boolean('Whether the proof has been put in place.'),
      presentedAt: time('When it was.'),
      reason: string('Why it is in its state, for people.'),
      state: choice(
        ['valid', 'ready', 'pending', 'processing', 'invalid', 'expired', 'errored'],
        "The ACME server's word for it.",
      ),
    },
    'How far it has come.',
  ),
  rules: [
    {
      fieldPath: '.spec.solver',
      rule: `!has(${WAIT}) || duration(${WAIT}) == duration(${WAIT})`,
      message: 'waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s',
    },
    {
      fieldPath: '.spec.solver',
      rule: `!(${mistyped('self.spec.solver')})`,
      message: 'each number in a solver must be a whole number, with no decimal point',
    },
  ],
};
