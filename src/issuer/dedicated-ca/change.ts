// Turns a step of the schedule into what is to be stored. This is where keys are made.
import { formatDuration } from '../../base/duration.ts';
import { timestamp } from '../../base/text.ts';
import { type Certificate, without } from '../../pki/certificate.ts';
import { makeCa, makeLeaf } from '../../pki/sign.ts';
import type { TrustWarning } from '../lifecycle/gate.ts';
import { validityFrom } from './lifetime.ts';
import { type Idle, type ScheduleStep, usableState } from './schedule.ts';
import type { Authority, IssuePolicy, Serving, CaState } from './state.ts';

/** An Event, or a line of the log, about a change. */
export interface IssuerEvent {
  type: 'Normal' | 'Warning';
  reason:
    | 'CACreated'
    | 'CARecreated'
    | 'CARotationStarted'
    | 'CARotated'
    | 'CARemoved'
    | 'Issued'
    | 'Published'
    | TrustWarning['reason'];
  message: string;
}

export type StateChange = ({ authority: Authority } | { serving: Serving }) & { events: IssuerEvent[] };

function normal(reason: IssuerEvent['reason'], message: string): IssuerEvent {
  return { type: 'Normal', reason, message };
}

function namesOf(cas: readonly Certificate[]): string {
  return cas.map(({ subject }) => subject).join(' and ');
}

/** The serving half with `ca.crt` brought up to date. A CA that had gone from there starts its overlap again. */
const RECREATED = {
  type: 'Warning',
  reason: 'CARecreated',
  message:
    "The CA's key is lost, so a new CA had to be made. Whoever trusts only the old one will refuse what the new one " +
    'signs. To go back, restore the CA from a backup.',
} as const;

function publishing({ authority: { trusted, next, response }, serving }: CaState): Serving {
  const seen = serving.seen?.sha256 === next?.sha256 ? serving.seen : undefined;
  return { ...serving, published: trusted, seen, response, intact: true };
}

export function changeFor(
  step: Exclude<ScheduleStep, Idle>,
  stored: CaState,
  policy: IssuePolicy,
  now: number,
): StateChange {
  const state = usableState(stored, policy, now);
  const { authority, serving } = state;
  const { response } = authority;
  switch (step.is) {
    case 'create CA': {
      const signer = makeCa(validityFrom(now, policy.caDuration));
      return {
        authority: { signer, trusted: [...step.trusted, signer], response },
        events: [
          normal('CACreated', `Made the CA ${signer.subject}, valid until ${timestamp(signer.notAfter)}.`),
          ...(stored.authority.signer || step.trusted.length === 0 ? [] : [RECREATED]),
        ],
      };
    }
    case 'create next CA': {
      const next = { ...makeCa(validityFrom(now, policy.caDuration)), overlap: step.overlap };
      const when = step.request
        ? 'every target holds it'
        : `it has been in ca.crt for ${formatDuration(step.overlap)}, or sooner if the certificate would expire`;
      return {
        authority: {
          signer: authority.signer,
          next,
          trusted: [...step.trusted, next],
          response: step.request ? { id: step.request, ca: next.sha256 } : response,
        },
        events: [
          normal(
            'CARotationStarted',
            `Made the next CA, ${next.subject}, because ${step.because}. It signs once ${when}.`,
          ),
          ...(stored.authority.signer || step.request ? [] : [RECREATED]),
        ],
      };
    }
    case 'promote':
      return {
        authority: { signer: authority.next, trusted: authority.trusted, response },
        events: [
          ...(step.warning ? [{ type: 'Warning' as const, ...step.warning }] : []),
          normal('CARotated', `The CA ${authority.next?.subject} signs from now on.`),
        ],
      };
    case 'trust': {
      const gone = without(authority.trusted, step.trusted);
      return {
        authority: { ...authority, trusted: step.trusted },
        events: gone.length > 0 ? [normal('CARemoved', `No longer trusting ${namesOf(gone)}.`)] : [],
      };
    }
    case 'issue': {
      const leaf = makeLeaf(step.signer, policy.hosts, validityFrom(now, policy.duration));
      return {
        serving: { ...publishing(state), leaf: { ...leaf, signedBy: step.signer.sha256 } },
        events: [
          normal('Issued', `Issued a certificate, valid until ${timestamp(leaf.notAfter)}, because ${step.because}.`),
        ],
      };
    }
    case 'publish':
      return {
        serving: publishing(state),
        events: [normal('Published', `Wrote ca.crt, which holds ${namesOf(authority.trusted)}.`)],
      };
    case 'record publication':
      return { serving: { ...serving, seen: step.seen }, events: [] };
  }
}

/** What a step would do, for a dry run and for `status`. It follows "would". */
export const INTENTIONS: Record<Exclude<ScheduleStep, Idle>['is'], string> = {
  'create CA': 'make a CA and issue a certificate',
  'create next CA': 'make the next CA',
  promote: 'switch to the next CA',
  trust: 'change the trusted CAs',
  issue: 'issue a certificate',
  publish: 'write ca.crt',
  'record publication': 'note that the next CA is published',
};
