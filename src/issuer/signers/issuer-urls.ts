// The URLs that a `selfSigned` or `ca` issuer puts into each certificate. Nothing here dials them.
import type { SpecFields } from '../../api/fields.ts';

/** An LDAP URL may have spaces. An empty item is what a template leaves of an unset value. */
export function readUrls(fields: SpecFields, name: string): string[] {
  return fields.strings(name, 'a URL in ASCII', (text) => (/^[ -~]*$/.test(text) ? text : undefined)).filter(Boolean);
}
