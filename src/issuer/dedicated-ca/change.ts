// Turns a step of the schedule into what is to be stored. This is where keys are made.
import { formatDuration } from '../../base/duration.ts';
import { timestamp } from '../../base/text.ts';
import { type Certificate, without } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { crossSign } from '../../pki/cross-sign.ts';
import { makeCa, makeLeaf } from '../../pki/sign.ts';
import { MAX_CROSS_CERTIFICATES } from '../lifecycle/cross-certificates.ts';
import type { TrustWarning } from '../lifecycle/gate.ts';
import { PREDECESSOR } from '../lifecycle/roots.ts';
import { alive, validityFrom } from './lifetime.ts';
import { crossFor, forgotten, replacedAfter, usableState } from './roots.ts';
import { type Idle, overlapFor, type ScheduleStep } from './schedule.ts';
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

export const RECREATED = {
  type: 'Warning',
  reason: 'CARecreated',
  message:
    "The CA's key is lost, so a new CA had to be made. Whoever trusts only the old one will refuse what the new one " +
    'signs. To go back, restore the CA from a backup.',
} as const;

const OUTDATED = {
  type: 'Warning',
  reason: 'CARecreated',
  message:
    'The stored CA is one that was distrusted or has left ca.crt, as after a restore from an old backup. It never signs ' +
    'again, so a new CA had to be made. Make a new backup.',
} as const;

/** The Warning for a CA that is made because the stored one cannot be used. To distrust the one that signs is to ask for that. */
function lossOf(stored: CaState, { authority, serving }: CaState, now: number): IssuerEvent[] {
  const { signer } = stored.authority;
  if (!signer) return [RECREATED];
  const isBarred = !authority.signer && signer.notBefore <= now;
  return isBarred && serving.leaf && serving.leaf.signedBy !== signer.sha256 ? [OUTDATED] : [];
}

function newCa({ caDuration }: IssuePolicy, now: number): CertificateAndKey {
  return makeCa(validityFrom(now, caDuration), 'P-256', MAX_CROSS_CERTIFICATES);
}

/** The private half with these keys and CAs, and its records brought up to date. A new signer is cross-signed. */
function recording(
  stored: CaState,
  usable: Authority,
  { signer, next, trusted, response }: Authority,
  now: number,
): Authority {
  const previous = alive(usable.signer, now);
  const made = signer && previous && signer !== previous && crossSign(signer, previous);
  const authority = { ...usable, cross: [...(usable.cross ?? []), ...(made ? [made] : [])] };
  const cross = crossFor(signer?.sha256, { ...stored, authority }, trusted, now);
  const replaced = replacedAfter(stored, { before: stored.authority.trusted, trusted }, [signer, next]);
  return { signer, next, trusted, response, cross, replaced, distrusted: usable.distrusted };
}

/** The serving half with `ca.crt` brought up to date. A CA that had gone from there starts its overlap again. */
function publishing(state: CaState, leaf: Serving['leaf'], now: number): Serving {
  const { authority, serving } = state;
  const { signer, next, trusted, response } = authority;
  // What the Secret of an unrelated CA held is not recorded: its private half may be the next to be restored.
  const before = trusted.some(({ sha256 }) => sha256 === serving.leaf?.signedBy) ? serving.published : [];
  const lost = forgotten(state);
  return {
    ...serving,
    ...(lost.length > 0 && {
      distrust: [...lost, serving.distrust].filter(Boolean).join(','),
      distrusted: [...lost, ...(serving.distrusted ?? [])],
    }),
    leaf,
    cross: crossFor(leaf?.signedBy, state, trusted, now),
    published: trusted,
    replaced: replacedAfter(state, { before, trusted }, [signer, next]),
    seen: serving.seen?.sha256 === next?.sha256 ? serving.seen : undefined,
    response,
    intact: true,
  };
}

/** The serving half with a new leaf. The other CAs count as replaced from now, when servers begin to load it. */
function issuing(state: CaState, leaf: NonNullable<Serving['leaf']>, stay: number, now: number): Serving {
  const serving = publishing(state, leaf, now);
  const replaced = new Map(serving.replaced);
  for (const { sha256 } of serving.published) {
    const inUse = sha256 === leaf.signedBy || sha256 === state.authority.next?.sha256;
    if (!inUse && !replaced.has(sha256)) replaced.set(sha256, now + stay);
  }
  return { ...serving, replaced };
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
  const record = (wanted: Authority): Authority => recording(stored, authority, wanted, now);
  switch (step.is) {
    case 'create CA': {
      const signer = newCa(policy, now);
      return {
        authority: record({ signer, trusted: [...step.trusted, signer], response }),
        events: [
          normal('CACreated', `Made the CA ${signer.subject}, valid until ${timestamp(signer.notAfter)}.`),
          ...(step.trusted.length === 0 ? [] : lossOf(stored, state, now)),
        ],
      };
    }
    case 'create next CA': {
      const next = { ...newCa(policy, now), overlap: step.overlap };
      const when =
        step.request || authority.distrusted?.includes(serving.leaf?.signedBy ?? '')
          ? 'every target holds it'
          : `it has been in ca.crt for ${formatDuration(step.overlap)}, or sooner if the certificate would expire`;
      return {
        authority: record({
          signer: authority.signer,
          next,
          trusted: [...step.trusted, next],
          response: step.request ? { id: step.request, ca: next.sha256 } : response,
        }),
        events: [
          normal(
            'CARotationStarted',
            `Made the next CA, ${next.subject}, because ${step.because}. It signs once ${when}.`,
          ),
          ...(step.request ? [] : lossOf(stored, state, now)),
        ],
      };
    }
    case 'promote':
      return {
        authority: record({
          signer: authority.next,
          trusted: authority.trusted,
          response,
        }),
        events: [
          ...(step.warning ? [{ type: 'Warning' as const, ...step.warning }] : []),
          normal('CARotated', `The CA ${authority.next?.subject} signs from now on.`),
        ],
      };
    case 'trust': {
      const gone = without(stored.authority.trusted, step.trusted);
      return {
        authority: record({ ...authority, trusted: step.trusted }),
        events: gone.length > 0 ? [normal('CARemoved', `No longer trusting ${namesOf(gone)}.`)] : [],
      };
    }
    case 'issue': {
      const leaf = makeLeaf(step.signer, policy.hosts, validityFrom(now, policy.duration));
      const stay = Math.max(PREDECESSOR, 2 * overlapFor(policy, Infinity));
      return {
        serving: issuing(state, { ...leaf, signedBy: step.signer.sha256 }, stay, now),
        events: [
          normal('Issued', `Issued a certificate, valid until ${timestamp(leaf.notAfter)}, because ${step.because}.`),
        ],
      };
    }
    case 'publish':
      return {
        serving: publishing(state, serving.leaf, now),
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
