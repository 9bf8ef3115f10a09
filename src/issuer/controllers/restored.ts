// A restore gives an object a new UID and creation time, and drops its status. Only a mark shows that it is not new.
import type { Metadata } from '../../kube/resource.ts';

/** Set by the commands of docs/backup.md. */
const RESTORED = 'cainjector/restored';
/** Velero puts this label on all that it restores. */
const VELERO_RESTORE = 'velero.io/restore-name';

export function isRestored({ annotations, labels }: Metadata): boolean {
  return annotations?.[RESTORED] === 'true' || labels?.[VELERO_RESTORE] !== undefined;
}
