import type { Facts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';

/** What the caller could not read. Manifests are expected to lack things, and the summary says so once. */
export function notChecked({ unread }: { unread: string[] }, { is }: Facts): Finding[] {
  return is === 'cluster' ? unread.map((message) => finding('info', 'NotChecked', message)) : [];
}
