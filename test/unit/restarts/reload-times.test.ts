import { expect, test } from 'vitest';
import { ReloadTimes } from '../../../src/restarts/reload-times.ts';

/** Each letter is the revision that a Pod lacks in one round. Gives the rounds in which its delay of three is up. */
function due(rounds: string): number[] {
  const times = new ReloadTimes(3);
  return [...rounds].flatMap((revision, now) => {
    const dueAt = times.round(now);
    return revision !== ' ' && dueAt('pod', revision) <= now ? now : [];
  });
}

test.for([
  ['one change', 'aaaaa', [3, 4]],
  ['a second change starts it again', 'aabbbb', [5]],
  ['so does a round in which it was not stale', 'aa aaaa', [6]],
  ['a Secret that keeps changing does not put it off for ever', 'aabbccddeeff', [9, 10, 11]],
  ['a Secret that is repaired after long gets the whole delay', 'aaaaaaaaaabbbb', [3, 4, 5, 6, 7, 8, 9, 13]],
] as const)('the time to reload: %s', ([, rounds, expected]) => expect(due(rounds)).toEqual(expected));
