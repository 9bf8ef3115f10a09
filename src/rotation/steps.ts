// The steps of a rotation, and how far each has come. Pure.
import { count } from '../base/text.ts';
import type { Served } from '../diagnose/served.ts';
import type { Certificate } from '../pki/certificate.ts';
import {
  chainsTo,
  lackingTargets,
  notReissued,
  type Observation,
  oldCaHolders,
  staleServers,
  stillHeld,
  targetsOf,
} from './evidence.ts';
import type { RotationSubject } from './subject.ts';

export interface RotationStep {
  /** It completes "Waiting for". */
  goal: string;
  /** The sentence for when it is done. */
  result: string;
  /** It is done when there are none. */
  obstacles: string[];
  advice: string;
  /** `--force` goes on despite its obstacles. */
  forced?: boolean;
}

const WHO_ANSWERS: Record<RotationSubject['kind'], string> = {
  Service: 'If this lasts, see that the controller runs with --enable-issuer, and is of this release or later.',
  Certificate:
    'If this lasts, see that the controller runs with --enable-certificate-issuer. Its log says if it stands by for cert-manager.',
  Secret: '',
};
const WHY_NOT_INJECTED = 'If this lasts, "cainjector status" says why.';

export function isPassed({ obstacles, forced }: RotationStep): boolean {
  return obstacles.length === 0 || forced === true;
}

/** From publishing the new CA until it signs every Secret. It ends at the first step that is not passed. */
export function stepsUntilSigned(
  { root, below, targets }: Observation,
  ca: Certificate | undefined,
  { kind, force }: { kind: RotationSubject['kind']; force: boolean },
): RotationStep[] {
  const published = {
    goal: 'the new CA to be published',
    result: `The new CA is published: ${ca?.subject || '(no subject)'}, SHA-256 ${ca?.sha256}.`,
    obstacles: ca ? [] : ['the issuer has not answered yet'],
    advice: WHO_ANSWERS[kind],
  };
  if (!ca) return [published];
  const own = targetsOf([root], targets);
  const steps: RotationStep[] = [
    published,
    {
      goal: 'every target to hold it',
      result:
        own.length > 0 ? `Every target holds it (${count(own.length, 'target')}).` : `No target names ${root.what}.`,
      obstacles: lackingTargets(root, targets, ca),
      advice: WHY_NOT_INJECTED,
      forced: force,
    },
    {
      goal: 'the new CA to sign',
      result: 'The new CA signs.',
      obstacles: chainsTo(root.chain, [ca]) ? [] : [`${root.what} has the old certificate`],
      advice: WHO_ANSWERS[kind],
    },
  ];
  if (below.length > 0) {
    steps.push({
      goal: 'the Certificates under it to be trusted and reissued',
      result: `The targets of ${count(below.length, 'Certificate')} under it hold it, and it signs each.`,
      obstacles: [...new Set(below.flatMap((secret) => notReissued(secret, targets, ca)))],
      advice: 'If this lasts, "cainjector status" or "cainjector status certificate" says why.',
      forced: force && below.every(({ chain }) => chainsTo(chain, [ca])),
    });
  }
  const waiting = steps.findIndex((step) => !isPassed(step));
  return waiting === -1 ? steps : steps.slice(0, waiting + 1);
}

export function servingStep(
  observation: Observation,
  servers: readonly Served[],
  { ca, old, force, now }: { ca: Certificate; old: readonly string[]; force: boolean; now: number },
): RotationStep {
  const serving = new Set(servers.filter(({ chain }) => chain && chainsTo(chain, [ca])).map(({ what }) => what));
  const down = servers.flatMap(({ down, unverified }) => (down ? [` ${unverified}`] : []));
  return {
    goal: 'every ready Pod to serve the new certificate',
    result: `Every ready Pod serves the new certificate (${serving.size} verified).${[...new Set(down)].join('')}`,
    obstacles: staleServers(servers, observation.all, { ca, old: stillHeld(observation, old), now }),
    advice: 'A kubelet takes up to two minutes to update a mounted Secret. Restart a Pod that does not reload it.',
    forced: force,
  };
}

/** `--force` never passes it: the user must not believe that a leaked key is harmless. */
export function droppingStep({ all, targets }: Observation, old: readonly string[]): RotationStep {
  return {
    goal: 'the old CA to leave',
    result: 'The old CA has left ca.crt and every target.',
    obstacles: oldCaHolders(all, targets, old),
    advice: WHY_NOT_INJECTED,
  };
}
