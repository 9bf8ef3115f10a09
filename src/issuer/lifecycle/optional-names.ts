// Compares a certificate with `literalSubject`, `otherNames` and `nameConstraints`. Pure.
//
// A certificate may have more in its subject, other names or constraints although its spec sets none, as cert-manager leaves it
// when the field is removed. That counts against it only `exactly`: once the spec has changed since we wrote the Secret.
import { type Rdn, rdnsOf, type TypedValue } from '../../pki/names.ts';
import type { Profile, Subtrees } from '../../pki/sign.ts';

function sorted(texts: readonly string[]): string[] {
  return [...new Set(texts)].sort();
}

function spellValues(values: readonly TypedValue[] = []): string[] {
  return sorted(values.map(({ oid, value }) => `${oid}=${value}`));
}

function spellSubtrees({ dns, ips, emails, uris }: Subtrees): string[][] {
  return [dns, ips.map((range) => range.toString('hex')), emails, uris].map(sorted);
}

function spellSubject(rdns: readonly Rdn[] | undefined): string | undefined {
  return rdns && JSON.stringify(rdns.map(spellValues));
}

function spellOtherNames({ otherNames }: Profile): string | undefined {
  return otherNames?.length ? JSON.stringify(spellValues(otherNames)) : undefined;
}

function spellConstraints({ nameConstraints: all }: Profile): string | undefined {
  return all && JSON.stringify([all.critical, spellSubtrees(all.permitted), spellSubtrees(all.excluded)]);
}

/** Those of the three that a spec sets, each in one spelling. */
export function optionalNames(wanted: Profile): string[] {
  return [spellSubject(wanted.rdns), spellOtherNames(wanted), spellConstraints(wanted)].filter(
    (text) => text !== undefined,
  );
}

/** By the name of each field. */
export function fulfilsOptionalNames(found: Profile, wanted: Profile, exactly: boolean): Record<string, boolean> {
  const fulfils = (spell: (profile: Profile) => string | undefined): boolean =>
    spell(found) === spell(wanted) || (!exactly && spell(wanted) === undefined);
  const rdns = wanted.rdns ?? (exactly ? rdnsOf(wanted.subject) : undefined);
  return {
    ...(wanted.rdns && { commonName: true, subject: true }),
    ...(rdns &&
      spellSubject(found.rdns) !== spellSubject(rdns) && { [wanted.rdns ? 'literalSubject' : 'subject']: false }),
    otherNames: fulfils(spellOtherNames),
    nameConstraints: fulfils(spellConstraints),
  };
}
