import { keyOf } from '../../kube/names.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';

/** The kubelet never updates a `subPath` mount, so the server keeps its first certificate until it restarts. */
export function subPathMount({ server: { service }, pods = [], ownSecrets }: ServerFacts): Finding[] {
  const own = new Set(ownSecrets.map(keyOf));
  return pods.flatMap(({ workload, mounts }) =>
    mounts.flatMap(({ secret: name, subPath }) => {
      const secret = keyOf({ namespace: service?.namespace, name });
      const message =
        `${workload} mounts Secret ${secret} with subPath, so it never sees a renewed certificate. ` +
        'Mount the volume as a directory, without subPath.';
      return subPath && own.has(secret) ? [finding('warning', 'SubPathMount', message)] : [];
    }),
  );
}
