// Turns a step of the schedule into what is to be stored. This is where keys are made.
import { formatDuration } from '../../base/duration.ts';
import { type Certificate, without } from '../../pki/certificate.ts';
import { makeCa, makeLeaf } from '../../pki/sign.ts';
import { validityFrom } from './lifetime.ts';
import type { Step } from './schedule.ts';
import type { Authority, IssuePolicy, Serving, State } from './state.ts';

/** What a user hears of a change. */
export interface News {
  reason: 'CACreated' | 'CARotationStarted' | 'CARotated' | 'CARemoved' | 'Issued' | 'Published';
  message: string;
}

export type Change = ({ authority: Authority } | { serving: Serving }) & { news?: News };

export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

function namesOf(cas: readonly Certificate[]): string {
  return cas.map(({ subject }) => subject).join(' and ');
}

/** The serving half with `ca.crt` brought up to date. A CA that had gone from there starts its overlap again. */
function publishing({ authority: { trusted, next }, serving }: State): Serving {
  const seen = serving.seen?.sha256 === next?.sha256 ? serving.seen : undefined;
  return { leaf: serving.leaf, published: trusted, seen, intact: true };
}

export function changeFor(step: Exclude<Step, { is: 'rest' }>, state: State, policy: IssuePolicy, now: number): Change {
  const { authority, serving } = state;
  switch (step.is) {
    case 'found': {
      const signer = makeCa(validityFrom(now, policy.caDuration));
      const message = `Made the CA ${signer.subject}, valid until ${formatTime(signer.notAfter)}.`;
      return { authority: { signer, trusted: [...step.trusted, signer] }, news: { reason: 'CACreated', message } };
    }
    case 'prepare': {
      const next = { ...makeCa(validityFrom(now, policy.caDuration)), overlap: step.overlap };
      const message =
        `Made the next CA, ${next.subject}, because ${step.because}. It signs once it has been in ca.crt for ` +
        `${formatDuration(step.overlap)}, or sooner if the certificate would expire.`;
      return {
        authority: { signer: authority.signer, next, trusted: [...step.trusted, next] },
        news: { reason: 'CARotationStarted', message },
      };
    }
    case 'promote':
      return {
        authority: { signer: authority.next, trusted: authority.trusted },
        news: { reason: 'CARotated', message: `The CA ${authority.next?.subject} signs from now on.` },
      };
    case 'trust': {
      const gone = without(authority.trusted, step.trusted);
      return {
        authority: { ...authority, trusted: step.trusted },
        news: gone.length > 0 ? { reason: 'CARemoved', message: `No longer trusting ${namesOf(gone)}.` } : undefined,
      };
    }
    case 'issue': {
      const leaf = makeLeaf(step.signer, policy.hosts, validityFrom(now, policy.duration));
      const message = `Issued a certificate, valid until ${formatTime(leaf.notAfter)}, because ${step.because}.`;
      return {
        serving: { ...publishing(state), leaf: { ...leaf, signedBy: step.signer.sha256 } },
        news: { reason: 'Issued', message },
      };
    }
    case 'publish':
      return {
        serving: publishing(state),
        news: { reason: 'Published', message: `Wrote ca.crt, which holds ${namesOf(authority.trusted)}.` },
      };
    case 'note':
      return { serving: { ...serving, seen: step.seen } };
  }
}
