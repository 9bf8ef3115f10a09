// The steps of a rotation, and how far each has come. Pure.
import { ceilToSecond } from '../base/clock.ts';
import { count, timestamp } from '../base/text.ts';
import { keyOf } from '../kube/names.ts';
import type { Certificate } from '../pki/certificate.ts';
import { bundlesReading, lackingBundles, oldCaBundles } from './bundles.ts';
import { isUnder, lackingTargets, type Observation, oldAmong, oldCaHolders, targetsOf } from './evidence.ts';
import type { SecretStanding, StandingFacts } from './standing.ts';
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

function whyNotInjected(bundles: Observation['bundles']): string {
  return `If this lasts, "cainjector status"${bundles.length > 0 ? ' or "cainjector status bundle"' : ''} says why.`;
}

export function isPassed({ obstacles, forced }: RotationStep): boolean {
  return obstacles.length === 0 || forced === true;
}

/** From publishing the new CA until it signs. It ends at the first step that is not passed. */
export function stepsUntilSigned(
  { root, targets, bundles }: Observation,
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
  const own = [...targetsOf([root], targets), ...bundlesReading([root], bundles)];
  const steps: RotationStep[] = [
    published,
    {
      goal: 'every target to hold it',
      result:
        own.length > 0 ? `Every target holds it (${count(own.length, 'target')}).` : `No target names ${root.what}.`,
      obstacles: [...lackingTargets(root, targets, ca), ...lackingBundles(root, bundles, ca)],
      advice: whyNotInjected(bundles),
      forced: force,
    },
    {
      goal: 'the new CA to sign',
      result: 'The new CA signs.',
      obstacles: isUnder(root.chain, [ca]) ? [] : [`${root.what} has the old certificate`],
      advice: WHO_ANSWERS[kind],
    },
  ];
  const waiting = steps.findIndex((step) => !isPassed(step));
  return waiting === -1 ? steps : steps.slice(0, waiting + 1);
}

/** For a CA's Certificate. The first of the standings is the CA's own. */
export function reissuingStep([, ...below]: readonly SecretStanding[], force: boolean): RotationStep {
  return {
    goal: 'the Certificates under it to be trusted and reissued',
    result:
      below.length > 0
        ? `The targets of ${count(below.length, 'Certificate')} under it hold it, and it signs each.`
        : 'No Certificate is under it.',
    obstacles: [...new Set(below.flatMap(({ reissue }) => reissue))],
    advice: 'If this lasts, "cainjector status" or "cainjector status certificate" says why.',
    forced: force && below.every(({ isSigned }) => isSigned),
  };
}

export function servingStep(standings: readonly SecretStanding[], { ca, force, servers }: StandingFacts): RotationStep {
  const all = [...servers.values()].flat();
  const serving = new Set(all.filter(({ chain }) => chain && isUnder(chain, [ca])).map(({ what }) => what));
  const down = all.flatMap(({ down, unverified }) => (down ? [` ${unverified}`] : []));
  return {
    goal: 'every ready Pod to serve the new certificate',
    result: `Every ready Pod serves the new certificate (${serving.size} verified).${[...new Set(down)].join('')}`,
    obstacles: [...new Set(standings.flatMap((each) => each.serving))],
    advice: 'A kubelet takes up to two minutes to update a mounted Secret. Restart a Pod that does not reload it.',
    forced: force,
  };
}

/** Empty where an earlier step names the cause. */
function whyKept({ secret: { what, broken }, unverified, waitsUntil, isProven, mayDrop }: SecretStanding): string[] {
  if (waitsUntil) {
    const until = timestamp(ceilToSecond(waitsUntil));
    if (unverified.length === 0) return [`${what} keeps it until ${until}, for the peers of its Pods`];
    return unverified.map(
      ({ pod, through = what }) =>
        `Pod ${keyOf(pod)} mounts ${through} and cannot be verified, so it has until ${until}`,
    );
  }
  if (mayDrop) return [`${what} still has it in ca.crt${broken ? ` (${broken})` : ''}`];
  return isProven ? [`${what} keeps it until the Certificates under it are done`] : [];
}

/** `--force` never passes it: the user must not believe that a leaked key is harmless. */
export function droppingStep(
  observation: Observation,
  standings: readonly SecretStanding[],
  old: readonly string[],
): RotationStep {
  const { all, targets, bundles } = observation;
  const giving = standings.filter(({ secret }) => oldAmong(secret.published, old).length > 0);
  return {
    goal: 'the old CA to leave',
    result: 'The old CA has left ca.crt and every target.',
    obstacles:
      giving.length > 0
        ? giving.flatMap(whyKept)
        : [...oldCaHolders(observation, targets.targets, old), ...oldCaBundles(all, bundles, old)],
    advice: giving.some(({ waitsUntil }) => waitsUntil)
      ? 'That is the time that a kubelet may take. A Pod that is started anew needs none.'
      : whyNotInjected(bundles),
  };
}

/** Whether some Secret waits for a Certificate to be mended, and all the others are done. Waiting is then of no use. */
export function isAtDeadEnd(
  observation: Observation,
  standings: readonly SecretStanding[],
  dropped: readonly string[] | undefined,
): boolean {
  const stuck = standings.filter(({ isStuck }) => isStuck).map(({ secret }) => secret);
  const others = standings.filter(({ isStuck }) => !isStuck);
  if (stuck.length === 0 || !others.every(({ isProven }) => isProven)) return false;
  if (!dropped) return true;
  const secrets = others.map(({ secret }) => secret);
  const excused = new Set(targetsOf(stuck, observation.targets));
  const targets = targetsOf(secrets, observation.targets).filter((target) => !excused.has(target));
  return (
    secrets.every(({ published }) => oldAmong(published, dropped).length === 0) &&
    oldCaHolders(observation, targets, dropped).length === 0
  );
}
